"""The active-defence paper's claims and our targets, in words, each judged by `orbit_rules`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evadebench.campaigns.rows import Row
from evadebench.drawing.page import percent
from evadebench.studies import orbit_rules as rules
from evadebench.studies.study import Card, rate, rate_in_words
from evadebench.studies.verdicts import NOT_COMPARABLE, Claim, met, reproduced


class Sweep(NamedTuple):
    """One of the paper's experiments, which varies one key of the scenario."""

    key: str  # dotted
    values: Sequence[float]
    settings: dict[str, object]  # the other changes to the scenario
    heading: str


PAPER_RECIPES = ("orbit-paper", "orbit-sparse", "orbit-ddpg")
NOISE = {"los": 0.00015, "velocity": 0.2, "acceleration": 2.0}
MILD_NOISE: dict[str, object] = {"noise": NOISE | {"los": 0.00005}}
# The settings of each headline case, and of the variants in which each case is flown.
HEADLINES: dict[str, dict[str, object]] = {
    "10km": {},
    "0-15km": {"defender.distance": [0, 15_000]},
    "0.15mrad": {"noise": NOISE},
    "10g": {"interceptor.max_g": 10},
}
VARIANTS: dict[str, dict[str, object]] = {
    "standard": {},
    "half-step": {"step": 0.005},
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
        (0.002, 0.01, 0.02, 0.05),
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
    cards: Mapping[str, Sequence[Card]]
    decisions_per_second: dict[str, float]

    def swept(self, name: str, policy: str, value: float) -> Row:
        """Return a `policy`'s row in the sweep of this `name`, where its key has this `value`."""
        key = SWEEPS[name].key
        rows = (row for row in self.sweeps[name] if row.policy == policy)
        return next(row for row in rows if row.point[key] == value)

    def loss(self, policy: str, variant: str = "standard") -> float:
        """Return the escape rate that a 10 g interceptor takes from a `policy`, in a `variant`."""
        standard = self.headlines["10km", variant, policy]
        agile = self.headlines["10g", variant, policy]
        return rate(standard) - rate(agile)


def _sogl_rate(what: str, claimed: float, row: Row) -> Claim:
    return Claim(
        what,
        percent(claimed),
        rate_in_words(row),
        "within 5 points of the interval",
        reproduced(rules.sogl_agrees(row.escape_ci95, claimed)),
    )


def _sogl_claims(results: Results) -> list[Claim]:
    uniform = results.headlines["0-15km", "standard", "sogl"]
    mild_noise = results.swept("los", "sogl", 0.00005)
    noise = results.headlines["0.15mrad", "standard", "sogl"]
    loss = results.loss("sogl")
    return [
        _sogl_rate("SOGL, defender uniform on 0 to 15 km", 0.834, uniform),
        _sogl_rate("SOGL under 0.05 mrad", 0.5, mild_noise),
        _sogl_rate("SOGL under 0.15 mrad", 0.0, noise),
        Claim(
            "SOGL's loss against 10 g",
            "over 75%",
            percent(loss),
            "as much",
            reproduced(rules.sogl_loses_as_much(loss)),
        ),
    ]


def _speed_claims(results: Results) -> list[Claim]:
    claims = []
    for policy, whose in (("sogl", "SOGL's"), ("paper", "Its policy's")):
        speed = results.decisions_per_second[policy]
        claim = Claim(
            f"{whose} decisions a second",
            f"{rules.CLAIMED_SPEEDS[policy]:,}",
            f"{speed:,.0f}",
            "as many",
            reproduced(rules.decides_as_fast(policy, speed)),
        )
        claims.append(claim)
    untimed = Claim(
        "LQOGL's decisions a second",
        "360",
        "not timed",
        "here it is an opponent only, in closed form",
        NOT_COMPARABLE,
    )
    return [*claims, untimed]


def _mean_validation_rate(cards: Sequence[Card]) -> float:
    return float(np.mean([card["validation"]["escape_rate"] for card in cards]))


def _policy_claims(results: Results) -> list[Claim]:
    episodes = results.cards["orbit-paper"][0]["episodes"]
    rule = f"as good; trained for {episodes:,} of the paper's {rules.PAPER_EPISODES:,} episodes"

    def claim(what: str, claimed: str, ours: str, holds: bool) -> Claim:
        return Claim(what, claimed, ours, rule, rules.verdict_on_training(holds, episodes))

    shaped = _mean_validation_rate(results.cards["orbit-paper"])
    sparse = _mean_validation_rate(results.cards["orbit-sparse"])
    distances = range(0, 10_001, 2500)
    by_distance = [rate(results.swept("distance", "paper", distance)) for distance in distances]
    standard = rate(results.headlines["10km", "standard", "paper"])
    loss = results.loss("paper")
    noisy = results.headlines["0.15mrad", "standard", "paper"]
    return [
        claim("Its policy at best", "99%", percent(shaped), rules.is_as_good_at_best(shaped)),
        claim(
            "The shaped reward beats the sparse",
            "99% against 77%",
            f"{percent(shaped)} against {percent(sparse)}",
            rules.shaped_beats_sparse(shaped, sparse),
        ),
        claim(
            "Its policy up to 10 km",
            "at least 90%",
            f"{percent(min(by_distance))} at the worst",
            rules.holds_at_every_distance(by_distance),
        ),
        claim(
            "Its policy's loss against 10 g",
            "under 34%",
            f"{percent(loss)} of {percent(standard)}",
            rules.withstands_10g(standard, loss),
        ),
        claim(
            "Its policy under 0.15 mrad",
            "about 80%",
            rate_in_words(noisy),
            rules.withstands_noise(rate(noisy)),
        ),
    ]


def papers(results: Results) -> list[Claim]:
    """Judge the paper's claims by the `results`."""
    return [*_sogl_claims(results), *_speed_claims(results), *_policy_claims(results)]


def _headline_target(results: Results, case: str) -> Claim:
    rows = {variant: results.headlines[case, variant, "learned"] for variant in VARIANTS}
    if case == "10g":
        target = f"a loss under {100 * rules.TARGET_LOSS:.0f} points"
        at_step = rules.loses_little(results.loss("learned", "standard"))
        at_half_step = rules.loses_little(results.loss("learned", "half-step"))
    else:
        target = percent(rules.TARGET_RATES[case])
        at_step = rules.reaches_target(case, rate(rows["standard"]))
        at_half_step = rules.reaches_target(case, rate(rows["half-step"]))
    return Claim(
        f"Learned, {case}",
        target,
        "; ".join(f"{variant} {rate_in_words(row)}" for variant, row in rows.items()),
        "at the step and at half of it",
        rules.verdict_at_both_steps(at_step, at_half_step),
    )


def targets(results: Results) -> list[Claim]:
    """Judge our own policy by the `results`."""
    speed = results.decisions_per_second["learned"]
    minutes = results.cards["orbit-learned"][0]["training_s"] / 60
    return [
        *(_headline_target(results, case) for case in HEADLINES),
        Claim(
            "Learned: decisions a second",
            f"{rules.TARGET_SPEED:,}",
            f"{speed:,.0f}",
            "mean",
            met(rules.learned_decides_in_time(speed)),
        ),
        Claim(
            "Learned: time to train",
            "45 min",
            f"{minutes:.1f} min",
            "from its card",
            met(rules.trains_in_time(minutes)),
        ),
    ]
