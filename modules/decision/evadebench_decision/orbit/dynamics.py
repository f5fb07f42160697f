"""The linear, planar model with first-order lags (Eq. 4 to 17), discretised exactly.

A player's motion is its position, velocity and acceleration along y.
"""

import math

from evadebench_configs.support.compiled import compiled

Motion = tuple[float, float, float]


@compiled
def reach(time: float, lag: float) -> float:
    """Return how fast [s] a command moves a zero-effort miss: lag * phi(time / lag) (Eq. 16)."""
    return time + lag * (math.expm1(-time / lag) if time < 40 * lag else -1.0)


@compiled
def reach_squared_integral(time: float, lag: float) -> float:
    """Return the integral of `reach` squared, from 0 to a time [s3]."""
    x = time / lag
    return lag**3 * (((x - 1) ** 3 + 1) / 3 - 2 * x * math.exp(-x) - math.expm1(-2 * x) / 2)


@compiled
def propagate(motion: Motion, command: float, lag: float, time: float) -> Motion:
    """Return a player's motion after holding a command [m/s2] for a time."""
    position, velocity, acceleration = motion
    excess, lever = acceleration - command, reach(time, lag)
    return (
        position + velocity * time + command * time * time / 2 + excess * lag * lever,
        velocity + command * time + excess * (time - lever),
        command + excess * (1 - (time - lever) / lag),
    )


@compiled
def zero_effort_miss(
    interceptor: Motion, its_lag: float, other: Motion, other_lag: float, time_to_go: float
) -> float:
    """Return by how much [m] the interceptor passes above another if neither steers (Eq. 15)."""
    ahead = max(time_to_go, 0.0)
    return (
        propagate(interceptor, 0.0, its_lag, ahead)[0] - propagate(other, 0.0, other_lag, ahead)[0]
    )


@compiled
def sign(value: float) -> float:
    """Return -1, 0 or 1."""
    return 1.0 * (value > 0) - 1.0 * (value < 0)
