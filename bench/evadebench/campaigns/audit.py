"""Fly a few saved runs again. That finds what no hash can: a changed data file, or a clock."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from evadebench.campaigns.dispatch import Dispatcher
from evadebench.campaigns.flown import ERROR, Flown
from evadebench.campaigns.plan import Cell, Plan
from evadebench.campaigns.store import Store
from evadebench_configs.support.errors import InputError

RUNS_BEFORE = 32  # of each cell with a Python policy, before a campaign goes on
RUNS_AFTER = 4  # and when it has ended
MOST_RUNS = 512  # in all; but each cell gets two
AGREEING_SHARE = 0.9  # of runs whose figures must agree, where digests cannot


class Mismatch(NamedTuple):
    """A saved run that was flown again, and came out otherwise."""

    number: int
    saved: Flown
    now: Flown


def _can_repeat(cell: Cell, flown: Flown) -> bool:
    """Return whether a saved run has an outcome, and nothing of wall time is missing for it."""
    if flown.outcome == ERROR:
        return False
    if not flown.timing:
        return not cell.scenario.measures_latency
    return not (flown.timing.stale_ticks and cell.scenario.on_deadline == "stale")


def _sample(store: Store, plan: Plan, counts: Sequence[int]) -> dict[int, Flown]:
    """Return, by number, so many finished runs of each cell, spread from its first to its last."""
    runs = math.ceil(store.saved / len(plan.cells))
    next_run = [0.0] * len(plan.cells)
    sample = {}
    for number, flown in enumerate(store.read()):
        run, index = divmod(number, len(plan.cells))
        is_due = counts[index] and run >= math.floor(next_run[index])
        if is_due and _can_repeat(plan.cells[index], flown):
            sample[number] = flown
            next_run[index] += max((runs - 1) / max(counts[index] - 1, 1), 1)
    return sample


def _mismatches(dispatcher: Dispatcher, saved: Mapping[int, Flown]) -> list[Mismatch]:
    latencies = {number: one.timing.measured if one.timing else () for number, one in saved.items()}
    again = chain.from_iterable(dispatcher.fly(list(saved), latencies))
    return [
        Mismatch(number, flown, now)
        for (number, flown), now in zip(saved.items(), again, strict=True)
        if now.digest != flown.digest or not _agree(flown, now, tolerance=1e-9)
    ]


def _agree(saved: Flown, now: Flown, tolerance: float) -> bool:
    """Return whether two runs have one outcome, and figures within a relative tolerance."""
    if saved.outcome != now.outcome:
        return False
    return all(
        math.isclose(value, now.figures.get(name, math.nan), rel_tol=tolerance, abs_tol=tolerance)
        for name, value in saved.figures.items()
    )


def _needs_flying(cell: Cell, store: Store) -> bool:
    """Return whether the stored hash of a cell's policy leaves something out."""
    has_weights_beside = cell.policy.file is not None and len(cell.policy.file.paths) > 1
    return cell.policy.is_python or (has_weights_beside and store.stored_format == 1)


def _findings(
    store: Store, plan: Plan, dispatcher: Dispatcher, doubtful_runs: int, other_runs: int
) -> dict[int, list[Mismatch]]:
    """Return the mismatches of each cell, by its index, that rounding does not explain."""
    doubtful = [_needs_flying(cell, store) for cell in plan.cells]
    share = MOST_RUNS // max(doubtful.count(True), 1)
    doubtful_runs = max(min(doubtful_runs, share), 2)
    counts = [doubtful_runs if is_doubtful else other_runs for is_doubtful in doubtful]
    if not any(counts):
        return {}
    sample = _sample(store, plan, counts)
    by_cell = defaultdict(list)
    for mismatch in _mismatches(dispatcher, sample):
        by_cell[mismatch.number % len(plan.cells)].append(mismatch)
    findings = {}
    for index, mismatches in by_cell.items():
        cell = plan.cells[index]
        if not store.rounds_alike(cell, dispatcher.made_by):
            flown = [number for number in sample if number % len(plan.cells) == index]
            apart = [one for one in mismatches if not _agree(one.saved, one.now, tolerance=1e-4)]
            if not doubtful[index] or len(apart) <= (1 - AGREEING_SHARE) * len(flown):
                continue
        findings[index] = mismatches
    return findings


def check_saved_runs(store: Store, plan: Plan, dispatcher: Dispatcher) -> set[int]:
    """Refuse to go on if the same seeds now give other runs than those that are saved.

    A policy that never repeats cannot be checked. Return the indices of such cells.

    Args:
        store: The saved runs.
        plan: What they are runs of.
        dispatcher: Flies them again.
    """
    unrepeatable = set()
    for index, mismatches in _findings(store, plan, dispatcher, RUNS_BEFORE, 2).items():
        latest = {one.number: one.now._replace(timing=one.saved.timing) for one in mismatches}
        if _mismatches(dispatcher, latest):
            unrepeatable.add(index)
            continue
        cell, run = plan.locate(mismatches[0].number)
        raise InputError(_refusal(store, cell, run, mismatches[0].now))
    return unrepeatable


def _refusal(store: Store, cell: Cell, run: int, now: Flown) -> str:
    cause = "The saved runs were edited, or evadebench now flies them otherwise."
    if now.error:
        cause = f"It now fails: {now.error}"
    elif _needs_flying(cell, store):
        cause = "Something that the policy reads or imports has changed, such as its weights."
        if cell.policy.is_python and store.stored_format == 1:
            cause += " Or its globals carry over from run to run, as only evadebench 0.1 let them."
    return (
        f'{store.folder}: holds other runs than the policy "{cell.label}" flies now: seed '
        f"{cell.seed + run} of {cell.name} differs. {cause} Choose another folder, or pass "
        "--force to replace it."
    )


def find_unrepeatable(store: Store, plan: Plan, dispatcher: Dispatcher) -> set[int]:
    """Return the indices of the cells whose Python policy does not fly a saved run the same.

    Args:
        store: The saved runs.
        plan: What they are runs of.
        dispatcher: Flies them again.
    """
    return set(_findings(store, plan, dispatcher, RUNS_AFTER, 0))
