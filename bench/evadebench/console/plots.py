"""Tracks and series. Both draw whatever the engagement's layout declares."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from evadebench.core.trace import Curve, Doubles, Trace
from evadebench_decision.engagement import BodyKind
from evadebench_decision.palette import GREY, on_dark
from evadebench_decision.tracks import Track, axis_labels, positions_of, project, views_of
from evadebench_proto.bench_pb2 import View, WorldState

MOST_MARKS = 500  # of events, on a time axis
TITLE_HEIGHT = 18  # [pixels]
PURSUER = 1  # its place among a world's bodies

_SOLID = Qt.PenStyle.SolidLine
_DOTTED = Qt.PenStyle.DotLine
_DASHED = Qt.PenStyle.DashLine
_GAP = np.full((1, 2), np.nan)  # It lifts the pen between two tracks of one curve.


def _pen(colour: str, style: Qt.PenStyle) -> Any:
    return pg.mkPen(on_dark(colour), style=style)


@cache  # pyqtgraph keeps a picture of a dot for each brush object.
def _brush(colour: str) -> Any:
    return pg.mkBrush(on_dark(colour))


def _add_plot(widget: Any) -> Any:
    """Return a plain plot, in a new row of a widget."""
    plot = widget.addPlot()
    widget.nextRow()
    plot.showGrid(x=True, y=True, alpha=0.15)
    plot.setMenuEnabled(False)
    for side in ("left", "bottom"):
        plot.getAxis(side).enableAutoSIPrefix(False)
        plot.getAxis(side).setStyle(maxTickLevel=1)
    return plot


def _set_title(plot: Any, title: str, legend: Mapping[str, str]) -> None:
    """Put a legend, of a colour for each label, in the title, where it covers no line."""
    parts = [escape(title)]
    for label, colour in legend.items():
        parts.append(f'<span style="color: {on_dark(colour)}">{escape(label)}</span>')
    plot.setTitle(" &nbsp; ".join(parts), size="9pt", justify="left")
    plot.titleLabel.setMaximumHeight(TITLE_HEIGHT)
    plot.layout.setRowFixedHeight(0, TITLE_HEIGHT)


class _TrackPlot:
    """One view of the tracks. All those of a kind are one curve, since there may be a thousand."""

    def __init__(self, plot: Any, view: View) -> None:
        self.plot = plot
        self._view = view
        _set_title(plot, view.title, {})
        across_label, up_label = axis_labels(view)
        plot.setLabels(bottom=escape(across_label), left=escape(up_label))
        plot.getAxis("left").setWidth(56)
        self._sight = plot.plot(pen=_pen("#cccccc", _DASHED))
        self._dots = pg.ScatterPlotItem(size=8, pen=None)
        plot.addItem(self._dots)
        self._curves: dict[Qt.PenStyle, dict[BodyKind, Any]] = {_SOLID: {}, _DOTTED: {}}

    def draw_tracks(self, tracks: Iterable[Track], until: float, style: Qt.PenStyle) -> None:
        """Show some `tracks` up to the time `until` [s], in place of the last in this `style`."""
        pieces: dict[BodyKind, list[Doubles]] = defaultdict(list)
        for track in tracks:
            pieces[track.kind] += (track.points(self._view, until), _GAP)
        curves = self._curves[style]
        for kind in pieces:
            if kind not in curves:
                curves[kind] = self.plot.plot(pen=_pen(kind.colour, style), connect="finite")
                legend = {shown.name: shown.colour for shown in self._curves[_SOLID]}
                _set_title(self.plot, self._view.title, legend)
        for kind, curve in curves.items():
            points = np.concatenate(pieces.get(kind, [_GAP]))
            if np.isnan(points).all():
                points = points[:0]
            curve.setData(points[:, 0], points[:, 1])

    def draw_bodies(self, world: WorldState, colours: list[str]) -> None:
        """Show a `world`'s bodies, each in its one of `colours`, and any line of sight."""
        points = project(positions_of(world.bodies), self._view)
        self._dots.setData(pos=points, brush=[_brush(colour) for colour in colours])
        chased = [place for place, body in enumerate(world.bodies) if body.chased]
        if chased and len(points) > PURSUER:
            self._sight.setData(points[[PURSUER, *chased]])
        else:
            self._sight.clear()


