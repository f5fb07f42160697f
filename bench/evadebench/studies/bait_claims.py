"""The bait paper's claims, in words, each judged by one of `bait_rules`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evadebench.campaigns.statistics import Interval, margin_of_mean
from evadebench.drawing.page import percent
from evadebench.studies import bait_rules as rules
from evadebench.studies.bait_results import PAPER_RECIPES, SITUATIONS, Results
from evadebench.studies.study import rate_in_words
from evadebench.studies.trainings import Card, Cards, episodes_to_converge
from evadebench.studies.verdicts import (
    CALIBRATED,
    NOT_COMPARABLE,
    UNKNOWN,
    Claim,
    all_of,
    at_least,
    reproduced,
    speed_claim,
)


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


def count_converged(cards: Sequence[Card]) -> int:
    """Return how many of the trainings of some `cards` converged."""
    return sum(1 for card in cards if episodes_to_converge(card) is not None)


def _episodes(cards: Sequence[Card], with_pretraining: bool = True) -> list[int]:
    """Return the episodes that each training took to converge; all of them, if it never did."""
    by_seed = []
    for card in cards:
        episodes = episodes_to_converge(card)
        if episodes is None:
            episodes = card["episodes"]
        if not with_pretraining:
            episodes = max(episodes - card["pretraining"], 0)
        by_seed.append(episodes)
    return by_seed


def _with_margin(values: Sequence[float]) -> str:
    if len(values) == 1:
        return f"{values[0]:.0f}"
    return f"{np.mean(values):.0f} ± {margin_of_mean(values):.0f}"


def _saving_in_words(saved: float, interval: Interval) -> str:
    if interval == UNKNOWN:
        return f"{percent(saved)}, from too few seeds"
    return percent(saved, interval)


def convergence_table(cards: Cards) -> tuple[Sequence[str], list[Sequence[object]]]:
    """Return the columns and rows of episodes to converge, from each recipe's `cards`."""
    columns = (
        "Recipe",
        "Seeds converged",
        "Episodes to converge",
        "Saved against plain",
        "Saved, if pre-training is free",
        "Untrained [%]",
        "Last evaluation [%]",
    )
    plain = _episodes(cards["bait-ddpg"])
    rows: list[Sequence[object]] = []
    for recipe in PAPER_RECIPES:
        seeds = cards[recipe]
        saved = ""
        saved_if_free = ""
        if recipe != "bait-ddpg":
            saved = _saving_in_words(*rules.saving(_episodes(seeds), plain))
        if seeds[0]["pretraining"]:
            after = _episodes(seeds, with_pretraining=False)
            saved_if_free = _saving_in_words(*rules.saving(after, plain))
        row = (
            recipe,
            f"{count_converged(seeds)} of {len(seeds)}",
            _with_margin(_episodes(seeds)),
            saved,
            saved_if_free,
            _with_margin([100 * card["curve"][0]["escape_rate"] for card in seeds]),
            _with_margin([100 * card["curve"][-1]["escape_rate"] for card in seeds]),
        )
        rows.append(row)
    return columns, rows


def _learning_claims(cards: Cards) -> list[Claim]:
    plain = _episodes(cards["bait-ddpg"])
    claims = []
    for recipe, what, claimed, rule, judge in (
        ("bait-improved", "Both improvements", "46.3%", "36.3% or more", rules.saves_as_much),
        ("bait-pretrained", "Pre-training alone", "some", "1% or more", rules.saves_any),
        ("bait-pools", "Two pools alone", "some", "1% or more", rules.saves_any),
    ):
        saved, interval = rules.saving(_episodes(cards[recipe]), plain)
        claim = Claim(
            f"{what}: episodes saved against plain DDPG",
            claimed,
            _saving_in_words(saved, interval),
            f"{rule}, with pre-training counted",
            reproduced(judge(interval)),
        )
        claims.append(claim)
    noisy = cards["bait-noisy"]
    under_noise = Claim(
        "It converges under Gaussian noise",
        "it does",
        f"{count_converged(noisy)} of {len(noisy)} seeds",
        "more often than not",
        reproduced(rules.most_converge(count_converged(noisy), len(noisy))),
    )
    return [*claims, under_noise]


def _situation_claims(results: Results, scenario: str, published: Published) -> list[Claim]:
    paper = results.image[scenario, "paper"]
    flares, rate = paper.tuning
    escapes = at_least(rate, published.escape)
    return [
        Claim(
            f"{scenario}: escape without flares",
            percent(published.escape_without_flares),
            rate_in_words(results.image[scenario, "none"].row),
            "the opponent was set to allow 1% at most",
            CALIBRATED,
        ),
        Claim(
            f"{scenario}: escape with its policy",
            percent(published.escape),
            rate_in_words(paper.row),
            "as often",
            reproduced(escapes),
        ),
        Claim(
            f"{scenario}: flares used for that",
            str(published.flares),
            f"{paper.row.mean_flares:.2f}",
            "at most half a flare more",
            reproduced(all_of((escapes, rules.uses_as_few_flares(flares, published.flares)))),
        ),
        Claim(
            f"{scenario}: mean miss",
            f"{published.mean_miss_m} m",
            f"{paper.row.mean_miss_m or math.nan:.0f} m",
            "it hangs on the seeker",
            NOT_COMPARABLE,
        ),
    ]


def judge(results: Results) -> list[Claim]:
    """Judge the paper's claims, by the `results` of the policy that its method trained."""
    claims = _learning_claims(results.cards)
    for scenario, published in zip(SITUATIONS, TABLE_5, strict=True):
        claims += _situation_claims(results, scenario, published)
    timing = speed_claim("Time for a decision", "2.5 ms", f"{results.decision_ms['paper']:.3f} ms")
    return [*claims, timing]
