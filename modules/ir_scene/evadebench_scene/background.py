"""Sky, cloud and ground. They are functions of the world ray, so they stay put as a camera moves.

They are smooth, so they are sampled on a coarse grid and interpolated to the frame.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from evadebench_configs.support.compiled import compiled, inlined
from evadebench_scene.camera import Camera
from evadebench_scene.projection import Triple
from evadebench_scene.radiometry import (
    AIR_TEMPERATURE,
    EXTINCTION,
    Band,
    Doubles,
    Image,
    band_radiance,
)

GROUND_LEVEL = -2500.0  # [m]; altitude 0 is a reference level
ZENITH_OPTICAL_DEPTH = 0.06
SHADED_CLOUD_TEMPERATURE = 272.0  # [K]
SUNLIT_CLOUD_TEMPERATURE = 303.0  # [K]
COOL_GROUND_TEMPERATURE = 278.0  # [K]
WARM_GROUND_TEMPERATURE = 304.0  # [K]
TEXTURE_SIZE = 512  # [texels]
CLOUD_TILES = 9  # around the horizon: a whole number, so that there is no seam
GROUND_TEXEL = 12.0  # [m]
FINEST_CELL = 0.0011  # [rad]; a lens with wider cells gets larger features, which do not alias


class _Scenery(NamedTuple):
    """One run's radiances [W/m2/sr], and where in the texture its clouds and ground begin."""

    air: float
    shaded_cloud: float
    sunlit_cloud: float
    cool_ground: float
    warm_ground: float
    shift_u: float  # [texels]
    shift_v: float  # [texels]


@cache
def _texture() -> Image:
    """Return fractal noise that tiles, with mean 0 and deviation 1."""
    frequency = np.hypot(np.fft.fftfreq(TEXTURE_SIZE)[:, None], np.fft.rfftfreq(TEXTURE_SIZE))
    white = np.random.default_rng(0).standard_normal((TEXTURE_SIZE, TEXTURE_SIZE))
    noise = np.fft.irfft2(np.fft.rfft2(white) / (frequency**2 + 0.012**2) ** 0.85)
    return np.asarray((noise - noise.mean()) / noise.std(), np.float32)


@compiled
def _sample(texture: Image, u: float, v: float) -> float:
    """Return the texture at column u and row v, interpolated bilinearly."""
    column = math.floor(u)
    row = math.floor(v)
    across = u - column
    down = v - row
    wrap = TEXTURE_SIZE - 1  # The size is a power of 2, so this mask takes a remainder.
    left = column & wrap
    right = (column + 1) & wrap
    top = row & wrap
    bottom = (row + 1) & wrap
    upper = texture[top, left] + across * (texture[top, right] - texture[top, left])
    lower = texture[bottom, left] + across * (texture[bottom, right] - texture[bottom, left])
    return float(upper + down * (lower - upper))


@compiled
def _smoothstep(value: float) -> float:
    clipped = min(max(value, 0.0), 1.0)
    return clipped * clipped * (3 - 2 * clipped)


@inlined
def _ray(axes: Doubles, up: float, right: float) -> Triple:
    """Return the unit vector in the world that lies at these tangents from a camera's axis."""
    per_length = 1 / math.sqrt(1 + up * up + right * right)
    return (
        (axes[0, 0] + up * axes[1, 0] + right * axes[2, 0]) * per_length,
        (axes[0, 1] + up * axes[1, 1] + right * axes[2, 1]) * per_length,
        (axes[0, 2] + up * axes[1, 2] + right * axes[2, 2]) * per_length,
    )


@inlined
def _sky(scenery: _Scenery, ray: Triple) -> float:
    """Return the radiance of clear sky, which is brighter where a ray crosses more air."""
    _, rise, _ = ray
    return scenery.air * (1 - math.exp(-ZENITH_OPTICAL_DEPTH / (rise + 0.004)))


