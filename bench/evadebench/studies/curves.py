"""Learning curves across seeds, and when they count as converged."""

from collections.abc import Mapping, Sequence

import numpy as np

from evadebench.campaigns.statistics import margin_of_mean
from evadebench.drawing.page import Page
from evadebench.drawing.style import look, one_legend, panels
from evadebench.studies.study import Card

# Fixed before any curve was seen.
CONVERGED_RATE, CONVERGED_FOR = 0.8, 3
CONVERGENCE = (
    f"A training has converged at the first of {CONVERGED_FOR} evaluations in a row whose mean "
    f"escape rate is at least {CONVERGED_RATE:.0%}."
)


def for_shipping(cards: Mapping[str, Sequence[Card]]) -> dict[str, list[Card]]:
    """Return what a report needs of each training's card."""
    kept = ("recipe", "seed", "episodes", "environment_steps", "training_s", "validation", "curve")
    return {
        recipe: [
            {key: card[key] for key in kept} | {"pretraining": pretraining(card)} for card in some
        ]
        for recipe, some in cards.items()
        if "curve" in some[0]
    }


def pretraining(card: Card) -> int:
    """Return the episodes that a training spent on the escape reward alone."""
    settings = card["settings"]
    each = settings["episodes_per_round"] * len(settings["scenarios"])
    return int(settings.get("pretraining_rounds", 0) * each)


def episodes_to_converge(card: Card) -> int | None:
    """Return the episodes, pre-training included, after which a training had converged."""
    curve = card["curve"]
    for first in range(len(curve) - CONVERGED_FOR + 1):
        if (
            np.mean([row["escape_rate"] for row in curve[first : first + CONVERGED_FOR]])
            >= CONVERGED_RATE
        ):
            return int(curve[first]["episodes"])
    return None


def with_margin(values: Sequence[float]) -> str:
    """Return a mean across seeds, and Student's 95% margin."""
    if not values:
        return "none"
    return f"{np.mean(values):.0f}" + f" ± {margin_of_mean(values):.0f}" * (len(values) > 1)


def learning_curves(page: Page, caption: str, cards: Mapping[str, Sequence[Card]]) -> None:
    """Draw each recipe's mean return and escape rate, in the band of its seeds' 95% interval."""
    figure, axes = panels(["Return", "Escape rate"], 3.4)
    handles, data = {}, []
    for number, (recipe, some) in enumerate(cards.items()):
        episodes, colour = [row["episodes"] for row in some[0]["curve"]], look(number)["color"]
        for one, (key, scale) in zip(axes, (("return", 1), ("escape_rate", 100)), strict=True):
            values = scale * np.array([[row[key] for row in card["curve"]] for card in some])
            mean, margin = (
                values.mean(axis=0),
                np.array([margin_of_mean(column) for column in values.T]),
            )
            handles[recipe] = one.plot(episodes, mean, color=colour)[0]
            one.fill_between(
                episodes, mean - margin, mean + margin, color=colour, alpha=0.1, linewidth=0
            )
        data += [
            (recipe, card["seed"], row["episodes"], row["return"], row["escape_rate"])
            for card in some
            for row in card["curve"]
        ]
    axes[0].set(xlabel="episodes", ylabel="return, by the recipe's own reward")
    axes[1].set(xlabel="episodes", ylabel="escape [%]", ylim=(-2, 102))
    one_legend(figure, dict(handles))
    page.figure(
        "learning-curves",
        caption,
        figure,
        ("recipe", "seed", "episodes", "return", "escape_rate"),
        data,
    )
