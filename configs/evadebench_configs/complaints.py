"""Turn a schema's validation errors into messages with the file, the key and what is right."""

import json
from collections.abc import Iterator, Mapping
from typing import get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from evadebench_configs.errors import suggest
from evadebench_configs.fields import Settings

MAX_COMPLAINTS = 5
_EXPECTED = {
    "float_type": "must be a number",
    "int_type": "must be a whole number",
    "finite_number": "must be a finite number",
    "bool_type": "must be true or false",
    "string_type": "must be text in quotes",
    "tuple_type": "must be a list of numbers in [brackets]",
    "model_type": "must be a table of keys",
}


def tables(schema: type[Settings]) -> dict[str, type[Settings]]:
    """Return the schemas of a schema's tables, by key."""
    return {
        key: kind
        for key, field in schema.model_fields.items()
        for kind in (field.annotation, *get_args(field.annotation))
        if isinstance(kind, type) and issubclass(kind, Settings)
    }


def _keys(schema: type[Settings], prefix: str = "") -> Iterator[str]:
    yield from (prefix + key for key in schema.model_fields)
    for key, table in tables(schema).items():
        yield from _keys(table, f"{prefix}{key}.")


def _unknown(key: tuple[str, ...], schema: type[Settings]) -> str:
    dotted = ".".join(key)
    known = ["extends", *_keys(schema)]
    if dotted == "extends":
        return '"extends" can stand only in a file.'
    if len(key) > 1 and key[-1] in known:
        return f'unknown key "{dotted}". Move "{key[-1]}" above the first [table] of the file.'
    elsewhere = [other for other in known if other.endswith(f".{key[-1]}")]
    siblings = [other for other in known if other.split(".")[:-1] == list(key[:-1])]
    if elsewhere and len(key) == 1:
        return f'unknown key "{dotted}". Did you mean "{elsewhere[0]}"?'
    prefix = len(dotted) - len(key[-1])
    hint = suggest(key[-1], (sibling[prefix:] for sibling in siblings))
    return f'unknown key "{dotted}". ' + hint.replace('mean "', f'mean "{dotted[:prefix]}')


def _fault(error: ErrorDetails, key: tuple[str, ...], schema: type[Settings]) -> str:
    dotted, kind = ".".join(key), error["type"]
    in_list = len(key) < len(error["loc"])
    if kind == "extra_forbidden":
        return _unknown(key, schema)
    if kind == "missing" and not in_list:
        return f'"{dotted}" is missing. Give it, or start from a shipped file with "extends".'
    if key == ("format",):
        return f'"format" is {error["input"]!r:.20}, which this evadebench cannot read. Upgrade it.'
    rule = _EXPECTED.get(kind, error["msg"].removeprefix("Value error, "))
    if kind == "missing":
        rule, in_list = "needs more numbers", False
    elif kind == "too_long":
        rule = f"must have {error['ctx']['max_length']} numbers"
    elif isinstance(error["input"], dict) and kind == "value_error":
        return f"[{dotted}] {rule}." if key else f"{rule}."
    rule = rule.replace("Input should", "must").replace("'", '"')
    given = json.dumps(error["input"], default=str, ensure_ascii=False, skipkeys=True)
    return f'"{dotted}" {"holds" if in_list else "is"} {given:.80}, but {rule}.'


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
        key = tuple(part for part in fault["loc"] if isinstance(part, str))
        lines.append(f"{origins.get(key, name)}: {_fault(fault, key, schema)}")
    return "\n".join(dict.fromkeys(lines))
