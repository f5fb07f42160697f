"""Paint meshes and puffs into a radiance image, keeping their energy however small they are."""

import math

import numpy as np
from numpy.typing import NDArray

from evadebench_configs.support.compiled import compiled
from evadebench_scene.projection import Triple
from evadebench_scene.radiometry import Doubles, Image

SPRITE_CELLS = 96  # across a body that is under this many pixels wide
SMALLEST_PUFF = 0.3  # [pixels] deviation; a narrower one would jump from pixel to pixel
LEAST_PUFF_FALL = 460.0  # from a puff's peak to its edge, which is then 3.5 deviations out
_EMPTY = -1  # in a cell of a sprite that no facet covers

Region = NDArray[np.int64]  # left, top, right, bottom of what has been painted [pixels]

# The axes of a projected corner.
_DEPTH = 0
_UP = 1
_RIGHT = 2


def empty_region(image: Image) -> Region:
    """Return the region of an `image` in which nothing has been painted yet."""
    height, width = image.shape
    return np.array((width, height, 0, 0), np.int64)


@compiled
def _include(region: Region, left: int, top: int, right: int, bottom: int) -> None:
    region[0] = min(region[0], left)
    region[1] = min(region[1], top)
    region[2] = max(region[2], right)
    region[3] = max(region[3], bottom)


@compiled
def _span(low: float, high: float, size: int) -> tuple[int, int]:
    """Return the first pixel that an interval touches and the one after its last, within a size."""
    first = min(max(low, 0.0), size)
    end = min(max(high + 1, 0.0), size)
    return int(first), int(end)


@compiled
def _where_positive(slope: float, start: float, low: float, high: float) -> tuple[float, float]:
    """Narrow an interval of x to where `start + slope * x` is not negative."""
    if slope > 0:
        return max(low, -start / slope), high
    if slope < 0:
        return low, min(high, -start / slope)
    if start < 0:
        return low, -math.inf
    return low, high


@compiled
def _fill(sprite: Image, depths: Image, x: Triple, y: Triple, z: Triple, value: float) -> None:
    """Fill one triangle, whose corners are in cells, wherever it is the nearest so far.

    A point is the first corner, plus b of the way to the second and c of the way to the third.
    It is inside if none of these barycentric weights b, c and 1 - b - c is negative.
    """
    double_area = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
    if abs(double_area) < 1e-9:
        return
    b_per_x = (y[2] - y[0]) / double_area
    b_per_y = (x[0] - x[2]) / double_area
    c_per_x = (y[0] - y[1]) / double_area
    c_per_y = (x[1] - x[0]) / double_area
    top, bottom = _span(min(y), max(y), sprite.shape[0])
    for row in range(top, bottom):
        down = row + 0.5 - y[0]
        low = min(x) - x[0]
        high = max(x) - x[0]
        low, high = _where_positive(b_per_x, down * b_per_y, low, high)
        low, high = _where_positive(c_per_x, down * c_per_y, low, high)
        low, high = _where_positive(-b_per_x - c_per_x, 1 - down * (b_per_y + c_per_y), low, high)
        left, right = _span(low + x[0] + 0.5, high + x[0] - 0.5, sprite.shape[1])
        for column in range(left, right):
            across = column + 0.5 - x[0]
            b = across * b_per_x + down * b_per_y
            c = across * c_per_x + down * c_per_y
            depth = z[0] + b * (z[1] - z[0]) + c * (z[2] - z[0])
            if depth < depths[row, column]:
                depths[row, column] = depth
                sprite[row, column] = value


@compiled
def _coordinates(corners: Doubles, facet: int, axis: int, shift: float, scale: float) -> Triple:
    """Return one coordinate of each of a facet's corners, scaled and shifted."""
    return (
        shift + scale * corners[facet, 0, axis],
        shift + scale * corners[facet, 1, axis],
        shift + scale * corners[facet, 2, axis],
    )


