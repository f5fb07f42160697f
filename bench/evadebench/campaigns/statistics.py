"""95% intervals."""

import math
from collections.abc import Sequence

import numpy as np

Z = 1.959963984540054
Interval = tuple[float, float]


def wilson(successes: float, trials: float) -> Interval:
    """Return Wilson's score interval for a rate. It stays honest at 0% and at 100%."""
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    half = Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4) / (trials + Z**2)
    return (centre - half if successes else 0.0), (centre + half if successes < trials else 1.0)


def student_quantile(freedom: int) -> float:
    """Return Student's 97.5% point. The angle atan(t / sqrt(n)) has the density cos^(n - 1)."""
    edges = np.linspace(0, math.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95, mass / mass[-1], edges[1:]))


def margin_of_mean(values: Sequence[float]) -> float:
    """Return half the width of Student's interval for a mean; 0 for one value."""
    if len(values) < 2:
        return 0.0
    return (
        student_quantile(len(values) - 1) * float(np.std(values, ddof=1)) / math.sqrt(len(values))
    )


def paired_interval(total: float, squares: float, pairs: int, other_margin: float = 0) -> Interval:
    """Return Agresti and Min's interval for a difference of rates on the same seeds.

    It takes the sums of the differences and of their squares, and any margin from another source.
    """
    size = pairs + 2
    half = math.hypot(Z * math.sqrt(squares + 1 - total**2 / size) / size, other_margin)
    return max(total / size - half, -1.0), min(total / size + half, 1.0)
