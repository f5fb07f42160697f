"""Fly whole episodes in a batch. Learners keep no run between rounds, so they resume exactly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from evadebench_configs.scenario import Scenario
from evadebench_decision.learning.views import View
from evadebench_decision.registry import engagement_of
from evadebench_decision.simulation import Doubles, Flags, Floats, Integers
from evadebench_decision.task import Reward, Task


class EpisodeBatch(Protocol):
    """A fixed number of episodes, flown side by side. Each array has a row for each episode."""

    def start(self, seed: int) -> Floats:
        """Begin them, on seeds from this `seed` up, and return their observations."""

    def step(self, actions: Doubles) -> tuple[Floats, Doubles, Flags, Flags]:
        """Apply `actions`; return observations, rewards, and which are terminated and truncated."""

    def succeeded(self) -> Flags:
        """Return which ended well."""


class ScenarioBatch:
    """An `EpisodeBatch` with the same number of runs of each of several scenarios.

    Args:
        view: How the network meets them.
        scenarios: All of one engagement.
        each: How many runs of each.
        reward: Judges their steps.
    """

    def __init__(
        self, view: View, scenarios: Sequence[Scenario], each: int, reward: Reward
    ) -> None:
        self._tasks = [
            Task(engagement_of(scenario), view.simulation(scenario, each), reward)
            for scenario in scenarios
        ]
        self._each = each

    def _shown(self) -> Floats:
        return np.concatenate([task.simulation.shown for task in self._tasks])

    def start(self, seed: int) -> Floats:
        every_run = np.arange(self._each)
        for number, task in enumerate(self._tasks):
            first_seed = seed + number * self._each
            task.simulation.start(every_run, first_seed + every_run)
        return self._shown()

    def step(self, actions: Doubles) -> tuple[Floats, Doubles, Flags, Flags]:
        by_task = actions.reshape(len(self._tasks), self._each, -1)
        feedbacks = [task.step(own) for task, own in zip(self._tasks, by_task, strict=True)]
        rewards = np.concatenate([feedback.rewards for feedback in feedbacks])
        terminated = np.concatenate([feedback.terminated for feedback in feedbacks])
        truncated = np.concatenate([feedback.truncated for feedback in feedbacks])
        return self._shown(), rewards, terminated, truncated

    def succeeded(self) -> Flags:
        return np.concatenate([task.succeeded() for task in self._tasks])


@dataclass
class Episodes:
    """The decisions that mattered, one a row, episode by episode and in order within each."""

    episode: Tensor  # the index of the decision's episode
    features: Tensor  # as the network saw them
    outputs: Tensor  # as the network, and its exploration, gave them
    rewards: Tensor  # until the episode's next decision
    next_features: Tensor
    continues: Tensor  # 0 where the episode terminated, and 1 if it went on or was truncated
    returns: Doubles  # by episode
    succeeded: Flags  # by episode
    steps: int  # of the environment, whether they mattered or not

    def rewards_with_endings(self) -> Tensor:
        """Return the rewards, with each episode's last added to each of its earlier ones."""
        last_rows = torch.searchsorted(self.episode, self.episode, right=True) - 1
        is_last = last_rows == torch.arange(len(last_rows)).to(last_rows)
        return torch.where(is_last, self.rewards, self.rewards + self.rewards[last_rows])


class _Decisions(NamedTuple):
    """Some decisions, one a row."""

    episode: Integers
    paid_before: Doubles  # the episode's return until then
    features: Tensor
    outputs: Tensor


@torch.no_grad()
def fly_episodes(
    batch: EpisodeBatch,
    seed: int,
    view: View,
    choose: Callable[[Tensor, Integers], Tensor],
    noise: float = 0.0,
) -> Episodes:
    """Fly every episode of a batch to its end.

    Args:
        batch: The episodes.
        seed: That of the first of them.
        view: Turns observations into features, and outputs into actions.
        choose: From features, and the index of each row's episode, to the network's outputs.
        noise: The deviation of Gaussian noise on the features.
    """
    device = view.scales.device

    def features_of(observations: Tensor) -> Tensor:
        features = view.encode(observations)
        if noise:
            return features + noise * torch.randn_like(features)
        return features

    observations = batch.start(seed)
    count = len(observations)
    flying = np.arange(count)
    returns = np.zeros(count)
    final_observations = observations.copy()
    has_terminated = np.zeros(count, bool)
    steps = 0
    log = []
    while len(flying) > 0:
        shown = torch.from_numpy(observations[flying]).to(device)
        matters = view.matters(shown)
        deciding = flying[matters.cpu().numpy()]
        actions = np.zeros((count, view.actions))
        if len(deciding) > 0:
            if len(deciding) < len(flying):
                shown = shown[matters]
            features = features_of(shown)
            outputs = choose(features, deciding)
            actions[deciding] = view.decode(shown, outputs).cpu().numpy()
            log.append(_Decisions(deciding, returns[deciding], features, outputs))

        observations, rewards, terminated, truncated = batch.step(actions)
        returns[flying] += rewards[flying]
        steps += len(flying)
        is_over = (terminated | truncated)[flying]
        if is_over.any():
            ended = flying[is_over]
            final_observations[ended] = observations[ended]
            has_terminated[ended] = terminated[ended]
            flying = flying[~is_over]

    final_features = features_of(torch.from_numpy(final_observations).to(device))
    decisions = _by_episode(log, view)
    episode = decisions.episode
    # A decision leads to the one in the next row, unless it is its episode's last.
    is_last = np.diff(episode, append=-1) != 0
    next_features = decisions.features.roll(-1, dims=0)
    next_features[is_last] = final_features[episode[is_last]]
    paid_after = np.where(is_last, returns[episode], np.roll(decisions.paid_before, -1))
    terminates = is_last & has_terminated[episode]
    return Episodes(
        episode=torch.from_numpy(episode).to(device),
        features=decisions.features,
        outputs=decisions.outputs,
        rewards=torch.from_numpy(paid_after - decisions.paid_before).to(final_features),
        next_features=next_features,
        continues=torch.from_numpy(~terminates).to(final_features),
        returns=returns,
        succeeded=batch.succeeded(),
        steps=steps,
    )


def _by_episode(log: Sequence[_Decisions], view: View) -> _Decisions:
    """Join the decisions of every step, and order them by episode."""
    if not log:
        no_features = view.scales.new_empty(0, view.size)
        no_outputs = view.scales.new_empty(0, view.outputs)
        return _Decisions(np.empty(0, np.int64), np.empty(0), no_features, no_outputs)
    episode = np.concatenate([step.episode for step in log])
    order = np.argsort(episode, kind="stable")
    return _Decisions(
        episode=episode[order],
        paid_before=np.concatenate([step.paid_before for step in log])[order],
        features=torch.cat([step.features for step in log])[order],
        outputs=torch.cat([step.outputs for step in log])[order],
    )
