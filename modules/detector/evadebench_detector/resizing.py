"""Scale a frame as OpenCV's bilinear `resize` does, which is what YOLO's own `predict` calls.

OpenCV is large, and needs libGL. It works in fixed point, and so does this, to round alike.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

WEIGHT_ONE = 2048  # A weight has 11 bits after the point.


class _Neighbours(NamedTuple):
    """For each new pixel along an axis: the old pixel on either side, and its weight."""

    before: NDArray[np.intp]
    after: NDArray[np.intp]
    weight_before: NDArray[np.int32]
    weight_after: NDArray[np.int32]


def _neighbours(old_count: int, new_count: int) -> _Neighbours:
    step = 1 / (new_count / old_count)
    centres = ((np.arange(new_count) + 0.5) * step - 0.5).astype(np.float32)
    before = np.floor(centres)
    fraction = centres - before
    return _Neighbours(
        before=np.clip(before, 0, old_count - 1).astype(np.intp),
        after=np.clip(before + 1, 0, old_count - 1).astype(np.intp),
        weight_before=np.rint((1 - fraction) * WEIGHT_ONE).astype(np.int32),
        weight_after=np.rint(fraction * WEIGHT_ONE).astype(np.int32),
    )


def resize(pixels: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
    """Return a frame of grey levels at another width and height [pixels], without antialiasing."""
    columns = _neighbours(pixels.shape[1], width)
    rows = _neighbours(pixels.shape[0], height)
    left = pixels.take(columns.before, axis=1) * columns.weight_before
    right = pixels.take(columns.after, axis=1) * columns.weight_after
    # The two weights add 22 bits. They are shed in three steps, so that 32 bits are enough.
    widened = (left + right) >> 4
    above = (widened[rows.before] * rows.weight_before[:, None]) >> 16
    below = (widened[rows.after] * rows.weight_after[:, None]) >> 16
    return np.asarray((above + below + 2) >> 2, np.uint8)