@inlined
def _ground(
    scenery: _Scenery, texture: Image, position: Doubles, ray: Triple, texel: float
) -> float:
    """Return the radiance of the ground that a falling ray meets, as seen through the air."""
    x, y, z = ray
    height = max(position[1] - GROUND_LEVEL, 1.0)
    distance = height / (1e-4 - y)
    u = (position[0] + x * distance) / texel + scenery.shift_u
    v = (position[2] + z * distance) / texel + scenery.shift_v
    fields = _smoothstep(0.5 + 2 * _sample(texture, v / 2.3, u / 2.3))
    heat = 0.25 + 0.5 * fields + 0.15 * _sample(texture, u, v)
    ground = scenery.cool_ground + (scenery.warm_ground - scenery.cool_ground) * heat
    return scenery.air + (ground - scenery.air) * math.exp(-EXTINCTION * distance)


@inlined
def _with_cloud(
    behind: float, scenery: _Scenery, texture: Image, ray: Triple, texels_per_radian: float
) -> float:
    """Return a ray's radiance with any cloud laid over what is behind.

    Clouds are infinitely far: banks around the horizon, thinning toward the zenith.
    """
    x, y, z = ray
    cover = _smoothstep((y + 0.08) / 0.06) * _smoothstep((0.9 - y) / 0.6)
    if cover > 0:
        u = math.atan2(z, x) * texels_per_radian + scenery.shift_u
        v = 2 * y * texels_per_radian + scenery.shift_v
        density = _sample(texture, u, v)
        toward_sun = _sample(texture, u + 2, v + 5)
        lit = _smoothstep(0.55 + 0.45 * (density - toward_sun))
        cloud = scenery.shaded_cloud + (scenery.sunlit_cloud - scenery.shaded_cloud) * lit
        return behind + (cloud - behind) * cover * _smoothstep(density / 0.9)
    return behind


@compiled
def _shade(
    grid: Image,
    scenery: _Scenery,
    texture: Image,
    position: Doubles,
    axes: Doubles,
    half_view: tuple[float, float],
) -> None:
    """Fill a grid that spans a view, whose half angles across and up have these tangents."""
    rows, columns = grid.shape
    half_across, half_up = half_view
    coarseness = max(round(2 * half_across / columns / FINEST_CELL), 1)
    texels_per_radian = max(CLOUD_TILES // coarseness, 1) * TEXTURE_SIZE / (2 * math.pi)
    texel = GROUND_TEXEL * coarseness
    for row in range(rows):
        up = half_up * (1 - (2 * row + 1) / rows)
        for column in range(columns):
            right = half_across * ((2 * column + 1) / columns - 1)
            ray = _ray(axes, up, right)
            if ray[1] >= 0:
                clear = _sky(scenery, ray)
            else:
                clear = _ground(scenery, texture, position, ray, texel)
            grid[row, column] = _with_cloud(clear, scenery, texture, ray, texels_per_radian)


class Background:
    """One run's weather and terrain."""

    def __init__(self, band: Band, seed: int) -> None:
        """Draw them from a `seed`, for a camera that sees a `band` of wavelengths [um]."""
        shift_u, shift_v = np.random.default_rng(seed).uniform(0, TEXTURE_SIZE, 2).tolist()
        self._scenery = _Scenery(
            air=band_radiance(AIR_TEMPERATURE, band),
            shaded_cloud=band_radiance(SHADED_CLOUD_TEMPERATURE, band),
            sunlit_cloud=band_radiance(SUNLIT_CLOUD_TEMPERATURE, band),
            cool_ground=band_radiance(COOL_GROUND_TEMPERATURE, band),
            warm_ground=band_radiance(WARM_GROUND_TEMPERATURE, band),
            shift_u=shift_u,
            shift_v=shift_v,
        )

    def shade(self, camera: Camera) -> Image:
        """Return the radiance [W/m2/sr] on a coarse grid that spans a `camera`'s frame."""
        cell = max(4.0, max(camera.width, camera.height) / 80)  # [pixels]
        grid = np.empty((round(camera.height / cell), round(camera.width / cell)), np.float32)
        half_view = (
            camera.width / 2 / camera.focal_length,
            camera.height / 2 / camera.focal_length,
        )
        _shade(grid, self._scenery, _texture(), camera.position, camera.axes, half_view)
        return grid
