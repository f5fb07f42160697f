"""`evadebench train`: any recipe, into a folder that a killed training goes on from."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evadebench.campaigns.flown import this_maker
from evadebench.progress import Report, progress_bar
from evadebench.training.folder import (
    CARD,
    Record,
    claim_training,
    finished_card,
    model_name,
    scenarios_in,
    write_record,
)
from evadebench.training.order import make_order
from evadebench.training.process import borrowing_the_process
from evadebench_configs.recipe import (
    AnyRecipe,
    DetectorRecipe,
    FitRecipe,
    PolicyRecipe,
    TuningRecipe,
)
from evadebench_configs.support.errors import BenchError
from evadebench_configs.support.models import ModelFile
from evadebench_configs.support.outputs import PathLike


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
            One of fewer rounds is extended.
        seed: Keys every random draw of the training.
        settings: Changes to the recipe, by dotted key.
        force: Whether to delete the training that the folder holds, and begin again.
        progress: Whether to show a progress bar.
    """
    folder = Path(out)
    with naming_failures(folder):
        order = make_order(recipe, folder, seed, settings, force)
        with borrowing_the_process(order.recipe.threads):
            if isinstance(order.recipe, PolicyRecipe):
                from evadebench_decision.learning.training import Training

                Training(order.recipe, order.scenarios, seed)  # Check it before a folder is made.
            with claim_training(folder, order.asked, force, order.inputs) as record:
                if card := finished_card(folder, record):
                    return card
                with progress_bar(f"Training {record['recipe']}", progress) as report:
                    scores = _work(order.recipe, record, folder, report)
                return write_card(folder, record, scores, this_maker())


def write_card(folder: Path, record: Record, scores: Record, maker: Mapping[str, str]) -> Record:
    """Write the card of a finished training, and return it.

    Args:
        folder: Holds the model.
        record: Says which training it is.
        scores: What the trainer measured.
        maker: The version and the platform that made the model.
    """
    model = model_name(record)
    made = {"file": model, "sha256": ModelFile.read(folder / model).sha256, **maker}
    card = record | made | scores
    write_record(folder / CARD, card)
    return card


@contextmanager
def naming_failures(folder: Path) -> Iterator[None]:
    """Turn a refusal such as a full disk's into one line that names its path, or the `folder`."""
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
    scores = training.run(folder, lambda done, note: report(done, recipe.rounds, note))
    assert scores  # It had no time limit.
    return scores
