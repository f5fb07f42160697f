"""`evadebench train --seeds --sweep`: a recipe from several seeds, at each point of a sweep."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from evadebench.campaigns.sweeps import in_words, points_of
from evadebench.drawing.page import Page, claim_report
from evadebench.drawing.style import styled
from evadebench.training.curves import learning_curves
from evadebench.training.folder import Record
from evadebench.training.order import Order, make_order
from evadebench.training.running import naming_failures
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.outputs import PathLike
from evadebench_decision.registry import engagement_of

MOST_TRAININGS = 200  # Each holds a lock open, and macOS allows a process 256 files.
LONGEST_NAME = 60  # of a point's folder
_OUTPUTS = (
    "figures/learning-curves.pdf",
    "figures/learning-curves.csv",
    "figures/learning-bands.csv",
)


class Trained(NamedTuple):
    """One finished training of a study."""

    name: str  # of its line: the recipe's, or its point's
    folder: Path
    card: Record


def _folder_name(words: str) -> str:
    """Return a name that any file system takes, and that no other point's words give."""
    name = re.sub(r"[^A-Za-z0-9_.,=+-]+", "", words)
    if name == words and len(name) <= LONGEST_NAME:
        return name
    return f"{name[:LONGEST_NAME]}-{hashlib.sha256(ascii(words).encode()).hexdigest()[:6]}"


def study_orders(
    recipe: PathLike,
    out: Path,
    seeds: range,
    point: Mapping[str, Any],
    settings: Mapping[str, object],
    force: bool,
) -> list[Order]:
    """Return the trainings of one line of a study.

    Args:
        recipe: A shipped name, or a file.
        out: The study's folder.
        seeds: One for each training.
        point: The sweep's values, by key; empty without a sweep.
        settings: The other changes to the recipe, by key.
        force: Whether they replace what their folders hold.
    """
    folder = out / _folder_name(",".join(in_words(point)))
    changes = {**settings, **point}
    return [make_order(recipe, folder / f"seed-{seed}", seed, changes, force) for seed in seeds]


def train_study(
    recipe: PathLike,
    out: PathLike,
    *,
    seeds: int = 1,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    force: bool = False,
    progress: bool = False,
) -> tuple[list[Trained], Path]:
    """Train a policy many times, going on from what is there. Return those, and the report's path.

    Args:
        recipe: A shipped name, or a file.
        out: The study's folder.
        seeds: How many trainings each point gets.
        seed: That of the first. The others count up from it.
        settings: Changes to the recipe, by key.
        sweep: The values to try, by key.
        workers: How many local processes to use; None is one for each core.
        cluster: The address of a Dask scheduler to use instead.
        force: Whether to delete these trainings, and begin again.
        progress: Whether to show a progress bar.
    """
    if seeds < 1:
        raise InputError(f"--seeds is {seeds}, but must be 1 or more.")
    if sweep and "seed" in sweep:
        raise InputError('"seed" cannot be swept. Use --seeds.')
    folder = Path(out)
    names = []
    orders = []
    with naming_failures(folder):
        for point in points_of(sweep or {}, seeds, MOST_TRAININGS, "a study"):
            every_seed = range(seed, seed + seeds)
            orders += study_orders(recipe, folder, every_seed, point, settings or {}, force)
            names += [", ".join(in_words(point)) or Path(recipe).stem] * seeds
        from evadebench.training.together import Together  # It needs the extra "train".

        together = Together(orders, workers, cluster)
        with claim_report(folder, "training", _OUTPUTS, force):
            cards = together.train(force, progress)
            folders = [order.folder for order in orders]
            trained = [Trained(*one) for one in zip(names, folders, cards, strict=True)]
            success = engagement_of(orders[0].scenarios[0]).success
            return trained, _report(folder, Path(recipe).stem, trained, success)


def table_of(trained: Sequence[Trained]) -> list[Sequence[str]]:
    """Return headings, and then a line for each of the `trained`, for people."""
    lines: list[Sequence[str]] = [
        ("training", "seed", "untrained", "best", "last", "steps", "time [s]", "policy")
    ]
    for name, folder, card in trained:
        evaluations = (card["curve"][0], card["validation"], card["curve"][-1])
        rates = [f"{evaluation['escape_rate']:.1%}" for evaluation in evaluations]
        cost = (f"{card['environment_steps']:,}", f"{card['training_s']:.0f}")
        lines.append((name, str(card["seed"]), *rates, *cost, str(folder / card["file"])))
    return lines


def _report(folder: Path, recipe: str, trained: Sequence[Trained], success: str) -> Path:
    groups: dict[str, list[Record]] = {}
    for one in trained:
        groups.setdefault(one.name, []).append(one.card)
    page = Page(folder, f"Training {recipe}")
    with styled():
        learning_curves(page, "Without exploration, on validation seeds.", groups, success)
    page.text(
        f"These are {success} rates on validation seeds, which also chose each best checkpoint. "
        "For a result, fly the policies in a campaign."
    )
    inside = [one._replace(folder=one.folder.relative_to(folder)) for one in trained]
    headings, *lines = table_of(inside)
    page.table(headings, lines)
    return page.save()
