"""What a report keeps of each training, and when one counts as converged."""

from collections.abc import Mapping, Sequence
from typing import Any

from evadebench.studies.verdicts import Claim, Finding, met

Card = dict[str, Any]  # a training's card.json, or as much of it as `for_shipping` keeps
Cards = Mapping[str, Sequence[Card]]  # the card of each seed's training, by recipe

CONVERGED_RATE = 0.9
CONVERGED_FOR = 3  # evaluations
CONVERGENCE = (
    f"A training has converged at the first of {CONVERGED_FOR} evaluations in a row that each "
    f"escape at least {CONVERGED_RATE:.0%}."
)
_REPORTED = ("recipe", "seed", "episodes", "environment_steps", "training_s", "validation", "curve")


def for_shipping(card: Card, is_shortened: bool) -> Card:
    """Return what a report needs of a `card`, and whether its training `is_shortened`."""
    settings = card["settings"]
    per_round = settings["episodes_per_round"] * len(settings["scenarios"])
    pretraining = settings.get("pretraining_rounds", 0) * per_round  # [episodes]
    kept = {key: card[key] for key in _REPORTED}
    return kept | {"pretraining": pretraining, "is_shortened": is_shortened}


def episodes_to_converge(card: Card) -> int | None:
    """Return the episodes, pre-training included, that the training of a `card` took, or None."""
    curve = card["curve"]
    for first in range(len(curve) - CONVERGED_FOR + 1):
        in_a_row = curve[first : first + CONVERGED_FOR]
        if all(evaluation["escape_rate"] >= CONVERGED_RATE for evaluation in in_a_row):
            return int(curve[first]["episodes"])
    return None


def unless_shortened(cards: Sequence[Card], finding: Finding) -> Finding:
    """Return a `finding` on the trainings of some `cards`. Shortened ones can settle nothing."""
    if any(card["is_shortened"] for card in cards):
        return None
    return finding


def time_target(policy: str, cards: Sequence[Card], most_minutes: int) -> Claim:
    """Judge whether each of the `cards` of a `policy` took under `most_minutes` to train."""
    minutes = max(card["training_s"] for card in cards) / 60
    return Claim(
        f"{policy.capitalize()}: time to train",
        f"{most_minutes} min",
        f"{minutes:.1f} min",
        "the slowest seed, from its card",
        met(unless_shortened(cards, minutes < most_minutes)),
    )
