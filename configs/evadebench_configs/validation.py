"""Turn a schema's validation errors into messages with the file, the key and what is right."""

import json
from collections.abc import Iterator, Mapping
from typing import get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from evadebench_configs.fields import Settings
from evadebench_configs.support.errors import suggest

MAX_COMPLAINTS = 5
_EXPECTED = {
    "float_type": "must be a number",
    "int_type": "must be a whole number",
    "finite_number": "must be a finite number",
    "bool_type": "must be true or false",
    "string_type": "must be text in quotes",
    "tuple_type": "must be a list in [brackets]",
    "model_type": "must be a table of keys",
}


def tables(schema: type[Settings]) -> dict[str, type[Settings]]:
    """Return the schemas of a schema's tables and lists of tables, by key."""

    def within(kind: object) -> Iterator[type[Settings]]:
        if isinstance(kind, type) and issubclass(kind, Settings):
            yield kind
        for inner in get_args(kind):
            yield from within(inner)

    return {
        key: table
        for key, field in schema.model_fields.items()
        for table in within(field.annotation)
    }


def _keys(schema: type[Settings], prefix: str = "") -> Iterator[str]:
    yield from (prefix + key for key in schema.model_fields)
    for key, table in tables(schema).items():
        yield from _keys(table, f"{prefix}{key}.")


def missing(dotted: str) -> str:
    """Return what is said of a key that must be given and is not, without a full stop."""
    return f'"{dotted}" is missing. Give it, or take it from another file with "extends"'


def _unknown(key: tuple[str, ...], schema: type[Settings]) -> str:
    dotted, prefix = ".".join(key), "".join(f"{part}." for part in key[:-1])
    known = ["extends", *_keys(schema)]
    if dotted == "extends":
        return '"extends" can stand only in a file.'
    if prefix and key[-1] in known:
        return f'unknown key "{dotted}". Move "{key[-1]}" above the first [table] of the file.'
    if not prefix and (elsewhere := [other for other in known if other.endswith(f".{dotted}")]):
        return f'unknown key "{dotted}". Did you mean "{elsewhere[0]}"?'
    siblings = (other.removeprefix(prefix) for other in known if other.startswith(prefix))
    hint = suggest(key[-1], [sibling for sibling in siblings if "." not in sibling] or known)
    return f'unknown key "{dotted}". ' + hint.replace('mean "', f'mean "{prefix}')


def _fault(error: ErrorDetails, key: tuple[str, ...], schema: type[Settings]) -> str:
    dotted, kind, given = ".".join(key), error["type"], error["input"]
    in_list = bool(key) and isinstance(error["loc"][-1], int)
    rule = _EXPECTED.get(kind) or error["msg"].removeprefix("Value error, ")
    if kind == "extra_forbidden":
        return _unknown(key, schema)
    if kind == "missing" and not in_list:
        return missing(dotted) + "."
    if key == ("format",):
        return f'"format" is {given!r:.20}, and this evadebench reads format 1. Upgrade it.'
    if kind == "value_error" and isinstance(given, dict):
        return f"{'it ' if in_list else f'[{dotted}] ' if key else ''}{rule}."
    if kind == "too_long":
        return f'"{dotted}" has {len(given)} items, but takes {error["ctx"]["max_length"]} at most.'
    if kind == "missing":
        rule, in_list = "needs more numbers", False
    rule = rule.replace("Input should", "must").replace("'", '"')
    shown = json.dumps(given, default=str, ensure_ascii=False, skipkeys=True)
    return f'"{dotted}" {"holds" if in_list else "is"} {shown:.80}, but {rule}.'


def complain(
    error: ValidationError,
    schema: type[Settings],
    origins: Mapping[tuple[str, ...], str],
    name: str,
) -> str:
    """Return one line for each fault. Unknown keys come first: they often explain the rest."""
    lines = []
    faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    for fault in faults[:MAX_COMPLAINTS]:
        place = fault["loc"]
        key = tuple(part for part in place if isinstance(part, str))
        origin = origins.get(key) or origins.get(key[:1], name)
        if key[:1] == ("events",) and len(place) > 1:
            origin += f": event {int(place[1]) + 1}"
        lines.append(f"{origin}: {_fault(fault, key, schema)}")
    return "\n".join(dict.fromkeys(lines))
