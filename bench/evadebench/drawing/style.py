"""How every matplotlib figure looks."""

import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from evadebench_configs.support.errors import InputError, printable
from evadebench_decision.palette import CYCLE

LINE_HEIGHT = 0.2  # [inches] of a line of text
_MARKERS = "osD^vPX"
_POINTS_PER_INCH = 72
_FIGURE_WIDTHS = {1: 6.0, 2: 9.0, 3: 10.5}  # [inches], by the number of panels in a row
_LETTERS_PER_INCH = 10  # of a title
_MOST_LEGEND_COLUMNS = 5
_LEGEND_KEY_WIDTH = 0.7  # [inches] of an entry that are not its label
COLUMN_WIDTHS = (2.5, 20.0)  # [inches] the least and the most
_LEAST_PANEL_WIDTH = 3.0  # [inches]
_column_width: ContextVar[float | None] = ContextVar("column_width", default=None)


@contextmanager
def fitting_column(inches: float | None) -> Iterator[None]:
    """Make each figure of a report exactly so many `inches` wide inside this; with None, any."""
    least, most = COLUMN_WIDTHS
    if inches is not None and not least <= inches <= most:
        raise InputError(
            f"--column-width is {inches:g}, but must be from {least} to {most:g} inches."
        )
    token = _column_width.set(inches)
    try:
        yield
    finally:
        _column_width.reset(token)


def column_width() -> float | None:
    """Return how wide [inches] figures must be, if that is given."""
    return _column_width.get()


def letters_in(share: float, most: int) -> int:
    """Return how many letters fit a `share` of any column's width, up to a `most`."""
    width = column_width()
    return min(int(share * width * _LETTERS_PER_INCH * 1.3), most) if width else most


@contextmanager
def styled() -> Iterator[None]:
    """Make and save figures inside this. Users' names stay text: `$` starts no formula."""
    settings = {
        "axes.prop_cycle": cycler(linestyle=("-", "--", ":")) * cycler(color=CYCLE),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.titlesize": 10,
        "figure.constrained_layout.use": True,
        "font.size": 9,
        "grid.alpha": 0.3,
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
        "text.parse_math": False,
    }
    with matplotlib.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def look(number: int) -> dict[str, Any]:
    """Return the colour and marker of the thing with this `number`, from 0, among several."""
    rounds, place = divmod(number, len(CYCLE))
    return {"color": CYCLE[place], "marker": _MARKERS[(place + rounds) % len(_MARKERS)]}


def log_axis(axes: Axes, which: str, signed: bool = False) -> None:
    """Make the x or y axis logarithmic, with plain numbers at its ticks.

    Args:
        axes: That have the axis.
        which: "x" or "y".
        signed: Whether to show 0 and negative values too, by being linear near 0.
    """
    scale = "symlog" if signed else "log"
    axes.set(**{f"{which}scale": scale})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def wrapped(text: str, width: int) -> str:
    """Return all of a `text`, on lines of at most `width` characters."""
    return textwrap.fill(printable(text), width, break_on_hyphens=False)


def width_of(labels: Iterable[str]) -> float:
    """Return how wide [inches] the widest line of some `labels` is drawn."""
    font = FontProperties()
    widest = 0.0  # [points]
    for label in labels:
        for line in label.splitlines():
            width, _, _ = text_to_path.get_text_width_height_descent(line, font, ismath=False)
            widest = max(widest, width)
    return 1.1 * widest / _POINTS_PER_INCH  # A viewer's font may be a little wider.


def panels(
    titles: list[str], height: float = 3.0, columns: int = 3, **options: object
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a grid of panels, and their axes.

    Args:
        titles: One for each panel.
        height: Of a panel [inches].
        columns: How many panels to put in a row, up to 3. Four always make a square.
        options: For `Figure.add_subplot`, such as a `projection`.
    """
    columns = 2 if len(titles) == 4 else min(len(titles), columns, 3)
    width = column_width() or _FIGURE_WIDTHS[columns]
    if column_width():
        columns = max(min(columns, int(width / _LEAST_PANEL_WIDTH)), 1)
        height = min(height, 0.7 * width / columns)
    rows = math.ceil(len(titles) / columns)
    titles = [wrapped(title, int(_LETTERS_PER_INCH * width / columns)) for title in titles]
    height += LINE_HEIGHT * max(title.count("\n") for title in titles)
    figure = Figure((width, height * rows + 0.4))
    axes = [figure.add_subplot(rows, columns, k + 1, **options) for k in range(len(titles))]
    for one, title in zip(axes, titles, strict=True):
        one.set_title(title)
    return figure, axes


def one_legend(figure: Figure, named: dict[str, Any]) -> None:
    """Put a legend under a figure, in as many columns as fit, and make room for it.

    Args:
        figure: Grows to hold the legend.
        named: The artist, such as a line, that stands for each label.
    """
    # A leading space keeps a name that starts with `_`.
    labels = [f" {wrapped(name, letters_in(0.75, 60))}" for name in named]
    entry_width = width_of(labels) + _LEGEND_KEY_WIDTH
    figure.set_figwidth(column_width() or max(figure.get_figwidth(), entry_width))
    fitting = max(int(figure.get_figwidth() / entry_width), 1)
    columns = min(len(labels), fitting, _MOST_LEGEND_COLUMNS)
    text_lines = math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    figure.set_figheight(figure.get_figheight() + LINE_HEIGHT * (text_lines - 1))
    figure.legend(list(named.values()), labels, loc="outside lower center", ncols=columns)
