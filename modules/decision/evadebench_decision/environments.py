"""Gymnasium environments over the same compiled step that the bench flies."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from evadebench_configs.fields import check_seed
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError, suggest
from evadebench_decision.mixture import Mixture
from evadebench_decision.registry import find_engagement
from evadebench_decision.scenarios import ScenarioSource, load_scenario
from evadebench_decision.seeds import training_seed
from evadebench_decision.simulation import FLYING, Doubles, Flags, Floats, Recogniser
from evadebench_decision.sketch import Sketch
from evadebench_decision.slips import figures_of, new_simulation
from evadebench_decision.task import Feedback, Reward, Task, find_reward

Info = dict[str, Any]
Scenarios = ScenarioSource | Sequence[ScenarioSource]

RENDER_MODES = ("rgb_array",)


def _check_count(name: str, count: object) -> int:
    if not isinstance(count, numbers.Integral) or int(count) < 1:
        raise InputError(f"{name} is {count!r}, but must be a whole number from 1 up.")
    return int(count)


def list_scenarios(given: Scenarios) -> list[ScenarioSource]:
    """Return what is `given` as an environment's `scenario`, which may be one or several."""
    if isinstance(given, str) or not isinstance(given, Sequence):
        return [given]
    if not given:
        raise InputError("An environment's list of scenarios is empty.")
    return list(given)


class _Runs:
    """What the single and the batched environments share."""

    metadata: dict[str, Any]
    render_mode: str | None

    def _open(
        self,
        size: int,
        engagement: str,
        scenario: Scenarios | None = None,
        settings: Mapping[str, object] | None = None,
        reward: str | Reward | None = None,
        recogniser: Recogniser | None = None,
        render_mode: str | None = None,
    ) -> tuple[Any, Any]:
        """Build `size` runs, and return the observation and action spaces of one.

        `make_env` gives the `recogniser`, which is the image loop. `EngagementEnv` has the rest.
        """
        self.engagement = find_engagement(engagement)
        sources = list_scenarios(self.engagement.default_scenario if scenario is None else scenario)
        self.scenarios = [self._load(source, settings or {}, recogniser) for source in sources]
        self.scenario = self.scenarios[0]
        members = [new_simulation(self.engagement, one, size) for one in self.scenarios]
        for member, one in zip(members, self.scenarios, strict=True):
            if one.uses_images:
                member.recogniser = recogniser
        self.simulation = members[0] if len(members) == 1 else Mixture(members)
        self.seeds = [0] * size  # of the runs under way
        self._task = Task(self.engagement, self.simulation, find_reward(self.engagement, reward))
        if render_mode is not None and render_mode not in RENDER_MODES:
            hint = suggest(str(render_mode), RENDER_MODES)
            raise InputError(f'There is no render_mode "{render_mode}". {hint}')
        self.render_mode = render_mode
        self.metadata = {
            "render_modes": list(RENDER_MODES),
            "render_fps": 1 / self.scenario.seconds_per_decision,
        }
        self._sketch = Sketch(self.engagement, self.simulation)
        self._has_reset = False
        self._has_latency = any(one.has_latency for one in self.scenarios)
        low = np.array([one.low for one in self.engagement.observations], np.float32)
        high = np.array([one.high for one in self.engagement.observations], np.float32)
        self._action_shape = (size, len(self.engagement.actions))
        return Box(low, high), Box(-1, 1, self._action_shape[1:], np.float32)

    def _load(
        self, source: ScenarioSource, settings: Mapping[str, object], recogniser: Recogniser | None
    ) -> Scenario:
        scenario = load_scenario(source, settings)
        if scenario.engagement != self.engagement.name:
            raise InputError(f'This environment takes "{self.engagement.name}" scenarios only.')
        if reason := scenario.bench_only():
            raise InputError(f"A scenario's {reason}. Use evadebench.run.")
        if recogniser:
            return scenario
        if scenario.uses_images and "seeker" in settings:
            raise InputError("For the image loop, make the environment by evadebench.make_env.")
        return scenario.without_images()

    def scenario_of(self, seed: int) -> Scenario:
        """Return the one of its scenarios that a run with this `seed` flies."""
        return self.scenarios[seed % len(self.scenarios)]

    def _first_info(self, seed: int) -> Info:
        """Return what is told of a run that begins, beside its state."""
        if len(self.scenarios) == 1:
            return {"seed": seed}
        return {"seed": seed, "scenario_index": seed % len(self.scenarios)}

    def _require_reset(self, call: str) -> None:
        if not self._has_reset:
            raise ResetNeeded(f"No run has begun. Call reset() before {call}.")

    def _start(self, runs: list[int], seeds: list[int]) -> None:
        self.simulation.start(np.array(runs, np.int64), np.array(seeds, np.int64))
        self._sketch.clear(runs)
        for run, seed in zip(runs, seeds, strict=True):
            self.seeds[run] = seed
        self._has_reset = True

    def _step(self, actions: Doubles) -> Feedback:
        """Fly the runs that are not over."""
        shape = self._action_shape
        # Counting is quicker than `all`.
        if actions.shape != shape or np.count_nonzero(np.isfinite(actions)) < actions.size:
            raise ValueError(
                f"Each of {shape[0]} runs takes {shape[1]} finite numbers, not {actions!r:.200}."
            )
        return self._task.step(actions)

    def _last_info(self, run: int) -> Info:
        """Return the outcome and the figures of a run that has just ended."""
        code = self.simulation.runs["outcome"].item(run)
        if code == FLYING:  # `max_episode_steps` has cut it short.
            return {}
        outcome = self.engagement.outcome(code)
        figures = figures_of(self.engagement, self.simulation, run)
        info = {"outcome": outcome.name, "is_success": outcome.is_success, **figures}
        if self._has_latency:
            info["missed_decisions"] = self.simulation.missed_decisions(run)
        return info


