"""`evadebench train`: any recipe, into a folder that a killed training goes on from."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from evadebench.progress import Report, progress_bar
from evadebench.training.folder import (
    CARD,
    CARD_FORMAT,
    Record,
    claim_training,
    finished_card,
    model_name,
    scenarios_in,
    write_record,
)
from evadebench_configs.fields import check_seed
from evadebench_configs.recipe import (
    AnyRecipe,
    DetectorRecipe,
    FitRecipe,
    PolicyRecipe,
    TuningRecipe,
)
from evadebench_configs.support.errors import BenchError, require_extra
from evadebench_configs.support.generators import keeping_generators
from evadebench_configs.support.models import ModelFile
from evadebench_configs.support.outputs import PathLike
from evadebench_decision.own_rewards import FileReward
from evadebench_decision.policies.sources import read_python_file
from evadebench_decision.recipes import (
    RECIPES,
    load_recipe,
    load_scenarios,
    recipe_as_written,
    scenario_sources,
)
from evadebench_decision.scenarios import SCENARIOS
from evadebench_proto.module import this_platform, this_version


def train(
    recipe: PathLike,
    out: PathLike,
    *,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    force: bool = False,
    progress: bool = False,
) -> dict[str, Any]:
    """Train by a recipe, and return the card that says what made the model and how it scores.

    Args:
        recipe: A shipped name, or a file.
        out: The folder. A training that it holds already goes on, or is handed back if finished.
        seed: Keys every random draw of the training.
        settings: Changes to the recipe, by dotted key.
        force: Whether to delete the training that the folder holds, and begin again.
        progress: Whether to show a progress bar.
    """
    resolved = load_recipe(recipe, settings)
    require_extra("train", "torch", "onnx", "tensorboard", "threadpoolctl", "ultralytics")
    seed = check_seed(seed)
    scenarios = load_scenarios(resolved)
    asked: Record = {
        "format": CARD_FORMAT,
        "recipe": Path(recipe).stem,
        "seed": seed,
        "settings": recipe_as_written(recipe, settings).model_dump(mode="json"),
        "resolved_scenarios": [scenario.model_dump(mode="json") for scenario in scenarios],
    }
    inputs = RECIPES.files(recipe)
    for source in scenario_sources(resolved):
        inputs += SCENARIOS.files(source)
    if isinstance(resolved, PolicyRecipe):
        reward = read_python_file(resolved.reward)
        if reward and reward.file:
            asked["reward_sha256"] = reward.file.sha256
            loaded = FileReward(reward.file, reward.attribute)
            asked["reward_neighbours_sha256"] = loaded.neighbours_sha256
            inputs += reward.files()
    folder = Path(out)
    threads = resolved.threads or os.cpu_count() or 1
    with _borrowing_the_process(threads), _naming_failures(folder):
        if isinstance(resolved, PolicyRecipe):
            from evadebench_decision.learning.training import Training

            Training(resolved, scenarios, seed)  # This checks the recipe before a folder is made.
        with claim_training(folder, asked, force, inputs) as record:
            return finished_card(folder) or _finish(resolved, record, folder, progress)


def _finish(recipe: AnyRecipe, record: Record, folder: Path, progress: bool) -> Record:
    """Make the model of a claimed folder; then write its card, and return that."""
    with progress_bar(f"Training {record['recipe']}", progress) as report:
        scores = _work(recipe, record, folder, report)
    model = model_name(record)
    made = {
        "file": model,
        "sha256": ModelFile.read(folder / model).sha256,
        "version": this_version(),
        "platform": this_platform(),
    }
    card = record | made | scores
    write_record(folder / CARD, card)
    return card


@contextmanager
def _borrowing_the_process(threads: int) -> Iterator[None]:
    """Set the number of threads; afterwards put it back, with all else that the trainers set."""
    import numba
    import threadpoolctl
    import torch

    with ExitStack() as undo:
        undo.enter_context(keeping_generators())
        undo.callback(
            torch.use_deterministic_algorithms,
            torch.are_deterministic_algorithms_enabled(),
            warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
        )
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(numba.set_num_threads, numba.get_num_threads())
        undo.enter_context(threadpoolctl.threadpool_limits(threads, "blas"))
        torch.set_num_threads(threads)
        numba.set_num_threads(min(threads, numba.get_num_threads()))
        yield


@contextmanager
def _naming_failures(folder: Path) -> Iterator[None]:
    """Turn the system's refusal, such as that of a full disk, into one line that names a path."""
    try:
        yield
    except OSError as error:
        raise BenchError(f"{error.filename or folder}: {error.strerror or error}.") from None


def _work(recipe: AnyRecipe, record: Record, folder: Path, report: Report) -> dict[str, Any]:
    """Make the model, and return its scores."""
    seed = record["seed"]
    if isinstance(recipe, DetectorRecipe):
        from evadebench.training.detector import train_detector

        return train_detector(recipe, seed, folder, report)
    if isinstance(recipe, FitRecipe):
        from evadebench.training.flares.fitting import fit

        return fit(recipe, seed, folder / model_name(record), report)
    if isinstance(recipe, TuningRecipe):
        from evadebench_decision.flares.tuning import tune

        return tune(recipe, seed, folder / model_name(record), report)
    from evadebench_decision.learning.training import Training

    training = Training(recipe, scenarios_in(record), seed)
    return training.run(folder, lambda done, note: report(done, recipe.rounds, note))
