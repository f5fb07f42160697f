"""Write settings as TOML, with the schema's own words as comments."""

import json
from collections.abc import Collection, Iterator

from evadebench_configs.fields import Settings
from evadebench_configs.loader import plain
from evadebench_configs.scenario import Scenario

_EXAMPLES = {
    "events": '# [[events]]\n# at = 9.0\n# do = "marker"\n# caption = "Nine seconds in"',
    "expect": "# [expect]\n# sim_time_s = { max = 600 }",
}


def as_toml(value: object) -> str:
    """Return one value on one line, as a file or `--set` takes it."""
    own = value.model_dump(exclude_none=True) if isinstance(value, Settings) else plain(value)
    if isinstance(own, dict):
        return "{ " + ", ".join(f"{key} = {as_toml(inner)}" for key, inner in own.items()) + " }"
    if isinstance(own, list | tuple):
        return f"[{', '.join(map(as_toml, own))}]"
    return json.dumps(own, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")


def summary_of(schema: type[Settings]) -> str:
    """Return a table's description, on one line."""
    return " ".join((schema.__doc__ or "").split())


def description_of(schema: type[Settings], key: str) -> str:
    """Return what a `schema`, or one that it extends, says of a `key`."""
    for base in schema.__mro__:
        field = getattr(base, "model_fields", {}).get(key)
        if field and field.description:
            return str(field.description)
    return ""


def _keys(
    table: Settings, nested: bool, comments: bool = True, left_out: Collection[str] = ()
) -> Iterator[str]:
    for key, value in table:
        is_table = isinstance(value, Settings) or key == "events"
        if value is not None and key not in left_out and (nested or not is_table):
            line = f"{key} = {as_toml(value)}"
            note = description_of(type(table), key)
            yield f"{line:<30}  # {note}" if comments and note else line


def scenario_text(scenario: Scenario) -> str:
    """Return a file that gives this scenario by itself, extending nothing."""
    parts = [
        "# An evadebench scenario, in metres, seconds and radians.",
        "\n".join(_keys(scenario, False)),
    ]
    drawn = scenario.unused_keys
    for key, table in sorted(scenario, key=lambda item: item[0] == "expect"):
        if isinstance(table, Settings):
            left_out = [dotted.removeprefix(f"{key}.") for dotted in drawn]
            lines = _keys(table, nested=True, left_out=left_out)
            parts.append("\n".join((f"# {summary_of(type(table))}", f"[{key}]", *lines)))
    parts += ("\n".join(("[[events]]", *_keys(event, True, False))) for event in scenario.events)
    parts += (example for key, example in _EXAMPLES.items() if not getattr(scenario, key))
    return "\n\n".join(parts) + "\n"
