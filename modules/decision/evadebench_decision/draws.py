"""Random numbers keyed by seed, consumer and index, so that no draw depends on another."""

import math

import numpy as np

from evadebench_configs.support.compiled import compiled

# Consumers. The numbers are part of every digest.
START = 0  # where a run begins
JITTER = 1  # of the missile's camera
CHOICE = 2  # between the aircraft and a flare
BURN = 3  # how long a flare lasts
POLICY = 4
OBSERVATION = 5  # a sensor's noise
LATENCY = 6  # of a decision


@compiled
def _mix(bits: np.uint64) -> np.uint64:
    """One round of SplitMix64."""
    bits += np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled
def uniform(seed: int, consumer: int, index: int, low: float, high: float) -> float:
    """Return a number that is drawn evenly from an interval.

    Args:
        seed: The run's.
        consumer: What the number is for: one of this module's constants.
        index: Which of that consumer's draws this is. The same three keys give the same draw.
        low: The least that it can be.
        high: What it stays under.
    """
    bits = _mix(_mix(_mix(np.uint64(seed)) ^ np.uint64(consumer)) ^ np.uint64(index))
    share = float(bits >> np.uint64(11)) / 2.0**53  # A double holds 53 bits.
    return low + (high - low) * share


@compiled
def normal(seed: int, consumer: int, index: int) -> float:
    """Return a standard normal number for a `seed`, `consumer` and `index`, as `uniform` has them.

    This is the Box-Muller transform of two uniform draws.
    """
    radius = math.sqrt(-2 * math.log(1 - uniform(seed, consumer, 2 * index, 0.0, 1.0)))
    angle = uniform(seed, consumer, 2 * index + 1, 0.0, 2 * math.pi)
    return radius * math.cos(angle)


def for_policy(seed: int) -> np.random.Generator:
    """Return the generator that the policy of the run with this `seed` is given."""
    return np.random.default_rng((seed, POLICY))
