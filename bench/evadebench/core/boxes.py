"""Which of the detector's boxes to show, and how, ready for any library to draw."""

from collections.abc import Iterator
from typing import NamedTuple

from evadebench_decision.engagement import Engagement
from evadebench_decision.palette import on_dark
from evadebench_proto.bench_pb2 import Box, Recognition

Point = tuple[float, float]  # [pixels] rightward and downward from a frame's top left corner

LEAST_SHOWN_SCORE = 0.1
MOST_BOXES = 12
LETTER_WIDTH = 0.5  # on average, as a share of a line's height
_ROUNDING = 1e-6  # [pixels]


class ShownBox(NamedTuple):
    """A box over a frame."""

    corners: tuple[Point, ...]  # clockwise from the top left
    colour: str  # #RRGGBB
    label: str  # empty if the other labels leave it no room
    label_corner: Point  # the bottom left of the label, which lies inside the frame


class _Area(NamedTuple):
    """What a label covers [pixels]."""

    left: float
    top: float
    width: float
    height: float

    @property
    def bottom_left(self) -> Point:
        return self.left, self.top + self.height

    def overlaps(self, other: _Area) -> bool:
        across = self.left < other.left + other.width and other.left < self.left + self.width
        return across and abs(self.top - other.top) < self.height - _ROUNDING


def shown_boxes(
    recognition: Recognition | None,
    engagement: Engagement,
    shape: tuple[int, ...],
    line_height: float,
) -> list[ShownBox]:
    """Return the likely boxes, and the one that set the probability, however faint it is.

    Args:
        recognition: The detector's answer, if it gave one.
        engagement: Gives each kind of body its colour.
        shape: The frame's height and width [pixels].
        line_height: How high a label will be drawn, in the frame's own pixels.
    """
    if recognition is None:
        return []
    boxes = []
    for box in recognition.boxes:
        matters = box.score >= LEAST_SHOWN_SCORE or box.score == recognition.probability
        if matters and box.left <= box.right and box.top <= box.bottom:
            boxes.append(box)
    shown = []
    taken: list[_Area] = []
    for box in boxes[:MOST_BOXES]:
        kind = engagement.body(box.kind)
        label = f"{box.kind} {box.score:.2f}"
        size = (len(label) * LETTER_WIDTH * line_height, line_height)
        # A decoy's box often touches its owner's, so one label goes above and the other below.
        areas = _areas_near(box, size, shape, above=kind.is_numbered)
        area = next((one for one in areas if not any(map(one.overlaps, taken))), None)
        if area:
            taken.append(area)
            shown.append(ShownBox(_corners(box), on_dark(kind.colour), label, area.bottom_left))
        else:
            shown.append(ShownBox(_corners(box), on_dark(kind.colour), "", (box.left, box.top)))
    return shown


def _areas_near(
    box: Box, size: tuple[float, float], shape: tuple[int, ...], above: bool
) -> Iterator[_Area]:
    """Yield the places in a frame for a box's label, the nearest first."""
    frame_height, frame_width = shape
    width, height = size
    left = max(min(box.left, frame_width - width), 0)
    for lines in range(MOST_BOXES):
        tops = [box.bottom + lines * height, box.top - (lines + 1) * height]
        if above:
            tops.reverse()
        for top in tops:
            yield _Area(left, max(min(top, frame_height - height), 0), width, height)


def _corners(box: Box) -> tuple[Point, ...]:
    return (
        (box.left, box.top),
        (box.right, box.top),
        (box.right, box.bottom),
        (box.left, box.bottom),
    )
