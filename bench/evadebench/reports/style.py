"""How every matplotlib figure looks."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evadebench_proto.palette import CYCLE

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


def panels(titles: list[str], height: float = 3.0, **options: object) -> tuple[Figure, list[Axes]]:
    """Return a figure with one titled panel for each title, at most three to a row."""
    columns = 2 if len(titles) == 4 else min(len(titles), 3)
    rows = -(-len(titles) // columns)
    figure = Figure(((6.0, 9.0, 10.5)[columns - 1], height * rows + 0.4))
    axes = [figure.add_subplot(rows, columns, k + 1, **options) for k in range(len(titles))]
    for one, title in zip(axes, titles, strict=True):
        one.set_title(title)
    return figure, axes


def one_legend(figure: Figure, named: dict[str, Any]) -> None:
    """Put a legend under a figure. A leading space keeps a name that starts with `_`."""
    labels = [f" {name}" for name in named]
    figure.legend(
        list(named.values()), labels, loc="outside lower center", ncols=min(len(named), 5)
    )
