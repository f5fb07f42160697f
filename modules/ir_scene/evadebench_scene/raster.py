"""Paint meshes and puffs into a radiance image, keeping their energy however small they are."""

import math

import numpy as np
from numpy.typing import NDArray

from evadebench_configs.support.compiled import compiled
from evadebench_scene.radiometry import Doubles, Image

SPRITE_CELLS = 96  # across a body that is under this many pixels wide
SMALLEST_PUFF = 0.3  # [pixels] deviation; a narrower one would jump from pixel to pixel

Triple = tuple[float, float, float]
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
def _fill(sprite: Image, depths: Image, x: Triple, y: Triple, z: Triple, value: float) -> None:
    """Fill one triangle, whose corners are in cells, wherever it is the nearest so far."""
    area = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
    if abs(area) < 1e-9:
        return
    top, bottom = _span(min(y), max(y), sprite.shape[0])
    b_x, b_y = (y[2] - y[0]) / area, (x[0] - x[2]) / area
    c_x, c_y = (y[0] - y[1]) / area, (x[1] - x[0]) / area
    for row in range(top, bottom):
        down = row + 0.5 - y[0]
        # Each barycentric weight is linear along a row, and must not be negative.
        low, high = min(x) - x[0], max(x) - x[0]
        for slope, start in (
            (b_x, down * b_y),
            (c_x, down * c_y),
            (-b_x - c_x, 1 - down * (b_y + c_y)),
        ):
            if slope > 0:
                low = max(low, -start / slope)
            elif slope < 0:
                high = min(high, -start / slope)
            elif start < 0:
                high = -math.inf
        left, right = _span(low + x[0] + 0.5, high + x[0] - 0.5, sprite.shape[1])
        for column in range(left, right):
            across = column + 0.5 - x[0]
            b, c = across * b_x + down * b_y, across * c_x + down * c_y
            depth = z[0] + b * (z[1] - z[0]) + c * (z[2] - z[0])
            if depth < depths[row, column]:
                depths[row, column], sprite[row, column] = depth, value


@compiled
def _coordinates(corners: Doubles, facet: int, axis: int, shift: float, scale: float) -> Triple:
    return (
        shift + scale * corners[facet, 0, axis],
        shift + scale * corners[facet, 1, axis],
        shift + scale * corners[facet, 2, axis],
    )


@compiled
def _share_out(image: Image, sprite: Image, origin: tuple[float, float], cell: float) -> None:
    """Blend a sprite of cells smaller than pixels into the part of an image that it covers."""
    footprint = max(cell, 1 - cell * SPRITE_CELLS)  # A body under a pixel is spread over one.
    behind = image.copy()
    for row in range(SPRITE_CELLS):
        y = origin[1] + (row + 0.5) * cell - footprint / 2
        for column in range(SPRITE_CELLS):
            if sprite[row, column] < 0:
                continue
            x = origin[0] + (column + 0.5) * cell - footprint / 2
            i, j = math.floor(y), math.floor(x)
            upper, nearer = min((i + 1 - y) / footprint, 1.0), min((j + 1 - x) / footprint, 1.0)
            for down, share_y in ((i, upper), (i + 1, 1 - upper)):
                for across, share_x in ((j, nearer), (j + 1, 1 - nearer)):
                    if 0 <= down < image.shape[0] and 0 <= across < image.shape[1]:
                        excess = sprite[row, column] - behind[down, across]
                        image[down, across] += excess * share_x * share_y * cell**2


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

    A small mesh is first drawn into a sprite whose cells are fixed to the body, and each cell is
    shared among the pixels under it. So neither range nor position changes which cells are hit.
    """
    height, width = image.shape
    left, right = _span(centre[0] - radius - 1, centre[0] + radius + 1, width)
    top, bottom = _span(centre[1] - radius - 1, centre[1] + radius + 1, height)
    if left == right or top == bottom:
        return
    _include(region, left, top, right, bottom)
    is_small = 2 * radius < SPRITE_CELLS
    if is_small:
        cell, middle = 2 * radius / SPRITE_CELLS, (SPRITE_CELLS / 2, SPRITE_CELLS / 2)
        canvas = np.full((SPRITE_CELLS, SPRITE_CELLS), -1, np.float32)
    else:
        cell, middle, canvas = 1.0, (centre[0], centre[1] - top), image[top:bottom]
    depths = np.full(canvas.shape, np.inf, np.float32)
    for facet in range(len(corners)):
        x = _coordinates(corners, facet, 2, middle[0], 1 / cell)
        y = _coordinates(corners, facet, 1, middle[1], -1 / cell)
        _fill(canvas, depths, x, y, _coordinates(corners, facet, 0, 0.0, 1.0), radiances[facet])
    if is_small:
        origin = (centre[0] - radius - left, centre[1] - radius - top)
        _share_out(image[top:bottom, left:right], canvas, origin, cell)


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
def paint_puffs(
    image: Image, region: Region, puffs: Doubles, depths: tuple[float, float], faintest: float
) -> None:
    """Add Gaussian glows: rows of column, row, deviation [pixels], summed radiance and depth.

    Only those between two depths are added. Each reaches at least 3.5 deviations, and on to where
    its radiance is the faintest that shows.
    """
    height, width = image.shape
    for x, y, size, energy, depth in puffs:
        if not (energy and depths[0] < depth <= depths[1]):
            continue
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
