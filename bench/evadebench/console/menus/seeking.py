"""What the Time menu, the slider and the log do: move about in a run."""

from evadebench.console.sources import Source
from evadebench.console.window import Window


class Seeking:
    """Goes to any tick that the source has."""

    def __init__(self, window: Window) -> None:
        """Act on whatever run a `window` shows."""
        self._window = window

    @property
    def _source(self) -> Source:
        assert self._window.source
        return self._window.source

    def has_earlier(self) -> bool:
        """Return whether there is a tick before the one on show."""
        return bool(self._window.source and self._source.tick and self._source.position > 0)

    def has_later(self) -> bool:
        """Return whether there is a tick after the one on show."""
        source = self._window.source
        return bool(source and source.tick and source.position < source.last_tick)

    def to_tick(self, number: int) -> None:
        """Pause at the tick with this `number`."""
        if self._window.source and self._source.tick:
            self._source.seek(number)
            self._window.refresh()

    def to_start(self) -> None:
        """Go to the first tick."""
        self.to_tick(0)

    def to_end(self) -> None:
        """Go to the last tick."""
        self.to_tick(self._source.last_tick)

    def step_back(self) -> None:
        """Go to the tick before."""
        self.to_tick(int(self._source.position) - 1)

    def _event_ticks(self) -> list[int]:
        tick = self._window.shown_trace().scenario.tick
        return [round(moment.time / tick) for moment in self._window.events.moments]

    def to_event(self, row: int) -> None:
        """Go to the event in this `row` of the log."""
        if self._window.source and self._source.tick:  # Until then, the log is the last run's.
            self.to_tick(self._event_ticks()[row])

    def to_previous_event(self) -> None:
        """Go to the last event before now, or else to the start."""
        earlier = [tick for tick in self._event_ticks() if tick < int(self._source.position)]
        self.to_tick(max(earlier, default=0))

    def to_next_event(self) -> None:
        """Go to the first event after now, or else to the end."""
        later = [tick for tick in self._event_ticks() if tick > self._source.position]
        self.to_tick(min(later, default=self._source.last_tick))
