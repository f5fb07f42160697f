"""Turn a schema's validation errors into messages with the file, the key and what is right."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from evadebench_configs.fields import Settings
from evadebench_configs.support.errors import printable, sentence, suggest

MAX_FAULTS = 5  # that one message lists
_EXPECTED = {
    "float_type": "must be a number",
    "int_type": "must be a whole number",
    "finite_number": "must be a finite number",
    "bool_type": "must be true or false",
    "string_type": "must be text in quotes",
    "tuple_type": "must be a list in [brackets]",
    "model_type": "must be a table of keys",
}
_OF_THE_KEY = "[key]"  # ends the place of a fault in a mapping's key, and not in its value

Key = tuple[str, ...]  # a dotted key, split at its dots


class KeyFault(ValueError):
    """A fault that a whole schema finds, but that lies in one `key`, whose file is then named."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def _schemas_within(annotation: object) -> Iterator[type[Settings]]:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        yield annotation
    for inner in get_args(annotation):
        yield from _schemas_within(inner)


def tables(schema: type[Settings]) -> dict[str, type[Settings]]:
    """Return the schemas of a `schema`'s tables and lists of tables, by key."""
    found = {}
    for key, field in schema.model_fields.items():
        for table in _schemas_within(field.annotation):
            found[key] = table
    return found


def keys_of(schema: type[Settings]) -> list[str]:
    """Return the dotted keys of a `schema`, and of its tables at any depth."""
    keys = list(schema.model_fields)
    for name, table in tables(schema).items():
        keys += [f"{name}.{key}" for key in keys_of(table)]
    return keys


def missing(key: str) -> str:
    """Return what is said of a dotted `key` that must be given and is not, without a full stop."""
    return f'"{key}" is missing. Give it, or take it from another file with "extends"'


def unknown(key: Key, known: Sequence[str]) -> str:
    """Return what is said of a `key` that is none of the `known` dotted keys."""
    if key == ("extends",):
        return '"extends" can stand only in a file.'
    return f'unknown key "{printable(".".join(key))}". {_hint(key, ["extends", *known])}'


def _hint(key: Key, known: Sequence[str]) -> str:
    """Guess whether an unknown key is in the wrong table, or else misspelt."""
    *table, name = key
    if table and name in known:
        return f'Move "{name}" above the first [table] of the file.'
    if not table:
        for other in known:
            if other.partition(".")[2] == name:
                return f'Did you mean "{other}"?'
    prefix = "".join(f"{part}." for part in table)
    below = [other.removeprefix(prefix) for other in known if other.startswith(prefix)]
    siblings = [other for other in below if "." not in other]
    return suggest(name, siblings or known).replace('mean "', f'mean "{prefix}')


def _key_of(fault: ErrorDetails) -> Key:
    return tuple(part for part in fault["loc"] if isinstance(part, str) and part != _OF_THE_KEY)


def _is_unknown_key(fault: ErrorDetails) -> bool:
    return fault["type"] == "extra_forbidden" or _OF_THE_KEY in fault["loc"]


def _in_words(fault: ErrorDetails, known: Sequence[str]) -> str:
    key = _key_of(fault)
    dotted = ".".join(key)
    kind = fault["type"]
    given = fault["input"]
    in_list = bool(key) and isinstance(fault["loc"][-1], int)
    rule = _EXPECTED.get(kind) or fault["msg"].removeprefix("Value error, ")

    if _is_unknown_key(fault):
        return unknown(key, known)
    if kind == "missing" and not in_list:
        return sentence(missing(dotted))
    if key == ("format",):
        return f'"format" is {given!r:.20}, and this evadebench reads format 1. Upgrade it.'
    if kind == "too_long":
        return f'"{dotted}" has {len(given)} items, but takes {fault["ctx"]["max_length"]} at most.'
    if kind == "value_error" and isinstance(given, dict):  # a rule about a whole table
        if in_list:
            return sentence(f"it {rule}")
        if key:
            return sentence(f"[{dotted}] {rule}")
        return sentence(rule)

    shown = json.dumps(given, default=str, ensure_ascii=False, skipkeys=True)
    if kind == "missing":
        return f'"{dotted}" is {shown:.80}, but needs more numbers.'
    verb = "holds" if in_list else "is"
    rule = rule.replace("Input should", "must").replace("'", '"')
    return f'"{dotted}" {verb} {shown:.80}, but {rule}.'


def _origin_of(fault: ErrorDetails, origins: Mapping[Key, str], name: str) -> str:
    cause = fault.get("ctx", {}).get("error")
    key = (cause.key,) if isinstance(cause, KeyFault) else _key_of(fault)
    origin = origins.get(key) or origins.get(key[:1], name)
    place = fault["loc"]
    if len(place) > 1 and place[0] == "events":
        origin += f": event {int(place[1]) + 1}"
    return origin


def describe_faults(
    error: ValidationError, known: Sequence[str], origins: Mapping[Key, str], name: str
) -> str:
    """Return one line for each fault. Unknown keys come first: they often explain the rest.

    Args:
        error: What pydantic raised.
        known: The dotted keys to suggest in place of an unknown one.
        origins: The file or option that gave each key its value.
        name: The document to name where no key's origin is to blame.
    """
    faults = sorted(error.errors(), key=lambda fault: not _is_unknown_key(fault))
    lines = []
    for fault in faults[:MAX_FAULTS]:
        line = f"{_origin_of(fault, origins, name)}: {_in_words(fault, known)}"
        if line not in lines:
            lines.append(line)
    return "\n".join(lines)