class EngagementEnv(_Runs, gymnasium.Env[Floats, Floats]):
    """One run at a time. `reset(seed=k)` flies what `evadebench run --seed k` does.

    Args:
        engagement: Its name, which the environment's id gives. docs/environments.md lists the
            observations, actions and rewards of the papers' two.
        **options: `scenario` (a shipped name, a file or a scenario, without events, or a list
            of those, of which seed k flies number k modulo their count), `settings`
            (changes to it, by dotted key), `reward` (a name, FILE.py:NAME or a function of a
            `Transition`) and `render_mode` ("rgb_array" or None).
    """

    # `gymnasium.make` reads the class's. Each instance has its own, with `render_fps` too.
    metadata = {"render_modes": list(RENDER_MODES)}  # noqa: RUF012

    def __init__(self, engagement: str, **options: Any) -> None:
        self.observation_space, self.action_space = self._open(1, engagement, **options)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        """Start a run, and return its observation and an info with its seed.

        Args:
            seed: The run's seed. Without one it draws one, never among those kept for evaluation.
            options: Gymnasium's argument. There are none.
        """
        if seed is None:
            seed = training_seed(self.np_random)
        else:
            seed = check_seed(seed)
            super().reset(seed=seed)
        self._start([0], [seed])
        return self.simulation.observations[0].copy(), self._first_info(seed) | {
            "state": self.simulation.true_states()[0]
        }

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Info]:
        """Fly an `action` to the next decision. The last info holds the outcome and its figures."""
        self._require_reset("step()")
        if self.simulation.runs["outcome"][0] != FLYING:
            raise ResetNeeded("The run has ended. Call reset() before another step().")
        rewards, terminated, truncated = self._step(np.array([action], np.float64))
        info: Info = {"state": self.simulation.true_states()[0]}
        if terminated[0] or truncated[0]:
            info |= self._last_info(0)
        observation = self.simulation.observations[0].copy()
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def render(self) -> Any:
        """Return the tracks so far as an RGB picture, or None without a `render_mode`."""
        if not self.render_mode:
            return None
        self._require_reset("render()")
        return self._sketch.draw(0)


