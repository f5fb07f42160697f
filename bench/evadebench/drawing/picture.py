"""One picture of a run: frames with their boxes, tracks, and the series against time."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator

from evadebench.core.boxes import ShownBox, shown_boxes
from evadebench.core.result import RunResult
from evadebench.core.tick import Tick
from evadebench.core.trace import Trace
from evadebench.drawing.observer import Observer
from evadebench.drawing.style import log_axis, styled, wrapped
from evadebench_configs.sensor import Sensor
from evadebench_configs.support.outputs import write_bytes
from evadebench_decision.palette import GREY
from evadebench_decision.sketch import plot_tracks
from evadebench_decision.thinned import Thinned
from evadebench_decision.tracks import views_of
from evadebench_proto.bench_pb2 import View
from evadebench_proto.journal_pb2 import RunHeader
from evadebench_proto.module import Pixels

MOST_MARKS = 40  # of events, on a time axis
SIZE = (12, 6.6)  # [inches]
SIZE_WITH_FRAMES = (12, 8.4)  # [inches]
LABEL_SHARE = 0.062  # a box's label's height, as a share of the frame's width
RECOGNISED = 0.3  # A frame with a higher probability plainly shows what the pursuer is after.
CLEAR_MOMENTS = (0.3, 0.8, 0.9, 0.97)  # Shares of a run without a contest; the end shows the most.


def draw_tracks(axes: Axes, trace: Trace, view: View) -> None:
    """Draw on some `axes` one `view` of the bodies in a `trace`, with a dot where each ends."""
    plot_tracks(axes, trace.bodies, view, dot_size=4)


def draw_series(axes: list[Axes], trace: Trace) -> None:
    """Draw a `trace`'s series against time, with events marked. Each panel gets one of `axes`."""
    values = trace.series()
    times = values[:, 0]
    for panel, (label, curves) in zip(axes, trace.panels.items(), strict=True):
        is_shared = len(curves) > 1
        for series, column, colour in curves:
            (line,) = panel.plot(times, values[:, column], color=colour, label=series.label)
            line.set(linewidth=1, zorder=2 + 1 / column)  # The first lies on top.
            if series.logarithmic:
                reaches_zero = bool((values[:, column] <= 0).any())
                log_axis(panel, "y", signed=is_shared or reaches_zero)
        for time, _ in trace.events[:MOST_MARKS]:
            panel.axvline(time, color=GREY, linestyle=":", linewidth=1)
        if panel.get_yscale() == "linear":
            panel.update_datalim([(0, 0)])
            panel.autoscale_view()
            shown = values[:, [curve.column for curve in curves]]
            if shown.any() and (shown == shown.round()).all():  # It is a count.
                panel.yaxis.set_major_locator(
                    MaxNLocator("auto", integer=True, steps=(1, 2, 5, 10))
                )
        panel.set_title(label, loc="left")
        if is_shared:  # Level with the title, where it covers no line.
            panel.legend(
                loc="lower right",
                bbox_to_anchor=(1, 1),
                borderaxespad=0,
                ncols=len(curves),
                columnspacing=1,
                handlelength=1,
                fontsize=8,
            )
    axes[-1].set_xlabel("time [s]")


def draw_box(axes: Axes, box: ShownBox, points: float) -> list[Artist]:
    """Draw a `box` on some `axes`, with a label so many `points` high. Return what was added."""
    outline = axes.add_patch(Polygon(box.corners, fill=False, color=box.colour))
    label = axes.text(*box.label_corner, box.label, color=box.colour, va="bottom", size=points)
    label.set_bbox({"facecolor": "black", "alpha": 0.6, "linewidth": 0, "pad": 0.5})
    return [outline, label]


def _draw_pixels(axes: Axes, pixels: Pixels) -> None:
    height, width = pixels.shape
    axes.imshow(pixels, cmap="gray", vmin=0, vmax=255, extent=(0, width, height, 0))
    axes.set_autoscale_on(False)


def _column(figure: Any, count: int, sharex: bool = False) -> list[Axes]:
    return list(figure.subplots(count, sharex=sharex, squeeze=False)[:, 0])


