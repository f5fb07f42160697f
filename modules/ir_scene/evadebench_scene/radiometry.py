"""Blackbody radiance in a band, and its loss through the air."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
Image = NDArray[np.float32]
Band = tuple[float, float]  # shortest and longest wavelength [um]

STEFAN_BOLTZMANN = 5.670374419e-8  # [W/m2/K4]
SECOND_RADIATION_CONSTANT = 14387.768775  # [um K]
AIR_TEMPERATURE = 285.0  # [K]
EXTINCTION = 4e-5  # [1/m], the same at every height and wavelength


def fraction_below(wavelength_temperature: float) -> float:
    """Return the share of a blackbody's emission at wavelengths under a given product [um K].

    Planck's law integrates term by term to this series; terms fall as exp(-n x).
    """
    x = SECOND_RADIATION_CONSTANT / wavelength_temperature
    n = np.arange(1.0, 2 + 40 / x)
    terms = np.exp(-n * x) / n * (x**3 + 3 * x**2 / n + 6 * x / n**2 + 6 / n**3)
    return float(15 / math.pi**4 * terms.sum())


@lru_cache(maxsize=1024)
def band_radiance(temperature: float, band: Band) -> float:
    """Return the radiance [W/m2/sr] of a blackbody at a temperature [K] within a band."""
    share = fraction_below(band[1] * temperature) - fraction_below(band[0] * temperature)
    return STEFAN_BOLTZMANN * temperature**4 / math.pi * share


def transmittance(distance: float) -> float:
    """Return the share of light that crosses a distance [m] of air (Beer and Lambert)."""
    return math.exp(-EXTINCTION * distance)


def through_air(radiance: Doubles, distance: float, band: Band) -> Doubles:
    """Return radiance [W/m2/sr] as seen from a distance [m]: the air emits what it absorbs."""
    kept = transmittance(distance)
    return kept * radiance + (1 - kept) * band_radiance(AIR_TEMPERATURE, band)
