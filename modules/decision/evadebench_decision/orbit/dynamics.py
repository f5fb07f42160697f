"""The linear, planar model with first-order lags (Eq. 4 to 17), discretised exactly.

A player's motion is its position [m], velocity [m/s] and acceleration [m/s2] along y. Its lag is
the time constant [s] with which its acceleration follows its command.
"""

import math

from evadebench_configs.support.compiled import compiled

Motion = tuple[float, float, float]

# The parts of a motion. Each index is the order of that derivative of y.
POSITION = 0
VELOCITY = 1
ACCELERATION = 2

_SETTLED = 40  # lags, after which an exponential is lost in rounding


@compiled
def reach(time: float, lag: float) -> float:
    """Return how fast [s] a command moves a zero-effort miss: lag * phi(time / lag) (Eq. 16).

    Args:
        time: Left until the pass [s].
        lag: Of the player that gives the command [s].
    """
    if time < _SETTLED * lag:
        return time + lag * math.expm1(-time / lag)
    return time - lag


@compiled
def reach_squared_integral(time: float, lag: float) -> float:
    """Return the integral [s3] of `reach` squared, from 0 to a `time` [s], for a `lag` [s]."""
    x = time / lag
    return lag**3 * (((x - 1) ** 3 + 1) / 3 - 2 * x * math.exp(-x) - math.expm1(-2 * x) / 2)


@compiled
def propagate(motion: Motion, command: float, lag: float, time: float) -> Motion:
    """Return a player's motion some time later.

    Args:
        motion: Its present one.
        command: The acceleration that it asks for all the while [m/s2].
        lag: Of its acceleration [s].
        time: How much later [s].
    """
    position, velocity, acceleration = motion
    excess = acceleration - command  # It dies away with the lag.
    lever = reach(time, lag)
    return (
        position + velocity * time + command * time * time / 2 + excess * lag * lever,
        velocity + command * time + excess * (time - lever),
        command + excess * (1 - (time - lever) / lag),
    )


@compiled
def zero_effort_miss(
    interceptor: Motion, interceptor_lag: float, other: Motion, other_lag: float, time_to_go: float
) -> float:
    """Return by how much [m] the interceptor passes above another if neither steers (Eq. 15).

    Args:
        interceptor: Its present motion.
        interceptor_lag: Of its acceleration [s].
        other: The present motion of the target, or of the defender.
        other_lag: Of that one's acceleration [s].
        time_to_go: Until the two pass [s]. Once it is negative, the miss is their present offset.
    """
    ahead = max(time_to_go, 0.0)
    interceptor_then = propagate(interceptor, 0.0, interceptor_lag, ahead)
    other_then = propagate(other, 0.0, other_lag, ahead)
    return interceptor_then[POSITION] - other_then[POSITION]


@compiled
def sign(value: float) -> float:
    """Return -1, 0 or 1, as a `value` is negative, zero or positive."""
    if value > 0:
        return 1.0
    if value < 0:
        return -1.0
    return 0.0
