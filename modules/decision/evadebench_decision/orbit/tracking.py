"""What target and defender make of their observations: a Kalman filter, and zero-effort misses.

They know their own lags and their sensor's noise. Of the interceptor they assume the paper's 8 g
and 0.02 s, whatever it really has.
"""

import numpy as np

from evadebench_configs.orbit import CLOSING_SPEED, OrbitScenario
from evadebench_configs.support.compiled import compiled
from evadebench_decision.orbit.dynamics import zero_effort_miss
from evadebench_decision.orbit.players import DEFENDER, INTERCEPTOR, TARGET
from evadebench_decision.simulation import GRAVITY, Doubles, Floats

ASSUMED_LIMIT, ASSUMED_LAG = 8 * GRAVITY, 0.02
SMOOTHING = 0.3  # [s] over which the interceptor's acceleration is averaged
FIRST_VARIANCES = (1e8, 1e4, 1e4)  # of position, velocity and acceleration, before any observation
# No game comes near these. Whatever it is shown, they keep the filter's output within float32.
LARGEST_OBSERVATION = np.float32(1e9)
LARGEST_MEMORY = 1e20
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
    memory[_COVARIANCE:_NOISE] = np.diag(FIRST_VARIANCES)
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
def _observed(observation: Floats, index: int) -> np.float32:
    return np.float32(min(max(observation[index], -LARGEST_OBSERVATION), LARGEST_OBSERVATION))


@compiled
def _believe(memory: Doubles, observation: Floats) -> None:
    for order in range(3):
        memory[_ESTIMATE, order] = _observed(observation, 4 + 3 * order + INTERCEPTOR)


@compiled
def _has_diverged(memory: Doubles) -> bool:
    for row in range(_NOISE):
        for column in range(3):
            if not abs(memory[row, column]) < LARGEST_MEMORY:
                return True
    return False


@compiled
def _filter(memory: Doubles, observation: Floats, elapsed: float) -> None:
    """Take one step of the Kalman filter. If that makes it diverge, start it again."""
    distance = _observed(observation, 1 + INTERCEPTOR) - _observed(observation, 1 + TARGET)
    _predict(memory, elapsed)
    for order in range(3):
        measured = _observed(observation, 4 + 3 * order + INTERCEPTOR)
        deviation = memory[_NOISE, order] * (distance if order == 0 else 1.0)
        _correct(memory, order, float(measured), deviation**2 + 1e-6)
    if _has_diverged(memory):
        _believe(memory, observation)
        memory[_COVARIANCE:_NOISE] = 0.0
        for order in range(3):
            memory[_COVARIANCE + order, order] = FIRST_VARIANCES[order]


@compiled
def update(memory: Doubles, observation: Floats, filtered: bool, track: Floats) -> None:
    """Take in one observation. The track is finite for any finite observations, in any order.

    Args:
        memory: From `new_filter`; it is updated.
        observation: The game's 13 numbers.
        filtered: Whether to filter the interceptor's motion, or simply to believe it.
        track: Where TRACK_NAMES are written.
    """
    history = memory[_HISTORY]
    time = _observed(observation, 0)
    elapsed = max(time - history[0], 0.0)
    history[0] = time
    if filtered:
        _filter(memory, observation, elapsed)
    else:
        _believe(memory, observation)
    estimate = (memory[_ESTIMATE, 0], memory[_ESTIMATE, 1], memory[_ESTIMATE, 2])
    for player in (TARGET, DEFENDER):
        own = (
            np.float64(_observed(observation, 4 + player)),
            np.float64(_observed(observation, 7 + player)),
            np.float64(_observed(observation, 10 + player)),
        )
        gap = _observed(observation, 1 + INTERCEPTOR) - _observed(observation, 1 + player)
        to_go = np.float64(gap) / CLOSING_SPEED
        track[player] = to_go
        track[2 + player] = zero_effort_miss(
            estimate, ASSUMED_LAG, own, memory[_OWN, player], to_go
        )
        track[4 + player] = own[2]
    track[6] = memory[_OWN, 2]
    track[7] = np.sqrt(max(memory[_COVARIANCE, 0], 0.0))
    share = min(elapsed / SMOOTHING, 1.0)
    history[1] += share * (estimate[2] - history[1])
    history[2] += share * (abs(estimate[2] - history[1]) - history[2])
    track[8] = history[1]
    track[9] = history[2]
