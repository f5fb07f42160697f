"""Where the docks first lie, in a window of each size."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow

WIDE = 1600  # [pixels] from which a window has room for four columns

SCENARIO = "Scenario"
CAMPAIGN = "Campaign"
CAMERA = "Missile's camera"
OVERLAY_CAMERA = "Overlay's camera"
OBSERVER = "Observer"
TRACKS = "Tracks"
SPACE = "3D"
SERIES = "Against time"
POLICY = "Policy"
MODULES = "Modules"
EVENTS = "Events"


class Place(NamedTuple):
    """Some docks in one place, as tabs with the first on top."""

    titles: Sequence[str]
    height: int  # as a share of its column's, in percent


class Column(NamedTuple):
    """Some places, from the top down."""

    width: int  # as a share of the window's, in percent
    places: Sequence[Place]


NARROW_LAYOUT = (
    Column(27, (Place([CAMERA], 55), Place([OBSERVER, OVERLAY_CAMERA], 45))),
    Column(35, (Place([TRACKS, SPACE], 78), Place([EVENTS], 22))),
    Column(38, (Place([SERIES, POLICY, MODULES, SCENARIO, CAMPAIGN], 100),)),
)
WIDE_LAYOUT = (
    Column(23, (Place([SCENARIO, CAMPAIGN], 100),)),
    Column(21, (Place([CAMERA], 46), Place([OBSERVER, OVERLAY_CAMERA], 30), Place([EVENTS], 24))),
    Column(30, (Place([TRACKS], 55), Place([SPACE], 45))),
    Column(26, (Place([SERIES, POLICY], 66), Place([MODULES], 34))),
)
# Without pictures, the log needs no column of its own.
WIDE_PLAIN_LAYOUT = (
    Column(23, (Place([SCENARIO, CAMPAIGN], 78), Place([EVENTS], 22))),
    Column(28, (Place([TRACKS], 55), Place([SPACE], 45))),
    Column(26, (Place([SERIES], 66), Place([MODULES], 34))),
    Column(23, (Place([POLICY, CAMERA, OBSERVER, OVERLAY_CAMERA], 100),)),
)


def layout_for(is_wide: bool, has_pictures: bool) -> Sequence[Column]:
    """Return the layout of a window that `is_wide` or not, for a run that `has_pictures` or not."""
    if not is_wide:
        return NARROW_LAYOUT
    return WIDE_LAYOUT if has_pictures else WIDE_PLAIN_LAYOUT


def arrange(
    window: QMainWindow,
    docks: Mapping[str, QDockWidget],
    layout: Sequence[Column],
    absent: Collection[str],
) -> None:
    """Put a `window`'s `docks`, by title, where a `layout` has them, and hide those `absent`."""
    across = Qt.Orientation.Horizontal
    down = Qt.Orientation.Vertical
    for dock in docks.values():
        dock.setFloating(False)
        window.removeDockWidget(dock)
    tops = [docks[column.places[0].titles[0]] for column in layout]
    for top in tops:
        window.addDockWidget(Qt.DockWidgetArea.TopDockWidgetArea, top, across)
        top.show()
    for column in layout:
        firsts = [docks[place.titles[0]] for place in column.places]
        for above, below in pairwise(firsts):
            window.splitDockWidget(above, below, down)
            below.show()
    places = [place for column in layout for place in column.places]
    for place in places:
        for before, behind in pairwise(place.titles):
            window.tabifyDockWidget(docks[before], docks[behind])
            docks[behind].show()
        docks[place.titles[0]].raise_()
    for title in absent:
        docks[title].hide()

    shown = [column for column in layout if column.places[0].titles[0] not in absent]
    scale = window.width() / sum(column.width for column in shown)
    widths = [round(scale * column.width) for column in shown]
    window.resizeDocks([docks[column.places[0].titles[0]] for column in shown], widths, across)
    heights = [place.height * window.height() // 100 for place in places]
    window.resizeDocks([docks[place.titles[0]] for place in places], heights, down)
