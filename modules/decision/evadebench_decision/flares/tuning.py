"""Tune the scripted baselines as well as a search can, so that beating them means something."""

import json
import math
from collections.abc import Callable, Sequence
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
from evadebench_decision.pursuit import ESCAPED, HIT
from evadebench_decision.seeds import training_seeds
from evadebench_decision.simulation import FLYING, Doubles, Floats, Integers, Record, Records
from evadebench_decision.suites import Suite
from evadebench_proto.module import THE_END

GEOMETRIES = 200
LAST_DECISIONS = 90  # before the hit, 13.5 s by default, among which a script may start
LAST_DECISIONS_IN_SUITE = 400  # where one range must do for fast and slow approaches
FARTHEST_START_IN_SUITE = 6000.0  # [m]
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
    charges_hits: bool = True  # Whether the flares of a run that does not escape cost too.


def _record_approaches(game: Flares, seeds: Integers, depth: int) -> _Approaches:
    """Fly a batch of GEOMETRIES runs to the end, and keep a ring of each one's last decisions."""
    game.start(np.arange(GEOMETRIES), seeds)
    states = np.tile(game.runs[:, None], depth)
    histories = np.repeat(game.histories[:, None], depth, axis=1)
    ranges = np.full((GEOMETRIES, depth), np.inf)
    decisions = np.zeros(GEOMETRIES, int)
    flying = np.arange(GEOMETRIES)
    while len(flying) > 0:
        slots = decisions[flying] % depth
        states[flying, slots] = game.runs[flying]
        histories[flying, slots] = game.histories[flying]
        ranges[flying, slots] = game.observations[flying, 0]
        decisions[flying] += 1
        game.step(np.tile(HOLD, (GEOMETRIES, 1)))
        flying = np.flatnonzero(game.runs["outcome"] == FLYING)
    in_order = (decisions[:, None] + np.arange(depth)) % depth
    places = (np.arange(GEOMETRIES)[:, None], in_order)
    return _Approaches(states[places], histories[places], ranges[places])


@compiled
def _score(
    script: Record,
    approaches: _Approaches,
    seeds: Integers,
    arrays: tuple[Records, Records, Doubles, Floats, Doubles],
) -> tuple[float, float, float]:
    """Return a script's escapes, flares, and flares in escapes, as means over a run a seed."""
    runs, flares, histories, observations, _ = arrays
    action = np.empty_like(HOLD)
    escapes = 0
    flares_used = 0
    flares_in_escapes = 0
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
            flares_in_escapes += run.released
        flares_used += run.released
    return escapes / len(seeds), flares_used / len(seeds), flares_in_escapes / len(seeds)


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


class _Trials:
    """Runs of one scenario on which to try scripts.

    Args:
        scenario: With the fitted seeker.
        random: Draws the geometries.
        depth: Among how many of a run's last decisions a script may start.
    """

    def __init__(self, scenario: FlareScenario, random: np.random.Generator, depth: int) -> None:
        game = Flares(scenario, GEOMETRIES)
        self.period = scenario.decision_period
        self.approaches = _record_approaches(game, training_seeds(random, GEOMETRIES), depth)
        self._is_threat = game.runs["outcome"] == HIT
        weights = fitted.shipped_weights(scenario.fit)
        self._arrays = (game.runs, game.flares, game.histories, game.observations, weights)

    def keep_threats(self) -> None:
        """Leave out the geometries that end in no hit, even without a flare."""
        self.approaches = _Approaches(*(rows[self._is_threat] for rows in self.approaches))

    def merit(self, script: Record, goal: _Goal, seeds: Integers) -> float:
        """Return a `script`'s escape rate on some `seeds`, less a `goal`'s charge for flares."""
        escape_rate, flares, in_escapes = _score(script, self.approaches, seeds, self._arrays)
        return escape_rate - goal.flare_cost * (flares if goal.charges_hits else in_escapes)


