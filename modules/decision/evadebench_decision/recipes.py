"""Load a training recipe, and the scenarios that it names."""

import os
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import evadebench_configs
from evadebench_configs.loader import SETTINGS, Catalogue, Document
from evadebench_configs.recipe import EARLIER_KEYS, METHODS, AnyRecipe, DetectorRecipe, PolicyRecipe
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_decision.registry import engagements
from evadebench_decision.scenarios import SCENARIOS, load_scenario


def _folders() -> list[Path]:
    of_engagements = [engagement.recipes for engagement in engagements() if engagement.recipes]
    return [Path(evadebench_configs.__file__).parent / "recipes", *of_engagements]


class _FirstRelease(Catalogue):
    """The recipes as release 0.1.0 shipped them. Those that have changed lie in `retired/`."""

    def _files(self) -> list[Path]:
        files = []
        for path in super()._files():
            retired = path.parent / "retired" / path.name
            files.append(retired if retired.exists() else path)
        return files


RECIPES = Catalogue("recipe", _folders)
# The shipped recipes by edition. A training goes on with the edition that it began with.
EDITIONS = {1: _FirstRelease("recipe", _folders), 2: RECIPES}
EDITION = 2


def load_recipe(
    source: str | PathLike[str],
    settings: Mapping[str, object] | None = None,
    edition: int = EDITION,
) -> AnyRecipe:
    """Read a recipe, and make its paths hold from the working folder.

    Args:
        source: A shipped name or a file. A path in a file is relative to that file.
        settings: Changes, by dotted key. A path among them is relative to the working folder.
        edition: Of the shipped recipes, which it may be or extend.
    """
    document = EDITIONS[edition].read(source, settings)
    recipe = validate_recipe(document)
    if isinstance(recipe, DetectorRecipe):
        return recipe
    holder = document.origin("scenarios") or SETTINGS
    sources = [locate_scenario(name, holder) for name in scenario_sources(recipe)]
    if not isinstance(recipe, PolicyRecipe):
        return recipe.model_copy(update={"scenarios": tuple(sources)})
    tables = tuple(
        table | {"extends": source} for table, source in zip(recipe.scenarios, sources, strict=True)
    )
    reward = _locate_reward(recipe.reward, document.origin("reward") or SETTINGS)
    return recipe.model_copy(update={"scenarios": tables, "reward": reward})


def recipe_as_written(
    source: str | PathLike[str],
    settings: Mapping[str, object] | None = None,
    edition: int = EDITION,
) -> AnyRecipe:
    """Read as `load_recipe` does with `source`, `settings` and `edition`. Paths stay as typed."""
    return validate_recipe(EDITIONS[edition].read(source, settings))


def scenario_sources(recipe: AnyRecipe) -> list[str]:
    """Return the name or the path of each of a `recipe`'s scenarios."""
    if isinstance(recipe, DetectorRecipe):
        return []
    if not isinstance(recipe, PolicyRecipe):
        return list(recipe.scenarios)
    if not all(isinstance(table.get("extends"), str) for table in recipe.scenarios):
        raise InputError('Each of a recipe\'s [[scenarios]] needs "extends", in quotes.')
    return [table["extends"] for table in recipe.scenarios]


def load_scenarios(recipe: AnyRecipe) -> list[Scenario]:
    """Read each of a loaded `recipe`'s scenarios, with the changes that the recipe makes to it."""
    if not isinstance(recipe, PolicyRecipe):
        return [load_scenario(source) for source in scenario_sources(recipe)]
    scenarios = []
    for source, table in zip(scenario_sources(recipe), recipe.scenarios, strict=True):
        changes = {key: value for key, value in table.items() if key != "extends"}
        scenarios.append(load_scenario(source, changes))
    return scenarios


def validate_recipe(document: Document) -> AnyRecipe:
    """Return the typed recipe of a `document`, which may use a key's earlier name."""
    values = dict(document.values)
    for key, earlier_key in EARLIER_KEYS.items():
        if key in values and earlier_key in values:
            del values[_overridden(document, key, earlier_key)]
    return replace(document, values=values).validate(document.choose("method", METHODS))


def _overridden(document: Document, key: str, earlier_key: str) -> str:
    """Return which of a key's two names was given further up the chain of `extends`."""
    if document.origin(key) == document.origin(earlier_key):
        origin = document.origin(key) or document.name
        raise InputError(
            f'{origin}: "{earlier_key}" is the earlier name of "{key}". Give only one.'
        )
    if document.origin(key, earlier_key) == document.origin(key):
        return earlier_key
    return key


def locate_scenario(name: str, holder: str) -> str:
    """Return where the scenario is whose `name` is in the file `holder`, or in a setting."""
    if holder == SETTINGS or name in SCENARIOS.shipped:
        return name
    beside = _beside(holder, name)
    if not Path(beside).exists() and Path(name).exists():
        return name  # The first release's recipes named their files from the working folder.
    return beside


def _locate_reward(reward: str, holder: str) -> str:
    """Return a reward's name as it is, or its FILE.py:NAME as seen from the working folder."""
    if holder == SETTINGS or ".py:" not in reward.lower():
        return reward
    return _beside(holder, reward)


def _beside(holder: str, name: str) -> str:
    # A Path would shorten "./head-on" to the shipped name.
    return os.path.join(os.path.dirname(holder), name.replace("\\", "/"))  # noqa: PTH118, PTH120
