"""One colour for a policy in every figure, and lines that do not hide each other."""

import zlib
from collections.abc import Sequence
from typing import Any

from evadebench_decision import palette

_SHIPPED = {
    "learned": palette.BLUE,
    "paper": palette.VERMILION,
    "untrained": palette.SKY,
    "feedback": palette.GREEN,
    "sogl-filtered": palette.GREEN,
    "timer": palette.ORANGE,
    "sogl": palette.ORANGE,
    "single": palette.PURPLE,
    "random": "#000000",
    "none": palette.GREY,
}
_OTHERS = ("#882255", "#332288", "#999933", "#44AA99", "#8C564B", "#AA4499", "#117733", "#CC6677")
_MARKERS = "osD^vPX"
_DASHES = ("-", "--", ":", "-.")
_WIDTHS = (2.6, 0.9)  # [points] of the first line of several, and of the last
_MARKER_SIZES = (8.0, 3.0)  # [points] likewise


class Looks:
    """Those of one report. A policy's name decides its colour, unless another has taken that."""

    def __init__(self) -> None:
        self._colours = dict(_SHIPPED)

    def colour(self, policy: str) -> str:
        """Return the colour of the `policy` with this name."""
        if policy not in self._colours:
            first = zlib.crc32(policy.encode(errors="replace")) % len(_OTHERS)
            in_turn = _OTHERS[first:] + _OTHERS[:first]
            taken = list(self._colours.values())
            self._colours[policy] = min(in_turn, key=taken.count)
        return self._colours[policy]

    def lines(self, policies: Sequence[str]) -> list[dict[str, Any]]:
        """Return the style of each line of a plot, given their `policies` in the order of drawing.

        Each is thinner than those before it, and has smaller, hollow markers. So lines that
        coincide can all be seen.
        """
        styles = []
        for number, policy in enumerate(policies):
            share = number / (len(policies) - 1) if len(policies) > 1 else 0.6
            repeats = policies[:number].count(policy)
            style = {
                "color": self.colour(policy),
                "linestyle": _DASHES[repeats % len(_DASHES)],
                "linewidth": _WIDTHS[0] + share * (_WIDTHS[1] - _WIDTHS[0]),
                "marker": _MARKERS[number % len(_MARKERS)],
                "markersize": _MARKER_SIZES[0] + share * (_MARKER_SIZES[1] - _MARKER_SIZES[0]),
                "markerfacecolor": "none",
            }
            styles.append(style)
        return styles
