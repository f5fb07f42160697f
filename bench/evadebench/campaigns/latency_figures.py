"""A report's figures of time: how long each part took, and what a latency costs a policy."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from evadebench.campaigns.figures import in_percent
from evadebench.campaigns.pooling import PooledTiming
from evadebench.campaigns.rows import Difference, Row, success_of
from evadebench.campaigns.summary import LATENCY
from evadebench.campaigns.sweeps import in_words
from evadebench.drawing.looks import Looks
from evadebench.drawing.page import Page
from evadebench.drawing.style import log_axis, one_legend, panels
from evadebench_configs.expect import Timed

PARTS = ("policy", *(part for part in get_args(Timed) if part != "policy"))
_RING: dict[str, Any] = {"marker": "o", "markersize": 14, "fillstyle": "none", "linestyle": "none"}
_RULE: dict[str, Any] = {"color": "black", "linewidth": 0.8, "linestyle": "--"}


def latency_table(page: Page, timed: Sequence[tuple[Row, PooledTiming]]) -> None:
    """Add to a `page` a line for each part of each `timed` row, and save them as a CSV."""
    lines = []
    for row, pooled in timed:
        for part in filter(pooled.durations.__contains__, PARTS):
            durations = pooled.durations[part]
            budget = pooled.budget(part)
            hosts = ", ".join(
                sorted(pooled.hosts.get("decision" if part == "policy" else part, ()))
            )
            times = (*durations.in_milliseconds().values(), 1000 * budget)
            over = 100 * durations.share_over(budget)
            lines.append((row.place, row.policy, pooled.runs, part, hosts, *times, over))
    columns = (
        *("scenario", "policy", "runs timed", "part", "machine"),
        *("median [ms]", "p99 [ms]", "worst [ms]", "budget [ms]", "over budget [%]"),
    )
    page.table(columns, lines)
    page.data("latencies", columns, lines)


def latency_distributions(page: Page, timed: Sequence[tuple[Row, PooledTiming]]) -> None:
    """Draw on a `page` how often each part of some `timed` rows took longer than each time."""
    parts = [part for part in PARTS if any(part in pooled.durations for _, pooled in timed)]
    figure, all_axes = panels(parts, 2.3)
    handles: dict[str, object] = {}
    data = []
    styles = page.looks.lines([row.policy for row, _ in timed])
    for (row, pooled), style in zip(timed, styles, strict=True):
        for axes, part in zip(all_axes, parts, strict=True):
            if part not in pooled.durations:
                continue
            seconds, counts = np.array(pooled.durations[part].steps()).T
            times = np.maximum(1000 * seconds, 0.001)
            shares = np.cumsum(counts[::-1])[::-1] / counts.sum()
            (line,) = axes.plot(times, 100 * shares, drawstyle="steps-pre", markevery=[-1], **style)
            axes.axvline(1000 * pooled.budget(part), **_RULE | {"color": style["color"]})
            handles[f"{row.place}: {row.policy}"] = line
            data += [
                (row.place, row.policy, part, *pair) for pair in zip(times, shares, strict=True)
            ]
    for axes in all_axes:
        log_axis(axes, "x")
        log_axis(axes, "y")
        low, high = np.log10(axes.get_xlim())
        axes.set_xlim(10 ** np.floor(low), 10 ** np.ceil(high))
        axes.set(xlabel="time [ms]", ylabel="took this or longer [%]")
    one_legend(figure, handles | {"budget": Line2D([], [], **_RULE)})
    caption = "Latencies against the budget. Each curve ends at the worst. Equal budgets overlap."
    columns = ("place", "policy", "part", "time_ms", "share_at_least")
    page.figure("latency-distributions", caption, figure, columns, data)


def line_of(row: Row) -> str:
    """Name the line that a `row` is on, in a sweep of the latency."""
    others = {key: value for key, value in row.point.items() if key != LATENCY}
    return ", ".join((row.policy, *in_words(others)))


def first_falls(losses: Sequence[Difference]) -> list[Difference]:
    """Return of some `losses` each line's first, by latency, that is surely below 0."""
    falls: dict[tuple[str, str], Difference] = {}
    for loss in sorted(losses, key=lambda loss: loss.first.point[LATENCY]):
        if loss.ci95[1] < 0:
            falls.setdefault((loss.first.scenario, line_of(loss.first)), loss)
    return list(falls.values())


def _milliseconds(row: Row) -> float:
    return float(1000 * row.point[LATENCY])


def _latency_axis(axes: Axes, rows: Sequence[Row]) -> None:
    """Latencies span decades, and include 0."""
    times = [time for time in map(_milliseconds, rows) if time > 0]
    if times and max(times) > 20 * min(times):
        axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(min(times))), linscale=0.5)
        axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("decision latency [ms]")


def against_latency(rows: Sequence[Row], losses: Sequence[Difference], looks: Looks) -> Figure:
    """Return escape, and any flares, against the latency of some `rows`, by scenario.

    A ring marks each of the `first_falls` among their `losses`. `looks` has the colours.
    """
    scenarios = list(dict.fromkeys(row.scenario for row in rows))
    with_flares = list(dict.fromkeys(row.scenario for row in rows if row.mean_flares is not None))
    figure, all_axes = panels([*scenarios, *with_flares], columns=max(len(scenarios), 2))
    escape_axes = dict(zip(scenarios, all_axes, strict=False))
    flare_axes = dict(zip(with_flares, all_axes[len(scenarios) :], strict=True))
    handles: dict[str, object] = dict.fromkeys(map(line_of, rows))
    policies = {line_of(row): row.policy for row in rows}
    styles = dict(zip(policies, looks.lines(list(policies.values())), strict=True))
    for scenario, axes in escape_axes.items():
        for name, style in styles.items():
            on_line = [row for row in rows if (row.scenario, line_of(row)) == (scenario, name)]
            on_line.sort(key=_milliseconds)
            if not on_line:
                continue
            times = [_milliseconds(row) for row in on_line]
            rates, errors = in_percent([(row.escape_rate, row.escape_ci95) for row in on_line])
            handles[name] = axes.errorbar(times, rates, errors, capsize=2, elinewidth=0.8, **style)
            if scenario in flare_axes:
                flares = np.array([row.mean_flares for row in on_line], float)
                flare_axes[scenario].plot(times, flares, **style)
        axes.set(ylabel=f"{success_of(rows)} [%]", ylim=(-5, 105))
    for fall in first_falls(losses):
        row = fall.first
        colour = styles[line_of(row)]["color"]
        axes = escape_axes[row.scenario]
        axes.plot(_milliseconds(row), 100 * row.escape_rate, color=colour, **_RING)
        handles["first below its prompt rate"] = Line2D([], [], color="black", **_RING)
    for axes in all_axes:
        _latency_axis(axes, rows)
    for axes in flare_axes.values():
        _, most = axes.get_ylim()
        axes.set(ylabel="mean flares used", ylim=(-0.05 * most, 1.05 * most))
    one_legend(figure, handles)
    return figure
