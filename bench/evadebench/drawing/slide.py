"""The pictures of a video: cameras, tracks, series against time, a legend and captions."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray
from PIL import Image

from evadebench.core.boxes import shown_boxes
from evadebench.core.result import RunResult
from evadebench.core.tick import Tick
from evadebench.core.trace import Trace
from evadebench.drawing.observer import Observer
from evadebench.drawing.picture import draw_box, draw_series, draw_tracks
from evadebench_configs.support.errors import printable
from evadebench_decision.palette import VERMILION
from evadebench_decision.tracks import Track, views_of
from evadebench_proto.module import Pixels

WIDTH = 9.6  # [inches]; every size of video is this figure, with more or fewer dots
HEAD = 0.38  # [inches] for the title and the clock
FOOT = 0.85  # [inches] for the legend and the caption
LABEL_POINTS = 8  # of a box's label
CAPTION_LETTERS = 95  # on one line
OBSERVER_SIZE = {"width": 480, "height": 300}  # [pixels]

Picture = NDArray[np.uint8]  # (height, width, RGBA)


class Slide:
    """Draws the axes once, and at each tick only what moves. Use it inside `styled()`."""

    def __init__(self, trace: Trace, result: RunResult, size: tuple[int, int]) -> None:
        """Lay out a whole run's `trace`, with its `result`, in a `size` [pixels]."""
        self._trace = trace
        self._result = result
        width, height = size
        dots = width / WIDTH
        # A hair more than the size, since the canvas rounds down.
        self._figure = Figure(((width + 0.01) / dots, (height + 0.01) / dots), dots)
        self._canvas: Any = FigureCanvasAgg(self._figure)
        self._camera: Axes | None = None
        self._outside: Axes | None = None
        self._last_seen: Tick | None = None
        self._trails: list[tuple[Line2D, Track, Any]] = []  # each with its view
        self._curves: list[tuple[Line2D, Any]] = []  # each with all its points
        self._add_text()
        self._add_panels()
        for trail, _, _ in self._trails:
            trail.set_animated(True)
        for curve, _ in self._curves:
            curve.set_animated(True)
        self._canvas.draw()  # type: ignore[no-untyped-call]
        whole = self._figure.bbox
        self._background = self._canvas.copy_from_bbox(whole)  # type: ignore[no-untyped-call]

    def _add_text(self) -> None:
        figure = self._figure
        height = figure.get_figheight()
        figure.set_layout_engine(
            "constrained", rect=(0, FOOT / height, 1, 1 - (FOOT + HEAD) / height)
        )
        result = self._result
        title = printable(f"{result.scenario}, policy {result.policy}, seed {result.seed}")
        top = 1 - HEAD / 2 / height
        figure.text(0.012, top, f"{title:.75}", size=12, weight="bold", va="center")
        moving: dict[str, Any] = {"va": "center", "animated": True}
        self._clock = figure.text(0.988, top, "", size=12, ha="right", **moving)
        self._caption = figure.text(0.5, 0.3 / height, "", size=12, ha="center", **moving)
        kinds = dict.fromkeys(track.kind for track in self._trace.bodies)
        keys = [Line2D([], [], color=kind.colour, marker="o", label=kind.name) for kind in kinds]
        figure.legend(
            handles=keys, loc="center", bbox_to_anchor=(0.5, 0.7 / height), ncols=6, fontsize=10
        )

    def _add_panels(self) -> None:
        trace = self._trace
        widths = {"tracks": 1.25}
        if trace.scenario.camera:
            widths = {"pictures": 0.8, **widths}
        if trace.panels:
            widths["series"] = 1.0
        grid = self._figure.add_gridspec(1, len(widths), width_ratios=list(widths.values()))
        places = {name: grid[column] for column, name in enumerate(widths)}
        if trace.scenario.camera:
            self._add_pictures(places["pictures"])
        views = views_of(trace.layout)
        for axes, view in zip(self._column(places["tracks"], len(views)), views, strict=True):
            draw_tracks(axes, trace, view)
            for line, track in zip(axes.lines, trace.bodies, strict=True):
                line.set_markersize(6)
                self._trails.append((line, track, view))
        if trace.panels:
            column = self._column(places["series"], len(trace.panels), sharex=True)
            draw_series(column, trace)
            for axes, curves in zip(column, trace.panels.values(), strict=True):
                self._curves += [(line, line.get_xydata()) for line in axes.lines[: len(curves)]]
                self._simplify(axes, [curve.series.label for curve in curves])

    def _simplify(self, axes: Axes, labels: list[str]) -> None:
        """Leave a small panel few ticks, and no legend that repeats the bodies' own."""
        legend = axes.get_legend()
        if legend and set(labels) <= {body.name for body in self._trace.engagement.bodies}:
            legend.remove()
        if axes.get_yscale() == "log":
            axes.set(yscale="linear", ylim=(0, None))
        if axes.get_yscale() == "symlog":
            bottom, top = axes.get_ylim()
            ticks = [tick for tick in axes.get_yticks() if bottom <= tick <= top]
            axes.set_yticks(sorted({0, *ticks[:1], *ticks[-1:]}))

    @staticmethod
    def _column(place: Any, count: int, sharex: bool = False) -> list[Axes]:
        return list(place.subgridspec(count, 1).subplots(sharex=sharex, squeeze=False)[:, 0])

    def _add_pictures(self, place: Any) -> None:
        scenario = self._trace.scenario
        camera = scenario.camera
        assert camera
        shapes = {"Observer": (OBSERVER_SIZE["width"], OBSERVER_SIZE["height"])}
        if scenario.uses_images:
            shapes = {"Missile's camera": (camera.width, camera.height), **shapes}
        ratios = [height / width for width, height in shapes.values()]
        grid = place.subgridspec(len(shapes), 1, height_ratios=ratios)
        column = list(grid.subplots(squeeze=False)[:, 0])
        for axes, (title, (width, height)) in zip(column, shapes.items(), strict=True):
            axes.set(title=title, xlim=(0, width), ylim=(height, 0), aspect="equal")
            axes.set_axis_off()
        self._outside = column[-1]
        self._observer = Observer(camera, self._trace.header.setup.seed, **OBSERVER_SIZE)
        if scenario.uses_images:
            self._camera = column[0]

    def paint(self, tick: Tick) -> Picture:
        """Return the picture of the next `tick`. The one after that overwrites it."""
        self._canvas.restore_region(self._background)
        time = tick.world.tick * self._trace.scenario.tick
        self._paint_pictures(tick)
        for line, track, view in self._trails:
            points = track.points(view, until=time)
            if len(points) > 0:  # A flare has no track before its release.
                line.set_data(points.T)
                self._figure.draw_artist(line)
        for line, points in reversed(self._curves):  # The first lies on top.
            line.set_data(points[points[:, 0] <= time].T)
            self._figure.draw_artist(line)
        self._paint_text(tick, time)
        return np.asarray(self._canvas.buffer_rgba())

    def _paint_pictures(self, tick: Tick) -> None:
        if self._outside:
            frame = self._observer.frame(tick.world)
            if frame and frame.pixels is not None:
                self._paste(self._outside, frame.pixels)
        if tick.seen:
            self._last_seen = tick
        last = self._last_seen
        if self._camera and last and last.seen and last.seen.pixels is not None:
            self._paste(self._camera, last.seen.pixels)
            self._paint_boxes(self._camera, last, last.seen.pixels.shape)

    def _paste(self, axes: Axes, pixels: Pixels) -> None:
        """Fill some axes with grey levels, far sooner than matplotlib would."""
        left, bottom, right, top = map(round, axes.bbox.extents)
        image = Image.fromarray(pixels).resize((right - left, top - bottom))
        rows_from_the_bottom = np.asarray(self._canvas.buffer_rgba())[::-1]
        rows_from_the_bottom[bottom:top, left:right] = np.asarray(image.convert("RGBA"))[::-1]

    def _paint_boxes(self, axes: Axes, tick: Tick, shape: tuple[int, ...]) -> None:
        line_dots = 1.25 * LABEL_POINTS * self._figure.dpi / 72
        line_height = line_dots * shape[0] / axes.bbox.height  # in the frame's own pixels
        for box in shown_boxes(tick.recognition, self._trace.engagement, shape, line_height):
            for artist in draw_box(axes, box, LABEL_POINTS):
                axes.draw_artist(artist)
                artist.remove()

    def _paint_text(self, tick: Tick, time: float) -> None:
        result = self._result
        lines = [
            " ".join(self._trace.captions_at(time)) or self._trace.engagement.status(tick.world)
        ]
        if tick.world.tick == result.ticks:
            lines = [result.verdict, *result.missed_expectations]
        elif not result.complete:  # In every picture, since few watch to the end.
            lines.insert(0, result.verdict)
        text = textwrap.fill(printable(" ".join(lines)), CAPTION_LETTERS, max_lines=2)
        is_alarming = not result.complete or len(lines) > 1
        self._caption.set(text=text, color=VERMILION if is_alarming else "black")
        self._clock.set_text(f"{time:.2f} s")
        self._figure.draw_artist(self._caption)
        self._figure.draw_artist(self._clock)
