"""Scripts that release flares without learning. They see the policy's observation and no more."""

import math
from collections.abc import Callable

import numpy as np

from evadebench_configs.fields import MAX_RELEASE_SPEED
from evadebench_configs.flares import FlareScenario, Single
from evadebench_decision.engagement import Doubles, Floats, Policy

RANDOM_WINDOW = 10.0  # [s] before the hit
HOLD = np.array((0.0, 0.0, 0.0, -1.0))


def sight_axes(elevation: float, azimuth: float) -> Doubles:
    """Return the rows along the line of sight, up, and to the missile's right."""
    cos_e, sin_e = math.cos(elevation), math.sin(elevation)
    cos_a, sin_a = math.cos(azimuth), math.sin(azimuth)
    return np.array(
        (
            (cos_e * cos_a, sin_e, -cos_e * sin_a),
            (-sin_e * cos_a, cos_e, sin_e * sin_a),
            (sin_a, 0.0, cos_a),
        )
    )


class Script:
    """Release from a range on, at an interval, unless the missile is already set to miss."""

    def __init__(
        self, start: Single, count: int = 1, interval: float = 0, safe_miss: float = math.inf
    ) -> None:
        self._start, self._left = start, count
        self._interval, self._safe_miss = interval - 1e-3, safe_miss  # Observations are float32.
        self._begun = False

    def __call__(self, observation: Floats) -> Doubles:
        distance, elevation, azimuth, closing, rise, swing, _, quiet = observation.tolist()
        if distance >= self._start.start_range or not self._left:
            return HOLD
        if self._begun:
            crossing = distance * math.hypot(rise, swing * math.cos(elevation))
            miss = distance * crossing / max(math.hypot(crossing, closing), 1e-9)
            if quiet < self._interval or miss > self._safe_miss:
                return HOLD
        self._left, self._begun = self._left - 1, True
        velocity = np.dot(self._start.velocity, sight_axes(elevation, azimuth))
        return np.append(velocity / MAX_RELEASE_SPEED, 1.0)


class RandomFlare:
    """One flare at full speed in a random direction, at a random moment before the hit."""

    def __init__(self, random: np.random.Generator) -> None:
        self._time_to_go = random.uniform(0, RANDOM_WINDOW)
        direction = random.standard_normal(3)
        self._action = np.append(direction / np.linalg.norm(direction), 1.0)

    def __call__(self, observation: Floats) -> Doubles:
        if observation[0] > -observation[3] * self._time_to_go:
            return HOLD
        action, self._action = self._action, HOLD
        return action


def _feedback(scenario: FlareScenario, _: np.random.Generator) -> Policy:
    tuning = scenario.feedback
    return Script(tuning, tuning.count, tuning.interval, tuning.safe_miss)


BASELINES: dict[str, Callable[[FlareScenario, np.random.Generator], Policy]] = {
    "none": lambda _scenario, _random: lambda _observation: HOLD,
    "random": lambda _, random: RandomFlare(random),
    "single": lambda scenario, _: Script(scenario.single),
    "timer": lambda scenario, _: Script(scenario.timer, scenario.timer.count, scenario.timer.interval),
    "feedback": _feedback,
}