@compiled
def _fill_facets(
    canvas: Image, corners: Doubles, radiances: Doubles, centre: tuple[float, float], cell: float
) -> None:
    """Fill a mesh about a centre [cells], on a canvas whose cells are `cell` pixels wide."""
    depths = np.full(canvas.shape, np.inf, np.float32)
    for facet in range(len(corners)):
        x = _coordinates(corners, facet, _RIGHT, centre[0], 1 / cell)
        y = _coordinates(corners, facet, _UP, centre[1], -1 / cell)
        z = _coordinates(corners, facet, _DEPTH, 0.0, 1.0)
        _fill(canvas, depths, x, y, z, radiances[facet])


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
            top = math.floor(y)
            left = math.floor(x)
            top_share = min((top + 1 - y) / footprint, 1.0)
            left_share = min((left + 1 - x) / footprint, 1.0)
            for down, share_y in ((top, top_share), (top + 1, 1 - top_share)):
                for across, share_x in ((left, left_share), (left + 1, 1 - left_share)):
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
    """Paint a solid body over what is behind it.

    A small mesh is first drawn into a sprite whose cells are fixed to the body, and each cell is
    shared among the pixels under it. So neither range nor position changes which cells are hit.

    Args:
        image: The frame's radiance [W/m2/sr].
        region: Grows to hold what is painted.
        corners: Of each facet, as depth, up and right from the centre [pixels].
        radiances: Of each facet, at the camera [W/m2/sr].
        centre: The body's column and row in the image [pixels].
        radius: Of a circle about the centre that holds the mesh [pixels].
    """
    height, width = image.shape
    column, row = centre
    left, right = _span(column - radius - 1, column + radius + 1, width)
    top, bottom = _span(row - radius - 1, row + radius + 1, height)
    if left == right or top == bottom:
        return
    _include(region, left, top, right, bottom)
    if 2 * radius < SPRITE_CELLS:
        cell = 2 * radius / SPRITE_CELLS  # [pixels]
        sprite = np.full((SPRITE_CELLS, SPRITE_CELLS), _EMPTY, np.float32)
        _fill_facets(sprite, corners, radiances, (SPRITE_CELLS / 2, SPRITE_CELLS / 2), cell)
        origin = (column - radius - left, row - radius - top)
        _share_out(image[top:bottom, left:right], sprite, origin, cell)
    else:
        _fill_facets(image[top:bottom], corners, radiances, (column, row - top), 1.0)


@compiled
def _gaussian_shares(centre: float, deviation: float, first: int, end: int) -> Image:
    """Return the share of a normal distribution that falls in each pixel of a span."""
    shares = np.empty(end - first, np.float32)
    scale = 1 / (deviation * math.sqrt(2))
    below = math.erf((first - centre) * scale)
    for pixel in range(first, end):
        above = math.erf((pixel + 1 - centre) * scale)
        shares[pixel - first] = (above - below) / 2
        below = above
    return shares


@compiled
def paint_puffs(
    image: Image, region: Region, puffs: Doubles, depths: tuple[float, float], faintest: float
) -> None:
    """Add Gaussian glows to what is behind them.

    Args:
        image: The frame's radiance [W/m2/sr].
        region: Grows to hold what is painted.
        puffs: A row for each, as `project_puffs` gives them.
        depths: Only puffs beyond the first of these, and up to the second, are added [m].
        faintest: The least radiance that shows [W/m2/sr]. A glow is painted out to there.
    """
    height, width = image.shape
    nearest, farthest = depths
    for x, y, size, energy, depth in puffs:
        if energy == 0 or not nearest < depth <= farthest:
            continue
        deviation = math.hypot(size, SMALLEST_PUFF)
        peak = energy / (2 * math.pi * deviation**2)
        reach = deviation * math.sqrt(2 * math.log(max(peak / faintest, LEAST_PUFF_FALL)))
        left, right = _span(x - reach, x + reach, width)
        top, bottom = _span(y - reach, y + reach, height)
        if left == right or top == bottom:
            continue
        _include(region, left, top, right, bottom)
        across = _gaussian_shares(x, deviation, left, right)
        down = _gaussian_shares(y, deviation, top, bottom)
        for row in range(top, bottom):
            line = image[row, left:right]
            weight = np.float32(energy * down[row - top])
            for column in range(right - left):
                line[column] += weight * across[column]
