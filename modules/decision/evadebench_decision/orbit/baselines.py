"""Guidance for target and defender without learning."""

from collections.abc import Sequence

import numpy as np

from evadebench_configs.orbit import OrbitScenario
from evadebench_configs.support.compiled import compiled
from evadebench_decision.orbit import tracking
from evadebench_decision.orbit.dynamics import sign
from evadebench_decision.orbit.players import DEFENDER, TARGET
from evadebench_decision.simulation import BatchPolicy, Doubles, Flags, Floats, Records

Generators = Sequence[np.random.Generator]  # one for each run


@compiled
def _bang_bang(
    filters: Records, observations: Floats, flying: Flags, filtered: bool, actions: Doubles
) -> None:
    """Eq. 61: the target widens its zero-effort miss, and the defender closes its own."""
    track = np.empty(len(tracking.TRACK_NAMES), np.float32)
    for run in range(len(filters)):
        if not flying[run]:
            continue
        tracking.update(filters[run], observations[run], filtered, track)
        actions[run, TARGET] = -sign(track[tracking.MISSES + TARGET])
        actions[run, DEFENDER] = 0.0
        if track[tracking.TIMES_TO_GO + DEFENDER] > 0:
            actions[run, DEFENDER] = sign(track[tracking.MISSES + DEFENDER])


def _sogl(scenario: OrbitScenario, size: int, filtered: bool) -> BatchPolicy:
    filters = tracking.new_filters(scenario, size)
    actions = np.zeros((size, 2))

    def policy(observations: Floats, flying: Flags) -> Doubles:
        _bang_bang(filters, observations, flying, filtered, actions)
        return actions

    return policy


def coast(scenario: OrbitScenario, randoms: Generators) -> BatchPolicy:
    """Return the policy "none". Each of these takes a `scenario`, and its runs' `randoms`."""
    actions = np.zeros((len(randoms), 2))
    return lambda observations, flying: actions


def sogl(scenario: OrbitScenario, randoms: Generators) -> BatchPolicy:
    """Return the paper's law for a `scenario`. It has no filter, and needs no `randoms`."""
    return _sogl(scenario, len(randoms), filtered=False)


def filtered_sogl(scenario: OrbitScenario, randoms: Generators) -> BatchPolicy:
    """Return that law behind a Kalman filter for the `scenario`'s noise. It needs no `randoms`."""
    return _sogl(scenario, len(randoms), filtered=True)