class TracksView(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    """Trails, a dot for each body, and a dashed line from any pursuer to what it chases."""

    def __init__(self) -> None:
        super().__init__()
        self._plots: list[_TrackPlot] = []

    def lay_out(self, trace: Trace) -> None:
        """Make a plot for each view of a new run's `trace`."""
        self.clear()
        self._plots = [_TrackPlot(_add_plot(self), view) for view in views_of(trace.layout)]

    def fit(self) -> None:
        """Undo any zoom."""
        for track_plot in self._plots:
            track_plot.plot.enableAutoRange()

    def draw(self, trace: Trace, overlay: Trace | None, world: WorldState) -> None:
        """Show a `trace`'s tracks, and any `overlay`'s dotted, up to the tick of a `world`."""
        time = world.tick * trace.scenario.tick
        colours = [trace.engagement.body(body.kind).colour for body in world.bodies]
        for plot in self._plots:
            plot.draw_tracks(trace.bodies, time, _SOLID)
            plot.draw_tracks(overlay.bodies if overlay else (), time, _DOTTED)
            plot.draw_bodies(world, colours)


class _Panel(NamedTuple):
    plot: Any
    marks: Any  # of events
    cursor: Any  # at the present


class _Lines(NamedTuple):
    """One series, of a run and of its overlay."""

    column: int
    solid: Any
    dotted: Any


class SeriesView(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    """Each panel of series on one linked time axis, with events and the present marked."""

    def __init__(self) -> None:
        super().__init__()
        self._panels: list[_Panel] = []
        self._lines: list[_Lines] = []

    def lay_out(self, trace: Trace) -> None:
        """Make a plot for each panel of a new run's `trace`."""
        self.clear()
        self.ci.setSpacing(0)
        self._panels = []
        self._lines = []
        for label, curves in trace.panels.items():
            self._add_panel(label, curves)
        if self._panels:
            lowest = self._panels[-1].plot
            lowest.getAxis("bottom").setStyle(showValues=True)
            lowest.setLabel("bottom", "time [s]")

    def _add_panel(self, label: str, curves: list[Curve]) -> None:
        plot = _add_plot(self)
        legend = {curve.series.label: curve.colour for curve in curves}
        _set_title(plot, label, legend if len(curves) > 1 else {})
        plot.getAxis("left").setWidth(50)
        plot.getAxis("bottom").setStyle(showValues=False)
        plot.setMouseEnabled(y=False)
        if self._panels:
            plot.setXLink(self._panels[0].plot)
        for curve in reversed(curves):  # The first lies on top.
            solid = plot.plot(pen=_pen(curve.colour, _SOLID))
            dotted = plot.plot(pen=_pen(curve.colour, _DOTTED))
            self._lines.append(_Lines(curve.column, solid, dotted))
        marks = pg.VTickGroup(yrange=(0, 1), pen=_pen(GREY, _DASHED))
        cursor = pg.InfiniteLine(pen=_pen("#ffffff", _SOLID))
        for item in (marks, cursor):
            plot.addItem(item, ignoreBounds=True)
        plot.plot([0], [0])  # The axis then reaches 0.
        self._panels.append(_Panel(plot, marks, cursor))

    def fit(self) -> None:
        """Undo any zoom."""
        if self._panels:
            self._panels[0].plot.enableAutoRange()  # The others are linked to it.

    def set_curves(self, trace: Trace, overlay: Trace | None) -> None:
        """Show a `trace`'s series, and any `overlay`'s dotted."""
        values = trace.series()
        others = overlay.series() if overlay else values[:0]
        for column, solid, dotted in self._lines:
            solid.setData(values[:, 0], values[:, column])
            dotted.setData(others[:, 0], others[:, column])
        times = sorted({time for time, _ in trace.events})
        stride = len(times) // MOST_MARKS + 1
        for panel in self._panels:
            panel.marks.setXVals(times[::stride])

    def set_time(self, time: float) -> None:
        """Move the line that marks the present to a `time` [s]."""
        for panel in self._panels:
            panel.cursor.setPos(time)
