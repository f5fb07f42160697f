"""The figure of learning curves: a line for each group of trainings, in a band across its seeds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from evadebench.campaigns.statistics import margin_of_mean
from evadebench.drawing.page import Page
from evadebench.drawing.style import look, one_legend, panels
from evadebench.training.folder import Record
from evadebench_decision.simulation import Doubles

BANDS = "Each line is a mean across seeds, and its band is Student's 95% interval."


class Band(NamedTuple):
    """One key of some seeds' curves, across those seeds."""

    steps: Doubles  # of the environment
    mean: Doubles
    low: Doubles
    high: Doubles


def _column(card: Record, key: str) -> list[float]:
    return [evaluation[key] for evaluation in card["curve"]]


def band_of(seeds: Sequence[Record], key: str) -> Band:
    """Return the band of one `key` of the curves on the cards of some `seeds`.

    Episodes differ in length, so seeds are evaluated after different numbers of steps. Each curve
    is interpolated to the steps of the one that ends first.
    """
    steps = np.array(min((_column(card, "steps") for card in seeds), key=max), float)
    values = np.array(
        [np.interp(steps, _column(card, "steps"), _column(card, key)) for card in seeds]
    )
    mean = values.mean(axis=0)
    margin = np.array([margin_of_mean(column) for column in values.T])
    return Band(steps, mean, mean - margin, mean + margin)


def _draw(axes: Axes, band: Band, scale: float, number: int) -> Line2D:
    """Draw a band, times a scale, in the look of the group with this number. Return its line."""
    style = look(number)
    marks = max(len(band.steps) // 8, 1)
    (line,) = axes.plot(band.steps, scale * band.mean, **style, markersize=4, markevery=marks)
    low = scale * band.low
    high = scale * band.high
    axes.fill_between(band.steps, low, high, color=style["color"], alpha=0.12, linewidth=0)
    return line


def learning_curves(
    page: Page, caption: str, groups: Mapping[str, Sequence[Record]], success: str
) -> None:
    """Add the figure `learning-curves` with every evaluation, and `learning-bands.csv`.

    Args:
        page: The report to add them to.
        caption: Goes under the figure.
        groups: The card of each seed's training, by the name of its line.
        success: The noun for a run that ends well, such as "escape".
    """
    figure, (returns, rates) = panels(["Return", f"{success.capitalize()} rate"], 3.4)
    handles: dict[str, object] = {}
    evaluations = []
    bands = []
    for number, (name, seeds) in enumerate(groups.items()):
        of_return = band_of(seeds, "return")
        of_rate = band_of(seeds, "escape_rate")
        _draw(returns, of_return, 1, number)
        handles[name] = _draw(rates, of_rate, 100, number)
        for row in np.column_stack((*of_return, *of_rate[1:])).round(5).tolist():
            bands.append((name, len(seeds), int(row[0]), *row[1:]))
        for card in seeds:
            for one in card["curve"]:
                numbers = (one["steps"], one["episodes"], one["return"], one["escape_rate"])
                evaluations.append((name, card["seed"], *numbers))
    returns.set(xlabel="environment steps", ylabel="mean return")
    rates.set(xlabel="environment steps", ylabel=f"{success} [%]", ylim=(-2, 102))
    for axes in (returns, rates):
        axes.ticklabel_format(axis="x", scilimits=(0, 4))
    one_legend(figure, handles)
    columns = ("training", "seed", "steps", "episodes", "return", "escape_rate")
    page.figure("learning-curves", f"{caption} {BANDS}", figure, columns, evaluations)
    ends = [f"{key}_{end}" for key in ("return", "escape_rate") for end in Band._fields[1:]]
    page.data("learning-bands", ("training", "seeds", "steps", *ends), bands)
