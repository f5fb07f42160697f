"""Fit a frame into a model's input, and bring the model's boxes back to the frame."""

import math

import numpy as np
from numpy.typing import NDArray

from evadebench_detector.exports import Export
from evadebench_detector.resizing import resize

PADDING_GREY = 114 / 255
LEAST_STRIDE = 32  # [pixels]; a backbone may go down this far though no head does


class Letterbox:
    """A model's input, with a frame in the middle of it.

    A model that was made for a size gets the frame scaled to fit and padded with grey, as in
    `predict`. Any other gets it unscaled, with its edges repeated: grey can pass for an object.
    """

    def __init__(self, export: Export, width: int, height: int) -> None:
        """Lay out the input of an `export`, for frames of a width and height [pixels]."""
        inner, outer = _sizes(export, width, height)
        inner_height, inner_width = inner
        outer_height, outer_width = outer
        left = (outer_width - inner_width) // 2
        top = (outer_height - inner_height) // 2
        shape = (export.batch, export.channels, outer_height, outer_width)
        self.image = np.full(shape, PADDING_GREY, export.input_type)
        self._window = self.image[0, :, top : top + inner_height, left : left + inner_width]
        self._inner_shape = inner
        self._margins = None
        if export.size is None and inner != outer:
            bottom = outer_height - inner_height - top
            right = outer_width - inner_width - left
            self._margins = ((top, bottom), (left, right))
            self._window = self.image[0]
        # Each of these has a value for a box's left, top, right and bottom.
        self._origin = np.tile((left, top), 2)
        self._scale = np.tile((inner_width / width, inner_height / height), 2)
        self._limit = np.tile((width, height), 2)

    def fill(self, pixels: NDArray[np.uint8]) -> None:
        """Put a frame's `pixels`, as grey levels, into `image`, as numbers from 0 to 1."""
        if pixels.shape != self._inner_shape:
            height, width = self._inner_shape
            pixels = resize(pixels, width, height)
        if self._margins:
            pixels = np.pad(pixels, self._margins, "edge")
        np.multiply(pixels, np.float32(1 / 255), out=self._window)

    def in_frame(self, corners: NDArray[np.float32]) -> NDArray[np.float64]:
        """Take boxes' `corners`, in rows of left, top, right and bottom, to the frame's pixels."""
        unclipped = (corners - self._origin) / self._scale
        return np.asarray(np.minimum(np.maximum(unclipped, 0), self._limit))


def _sizes(export: Export, width: int, height: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """Return the height and width of the scaled frame, and then those of the whole input."""
    stride = max(export.stride, LEAST_STRIDE)
    if export.size is None:
        return (height, width), (_round_up(height, stride), _round_up(width, stride))
    if export.transformer:  # It is trained on stretched pictures.
        return export.size, export.size
    scale = min(export.size[0] / height, export.size[1] / width)
    inner = (max(round(height * scale), 1), max(round(width * scale), 1))
    if export.dynamic:
        return inner, (_round_up(inner[0], stride), _round_up(inner[1], stride))
    return inner, export.size


def _round_up(length: int, stride: int) -> int:
    return math.ceil(length / stride) * stride
