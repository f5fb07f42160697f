"""Which of the detector's boxes to show, and how, ready for any library to draw."""

from typing import NamedTuple

from evadebench_decision.engagement import Engagement
from evadebench_decision.palette import on_dark
from evadebench_proto.bench_pb2 import Box, Recognition

Point = tuple[float, float]  # [pixels] rightward and downward from a frame's top left corner

LEAST_SHOWN_SCORE = 0.1
MOST_BOXES = 12
LETTER_WIDTH = 0.45  # on average, as a share of a line's height


class ShownBox(NamedTuple):
    """A box over a frame."""

    corners: tuple[Point, ...]  # clockwise from the top left
    colour: str  # #RRGGBB
    label: str
    label_corner: Point  # the bottom left of the label, which lies inside the frame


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
    return [_shown(box, engagement, shape, line_height) for box in boxes[:MOST_BOXES]]


def _shown(
    box: Box, engagement: Engagement, shape: tuple[int, ...], line_height: float
) -> ShownBox:
    kind = engagement.body(box.kind)
    label = f"{box.kind} {box.score:.2f}"
    height, width = shape
    label_width = len(label) * LETTER_WIDTH * line_height
    x = max(min(box.left, width - label_width), 0)
    # A decoy's box often touches its owner's, so one label goes above and the other below.
    y = box.top if kind.is_numbered else box.bottom + line_height
    y = min(max(y, line_height), height)
    corners = (
        (box.left, box.top),
        (box.right, box.top),
        (box.right, box.bottom),
        (box.left, box.bottom),
    )
    return ShownBox(corners, on_dark(kind.colour), label, (x, y))
