"""A policy's score, from its runs of each task."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from evadebench.campaigns.flown import ERROR, Flown
from evadebench.campaigns.statistics import Interval
from evadebench.scoring.bootstrap import mean_of_tasks
from evadebench_decision.simulation import Doubles
from evadebench_decision.suites import Suite, SuiteTask


@dataclass(frozen=True)
class TaskScore:
    """One policy on one task, over the runs that are scored."""

    name: str
    held_out: bool
    score: float
    score_ci95: Interval
    runs: int
    escape_rate: float
    errors: int
    figures: dict[str, float]  # the mean of each, over the runs that have it
    opponent: str


@dataclass(frozen=True)
class Score:
    """One policy on a suite, as `score --json` prints it."""

    policy: str
    score: float
    score_ci95: Interval
    errors: int  # of the runs that are scored
    reason: str  # the first of those errors
    tasks: list[TaskScore] = field(repr=False)
    suite: str  # with its version
    quick: bool
    held_out_score: float | None
    reference: str = ""
    difference: float = 0.0  # this score less the reference's
    difference_ci95: Interval = (0.0, 0.0)

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, as JSON takes them."""
        return asdict(self)


class Entry(NamedTuple):
    """What a policy did: for each task, the runs that are scored, and whom they were against."""

    policy: str
    runs: list[list[Flown]]
    opponents: list[str]


def _scores(suite: Suite, runs: Sequence[Flown]) -> Doubles:
    successes = suite.engagement.successes
    return np.array([suite.score_of(one.outcome in successes, one.figures) for one in runs])


def _task_score(suite: Suite, task: SuiteTask, runs: Sequence[Flown], opponent: str) -> TaskScore:
    score, interval = mean_of_tasks([_scores(suite, runs)])
    figures = {}
    for name in suite.engagement.figures_by_name:
        if values := [one.figures[name] for one in runs if name in one.figures]:
            figures[name] = float(np.mean(values))
    outcomes = [one.outcome for one in runs]
    return TaskScore(
        name=task.name,
        held_out=task.held_out,
        score=score,
        score_ci95=interval,
        runs=len(runs),
        escape_rate=sum(map(outcomes.count, suite.engagement.successes)) / len(runs),
        errors=outcomes.count(ERROR),
        figures=figures,
        opponent=opponent,
    )


def _score_of(suite: Suite, entry: Entry, quick: bool) -> Score:
    parts = zip(suite.tasks, entry.runs, entry.opponents, strict=True)
    tasks = [_task_score(suite, *part) for part in parts]
    score, interval = mean_of_tasks([_scores(suite, runs) for runs in entry.runs])
    held_out = [task.score for task in tasks if task.held_out]
    errors = (one.error for runs in entry.runs for one in runs if one.outcome == ERROR)
    return Score(
        policy=entry.policy,
        score=score,
        score_ci95=interval,
        errors=sum(task.errors for task in tasks),
        reason=next(errors, ""),
        tasks=tasks,
        suite=f"{suite.name}, version {suite.keys.version}",
        quick=quick,
        held_out_score=float(np.mean(held_out)) if held_out else None,
    )


def score_entries(
    suite: Suite, entries: Sequence[Entry], reference: Entry, quick: bool
) -> list[Score]:
    """Return a row for each of some `entries` in a `suite`, paired by run with a `reference`.

    `quick` says whether they flew its quick form.
    """
    rows = []
    for entry in entries:
        pairs = zip(entry.runs, reference.runs, strict=True)
        gaps = [_scores(suite, own) - _scores(suite, theirs) for own, theirs in pairs]
        difference, interval = mean_of_tasks(gaps)
        row = _score_of(suite, entry, quick)
        rows.append(
            replace(
                row, reference=reference.policy, difference=difference, difference_ci95=interval
            )
        )
    return rows
