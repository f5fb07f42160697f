"""The status line."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from evadebench.console.sources import Source
from evadebench_decision.palette import GREEN, ORANGE, VERMILION

_IDLE = "Run > New starts a run, and File > Open replays a recording."
_PLAIN = "palette(text)"  # Qt's name for the theme's own colour


def _news(source: Source) -> tuple[str, str]:
    """Return what to say of a source, and its colour."""
    if source.trouble:
        return source.trouble, ORANGE
    tick = source.tick
    if not tick or not source.trace:
        return "Waiting for the first tick.", _PLAIN
    engagement = source.trace.engagement
    result = source.result
    if result and tick.world.tick == result.ticks:
        return result.verdict, GREEN if result.outcome in engagement.successes else VERMILION
    parts = []
    if source.paused:
        parts.append("Paused.")
    parts += [event.caption for event in tick.report.events]
    parts.append(engagement.status(tick.world))
    return "  ".join(part for part in parts if part), _PLAIN


class Banner(QLabel):
    """Says the one thing that matters most: trouble, the outcome, or what is going on."""

    def __init__(self) -> None:
        super().__init__(_IDLE, textFormat=Qt.TextFormat.PlainText, wordWrap=True)

    def draw(self, source: Source) -> None:
        """Speak of the tick that a `source` is at."""
        text, colour = _news(source)
        if text != self.text():
            self.setText(text)
            self.setStyleSheet(f"color: {colour}; font-size: 15px; font-weight: bold")
