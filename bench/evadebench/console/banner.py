"""The status line."""

from time import monotonic

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from evadebench.console import theme
from evadebench.console.sources import Source
from evadebench.core.result import RunResult
from evadebench.core.trace import Trace
from evadebench_decision.palette import GREEN, ORANGE, VERMILION

_IDLE = "Choose a scenario and press Fly, or open a recording or a campaign from the File menu."
_PLAIN = "palette(text)"  # Qt's name for the theme's own colour
REMARK_SECONDS = 4.0
MOST_MISSED = 4  # expectations that it lists


def _ending(result: RunResult, trace: Trace) -> tuple[str, str]:
    missed = result.missed_expectations
    if missed:
        lines = [f"Missed expectation: {one}" for one in missed[:MOST_MISSED]]
        if len(missed) > MOST_MISSED:
            lines.append(f"And {len(missed) - MOST_MISSED} more, which the log lists.")
        return "\n".join((result.verdict, *lines)), ORANGE
    return result.verdict, GREEN if result.outcome in trace.engagement.successes else VERMILION


def _news(source: Source) -> tuple[str, str]:
    """Return what to say of a source, and its colour."""
    if source.trouble:
        return source.trouble, ORANGE
    tick = source.tick
    trace = source.trace
    if not tick or not trace:
        return "Waiting for the first tick.", _PLAIN
    result = source.result
    if result and tick.world.tick == result.ticks:
        return _ending(result, trace)
    parts = []
    if source.is_looking_back and not result:
        parts.append("Looking back: End returns to the present.")
    elif source.is_looking_back and result and not source.recording:  # They may have missed it.
        parts.append(f"Looking back. In the end, {result.verdict}")
    elif source.paused:
        parts.append("Paused.")
    captions = trace.captions_at(tick.world.tick * trace.scenario.tick)
    parts += captions or [trace.engagement.status(tick.world)]
    return "  ".join(part for part in parts if part), _PLAIN


class Banner(QLabel):
    """Says the one thing that matters most: trouble, the outcome, or what is going on."""

    def __init__(self) -> None:
        super().__init__(_IDLE, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self._style = ""
        self._remark = ""
        self._remark_ends = 0.0  # [s] on the clock of `monotonic`

    def say(self, remark: str) -> None:
        """Add a `remark` for a moment."""
        self._remark = remark
        self._remark_ends = monotonic() + REMARK_SECONDS

    def draw(self, source: Source | None) -> None:
        """Speak of the tick that any `source` is at."""
        text, colour = _news(source) if source else (_IDLE, _PLAIN)
        if monotonic() < self._remark_ends:
            text = f"{text}  {self._remark}"
        style = f"color: {colour}; font-size: {1.2 * theme.text_size():.0f}pt; font-weight: bold"
        if style != self._style:
            self._style = style
            self.setStyleSheet(style)
        self.setText(text)
