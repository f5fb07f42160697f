"""From radiance to a picture: glare, fixed pattern, noise, saturation and automatic gain."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from evadebench_configs.sensor import Sensor
from evadebench_configs.support.compiled import compiled
from evadebench_scene.filters import neighbours, widen
from evadebench_scene.radiometry import Doubles, Image, band_radiance

Counts = NDArray[np.uint16]
Pixels = NDArray[np.uint8]

FULL_COUNTS = 65535
SATURATION_TEMPERATURE = 440.0  # [K] of a blackbody that just fills the counts
NARROWEST_WINDOW = (280.0, 322.0)  # [K]; the gain never stretches less than this over 256 levels
GAIN_PERCENTILES = (0.01, 0.995)
BLACK_MARGIN = 0.06  # of the narrowest window, left under the darkest pixels
GLARE_SHARE = 0.3  # of a flare's light, scattered by the optics
GLARE_CORE = 0.024  # of the frame's width
READ_NOISE = 22.0  # [counts]
SHOT_VARIANCE = 0.05  # [counts2 for each count]
PIXEL_GAIN_SPREAD = 0.004
COLUMN_OFFSET_SPREAD = 10.0  # [counts]
NOISE_BANK = 1 << 17


@compiled
def glare_at(distance_squared: float, energy: float, width: int) -> float:
    """Return the radiance that a point source scatters to a distance [pixels2] from its image.

    The profile falls as the cube of the distance, and sums to GLARE_SHARE of the energy.
    """
    core = GLARE_CORE * width
    spread = distance_squared + core * core
    return GLARE_SHARE * energy * core / (2 * math.pi) / (spread * math.sqrt(spread))


@compiled
def scatter(sources: Doubles, shape: tuple[int, int], width: int, height: int) -> Image:
    """Return, on a coarse grid, the glare of puffs as `paint_puffs` takes them."""
    grid = np.zeros(shape, np.float32)
    for x, y, _, energy, _ in sources:
        for row in range(shape[0]):
            down = (row + 0.5) * height / shape[0] - y
            for column in range(shape[1]):
                across = (column + 0.5) * (width / shape[1]) - x
                grid[row, column] += glare_at(across * across + down * down, energy, width)
    return grid


@lru_cache(maxsize=2)
def _imperfections(width: int, height: int) -> tuple[Image, Image, Image]:
    """Return each pixel's gain error, each column's offset, and a bank of normal numbers."""
    random = np.random.default_rng(1)
    return (
        PIXEL_GAIN_SPREAD * random.standard_normal((height, width), np.float32),
        COLUMN_OFFSET_SPREAD * random.standard_normal(width, np.float32),
        random.standard_normal(NOISE_BANK + width, np.float32),
    )


@compiled
def _digitise(
    radiance: Image,
    glare: Image,
    imperfections: tuple[Image, Image, Image],
    starts: NDArray[np.int64],
    responsivity: np.float32,
    noise: np.float32,
) -> Counts:
    gain_errors, offsets, bank = imperfections
    counts = np.empty(radiance.shape, np.uint16)
    zero, full = np.float32(0), np.float32(FULL_COUNTS)
    read, shot = np.float32(READ_NOISE**2), np.float32(SHOT_VARIANCE)
    wide = widen(glare, radiance.shape[1])
    for row in range(len(radiance)):
        above, below, share = neighbours(row, len(radiance), len(wide))
        normal, upper, lower = bank[starts[row] :], wide[above], wide[below]
        for column in range(radiance.shape[1]):
            veil = upper[column] + share * (lower[column] - upper[column])
            signal = (radiance[row, column] + veil) * responsivity
            error = signal * gain_errors[row, column] + offsets[column]
            error += normal[column] * np.sqrt(read + shot * abs(signal))
            counts[row, column] = np.int32(
                min(max(signal + noise * error + np.float32(0.5), zero), full)
            )
    return counts


@compiled
def _stretch(counts: Counts, black: np.float32, white: np.float32) -> Pixels:
    pixels = np.empty(counts.shape, np.uint8)
    zero, one, gain = np.float32(0), np.float32(1), np.float32(1) / (white - black)
    for row in range(counts.shape[0]):
        for column in range(counts.shape[1]):
            share = min(max((np.float32(counts[row, column]) - black) * gain, zero), one)
            pixels[row, column] = np.int32(np.float32(255) * np.sqrt(share) + np.float32(0.5))
    return pixels


class FocalPlane:
    """The detector array of one sensor, with its electronics."""

    def __init__(self, sensor: Sensor, seed: int) -> None:
        self._sensor, self._seed = sensor, seed
        self.responsivity = FULL_COUNTS / band_radiance(SATURATION_TEMPERATURE, sensor.band)
        cool, warm = (band_radiance(kelvin, sensor.band) for kelvin in NARROWEST_WINDOW)
        self._narrowest = max((warm - cool) * self.responsivity, 255.0)

    def digitise(self, radiance: Image, glare: Image, tick: int) -> Counts:
        """Return 16-bit counts, from radiance and the coarse grid of its glare.

        Drawing a normal number for each pixel would cost more than all the rest of a frame, so
        each row reads a bank of them from a place drawn for this seed and tick.
        """
        height, width = radiance.shape
        starts = np.random.default_rng((self._seed, tick)).integers(0, NOISE_BANK, (height,))
        responsivity = np.float32(0 if self._sensor.blank else self.responsivity)
        noise = np.float32(0 if self._sensor.blank else self._sensor.noise)
        return _digitise(
            radiance, glare, _imperfections(width, height), starts, responsivity, noise
        )

    def apply_gain(self, counts: Counts) -> tuple[Pixels, float, float]:
        """Return 8-bit grey levels, and the counts that became black and white.

        Between the two, grey rises as the square root, so that a flare leaves something to see.
        """
        step = max(1, round(math.sqrt(counts.size) / 64))
        sample = np.sort(counts[step // 2 :: step, step // 2 :: step], axis=None)
        low, high = (float(sample[int(share * sample.size)]) for share in GAIN_PERCENTILES)
        black = max(min(low, FULL_COUNTS - self._narrowest) - BLACK_MARGIN * self._narrowest, 0.0)
        white = max(high, black + self._narrowest)
        return _stretch(counts, np.float32(black), np.float32(white)), black, white
