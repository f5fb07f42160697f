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
BLACK_QUANTILE = 0.01  # of a frame's counts
WHITE_QUANTILE = 0.995
BLACK_MARGIN = 0.06  # of the narrowest window, left under the darkest pixels
GLARE_SHARE = 0.3  # of a flare's light, scattered by the optics
GLARE_CORE = 0.024  # of the frame's width
READ_NOISE = 22.0  # [counts]
SHOT_VARIANCE = 0.05  # [counts2 for each count]
PIXEL_GAIN_SPREAD = 0.004
COLUMN_OFFSET_SPREAD = 10.0  # [counts]
NOISE_BANK = 1 << 17  # places from which a row may read its normal numbers

_ZERO = np.float32(0)
_HALF = np.float32(0.5)  # Added before a number is cut to an integer, it rounds it.
_ONE = np.float32(1)


@compiled
def glare_at(distance_squared: float, energy: float, width: int) -> float:
    """Return the radiance that a point source scatters to some distance from its image.

    The profile falls as the cube of the distance, and sums to GLARE_SHARE of the energy.

    Args:
        distance_squared: The square of that distance [pixels2].
        energy: The source's radiance, summed over all pixels [W/m2/sr].
        width: Of the frame [pixels].
    """
    core = GLARE_CORE * width
    spread = distance_squared + core * core
    return GLARE_SHARE * energy * core / (2 * math.pi) / (spread * math.sqrt(spread))


@compiled
def scatter(sources: Doubles, shape: tuple[int, int], width: int, height: int) -> Image:
    """Return the glare [W/m2/sr] of some bright sources, on a coarse grid that spans the frame.

    Args:
        sources: A row for each, as `project_puffs` gives them.
        shape: The grid's rows and columns.
        width: Of the frame [pixels].
        height: Of the frame [pixels].
    """
    rows, columns = shape
    grid = np.zeros(shape, np.float32)
    for x, y, _, energy, _ in sources:
        for row in range(rows):
            down = (row + 0.5) * height / rows - y
            for column in range(columns):
                across = (column + 0.5) * (width / columns) - x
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
    """Return a frame's counts. Every number here is float32, so that the loop vectorises well."""
    gain_errors, offsets, bank = imperfections
    height, width = radiance.shape
    counts = np.empty((height, width), np.uint16)
    read_variance = np.float32(READ_NOISE**2)
    shot_variance = np.float32(SHOT_VARIANCE)
    wide_glare = widen(glare, width)
    for row in range(height):
        above, below, share = neighbours(row, height, len(wide_glare))
        upper = wide_glare[above]
        lower = wide_glare[below]
        normal = bank[starts[row] :]
        for column in range(width):
            veil = upper[column] + share * (lower[column] - upper[column])
            signal = (radiance[row, column] + veil) * responsivity
            fixed_pattern = signal * gain_errors[row, column] + offsets[column]
            temporal = normal[column] * np.sqrt(read_variance + shot_variance * abs(signal))
            level = signal + noise * (fixed_pattern + temporal) + _HALF
            counts[row, column] = np.int32(min(max(level, _ZERO), np.float32(FULL_COUNTS)))
    return counts


@compiled
def _stretch(counts: Counts, black: np.float32, white: np.float32) -> Pixels:
    pixels = np.empty(counts.shape, np.uint8)
    gain = _ONE / (white - black)
    for row in range(counts.shape[0]):
        for column in range(counts.shape[1]):
            share = (np.float32(counts[row, column]) - black) * gain
            share = min(max(share, _ZERO), _ONE)
            pixels[row, column] = np.int32(np.float32(255) * np.sqrt(share) + _HALF)
    return pixels


class FocalPlane:
    """The detector array of one sensor, with its electronics.

    Attributes:
        responsivity: The counts for each W/m2/sr.
    """

    def __init__(self, sensor: Sensor, seed: int) -> None:
        """Calibrate a `sensor` for its band. A run's `seed` keys the noise of its frames."""
        self._sensor = sensor
        self._seed = seed
        self.responsivity = FULL_COUNTS / band_radiance(SATURATION_TEMPERATURE, sensor.band)
        cool, warm = (band_radiance(kelvin, sensor.band) for kelvin in NARROWEST_WINDOW)
        self._narrowest = max((warm - cool) * self.responsivity, 255.0)  # [counts]

    def digitise(self, radiance: Image, glare: Image, tick: int) -> Counts:
        """Return a frame as 16-bit counts.

        Drawing a normal number for each pixel would cost more than all the rest of a frame, so
        each row reads a bank of them from a place drawn for this seed and tick.

        Args:
            radiance: At each pixel [W/m2/sr].
            glare: To add to that, on a coarse grid [W/m2/sr].
            tick: Chooses the noise.
        """
        height, width = radiance.shape
        starts = np.random.default_rng((self._seed, tick)).integers(0, NOISE_BANK, (height,))
        if self._sensor.blank:
            responsivity = _ZERO
            noise = _ZERO
        else:
            responsivity = np.float32(self.responsivity)
            noise = np.float32(self._sensor.noise)
        imperfections = _imperfections(width, height)
        return _digitise(radiance, glare, imperfections, starts, responsivity, noise)

    def apply_gain(self, counts: Counts) -> tuple[Pixels, float, float]:
        """Return a frame's `counts` as 8-bit greys, and the counts that became black and white.

        Between the two, grey rises as the square root, so that a flare leaves something to see.
        """
        step = max(1, round(math.sqrt(counts.size) / 64))  # It samples about 64 by 64 pixels.
        sample = counts[step // 2 :: step, step // 2 :: step]
        sample = np.sort(sample.astype(np.int32), axis=None)  # 16 bits sort slower on AVX2.
        dark = float(sample[int(BLACK_QUANTILE * sample.size)])
        bright = float(sample[int(WHITE_QUANTILE * sample.size)])
        dark = min(dark, FULL_COUNTS - self._narrowest)
        black = max(dark - BLACK_MARGIN * self._narrowest, 0.0)
        white = max(bright, black + self._narrowest)
        return _stretch(counts, np.float32(black), np.float32(white)), black, white
