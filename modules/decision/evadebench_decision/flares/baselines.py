"""Scripts that release flares without learning. They see the policy's observation and no more."""

import math
from collections.abc import Sequence

import numpy as np

from evadebench_configs.fields import MAX_RELEASE_SPEED
from evadebench_configs.flares import FlareScenario, Single
from evadebench_configs.support.compiled import compiled
from evadebench_decision.flares.dynamics import along
from evadebench_decision.simulation import Doubles, Floats, Policy, Record, Records

RANDOM_WINDOW = 10.0  # [s] before the hit
HOLD = np.array((0.0, 0.0, 0.0, -1.0))  # the action that releases nothing
_ROUNDING = 1e-3  # [s]; observations are float32

# A script's settings, which `new_script` describes, and then its memory of one run.
SCRIPT = np.dtype(
    [
        ("start_range", "f8"),
        ("velocity", "f8", 3),
        ("count", "i8"),
        ("interval", "f8"),
        ("safe_miss", "f8"),
        ("released", "i8"),
        ("left_at_request", "f8"),  # flares on board, if its last action asked for one; else 0
    ],
    align=True,
)


def new_script(
    start_range: float,
    velocity: Sequence[float],
    count: int = 1,
    interval: float = 0.0,
    safe_miss: float = math.inf,
) -> Record:
    """Return a SCRIPT record that has released nothing yet.

    Args:
        start_range: The first flare leaves once the range is under this [m].
        velocity: Along the line of sight (away from the missile), up, and to its right [m/s].
        count: The most flares to release.
        interval: The least time between flares [s].
        safe_miss: After the first flare, hold while the missile is set to miss by more [m].
    """
    return np.array([(start_range, velocity, count, interval, safe_miss, 0, 0)], SCRIPT)[0]


@compiled
def restart_script(script: Record) -> None:
    """Make a `script` forget its last run."""
    script.released = 0
    script.left_at_request = 0


@compiled
def follow_script(script: Record, observation: Floats, action: Doubles) -> None:
    """Release from a range on, at an interval, unless the missile is already set to miss.

    Args:
        script: From `new_script`. It counts its flares, but not a request that did nothing.
        observation: The engagement's eight numbers.
        action: Where the four numbers of the answer are written.
    """
    distance, elevation, azimuth, range_rate = observation[:4]
    elevation_rate, azimuth_rate, flares_left, time_since_release = observation[4:]
    if flares_left < script.left_at_request:
        script.released += 1
    script.left_at_request = 0
    action[:] = HOLD
    if distance >= script.start_range or script.released >= script.count:
        return
    if script.released > 0:
        crossing_speed = distance * math.hypot(elevation_rate, azimuth_rate * math.cos(elevation))
        miss = distance * crossing_speed / max(math.hypot(crossing_speed, range_rate), 1e-9)
        if time_since_release < script.interval - _ROUNDING or miss > script.safe_miss:
            return
    script.left_at_request = flares_left
    forward = along(script.velocity[0], azimuth, elevation)
    upward = along(script.velocity[1], azimuth, elevation + math.pi / 2)
    rightward = along(script.velocity[2], azimuth - math.pi / 2, 0.0)
    for axis in range(3):
        action[axis] = (forward[axis] + upward[axis] + rightward[axis]) / MAX_RELEASE_SPEED
    action[3] = 1.0  # The gate.


@compiled
def _follow_first(scripts: Records, observation: Floats, action: Doubles) -> None:
    """Python passes an array to compiled code much faster than a lone record."""
    follow_script(scripts[0], observation, action)


def _scripted(tuning: Single) -> Policy:
    scripts = np.array([new_script(**tuning.model_dump())])
    action = np.empty_like(HOLD)

    def policy(observation: Floats) -> Doubles:
        _follow_first(scripts, observation, action)
        return action

    return policy


class RandomFlare:
    """One flare at full speed in a random direction, at a random moment before the hit."""

    def __init__(self, random: np.random.Generator) -> None:
        """Draw the moment and the direction from a run's `random` numbers."""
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


def held(action: Doubles) -> Doubles:
    """Return what follows an `action` until the next decision. A release is not repeated."""
    return HOLD.copy()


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
