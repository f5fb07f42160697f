"""The spacecraft game's rewards. Each takes a step of a batch, and gives a number for each run."""

from typing import TYPE_CHECKING

import numpy as np

from evadebench_configs.orbit import END_TIME
from evadebench_decision.orbit.players import HIT_DISTANCE, INTERCEPTOR, TARGET

if TYPE_CHECKING:
    from evadebench_decision.simulation import Doubles, Records
    from evadebench_decision.task import Transition

# Eq. 43 to 46, whose values the paper does not give.
COARSE_SCALE = 100.0  # [m]; alpha, with which a step pays within about 1
FINE_SCALE = 0.1  # [m]; with this, the last metre of a miss is worth a third of the ending
SHAPING_POWER = 0.5
SHAPING_DISCOUNT = 0.99
ENDING_REWARD = 10.0


def margin(step: Transition) -> Doubles | float:
    """In the last `step`, pay 1 for an escape, and 0 to 1 for how far off the interceptor was left.

    A half is just as far as it can make up in the time left. Unlike the miss, which is 0 for every
    hit, this tells a near escape from a hopeless one.
    """
    if np.count_nonzero(step.ended) == 0:  # As in nearly every step; `any` is slower.
        return 0.0
    runs = step.state
    limits = runs["limits"]
    spare_acceleration = np.maximum(limits[:, INTERCEPTOR] - limits[:, TARGET], 0)
    time_left = END_TIME - runs["pass_time"]
    recoverable = spare_acceleration * time_left**2 / 2 + HIT_DISTANCE
    off_course = np.where(runs["killed"], 1.0, runs["lead"] / (runs["lead"] + recoverable))
    for_escape = np.where(step.succeeded, 1.0, 0.0)
    return np.where(step.ended, for_escape + off_course, 0.0)


def sparse(step: Transition) -> Doubles:
    """In the last `step`, pay for an escape or charge for a hit."""
    for_outcome = np.where(step.succeeded, ENDING_REWARD, -ENDING_REWARD)
    return np.where(step.ended, for_outcome, 0.0)


def shaped(step: Transition) -> Doubles:
    """Add to `sparse` the paper's shaping, by how the `step` moved both zero-effort misses."""
    return sparse(step) + _shaping(step, FINE_SCALE)


def paper(step: Transition) -> Doubles:
    """Do as `shaped` does for a `step`, with a shaping that is 32 times weaker."""
    return sparse(step) + _shaping(step, COARSE_SCALE)


def _shaping(step: Transition, scale: float) -> Doubles:
    before = _potential(step.previous_state, scale)
    return SHAPING_DISCOUNT * _potential(step.state, scale) - before


def _potential(runs: Records, scale: float) -> Doubles:
    """Return what is high when the interceptor is set to miss the target and meet the defender."""
    of_target, of_defender = (np.abs(runs["misses"].T) / scale) ** SHAPING_POWER
    return np.asarray(of_target - of_defender)
