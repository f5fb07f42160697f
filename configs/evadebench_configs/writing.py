"""Write settings as TOML, with the schema's own words as comments."""

import json
import re
from collections.abc import Iterable

from evadebench_configs.fields import Settings
from evadebench_configs.loader import plain
from evadebench_configs.scenario import Scenario
from evadebench_configs.validation import tables

_UNIT = r"\[(m|s|g|rad|K|kg|pixels|micrometres|[a-z]+/s2?)\]"
_EXAMPLES = {
    "events": '# [[events]]\n# at = 9.0\n# do = "marker"\n# caption = "Nine seconds in"',
    "expect": "# [expect]\n# sim_time_s = { max = 600 }",
}


def as_toml(value: object) -> str:
    """Return a `value` on one line, as a file or `--set` takes it."""
    if isinstance(value, Settings):
        value = value.model_dump(exclude_none=True)
    value = plain(value)
    if isinstance(value, dict):
        pairs = ", ".join(f"{key} = {as_toml(inner)}" for key, inner in value.items())
        return "{ " + pairs + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    # JSON writes the rest as TOML does, but for the character DEL.
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")


def summary_of(schema: type[Settings]) -> str:
    """Return what a table's `schema` says of it, on one line."""
    return " ".join((schema.__doc__ or "").split())


def description_of(schema: type[Settings], key: str) -> str:
    """Return what a `schema`, or one that it extends, says of a `key`."""
    for base in schema.__mro__:
        field = getattr(base, "model_fields", {}).get(key)
        if field and field.description:
            return str(field.description)
    return ""


def unit_of(schema: type[Settings], key: str) -> str:
    """Return any unit that a `schema`'s description of a `key` gives in brackets."""
    unit = re.search(_UNIT, description_of(schema, key))
    return unit[1] if unit else ""


def axis_label(schema: type[Settings], key: str) -> str:
    """Return a dotted `key` of a `schema`, with any unit."""
    *path, name = key.split(".")
    for part in path:
        schema = tables(schema).get(part, Settings)
    unit = unit_of(schema, name)
    return f"{key} [{unit}]" if unit else key


def _given(table: Settings) -> dict[str, object]:
    """Return a table's values by key. TOML has no null, so those that are unset are left out."""
    return {key: value for key, value in table if value is not None}


def _commented_lines(table: Settings, keys: Iterable[str]) -> list[str]:
    lines = []
    for key in keys:
        line = f"{key} = {as_toml(getattr(table, key))}"
        note = description_of(type(table), key)
        if note:
            line = f"{line:<30}  # {note}"
        lines.append(line)
    return lines


def scenario_text(scenario: Scenario) -> str:
    """Return a file that gives this `scenario` by itself, extending nothing."""
    given = _given(scenario)
    tables = {key: value for key, value in given.items() if isinstance(value, Settings)}
    top_keys = [key for key in given if key not in tables and key != "events"]
    paragraphs = [
        ["# An evadebench scenario, in metres, seconds and radians."],
        _commented_lines(scenario, top_keys),
    ]
    for name in sorted(tables, key=lambda name: name == "expect"):  # which then comes last
        table = tables[name]
        keys = [key for key in _given(table) if f"{name}.{key}" not in scenario.unused_keys]
        heading = [f"[{name}]"]
        summary = summary_of(type(table))
        if summary:
            heading.insert(0, f"# {summary}")
        paragraphs.append(heading + _commented_lines(table, keys))
    for event in scenario.events:
        lines = [f"{key} = {as_toml(value)}" for key, value in _given(event).items()]
        paragraphs.append(["[[events]]", *lines])
    for key, example in _EXAMPLES.items():
        if not getattr(scenario, key):
            paragraphs.append([example])
    return "\n\n".join("\n".join(lines) for lines in paragraphs) + "\n"
