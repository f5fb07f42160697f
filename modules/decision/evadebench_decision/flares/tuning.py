"""Tune the scripted baselines as well as a search can, so that beating them means something."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evadebench_configs.fields import MAX_RELEASE_SPEED
from evadebench_configs.flares import FlareScenario
from evadebench_configs.recipe import TuningRecipe
from evadebench_configs.support.compiled import compiled
from evadebench_configs.support.outputs import write_text
from evadebench_decision.flares import fitted, flight
from evadebench_decision.flares.baselines import HOLD, follow_script, new_script, restart_script
from evadebench_decision.flares.observing import observe
from evadebench_decision.flares.simulation import Flares
from evadebench_decision.pursuit import ESCAPED
from evadebench_decision.seeds import training_seeds
from evadebench_decision.simulation import FLYING, Doubles, Floats, Integers, Record, Records
from evadebench_proto.module import THE_END

GEOMETRIES = 200
LAST_DECISIONS = 90  # before the hit, 13.5 s by default, among which a script may start
POPULATION = 48
ELITE = 8
TIMER_FLARE_COST = 0.001  # Only to break ties.


class _Approaches(NamedTuple):
    """The last decisions of runs without a flare: a row for each geometry, in order of time.

    A script changes nothing before its first flare, so each trial can take a run up from there.
    """

    states: Records
    histories: Doubles
    ranges: Doubles  # [m]; infinite where the run had fewer decisions


class _Goal(NamedTuple):
    """What one search is for."""

    policy: str  # "timer" or "feedback"
    most_flares: int
    flare_cost: float  # in escapes


def _record_approaches(game: Flares, seeds: Integers) -> _Approaches:
    """Fly a batch of GEOMETRIES runs to the end, and keep a ring of each one's last decisions."""
    game.start(np.arange(GEOMETRIES), seeds)
    states = np.tile(game.runs[:, None], LAST_DECISIONS)
    histories = np.repeat(game.histories[:, None], LAST_DECISIONS, axis=1)
    ranges = np.full((GEOMETRIES, LAST_DECISIONS), np.inf)
    decisions = np.zeros(GEOMETRIES, int)
    flying = np.arange(GEOMETRIES)
    while len(flying) > 0:
        slots = decisions[flying] % LAST_DECISIONS
        states[flying, slots] = game.runs[flying]
        histories[flying, slots] = game.histories[flying]
        ranges[flying, slots] = game.observations[flying, 0]
        decisions[flying] += 1
        game.step(np.tile(HOLD, (GEOMETRIES, 1)))
        flying = np.flatnonzero(game.runs["outcome"] == FLYING)
    in_order = (decisions[:, None] + np.arange(LAST_DECISIONS)) % LAST_DECISIONS
    places = (np.arange(GEOMETRIES)[:, None], in_order)
    return _Approaches(states[places], histories[places], ranges[places])


@compiled
def _score(
    script: Record,
    approaches: _Approaches,
    seeds: Integers,
    arrays: tuple[Records, Records, Doubles, Floats, Doubles],
) -> tuple[float, float]:
    """Return a script's escape rate and mean flares, over a run for each seed."""
    runs, flares, histories, observations, _ = arrays
    action = np.empty_like(HOLD)
    escapes = 0
    flares_used = 0
    for number, seed in enumerate(seeds):
        geometry = number % len(approaches.states)
        in_range = np.flatnonzero(approaches.ranges[geometry] < script.start_range)
        if len(in_range) == 0:
            continue
        runs[0] = approaches.states[geometry, in_range[0]]
        histories[0] = approaches.histories[geometry, in_range[0]]
        run = runs[0]
        run.seed = seed
        restart_script(script)
        observe(run, flares[0], histories[0], observations[0])
        while run.outcome == FLYING:
            follow_script(script, observations[0], action)
            flight.fly(*arrays, 0, action, THE_END, flight.NO_RECOGNITION)
        if run.outcome == ESCAPED:
            escapes += 1
        flares_used += run.released
    return escapes / len(seeds), flares_used / len(seeds)


def _settings(candidate: Doubles, goal: _Goal, period: float) -> dict[str, Any]:
    """Return a candidate as the keys of a scenario's table, rounded as they will be written."""
    start_range, interval, safe_miss = np.exp(candidate[:3]).tolist()
    shares = candidate[3:]
    velocity = shares * MAX_RELEASE_SPEED / max(math.hypot(*shares), 1)
    decisions_apart = max(round(interval / period), 1)
    settings = {
        "start_range": round(start_range),
        "velocity": velocity.round(1).tolist(),
        "count": goal.most_flares,
        "interval": round(period * decisions_apart, 2),
    }
    if goal.policy == "feedback":
        settings["safe_miss"] = round(safe_miss, 1)
    return settings


