"""Learning curves across seeds, and when they count as converged."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from evadebench.campaigns.statistics import margin_of_mean
from evadebench.drawing.page import Page
from evadebench.drawing.style import look, one_legend, panels
from evadebench.studies.study import Card

# Fixed before any curve was seen.
CONVERGED_RATE = 0.8
CONVERGED_FOR = 3  # evaluations
CONVERGENCE = (
    f"A training has converged at the first of {CONVERGED_FOR} evaluations in a row whose mean "
    f"escape rate is at least {CONVERGED_RATE:.0%}."
)
_REPORTED = ("recipe", "seed", "episodes", "environment_steps", "training_s", "validation", "curve")


def for_shipping(cards: Mapping[str, Sequence[Card]]) -> dict[str, list[Card]]:
    """Return what a report needs of the `cards`, which are by recipe, that have a curve."""
    shortened = {}
    for recipe, seeds in cards.items():
        if "curve" in seeds[0]:
            shortened[recipe] = [_shortened(card) for card in seeds]
    return shortened


def _shortened(card: Card) -> Card:
    return {key: card[key] for key in _REPORTED} | {"pretraining": pretraining(card)}


def pretraining(card: Card) -> int:
    """Return the episodes that the training of a `card` spent on the escape reward alone."""
    settings = card["settings"]
    per_round = settings["episodes_per_round"] * len(settings["scenarios"])
    return int(settings.get("pretraining_rounds", 0) * per_round)


def converged_at(rates: Sequence[float]) -> int | None:
    """Return the index at which evaluations with these escape `rates` converged; None if never."""
    for first in range(len(rates) - CONVERGED_FOR + 1):
        if np.mean(rates[first : first + CONVERGED_FOR]) >= CONVERGED_RATE:
            return first
    return None


def episodes_to_converge(card: Card) -> int | None:
    """Return the episodes, pre-training included, that the training of a `card` took, or None."""
    curve = card["curve"]
    index = converged_at([evaluation["escape_rate"] for evaluation in curve])
    if index is None:
        return None
    return int(curve[index]["episodes"])


def with_margin(values: Sequence[float]) -> str:
    """Return the mean of `values`, one for each seed, and Student's 95% margin, for people."""
    if not values:
        return "none"
    if len(values) == 1:
        return f"{values[0]:.0f}"
    return f"{np.mean(values):.0f} ± {margin_of_mean(values):.0f}"


def _draw_mean(axes: Axes, seeds: Sequence[Card], key: str, scale: float, colour: str) -> Line2D:
    """Draw one key of the curves, times a scale, as a line in a band. Return the line."""
    episodes = [evaluation["episodes"] for evaluation in seeds[0]["curve"]]
    values = scale * np.array([[evaluation[key] for evaluation in card["curve"]] for card in seeds])
    mean = values.mean(axis=0)
    margin = np.array([margin_of_mean(column) for column in values.T])
    (line,) = axes.plot(episodes, mean, color=colour)
    axes.fill_between(episodes, mean - margin, mean + margin, color=colour, alpha=0.1, linewidth=0)
    return line


def learning_curves(page: Page, caption: str, cards: Mapping[str, Sequence[Card]]) -> None:
    """Draw each recipe's mean return and escape rate, in the band of its seeds' 95% interval.

    Args:
        page: The report to add the figure to.
        caption: Goes under it.
        cards: The card of each seed's training, by recipe.
    """
    figure, (returns, rates) = panels(["Return", "Escape rate"], 3.4)
    handles: dict[str, object] = {}
    data = []
    for number, (recipe, seeds) in enumerate(cards.items()):
        colour = look(number)["color"]
        _draw_mean(returns, seeds, "return", 1, colour)
        handles[recipe] = _draw_mean(rates, seeds, "escape_rate", 100, colour)
        for card in seeds:
            for point in card["curve"]:
                numbers = (point["episodes"], point["return"], point["escape_rate"])
                data.append((recipe, card["seed"], *numbers))
    returns.set(xlabel="episodes", ylabel="return, by the recipe's own reward")
    rates.set(xlabel="episodes", ylabel="escape [%]", ylim=(-2, 102))
    one_legend(figure, handles)
    columns = ("recipe", "seed", "episodes", "return", "escape_rate")
    page.figure("learning-curves", caption, figure, columns, data)
