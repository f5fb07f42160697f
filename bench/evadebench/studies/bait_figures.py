"""The bait paper's pictures of single runs, and its table of drops."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evadebench.core.result import RunResult
from evadebench.core.trace import Trace
from evadebench.drawing.page import Page
from evadebench.drawing.style import log_axis, one_legend, panels
from evadebench_decision.flares.dynamics import angles
from evadebench_decision.palette import colour_of
from evadebench_decision.simulation import GRAVITY

Runs = Sequence[tuple[Trace, RunResult]]


def tracks_and_ranges(page: Page, policy: str, runs: Runs) -> None:
    """Draw each run in three dimensions, and its range against time."""
    names = [result.scenario for _, result in runs]
    figure, axes = panels(names, 3.6, projection="3d")
    handles: dict[str, object] = {}
    data: list[Any] = []
    for one, (trace, result) in zip(axes, runs, strict=True):
        for (kind, number), track in trace.tracks().items():
            _, north, up, east = track.T / 1000
            handles[kind] = one.plot(
                east, north, up, "o-", color=colour_of(kind), markevery=[-1], markersize=3
            )[0]
            data += [(result.scenario, kind, number, *row) for row in track.tolist()]
        one.set(xlabel="east [km]", ylabel="north [km]", zlabel="up [km]")
        one.update_datalim([(0, 0)])
        low, high = one.get_zlim()  # type: ignore[attr-defined]
        one.set_zlim(min(low, high - 0.1), high)  # type: ignore[attr-defined]
        one.set_box_aspect(None, zoom=0.78)  # type: ignore[call-arg]
        one.locator_params(nbins=4)
    one_legend(figure, handles)
    columns = ("scenario", "body", "number", "time_s", "north_m", "up_m", "east_m")
    page.figure(f"tracks-{policy}", "Tracks, with a dot where each ends.", figure, columns, data)

    figure, axes = panels([f"{result.scenario}: {result.outcome}" for _, result in runs], 2.4)
    data = []
    for one, (trace, result) in zip(axes, runs, strict=True):
        series = trace.series()[:, :2]
        one.plot(*series.T)
        one.axhline(50, color="black", linestyle=":", linewidth=1)
        log_axis(one, "y")
        one.set(xlabel="time [s]", ylabel="range [m]")
        data += [(result.scenario, *row) for row in series.tolist()]
    caption = "Range at each tick. A closest approach above the dotted 50 m is an escape."
    page.figure(f"ranges-{policy}", caption, figure, ("scenario", "time_s", "range_m"), data)


def drop_table(page: Page, policy: str, runs: Runs) -> None:
    """List where each flare left, and the pitch and heading of its velocity then."""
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
        for (kind, number), track in trace.tracks().items():
            if kind == "flare" and len(track) > 1:
                # A flare first shows one tick after it leaves, and it falls freely.
                step, fall = trace.scenario.tick, np.array((0, GRAVITY, 0))
                velocity = (track[1, 1:] - track[0, 1:]) / step + 1.5 * step * fall
                place = track[0, 1:] - velocity * step + fall * step**2 / 2
                numbers = (
                    f"{track[0, 0] - step:.2f}",
                    *(f"{x:.1f}" for x in place),
                    *(f"{q:.2f}" for q in angles(tuple(velocity))),
                )
                rows.append((result.scenario, number + 1, *numbers))
    page.table(columns, rows)
    page.data(f"drops-{policy}", columns, ((*row[:2], *map(float, row[2:])) for row in rows))
