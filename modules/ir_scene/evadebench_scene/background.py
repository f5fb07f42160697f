"""Sky, cloud and ground. They are functions of the world ray, so they stay put as a camera moves.

They are smooth, so they are sampled on a coarse grid and interpolated to the frame.
"""

import math
from functools import cache

import numpy as np

from evadebench_configs.support.compiled import compiled
from evadebench_scene.camera import Camera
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
CLOUD_TEMPERATURES = (272.0, 303.0)  # [K] shaded and sunlit
GROUND_TEMPERATURES = (278.0, 304.0)  # [K]
TEXTURE_SIZE = 512
CLOUD_TILES = 9  # around the horizon: a whole number, so that there is no seam
GROUND_TEXEL = 12.0  # [m]
FINEST_CELL = 0.0011  # [rad]; a lens with wider cells gets larger features, which do not alias


@cache
def _texture() -> Image:
    """Return fractal noise that tiles, with mean 0 and deviation 1."""
    frequency = np.hypot(np.fft.fftfreq(TEXTURE_SIZE)[:, None], np.fft.rfftfreq(TEXTURE_SIZE))
    white = np.random.default_rng(0).standard_normal((TEXTURE_SIZE, TEXTURE_SIZE))
    noise = np.fft.irfft2(np.fft.rfft2(white) / (frequency**2 + 0.012**2) ** 0.85)
    return np.asarray((noise - noise.mean()) / noise.std(), np.float32)


@compiled
def _sample(texture: Image, u: float, v: float) -> float:
    left, top = math.floor(u), math.floor(v)
    across, down = u - left, v - top
    wrap = TEXTURE_SIZE - 1
    x0, x1, y0, y1 = left & wrap, (left + 1) & wrap, top & wrap, (top + 1) & wrap
    upper = texture[y0, x0] + across * (texture[y0, x1] - texture[y0, x0])
    lower = texture[y1, x0] + across * (texture[y1, x1] - texture[y1, x0])
    return float(upper + down * (lower - upper))


@compiled
def _ramp(value: float) -> float:
    clipped = min(max(value, 0.0), 1.0)
    return clipped * clipped * (3 - 2 * clipped)


@compiled
def _shade(
    grid: Image,
    texture: Image,
    position: Doubles,
    axes: Doubles,
    half_view: tuple[float, float],
    radiances: Doubles,
    weather: Doubles,
) -> None:
    air, shaded, sunlit, cool, warm = radiances
    shift_u, shift_v = weather
    altitude = max(position[1] - GROUND_LEVEL, 1.0)
    rows, columns = grid.shape
    coarseness = max(round(2 * half_view[0] / columns / FINEST_CELL), 1)
    per_radian = max(CLOUD_TILES // coarseness, 1) * TEXTURE_SIZE / (2 * math.pi)
    texel = GROUND_TEXEL * coarseness
    for row in range(rows):
        up = half_view[1] * (1 - (2 * row + 1) / rows)
        for column in range(columns):
            right = half_view[0] * ((2 * column + 1) / columns - 1)
            norm = 1 / math.sqrt(1 + up * up + right * right)
            x = (axes[0, 0] + up * axes[1, 0] + right * axes[2, 0]) * norm
            y = (axes[0, 1] + up * axes[1, 1] + right * axes[2, 1]) * norm
            z = (axes[0, 2] + up * axes[1, 2] + right * axes[2, 2]) * norm
            if y >= 0:
                radiance = air * (1 - math.exp(-ZENITH_OPTICAL_DEPTH / (y + 0.004)))
            else:
                distance = altitude / (1e-4 - y)
                u = (position[0] + x * distance) / texel + shift_u
                v = (position[2] + z * distance) / texel + shift_v
                fields = _ramp(0.5 + 2 * _sample(texture, v / 2.3, u / 2.3))
                heat = 0.25 + 0.5 * fields + 0.15 * _sample(texture, u, v)
                ground = cool + (warm - cool) * heat
                radiance = air + (ground - air) * math.exp(-EXTINCTION * distance)
            # Clouds are infinitely far: banks around the horizon, thinning toward the zenith.
            cover = _ramp((y + 0.08) / 0.06) * _ramp((0.9 - y) / 0.6)
            if cover > 0:
                u = math.atan2(z, x) * per_radian + shift_u
                v = 2 * y * per_radian + shift_v
                density = _sample(texture, u, v)
                lit = _ramp(0.55 + 0.45 * (density - _sample(texture, u + 2, v + 5)))
                cloud = shaded + (sunlit - shaded) * lit
                radiance += (cloud - radiance) * cover * _ramp(density / 0.9)
            grid[row, column] = radiance


class Background:
    """One run's weather and terrain."""

    def __init__(self, band: Band, seed: int) -> None:
        temperatures = (AIR_TEMPERATURE, *CLOUD_TEMPERATURES, *GROUND_TEMPERATURES)
        self._radiances = np.array([band_radiance(kelvin, band) for kelvin in temperatures])
        self._weather = np.random.default_rng(seed).uniform(0, TEXTURE_SIZE, 2)

    def shade(self, camera: Camera) -> Image:
        """Return the radiance [W/m2/sr] on a coarse grid that spans the camera's frame."""
        cell = max(4.0, max(camera.width, camera.height) / 80)
        grid = np.empty((round(camera.height / cell), round(camera.width / cell)), np.float32)
        half_view = (
            camera.width / 2 / camera.focal_length,
            camera.height / 2 / camera.focal_length,
        )
        _shade(
            grid,
            _texture(),
            camera.position,
            camera.axes,
            half_view,
            self._radiances,
            self._weather,
        )
        return grid
