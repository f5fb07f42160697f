"""A task is a simulation with a reward. The environments and the learners step tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evadebench_configs.support.errors import InputError, suggest
from evadebench_decision.engagement import Engagement
from evadebench_decision.own_rewards import FileReward, OwnReward
from evadebench_decision.policies.sources import read_python_file
from evadebench_decision.simulation import FLYING, Doubles, Flags, Floats, Records, Simulation


@dataclass(slots=True)
class Transition:
    """One decision of a batch of runs, for a reward to judge. Each array has a row for each run.

    The arrays are reused, so a reward must copy any that it keeps, and can change none.
    It is paid only for the runs that were flying before the step.
    """

    observations: Floats  # on which the policy decided
    actions: Doubles  # as the policy gave them, before any clipping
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
        return OwnReward(reward, getattr(reward, "__name__", type(reward).__name__))
    name = str(reward)
    if name in engagement.rewards:
        return engagement.rewards[name]
    source = read_python_file(name)
    if source and source.file:
        return OwnReward(FileReward(source.file, source.attribute), source.name)
    hint = suggest(name, engagement.rewards)
    raise InputError(
        f'"{engagement.name}" has no reward "{name}". {hint} Your own is FILE.py:NAME.'
    )


class Task:
    """Steps a simulation, and judges each step.

    Args:
        engagement: Says which outcomes are successes, and which are time limits.
        simulation: The runs, of that engagement.
        reward: As `find_reward` returns it.
    """

    def __init__(self, engagement: Engagement, simulation: Simulation, reward: Reward) -> None:
        self.simulation = simulation
        self._engagement = engagement
        self._reward = reward
        if simulation.checks_every_step and not isinstance(reward, OwnReward):
            names = (name for name, known in engagement.rewards.items() if known is reward)
            self._reward = OwnReward(reward, next(names, engagement.name), is_read_only=False)
        is_shipped = any(reward is known for known in engagement.rewards.values())
        self._keeps_state = simulation.rewards_read_previous_state or not is_shipped
        self._previous_state = simulation.runs.copy()
        self._previous_observations = simulation.observations.copy()
        # These are indexed by a run's `outcome`, in which 0 is still flying.
        outcomes = engagement.outcomes
        self._is_success = np.array([False, *(one.is_success for one in outcomes)])
        self._truncates = np.array([False, *(one.truncates for one in outcomes)])
        self._terminates = np.array([False, *(not one.truncates for one in outcomes)])

    def step(self, actions: Doubles) -> Feedback:
        """Fly each run that is not over to its next decision, under its row of `actions`."""
        self.remember()
        self.simulation.step(actions)
        return self.judge(actions)

    def remember(self) -> None:
        """Note the state in which a step begins."""
        simulation = self.simulation
        if self._keeps_state:
            # As bytes, since NumPy copies records field by field.
            self._previous_state.view(np.uint8)[:] = simulation.runs.view(np.uint8)
        self._was_flying = simulation.runs["outcome"] == FLYING
        self._previous_observations[:] = simulation.observations

    def judge(self, actions: Doubles) -> Feedback:
        """Return what the step gives that has been flown since, under some `actions`."""
        simulation = self.simulation
        was_flying = self._was_flying
        outcomes = simulation.runs["outcome"]
        count = len(outcomes)
        if np.count_nonzero(outcomes) == 0:  # All are flying, as in most steps of a long run.
            rewards = np.empty(count)
            rewards[:] = self._pay(actions, np.zeros(count, bool), np.zeros(count, bool))
            return Feedback(rewards, np.zeros(count, bool), np.zeros(count, bool))

        if simulation.checks_every_step:
            for code in set(outcomes.tolist()) - {FLYING}:
                self._engagement.outcome(code)  # It refuses one that is not declared.
        ended = was_flying & (outcomes != FLYING)
        succeeded = ended & self._is_success.take(outcomes)
        rewards = np.where(was_flying, self._pay(actions, ended, succeeded), np.zeros(count))
        return Feedback(rewards, self._terminates.take(outcomes), self._truncates.take(outcomes))

    def _pay(self, actions: Doubles, ended: Flags, succeeded: Flags) -> Any:
        """Return what the reward gives for the step that has just been flown."""
        transition = Transition(
            self._previous_observations,
            actions,
            self.simulation.observations,
            self._previous_state,
            self.simulation.runs,
            ended,
            succeeded,
        )
        return self._reward(transition)

    def succeeded(self) -> Flags:
        """Return which runs have ended well."""
        return np.asarray(self._is_success[self.simulation.runs["outcome"]])
