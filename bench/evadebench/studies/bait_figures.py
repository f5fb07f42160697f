"""The bait paper's pictures of single runs, and its table of drops."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evadebench.core.result import RunResult
from evadebench.core.trace import Doubles, Trace
from evadebench.drawing.page import Page
from evadebench.drawing.style import log_axis, one_legend, panels
from evadebench_decision.flares.dynamics import angles
from evadebench_decision.simulation import GRAVITY

Runs = Sequence[tuple[Trace, RunResult]]

ESCAPE_RANGE = 50  # [m]
LEAST_HEIGHT = 0.1  # [km] that the vertical axis spans


def tracks_and_ranges(page: Page, policy: str, runs: Runs) -> None:
    """Draw each run in three dimensions, and its range against time.

    Args:
        page: The report to add the two figures to.
        policy: Its name, for the figures' files.
        runs: The trace and result of one run of each scenario.
    """
    _draw_tracks(page, policy, runs)
    _draw_ranges(page, policy, runs)


def _draw_tracks(page: Page, policy: str, runs: Runs) -> None:
    names = [result.scenario for _, result in runs]
    figure, all_axes = panels(names, 3.6, projection="3d")
    handles: dict[str, object] = {}
    data: list[Any] = []
    axes: Any  # matplotlib's types know nothing of the third axis.
    for axes, (trace, result) in zip(all_axes, runs, strict=True):
        for track in trace.bodies:
            _, north, up, east = track.rows.T / 1000
            (line,) = axes.plot(
                east, north, up, "o-", color=track.kind.colour, markevery=[-1], markersize=3
            )
            handles[track.kind.name] = line
            for row in track.rows.tolist():
                data.append((result.scenario, track.kind.name, track.number, *row))
        axes.set(xlabel="east [km]", ylabel="north [km]", zlabel="up [km]")
        axes.update_datalim([(0, 0)])
        low, high = axes.get_zlim()
        axes.set_zlim(min(low, high - LEAST_HEIGHT), high)
        axes.set_box_aspect(None, zoom=0.78)
        axes.locator_params(nbins=4)
    one_legend(figure, handles)
    columns = ("scenario", "body", "number", "time_s", "north_m", "up_m", "east_m")
    page.figure(f"tracks-{policy}", "Tracks, with a dot where each ends.", figure, columns, data)


def _draw_ranges(page: Page, policy: str, runs: Runs) -> None:
    titles = [f"{result.scenario}: {result.outcome}" for _, result in runs]
    figure, all_axes = panels(titles, 2.4)
    data = []
    for axes, (trace, result) in zip(all_axes, runs, strict=True):
        times_and_ranges = trace.series()[:, :2]
        axes.plot(*times_and_ranges.T)
        axes.axhline(ESCAPE_RANGE, color="black", linestyle=":", linewidth=1)
        log_axis(axes, "y")
        axes.set(xlabel="time [s]", ylabel="range [m]")
        data += [(result.scenario, *row) for row in times_and_ranges.tolist()]
    caption = (
        f"Range at each tick. A closest approach above the dotted {ESCAPE_RANGE} m is an escape."
    )
    page.figure(f"ranges-{policy}", caption, figure, ("scenario", "time_s", "range_m"), data)


def _drop(track: Doubles, step: float) -> list[str]:
    """Return a flare's time, place, pitch and heading at release, given its track and a tick [s].

    A flare first shows one tick after it leaves, and it falls freely.
    """
    fall = np.array((0, GRAVITY, 0))
    first = track[0, 1:]
    second = track[1, 1:]
    velocity = (second - first) / step + 1.5 * step * fall
    place = first - velocity * step + fall * step**2 / 2
    return [
        f"{track[0, 0] - step:.2f}",
        *(f"{metres:.1f}" for metres in place),
        *(f"{angle:.2f}" for angle in angles(tuple(velocity))),
    ]


def drop_table(page: Page, policy: str, runs: Runs) -> None:
    """List where each flare left, and the pitch and heading of its velocity then.

    Args:
        page: The report to add the table to.
        policy: Its name, for the table's file.
        runs: The trace and result of one run of each scenario.
    """
    columns = (
        "Scenario",
        "Flare",
        "Time [s]",
        "North [m]",
        "Up [m]",
        "East [m]",
        "Pitch [rad]",
        "Heading [rad]",
    )
    rows: list[tuple[Any, ...]] = []
    for trace, result in runs:
        for track in trace.bodies:
            if track.kind.name == "flare" and len(track.rows) > 1:
                drop = _drop(track.rows, trace.scenario.tick)
                rows.append((result.scenario, track.number + 1, *drop))
    page.table(columns, rows)
    numbers = [(scenario, flare, *map(float, drop)) for scenario, flare, *drop in rows]
    page.data(f"drops-{policy}", columns, numbers)
