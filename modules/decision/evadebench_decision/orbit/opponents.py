"""The interceptor's four fixed guidance laws. It knows the true state."""

import numpy as np

from evadebench_configs.orbit import END_TIME
from evadebench_configs.support.compiled import compiled
from evadebench_decision.orbit.dynamics import reach, reach_squared_integral, sign
from evadebench_decision.orbit.players import DEFENDER, INTERCEPTOR, TARGET
from evadebench_decision.simulation import Record

LAWS = ("none", "square", "sogl", "lqogl")
NONE, SQUARE, SOGL, LQOGL = range(4)
SQUARE_PERIOD = 4.0  # [s]
# LQOGL's weights, each over its player's limit squared, so that they suit any limits.
DEFENDER_WEIGHT = 0.8  # omega 2 over omega 1
PURSUIT_WEIGHT = 1e-6  # [s3] xi 1; xi 2 is the same number of m2/s


@compiled
def _evasion_integral(time: float, lag: float, defender_lag: float) -> float:
    theirs = reach_squared_integral(time, defender_lag) / DEFENDER_WEIGHT
    return reach_squared_integral(time, lag) - theirs


def evasion_weight(lag: float, defender_lag: float) -> float:
    """Return the omega 1 [s3] that keeps the integral of Eq. 50 under a half, clear of its pole."""
    times = np.geomspace(1e-3, END_TIME, 200)
    return max(1e-6, *(2 * _evasion_integral(time, lag, defender_lag) for time in times))


@compiled
def guide(run: Record, time: float, target_miss: float, defender_miss: float) -> float:
    """Return the interceptor's command [m/s2], given both zero-effort misses (Eq. 49 to 52)."""
    most, lag = run.limits[INTERCEPTOR], run.lags[INTERCEPTOR]
    evading = time < run.pass_time and abs(defender_miss) < run.switch_distance
    if run.law == NONE or most == 0:
        return 0.0
    if run.law == SQUARE:
        return float(most if (time / SQUARE_PERIOD + run.phase) % 1 < 0.5 else -most)
    if run.law == SOGL:
        return float(most * (sign(defender_miss) if evading else -sign(target_miss)))
    if evading:
        to_go = run.pass_time - time
        scale = run.evasion_weight - _evasion_integral(to_go, lag, run.lags[DEFENDER])
        wanted = defender_miss * reach(to_go, lag) / scale
    else:
        to_go = END_TIME - time
        theirs = (run.limits[TARGET] / most) ** 2 * reach_squared_integral(to_go, run.lags[TARGET])
        scale = PURSUIT_WEIGHT + max(reach_squared_integral(to_go, lag) - theirs, 0.0)
        wanted = -target_miss * reach(to_go, lag) / scale
    return float(min(max(wanted, -most), most))
