"""The leaderboard: `report.html` and `scores.csv`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from evadebench.campaigns.figures import forest
from evadebench.campaigns.report import MOST_LINES
from evadebench.drawing.page import Page
from evadebench.drawing.style import column_width, letters_in, styled, width_of, wrapped
from evadebench.drawing.tables import write_csv
from evadebench.scoring.rows import Score, TaskScore
from evadebench.scoring.tables import QUICK, leaderboard, ranked, with_interval
from evadebench_decision.policies.sources import HASH_DIGITS
from evadebench_decision.suites import Suite

_COLUMNS = (
    *("policy", "score", "score_ci95_low", "score_ci95_high", "held_out_score", "reference"),
    *("difference", "difference_ci95_low", "difference_ci95_high", "errors", "reason"),
    *("suite", "quick"),
)


def _numbers(row: Score) -> list[object]:
    score = (row.score, *row.score_ci95, row.held_out_score)
    difference = (row.reference, row.difference, *row.difference_ci95)
    return [row.policy, *score, *difference, row.errors, row.reason, row.suite, row.quick]


def _label(task: TaskScore) -> str:
    return f"{task.name} (held out)" if task.held_out else task.name


def _grid(rows: Sequence[Score]) -> Figure:
    """Return each policy's score on each task, as a number in a shaded cell."""
    scores = np.array([[task.score for task in row.tasks] for row in rows])
    down = [wrapped(row.policy, 60) for row in rows]
    across = [_label(task) for task in rows[0].tasks]
    if column_width() and len(down) < len(across):  # The longer side can grow only downward.
        scores = scores.T
        down, across = [wrapped(name, letters_in(0.4, 60)) for name in across], down
    height = 0.5 + 0.7 * width_of(across) + 0.33 * len(down)
    figure = Figure((1.5 + width_of(down) + 0.5 * len(across), height))
    axes = figure.add_subplot()
    axes.pcolormesh(scores, cmap="Blues", vmin=0, vmax=1.25, edgecolors="white")
    for (row, column), score in np.ndenumerate(scores):
        colour = "white" if score > 0.7 else "black"
        axes.text(column + 0.5, row + 0.5, f"{score:.2f}", ha="center", va="center", color=colour)
    places = np.arange(len(across)) + 0.5
    axes.set_xticks(places, across, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(np.arange(len(down)) + 0.5, down)
    axes.invert_yaxis()
    axes.grid(False)
    return figure


def _figures(page: Page, rows: Sequence[Score]) -> None:
    names = [row.policy for row in rows]
    colours = [page.looks.colour(name) for name in names]
    figure, axes = forest(names, [(row.score, row.score_ci95) for row in rows], colours, scale=1)
    axes.set(xlabel="quick score" if rows[0].quick else "score", xlim=(-0.02, 1.02))
    page.figure("scores", "Scores with 95% intervals.", figure, _COLUMNS, map(_numbers, rows))
    columns = ("policy", *(task.name for task in rows[0].tasks))
    lines = [(row.policy, *(task.score for task in row.tasks)) for row in rows]
    page.figure("task-scores", "The score on each task.", _grid(rows), columns, lines)


def _tasks(page: Page, suite: Suite, rows: Sequence[Score]) -> None:
    engagement = suite.engagement
    figures = [figure for figure in engagement.figures if figure.in_tables]
    means = [figure.label for figure in figures]
    columns = ("policy", "score (95%)", f"{engagement.success} [%]", *means, "errors")
    data = []
    for index, first in enumerate(rows[0].tasks):
        page.heading(f"Task: {_label(first)}")
        page.text(f"{first.runs} runs are scored, against {first.opponent}.")
        lines = []
        for row in rows:
            task = row.tasks[index]
            rest = (
                100 * task.escape_rate,
                *(task.figures.get(one.name) for one in figures),
                task.errors,
            )
            lines.append((row.policy, with_interval(task.score, task.score_ci95), *rest))
            data.append(
                (
                    task.name,
                    task.held_out,
                    task.runs,
                    row.policy,
                    task.score,
                    *task.score_ci95,
                    *rest,
                )
            )
        page.table(columns, lines)
    first_columns = ("task", "held_out", "runs", "policy", "score", "ci95_low", "ci95_high")
    page.data("tasks", (*first_columns, *columns[2:]), data)


def _rule(suite: Suite) -> str:
    engagement = suite.engagement
    costs = "".join(
        f", less {price:g} times its {engagement.figures_by_name[name].label}"
        for name, price in suite.costs.items()
    )
    return (
        f"A run that ends in {engagement.success} scores 1{costs}, and never under 0. Any other "
        f'scores 0, a failed one too. Only the runs that "{suite.keys.idle}" loses are scored. A '
        "task's score is its runs' mean, and the suite's is its tasks' mean. Intervals are from a "
        "bootstrap within each task, and differences are paired by seed. The suite's hash is "
        f"{suite.sha256[:HASH_DIGITS]}. Every run is under campaigns/."
    )


def write_leaderboard(folder: Path, suite: Suite, rows: Sequence[Score]) -> Path:
    """Write into a `folder` the report of some `rows` of a `suite`, and return its path."""
    rows = ranked(rows)
    write_csv(folder / "scores.csv", _COLUMNS, map(_numbers, rows))
    page = Page(folder, f"{'Quick scores' if rows[0].quick else 'Scores'}: {rows[0].suite}")
    if rows[0].quick:
        page.text(QUICK)
    page.text(_rule(suite))
    page.heading("Leaderboard")
    page.table(*leaderboard(rows))
    if len(rows) <= MOST_LINES:
        with styled():
            _figures(page, rows)
    if failed := [row for row in rows if row.errors]:
        page.heading("Errors")
        lines = [(row.policy, row.errors, row.reason) for row in failed]
        page.table(("policy", "runs that failed", "the first reason"), lines)
    _tasks(page, suite, rows)
    return page.save()
