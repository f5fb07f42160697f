"""Fly whole episodes in a batch. Learners keep no run between rounds, so they resume exactly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import gymnasium
import numpy as np
import torch
from torch import Tensor

from evadebench_configs.scenario import Scenario
from evadebench_decision.learning.views import View
from evadebench_decision.registry import engagement_of
from evadebench_decision.simulation import Doubles, Flags, Floats, Integers
from evadebench_decision.task import Reward, Task


class EpisodeBatch(Protocol):
    """A fixed number of episodes, flown side by side."""

    def start(self, seed: int) -> Floats:
        """Begin them, on seeds from this one up, and return their observations."""

    def step(self, actions: Doubles) -> tuple[Floats, Doubles, Flags, Flags]:
        """Return observations, rewards, and which have terminated and been truncated."""

    def succeeded(self) -> Flags:
        """Return which ended well."""


class ScenarioBatch:
    """So many runs of each of several scenarios."""

    def __init__(
        self, view: View, scenarios: Sequence[Scenario], each: int, reward: Reward
    ) -> None:
        """Make room for the runs.

        Args:
            view: How the network meets them.
            scenarios: All of one engagement.
            each: How many runs of each.
            reward: Judges their steps.
        """
        self._tasks = [
            Task(engagement_of(scenario), view.simulation(scenario, each), reward)
            for scenario in scenarios
        ]
        self._each = np.arange(each)

    def _shown(self) -> Floats:
        return np.concatenate([task.simulation.shown for task in self._tasks])

    def start(self, seed: int) -> Floats:
        for number, task in enumerate(self._tasks):
            task.simulation.start(self._each, seed + number * len(self._each) + self._each)
        return self._shown()

    def step(self, actions: Doubles) -> tuple[Floats, Doubles, Flags, Flags]:
        parts = actions.reshape(len(self._tasks), len(self._each), -1)
        feedbacks = [task.step(part) for task, part in zip(self._tasks, parts, strict=True)]
        rewards, terminated, truncated = map(np.concatenate, zip(*feedbacks, strict=True))
        return self._shown(), rewards, terminated, truncated

    def succeeded(self) -> Flags:
        return np.concatenate([task.succeeded() for task in self._tasks])


class GymnasiumTask:
    """Any Gymnasium environment with symmetric, bounded actions, to check the learners on."""

    def __init__(self, name: str, episodes: int) -> None:
        self._environments = gymnasium.make_vec(name, episodes, "sync")
        self._most = self._environments.single_action_space.high  # type: ignore[attr-defined]

    def start(self, seed: int) -> Floats:
        return np.asarray(self._environments.reset(seed=seed)[0], np.float32)

    def step(self, actions: Doubles) -> tuple[Floats, Doubles, Flags, Flags]:
        return self._environments.step(actions * self._most)[:4]

    def succeeded(self) -> Flags:
        return np.ones(self._environments.num_envs, bool)


@dataclass
class Episodes:
    """The decisions that mattered, episode by episode and in order within each."""

    episode: Tensor
    features: Tensor  # as the network saw them
    outputs: Tensor  # as the network, and its exploration, gave them
    rewards: Tensor  # until the episode's next decision
    next_features: Tensor
    continues: Tensor  # 0 where the episode terminated, and 1 if it went on or was truncated
    returns: Doubles  # by episode
    succeeded: Flags  # by episode
    steps: int  # of the environment, whether they mattered or not


@torch.no_grad()
def fly_episodes(
    task: EpisodeBatch,
    seed: int,
    view: View,
    choose: Callable[[Tensor, Integers], Tensor],
    noise: float = 0.0,
) -> Episodes:
    """Fly a task to the end. `choose` maps features, after any noise, and episodes to outputs."""
    device = view.scales.device

    def see(observations: Tensor) -> Tensor:
        features = view.encode(observations)
        return features + noise * torch.randn_like(features) if noise else features

    observations = task.start(seed)
    count, steps = len(observations), 0
    live, returns, continues = np.arange(count), np.zeros(count), np.ones(count, np.float32)
    last, idle = observations.copy(), np.zeros((count, view.actions))
    log = []
    while len(live):
        shown = torch.from_numpy(observations[live]).to(device)
        deciding = view.matters(shown)
        rows, actions = live[deciding.cpu().numpy()], idle.copy()
        if len(rows):
            shown = shown[deciding] if len(rows) < len(live) else shown
            features = see(shown)
            outputs = choose(features, rows)
            actions[rows] = view.decode(shown, outputs).cpu().numpy()
            log.append((rows, returns[rows], features, outputs))
        observations, rewards, terminated, truncated = task.step(actions)
        returns[live] += rewards[live]
        steps += len(live)
        if (over := (terminated | truncated)[live]).any():
            ended, live = live[over], live[~over]
            last[ended], continues[ended] = observations[ended], ~terminated[ended]

    final = see(torch.from_numpy(last).to(device))
    log.append((live, returns[live], final[:0], final.new_empty(0, len(view.first_output))))
    rows, paid_before, seen, given = zip(*log, strict=True)
    order = np.argsort(np.concatenate(rows), kind="stable")
    episode, paid = np.concatenate(rows)[order], np.concatenate(paid_before)[order]
    is_last = np.diff(episode, append=-1) != 0
    features, outputs = torch.cat(seen)[order], torch.cat(given)[order]
    following = features.roll(-1, 0)
    following[is_last] = final[episode[is_last]]
    rewards = np.where(is_last, returns[episode], np.roll(paid, -1)) - paid
    return Episodes(
        torch.from_numpy(episode).to(device),
        features,
        outputs,
        torch.from_numpy(rewards).to(features),
        following,
        torch.from_numpy(np.where(is_last, continues[episode], 1)).to(features),
        returns,
        task.succeeded(),
        steps,
    )
