"""Score a detector on a labelled data set, through the same inference that the bench uses."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from evadebench_detector.inference import Detector
from evadebench_proto.bench_pb2 import Box

LEAST_SIZE = 4.0  # [pixels]; smaller objects count neither for nor against
RANGE_EDGES = (0, 300, 1000, 3000, 6000, 15_000)  # [m]
LEAST_OVERLAP = 0.5  # of a box with the object that it finds, as intersection over union


@dataclass(frozen=True)
class Truth:
    """One row of a data set's truth table."""

    kind: str
    left: float  # [pixels], as are the next four
    top: float
    right: float
    bottom: float
    size: float
    range: float  # [m]
    contrast: float


class Match(NamedTuple):
    """One detection, and the object that it found, if any."""

    kind: str
    score: float
    truth: Truth | None


def read_truth(frames: Path, split: str) -> dict[str, list[Truth]]:
    """Return each image's objects, in the order of its label file.

    Args:
        frames: The data set's folder.
        split: "train", "val" or "test".
    """
    objects = defaultdict(list)
    with (frames / "truth" / f"{split}.csv").open(newline="") as file:
        for image, kind, *numbers in list(csv.reader(file))[1:]:
            objects[image].append(Truth(kind, *map(float, numbers)))
    return objects


def _overlap(box: Box, truth: Truth) -> float:
    """Return the intersection over the union of two boxes."""
    width = max(min(box.right, truth.right) - max(box.left, truth.left), 0)
    height = max(min(box.bottom, truth.bottom) - max(box.top, truth.top), 0)
    intersection = width * height
    return intersection / (_area(box) + _area(truth) - intersection)


def _area(box: Box | Truth) -> float:
    return (box.right - box.left) * (box.bottom - box.top)


def match(boxes: Sequence[Box], objects: Sequence[Truth]) -> list[Match]:
    """Pair boxes, best first, with objects that they overlap by half. Each object pairs once.

    Args:
        boxes: What a detector found in one frame.
        objects: What is in that frame.
    """
    free = list(objects)
    matches = []
    for box in sorted(boxes, key=lambda box: -box.score):
        near = [
            truth
            for truth in free
            if truth.kind == box.kind and _overlap(box, truth) >= LEAST_OVERLAP
        ]
        found = max(near, key=lambda truth: _overlap(box, truth), default=None)
        if found:
            free.remove(found)
        matches.append(Match(box.kind, box.score, found))
    return matches


def average_precision(matches: Sequence[Match], wanted: Sequence[Truth]) -> float | None:
    """Return the area under the precision envelope, or None if no object is wanted.

    Args:
        matches: The detections of one class, in any number of frames.
        wanted: The objects that count. A detection of any other counts neither for nor against.
    """
    if not wanted:
        return None
    counted = set(wanted)
    ranked = sorted(matches, key=lambda one: -one.score)
    judged = [one for one in ranked if not one.truth or one.truth in counted]
    is_right = np.array([bool(one.truth) for one in judged])
    precision = np.cumsum(is_right) / np.arange(1, len(judged) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(np.where(is_right, envelope, 0).sum() / len(wanted))


def score(detector: Detector, frames: Path, split: str) -> dict[str, Any]:
    """Return mAP50, AP50 by class, and the aircraft's AP50 by range.

    AP50 is the average precision when a box must overlap its object by half; mAP50 is its mean
    over the classes.

    Args:
        detector: Prepared for the data set's frame size.
        frames: The data set's folder.
        split: "train", "val" or "test".
    """
    truths = read_truth(frames, split)
    matches = []
    images = sorted((frames / "images" / split).glob("*.png"))
    for image in images:
        pixels = np.asarray(Image.open(image))
        matches += match(detector.recognise(pixels).boxes, truths.get(image.stem, ()))
    objects = [truth for some in truths.values() for truth in some if truth.size >= LEAST_SIZE]

    def ap50(kind: str, near: float = 0, far: float = np.inf) -> float | None:
        wanted = [truth for truth in objects if truth.kind == kind and near <= truth.range < far]
        return average_precision([one for one in matches if one.kind == kind], wanted)

    by_class = {kind: ap50(kind) for kind in detector.classes}
    return {
        "frames": len(images),
        "map50": float(np.mean([value for value in by_class.values() if value is not None])),
        "ap50": by_class,
        "aircraft_ap50_by_range_m": {
            f"{near}-{far}": ap50("aircraft", near, far) for near, far in pairwise(RANGE_EDGES)
        },
    }
