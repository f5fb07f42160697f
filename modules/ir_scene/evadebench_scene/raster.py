"""Paint meshes and puffs into a radiance image, keeping their energy however small they are."""

import math

import numpy as np
from numpy.typing import NDArray

from evadebench_configs.compiled import compiled
from evadebench_scene.radiometry import Doubles, Image

SPRITE_CELLS = 96  # across a body that is under this many pixels wide
SMALLEST_PUFF = 0.3  # [pixels] deviation; a narrower one would jump from pixel to pixel

Region = NDArray[np.int64]  # left, top, right, bottom of what has been painted [pixels]


@compiled
def _include(region: Region, left: int, top: int, right: int, bottom: int) -> None:
    region[0], region[1] = min(region[0], left), min(region[1], top)
    region[2], region[3] = max(region[2], right), max(region[3], bottom)


@compiled
def _span(low: float, high: float, size: int) -> tuple[int, int]:
    """Return the pixels that an interval touches, within 0 to size."""
    return int(min(max(low, 0.0), size)), int(min(max(high + 1, 0.0), size))


@compiled
def _fill(sprite: Image, depths: Image, x: Doubles, y: Doubles, z: Doubles, value: float) -> None:
    """Fill one triangle, whose corners are in cells, wherever it is the nearest so far."""
    area = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
    if abs(area) < 1e-9:
        return
    top, bottom = _span(y.min(), y.max(), sprite.shape[0])
    left, right = _span(x.min(), x.max(), sprite.shape[1])
    b_x, b_y = (y[2] - y[0]) / area, (x[0] - x[2]) / area
    c_x, c_y = (y[0] - y[1]) / area, (x[1] - x[0]) / area
    for row in range(top, bottom):
        down = row + 0.5 - y[0]
        for column in range(left, right):
            across = column + 0.5 - x[0]
            b, c = across * b_x + down * b_y, across * c_x + down * c_y
            if b >= 0 and c >= 0 and b + c <= 1:
                depth = z[0] + b * (z[1] - z[0]) + c * (z[2] - z[0])
                if depth < depths[row, column]:
                    depths[row, column], sprite[row, column] = depth, value


@compiled
def paint_mesh(
    image: Image,
    region: Region,
    corners: Doubles,
    radiances: Doubles,
    centre: tuple[float, float],
    radius: float,
) -> None:
    """Paint facets whose corners are (depth, up, right) [pixels] from a centre in the image.

    The mesh is first drawn into a sprite whose cells are fixed to the body, and each cell is then
    shared among the pixels under it. So neither range nor position changes which cells are hit.
    """
    height, width = image.shape
    left, right = _span(centre[0] - radius - 1, centre[0] + radius + 1, width)
    top, bottom = _span(centre[1] - radius - 1, centre[1] + radius + 1, height)
    if left == right or top == bottom:
        return
    _include(region, left, top, right, bottom)
    if 2 * radius < SPRITE_CELLS:
        cell, origin = 2 * radius / SPRITE_CELLS, (centre[0] - radius, centre[1] - radius)
        sprite = np.zeros((SPRITE_CELLS, SPRITE_CELLS), np.float32)
    else:
        cell, origin = 1.0, (float(left), float(top))
        sprite = np.zeros((bottom - top, right - left), np.float32)
    depths = np.full(sprite.shape, np.inf, np.float32)
    x = (centre[0] - origin[0] + corners[:, :, 2]) / cell
    y = (centre[1] - origin[1] - corners[:, :, 1]) / cell
    for facet in range(len(corners)):
        _fill(sprite, depths, x[facet], y[facet], corners[facet, :, 0], radiances[facet])

    # A body under a pixel is spread over one, so that it moves smoothly.
    footprint = max(cell, 1 - 2 * radius)
    change = np.zeros((bottom - top, right - left), np.float32)
    for row in range(sprite.shape[0]):
        for column in range(sprite.shape[1]):
            if depths[row, column] == np.inf:
                continue
            x0 = origin[0] + (column + 0.5) * cell - footprint / 2
            y0 = origin[1] + (row + 0.5) * cell - footprint / 2
            i, j = math.floor(y0), math.floor(x0)
            upper, nearer = min((i + 1 - y0) / footprint, 1.0), min((j + 1 - x0) / footprint, 1.0)
            for pixel_y, share_y in ((i, upper), (i + 1, 1 - upper)):
                for pixel_x, share_x in ((j, nearer), (j + 1, 1 - nearer)):
                    if top <= pixel_y < bottom and left <= pixel_x < right:
                        excess = sprite[row, column] - image[pixel_y, pixel_x]
                        change[pixel_y - top, pixel_x - left] += excess * share_x * share_y * cell**2
    image[top:bottom, left:right] += change


@compiled
def _gaussian_shares(centre: float, deviation: float, first: int, last: int) -> Image:
    shares = np.empty(last - first, np.float32)
    scale = 1 / (deviation * math.sqrt(2))
    below = math.erf((first - centre) * scale)
    for pixel in range(first, last):
        above = math.erf((pixel + 1 - centre) * scale)
        shares[pixel - first], below = (above - below) / 2, above
    return shares


@compiled
def paint_puffs(image: Image, region: Region, puffs: Doubles, faintest: float) -> None:
    """Add Gaussian glows: rows of column, row, deviation [pixels] and summed radiance.

    Each reaches at least 3.5 deviations, and on to where its radiance is the faintest that shows.
    """
    height, width = image.shape
    for x, y, size, energy in puffs:
        deviation = math.hypot(size, SMALLEST_PUFF)
        peak = energy / (2 * math.pi * deviation**2)
        reach = deviation * math.sqrt(2 * math.log(max(peak / faintest, 460.0)))
        left, right = _span(x - reach, x + reach, width)
        top, bottom = _span(y - reach, y + reach, height)
        if left == right or top == bottom:
            continue
        _include(region, left, top, right, bottom)
        across = _gaussian_shares(x, deviation, left, right)
        down = _gaussian_shares(y, deviation, top, bottom)
        for row in range(top, bottom):
            line, weight = image[row, left:right], np.float32(energy * down[row - top])
            for column in range(right - left):
                line[column] += weight * across[column]