class _Search:
    """An evolutionary search for scripts in one scenario.

    A candidate is the logarithms of start range, interval and safe miss, and then a velocity in
    shares of the fastest release.
    """

    def __init__(self, scenario: FlareScenario, recipe: TuningRecipe, seed: int) -> None:
        self._recipe = recipe
        self._period = scenario.decision_period
        self._random = np.random.default_rng(seed)
        game = Flares(scenario, GEOMETRIES)
        self._approaches = _record_approaches(game, training_seeds(self._random, GEOMETRIES))
        ranges = self._approaches.ranges
        farthest = np.where(np.isfinite(ranges), ranges, 0).max(axis=1).min()
        self._low = np.array(
            (math.log(farthest / 15), math.log(self._period), math.log(2), -1.3, -1.3, -1.3)
        )
        longest = max(5, self._period)  # [s] between flares
        self._high = np.array((math.log(farthest), math.log(longest), math.log(200), 1.3, 1.3, 1.3))
        weights = fitted.shipped_weights(scenario.fit)
        self._arrays = (game.runs, game.flares, game.histories, game.observations, weights)
        self._winners: list[Doubles] = []  # of earlier goals, which start each later search

    def _ranked(self, candidates: Doubles, goal: _Goal, runs: int) -> Doubles:
        """Return some candidates, best first, as flown on the same so many fresh seeds."""
        seeds = training_seeds(self._random, runs)
        merits = []
        for candidate in candidates:
            script = new_script(**_settings(candidate, goal, self._period))
            escape_rate, mean_flares = _score(script, self._approaches, seeds, self._arrays)
            merits.append(escape_rate - goal.flare_cost * mean_flares)
        return candidates[np.argsort(merits, kind="stable")[::-1]]

    def best(self, goal: _Goal) -> dict[str, Any]:
        """Return the settings with the most escapes less the cost of their flares, for a goal."""
        runs = self._recipe.runs
        scattered = self._random.uniform(self._low, self._high, (8 * POPULATION, len(self._low)))
        hopeful = self._ranked(scattered, goal, runs // 4 + 1)[:POPULATION]
        elite = self._ranked(np.array([*self._winners, *hopeful]), goal, runs)[:ELITE]
        for generation in range(self._recipe.generations):
            # Children of each of the best, not of their mean, which may lie between two optima.
            parents = np.repeat(elite, POPULATION // ELITE, axis=0)
            deviation = (self._high - self._low) * 0.15 * 0.75**generation
            children = self._random.normal(parents, deviation).clip(self._low, self._high)
            shortlist = self._ranked(np.vstack((elite, children)), goal, runs)[: 2 * ELITE]
            elite = self._ranked(shortlist, goal, 3 * runs)[:ELITE]
        winner = self._ranked(elite, goal, 20 * runs)[0]
        self._winners.append(winner)
        return _settings(winner, goal, self._period)


def _goals(recipe: TuningRecipe, scenario: FlareScenario) -> list[_Goal]:
    counts = range(1, recipe.most_flares + 1)
    timers = [_Goal("timer", count, TIMER_FLARE_COST) for count in counts]
    feedbacks = [_Goal("feedback", scenario.aircraft.flares, cost) for cost in recipe.flare_costs]
    return timers + feedbacks


def tune(
    recipe: TuningRecipe, seed: int, path: Path, report: Callable[[int, int], None]
) -> dict[str, Any]:
    """Find each scenario's best timer for each count of flares, and best feedback for each cost.

    Args:
        recipe: Names the scenarios, counts and costs, and says how long to search.
        seed: Of the search, and of the runs that it flies.
        path: The JSON file to write the settings to.
        report: Is told how many searches are done, and how many there are.

    Returns:
        What a tuning adds to its card, which is nothing.
    """
    scenarios = [fitted.scenario_for_fit(name) for name in recipe.scenarios]
    total = sum(len(_goals(recipe, scenario)) for scenario in scenarios)
    done = 0
    tunings: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for name, scenario in zip(recipe.scenarios, scenarios, strict=True):
        search = _Search(scenario, recipe, seed)
        tunings[name] = {"timer": [], "feedback": []}
        for goal in _goals(recipe, scenario):
            tunings[name][goal.policy].append(search.best(goal))
            done += 1
            report(done, total)
    write_text(path, json.dumps({"format": 1, "scenarios": tunings}) + "\n")
    return {}
