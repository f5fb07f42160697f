"""95% intervals."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

Z = 1.959963984540054
MANY = 100_000  # values, beyond which Student's distribution is the normal one
Interval = tuple[float, float]


def wilson(successes: float, trials: float) -> Interval:
    """Return Wilson's score interval for `successes` in `trials`. It holds at 0% and 100% too."""
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    half = Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4) / (trials + Z**2)
    low = centre - half if successes > 0 else 0.0
    high = centre + half if successes < trials else 1.0
    return low, high


@lru_cache(maxsize=1000)
def student_quantile(freedom: int) -> float:
    """Return Student's 97.5% point for n degrees of `freedom`."""
    # The angle atan(t / sqrt(n)) has the density cos^(n - 1), which is summed here.
    edges = np.linspace(0, math.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95, mass / mass[-1], edges[1:]))


def margin_of_mean(values: Sequence[float]) -> float:
    """Return half the width of Student's interval for the mean of some `values`; 0 for one."""
    if len(values) < 2:
        return 0.0
    standard_error = float(np.std(values, ddof=1)) / math.sqrt(len(values))
    return student_quantile(len(values) - 1) * standard_error


def margin_of_sums(count: int, total: float, squares: float) -> float:
    """Do as `margin_of_mean` does for a `count` of values, given their `total` and `squares`."""
    if count < 2:
        return 0.0
    variance = max(squares - total**2 / count, 0.0) / (count - 1)
    quantile = student_quantile(count - 1) if count <= MANY else Z
    return quantile * math.sqrt(variance / count)


def paired_interval(total: float, squares: float, pairs: int, other_margin: float = 0) -> Interval:
    """Return Agresti and Min's interval for a difference of rates on the same seeds.

    Args:
        total: The sum of the seeds' differences, each from -1 to 1.
        squares: The sum of their squares.
        pairs: How many seeds there are.
        other_margin: Half an interval's width from another source of doubt, to be added in.
    """
    size = pairs + 2
    half = math.hypot(Z * math.sqrt(squares + 1 - total**2 / size) / size, other_margin)
    return max(total / size - half, -1.0), min(total / size + half, 1.0)
