"""The figures of a campaign's report. The studies of the papers use them too."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evadebench.campaigns.pairing import COMPARED
from evadebench.campaigns.rows import Difference, Row, success_of
from evadebench.campaigns.statistics import Interval
from evadebench.campaigns.summary import LEAST_MISS, MISS_BINS_PER_DECADE
from evadebench.drawing.page import Page
from evadebench.drawing.style import letters_in, log_axis, one_legend, panels, width_of, wrapped
from evadebench_configs.writing import as_toml

_ROW_COLUMNS = (
    *("scenario", "point", "policy", "runs", "escaped", "timeouts", "errors", "escape_rate"),
    *("escape_ci95_low", "escape_ci95_high", "mean_flares", "mean_miss_m", "kills", "opponent"),
    *("digest", "repeats", "missed_decisions", "flares_ci95_low", "flares_ci95_high"),
    *("mean_return", "return_ci95_low", "return_ci95_high"),
)
_PARTS = ("difference", "ci95_low", "ci95_high")
DIFFERENCE_COLUMNS = (
    *("place", "first", "second", "pairs", *_PARTS),
    *(f"{name}_{part}" for name in COMPARED for part in _PARTS),
)


def numbers_of(rows: Sequence[Row]) -> tuple[list[str], list[list[object]]]:
    """Return the columns and the lines of a CSV file of some `rows`."""
    figures = list(dict.fromkeys(name for row in rows for name in row.figures))
    lines = []
    for row in rows:
        values: dict[str, Any] = vars(row) | {"point": row.point or ""}
        for name in ("escape_ci95", "flares_ci95", "return_ci95"):
            values[f"{name}_low"], values[f"{name}_high"] = values[name] or (None, None)
        line = [values[column] for column in _ROW_COLUMNS]
        lines.append([*line, *(row.figures.get(name) for name in figures)])
    return [*_ROW_COLUMNS, *(f"mean_{name}" for name in figures)], lines


def difference_values(one: Difference) -> list[object]:
    """Return `one` difference under DIFFERENCE_COLUMNS."""
    values: list[object] = [one.first.place, one.first.policy, one.second.policy, one.pairs]
    values += [one.difference, *one.ci95]
    for name in COMPARED:
        mean = one.means.get(name)
        values += [mean.value, *mean.ci95] if mean else [None] * len(_PARTS)
    return values


def in_percent(estimates: Sequence[tuple[Any, Any]]) -> tuple[Any, Any]:
    """Return the values of some `estimates`, and how far their intervals reach to either side."""
    values = 100 * np.array([value for value, _ in estimates])
    ends = 100 * np.array([interval for _, interval in estimates]).T
    return values, np.abs(ends - values)


def forest(
    names: Sequence[str],
    estimates: Sequence[tuple[float, Interval]],
    colours: Sequence[str],
    scale: float = 100,
) -> tuple[Figure, Axes]:
    """Return a figure with a line for each of some `names`, `estimates` and `colours`.

    It is tall enough for the whole names. Each estimate is drawn times a `scale`.
    """
    labels = [wrapped(name, letters_in(0.45, 160)) for name in names]
    text_lines = max(label.count("\n") + 1 for label in labels)
    figure, (axes,) = panels([""])
    figure.set_size_inches(4 + width_of(labels), 0.9 + (0.1 + 0.15 * text_lines) * len(labels))
    for place, ((value, (low, high)), colour) in enumerate(zip(estimates, colours, strict=True)):
        reach = scale * np.abs([[value - low], [high - value]])
        axes.errorbar(scale * value, place, xerr=reach, fmt="o", capsize=3, color=colour)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    return figure, axes


def escape_rates(page: Page, rows: Sequence[Row]) -> None:
    """Draw on a `page` the escape rate of each of some `rows`, with its interval."""
    names = [f"{row.place}: {row.policy}" for row in rows]
    colours = [page.looks.colour(row.policy) for row in rows]
    figure, axes = forest(names, [(row.escape_rate, row.escape_ci95) for row in rows], colours)
    axes.set(xlabel=f"{success_of(rows)} [%]", xlim=(-2, 102))
    caption = f"{success_of(rows).capitalize()} rates with 95% intervals."
    page.figure("escape-rates", caption, figure, *numbers_of(rows))


def paired_differences(page: Page, differences: Sequence[Difference]) -> None:
    """Draw on a `page` some `differences` of escape rates, with their intervals."""
    names = [
        f"{one.first.place}: {one.first.policy} less {one.second.policy}" for one in differences
    ]
    colours = [page.looks.colour(one.first.policy) for one in differences]
    figure, axes = forest(names, [(one.difference, one.ci95) for one in differences], colours)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_xlabel(f"difference in {success_of([one.first for one in differences])} [points]")
    caption = "Paired differences with 95% intervals. One that spans 0 shows no difference."
    values = map(difference_values, differences)
    page.figure("paired-differences", caption, figure, DIFFERENCE_COLUMNS, values)


def _curve(
    axes: Axes, rows: Sequence[Row], value: Callable[[Row], Any], style: dict[str, Any]
) -> object:
    """Draw one line, against numbers in their order or against any other values as text."""
    if all(type(value(row)) in (int, float) for row in rows):
        rows = sorted(rows, key=value)
        places = [value(row) for row in rows]
    else:
        places = [wrapped(as_toml(value(row)), 14) for row in rows]
    rates, errors = in_percent([(row.escape_rate, row.escape_ci95) for row in rows])
    return axes.errorbar(places, rates, errors, capsize=2, elinewidth=0.8, **style)


def escape_curves(
    page: Page,
    name: str,
    caption: str,
    rows: Sequence[Row],
    across: tuple[str, Callable[[Row], Any]],
    line: Callable[[Row], str] = lambda row: row.policy,
    joined: bool = True,
) -> None:
    """Draw escape against some quantity, with a panel for each scenario.

    Args:
        page: To draw on.
        name: Of the figure's files.
        caption: What stands under it.
        rows: One for each point.
        across: The quantity's label, and how to read it from a row.
        line: Names the line that a row is on.
        joined: Whether a line's points are joined.
    """
    label, value = across
    scenarios = list(dict.fromkeys(row.scenario for row in rows))
    figure, all_axes = panels(scenarios)
    handles: dict[str, object] = dict.fromkeys(map(line, rows))
    styles = page.looks.lines(list({line(row): row.policy for row in rows}.values()))
    for axes, scenario in zip(all_axes, scenarios, strict=True):
        for key, style in zip(handles, styles, strict=True):
            on_line = [row for row in rows if row.scenario == scenario and line(row) == key]
            if on_line:
                if not joined:
                    style["linestyle"] = "none"
                handles[key] = _curve(axes, on_line, value, style)
        axes.set(xlabel=label, ylabel=f"{success_of(rows)} [%]")
        locator = axes.xaxis.get_major_locator()
        if isinstance(locator, MaxNLocator):
            is_count = all(type(value(row)) is int for row in rows)
            locator.set_params(nbins=5, integer=is_count)  # More long numbers would collide.
    one_legend(figure, handles)
    page.figure(name, caption, figure, *numbers_of(rows))


def miss_distances(page: Page, rows: Sequence[Row], misses: Sequence[Counter[int]]) -> None:
    """Draw on a `page` the share of runs that miss by more than each distance.

    `misses` has a histogram for each of the `rows`, as a Summary does.
    """
    places = list(dict.fromkeys(row.place for row in rows))
    figure, all_axes = panels(places, 2.6)
    handles: dict[str, object] = dict.fromkeys(row.policy for row in rows)
    styles = dict(zip(handles, page.looks.lines(list(handles)), strict=True))
    first_bin = round(MISS_BINS_PER_DECADE * np.log10(LEAST_MISS)) + 1
    data = []
    for row, counts in zip(rows, misses, strict=True):
        bins = np.arange(first_bin, max(counts) + 3)
        distances = 10 ** (bins / MISS_BINS_PER_DECADE)
        summed_from_the_top = np.cumsum([counts[key] for key in bins[::-1]])
        shares = summed_from_the_top[::-1] / counts.total()
        axes = all_axes[places.index(row.place)]
        style: dict[str, Any] = styles[row.policy] | {"marker": ""}
        (handles[row.policy],) = axes.plot(distances, 100 * shares, **style)
        data += [(row.place, row.policy, *pair) for pair in zip(distances, shares, strict=True)]
    for axes in all_axes:
        log_axis(axes, "x")
        axes.set(xlabel="miss distance [m]", ylabel="runs that miss by more [%]", ylim=(-2, 102))
    one_legend(figure, handles)
    caption = "Miss distances, of the runs that reached a closest approach."
    page.figure(
        "miss-distances", caption, figure, ("place", "policy", "miss_m", "share_above"), data
    )
