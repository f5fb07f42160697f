"""Tracks and series. Both draw whatever the engagement's layout declares."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from evadebench.core.trace import Doubles, Trace
from evadebench_decision.palette import GREY, colour_of, series_colour
from evadebench_proto.bench_pb2 import Vector, View, WorldState

MOST_MARKS = 500
Tracks = dict[tuple[str, int], Doubles]


def _pen(colour: str, is_overlay: bool = False) -> Any:
    return pg.mkPen(colour, style=Qt.PenStyle.DotLine if is_overlay else Qt.PenStyle.SolidLine)


def _plain(plot: Any) -> None:
    plot.showGrid(x=True, y=True, alpha=0.15)
    plot.setMenuEnabled(False)
    for side in ("left", "bottom"):
        plot.getAxis(side).enableAutoSIPrefix(False)
        plot.getAxis(side).setStyle(maxTickLevel=1)


def _entitle(plot: Any, title: str, names: Sequence[str]) -> None:
    """Put the legend in the title, where it covers no line."""
    keys = (
        f'<span style="color: {series_colour(name, True)}">{escape(name)}</span>' for name in names
    )
    plot.setTitle(" &nbsp; ".join((escape(title), *keys)), size="9pt", justify="left")
    plot.titleLabel.setMaximumHeight(18)
    plot.layout.setRowFixedHeight(0, 18)


class TracksView(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    """Trails, a dot for each body, and a dashed line from the pursuer to what it chases."""

    def lay_out(self, trace: Trace) -> None:
        """Begin a run."""
        self.clear()
        self._plots: list[tuple[View, Any, Any, Any, dict[tuple[str, bool], Any]]] = []
        for view in trace.layout.views:
            plot = self.addPlot()
            _entitle(plot, view.title, ())
            self.nextRow()
            _plain(plot)
            plot.setLabels(
                bottom=f"{escape(view.across_label)} [m]", left=f"{escape(view.up_label)} [m]"
            )
            plot.getAxis("left").setWidth(56)
            sight = plot.plot(pen=pg.mkPen("#cccccc", style=Qt.PenStyle.DashLine))
            dots = pg.ScatterPlotItem(size=8, pen=None)
            plot.addItem(dots)
            self._plots.append((view, plot, sight, dots, {}))

    def fit(self) -> None:
        """Undo any zoom."""
        for _, plot, *_ in self._plots:
            plot.enableAutoRange()

    def draw(self, world: WorldState, time: float, tracks: Tracks, overlay: Tracks) -> None:
        """Show the tracks up to a time [s], and any second run's dotted."""
        gap = np.full((1, 4), np.nan)
        pieces: dict[tuple[str, bool], list[Doubles]] = {}
        for is_overlay, some in enumerate((tracks, overlay)):
            for (kind, _), track in some.items():
                flown = track[: np.searchsorted(track[:, 0], time + 1e-9)]
                pieces.setdefault((kind, bool(is_overlay)), []).extend((flown, gap))
        for view, plot, sight, dots, curves in self._plots:
            for key in [key for key in pieces if key not in curves]:
                curves[key] = plot.plot(pen=_pen(colour_of(key[0], True), key[1]), connect="finite")
                _entitle(plot, view.title, [kind for kind, is_overlay in curves if not is_overlay])
            for key, curve in curves.items():
                joined = np.concatenate(pieces.get(key, [gap]))
                shown = joined if np.isfinite(joined).any() else joined[:0]
                curve.setData(shown[:, 1 + view.across], shown[:, 1 + view.up])
            places = np.array([_flat(body.position, view) for body in world.bodies])
            dots.setData(pos=places, brush=[_brush(body.kind) for body in world.bodies])
            sight.setData(places[[1, *(k for k, body in enumerate(world.bodies) if body.chased)]])


def _flat(place: Vector, view: View) -> tuple[float, float]:
    parts = (place.x, place.y, place.z)
    return parts[view.across], parts[view.up]


_brushes: dict[str, Any] = {}  # pyqtgraph keeps a picture of a dot for each brush object.


def _brush(kind: str) -> Any:
    colour = colour_of(kind, on_dark=True)
    return _brushes.setdefault(colour, pg.mkBrush(colour))


class SeriesView(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    """Each panel of series on one linked time axis, with events and the present marked."""

    def lay_out(self, trace: Trace) -> None:
        """Begin a run."""
        self.clear()
        self.ci.setSpacing(0)
        self._curves: list[tuple[Any, ...]] = []
        self._plots: list[tuple[Any, Any, Any]] = []
        for label, members in trace.panels.items():
            plot = self.addPlot()
            self.nextRow()
            _plain(plot)
            _entitle(plot, label, [one.label for _, one in members if len(members) > 1])
            plot.getAxis("left").setWidth(50)
            plot.getAxis("bottom").setStyle(showValues=False)
            plot.setMouseEnabled(y=False)
            if self._plots:
                plot.setXLink(self._plots[0][0])
            for column, series in reversed(members):
                pens = (
                    _pen(series_colour(series.label, True), overlay) for overlay in (False, True)
                )
                self._curves.append((column, *(plot.plot(pen=pen) for pen in pens)))
            marks = pg.VTickGroup(yrange=(0, 1), pen=pg.mkPen(GREY, style=Qt.PenStyle.DashLine))
            cursor = pg.InfiniteLine(pen=pg.mkPen("#ffffff"))
            for item in (marks, cursor):
                plot.addItem(item, ignoreBounds=True)
            plot.plot([0], [0])  # The axis then reaches 0.
            self._plots.append((plot, marks, cursor))
        if self._plots:
            self._plots[-1][0].getAxis("bottom").setStyle(showValues=True)
            self._plots[-1][0].setLabel("bottom", "time [s]")

    def fit(self) -> None:
        """Undo any zoom."""
        for plot, *_ in self._plots[:1]:
            plot.enableAutoRange()

    def set_curves(self, trace: Trace, overlay: Trace | None) -> None:
        """Show a run's series, and any second run's dotted."""
        values = trace.series()
        others = overlay.series() if overlay else values[:0]
        for column, *curves in self._curves:
            for curve, rows in zip(curves, (values, others), strict=True):
                curve.setData(rows[:, 0], rows[:, column])
        times = sorted({time for time, _ in trace.events})
        for _, marks, _ in self._plots:
            marks.setXVals(times[:: len(times) // MOST_MARKS + 1])

    def set_time(self, time: float) -> None:
        """Move the line that marks the present [s]."""
        for *_, cursor in self._plots:
            cursor.setPos(time)
