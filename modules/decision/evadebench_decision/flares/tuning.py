"""Tune the scripted baselines as well as a search can, so that beating them means something."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from evadebench_configs.fields import MAX_RELEASE_SPEED
from evadebench_configs.flares import TICK, TICKS_PER_DECISION, FlareScenario
from evadebench_configs.recipe import TuningRecipe
from evadebench_configs.support.compiled import compiled
from evadebench_configs.support.outputs import write_text
from evadebench_decision.flares import fitted, flight
from evadebench_decision.flares.baselines import HOLD, follow_script, new_script
from evadebench_decision.flares.simulation import Flares
from evadebench_decision.pursuit import ESCAPED
from evadebench_decision.seeds import training_seeds
from evadebench_decision.simulation import FLYING, Doubles, Floats, Integers, Records
from evadebench_proto.module import THE_END

GEOMETRIES = 200
LAST_DECISIONS = 90  # before the hit, 13.5 s, among which a script may start
POPULATION, ELITE, FINALISTS = 48, 8, 8
TIMER_FLARE_COST = 0.001  # Only to break ties.
PERIOD = TICK * TICKS_PER_DECISION


@compiled
def _score(
    script: Doubles,
    approaches: tuple[Records, Doubles],
    seeds: Integers,
    arrays: tuple[Records, Doubles, Floats, Doubles],
) -> tuple[float, float]:
    """Return the escape rate and mean flares, taking each approach up where the script starts."""
    (states, ranges), (runs, flares, observations, _) = approaches, arrays
    action, escapes, used = np.empty(4), 0, 0
    for number, seed in enumerate(seeds):
        approach = number % len(states)
        within = np.flatnonzero(ranges[approach] < script[0])
        if len(within):
            runs[0] = states[approach, within[0]]
            runs[0].seed, own = seed, script.copy()
            flight.observe(runs[0], flares[0], observations[0])
            while runs[0].outcome == FLYING:
                follow_script(own, observations[0], action)
                flight.fly(*arrays, 0, action, THE_END, flight.NO_RECOGNITION)
            escapes, used = escapes + (runs[0].outcome == ESCAPED), used + runs[0].released
    return escapes / len(seeds), used / len(seeds)


class _Search:
    """A candidate is the logarithms of start range, interval and safe miss, then a velocity."""

    def __init__(self, scenario: FlareScenario, recipe: TuningRecipe, seed: int) -> None:
        self._recipe, self._random = recipe, np.random.default_rng(seed)
        game = Flares(scenario, GEOMETRIES)
        game.start(np.arange(GEOMETRIES), training_seeds(self._random, GEOMETRIES))
        states, ranges = (
            np.tile(game.runs[:, None], LAST_DECISIONS),
            np.full((GEOMETRIES, LAST_DECISIONS), np.inf),
        )
        ends, decision = np.zeros(GEOMETRIES, int), 0
        while len(flying := np.flatnonzero(game.runs["outcome"] == FLYING)):
            slot, decision = decision % LAST_DECISIONS, decision + 1
            states[flying, slot], ranges[flying, slot] = (
                game.runs[flying],
                game.observations[flying, 0],
            )
            ends[flying] = decision
            game.step(np.tile(HOLD, (GEOMETRIES, 1)))
        in_order = (ends[:, None] + np.arange(LAST_DECISIONS)) % LAST_DECISIONS
        self._approaches = tuple(np.take_along_axis(one, in_order, 1) for one in (states, ranges))
        farthest = np.where(np.isfinite(ranges), ranges, 0).max(axis=1).min()
        self._low = np.array(
            (math.log(farthest / 15), math.log(PERIOD), math.log(2), -1.3, -1.3, -1.3)
        )
        self._high = np.array((math.log(farthest), math.log(5), math.log(200), 1.3, 1.3, 1.3))
        weights = fitted.shipped_weights(scenario.fit)
        self._arrays = (game.runs, game.flares, game.observations, weights)
        self._known: list[Doubles] = []

    @staticmethod
    def _settings(candidate: Doubles, count: int, feedback: bool) -> dict[str, Any]:
        start_range, interval, safe_miss = np.exp(candidate[:3]).tolist()
        velocity = candidate[3:] * MAX_RELEASE_SPEED / max(math.hypot(*candidate[3:]), 1)
        return {
            "start_range": round(start_range),
            "velocity": velocity.round(1).tolist(),
            "count": count,
            "interval": round(PERIOD * max(round(interval / PERIOD), 1), 2),
        } | ({"safe_miss": round(safe_miss, 1)} if feedback else {})

    def best(self, count: int, cost: float, feedback: bool) -> dict[str, Any]:
        """Return the settings with the most escapes less the cost of their flares."""

        def ranked(candidates: Doubles, runs: int) -> Doubles:
            seeds, merits = training_seeds(self._random, runs), []
            for candidate in candidates:
                script = new_script(**self._settings(candidate, count, feedback))
                escapes, flares = _score(script, self._approaches, seeds, self._arrays)  # type: ignore[arg-type]
                merits.append(escapes - cost * flares)
            return candidates[np.argsort(merits, kind="stable")[::-1]]

        runs = self._recipe.runs
        scattered = self._random.uniform(self._low, self._high, (8 * POPULATION, len(self._low)))
        hopeful = ranked(scattered, runs // 4 + 1)[:POPULATION]
        elite = ranked(np.array([*self._known, *hopeful]), runs)[:ELITE]
        for generation in range(self._recipe.generations):
            # Children of each of the best, not of their mean, which may lie between two optima.
            reach = (self._high - self._low) * 0.15 * 0.75**generation
            children = self._random.normal(np.repeat(elite, POPULATION // ELITE, axis=0), reach)
            candidates = np.vstack((elite, children.clip(self._low, self._high)))
            elite = ranked(ranked(candidates, runs)[: 2 * ELITE], 3 * runs)[:ELITE]
        self._known.append(ranked(elite[:FINALISTS], 20 * runs)[0])
        return self._settings(self._known[-1], count, feedback)


def tune(
    recipe: TuningRecipe, seed: int, path: Path, report: Callable[[int, int], None]
) -> dict[str, Any]:
    """Write each scenario's best timer for each count, and best feedback for each cost."""
    jobs = [("timer", count, TIMER_FLARE_COST) for count in range(1, recipe.most_flares + 1)]
    tunings: dict[str, dict[str, list[dict[str, Any]]]] = {}
    scenarios = [fitted.scenario_for_fit(name) for name in recipe.scenarios]
    for number, (name, scenario) in enumerate(zip(recipe.scenarios, scenarios, strict=True)):
        search = _Search(scenario, recipe, seed)
        own = [
            *jobs,
            *(("feedback", scenario.aircraft.flares, cost) for cost in recipe.flare_costs),
        ]
        found = tunings[name] = {"timer": [], "feedback": []}
        for done, (script, count, cost) in enumerate(own, start=1):
            found[script].append(search.best(count, cost, script == "feedback"))
            report(number * len(own) + done, len(recipe.scenarios) * len(own))
    write_text(path, json.dumps({"format": 1, "scenarios": tunings}) + "\n")
    return {}
