"""The active-defence paper's claims and our targets, each judged by a stated rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evadebench.campaigns.rows import Row
from evadebench.drawing.page import percent
from evadebench.studies.study import NOT_COMPARABLE, Card, Claim, agrees, met, rate, reproduced

PAPER_RECIPES = ("orbit-paper", "orbit-sparse", "orbit-ddpg")
PAPER_EPISODES = 20_000
NOISE = {"los": 0.00015, "velocity": 0.2, "acceleration": 2.0}
# Each case's settings, and our target for the learned policy: a rate, or at 10 g a loss of one.
HEADLINES: dict[str, tuple[dict[str, object], float]] = {
    "10km": ({}, 0.99),
    "0-15km": ({"defender.distance": [0, 15_000]}, 0.95),
    "0.15mrad": ({"noise": NOISE}, 0.9),
    "10g": ({"interceptor.max_g": 10}, 0.15),
}
VARIANTS: dict[str, dict[str, object]] = {
    "standard": {},
    "half-step": {"step": 0.005},
    "lqogl": {"interceptor.law": "lqogl"},
}
_MILD: dict[str, object] = {"noise": NOISE | {"los": 0.00005}}
# The key, its values, the other settings and a heading.
SWEEPS: dict[str, tuple[str, Sequence[float], dict[str, object], str]] = {
    "distance": (
        "defender.distance",
        range(0, 15_001, 2500),
        {},
        "The defender's distance (Fig. 11)",
    ),
    "load": ("interceptor.max_g", range(6, 11), {}, "Experiment 3: an unknown limit (Fig. 12a)"),
    "lag": (
        "interceptor.time_constant",
        (0.002, 0.01, 0.02, 0.05),
        {},
        "Experiment 3: an unknown lag (Fig. 12b)",
    ),
    "acceleration": ("noise.acceleration", (1, 2, 3), _MILD, "Experiment 4, case 1 (Fig. 13)"),
    "los": ("noise.los", (0, 0.00005, 0.0001, 0.00015, 0.0002), _MILD, "Experiment 4, case 2"),
    "velocity": ("noise.velocity", (0, 0.25, 0.5), _MILD, "Experiment 4, case 3"),
}


@dataclass(frozen=True)
class Results:
    """All that was measured. Headlines are by case, variant and policy."""

    headlines: dict[tuple[str, str, str], Row]
    sweeps: dict[str, list[Row]]
    literal: list[Row]
    cards: Mapping[str, Sequence[Card]]
    decisions_per_second: dict[str, float]

    def swept(self, name: str, policy: str, value: float) -> Row:
        """Return one point of a sweep."""
        key = SWEEPS[name][0]
        return next(
            row for row in self.sweeps[name] if (row.policy, row.point[key]) == (policy, value)
        )

    def loss(self, policy: str, variant: str = "standard") -> float:
        """Return the escape rate that a 10 g interceptor takes away."""
        return rate(self.headlines["10km", variant, policy]) - rate(
            self.headlines["10g", variant, policy]
        )


def _shown(row: Row) -> str:
    return percent(rate(row), row.escape_ci95)


def _baseline_claims(results: Results) -> list[Claim]:
    near = "within 5 points of the interval"
    points = (
        (
            "SOGL, defender uniform on 0 to 15 km",
            0.834,
            results.headlines["0-15km", "standard", "sogl"],
        ),
        ("SOGL under 0.05 mrad", 0.5, results.swept("los", "sogl", 0.00005)),
        ("SOGL under 0.15 mrad", 0.0, results.headlines["0.15mrad", "standard", "sogl"]),
    )
    loss, speeds = results.loss("sogl"), results.decisions_per_second
    return [
        *(
            Claim(what, percent(claimed), _shown(row), near, reproduced(agrees(row, claimed, 0.05)))
            for what, claimed, row in points
        ),
        Claim(
            "SOGL's loss against 10 g",
            "over 75%",
            percent(loss),
            "as much",
            reproduced(loss > 0.75),
        ),
        Claim(
            "SOGL's decisions a second",
            "69,000",
            f"{speeds['sogl']:,.0f}",
            "as many",
            reproduced(speeds["sogl"] >= 69_000),
        ),
        Claim(
            "Its policy's decisions a second",
            "1,100",
            f"{speeds['paper']:,.0f}",
            "as many",
            reproduced(speeds["paper"] >= 1100),
        ),
        Claim(
            "LQOGL's decisions a second",
            "360",
            "not timed",
            "here it is an opponent only, in closed form",
            NOT_COMPARABLE,
        ),
    ]


def papers(results: Results) -> list[Claim]:
    """Judge the paper's claims. One that our shorter training misses is not held against it."""
    cards = results.cards
    episodes = cards["orbit-paper"][0]["episodes"]
    shaped, sparse = (
        float(np.mean([card["validation"]["escape_rate"] for card in cards[name]]))
        for name in PAPER_RECIPES[:2]
    )
    near = [results.swept("distance", "paper", distance) for distance in range(0, 10_001, 2500)]
    noisy, base = (
        results.headlines["0.15mrad", "standard", "paper"],
        results.headlines["10km", "standard", "paper"],
    )
    of_its_policy = (
        ("Its policy at best", "99%", percent(shaped), shaped >= 0.97),
        (
            "The shaped reward beats the sparse",
            "99% against 77%",
            f"{percent(shaped)} against {percent(sparse)}",
            shaped > sparse + 0.1,
        ),
        (
            "Its policy up to 10 km",
            "at least 90%",
            f"{percent(min(map(rate, near)))} at the worst",
            min(map(rate, near)) >= 0.9,
        ),
        (
            "Its policy's loss against 10 g",
            "under 34%",
            f"{percent(results.loss('paper'))} of {percent(rate(base))}",
            rate(base) >= 0.9 and results.loss("paper") < 0.34,
        ),
        ("Its policy under 0.15 mrad", "about 80%", _shown(noisy), rate(noisy) >= 0.75),
    )
    rule = f"as good; trained for {episodes:,} of the paper's {PAPER_EPISODES:,} episodes"
    return [
        *_baseline_claims(results),
        *(
            Claim(
                what,
                claimed,
                ours,
                rule,
                reproduced(holds) if holds or episodes >= PAPER_EPISODES else NOT_COMPARABLE,
            )
            for what, claimed, ours, holds in of_its_policy
        ),
    ]


def targets(results: Results) -> list[Claim]:
    """Judge our own policy. A figure that does not survive half the step is an artefact."""
    claims = []
    for case, (_, target) in HEADLINES.items():
        rows = {variant: results.headlines[case, variant, "learned"] for variant in VARIANTS}
        holds = {
            variant: results.loss("learned", variant) < target
            if case == "10g"
            else rate(row) >= target
            for variant, row in rows.items()
        }
        wanted = f"a loss under {100 * target:.0f} points" if case == "10g" else percent(target)
        measured = "; ".join(f"{variant} {_shown(row)}" for variant, row in rows.items())
        verdict = (
            "artefact" if holds["standard"] and not holds["half-step"] else met(holds["standard"])
        )
        claims.append(
            Claim(f"Learned, {case}", wanted, measured, "at the step and at half of it", verdict)
        )
    speed, minutes = (
        results.decisions_per_second["learned"],
        results.cards["orbit-learned"][0]["training_s"] / 60,
    )
    return [
        *claims,
        Claim(
            "Learned: decisions a second", "10,000", f"{speed:,.0f}", "mean", met(speed >= 10_000)
        ),
        Claim(
            "Learned: time to train",
            "45 min",
            f"{minutes:.1f} min",
            "from its card",
            met(minutes < 45),
        ),
    ]
