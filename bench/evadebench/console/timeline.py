"""The slider: a time axis, with the run's events marked on it."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QPointF, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QSlider, QToolTip

from evadebench.console import theme
from evadebench.console.sources import Source
from evadebench.core.trace import Moment
from evadebench_decision.palette import ORANGE, SKY

MOST_MARKS = 500
MARK_HEIGHT = 9  # [pixels]
REACH = 5  # [pixels] within which the pointer is on a mark
LABEL_LINES = 5  # the least distance between labels, in heights of a line


def round_step(least: float) -> float:
    """Return the smallest of 1, 2 and 5 times a power of ten that is not under a `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


class Timeline(QSlider):
    """Its value is the tick on show. A click or a drag goes to the time under the pointer.

    Attributes:
        marks: The moments that are marked.
    """

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setMaximum(0)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._tick_length = 1.0  # [s]
        self.marks: Sequence[Moment] = ()
        self.fit_text()

    def fit_text(self) -> None:
        """Be high enough for the present size of text."""
        self._margin = theme.line_height() + 4  # [pixels] before the axis and after it
        self.setFixedHeight(2 * MARK_HEIGHT + 4 + theme.line_height())

    def draw(self, source: Source) -> None:
        """Show where a `source` is."""
        assert source.trace
        self._tick_length = source.trace.scenario.tick
        moments = source.trace.moments
        self.marks = moments[:: len(moments) // MOST_MARKS + 1]
        if not self.isSliderDown():
            with QSignalBlocker(self):  # Only a person's drag is a wish to seek.
                self.setMaximum(source.last_tick)
                self.setValue(int(source.position))
        self.update()

    @property
    def _duration(self) -> float:
        return max(self.maximum(), 1) * self._tick_length

    @property
    def _length(self) -> int:
        return max(self.width() - 2 * self._margin, 1)

    def x_of(self, time: float) -> float:
        """Return how far across [pixels] a `time` [s] lies."""
        return self._margin + self._length * time / self._duration

    def paintEvent(self, event: QPaintEvent) -> None:
        """Draw the axis, its labels, the marks and the handle."""
        level = MARK_HEIGHT + 4  # [pixels] of the axis, from the top
        handle = self.x_of(self.value() * self._tick_length)
        with QPainter(self) as painter:
            painter.fillRect(
                QRectF(self._margin, level - 2, self._length, 4), QColor(theme.DISABLED)
            )
            if self.maximum() == 0:
                return
            painter.fillRect(QRectF(self._margin, level - 2, handle - self._margin, 4), QColor(SKY))
            self._paint_labels(painter, level)
            for mark in self.marks:
                colour = QColor(ORANGE if mark.is_event else theme.INK)
                painter.fillRect(QRectF(self.x_of(mark.time) - 1, 1, 2, MARK_HEIGHT), colour)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setBrush(QColor("white"))
            painter.drawEllipse(QPointF(handle, level), 6, 6)

    def _paint_labels(self, painter: QPainter, level: int) -> None:
        width = LABEL_LINES * theme.line_height()
        step = round_step(self._duration * width / self._length)  # [s]
        painter.setPen(QColor(theme.INK))
        for count in range(int(self._duration / step + 1e-9) + 1):
            x = self.x_of(count * step)
            painter.drawLine(QPointF(x, level), QPointF(x, level + 6))
            area = QRectF(x - width / 2, level + 7, width, theme.line_height())
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, f"{count * step:g} s")

    def _go_to(self, x: float) -> None:
        self.setValue(round((x - self._margin) / self._length * self.maximum()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Go to the pointer."""
        self.setSliderDown(True)
        self._go_to(event.position().x())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Follow the pointer."""
        if self.isSliderDown():
            self._go_to(event.position().x())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """Stay."""
        self.setSliderDown(False)

    def event(self, event: QEvent) -> bool:
        """Name the marks under a pointer that rests."""
        if not isinstance(event, QHelpEvent):
            return super().event(event)
        near = [mark for mark in self.marks if abs(self.x_of(mark.time) - event.x()) <= REACH]
        lines = (theme.coloured(f"{mark.time:.2f} s: {mark.text}", "black") for mark in near[:10])
        QToolTip.showText(event.globalPos(), "<br>".join(lines), self)
        return True
