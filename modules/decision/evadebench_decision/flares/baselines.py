"""Scripts that release flares without learning. They see the policy's observation and no more."""

import math
from collections.abc import Sequence

import numpy as np

from evadebench_configs.fields import MAX_RELEASE_SPEED
from evadebench_configs.flares import FlareScenario, Single
from evadebench_configs.support.compiled import compiled
from evadebench_decision.flares.dynamics import along
from evadebench_decision.simulation import BatchPolicy, Doubles, Flags, Floats, Record, Records

Generators = Sequence[np.random.Generator]  # one for each run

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
def _follow_each(scripts: Records, observations: Floats, flying: Flags, actions: Doubles) -> None:
    for run in range(len(scripts)):
        if flying[run]:
            follow_script(scripts[run], observations[run], actions[run])


def _scripted(tuning: Single, size: int) -> BatchPolicy:
    scripts = np.full(size, new_script(**tuning.model_dump()))
    actions = np.tile(HOLD, (size, 1))

    def policy(observations: Floats, flying: Flags) -> Doubles:
        _follow_each(scripts, observations, flying, actions)
        return actions

    return policy


class RandomFlare:
    """The policy "random": one flare at full speed, in any direction and at any moment."""

    def __init__(self, scenario: FlareScenario, randoms: Generators) -> None:
        """Draw each run's moment and direction from its own of the `randoms`, in any `scenario`."""
        self._times_to_go = np.empty(len(randoms))  # [s]
        self._releases = np.ones((len(randoms), len(HOLD)))
        self._has_released = np.zeros(len(randoms), bool)
        for run, random in enumerate(randoms):
            self._times_to_go[run] = random.uniform(0, RANDOM_WINDOW)
            direction = random.standard_normal(3)
            self._releases[run, :3] = direction / np.linalg.norm(direction)

    def __call__(self, observations: Floats, flying: Flags) -> Doubles:
        distances = observations[:, 0]
        closing_speeds = -observations[:, 3]
        is_due = distances <= closing_speeds * self._times_to_go
        releases_now = is_due & ~self._has_released
        self._has_released |= is_due
        return np.where(releases_now[:, np.newaxis], self._releases, HOLD)


def held(action: Doubles) -> Doubles:
    """Return what follows an `action` until the next decision. A release is not repeated."""
    return HOLD.copy()


def no_flares(scenario: FlareScenario, randoms: Generators) -> BatchPolicy:
    """Return the policy "none". Each of these takes a `scenario`, and its runs' `randoms`."""
    actions = np.tile(HOLD, (len(randoms), 1))
    return lambda observations, flying: actions


def single(scenario: FlareScenario, randoms: Generators) -> BatchPolicy:
    """Return the policy "single", as the `scenario` tunes it. It draws on none of the `randoms`."""
    return _scripted(scenario.single, len(randoms))


def timer(scenario: FlareScenario, randoms: Generators) -> BatchPolicy:
    """Return the policy "timer", as the `scenario` tunes it. It draws on none of the `randoms`."""
    return _scripted(scenario.timer, len(randoms))


def feedback(scenario: FlareScenario, randoms: Generators) -> BatchPolicy:
    """Return "feedback", as the `scenario` tunes it. It draws on none of the `randoms`."""
    return _scripted(scenario.feedback, len(randoms))
