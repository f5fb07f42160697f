"""A task is a simulation with a reward. The environments and the learners step tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evadebench_configs.support.errors import InputError, suggest
from evadebench_decision.engagement import Engagement
from evadebench_decision.policies.python_file import PolicyFile
from evadebench_decision.policies.sources import read_python_file
from evadebench_decision.simulation import FLYING, Doubles, Flags, Floats, Records, Simulation


@dataclass(slots=True)
class Transition:
    """One decision of a batch of runs, for a reward to judge. Each array has a row for each run.

    The arrays are reused, so a reward must neither keep nor change them.
    """

    observations: Floats  # on which the policy decided
    actions: Doubles
    next_observations: Floats
    previous_state: Records  # the simulation's true state before the action, by field
    state: Records  # and after it
    ended: Flags  # in this very step, in whatever way
    succeeded: Flags  # ended in this very step, and well


Reward = Callable[[Transition], Any]  # gives a number for each run, or one for all


class Feedback(NamedTuple):
    """What a step gives for each run. A run that had ended already is paid nothing."""

    rewards: Doubles
    terminated: Flags  # It has ended as the game ends.
    truncated: Flags  # It has reached a time limit.


def find_reward(engagement: Engagement, reward: str | Reward | None) -> Reward:
    """Return a reward function.

    Args:
        engagement: Whose rewards a name means.
        reward: A name, FILE.py:NAME or a function; None is the engagement's first.
    """
    if reward is None:
        return next(iter(engagement.rewards.values()))
    if callable(reward):
        return _CheckedReward(reward, getattr(reward, "__name__", type(reward).__name__))
    if reward in engagement.rewards:
        return engagement.rewards[reward]
    source = read_python_file(str(reward))
    if source:
        return _CheckedReward(_FileReward(source.file, source.attribute), source.name)
    hint = suggest(str(reward), engagement.rewards)
    raise InputError(
        f'"{engagement.name}" has no reward "{reward}". {hint} Your own is FILE.py:NAME.'
    )


class _FileReward:
    """A function of a user's file. It pickles as the file's bytes."""

    def __init__(self, *source: Any) -> None:
        self._source = source
        self._file = PolicyFile(*source)
        self._function = self._file.take()

    def __reduce__(self) -> tuple[Any, ...]:
        return _FileReward, self._source

    def __call__(self, transition: Transition) -> Any:
        with self._file.surroundings:
            return self._function(transition)


@dataclass(frozen=True)
class _CheckedReward:
    """A user's reward, held to giving finite numbers: a NaN would spoil a training in silence."""

    function: Reward
    name: str

    def __call__(self, transition: Transition) -> Doubles:
        given = self.function(transition)
        try:
            rewards = np.broadcast_to(np.asarray(given, np.float64), transition.ended.shape)
        except (TypeError, ValueError):
            rewards = np.full(transition.ended.shape, np.nan)
        is_paid = transition.previous_state["outcome"] == FLYING
        if not np.isfinite(rewards[is_paid]).all():
            shown = " ".join(repr(given).split())
            raise InputError(
                f'The reward "{self.name}" gave {shown:.100}, not a finite number for each of '
                f"{len(is_paid)} runs."
            )
        return rewards


class Task:
    """Steps a simulation, and judges each step."""

    def __init__(self, engagement: Engagement, simulation: Simulation, reward: Reward) -> None:
        """Judge the runs of an `engagement`'s `simulation` by a `reward`."""
        self.simulation = simulation
        self._reward = reward
        self._previous_state = simulation.runs.copy()
        self._previous_observations = simulation.observations.copy()
        # These are indexed by a run's `outcome`, in which 0 is still flying.
        outcomes = engagement.outcomes
        self._is_success = np.array([False, *(one.is_success for one in outcomes)])
        self._truncates = np.array([False, *(one.truncates for one in outcomes)])
        self._terminates = np.array([False, *(not one.truncates for one in outcomes)])

    def step(self, actions: Doubles) -> Feedback:
        """Fly each run that is not over to its next decision, under its row of `actions`."""
        runs = self.simulation.runs
        # As bytes, since NumPy copies records field by field.
        np.copyto(self._previous_state.view(np.uint8), runs.view(np.uint8))
        np.copyto(self._previous_observations, self.simulation.observations)
        self.simulation.step(actions)
        before = self._previous_state["outcome"]
        after = runs["outcome"].copy()
        ended = after != before
        transition = Transition(
            self._previous_observations,
            actions,
            self.simulation.observations,
            self._previous_state,
            runs,
            ended,
            ended & self._is_success[after],
        )
        rewards = np.where(before == FLYING, self._reward(transition), 0.0)
        return Feedback(rewards, self._terminates[after], self._truncates[after])

    def succeeded(self) -> Flags:
        """Return which runs have ended well."""
        return np.asarray(self._is_success[self.simulation.runs["outcome"]])
