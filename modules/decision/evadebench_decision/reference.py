"""Print the manual's reference of scenario and recipe keys. `make docs` saves it."""

from pathlib import Path

from pydantic.fields import FieldInfo

from evadebench_configs.expect import Bounds
from evadebench_configs.fields import Settings
from evadebench_configs.recipe import METHODS, PolicyRecipe, Recipe
from evadebench_configs.scenario import Scenario
from evadebench_configs.suite import SuiteFile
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
    if field.default is None or field.default_factory:
        return "unset"
    return f"`{as_toml(field.default)}`"


def _own_fields(schema: type[Settings], base: type[Settings]) -> dict[str, FieldInfo]:
    """Return the fields that a schema adds to its base, or gives another type."""
    own = {}
    for key, field in schema.model_fields.items():
        inherited = base.model_fields.get(key)
        if not inherited or inherited.annotation != field.annotation:
            own[key] = field
    return own


def _section(title: str, schema: type[Settings], base: type[Settings] = Settings) -> list[str]:
    """Return the paragraphs on a schema's own keys, and then a section on each of its tables."""
    inner_schemas = tables(schema)
    lines = ["| Key | Default | Meaning |", "|---|---|---|"]
    subsections = []
    for key, field in _own_fields(schema, base).items():
        inner = inner_schemas.get(key)
        if inner is None or inner is Bounds:
            meaning = " ".join(description_of(schema, key).split())
            lines.append(f"| `{key}` | {_default(field)} | {meaning} |")
        elif key == "events":
            subsections += _section("### `[[events]]`", inner)
        else:
            subsections += _section(f"### `[{key}]`", inner)
    return [title, summary_of(schema), "\n".join(lines), *subsections]


def _engagement(engagement: Engagement) -> list[str]:
    lines = ["| Figure | Meaning |", "|---|---|"]
    lines += [f"| `{figure.name}` | {figure.description} |" for figure in engagement.figures]
    return [
        *_section(f'## Engagement `"{engagement.name}"`', engagement.schema, Scenario),
        "### Figures",
        "A run reports these, and `[expect]` can bound them.",
        "\n".join(lines),
    ]


def reference() -> str:
    """Return the page, in Markdown, for the engagements of this package."""
    parts = [_PREFACE, *_section("## Every scenario", Scenario)]
    for engagement in engagements():
        if engagement.scenarios.is_relative_to(Path(__file__).parent):
            parts += _engagement(engagement)
    parts += _section("## Every suite", SuiteFile)
    parts += _section("## Every recipe", Recipe)
    parts += _section("## Policy recipes", PolicyRecipe, Recipe)
    for schema in dict.fromkeys(METHODS.values()):
        names = " or ".join(f'`"{name}"`' for name, other in METHODS.items() if other is schema)
        parts += _section(f"## Method {names}", schema, base=schema.__bases__[0])
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
