"""What target and defender make of their observations: a Kalman filter, and zero-effort misses.

They know their own lags and their sensor's noise. Of the interceptor they assume the paper's 8 g
and 0.02 s, whatever it really has.
"""

import numpy as np

from evadebench_configs.orbit import CLOSING_SPEED, OrbitScenario
from evadebench_configs.support.compiled import compiled
from evadebench_decision.orbit.dynamics import ACCELERATION, POSITION, VELOCITY, zero_effort_miss
from evadebench_decision.orbit.observations import TIME_INDEX, motion_index, x_index
from evadebench_decision.orbit.players import DEFENDER, INTERCEPTOR, TARGET
from evadebench_decision.simulation import GRAVITY, Doubles, Floats, Record, Records

ASSUMED_LIMIT = 8 * GRAVITY  # [m/s2]
ASSUMED_LAG = 0.02  # [s]
SMOOTHING = 0.3  # [s] over which the interceptor's acceleration is averaged
FIRST_VARIANCES = (1e8, 1e4, 1e4)  # of position, velocity and acceleration, before any observation
LEAST_VARIANCE = 1e-6  # of an observation, so that a perfect sensor divides nothing by 0
# No game comes near these. Whatever it is shown, they keep the filter's output within float32.
LARGEST_OBSERVATION = np.float32(1e9)
LARGEST_MEMORY = 1e20

# A track is what the filter gives out.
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
# To each of these three, add TARGET or DEFENDER.
TIMES_TO_GO = TRACK_NAMES.index("target_time_to_go")
MISSES = TRACK_NAMES.index("target_zero_effort_miss")
ACCELERATIONS = TRACK_NAMES.index("target_acceleration")
DEFENDER_LIMIT = TRACK_NAMES.index("defender_limit")
POSITION_DEVIATION = TRACK_NAMES.index("position_deviation")
MEAN_ACCELERATION = TRACK_NAMES.index("interceptor_mean_acceleration")
CHATTER = TRACK_NAMES.index("interceptor_chatter")

# A filter's memory.
FILTER = np.dtype(
    [
        ("estimate", "f8", 3),  # the interceptor's motion
        ("covariance", "f8", (3, 3)),  # of that estimate's error
        ("noise", "f8", 3),  # the sensor's deviations [rad, m/s, m/s2]
        ("lags", "f8", 2),  # [s] of target and defender
        ("defender_limit", "f8"),  # [m/s2]
        ("time", "f8"),  # [s] of the last observation
        ("mean_acceleration", "f8"),  # [m/s2] of the interceptor, over SMOOTHING
        ("chatter", "f8"),  # [m/s2] by which its acceleration strays from that, on average
    ],
    align=True,
)


def new_filters(scenario: OrbitScenario, size: int) -> Records:
    """Return `size` FILTER records for a `scenario`, which have seen nothing."""
    noise = scenario.noise
    filters = np.zeros(size, FILTER)
    filters["covariance"] = np.diag(FIRST_VARIANCES)
    filters["noise"] = (noise.los, noise.velocity, noise.acceleration)
    filters["lags"] = (scenario.target.time_constant, scenario.defender.time_constant)
    filters["defender_limit"] = GRAVITY * scenario.defender.max_g
    return filters


@compiled
def _coast(motion: Doubles, elapsed: float) -> None:
    """Multiply three numbers, in place, by the transition matrix of a constant acceleration."""
    motion[POSITION] += elapsed * (motion[VELOCITY] + elapsed / 2 * motion[ACCELERATION])
    motion[VELOCITY] += elapsed * motion[ACCELERATION]


@compiled
def _predict(memory: Record, elapsed: float) -> None:
    """Carry the estimate forward. The unknown command is a jerk, constant over the interval."""
    covariance = memory.covariance
    _coast(memory.estimate, elapsed)
    for row in range(3):
        _coast(covariance[row], elapsed)
    for column in range(3):
        _coast(covariance[:, column], elapsed)
    swing = ASSUMED_LIMIT * min(elapsed / ASSUMED_LAG, 1.5)  # [m/s2] that it may have changed by
    effect = (elapsed * elapsed / 6, elapsed / 2, 1.0)  # of that change, on each part of the motion
    for row in range(3):
        for column in range(3):
            covariance[row, column] += swing**2 * effect[row] * effect[column]
    # A lag bends the acceleration away from a straight line.
    bend = swing * elapsed * min(elapsed / ASSUMED_LAG, 6.0) / 12  # [m/s]
    covariance[VELOCITY, VELOCITY] += bend**2