class Picture(Trace):
    """A trace that also keeps a few frames.

    A frame is contested if the pursuer's next choice depends on it, and otherwise clear.
    """

    def __init__(self, header: RunHeader) -> None:
        """Begin the run that a `header` describes."""
        super().__init__(header)
        self._clear = Thinned[Tick](32)
        self._contested = Thinned[Tick](16)

    def tick(self, tick: Tick) -> None:
        super().tick(tick)
        if not tick.recognition:
            return
        if tick.world.needs_recognition:
            self._contested.add(tick)
        else:
            self._clear.add(tick)

    def save(
        self, path: Path, result: RunResult, fetch: Callable[[int], Tick] | None = None
    ) -> None:
        """Draw the run, and write the file.

        Args:
            path: Has been claimed. Its suffix names the format.
            result: Of the run, for the title.
            fetch: From a tick's number to that tick with its pixels, if ticks came without.
        """
        ticks = self._chosen_ticks()
        if fetch:
            ticks = [fetch(tick.world.tick) for tick in ticks]
        camera = self.scenario.camera
        with styled():
            figure = Figure(SIZE_WITH_FRAMES if ticks else SIZE)
            figure.suptitle(f"{wrapped(result.title, 120)}\n{result.verdict}", fontsize=11)
            plots: Any = figure
            if ticks and camera:
                frames, plots = plots.subfigures(2, 1, height_ratios=(1, 2))
                self._draw_frames(frames, ticks, camera)
            self._draw_plots(plots)
            picture = io.BytesIO()
            figure.savefig(picture, format=path.suffix[1:].lower(), dpi=100)
        write_bytes(path, picture.getvalue())

    def _chosen_ticks(self) -> list[Tick]:
        """Return up to four ticks whose frames tell the run's story."""
        clear = self._clear.items
        if self._contested.items:
            ticks = self._around_the_contest()
        elif clear:
            ticks = [clear[int((len(clear) - 1) * share)] for share in CLEAR_MOMENTS]
        else:
            ticks = []
        distinct = {tick.world.tick: tick for tick in ticks}
        return list(distinct.values())

    def _around_the_contest(self) -> list[Tick]:
        """Return the last good frame before the contested ones, two of those, and the next."""
        contested = self._contested.items
        before = []
        after = []
        for tick in self._clear.items:
            is_recognised = tick.recognition and tick.recognition.probability > RECOGNISED
            if tick.world.tick < contested[0].world.tick and is_recognised:
                before.append(tick)
            if tick.world.tick > contested[-1].world.tick:
                after.append(tick)
        during = [contested[len(contested) * fifths // 5] for fifths in (2, 4)]
        return [*before[-1:], *during, *after[:1]]

    def _draw_frames(self, figure: Any, ticks: list[Tick], camera: Sensor) -> None:
        outside, *others = figure.subplots(1, len(ticks) + 1)
        world = ticks[len(ticks) // 2].world
        frame = Observer(camera, self.header.setup.seed).frame(world)
        if frame and frame.pixels is not None:
            _draw_pixels(outside, frame.pixels)
            outside.set_title(f"observer, {world.tick * self.scenario.tick:.1f} s")
        for axes, tick in zip(others, ticks, strict=True):
            self._draw_frame(axes, tick)
        for axes in (outside, *others):
            axes.set_axis_off()

    def _draw_frame(self, axes: Axes, tick: Tick) -> None:
        """Draw what the detector saw and found at a tick."""
        assert tick.seen
        assert tick.recognition
        pixels = tick.seen.pixels
        assert pixels is not None
        _draw_pixels(axes, pixels)
        time = tick.world.tick * self.scenario.tick
        axes.set_title(f"missile, {time:.1f} s: p = {tick.recognition.probability:.2f}")
        line_height = LABEL_SHARE * pixels.shape[1]
        for box in shown_boxes(tick.recognition, self.engagement, pixels.shape, line_height):
            draw_box(axes, box, points=8)

    def _draw_plots(self, figure: Any) -> None:
        """Draw the tracks, and beside them any series."""
        left = figure
        if self.panels:
            left, right = figure.subfigures(1, 2)
            draw_series(_column(right, len(self.panels), sharex=True), self)
        views = views_of(self.layout)
        column = _column(left, len(views))
        for axes, view in zip(column, views, strict=True):
            draw_tracks(axes, self, view)
        column[0].legend()
