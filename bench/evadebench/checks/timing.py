"""`evadebench time`: a policy alone, on the machine at hand."""

import itertools
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from evadebench_configs.support.errors import BenchError
from evadebench_decision.policies.sources import PolicyLike, find_policy
from evadebench_configs.scenario import ScenarioSource, load_scenario, scenario_name
from evadebench_decision.engagement import OVER
from evadebench_decision.games import GAMES
from evadebench_decision.policies import as_action, load_policy
from evadebench_decision.policies.python_file import describe_error
from evadebench_proto.module import THE_END, this_platform

DECISIONS, MOST_SECONDS = 10_000, 10.0  # whichever comes first


def time_policy(
    scenario: ScenarioSource, policy: PolicyLike | None, settings: Mapping[str, object]
) -> dict[str, Any]:
    """Time each call on the observations that the policy's own runs give it [ms]."""
    resolved = load_scenario(scenario, settings)
    if resolved.uses_images:
        resolved = resolved.model_copy(update={"seeker": "fitted"})
    game = GAMES[resolved.engagement].engagement(resolved)
    loaded = load_policy(find_policy(policy or resolved.policy), game)
    game.rehearse()
    times: list[float] = []
    seeds, reasons, deadline = itertools.count(resolved.seed), OVER, np.inf
    try:
        while len(times) < 2 or (len(times) <= DECISIONS and time.perf_counter() < deadline):
            if reasons & OVER:
                game.start(np.zeros(1, np.int64), np.array([seed := next(seeds)]))
                decide = loaded.build(resolved, np.random.default_rng(seed))
            observation = game.observations[0].copy()
            with loaded.surroundings:
                started = time.perf_counter()
                given = decide(observation)
                times.append(1000 * (time.perf_counter() - started))
            deadline = min(deadline, time.perf_counter() + MOST_SECONDS)
            reasons = game.fly(as_action(given, game), THE_END, -1.0)
    except Exception as error:
        raise BenchError(f'The policy "{loaded.name}" failed: {describe_error(error)}') from None
    p50, p99, worst = np.percentile(times[1:], (50, 99, 100)).tolist()
    return {
        "scenario": scenario_name(scenario),
        "policy": loaded.name,
        "platform": this_platform(),
        "decisions": len(times) - 1,
        "first_ms": times[0],
        "mean": float(np.mean(times[1:])),
        "p50": p50,
        "p99": p99,
        "max": worst,
    }
