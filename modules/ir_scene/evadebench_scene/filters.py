"""Interpolation and blur. They are compiled here so that a scene, or a console, needs no OpenCV."""

import numpy as np

from evadebench_configs.support.compiled import compiled
from evadebench_scene.radiometry import Image
from evadebench_scene.raster import Region

BLUR = 0.7  # [pixels] deviation
_TAPS = np.exp(-(np.arange(-2, 3) ** 2) / (2 * BLUR**2))
_FAR, _NEAR, _MIDDLE = (_TAPS / _TAPS.sum()).astype(np.float32)[:3]


@compiled
def neighbours(index: int, size: int, coarse: int) -> tuple[int, int, np.float32]:
    """Return the two coarse cells around a pixel, and the share of the second."""
    place = min(max((index + 0.5) * coarse / size - 0.5, 0.0), coarse - 1.0)
    return int(place), min(int(place) + 1, coarse - 1), np.float32(place - int(place))


@compiled
def widen(grid: Image, width: int) -> Image:
    """Interpolate each row of a coarse grid to a frame's width."""
    wide = np.empty((len(grid), width), np.float32)
    for column in range(width):
        left, right, share = neighbours(column, width, grid.shape[1])
        for row in range(len(grid)):
            wide[row, column] = grid[row, left] + share * (grid[row, right] - grid[row, left])
    return wide


@compiled
def enlarge(grid: Image, image: Image) -> None:
    """Fill a frame from a coarse grid, bilinearly."""
    height, width = image.shape
    wide = widen(grid, width)
    for row in range(height):
        above, below, share = neighbours(row, height, len(wide))
        line, upper, lower = image[row], wide[above], wide[below]
        for column in range(width):
            line[column] = upper[column] + share * (lower[column] - upper[column])


@compiled
def _smooth(a: Image, b: Image, c: Image, d: Image, e: Image, out: Image) -> None:
    for i in range(len(out)):
        out[i] = _FAR * (a[i] + e[i]) + _NEAR * (b[i] + d[i]) + _MIDDLE * c[i]


@compiled
def blur(image: Image, region: Region) -> None:
    """Blur in place around what was painted. The rest is smooth already."""
    height, width = image.shape
    left, top = max(region[0] - 2, 0), max(region[1] - 2, 0)
    right, bottom = min(region[2] + 2, width), min(region[3] + 2, height)
    if region[0] >= region[2]:
        return
    line = np.empty(right - left + 4, np.float32)
    rows = np.empty((bottom - top + 4, right - left), np.float32)
    for row in range(len(rows)):
        source = image[min(max(top + row - 2, 0), height - 1)]
        inner, middle = source[left:right], line[2:-2]
        for column in range(len(inner)):
            middle[column] = inner[column]
        line[0], line[1] = source[max(left - 2, 0)], source[max(left - 1, 0)]
        line[-2], line[-1] = source[min(right, width - 1)], source[min(right + 1, width - 1)]
        _smooth(line, line[1:], line[2:], line[3:], line[4:], rows[row])
    for row in range(bottom - top):
        out = image[top + row][left:right]
        _smooth(rows[row], rows[row + 1], rows[row + 2], rows[row + 3], rows[row + 4], out)
