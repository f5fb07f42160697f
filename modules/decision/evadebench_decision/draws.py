"""Random numbers keyed by seed, consumer and index, so that no draw depends on another."""

import math

import numpy as np

from evadebench_configs.support.compiled import compiled

# Consumers. The numbers are part of every digest.
START, JITTER, CHOICE, BURN, POLICY, OBSERVATION = range(6)


@compiled
def _mix(bits: np.uint64) -> np.uint64:
    """One round of SplitMix64."""
    bits += np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled
def uniform(seed: int, consumer: int, index: int, low: float, high: float) -> float:
    """Return a number from low up to high."""
    bits = _mix(_mix(_mix(np.uint64(seed)) ^ np.uint64(consumer)) ^ np.uint64(index))
    return low + (high - low) * (float(bits >> np.uint64(11)) / 2.0**53)


@compiled
def normal(seed: int, consumer: int, index: int) -> float:
    """Return a standard normal number, by the Box-Muller transform."""
    radius = math.sqrt(-2 * math.log(1 - uniform(seed, consumer, 2 * index, 0.0, 1.0)))
    return radius * math.cos(uniform(seed, consumer, 2 * index + 1, 0.0, 2 * math.pi))
