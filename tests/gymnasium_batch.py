"""Gymnasium's own problems, on which the tests and the benchmarks try the learners."""

import gymnasium
import numpy as np


class GymnasiumBatch:
    """An `EpisodeBatch` of any environment whose actions are bounded, and symmetric about 0."""

    def __init__(self, name, episodes):
        self._environments = gymnasium.make_vec(name, episodes, "sync")
        self._largest_action = self._environments.single_action_space.high

    def start(self, seed):
        observations, _ = self._environments.reset(seed=seed)
        return observations.astype(np.float32)

    def step(self, actions):
        return self._environments.step(actions * self._largest_action)[:4]

    def succeeded(self):
        return np.ones(self._environments.num_envs, bool)
