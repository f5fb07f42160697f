"""Load a training recipe, and the scenarios that it names."""

import os
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import evadebench_configs
from evadebench_configs.loader import SETTINGS, Catalogue, Document
from evadebench_configs.recipe import METHODS, AnyRecipe, DetectorRecipe, PolicyRecipe
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_decision.registry import engagements
from evadebench_decision.scenarios import SCENARIOS, load_scenario


def _folders() -> list[Path]:
    of_engagements = [engagement.recipes for engagement in engagements() if engagement.recipes]
    return [Path(evadebench_configs.__file__).parent / "recipes", *of_engagements]


RECIPES = Catalogue("recipe", _folders)


def load_recipe(
    source: str | PathLike[str], settings: Mapping[str, object] | None = None
) -> AnyRecipe:
    """Read a recipe, and make its paths hold from the working folder.

    Args:
        source: A shipped name or a file. A path in a file is relative to that file.
        settings: Changes, by dotted key. A path among them is relative to the working folder.
    """
    document = RECIPES.read(source, settings)
    recipe = _validate(document)
    if isinstance(recipe, DetectorRecipe):
        return recipe
    holder = document.origins.get(("scenarios",), SETTINGS)
    found = [_locate(name, holder) for name in scenario_sources(recipe)]
    if isinstance(recipe, PolicyRecipe):
        pairs = zip(recipe.scenarios, found, strict=True)
        tables = tuple(table | {"extends": name} for table, name in pairs)
        reward = recipe.reward
        if ".py:" in reward.lower():
            file, _, name = reward.rpartition(":")
            reward = f"{_locate(file, document.origin('reward') or SETTINGS)}:{name}"
        return recipe.model_copy(update={"scenarios": tables, "reward": reward})
    return recipe.model_copy(update={"scenarios": tuple(found)})


def recipe_as_written(
    source: str | PathLike[str], settings: Mapping[str, object] | None = None
) -> AnyRecipe:
    """Read a recipe as `load_recipe` does, but leave its paths the same from any folder."""
    return _validate(RECIPES.read(source, settings))


def scenario_sources(recipe: AnyRecipe) -> list[str]:
    """Return the name or the path of each of a recipe's scenarios."""
    if isinstance(recipe, DetectorRecipe):
        return []
    if not isinstance(recipe, PolicyRecipe):
        return list(recipe.scenarios)
    if not all(isinstance(table.get("extends"), str) for table in recipe.scenarios):
        raise InputError('Each of a recipe\'s [[scenarios]] needs "extends", in quotes.')
    return [table["extends"] for table in recipe.scenarios]


def load_scenarios(recipe: AnyRecipe) -> list[Scenario]:
    """Read each of a loaded recipe's scenarios, with the changes that the recipe makes to it."""
    if not isinstance(recipe, PolicyRecipe):
        return [load_scenario(source) for source in scenario_sources(recipe)]
    scenarios = []
    for source, table in zip(scenario_sources(recipe), recipe.scenarios, strict=True):
        changes = {key: value for key, value in table.items() if key != "extends"}
        scenarios.append(load_scenario(source, changes))
    return scenarios


def _validate(document: Document) -> AnyRecipe:
    return document.validate(document.choose("method", METHODS))


def _locate(name: str, holder: str) -> str:
    """Return where the file is that the recipe file `holder`, or a setting, names."""
    if holder == SETTINGS or name in SCENARIOS.shipped:
        return name
    # A Path would shorten "./head-on" to the shipped name.
    beside = os.path.join(os.path.dirname(holder), name.replace("\\", "/"))  # noqa: PTH118, PTH120
    if not Path(beside).exists() and Path(name).exists():
        return name  # The first release's recipes named their files from the working folder.
    return beside
