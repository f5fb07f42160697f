"""`evadebench time`: a policy alone, on the machine at hand."""

import itertools
import math
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from evadebench.core.flight import Flight
from evadebench.core.loop import Operator
from evadebench.core.pacer import Pacer
from evadebench.core.tick import Tick, Watcher
from evadebench.links.local import Models
from evadebench_configs.sensor import Sensor
from evadebench_configs.support.generators import keeping_generators
from evadebench_decision.policies.sources import PolicyLike
from evadebench_decision.scenarios import ScenarioSource, load_scenario, scenario_name
from evadebench_proto.module import this_platform

DECISIONS = 10_000  # to time, apart from each run's first
MOST_SECONDS = 10.0  # [s]; fewer are timed if they take longer than this


class _Stopwatch(Watcher, Operator):
    """Gathers the time of each decision, and stops a run once it has enough.

    A policy starts afresh in every run, so each run's first call may be a slow one.
    """

    def __init__(self) -> None:
        self.first_calls: list[float] = []  # [ms]; one for each run
        self._later_calls: list[float] = []  # [ms]
        self._has_decided = False  # in this run
        self._deadline = math.inf

    @property
    def times(self) -> list[float]:
        """Of the calls [ms] after each run's first; or, if no run has more, of the later runs'."""
        return self._later_calls or self.first_calls[1:]

    @property
    def is_done(self) -> bool:
        count = len(self.times)
        if count == 0:
            return False
        return count >= DECISIONS or time.perf_counter() > self._deadline

    def tick(self, tick: Tick) -> None:
        for seconds in tick.world.policy_s:
            if self._has_decided:
                self._later_calls.append(1000 * seconds)
            else:
                self._has_decided = True
                self.first_calls.append(1000 * seconds)
                self._deadline = min(self._deadline, time.perf_counter() + MOST_SECONDS)
        if tick.world.HasField("ending"):
            self._has_decided = False

    def intervene(self, tick: int, pacer: Pacer) -> tuple[()] | None:
        return None if self.is_done else ()


def time_policy(
    scenario: ScenarioSource, policy: PolicyLike | None, settings: Mapping[str, object]
) -> dict[str, Any]:
    """Time each call of a policy on the observations that its own runs give it [ms].

    Args:
        scenario: A shipped name or a file. Its pictures and events are left out.
        policy: As `--policy` takes it; None is the scenario's.
        settings: Changes to the scenario, by dotted key.
    """
    resolved = load_scenario(scenario, settings)
    if resolved.uses_images:
        resolved = resolved.model_copy(update={"sensor": Sensor()})
    resolved = resolved.model_copy(update={"events": ()}).without_images()
    name = scenario_name(scenario)
    link = Models(policy).local_link()
    stopwatch = _Stopwatch()
    with keeping_generators():
        for seed in itertools.count(resolved.seed):
            result = Flight(link, name, resolved, seed).fly([stopwatch], operator=stopwatch)
            if stopwatch.is_done:
                break
    times = stopwatch.times[:DECISIONS]
    p50, p99, worst = np.percentile(times, (50, 99, 100)).tolist()
    return {
        "scenario": name,
        "policy": result.policy,
        "platform": this_platform(),
        "decisions": len(times),
        "first_ms": stopwatch.first_calls[0],
        "mean": float(np.mean(times)),
        "p50": p50,
        "p99": p99,
        "max": worst,
    }
