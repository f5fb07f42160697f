"""A second run, which is drawn beside the one on show, and the strip that names it."""

from collections.abc import Iterator
from html import escape
from itertools import islice

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from evadebench.console import theme
from evadebench.console.schema import keys_in
from evadebench.console.sources import Source
from evadebench.core.trace import Trace

MOST_DIFFERENCES = 3  # that a name lists


def title_of(trace: Trace) -> str:
    """Return the scenario, the policy and the seed of a `trace`'s run."""
    policy = trace.header.modules["decision"].ready.model.name
    return f"{trace.header.name}, policy {policy}, seed {trace.header.setup.seed}"


def _differences(overlay: Trace, shown: Trace) -> Iterator[str]:
    """Yield each value that an overlay has, and a run of the same name does not."""
    if overlay.header.name != shown.header.name:
        return
    texts = {key.dotted: key.text for key in keys_in(shown.scenario)}
    for key in keys_in(overlay.scenario):
        if key.dotted not in ("seed", "description") and key.text != texts.get(key.dotted):
            yield f"{key.dotted} = {key.text:.40}"


class OverlayLegend(QLabel):
    """Says which run the overlay is, how it ended, and in which colours it is drawn."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self._drawn: tuple[object, ...] = ()

    def draw(self, overlay: Source, shown: Trace) -> None:
        """Speak of an `overlay`, which lies over the run that is `shown`."""
        trace = overlay.trace
        state = (trace, shown, overlay.result is None, overlay.trouble)
        if state == self._drawn:
            return
        self._drawn = state
        if not trace:
            self.setText(f"<b>Overlay:</b> {escape(overlay.trouble)}")
            return
        name = ", ".join((title_of(trace), *islice(_differences(trace, shown), MOST_DIFFERENCES)))
        ending = overlay.result.verdict if overlay.result else ""
        chips = [
            theme.coloured(f"╌ {body.name}", theme.colour_of(body.colour, in_overlay=True))
            for body in trace.engagement.bodies
        ]
        words = escape(f"{name}. {overlay.trouble or ending}")
        self.setText(f"<b>Overlay:</b> {words} &nbsp; {' &nbsp; '.join(chips)}")