@compiled
def _correct(memory: Record, order: int, measured: float, variance: float) -> None:
    """Take in a measurement of one part of the motion, whose error has a variance."""
    covariance = memory.covariance
    innovation = measured - memory.estimate[order]
    innovation_variance = covariance[order, order] + variance
    with_measured = (covariance[0, order], covariance[1, order], covariance[2, order])
    for row in range(3):
        gain = with_measured[row] / innovation_variance
        memory.estimate[row] += gain * innovation
        for column in range(3):
            explained = with_measured[row] * with_measured[column] / innovation_variance
            covariance[row, column] -= explained


@compiled
def _observed(observation: Floats, index: int) -> np.float32:
    return np.float32(min(max(observation[index], -LARGEST_OBSERVATION), LARGEST_OBSERVATION))


@compiled
def _observed_motion(observation: Floats, player: int) -> tuple[np.float64, np.float64, np.float64]:
    return (
        np.float64(_observed(observation, motion_index(player, POSITION))),
        np.float64(_observed(observation, motion_index(player, VELOCITY))),
        np.float64(_observed(observation, motion_index(player, ACCELERATION))),
    )


@compiled
def _range_from(observation: Floats, player: int) -> np.float64:
    """Return how far [m] the interceptor is ahead of a player, along x."""
    interceptor_x = _observed(observation, x_index(INTERCEPTOR))
    return np.float64(interceptor_x - _observed(observation, x_index(player)))


@compiled
def _believe(memory: Record, observation: Floats) -> None:
    measured = _observed_motion(observation, INTERCEPTOR)
    for order in range(3):
        memory.estimate[order] = measured[order]


@compiled
def _has_diverged(memory: Record) -> bool:
    for row in range(3):
        if not abs(memory.estimate[row]) < LARGEST_MEMORY:  # A NaN is not less than anything.
            return True
        for column in range(3):
            if not abs(memory.covariance[row, column]) < LARGEST_MEMORY:
                return True
    return False


@compiled
def _filter(memory: Record, observation: Floats, elapsed: float) -> None:
    """Take one step of the Kalman filter. If that makes it diverge, start it again."""
    _predict(memory, elapsed)
    measured = _observed_motion(observation, INTERCEPTOR)
    for order in range(3):
        deviation = memory.noise[order]
        if order == POSITION:  # Its noise is an angle.
            deviation *= _range_from(observation, TARGET)
        _correct(memory, order, measured[order], deviation**2 + LEAST_VARIANCE)
    if _has_diverged(memory):
        _believe(memory, observation)
        memory.covariance[:] = 0.0
        for order in range(3):
            memory.covariance[order, order] = FIRST_VARIANCES[order]


@compiled
def _smooth_acceleration(memory: Record, elapsed: float) -> None:
    share = min(elapsed / SMOOTHING, 1.0)
    acceleration = memory.estimate[ACCELERATION]
    memory.mean_acceleration += share * (acceleration - memory.mean_acceleration)
    memory.chatter += share * (abs(acceleration - memory.mean_acceleration) - memory.chatter)


@compiled
def _write_track(memory: Record, observation: Floats, track: Floats) -> None:
    estimate = memory.estimate
    interceptor = (estimate[POSITION], estimate[VELOCITY], estimate[ACCELERATION])
    for player in (TARGET, DEFENDER):
        motion = _observed_motion(observation, player)
        time_to_go = _range_from(observation, player) / CLOSING_SPEED
        miss = zero_effort_miss(interceptor, ASSUMED_LAG, motion, memory.lags[player], time_to_go)
        track[TIMES_TO_GO + player] = time_to_go
        track[MISSES + player] = miss
        track[ACCELERATIONS + player] = motion[ACCELERATION]
    track[DEFENDER_LIMIT] = memory.defender_limit
    track[POSITION_DEVIATION] = np.sqrt(max(memory.covariance[POSITION, POSITION], 0.0))
    track[MEAN_ACCELERATION] = memory.mean_acceleration
    track[CHATTER] = memory.chatter


@compiled
def update(memory: Record, observation: Floats, filtered: bool, track: Floats) -> None:
    """Take in one observation. The track is finite for any finite observations, in any order.

    Args:
        memory: A FILTER record, as from `new_filters`. It is updated.
        observation: The game's 13 numbers.
        filtered: Whether to filter the interceptor's motion, or simply to believe it.
        track: Where TRACK_NAMES are written.
    """
    time = _observed(observation, TIME_INDEX)
    elapsed = max(time - memory.time, 0.0)
    memory.time = time
    if filtered:
        _filter(memory, observation, elapsed)
    else:
        _believe(memory, observation)
    _smooth_acceleration(memory, elapsed)
    _write_track(memory, observation, track)
