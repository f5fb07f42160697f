"""Gymnasium environments over the same compiled step that the bench flies."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from evadebench_configs.errors import InputError, suggest
from evadebench_configs.fields import EVALUATION_SEEDS, MAX_SEED
from evadebench_configs.scenario import ScenarioSource, load_scenario
from evadebench_decision.engagement import (
    FLYING,
    OUTCOMES,
    TIMEOUT,
    Doubles,
    Flags,
    Floats,
    Integers,
)
from evadebench_decision.flares.engagement import Recogniser
from evadebench_decision.games import GAMES
from evadebench_decision.sketch import Sketch

_LARGEST = float(np.finfo(np.float32).max)


def training_seeds(random: np.random.Generator, count: int) -> Integers:
    """Return seeds above those that are reserved for evaluation."""
    return random.integers(EVALUATION_SEEDS.stop, MAX_SEED, count)


class _Runs:
    """What the single and the batched environments share."""

    game: ClassVar[str]
    default_scenario: ClassVar[str]
    render_mode: str | None

    def _open(
        self,
        size: int,
        scenario: ScenarioSource | None = None,
        settings: Mapping[str, object] | None = None,
        reward: str | None = None,
        recogniser: Recogniser | None = None,
        render_mode: str | None = None,
    ) -> tuple[Any, Any]:
        source, settings = scenario or self.default_scenario, dict(settings or {})
        self.scenario = load_scenario(source, settings)
        if self.scenario.engagement != self.game:
            raise InputError(f'This environment takes "{self.game}" scenarios only.')
        if self.scenario.events:
            raise InputError("A scenario's events fire on the bench only. Use evadebench.run.")
        if self.scenario.uses_images and not recogniser:
            if "seeker" in settings:
                raise InputError("For the image loop, make the environment by evadebench.make_env.")
            self.scenario = load_scenario(self.scenario, {"seeker": "fitted"})
        extra = (recogniser,) if self.scenario.uses_images else ()
        self.engagement = engagement = GAMES[self.game].engagement(self.scenario, size, *extra)
        self._reward = reward or engagement.reward_names[0]
        if self._reward not in engagement.reward_names:
            hint = suggest(self._reward, engagement.reward_names)
            raise InputError(f'There is no reward "{reward}". {hint}')
        self.render_mode, self._sketch = render_mode, Sketch(engagement)
        return (
            Box(-_LARGEST, _LARGEST, (len(engagement.observation_names),), np.float32),
            Box(-1, 1, (len(engagement.action_names),), np.float32),
        )

    def _step(self, actions: Doubles) -> tuple[Doubles, Flags, Flags]:
        shape = (len(self.engagement.runs), len(self.engagement.action_names))
        if actions.shape != shape or not np.isfinite(actions).all():
            raise ValueError(
                f"Each of {shape[0]} runs takes {shape[1]} finite numbers, not {actions!r:.200}."
            )
        rewards = self.engagement.step(actions, self._reward)
        outcomes = self.engagement.runs["outcome"]
        return rewards, (outcomes != FLYING) & (outcomes != TIMEOUT), outcomes == TIMEOUT


class EngagementEnv(_Runs, gymnasium.Env[Floats, Floats]):
    """One run at a time. `reset(seed=k)` flies what `evadebench run --seed k` does."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(self, scenario: ScenarioSource | None = None, **options: Any) -> None:
        self.observation_space, self.action_space = self._open(1, scenario, **options)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Start a run. Without a seed it draws one, never from those reserved for evaluation."""
        super().reset(seed=seed)
        seeds = training_seeds(self.np_random, 1) if seed is None else np.array([seed], np.int64)
        self.engagement.start(np.zeros(1, np.int64), seeds)
        self._sketch.clear()
        return self.engagement.observations[0].copy(), {"seed": int(seeds[0])}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """Fly one decision period. At the end, the info holds the outcome and its figures."""
        rewards, terminated, truncated = self._step(np.array([action], np.float64))
        info: dict[str, Any] = {}
        if terminated[0] or truncated[0]:
            outcome = OUTCOMES[int(self.engagement.runs["outcome"][0])]
            info = {"outcome": outcome, "is_success": outcome == "escaped"}
            info |= self.engagement.figures(0)
        observation = self.engagement.observations[0].copy()
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def render(self) -> Any:
        """Return the tracks so far, as an RGB picture."""
        return self._sketch.draw() if self.render_mode else None


class EngagementVectorEnv(_Runs, VectorEnv[Any, Any, Any]):
    """Many runs in one compiled call. A run that ended restarts on the next step."""

    metadata = EngagementEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int = 1, **options: Any) -> None:
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = self._open(num_envs, **options)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Start every run. Given one seed, run k has that seed plus k."""
        every = np.arange(self.num_envs)
        if seed is None:
            seeds = training_seeds(self.np_random, self.num_envs)
        else:
            seeds = np.add(seed, every * np.isscalar(seed))
            super().reset(seed=int(seeds[0]))
        self.engagement.start(every, seeds)
        self._sketch.clear()
        return self.engagement.observations.copy(), {}

    def step(self, actions: Floats) -> tuple[Floats, Doubles, Flags, Flags, dict[str, Any]]:
        """Fly one decision period of every run. The info marks the runs that ended in an escape."""
        ended = np.flatnonzero(self.engagement.runs["outcome"] != FLYING)
        rewards, terminated, truncated = self._step(np.array(actions, np.float64, order="C"))
        if len(ended):
            self.engagement.start(ended, training_seeds(self.np_random, len(ended)))
            terminated[ended] = truncated[ended] = False
        info = {"is_success": self.engagement.escaped(), "_is_success": terminated | truncated}
        return self.engagement.observations.copy(), rewards, terminated, truncated, info

    def render(self) -> Any:
        """Return the first run's tracks, as one RGB picture."""
        return (self._sketch.draw(),) if self.render_mode else None


class FlaresEnv(EngagementEnv):
    """An aircraft decides every 0.15 s whether to drop a flare. Axes: north, up, east.

    | Observation | | Action, in -1 to 1 | |
    |---|---|---|---|
    | 0 | range [m] | 0 to 2 | the flare's velocity over 30 m/s, relative to the aircraft |
    | 1, 2 | elevation, azimuth from the missile [rad] | 3 | above 0 releases it |
    | 3 to 5 | the rates of those three | | |
    | 6 | flares left | | |
    | 7 | time since the last release, at most 60 [s] | | |

    Rewards: "thrift" (1 for an escape, -0.05 for each flare), "paper" (its Eq. 14) or "escape".
    """

    game, default_scenario = "flares", "head-on"


class OrbitEnv(EngagementEnv):
    """Target and defender choose their accelerations. x is along the approach, y across it.

    | Observation (each triple: target, defender, interceptor) | | Action, in -1 to 1 | |
    |---|---|---|---|
    | 0 | time [s] | 0 | the target's command, as a share of its most |
    | 1 to 3, 4 to 6 | x, y [m] | 1 | the defender's |
    | 7 to 9, 10 to 12 | velocity [m/s] and acceleration [m/s2] along y | | |

    Rewards: "margin" (ours), "paper" (its Eq. 43 to 45) or "sparse".
    """

    game, default_scenario = "orbit", "orbit"


class FlaresVectorEnv(EngagementVectorEnv):
    """A batch of FlaresEnv."""

    game, default_scenario = "flares", "head-on"


class OrbitVectorEnv(EngagementVectorEnv):
    """A batch of OrbitEnv."""

    game, default_scenario = "orbit", "orbit"