class _Search:
    """An evolutionary search for the scripts with the best mean merit in some trials.

    A candidate is the logarithms of start range, interval and safe miss, and then a velocity in
    shares of the fastest release.

    Args:
        trials: With one decision period.
        farthest: The longest start range to try [m].
        random: Draws the candidates, and the runs' seeds.
        runs: Of each of the trials, for each candidate of a generation.
        generations: How many there are.
    """

    def __init__(
        self,
        trials: Sequence[_Trials],
        farthest: float,
        random: np.random.Generator,
        runs: int,
        generations: int,
    ) -> None:
        self._trials = trials
        self._period = trials[0].period
        self._random = random
        self._runs = runs
        self._generations = generations
        self._low = np.array(
            (math.log(farthest / 15), math.log(self._period), math.log(2), -1.3, -1.3, -1.3)
        )
        longest = max(5, self._period)  # [s] between flares
        self._high = np.array((math.log(farthest), math.log(longest), math.log(200), 1.3, 1.3, 1.3))
        self._winners: list[Doubles] = []  # of earlier goals, which start each later search

    def _ranked(self, candidates: Doubles, goal: _Goal, runs: int) -> Doubles:
        """Return some candidates, best first, as flown on the same so many fresh seeds."""
        seeds = training_seeds(self._random, runs)
        merits = []
        for candidate in candidates:
            script = new_script(**_settings(candidate, goal, self._period))
            merits.append(np.mean([one.merit(script, goal, seeds) for one in self._trials]))
        return candidates[np.argsort(merits, kind="stable")[::-1]]

    def best(self, goal: _Goal) -> dict[str, Any]:
        """Return the settings with the most escapes less the cost of their flares, for a goal."""
        runs = self._runs
        scattered = self._random.uniform(self._low, self._high, (8 * POPULATION, len(self._low)))
        hopeful = self._ranked(scattered, goal, runs // 4 + 1)[:POPULATION]
        elite = self._ranked(np.array([*self._winners, *hopeful]), goal, runs)[:ELITE]
        for generation in range(self._generations):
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
        random = np.random.default_rng(seed)
        trials = _Trials(scenario, random, LAST_DECISIONS)
        ranges = trials.approaches.ranges
        farthest = np.where(np.isfinite(ranges), ranges, 0).max(axis=1).min()
        search = _Search([trials], farthest, random, recipe.runs, recipe.generations)
        tunings[name] = {"timer": [], "feedback": []}
        for goal in _goals(recipe, scenario):
            tunings[name][goal.policy].append(search.best(goal))
            done += 1
            report(done, total)
    write_text(path, json.dumps({"format": 1, "scenarios": tunings}) + "\n")
    return {}


def tune_for_suite(suite: Suite, runs: int, generations: int) -> dict[str, dict[str, Any]]:
    """Return the one tuning of each script that scores best on a whole suite, on training seeds.

    Args:
        suite: Of flare scenarios without events. They are flown with the fitted seeker.
        runs: Of each task, for each candidate of a generation.
        generations: Of the search, each nearer to the best so far.
    """
    random = np.random.default_rng(0)
    trials = []
    for task in suite.tasks:
        assert isinstance(task.scenario, FlareScenario)
        trials.append(_Trials(task.scenario.without_images(), random, LAST_DECISIONS_IN_SUITE))
        trials[-1].keep_threats()
    search = _Search(trials, FARTHEST_START_IN_SUITE, random, runs, generations)
    cost = suite.costs["flares_used"]

    def best(policy: str, most_flares: int) -> dict[str, Any]:
        return search.best(_Goal(policy, most_flares, cost, charges_hits=False))

    single = best("timer", 1)
    timers = [best("timer", count) for count in (2, 3, 4)]
    seeds = training_seeds(random, 20 * runs)
    goal = _Goal("timer", 0, cost, charges_hits=False)

    def merit(settings: dict[str, Any]) -> float:
        return sum(one.merit(new_script(**settings), goal, seeds) for one in trials)

    return {
        "single": {key: single[key] for key in ("start_range", "velocity")},
        "timer": max(timers, key=merit),
        "feedback": best("feedback", 10),
    }
