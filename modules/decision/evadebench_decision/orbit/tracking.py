"""What target and defender make of their observations: a Kalman filter, and zero-effort misses.

They know their own lags and their sensor's noise. Of the interceptor they assume the paper's 8 g
and 0.02 s, whatever it really has.
"""

import numpy as np

from evadebench_configs.compiled import compiled
from evadebench_configs.orbit import OrbitScenario
from evadebench_decision.engagement import GRAVITY, Doubles, Floats
from evadebench_decision.orbit.dynamics import (
    CLOSING_SPEED,
    DEFENDER,
    INTERCEPTOR,
    TARGET,
    zero_effort_miss,
)

ASSUMED_LIMIT, ASSUMED_LAG = 8 * GRAVITY, 0.02
SMOOTHING = 0.3  # [s] over which the interceptor's acceleration is averaged
TRACK_NAMES = (
    "target_time_to_go",
    "defender_time_to_go",
    "target_zero_effort_miss",
    "defender_zero_effort_miss",
    "target_acceleration",
    "defender_acceleration",
    "defender_limit",
    "position_deviation",
    "interceptor_mean_acceleration",
    "interceptor_chatter",
)
# A filter's memory, as rows: its estimate, its covariance, then what it knows.
# The history is time, mean and chatter.
_ESTIMATE, _COVARIANCE, _NOISE, _OWN, _HISTORY, _GAIN = 0, 1, 4, 5, 6, 7


def new_filter(scenario: OrbitScenario) -> Doubles:
    """Return the memory of a filter that has seen nothing."""
    memory, noise, defender = np.zeros((8, 3)), scenario.noise, scenario.defender
    memory[_COVARIANCE:_NOISE] = np.diag((1e8, 1e4, 1e4))
    memory[_NOISE] = noise.los, noise.velocity, noise.acceleration
    memory[_OWN] = scenario.target.time_constant, defender.time_constant, GRAVITY * defender.max_g
    return memory


@compiled
def _predict(memory: Doubles, elapsed: float) -> None:
    """The unknown command is a jerk that is constant over the interval."""
    covariance = memory[_COVARIANCE:_NOISE]
    for row in range(4):  # The estimate, and the covariance from the right.
        memory[row, 0] += elapsed * (memory[row, 1] + elapsed / 2 * memory[row, 2])
        memory[row, 1] += elapsed * memory[row, 2]
    for column in range(3):
        covariance[0, column] += elapsed * (
            covariance[1, column] + elapsed / 2 * covariance[2, column]
        )
        covariance[1, column] += elapsed * covariance[2, column]
    swing = ASSUMED_LIMIT * min(elapsed / ASSUMED_LAG, 1.5)
    effect = (elapsed * elapsed / 6, elapsed / 2, 1.0)
    for row in range(3):
        for column in range(3):
            covariance[row, column] += swing**2 * effect[row] * effect[column]
    # A lag bends the acceleration away from a straight line.
    covariance[1, 1] += (swing * elapsed * min(elapsed / ASSUMED_LAG, 6.0) / 12) ** 2


@compiled
def _correct(memory: Doubles, order: int, measured: float, variance: float) -> None:
    covariance, column = memory[_COVARIANCE:_NOISE], memory[_GAIN]
    spread, surprise = covariance[order, order] + variance, measured - memory[_ESTIMATE, order]
    for row in range(3):
        column[row] = covariance[row, order]
    for row in range(3):
        memory[_ESTIMATE, row] += column[row] / spread * surprise
        for other in range(3):
            covariance[row, other] -= column[row] * column[other] / spread


@compiled
def update(memory: Doubles, observation: Floats, filtered: bool, track: Floats) -> None:
    """Take in one observation, and write TRACK_NAMES. Unfiltered, it is simply believed."""
    distance = observation[1 + INTERCEPTOR] - observation[1 + TARGET]
    history = memory[_HISTORY]
    elapsed, history[0] = observation[0] - history[0], observation[0]
    if filtered:
        _predict(memory, elapsed)
    for order in range(3):
        measured = observation[4 + 3 * order + INTERCEPTOR]
        deviation = memory[_NOISE, order] * (distance if order == 0 else 1.0)
        if filtered:
            _correct(memory, order, measured, deviation**2 + 1e-6)
        else:
            memory[_ESTIMATE, order] = measured
    estimate = (memory[_ESTIMATE, 0], memory[_ESTIMATE, 1], memory[_ESTIMATE, 2])
    for player in (TARGET, DEFENDER):
        own = (
            np.float64(observation[4 + player]),
            np.float64(observation[7 + player]),
            np.float64(observation[10 + player]),
        )
        track[player] = to_go = (observation[3] - observation[1 + player]) / CLOSING_SPEED
        track[2 + player] = zero_effort_miss(
            estimate, ASSUMED_LAG, own, memory[_OWN, player], to_go
        )
        track[4 + player] = own[2]
    track[6], track[7] = memory[_OWN, 2], np.sqrt(max(memory[_COVARIANCE, 0], 0.0))
    share = min(elapsed / SMOOTHING, 1.0)
    history[1] += share * (estimate[2] - history[1])
    history[2] += share * (abs(estimate[2] - history[1]) - history[2])
    track[8], track[9] = history[1], history[2]
