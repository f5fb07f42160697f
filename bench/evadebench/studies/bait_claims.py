"""The bait paper's claims and our targets, in words, each judged by one of `bait_rules`."""

import csv
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from evadebench.campaigns.rows import Row
from evadebench.campaigns.statistics import wilson
from evadebench.drawing.page import percent
from evadebench.drawing.tables import ENCODING
from evadebench.studies import bait_rules as rules
from evadebench.studies.curves import episodes_to_converge, with_margin
from evadebench.studies.study import Card, rate, rate_in_words
from evadebench.studies.verdicts import NOT_COMPARABLE, Claim, met, reproduced

FAR = "tail-chase-far"
NEAR = ("tail-chase", "head-on", "high-approach")
SITUATIONS = (FAR, "head-on", "high-approach")  # the paper's I, II and III
PAPER_RECIPES = ("bait-ddpg", "bait-pretrained", "bait-pools", "bait-improved", "bait-noisy")


class Published(NamedTuple):
    """What the paper gives for one situation."""

    escape_without_flares: float
    escape: float
    flares: int
    mean_miss_m: int


TABLE_5 = (
    Published(0.003, 0.968, 5, 670),
    Published(0.0024, 0.972, 4, 1000),
    Published(0.004, 0.96, 4, 750),
)


@dataclass(frozen=True)
class Results:
    """All that was measured.

    Attributes:
        image: The rows through the image loop, by scenario and policy.
        fitted: The rows against the fitted seeker, likewise.
        curves: A row for each tuning of each script, against the fitted seeker.
        spread: Our policy's escapes, and the random geometries that hit without flares.
        cards: The card of each seed's training, by recipe.
        decision_ms: The median time of a decision [ms], by policy.
    """

    image: dict[tuple[str, str], Row]
    fitted: dict[tuple[str, str], Row]
    curves: list[Row]
    spread: tuple[int, int]
    cards: Mapping[str, Sequence[Card]]
    decision_ms: dict[str, float]


def escapes_where_threatened(folder: Path, runs: int) -> tuple[int, int]:
    """Return a policy's escapes on the seeds that are hit without flares, and how many those are.

    Args:
        folder: Of a campaign of two policies: "none", and then the one to judge.
        runs: How many of each to read.
    """
    with (folder / "runs.csv").open(encoding=ENCODING, newline="") as file:
        outcomes = [row["outcome"] for row in islice(csv.DictReader(file), 2 * runs)]
    pairs = zip(outcomes[::2], outcomes[1::2], strict=True)
    threatened = [with_flares for without, with_flares in pairs if without == "hit"]
    return threatened.count("escaped"), len(threatened)


def _episodes_by_seed(cards: Sequence[Card], with_pretraining: bool = True) -> list[int | None]:
    """Return the episodes that each training took to converge; None if it never did."""
    by_seed: list[int | None] = []
    for card in cards:
        episodes = episodes_to_converge(card)
        if not episodes:
            by_seed.append(None)
        elif with_pretraining:
            by_seed.append(episodes)
        else:
            by_seed.append(max(episodes - card["pretraining"], 0))
    return by_seed


def _converged(by_seed: Sequence[int | None]) -> list[int]:
    return [episodes for episodes in by_seed if episodes is not None]


def _convergence_in_words(by_seed: Sequence[int | None]) -> str:
    converged = _converged(by_seed)
    return f"{with_margin(converged)} ({len(converged)} of {len(by_seed)} seeds converged)"


def convergence_table(
    cards: Mapping[str, Sequence[Card]],
) -> tuple[Sequence[str], list[Sequence[object]]]:
    """Return the columns and rows of episodes to converge, from each recipe's `cards`."""
    columns = (
        "Recipe",
        "Seeds converged",
        "Episodes flown",
        "To converge, with pre-training",
        "Without",
        "Best escape [%]",
    )
    rows: list[Sequence[object]] = []
    for recipe in PAPER_RECIPES:
        seeds = cards[recipe]
        in_all = _converged(_episodes_by_seed(seeds))
        after_pretraining = _converged(_episodes_by_seed(seeds, with_pretraining=False))
        best = [100 * card["validation"]["escape_rate"] for card in seeds]
        row = (
            recipe,
            f"{len(in_all)} of {len(seeds)}",
            seeds[0]["episodes"],
            with_margin(in_all),
            with_margin(after_pretraining),
            with_margin(best),
        )
        rows.append(row)
    return columns, rows


def _learning_claims(cards: Mapping[str, Sequence[Card]]) -> list[Claim]:
    plain = _episodes_by_seed(cards["bait-ddpg"])
    improved = _episodes_by_seed(cards["bait-improved"], with_pretraining=False)
    noisy = _episodes_by_seed(cards["bait-noisy"])
    plain_episodes = cards["bait-ddpg"][0]["episodes"]
    return [
        Claim(
            "Improved DDPG converges sooner than plain",
            "95 episodes against 177",
            f"{_convergence_in_words(improved)} after pre-training, "
            f"against {_convergence_in_words(plain)}",
            "most seeds converge, and sooner by more than the margins",
            reproduced(rules.converges_sooner(improved, plain, plain_episodes)),
        ),
        Claim(
            "It converges under Gaussian noise",
            "it does",
            _convergence_in_words(noisy),
            "most seeds converge",
            reproduced(rules.most_converge(len(_converged(noisy)), len(noisy))),
        ),
    ]


