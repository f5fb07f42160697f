"""Turn a model's output into boxes. Each family of YOLO lays that output out in its own way."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evadebench_configs.support.errors import InputError
from evadebench_detector.exports import Export

LEAST_SCORE = 0.02
MOST_BOXES = 300
MOST_CANDIDATES = 1000
# The overlaps at which each family is suppressed, unless a model names an "iou". They do not
# follow a library's defaults, since a recording must give the same boxes again.
ULTRALYTICS_IOU = 0.7
YOLOV5_IOU = 0.45

Floats = NDArray[np.float32]


class Detections(NamedTuple):
    """Boxes, best first."""

    corners: Floats  # rows of left, top, right and bottom [pixels of the model's input]
    scores: Floats
    classes: NDArray[np.int64]


Decoder = Callable[[Floats], Detections]


def choose_decoder(name: str, export: Export, outputs: Sequence[Any]) -> tuple[int, Decoder]:
    """Return which of a model's outputs holds its boxes, and what reads one image's part of it.

    Args:
        name: What to call the model in a refusal.
        export: How it was exported.
        outputs: All that it gave for some input.
    """
    shapes = [np.shape(output) for output in outputs]
    # A segmentation model follows each box with a weight for each of its prototype masks.
    mask_weights = [shape[1] for shape in shapes if len(shape) == 4]
    for index, shape in enumerate(shapes):
        if len(shape) == 3 and shape[0] >= 1:
            for extra_values in (export.keypoint_values, *mask_weights):
                decoder = _decoder_for(export, outputs[index][0], extra_values)
                if decoder:
                    return index, decoder
    count = len(export.classes)
    raise InputError(
        f"{name}: is no detector: it gives {', '.join(map(str, shapes)):.200}. With {count} "
        f"classes, a detector gives (1, {4 + count}, boxes), (1, boxes, {5 + count}) or "
        "(1, boxes, 6)."
    )


def _decoder_for(export: Export, output: Floats, extra_values: int) -> Decoder | None:
    """Return what reads an output whose boxes each end in so many unwanted values, if any does."""
    count = len(export.classes)
    rows, columns = output.shape
    may_be_final = columns - extra_values == 6
    if export.transformer:
        if may_be_final and export.size:
            return partial(_from_transformer, size=export.size, class_count=count)
        return None
    if may_be_final and export.end_to_end:
        return partial(_from_final_boxes, class_count=count)
    if rows - extra_values == 4 + count:
        iou = ULTRALYTICS_IOU if export.iou is None else export.iou
        return partial(_from_class_scores, class_count=count, iou=iou)
    # With one class, both other layouts have 6 columns. The last is then the class's number,
    # which is 0, or its probability, which is not.
    if may_be_final and (count > 1 or not output[:, 5].any()):
        return partial(_from_final_boxes, class_count=count)
    if columns - extra_values == 5 + count:
        iou = YOLOV5_IOU if export.iou is None else export.iou
        return partial(_from_objectness, class_count=count, iou=iou)
    return None


def _from_class_scores(output: Floats, class_count: int, iou: float) -> Detections:
    """Read ultralytics' columns: centre x and y, width, height, and a score for each class."""
    return _best_boxes(output[:4], output[4 : 4 + class_count], iou)


def _from_objectness(output: Floats, class_count: int, iou: float) -> Detections:
    """Read yolov5's rows: centre x and y, width, height, objectness, and class probabilities."""
    columns = output.T
    objectness = columns[4]
    return _best_boxes(columns[:4], objectness * columns[5 : 5 + class_count], iou)


def _from_final_boxes(output: Floats, class_count: int) -> Detections:
    """Read rows that need no suppression: left, top, right, bottom, score, and class number."""
    is_named = (output[:, 5] >= 0) & (output[:, 5] < class_count)
    rows = output[is_named]
    rows = rows[_likeliest(rows[:, 4], MOST_BOXES)]
    return Detections(rows[:, :4], rows[:, 4], rows[:, 5].astype(np.int64))


def _from_transformer(output: Floats, size: tuple[int, int], class_count: int) -> Detections:
    """Read RT-DETR's final rows, whose boxes are centres and sizes as shares of the input."""
    height, width = size
    corners = _corners(output.T[:4]).T * np.array((width, height, width, height), np.float32)
    return _from_final_boxes(np.hstack((corners, output[:, 4:])), class_count)


def _best_boxes(boxes: Floats, class_scores: Floats, iou: float) -> Detections:
    """Return the likely boxes that no better one overlaps. Each column is one candidate."""
    scores = class_scores.max(axis=0)
    likely = _likeliest(scores, MOST_CANDIDATES)
    corners = _corners(boxes[:, likely])
    classes = class_scores[:, likely].argmax(axis=0)
    kept = suppress(corners, classes, iou)[:MOST_BOXES]
    return Detections(corners.T[kept], scores[likely[kept]], classes[kept])


def _likeliest(scores: Floats, most: int) -> NDArray[np.intp]:
    likely = np.flatnonzero(scores > LEAST_SCORE)
    return likely[np.argsort(-scores[likely], kind="stable")[:most]]


def _corners(boxes: Floats) -> Floats:
    centres = boxes[:2]
    half_sizes = boxes[2:] / 2
    return np.concatenate((centres - half_sizes, centres + half_sizes))


def suppress(corners: Floats, classes: NDArray[np.int64], iou: float) -> list[int]:
    """Return which boxes overlap no better one of their class: non-maximum suppression.

    Args:
        corners: A column of left, top, right and bottom for each box, best first.
        classes: Each box's class number.
        iou: The most that two boxes may overlap, as their intersection over their union.
    """
    low = corners[:2]
    high = corners[2:]
    sides = np.minimum(high[:, None], high[..., None]) - np.maximum(low[:, None], low[..., None])
    width, height = np.maximum(sides, 0)
    intersections = width * height
    box_widths, box_heights = high - low
    areas = box_widths * box_heights
    unions = areas + areas[:, None] - intersections
    clashes = (intersections > iou * unions) & (classes == classes[:, None])
    kept = []
    beaten = np.zeros(len(classes), bool)
    for index in range(len(classes)):
        if not beaten[index]:
            kept.append(index)
            beaten |= clashes[index]
    return kept
