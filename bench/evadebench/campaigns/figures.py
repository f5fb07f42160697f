"""The figures of a campaign's report. The studies of the papers use them too."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evadebench.campaigns.rows import Difference, Row, success_of
from evadebench.campaigns.statistics import Interval
from evadebench.campaigns.summary import LEAST_MISS, MISS_BINS_PER_DECADE
from evadebench.drawing.page import Page
from evadebench.drawing.style import log_axis, look, one_legend, panels, width_of, wrapped
from evadebench_configs.writing import as_toml

_ROW_COLUMNS = (
    *("scenario", "point", "policy", "runs", "escaped", "timeouts", "errors", "escape_rate"),
    *("escape_ci95_low", "escape_ci95_high", "mean_flares", "mean_miss_m", "kills", "opponent"),
    *("digest", "repeats"),
)
DIFFERENCE_COLUMNS = ("place", "first", "second", "pairs", "difference", "ci95_low", "ci95_high")


def numbers_of(rows: Sequence[Row]) -> tuple[list[str], list[list[object]]]:
    """Return the columns and the lines of a CSV file of some `rows`."""
    figures = list(dict.fromkeys(name for row in rows for name in row.figures))
    lines = []
    for row in rows:
        low, high = row.escape_ci95
        derived = {"point": row.point or "", "escape_ci95_low": low, "escape_ci95_high": high}
        values = vars(row) | derived
        line = [values[column] for column in _ROW_COLUMNS]
        lines.append([*line, *(row.figures.get(name) for name in figures)])
    return [*_ROW_COLUMNS, *(f"mean_{name}" for name in figures)], lines


def difference_values(one: Difference) -> list[object]:
    """Return a difference under DIFFERENCE_COLUMNS."""
    return [
        one.first.place,
        one.first.policy,
        one.second.policy,
        one.pairs,
        one.difference,
        *one.ci95,
    ]


def _in_percent(estimates: Sequence[tuple[Any, Any]]) -> tuple[Any, Any]:
    values = 100 * np.array([value for value, _ in estimates])
    return values, np.abs(100 * np.array([interval for _, interval in estimates]).T - values)


def _forest(
    names: Sequence[str], estimates: Sequence[tuple[float, Interval]]
) -> tuple[Figure, Axes]:
    """Return a figure with one named line for each estimate, tall enough for the whole names."""
    labels = [wrapped(name, 160) for name in names]
    text_lines = max(label.count("\n") + 1 for label in labels)
    figure, (axes,) = panels([""], 0.5 + (0.1 + 0.15 * text_lines) * len(labels))
    figure.set_figwidth(4 + width_of(labels))
    values, errors = _in_percent(estimates)
    axes.errorbar(values, range(len(labels)), xerr=errors, fmt="o", capsize=3)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    return figure, axes


def escape_rates(page: Page, rows: Sequence[Row]) -> None:
    """Each row's escape rate, with its interval."""
    names = [f"{row.place}: {row.policy}" for row in rows]
    figure, axes = _forest(names, [(row.escape_rate, row.escape_ci95) for row in rows])
    axes.set(xlabel=f"{success_of(rows)} [%]", xlim=(-2, 102))
    caption = f"{success_of(rows).capitalize()} rates with 95% intervals."
    page.figure("escape-rates", caption, figure, *numbers_of(rows))


def paired_differences(page: Page, differences: Sequence[Difference]) -> None:
    """Each pair's difference of escape rates, with its interval."""
    names = [
        f"{one.first.place}: {one.first.policy} less {one.second.policy}" for one in differences
    ]
    figure, axes = _forest(names, [(one.difference, one.ci95) for one in differences])
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_xlabel(f"difference in {success_of([one.first for one in differences])} [points]")
    caption = "Paired differences with 95% intervals. One that spans 0 shows no difference."
    values = map(difference_values, differences)
    page.figure("paired-differences", caption, figure, DIFFERENCE_COLUMNS, values)


def escape_curves(
    page: Page,
    name: str,
    caption: str,
    rows: Sequence[Row],
    across: tuple[str, Callable[[Row], Any]],
    line: Callable[[Row], str] = lambda row: row.policy,
    joined: bool = True,
) -> None:
    """Escape against some quantity: a panel for each scenario, and a line for each policy."""
    label, value = across
    scenarios = list(dict.fromkeys(row.scenario for row in rows))
    figure, axes = panels(scenarios)
    handles: dict[str, object] = dict.fromkeys(map(line, rows))
    for one, scenario in zip(axes, scenarios, strict=True):
        for number, key in enumerate(handles):
            if own := [row for row in rows if row.scenario == scenario and line(row) == key]:
                if numeric := all(type(value(row)) in (int, float) for row in own):
                    own.sort(key=value)
                xs = [value(row) if numeric else wrapped(as_toml(value(row)), 14) for row in own]
                rates, errors = _in_percent([(row.escape_rate, row.escape_ci95) for row in own])
                style: dict[str, Any] = look(number) | {"linestyle": "-" if joined else "none"}
                handles[key] = one.errorbar(xs, rates, errors, capsize=2, markersize=4, **style)
        one.set(xlabel=label, ylabel=f"{success_of(rows)} [%]")
        if isinstance(locator := one.xaxis.get_major_locator(), MaxNLocator):
            locator.set_params(nbins=5)  # Long numbers would run into each other.
    one_legend(figure, handles)
    page.figure(name, caption, figure, *numbers_of(rows))


def miss_distances(page: Page, rows: Sequence[Row], misses: Sequence[Counter[int]]) -> None:
    """The share of runs that miss by at least each distance."""
    places = list(dict.fromkeys(row.place for row in rows))
    figure, axes = panels(places, 2.6)
    handles: dict[str, object] = dict.fromkeys(row.policy for row in rows)
    data = []
    for row, counts in zip(rows, misses, strict=True):
        bins = np.arange(round(MISS_BINS_PER_DECADE * np.log10(LEAST_MISS)) + 1, max(counts) + 3)
        distances = 10 ** (bins / MISS_BINS_PER_DECADE)
        shares = np.cumsum([counts[key] for key in bins[::-1]])[::-1] / counts.total()
        one, colour = axes[places.index(row.place)], look(list(handles).index(row.policy))["color"]
        handles[row.policy] = one.plot(distances, 100 * shares, color=colour)[0]
        data += [(row.place, row.policy, *pair) for pair in zip(distances, shares, strict=True)]
    for one in axes:
        log_axis(one, "x")
        one.set(xlabel="miss distance [m]", ylabel="runs that miss by more [%]", ylim=(-2, 102))
    one_legend(figure, handles)
    caption = "Miss distances, of the runs that reached a closest approach."
    page.figure(
        "miss-distances", caption, figure, ("place", "policy", "miss_m", "share_above"), data
    )
