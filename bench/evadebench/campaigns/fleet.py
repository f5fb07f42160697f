"""Fly many runs of one cell at once, as a fleet. Each is, to the digit, what it would be alone."""

import math
from collections.abc import Sequence

import numpy as np

from evadebench.campaigns.flown import Flown
from evadebench_configs.scenario import Scenario
from evadebench_decision import draws, slips
from evadebench_decision.digests import Digests
from evadebench_decision.policies.loading import LoadedPolicy
from evadebench_decision.registry import engagement_of
from evadebench_decision.simulation import FLYING
from evadebench_decision.task import Task, find_reward

LARGEST_FLEET = 512  # [runs]; a larger one no longer fits a core's cache


def fly_fleet(scenario: Scenario, policy: LoadedPolicy, seeds: Sequence[int]) -> list[Flown]:
    """Return the runs of a `scenario` with some `seeds`, under a `policy`.

    It returns none if they have to be flown one by one.
    """
    engagement = engagement_of(scenario)
    scenario = scenario.deciding_every(policy.decision_period)
    simulation = slips.new_simulation(engagement, scenario, len(seeds))
    if not (simulation.fingerprint_size and policy.build_batch and engagement.return_is_one_step):
        return []
    simulation.uses_every_core = False  # Each has a worker of its own.
    simulation.start(np.arange(len(seeds)), np.array(seeds, np.int64))
    decide = policy.build_batch(scenario, [draws.for_policy(seed) for seed in seeds])
    digests = Digests(simulation.fingerprints, len(engagement.actions))
    task = Task(engagement, simulation, find_reward(engagement, None))
    task.remember()

    outcomes = simulation.runs["outcome"]
    flying = outcomes == FLYING
    while flying.any():
        try:
            actions = decide(simulation.observations, flying)
        except Exception:  # Alone, the run at fault is named, and no other fails.
            return []
        if not math.isfinite(actions.sum()):
            return []
        digests.add(actions, flying)
        simulation.step(actions)
        flying = outcomes == FLYING

    returns = task.judge(np.zeros_like(actions)).rewards.tolist()
    runs = []
    for index, digest in enumerate(digests.endings()):
        outcome = engagement.outcome(outcomes.item(index)).name
        figures = slips.figures_of(engagement, simulation, index)
        missed = simulation.missed_decisions(index) if scenario.has_latency else None
        runs.append(
            Flown.finished(
                outcome, engagement.typed_figures(figures), digest, returns[index], missed
            )
        )
    return runs
