"""How every matplotlib figure looks."""

import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from evadebench_configs.support.errors import printable
from evadebench_decision.palette import CYCLE

LINE_HEIGHT = 0.2  # [inches] of a line of text
_MARKERS = "osD^vPX"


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


def look(number: int) -> dict[str, str]:
    """Return the colour and marker of one of several things that are compared."""
    rounds, place = divmod(number, len(CYCLE))
    return {"color": CYCLE[place], "marker": _MARKERS[(place + rounds) % len(_MARKERS)]}


def log_axis(axes: Axes, which: str, signed: bool = False) -> None:
    """Make the x or y axis logarithmic, with plain numbers at its ticks."""
    axes.set(**{f"{which}scale": "symlog" if signed else "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def wrapped(text: str, width: int) -> str:
    """Return all of a label, on lines of at most so many characters."""
    return textwrap.fill(printable(text), width, break_on_hyphens=False)


def width_of(labels: Iterable[str]) -> float:
    """Return how wide [inches] the widest line of some labels is drawn."""
    font = FontProperties()
    lines = (line for label in labels for line in label.splitlines())
    points = (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
    return 1.1 * max(points, default=0.0) / 72  # A viewer's font may be a little wider.


def panels(titles: list[str], height: float = 3.0, **options: object) -> tuple[Figure, list[Axes]]:
    """Return a figure with one titled panel, so many inches high, for each title."""
    columns = 2 if len(titles) == 4 else min(len(titles), 3)
    rows = math.ceil(len(titles) / columns)
    width = (6.0, 9.0, 10.5)[columns - 1]
    titles = [wrapped(title, int(10 * width / columns)) for title in titles]
    height += LINE_HEIGHT * max(title.count("\n") for title in titles)
    figure = Figure((width, height * rows + 0.4))
    axes = [figure.add_subplot(rows, columns, k + 1, **options) for k in range(len(titles))]
    for one, title in zip(axes, titles, strict=True):
        one.set_title(title)
    return figure, axes


def one_legend(figure: Figure, named: dict[str, Any]) -> None:
    """Put a legend under a figure, in as many columns as fit, and make room for it."""
    # A leading space keeps a name that starts with `_`.
    labels = [f" {wrapped(name, 60)}" for name in named]
    column_width = width_of(labels) + 0.7
    figure.set_figwidth(max(figure.get_figwidth(), column_width))
    columns = min(len(labels), int(figure.get_figwidth() / column_width), 5)
    text_lines = math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    figure.set_figheight(figure.get_figheight() + LINE_HEIGHT * (text_lines - 1))
    figure.legend(list(named.values()), labels, loc="outside lower center", ncols=columns)