def _situation_claims(results: Results, scenario: str, published: Published) -> list[Claim]:
    none = results.image[scenario, "none"]
    paper = results.image[scenario, "paper"]
    flares = paper.mean_flares or 0
    return [
        Claim(
            f"{scenario}: escape without flares",
            percent(published.escape_without_flares),
            rate_in_words(none),
            "within 1 point of the interval",
            reproduced(rules.escapes_as_rarely(none.escape_ci95, published.escape_without_flares)),
        ),
        Claim(
            f"{scenario}: escape with its policy",
            percent(published.escape),
            rate_in_words(paper),
            "the interval reaches it",
            reproduced(rules.escapes_as_often(paper.escape_ci95, published.escape)),
        ),
        Claim(
            f"{scenario}: flares used",
            str(published.flares),
            f"{flares:.2f}",
            "within 1",
            reproduced(rules.uses_as_many_flares(flares, published.flares)),
        ),
        Claim(
            f"{scenario}: mean miss",
            f"{published.mean_miss_m} m",
            f"{paper.mean_miss_m or math.nan:.0f} m",
            "it hangs on the seeker",
            NOT_COMPARABLE,
        ),
    ]


def papers(results: Results) -> list[Claim]:
    """Judge the paper's claims, by the `results` of the policy that its method trained."""
    claims = _learning_claims(results.cards)
    for scenario, published in zip(SITUATIONS, TABLE_5, strict=True):
        claims += _situation_claims(results, scenario, published)
    median_ms = results.decision_ms["paper"]
    timing = Claim(
        "Time for a decision",
        "2.5 ms",
        f"{median_ms:.3f} ms",
        "the median is no longer",
        reproduced(rules.paper_decides_in_time(median_ms)),
    )
    return [*claims, timing]


def _escape_target(results: Results, scenario: str) -> Claim:
    row = results.image[scenario, "learned"]
    return Claim(
        f"{scenario}: learned",
        "98% with at most 3 flares",
        f"{rate_in_words(row)} with {row.mean_flares:.2f} flares",
        f"{row.runs} runs, image loop",
        met(rules.escapes_with_few_flares(rate(row), row.mean_flares or 0)),
    )


def _tuning(row: Row) -> rules.Tuning:
    return row.mean_flares or 0, rate(row)


def _script_target(results: Results, scenario: str, script: str, target: str) -> Claim:
    learned = results.fitted[scenario, "learned"]
    tunings = [row for row in results.curves if (row.scenario, row.policy) == (scenario, script)]
    escape = rules.rate_to_compare_at(rate(learned))
    ours = rules.flares_needed([_tuning(learned)], escape)
    theirs = rules.flares_needed([_tuning(row) for row in tunings], escape)

    measured = f"{ours:.2f} flares for {percent(escape)}, against "
    if theirs < math.inf:
        measured += f"{theirs:.2f}"
    else:
        measured += f"none of its tunings (at best {percent(max(map(rate, tunings)))})"
    if theirs < ours:
        measured += f"; {script} wins"
    return Claim(
        f"{scenario}: learned against {script}",
        target,
        measured,
        "both interpolated to one rate; fitted seeker",
        met(rules.saves_flares(script, ours, theirs)),
    )


def _spread_target(results: Results) -> Claim:
    escapes, threatened = results.spread
    measured = "none"
    if threatened:
        measured = percent(escapes / threatened, wilson(escapes, threatened))
    return Claim(
        "Random geometries: learned",
        "95%",
        measured,
        f"of the {threatened} that hit without flares",
        met(rules.escapes_most_threats(escapes, threatened)),
    )


def _time_targets(results: Results) -> list[Claim]:
    median_ms = results.decision_ms["learned"]
    minutes = results.cards["flares-learned"][0]["training_s"] / 60
    return [
        Claim(
            "Learned: time for a decision",
            "0.1 ms",
            f"{median_ms:.3f} ms",
            "median",
            met(rules.learned_decides_in_time(median_ms)),
        ),
        Claim(
            "Learned: time to train",
            "20 min",
            f"{minutes:.1f} min",
            "from its card",
            met(rules.trains_in_time(minutes)),
        ),
    ]


def _calibration_target(results: Results) -> Claim:
    outside = []
    for (scenario, policy), row in results.image.items():
        if policy in rules.CALIBRATION and not rules.is_calibrated(policy, rate(row)):
            outside.append(f"{scenario} {policy} {percent(rate(row))}")
    return Claim(
        "The opponent is calibrated",
        "three conditions",
        "; ".join(outside) or "all hold",
        "in each situation",
        met(not outside),
    )


def _fit_target(results: Results) -> Claim:
    gaps = []
    apart = []
    for (scenario, policy), fitted in results.fitted.items():
        if policy in ("paper", "learned"):
            continue
        image = results.image[scenario, policy]
        gaps.append(abs(rate(fitted) - rate(image)))
        if not rules.fit_follows(rate(fitted), rate(image), image.escape_ci95):
            apart.append(f"not {scenario} {policy}")
    return Claim(
        "The fitted seeker follows the image loop",
        "3 points, or inside the interval",
        "; ".join((f"{100 * max(gaps):.1f} points at most", *apart)),
        "each baseline in each situation",
        met(not apart),
    )


def targets(results: Results) -> list[Claim]:
    """Judge our own policy, the opponent's calibration and the fitted seeker, by the `results`."""
    claims = []
    for scenario in (*NEAR, FAR):
        claims.append(_escape_target(results, scenario))
        claims.append(_script_target(results, scenario, "timer", "25% fewer flares"))
        claims.append(_script_target(results, scenario, "feedback", "no more flares"))
    claims.append(_spread_target(results))
    claims += _time_targets(results)
    claims.append(_calibration_target(results))
    claims.append(_fit_target(results))
    return claims
