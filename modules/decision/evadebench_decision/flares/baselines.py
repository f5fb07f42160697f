"""Scripts that release flares without learning. They see the policy's observation and no more."""

import math
from collections.abc import Sequence

import numpy as np

from evadebench_configs.fields import MAX_RELEASE_SPEED
from evadebench_configs.flares import FlareScenario, Single
from evadebench_configs.support.compiled import compiled
from evadebench_decision.flares.dynamics import along
from evadebench_decision.simulation import Doubles, Floats, Policy

RANDOM_WINDOW = 10.0  # [s] before the hit
HOLD = np.array((0.0, 0.0, 0.0, -1.0))


@compiled
def follow_script(script: Doubles, observation: Floats, action: Doubles) -> None:
    """Release from a range on, at an interval, unless the missile is already set to miss.

    A script is its start range, its velocity (along the line of sight, up, right), its count,
    interval and safe miss. Two more numbers start at 0, and are kept here: the flares that it has
    released, and those on board when it last asked to. A request that did nothing is not counted.
    """
    start_range, ahead, up, right, count, interval, safe_miss, released, before = script
    distance, elevation, azimuth, closing, rise, swing, left, quiet = observation
    released += left < before
    script[-2], script[-1] = released, 0
    action[:] = HOLD
    if distance >= start_range or released >= count:
        return
    crossing = distance * math.hypot(rise, swing * math.cos(elevation))
    miss = distance * crossing / max(math.hypot(crossing, closing), 1e-9)
    if released and (quiet < interval - 1e-3 or miss > safe_miss):  # Observations are float32.
        return
    script[-1] = left
    forward, upward = along(ahead, azimuth, elevation), along(up, azimuth, elevation + math.pi / 2)
    sideways = along(right, azimuth - math.pi / 2, 0.0)
    for axis in range(3):
        action[axis] = (forward[axis] + upward[axis] + sideways[axis]) / MAX_RELEASE_SPEED
    action[3] = 1.0


def new_script(
    start_range: float,
    velocity: Sequence[float],
    count: int = 1,
    interval: float = 0.0,
    safe_miss: float = math.inf,
) -> Doubles:
    """Return the numbers that `follow_script` takes, from the keys of a scenario's table."""
    return np.array((start_range, *velocity, count, interval, safe_miss, 0, 0), float)


def _scripted(tuning: Single) -> Policy:
    script, action = new_script(**tuning.model_dump()), np.empty(4)

    def policy(observation: Floats) -> Doubles:
        follow_script(script, observation, action)
        return action

    return policy


class RandomFlare:
    """One flare at full speed in a random direction, at a random moment before the hit."""

    def __init__(self, random: np.random.Generator) -> None:
        self._time_to_go = random.uniform(0, RANDOM_WINDOW)
        direction = random.standard_normal(3)
        self._action = np.append(direction / np.linalg.norm(direction), 1.0)

    def __call__(self, observation: Floats) -> Doubles:
        distance = float(observation[0])
        closing_speed = -float(observation[3])
        if distance > closing_speed * self._time_to_go:
            return HOLD
        action = self._action
        self._action = HOLD
        return action


def no_flares(scenario: FlareScenario, random: np.random.Generator) -> Policy:
    """Return the policy "none". Each of these takes a `scenario`, and its run's `random` draws."""
    return lambda observation: HOLD


def random_flare(scenario: FlareScenario, random: np.random.Generator) -> Policy:
    """Return the policy "random", for any `scenario`, with its moment drawn from `random`."""
    return RandomFlare(random)


def single(scenario: FlareScenario, random: np.random.Generator) -> Policy:
    """Return the policy "single", as the `scenario` tunes it. It needs nothing `random`."""
    return _scripted(scenario.single)


def timer(scenario: FlareScenario, random: np.random.Generator) -> Policy:
    """Return the policy "timer", as the `scenario` tunes it. It needs nothing `random`."""
    return _scripted(scenario.timer)


def feedback(scenario: FlareScenario, random: np.random.Generator) -> Policy:
    """Return the policy "feedback", as the `scenario` tunes it. It needs nothing `random`."""
    return _scripted(scenario.feedback)
