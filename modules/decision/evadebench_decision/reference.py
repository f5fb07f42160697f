"""Print the manual's reference of scenario and recipe keys. `make docs` saves it."""

from collections.abc import Iterator

from evadebench_configs.validation import tables
from evadebench_configs.fields import Settings
from evadebench_configs.flares import FlareScenario
from evadebench_configs.orbit import OrbitScenario
from evadebench_configs.recipe import METHODS, PolicyRecipe, Recipe
from evadebench_configs.script import Bounds, ScriptedScenario
from evadebench_configs.writing import as_toml, summary_of

_PREFACE = """# Scenario and recipe reference

<!-- Generated from the schemas by `make docs`. -->

[Scenarios](scenarios.md) explains how files are written and combined. A key with no default must
be given, or come from the file that `extends` names."""


def _section(title: str, schema: type[Settings], base: type[Settings] = Settings) -> Iterator[str]:
    own = {key: field for key, field in schema.model_fields.items() if key not in base.model_fields}
    inner = {
        key: table for key, table in tables(schema).items() if key in own and table is not Bounds
    }
    lines = ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in own.items():
        if key not in inner:
            default = (
                ""
                if field.is_required()
                else "unset"
                if field.default is None
                else f"`{as_toml(field.default)}`"
            )
            lines.append(f"| `{key}` | {default} | {field.description or ''} |")
    yield from (title, summary_of(schema), "\n".join(lines))
    for key, table in inner.items():
        yield from _section("### `[[events]]`" if key == "events" else f"### `[{key}]`", table)


def reference() -> str:
    """Return the page, in Markdown."""
    parts = [
        _PREFACE,
        *_section("## Every scenario", ScriptedScenario),
        *_section("## Flare scenarios", FlareScenario, ScriptedScenario),
        *_section("## Spacecraft scenarios", OrbitScenario, ScriptedScenario),
        *_section("## Every recipe", Recipe),
        *_section("## Policy recipes", PolicyRecipe, Recipe),
    ]
    for schema in dict.fromkeys(METHODS.values()):
        names = " or ".join(f'`"{name}"`' for name, other in METHODS.items() if other is schema)
        parts += _section(f"## Method {names}", schema, schema.__mro__[1])
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
