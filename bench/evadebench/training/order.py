"""One training as its user asked for it, with every file read and checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evadebench.training.folder import CARD_FORMAT, Record, edition_in
from evadebench_configs.fields import check_seed
from evadebench_configs.recipe import AnyRecipe, PolicyRecipe
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import require_extra
from evadebench_configs.support.outputs import PathLike
from evadebench_decision.own_rewards import FileReward
from evadebench_decision.policies.sources import read_python_file
from evadebench_decision.recipes import (
    EDITION,
    EDITIONS,
    load_recipe,
    load_scenarios,
    recipe_as_written,
    scenario_sources,
)
from evadebench_decision.scenarios import SCENARIOS


@dataclass(frozen=True)
class Order:
    """What to train, and where."""

    recipe: AnyRecipe
    scenarios: list[Scenario]
    folder: Path
    asked: Record  # as `training.json` will hold it
    inputs: list[Path]  # the files of the recipe, its scenarios and its reward


def make_order(
    recipe: PathLike, folder: Path, seed: int, settings: Mapping[str, object] | None, force: bool
) -> Order:
    """Read all that a training needs. Nothing is written.

    Args:
        recipe: A shipped name, or a file.
        folder: Where it is to be kept.
        seed: Keys its every random draw.
        settings: Changes to the recipe, by dotted key.
        force: Whether it is to replace the folder's training, in place of going on with that.
    """
    edition = EDITION
    if not force:
        edition = edition_in(folder) or EDITION
    resolved = load_recipe(recipe, settings, edition)
    require_extra("train", "torch", "onnx", "tensorboard", "threadpoolctl", "ultralytics")
    scenarios = load_scenarios(resolved)
    asked: Record = {
        "format": CARD_FORMAT,
        "recipe": Path(recipe).stem,
        "seed": check_seed(seed),
        "edition": edition,
        "settings": recipe_as_written(recipe, settings, edition).model_dump(mode="json"),
        "resolved_scenarios": [scenario.model_dump(mode="json") for scenario in scenarios],
    }
    inputs = EDITIONS[edition].files(recipe)
    for source in scenario_sources(resolved):
        inputs += SCENARIOS.files(source)
    if isinstance(resolved, PolicyRecipe):
        reward = read_python_file(resolved.reward)
        if reward and reward.file:
            asked["reward_sha256"] = reward.file.sha256
            loaded = FileReward(reward.file, reward.attribute)
            asked["reward_neighbours_sha256"] = loaded.neighbours_sha256
            inputs += reward.files()
    return Order(resolved, scenarios, folder, asked, inputs)
