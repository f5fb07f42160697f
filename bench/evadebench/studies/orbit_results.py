"""The experiments of the active-defence study, and all that it measures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evadebench.campaigns.rows import Row
from evadebench.campaigns.statistics import Interval
from evadebench.studies.orbit_rules import across_seeds
from evadebench.studies.trainings import Cards


class Sweep(NamedTuple):
    """One of the paper's experiments, which varies one key of the scenario."""

    key: str  # dotted
    values: Sequence[float]
    settings: dict[str, object]  # the other changes to the scenario
    heading: str


PAPER_RECIPES = ("orbit-paper", "orbit-sparse", "orbit-no-curriculum", "orbit-ddpg")
QUICKER_LAG = 0.015  # [s]; a quarter less than the standard interceptor's
NOISE = {"los": 0.00015, "velocity": 0.2, "acceleration": 2.0}
MILD_NOISE: dict[str, object] = {"noise": NOISE | {"los": 0.00005}}
# The settings of each headline case, and of the variants in which each case is flown.
HEADLINES: dict[str, dict[str, object]] = {
    "10km": {},
    "0-15km": {"defender.distance": [0, 15_000]},
    "0.15mrad": {"noise": NOISE},
    "10g": {"interceptor.max_g": 10},
}
OTHER_STEPS: dict[str, dict[str, object]] = {
    "step-0.005": {"step": 0.005},
    "step-0.0125": {"step": 0.0125, "decision_period": 0.0125},
    "step-0.02": {"step": 0.02, "decision_period": 0.02},
}
VARIANTS: dict[str, dict[str, object]] = {
    "standard": {},
    **OTHER_STEPS,
    "lqogl": {"interceptor.law": "lqogl"},
}
SWEEPS = {
    "distance": Sweep(
        "defender.distance", range(0, 15_001, 2500), {}, "The defender's distance (Fig. 11)"
    ),
    "load": Sweep(
        "interceptor.max_g", range(6, 11), {}, "Experiment 3: an unknown limit (Fig. 12a)"
    ),
    "lag": Sweep(
        "interceptor.time_constant",
        (0.002, 0.01, QUICKER_LAG, 0.02, 0.05),
        {},
        "Experiment 3: an unknown lag (Fig. 12b)",
    ),
    "acceleration": Sweep(
        "noise.acceleration", (1, 2, 3), MILD_NOISE, "Experiment 4, case 1 (Fig. 13)"
    ),
    "los": Sweep(
        "noise.los", (0, 0.00005, 0.0001, 0.00015, 0.0002), MILD_NOISE, "Experiment 4, case 2"
    ),
    "velocity": Sweep("noise.velocity", (0, 0.25, 0.5), MILD_NOISE, "Experiment 4, case 3"),
}


@dataclass(frozen=True)
class Results:
    """All that was measured.

    Attributes:
        headlines: Rows by case, variant and policy.
        sweeps: The rows of each sweep, by its name.
        literal: A row for each policy in the scenario orbit-literal.
        cards: The card of each seed's training, by recipe.
        decisions_per_second: By policy.
    """

    headlines: dict[tuple[str, str, str], Row]
    sweeps: dict[str, list[Row]]
    literal: list[Row]
    cards: Cards
    decisions_per_second: dict[str, float]

    def swept(self, name: str, policy: str, value: float) -> Row:
        """Return a `policy`'s row in the sweep of this `name`, where its key has this `value`."""
        key = SWEEPS[name].key
        rows = (row for row in self.sweeps[name] if row.policy == policy)
        return next(row for row in rows if row.point[key] == value)

    def held_out(self, recipe: str) -> tuple[float, Interval]:
        """Return the mean rate of a `recipe`'s policies over 0 to 15 km, and its interval."""
        flights = [card["held_out"] for card in self.cards[recipe]]
        escapes = [flight["escaped"] for flight in flights]
        runs = flights[0]["runs"]
        return float(np.mean(escapes)) / runs, across_seeds(escapes, runs)
