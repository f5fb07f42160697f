"""The console's colours and the size of its text."""

import gc
from functools import cache
from html import escape
from typing import Any

from PySide6.QtCore import Qt  # Before pyqtgraph, so that it uses PySide6.
from PySide6.QtGui import QColor, QFontMetrics, QPalette
from PySide6.QtWidgets import QApplication

from evadebench_decision import palette

import pyqtgraph as pg  # isort: skip

BACKGROUND = "#101418"
PANEL = "#232a31"
INK = "#c4ccd4"
DISABLED = "#6a737c"
PLAIN_POINTS = 9  # the size of text

SOLID = Qt.PenStyle.SolidLine
DASHED = Qt.PenStyle.DashLine
DOTTED = Qt.PenStyle.DotLine

# What stands for each colour in an overlay. None is like any that a run itself is drawn in.
_OVERLAY_COLOURS = {
    palette.BLUE: "#B39DFF",
    palette.VERMILION: "#F0E442",
    palette.GREEN: "#B8F0A0",
    palette.ORANGE: "#FFC2DC",
}
_OTHER_OVERLAY_COLOUR = "#E8E8E8"


def apply() -> None:
    """Style the application, which exists already."""
    set_text_size(PLAIN_POINTS)
    pg.setConfigOptions(background=BACKGROUND, foreground=INK)
    colours = QPalette(QColor(PANEL))
    colours.setColor(QPalette.ColorRole.Base, QColor(BACKGROUND))
    colours.setColor(QPalette.ColorRole.PlaceholderText, QColor(DISABLED))
    for role in (QPalette.ColorRole.ButtonText, QPalette.ColorRole.Text):
        colours.setColor(QPalette.ColorGroup.Disabled, role, QColor(DISABLED))
    QApplication.setStyle("Fusion")
    QApplication.setPalette(colours)


def set_text_size(points: int) -> None:
    """Make all text so many `points` high. A plot takes that up when it is next laid out."""
    # A change of font or style visits every widget, even those of plots that are gone. A garbage
    # collection in the middle of that would free some that Qt has still to visit.
    gc.collect()
    font = QApplication.font()
    font.setPointSize(points)
    QApplication.setFont(font)


def points_for_a_room(height: int) -> int:
    """Return a size of text that a room can read, in a window of this `height` [pixels]."""
    return max(round(height / 58), PLAIN_POINTS + 3)


def text_size() -> int:
    """Return how many points high text is."""
    return QApplication.font().pointSize()


def line_height() -> int:
    """Return how many pixels high a line of text is."""
    return QFontMetrics(QApplication.font()).height()


def line_width() -> int:
    """Return how many pixels wide a plotted line is. One is by far the quickest to draw."""
    return 1 if text_size() == PLAIN_POINTS else 2


def colour_of(colour: str, in_overlay: bool = False) -> str:
    """Return what stands for a `colour` on the console, for a run or for one `in_overlay`."""
    if in_overlay:
        return _OVERLAY_COLOURS.get(colour, _OTHER_OVERLAY_COLOUR)
    return palette.on_dark(colour)


def pen(colour: str, style: Qt.PenStyle = SOLID) -> Any:
    """Return the pen of a plotted line, in a `colour` and a `style`."""
    return pg.mkPen(colour, style=style, width=line_width())


@cache  # pyqtgraph keeps a picture of a dot for each brush object.
def brush(colour: str) -> Any:
    """Return the brush of a `colour`."""
    return pg.mkBrush(colour)


def coloured(text: str, colour: str) -> str:
    """Return the rich text that shows a plain `text` in a `colour`."""
    return f'<span style="color: {colour}">{escape(text)}</span>'
