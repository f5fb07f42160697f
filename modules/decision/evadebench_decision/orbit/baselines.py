"""Guidance for target and defender without learning."""

from collections.abc import Callable

import numpy as np

from evadebench_configs.support.compiled import compiled
from evadebench_configs.orbit import OrbitScenario
from evadebench_decision.engagement import Doubles, Floats, Policy
from evadebench_decision.orbit import tracking
from evadebench_decision.orbit.dynamics import sign


@compiled
def _bang_bang(
    memory: Doubles, observation: Floats, filtered: bool, track: Floats
) -> tuple[float, float]:
    tracking.update(memory, observation, filtered, track)
    return -sign(track[2]), sign(track[3]) if track[1] > 0 else 0.0


def _sogl(scenario: OrbitScenario, filtered: bool) -> Policy:
    """Eq. 61: the target widens its zero-effort miss and the defender closes its."""
    memory, track = tracking.new_filter(scenario), np.empty(len(tracking.TRACK_NAMES), np.float32)
    return lambda observation: _bang_bang(memory, observation, filtered, track)


BASELINES: dict[str, Callable[[OrbitScenario, np.random.Generator], Policy]] = {
    "none": lambda _scenario, _random: lambda _observation: (0.0, 0.0),
    "sogl": lambda scenario, _: _sogl(scenario, filtered=False),
    "sogl-filtered": lambda scenario, _: _sogl(scenario, filtered=True),
}
