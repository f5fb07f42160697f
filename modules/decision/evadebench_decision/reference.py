"""Print the manual's reference of scenario and recipe keys. `make docs` saves it."""

from collections.abc import Iterator
from pathlib import Path

from pydantic.fields import FieldInfo

from evadebench_configs.expect import Bounds
from evadebench_configs.fields import Settings
from evadebench_configs.recipe import METHODS, PolicyRecipe, Recipe
from evadebench_configs.scenario import Scenario
from evadebench_configs.validation import tables
from evadebench_configs.writing import as_toml, description_of, summary_of
from evadebench_decision.engagement import Engagement
from evadebench_decision.registry import engagements

_PREFACE = """# Scenario and recipe reference

<!-- Generated from the schemas by `make docs`. -->

[Scenarios](scenarios.md) explains how files are written and combined. A key with no default must
be given, or come from the file that `extends` names."""


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return ""
    if field.default is None:
        return "unset"
    return f"`{as_toml(field.default)}`"


def _section(title: str, schema: type[Settings], base: type[Settings] = Settings) -> Iterator[str]:
    """Yield the keys that a schema adds to its base or changes, and then its tables."""
    own = {}
    for key, field in schema.model_fields.items():
        inherited = base.model_fields.get(key)
        if not inherited or inherited.annotation != field.annotation:
            own[key] = field
    inner = {
        key: table for key, table in tables(schema).items() if key in own and table is not Bounds
    }
    lines = ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in own.items():
        if key not in inner:
            meaning = " ".join(description_of(schema, key).split())
            lines.append(f"| `{key}` | {_default(field)} | {meaning} |")
    yield from (title, summary_of(schema), "\n".join(lines))
    for key, table in inner.items():
        yield from _section("### `[[events]]`" if key == "events" else f"### `[{key}]`", table)


def _engagement(engagement: Engagement) -> Iterator[str]:
    yield from _section(f'## Engagement `"{engagement.name}"`', engagement.schema, Scenario)
    lines = ["| Figure | Meaning |", "|---|---|"]
    lines += [f"| `{figure.name}` | {figure.description} |" for figure in engagement.figures]
    yield from ("### Figures", "A run reports these, and `[expect]` can bound them.")
    yield "\n".join(lines)


def reference() -> str:
    """Return the page, in Markdown, for the engagements of this package."""
    parts = [_PREFACE, *_section("## Every scenario", Scenario)]
    for engagement in engagements():
        if engagement.scenarios.is_relative_to(Path(__file__).parent):
            parts += _engagement(engagement)
    parts += _section("## Every recipe", Recipe)
    parts += _section("## Policy recipes", PolicyRecipe, Recipe)
    for schema in dict.fromkeys(METHODS.values()):
        names = " or ".join(f'`"{name}"`' for name, other in METHODS.items() if other is schema)
        parts += _section(f"## Method {names}", schema, schema.__mro__[1])
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
