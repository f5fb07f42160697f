"""Plain plots, and a column of them on one time axis."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QGraphicsTextItem

from evadebench.console import theme
from evadebench.core.trace import Doubles
from evadebench_decision.palette import GREY

MOST_MARKS = 500  # on a time axis
AXIS_LINES = 3.4  # the width of a vertical axis, in heights of a line
HEADING_WIDTH = 4000  # [pixels]; a shorter heading then wipes out all of a longer one
NOTHING = np.empty(0)


class Plot(pg.PlotItem):  # type: ignore[misc]
    """A plain plot. Its heading is outside its layout, so a long one cannot widen it."""

    def __init__(self, widget: Any) -> None:
        """Put it in a new row of a `widget`."""
        super().__init__(enableMenu=False)
        widget.addItem(self)
        widget.nextRow()
        self.showGrid(x=True, y=True, alpha=0.15)
        self.hideButtons()
        for side in ("left", "bottom"):
            self.getAxis(side).enableAutoSIPrefix(False)
            self.getAxis(side).setStyle(maxTickLevel=1)
        self.getAxis("left").setWidth(AXIS_LINES * theme.line_height())
        self.layout.setContentsMargins(1, theme.line_height() + 5, 1, 1)
        self.heading = QGraphicsTextItem(self)
        self.heading.setFont(QApplication.font())
        self.heading.setTextWidth(HEADING_WIDTH)

    def set_heading(self, title: str, legend: Mapping[str, str]) -> None:
        """Write a `title`, and after it, where it covers no line, a `legend` of colours."""
        parts = {title: theme.INK, **legend}
        self.heading.setHtml(" &nbsp; ".join(theme.coloured(*part) for part in parts.items()))
        QTimer.singleShot(0, self.heading, self.heading.update)  # A paint may be under way.


def add_curve(plot: Any, colour: str, style: Qt.PenStyle = theme.SOLID, **options: Any) -> Any:
    """Return a new line of a `plot`, in a `colour` and a `style`, with pyqtgraph's `options`."""
    curve = pg.PlotCurveItem(pen=theme.pen(colour, style), connect="finite")
    plot.addItem(curve, **options)
    return curve


def set_points(curve: Any, xs: Doubles, ys: Doubles) -> None:
    """Draw a `curve` through some `xs` and `ys`. A NaN lifts the pen."""
    if np.isnan(ys).all():
        curve.setData(NOTHING, NOTHING)
    else:
        curve.setData(xs, ys)


class Line(NamedTuple):
    """One curve of a panel."""

    label: str  # empty to leave it out of the legend
    colour: str
    style: Qt.PenStyle = theme.SOLID


class Panel(NamedTuple):
    """One plot against time."""

    plot: Plot
    curves: list[Any]
    marks: Any
    cursor: Any  # at the present


class TimePlots(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    """Panels on one linked time axis, with the present marked."""

    def __init__(self, mark_height: float = 1.0) -> None:
        """Begin with no panel. A mark will have this `mark_height`, as a share of a panel's."""
        super().__init__()
        self._mark_height = mark_height
        self.panels: list[Panel] = []

    def lay_out(self, panels: Sequence[tuple[str, Sequence[Line]]]) -> None:
        """Make some `panels`, each from its title and its lines."""
        self.clear()
        self.ci.setSpacing(0)
        self.ci.setContentsMargins(2, 2, 8, 2)
        self.panels = []
        for title, lines in panels:
            self._add_panel(title, lines)
        if self.panels:
            lowest = self.panels[-1].plot
            lowest.getAxis("bottom").setStyle(showValues=True)
            lowest.setLabel("bottom", "time [s]")

    def _add_panel(self, title: str, lines: Sequence[Line]) -> None:
        plot = Plot(self)
        legend = {line.label: line.colour for line in lines if line.label}
        plot.set_heading(title, legend if len(legend) > 1 else {})
        plot.getAxis("bottom").setStyle(showValues=False)
        plot.setMouseEnabled(y=False)
        if self.panels:
            plot.setXLink(self.panels[0].plot)
        curves = [add_curve(plot, line.colour, line.style) for line in lines]
        for place, curve in enumerate(curves):
            curve.setZValue(-place)  # The first lies on top.
        marks = pg.VTickGroup(
            yrange=(1 - self._mark_height, 1), pen=pg.mkPen(theme.INK, style=theme.DOTTED)
        )
        cursor = pg.InfiniteLine(pen=pg.mkPen("white"))
        for item in (marks, cursor):
            plot.addItem(item, ignoreBounds=True)
        add_curve(plot, GREY).setData([0], [0])  # Both axes then reach 0.
        self.panels.append(Panel(plot, curves, marks, cursor))

    def fit(self) -> None:
        """Undo any zoom."""
        if self.panels:
            self.panels[0].plot.enableAutoRange()  # The others are linked to it.

    def set_marks(self, times: Sequence[float]) -> None:
        """Draw a dotted line at each of some `times` [s], or at evenly many of them."""
        stride = len(times) // MOST_MARKS + 1
        for panel in self.panels:
            panel.marks.setXVals(list(times[::stride]))

    def set_time(self, time: float) -> None:
        """Move the line that marks the present to a `time` [s]."""
        for panel in self.panels:
            panel.cursor.setPos(time)