class EngagementVectorEnv(_Runs, VectorEnv[Any, Any, Any]):
    """Many runs in one compiled call. It gives what `SyncVectorEnv` of single environments does.

    Args:
        num_envs: How many runs fly side by side.
        autoreset_mode: When a run that has ended starts again: on the next step, on the same
            step, or only when `reset` is called for it.
        max_episode_steps: If given, a run is truncated after so many steps.
        **options: `engagement`, `scenario`, `settings`, `reward` and `render_mode`, as for one
            environment.
    """

    metadata = {  # noqa: RUF012
        "render_modes": list(RENDER_MODES),
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self.num_envs = _check_count("num_envs", num_envs)
        self._step_limit = None
        if max_episode_steps not in (None, -1):  # Gymnasium takes either for no limit.
            self._step_limit = _check_count("max_episode_steps", max_episode_steps)
        self._steps = np.zeros(self.num_envs, np.int64)  # of each run, where there is a limit
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            hint = suggest(str(autoreset_mode), (mode.value for mode in AutoresetMode))
            raise InputError(f'There is no autoreset_mode "{autoreset_mode}". {hint}') from None
        self.single_observation_space, self.single_action_space = self._open(num_envs, **options)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        # Each environment draws its later seeds from a generator of its own, as a single one does.
        self._generators: dict[int, np.random.Generator] = {}
        self._ended: list[int] = []  # the runs that wait for a reset

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Floats, Info]:
        """Start runs, and return every observation and an info with the new runs' seeds.

        Args:
            seed: One for each run, where None has it drawn; or one number, to which run k adds k.
            options: "reset_mask", a boolean array, marks the only runs to start.
        """
        runs = self._runs_to_reset(options or {})
        seeds = self._seed_of_each(seed)
        if isinstance(seed, numbers.Integral):
            super().reset(seed=int(seed))
        chosen = []
        for run in runs:
            own_seed = seeds[run]
            if own_seed is not None or run not in self._generators:
                self._generators[run] = np.random.default_rng(own_seed)
            if own_seed is None:
                own_seed = training_seed(self._generators[run])
            chosen.append(own_seed)
        info = self._start_with_info(runs, chosen)
        self._ended = sorted(set(self._ended) - set(runs))
        self._add_states(info, runs)
        return self.simulation.observations.copy(), info

    def _runs_to_reset(self, options: Info) -> list[int]:
        if "reset_mask" not in options:
            return list(range(self.num_envs))
        mask = options["reset_mask"]
        if not isinstance(mask, np.ndarray) or mask.dtype != np.bool_:
            raise TypeError(f"reset_mask must be a NumPy array of booleans, not {mask!r:.200}.")
        if mask.shape != (self.num_envs,):
            raise ValueError(f"reset_mask has shape {mask.shape}, not ({self.num_envs},).")
        if not mask.any():
            raise ValueError("reset_mask must mark at least one run.")
        if not mask.all():
            self._require_reset("a reset with a reset_mask")
        return list(np.flatnonzero(mask).tolist())

    def _seed_of_each(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if not np.iterable(seed):
            first = check_seed(seed)
            return [check_seed(first + run) for run in range(self.num_envs)]
        seeds = [None if one is None else check_seed(one) for one in seed]
        if len(seeds) != self.num_envs:
            raise ValueError(f"There are {len(seeds)} seeds for {self.num_envs} environments.")
        return seeds

    def _start_with_info(self, runs: list[int], seeds: list[int]) -> Info:
        self._start(runs, seeds)
        if self._step_limit:
            self._steps[runs] = 0
        info: Info = {}
        for run, seed in zip(runs, seeds, strict=True):
            self._add_values(info, self._first_info(seed), run)
        return info

    def _add_states(self, info: Info, runs: list[int] | None = None) -> None:
        """Add to an info the true state of some runs; by default, of all."""
        info["state"] = self.simulation.true_states()
        info["_state"] = np.full(self.num_envs, runs is None)
        if runs is not None:
            info["_state"][runs] = True
            info["state"][~info["_state"]] = 0

    def _restart(self, runs: list[int]) -> Info:
        return self._start_with_info(runs, [training_seed(self._generators[run]) for run in runs])

    def _add_values(self, batched: Info, values: Info, run: int) -> None:
        """Add one run's numbers and texts to Gymnasium's form: arrays, each with its mask.

        Gymnasium's `_add_info` gives the same, but makes a new mask for every value.
        """
        for key, value in values.items():
            mask_key = "_" + key
            if key not in batched:
                if isinstance(value, str):
                    batched[key] = np.empty(self.num_envs, object)  # It is filled with None.
                else:
                    batched[key] = np.zeros(self.num_envs, type(value))
                batched[mask_key] = np.zeros(self.num_envs, bool)
            batched[key][run] = value
            batched[mask_key][run] = True

    def _restart_at_once(self, ended: list[int]) -> Info:
        """Start some runs again, and return an info that keeps how they ended."""
        info: Info = {}
        states = self.simulation.true_states()
        for run in ended:
            final = {
                "final_obs": self.simulation.observations[run].copy(),
                "final_info": {"state": states[run]} | self._last_info(run),
            }
            self._add_info(info, final, run)
        return info | self._restart(ended)

    def step(self, actions: Floats) -> tuple[Floats, Doubles, Flags, Flags, Info]:
        """Fly every run to its next decision. `actions` has one row for each."""
        self._require_reset("step()")
        if self._ended and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(
                f"Run {self._ended[0]} has ended, and autoreset is disabled. "
                'Call reset(options={"reset_mask": terminated | truncated}) first.'
            )
        rewards, terminated, truncated = self._step(np.array(actions, np.float64, order="C"))
        if self._step_limit:
            self._steps += 1
            truncated |= self._steps >= self._step_limit
        info: Info = {}
        if self._ended:
            info = self._restart(self._ended)
            for run in self._ended:
                rewards[run] = 0
                terminated[run] = False
                truncated[run] = False
        ended = (terminated | truncated).nonzero()[0].tolist()
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            if ended:
                info = self._restart_at_once(ended)
        else:
            # These two are there at every step, so that `info["is_success"]` needs no guard.
            info["is_success"] = np.zeros(self.num_envs, bool)
            info["_is_success"] = np.zeros(self.num_envs, bool)
            for run in ended:
                self._add_values(info, self._last_info(run), run)
            self._ended = ended
        self._add_states(info)
        return self.simulation.observations.copy(), rewards, terminated, truncated, info

    def render(self) -> Any:
        """Return each run's tracks so far as an RGB picture, or None without a `render_mode`."""
        if not self.render_mode:
            return None
        self._require_reset("render()")
        return tuple(self._sketch.draw(run) for run in range(self.num_envs))
