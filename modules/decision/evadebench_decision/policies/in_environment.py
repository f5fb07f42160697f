"""`evadebench.load_policy`: any policy, to be called beside a Gymnasium environment."""

from typing import Any

import numpy as np

from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import BenchError, InputError
from evadebench_configs.support.generators import keeping_generators
from evadebench_decision import draws
from evadebench_decision.engagement import Engagement
from evadebench_decision.environments import EngagementEnv, EngagementVectorEnv
from evadebench_decision.policies import loading
from evadebench_decision.policies.sources import PolicyLike, PolicySource, find_policy
from evadebench_decision.simulation import Doubles


class _Pilot:
    """The policy of one place in a batch. It is built afresh for each run there."""

    def __init__(self, source: PolicySource, engagement: Engagement) -> None:
        self._engagement = engagement
        with keeping_generators():  # Loading and building seed them.
            self.loaded = loading.load_policy(source, engagement)
        self._policy: Any = None
        self._action: Doubles = np.empty(0)  # the last

    def act(self, observation: Any, scenario: Scenario, seed: int, tick: int) -> Doubles:
        if tick == 0 or self._policy is None:
            own = scenario.deciding_every(self.loaded.decision_period)
            self._period = own.ticks_in(own.seconds_per_decision)
            self._next_tick = 0
            with keeping_generators():
                self._policy = self.loaded.build(own, draws.for_policy(seed))
        if tick < self._next_tick:
            return self._engagement.held(self._action)
        with self.loaded.surroundings:
            given = self._policy(np.array(observation, np.float32))
        try:
            self._action = loading.as_action(given, self._engagement)
        except ValueError as error:
            raise BenchError(f'The policy "{self.loaded.name}" {error}.') from None
        self._next_tick = tick + self._period
        return self._action.copy()


def _check_period(loaded: loading.LoadedPolicy, scenario: Scenario) -> None:
    """Refuse a policy whose own decisions the steps of an environment cannot all meet."""
    own = scenario.deciding_every(loaded.decision_period).seconds_per_decision
    steps, rest = divmod(scenario.ticks_in(own), scenario.ticks_in(scenario.seconds_per_decision))
    if rest or (steps > 1 and scenario.has_latency):
        raise InputError(
            f'The policy "{loaded.name}" decides every {own:g} s. Make the environment with '
            f'settings={{"decision_period": {own:g}}}.'
        )


class EnvironmentPolicy:
    """From the observation that an environment has just given, to the action for its next step."""

    def __init__(self, source: PolicySource, env: EngagementEnv | EngagementVectorEnv) -> None:
        """Load a policy's `source` once for each of the runs of an `env`."""
        self._env = env
        self._pilots = [_Pilot(source, env.engagement) for _ in env.seeds]
        for scenario in env.scenarios:
            _check_period(self._pilots[0].loaded, scenario)

    def __call__(self, observation: Any) -> Doubles:
        """Return the action for an `observation`; for a vector environment, a row for each run."""
        env = self._env
        is_single = isinstance(env, EngagementEnv)
        rows = np.array(observation, ndmin=2)
        if rows.shape != env.simulation.observations.shape:
            raise InputError(
                f"The observation has the shape {np.shape(observation)}, which is not the "
                "environment's own."
            )
        actions = []
        for run, (pilot, seed) in enumerate(zip(self._pilots, env.seeds, strict=True)):
            tick = int(env.simulation.runs["tick"][run])
            actions.append(pilot.act(rows[run], env.scenario_of(seed), seed, tick))
        return actions[0] if is_single else np.array(actions)


def load_policy(name: PolicyLike, env: Any) -> EnvironmentPolicy:
    """Return a policy as a callable. It flies in an environment as it does on the bench.

    Args:
        name: As `--policy` takes it; or a callable or a class.
        env: One of evadebench's, single or batched, with any wrappers. The policy begins afresh
            with each of its runs.
    """
    inner = getattr(env, "unwrapped", None)
    if not isinstance(inner, EngagementEnv | EngagementVectorEnv):
        raise InputError(
            "load_policy needs an environment of evadebench's, from gymnasium.make, "
            f"gymnasium.make_vec or evadebench.make_env, and not a {type(env).__name__}."
        )
    return EnvironmentPolicy(find_policy(name).frozen(), inner)
