"""Guidance for target and defender without learning."""

import numpy as np

from evadebench_configs.orbit import OrbitScenario
from evadebench_configs.support.compiled import compiled
from evadebench_decision.orbit import tracking
from evadebench_decision.orbit.dynamics import sign
from evadebench_decision.orbit.players import DEFENDER, TARGET
from evadebench_decision.simulation import Floats, Policy, Records


@compiled
def _bang_bang(
    filters: Records, observation: Floats, filtered: bool, track: Floats
) -> tuple[float, float]:
    """Eq. 61: the target widens its zero-effort miss, and the defender closes its own."""
    tracking.update(filters, observation, filtered, track)
    target = -sign(track[tracking.MISSES + TARGET])
    defender = 0.0
    if track[tracking.TIMES_TO_GO + DEFENDER] > 0:
        defender = sign(track[tracking.MISSES + DEFENDER])
    return target, defender


def _sogl(scenario: OrbitScenario, filtered: bool) -> Policy:
    filters = tracking.new_filter(scenario)
    track = np.empty(len(tracking.TRACK_NAMES), np.float32)
    return lambda observation: _bang_bang(filters, observation, filtered, track)


def coast(scenario: OrbitScenario, random: np.random.Generator) -> Policy:
    """Return the policy "none". Each of these takes a `scenario`, and its run's `random` draws."""
    return lambda observation: (0.0, 0.0)


def sogl(scenario: OrbitScenario, random: np.random.Generator) -> Policy:
    """Return the paper's law for a `scenario`. It has no filter, and nothing `random`."""
    return _sogl(scenario, filtered=False)


def filtered_sogl(scenario: OrbitScenario, random: np.random.Generator) -> Policy:
    """Return that law behind a Kalman filter for the `scenario`'s noise. It is not `random`."""
    return _sogl(scenario, filtered=True)
