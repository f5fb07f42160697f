"""The interceptor's four fixed guidance laws. It knows the true state."""

import numpy as np

from evadebench_configs.orbit import END_TIME
from evadebench_configs.support.compiled import compiled
from evadebench_decision.orbit.dynamics import reach, reach_squared_integral, sign
from evadebench_decision.orbit.players import DEFENDER, INTERCEPTOR, TARGET
from evadebench_decision.simulation import Record

LAWS = ("none", "square", "sogl", "lqogl")
NONE = LAWS.index("none")
SQUARE = LAWS.index("square")
SOGL = LAWS.index("sogl")
LQOGL = LAWS.index("lqogl")
SQUARE_PERIOD = 4.0  # [s]
# LQOGL's weights, each over its player's limit squared, so that they suit any limits.
DEFENDER_WEIGHT = 0.8  # omega 2 over omega 1
PURSUIT_WEIGHT = 1e-6  # [s3] xi 1; xi 2 is the same number of m2/s


@compiled
def _evasion_integral(time: float, lag: float, defender_lag: float) -> float:
    theirs = reach_squared_integral(time, defender_lag) / DEFENDER_WEIGHT
    return reach_squared_integral(time, lag) - theirs


def evasion_weight(lag: float, defender_lag: float) -> float:
    """Return the omega 1 [s3] that keeps the integral of Eq. 50 under a half, clear of its pole.

    Args:
        lag: Of the interceptor's acceleration [s].
        defender_lag: Of the defender's [s].
    """
    times = np.geomspace(1e-3, END_TIME, 200)
    largest = max(_evasion_integral(time, lag, defender_lag) for time in times)
    return max(1e-6, 2 * largest)


@compiled
def _linear_evasion(run: Record, time: float) -> float:
    """Return LQOGL's command [m/s2] that widens the miss of the defender, before any limit."""
    lag = run.lags[INTERCEPTOR]
    time_to_go = run.pass_time - time
    scale = run.evasion_weight - _evasion_integral(time_to_go, lag, run.lags[DEFENDER])
    return float(run.misses[DEFENDER] * reach(time_to_go, lag) / scale)


@compiled
def _linear_pursuit(run: Record, time: float) -> float:
    """Return LQOGL's command [m/s2] that closes the miss of the target, before any limit."""
    lag = run.lags[INTERCEPTOR]
    time_to_go = END_TIME - time
    limit_ratio = run.limits[TARGET] / run.limits[INTERCEPTOR]
    theirs = limit_ratio**2 * reach_squared_integral(time_to_go, run.lags[TARGET])
    scale = PURSUIT_WEIGHT + max(reach_squared_integral(time_to_go, lag) - theirs, 0.0)
    return float(-run.misses[TARGET] * reach(time_to_go, lag) / scale)


@compiled
def guide(run: Record, time: float) -> float:
    """Return the interceptor's command [m/s2] in a `run` at a `time` [s] (Eq. 49 to 52)."""
    limit = float(run.limits[INTERCEPTOR])
    if run.law == NONE or limit == 0:
        return 0.0
    if run.law == SQUARE:
        in_first_half = (time / SQUARE_PERIOD + run.phase) % 1 < 0.5
        return limit if in_first_half else -limit
    evading = time < run.pass_time and abs(run.misses[DEFENDER]) < run.switch_distance
    if run.law == SOGL:
        direction = sign(run.misses[DEFENDER]) if evading else -sign(run.misses[TARGET])
        return limit * direction
    wanted = _linear_evasion(run, time) if evading else _linear_pursuit(run, time)
    return min(max(wanted, -limit), limit)
