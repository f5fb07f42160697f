"""Interpolation and blur. They are compiled here so that a scene, or a console, needs no OpenCV."""

import numpy as np

from evadebench_configs.support.compiled import compiled
from evadebench_scene.radiometry import Image
from evadebench_scene.raster import Region

BLUR = 0.7  # [pixels] deviation
_TAPS = np.exp(-(np.arange(-2, 3) ** 2) / (2 * BLUR**2))
_WEIGHTS = (_TAPS / _TAPS.sum()).astype(np.float32)
_FAR = _WEIGHTS[0]
_NEAR = _WEIGHTS[1]
_MIDDLE = _WEIGHTS[2]


@compiled
def neighbours(index: int, size: int, coarse: int) -> tuple[int, int, np.float32]:
    """Return the two coarse cells around a pixel, and the share of the second.

    Args:
        index: Of the pixel, along a row or a column.
        size: How many pixels that line has.
        coarse: How many cells span it.
    """
    place = min(max((index + 0.5) * coarse / size - 0.5, 0.0), coarse - 1.0)
    first = int(place)
    second = min(first + 1, coarse - 1)
    return first, second, np.float32(place - first)


@compiled
def widen(grid: Image, width: int) -> Image:
    """Interpolate each row of a coarse `grid` to a frame's `width` [pixels]."""
    wide = np.empty((len(grid), width), np.float32)
    for column in range(width):
        left, right, share = neighbours(column, width, grid.shape[1])
        for row in range(len(grid)):
            wide[row, column] = grid[row, left] + share * (grid[row, right] - grid[row, left])
    return wide


@compiled
def enlarge(grid: Image, image: Image) -> None:
    """Fill an `image` from a coarse `grid` that spans it, bilinearly."""
    height, width = image.shape
    wide = widen(grid, width)
    for row in range(height):
        above, below, share = neighbours(row, height, len(wide))
        line = image[row]
        upper = wide[above]
        lower = wide[below]
        for column in range(width):
            line[column] = upper[column] + share * (lower[column] - upper[column])


@compiled
def _smooth(a: Image, b: Image, c: Image, d: Image, e: Image, out: Image) -> None:
    """Write the weighted mean of five lines, each a pixel further on than the last."""
    for index in range(len(out)):
        far = a[index] + e[index]
        near = b[index] + d[index]
        out[index] = _FAR * far + _NEAR * near + _MIDDLE * c[index]


@compiled
def _pad(source: Image, left: int, right: int, line: Image) -> None:
    """Copy part of a row with two more pixels on each side. The frame's edge repeats outward."""
    last = len(source) - 1
    inner = source[left:right]
    middle = line[2:-2]
    for column in range(len(inner)):
        middle[column] = inner[column]
    line[0] = source[max(left - 2, 0)]
    line[1] = source[max(left - 1, 0)]
    line[-2] = source[min(right, last)]
    line[-1] = source[min(right + 1, last)]


@compiled
def blur(image: Image, region: Region) -> None:
    """Blur an `image` in place around the `region` that was painted. The rest is smooth already."""
    painted_left, painted_top, painted_right, painted_bottom = region
    if painted_left >= painted_right:
        return
    height, width = image.shape
    left = max(painted_left - 2, 0)
    top = max(painted_top - 2, 0)
    right = min(painted_right + 2, width)
    bottom = min(painted_bottom + 2, height)
    # A Gaussian is separable: blur along the rows, and then down the columns.
    line = np.empty(right - left + 4, np.float32)
    rows = np.empty((bottom - top + 4, right - left), np.float32)
    for row in range(len(rows)):
        source = image[min(max(top + row - 2, 0), height - 1)]
        _pad(source, left, right, line)
        _smooth(line, line[1:], line[2:], line[3:], line[4:], rows[row])
    for row in range(bottom - top):
        out = image[top + row][left:right]
        _smooth(rows[row], rows[row + 1], rows[row + 2], rows[row + 3], rows[row + 4], out)
