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
    """Return the share of a blackbody's emission below some wavelength.

    Planck's law integrates term by term to this series; terms fall as exp(-n x).

    Args:
        wavelength_temperature: That wavelength times the body's temperature [um K].
    """
    x = SECOND_RADIATION_CONSTANT / wavelength_temperature
    n = np.arange(1.0, 2 + 40 / x)
    terms = np.exp(-n * x) / n * (x**3 + 3 * x**2 / n + 6 * x / n**2 + 6 / n**3)
    return float(15 / math.pi**4 * terms.sum())


@lru_cache(maxsize=1024)
def band_radiance(temperature: float, band: Band) -> float:
    """Return the radiance [W/m2/sr] of a blackbody at a `temperature` [K] in a `band` [um]."""
    shortest, longest = band
    share = fraction_below(longest * temperature) - fraction_below(shortest * temperature)
    return STEFAN_BOLTZMANN * temperature**4 / math.pi * share


def transmittance(distance: float) -> float:
    """Return the share of light that crosses a `distance` [m] of air (Beer and Lambert)."""
    return math.exp(-EXTINCTION * distance)


def through_air(radiance: Doubles, distance: float, band: Band) -> Doubles:
    """Return a radiance as it is seen from afar: the air emits what it absorbs.

    Args:
        radiance: At the source [W/m2/sr].
        distance: From there to the camera [m].
        band: The wavelengths that the camera sees [um].
    """
    kept = transmittance(distance)
    return kept * radiance + (1 - kept) * band_radiance(AIR_TEMPERATURE, band)
