"""The flare engagement's rewards. Each takes a step of a batch, and gives a number for each run."""

from typing import TYPE_CHECKING

import numpy as np

from evadebench_decision.pursuit import TIMEOUT

if TYPE_CHECKING:
    from evadebench_decision.simulation import Doubles
    from evadebench_decision.task import Transition

FLARES_LEFT = 6  # its index in an observation
FLARE_COST = 0.05  # in escapes
LONGEST_PAID_MISS = 1000.0  # [m]


def thrift(step: Transition) -> Doubles:
    """Pay 1 for an escape, and charge for each flare that the `step` released."""
    flares_left = step.next_observations[:, FLARES_LEFT]
    released = (step.observations[:, FLARES_LEFT] - flares_left).astype(np.float64)
    for_escape = step.succeeded.astype(np.float64)
    return np.asarray(for_escape - FLARE_COST * released)


def escape(step: Transition) -> Doubles:
    """Pay the bait paper's Eq. 10 alone: 100 in the `step` that ends in an escape."""
    return np.where(step.succeeded, 100.0, 0.0)


def paper(step: Transition) -> Doubles:
    """Pay the bait paper's Eq. 10 to 14, once, in the `step` of the closest approach."""
    has_passed = step.ended & (step.state["outcome"] != TIMEOUT)
    return np.where(has_passed, _for_ending(step) + _for_angles(step), 0.0)


def stepwise(step: Transition) -> Doubles:
    """Pay the bait paper's Eq. 10, 11 and 13 in the last `step`, and Eq. 12 in each other."""
    return np.where(step.ended, _for_ending(step), _for_angles(step))


def ending(step: Transition) -> Doubles:
    """Pay the bait paper's Eq. 10, 11 and 13 alone, in the last `step`."""
    return np.where(step.ended, _for_ending(step), 0.0)


def _for_ending(step: Transition) -> Doubles:
    runs = step.state
    for_escape = 100 + 0.01 * np.minimum(runs["miss"], LONGEST_PAID_MISS)
    for_outcome = np.where(step.succeeded, for_escape, -10)
    for_flares_left = 2 * (runs["capacity"] - runs["released"])
    return np.asarray(for_outcome + for_flares_left)


def _for_angles(step: Transition) -> Doubles:
    elevation = step.next_observations[:, 1]
    azimuth = step.next_observations[:, 2]
    return np.asarray(100 * np.exp(np.degrees(elevation + azimuth) / 180))
