"""The bodies' tracks, in each flat view that the engagement's layout declares."""

import math
from collections import defaultdict
from collections.abc import Iterable
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from evadebench.console import theme
from evadebench.console.docks.plotting import AXIS_LINES, Plot, add_curve, set_points
from evadebench.console.docks.view import Scene, View
from evadebench.console.sources import Source
from evadebench.core.trace import Doubles, Trace
from evadebench_decision.engagement import BodyKind
from evadebench_decision.tracks import Track, axis_labels, positions_of, project, views_of
from evadebench_proto import bench_pb2

PURSUER = 1  # its place among a world's bodies
LEAST_STRETCH = 1.1  # that a title mentions
_GAP = np.full((1, 2), np.nan)  # It lifts the pen between two tracks of one curve.


def extent_of(traces: Iterable[Trace | None]) -> Doubles:
    """Return the least and the most x, y and z [m] that any body of some `traces` reaches."""
    rows = [track.rows[:, 1:] for trace in traces if trace for track in trace.bodies]
    positions = np.concatenate(rows) if rows else np.zeros((1, 3))
    return np.array((positions.min(axis=0), positions.max(axis=0)))


class _TrackPlot:
    """One view of the tracks. All those of a kind are one curve, since there may be a thousand."""

    def __init__(self, plot: Plot, view: bench_pb2.View) -> None:
        self.plot = plot
        self._view = view
        self._title = ""
        across_label, up_label = axis_labels(view)
        plot.setLabels(bottom=escape(across_label), left=escape(up_label))
        plot.getAxis("left").setWidth((AXIS_LINES + 0.8) * theme.line_height())
        # The axes fit the whole run, and so keep still while one moves about in it.
        self._corners = pg.PlotCurveItem(pen=None)
        self._sight = add_curve(plot, "#cccccc", theme.DOTTED, ignoreBounds=True)
        self._dots = pg.ScatterPlotItem(size=0.55 * theme.line_height(), pen=None)
        plot.addItem(self._corners)
        plot.addItem(self._dots, ignoreBounds=True)
        self._curves: dict[tuple[BodyKind, bool], Any] = {}  # by kind, and whether of an overlay
        plot.vb.sigTransformChanged.connect(self.update_title)
        self.update_title()

    def _stretch(self) -> str:
        """Say how much longer a metre is drawn along one axis than along the other."""
        (left, right), (bottom, top) = self.plot.vb.viewRange()
        across = max(self.plot.vb.width(), 1) / (right - left)  # [pixels] of a metre
        up = max(self.plot.vb.height(), 1) / (top - bottom)
        ratio = max(up / across, across / up)
        if not LEAST_STRETCH <= ratio < math.inf:
            return ""
        axis = self._view.up_label if up > across else self._view.across_label
        return f", {axis} stretched {float(f'{ratio:.2g}'):g}x"

    def update_title(self, *_: object) -> None:
        """Say in the title how the plot is stretched now."""
        title = self._view.title + self._stretch()
        if title != self._title:
            self._title = title
            self.plot.set_heading(title, {})

    def set_extent(self, extent: Doubles) -> None:
        """Have the axes reach as far as an `extent`, unless a person has zoomed."""
        corners = project(extent, self._view)
        self._corners.setData(corners[:, 0], corners[:, 1])

    def draw_tracks(self, tracks: Iterable[Track], until: float, in_overlay: bool) -> None:
        """Show some `tracks` up to the time `until` [s]: the run's, or those `in_overlay`."""
        pieces: dict[BodyKind, list[Doubles]] = defaultdict(list)
        for track in tracks:
            pieces[track.kind] += (track.points(self._view, until), _GAP)
        for kind in pieces:
            if (kind, in_overlay) not in self._curves:
                colour = theme.colour_of(kind.colour, in_overlay)
                style = theme.DASHED if in_overlay else theme.SOLID
                curve = add_curve(self.plot, colour, style, ignoreBounds=True)
                if in_overlay:
                    curve.setZValue(-1)
                self._curves[kind, in_overlay] = curve
        for (kind, is_of_overlay), curve in self._curves.items():
            if is_of_overlay == in_overlay:
                points = np.concatenate(pieces.get(kind, [_GAP]))
                set_points(curve, points[:, 0], points[:, 1])

    def draw_bodies(self, world: bench_pb2.WorldState, colours: list[str]) -> None:
        """Show a `world`'s bodies, each in its one of `colours`, and any line of sight."""
        points = project(positions_of(world.bodies), self._view)
        self._dots.setData(pos=points, brush=[theme.brush(colour) for colour in colours])
        chased = [place for place, body in enumerate(world.bodies) if body.chased]
        ends = points[[PURSUER, *chased]] if chased and len(points) > PURSUER else _GAP
        set_points(self._sight, ends[:, 0], ends[:, 1])


class TracksView(View):
    """Trails, a dot for each body, and a dotted line from any pursuer to what it chases."""

    takes_turns = True

    def __init__(self) -> None:
        super().__init__()
        self._canvas = pg.GraphicsLayoutWidget()
        self._legend = QLabel(wordWrap=True, indent=4, textFormat=Qt.TextFormat.RichText)
        self.column.addWidget(self._legend)
        self.column.addWidget(self._canvas, 1)
        self._plots: list[_TrackPlot] = []
        self._has_equal_axes = False
        self._extent = np.empty(0)

    @property
    def plots(self) -> list[Any]:
        """pyqtgraph's plot of each view."""
        return [one.plot for one in self._plots]

    def lay_out(self, source: Source) -> None:
        assert source.trace
        kinds = source.trace.engagement.bodies
        names = (theme.coloured(kind.name, theme.colour_of(kind.colour)) for kind in kinds)
        self._legend.setText(" &nbsp; ".join(names))
        for old in self._plots:
            old.plot.vb.sigTransformChanged.disconnect(old.update_title)
        self._canvas.clear()
        self._canvas.ci.setContentsMargins(2, 2, 8, 2)
        views = views_of(source.trace.layout)
        self._plots = [_TrackPlot(Plot(self._canvas), view) for view in views]
        self._extent = np.empty(0)
        self.set_equal_axes(self._has_equal_axes)

    def set_equal_axes(self, equal: bool) -> None:
        """Draw a metre `equal` in length along both axes, or else fill each plot."""
        self._has_equal_axes = equal
        for plot in self.plots:
            plot.setAspectLocked(equal)
        self.fit()

    def fit(self) -> None:
        for plot in self.plots:
            plot.enableAutoRange()

    def draw(self, scene: Scene) -> None:
        trace = scene.trace
        world = scene.tick.world
        overlay = scene.overlay_trace
        colours = [
            theme.colour_of(trace.engagement.body(body.kind).colour) for body in world.bodies
        ]
        extent = extent_of((trace, overlay))
        has_grown = not np.array_equal(extent, self._extent)
        self._extent = extent
        for plot in self._plots:
            if has_grown:
                plot.set_extent(extent)
            plot.draw_tracks(trace.bodies, scene.time, in_overlay=False)
            plot.draw_tracks(overlay.bodies if overlay else (), math.inf, in_overlay=True)
            plot.draw_bodies(world, colours)
