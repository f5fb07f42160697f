"""A batched environment as Stable-Baselines3 takes one. Only this file imports that library."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from evadebench.environment import make_env
from evadebench_decision.environments import Info, Scenarios


def _info_of(batched: Info, run: int) -> Info:
    """Return one run's part of Gymnasium's info, in which each key has a mask."""
    return {key: batched[key][run] for key in batched if key[0] != "_" and batched[f"_{key}"][run]}


class EvadebenchVecEnv(VecEnv):
    """Many runs in one compiled call. One that ends starts again at once.

    Args:
        scenario: As `evadebench.make_env` takes it, but the seeker is the fitted one.
        num_envs: How many runs fly side by side.
        image_loop: Whether to keep a scenario's image loop, which is far slower.
        **options: For `evadebench.make_env`, such as `settings` and `reward`.
    """

    def __init__(
        self,
        scenario: Scenarios = "head-on",
        num_envs: int = 64,
        image_loop: bool = False,
        **options: Any,
    ) -> None:
        self.batch = make_env(
            scenario, num_envs=num_envs, image_loop=image_loop, autoreset_mode="Disabled", **options
        )
        spaces = (self.batch.single_observation_space, self.batch.single_action_space)
        super().__init__(num_envs, *spaces)

    def reset(self) -> np.ndarray:
        """Start every run: from the seeds that `seed` gave, or else from drawn ones."""
        observations, info = self.batch.reset(seed=self._seeds)
        self._reset_seeds()
        self.reset_infos = [_info_of(info, run) for run in range(self.num_envs)]
        return np.asarray(observations)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.batch.step(self._actions)
        infos: list[Info] = [{"state": state} for state in info["state"]]
        ended = terminated | truncated
        if ended.any():
            last_observations = observations
            observations, begun = self.batch.reset(options={"reset_mask": ended})
            for run in np.flatnonzero(ended).tolist():
                infos[run] = _info_of(info, run)
                infos[run]["terminal_observation"] = last_observations[run]
                infos[run]["TimeLimit.truncated"] = bool(truncated[run] and not terminated[run])
                self.reset_infos[run] = _info_of(begun, run)
        return observations, rewards.astype(np.float32), ended, infos

    def get_images(self) -> list[np.ndarray]:
        return list(self.batch.render())

    def close(self) -> None:
        self.batch.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return the batch's attribute, once for each of the runs."""
        return [getattr(self.batch, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set the batch's attribute, which all of its runs share."""
        setattr(self.batch, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **options: Any
    ) -> list[Any]:
        """Call the batch's method once, and return its result for each of the runs."""
        result = getattr(self.batch, method_name)(*arguments, **options)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
