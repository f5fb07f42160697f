"""What the Replay menu, the slider and the log do: move about in a recording."""

from evadebench.console.sources import ReplaySource
from evadebench.console.window import Window


class Seeking:
    """Moves a replay, and leaves a live run alone."""

    def __init__(self, window: Window) -> None:
        """Act on whatever run a `window` shows."""
        self._window = window
        self._slider = window.slider  # Its value is the tick on show.

    def to_tick(self, number: int) -> None:
        """Pause at the tick with this `number`."""
        source = self._window.source
        if isinstance(source, ReplaySource):
            source.paused = True
            source.seek(number)
            self._window.refresh()

    def to_start(self) -> None:
        """Go to the first tick."""
        self.to_tick(0)

    def to_end(self) -> None:
        """Go to the last tick."""
        self.to_tick(self._slider.maximum())

    def step_back(self) -> None:
        """Go to the tick before."""
        self.to_tick(self._slider.value() - 1)

    def _event_ticks(self) -> list[int]:
        tick = self._window.shown_trace().scenario.tick
        return [round(time / tick) for time, _ in self._window.events.moments]

    def to_event(self, row: int) -> None:
        """Go to the event in this `row` of the log. Qt gives -1 when none is chosen."""
        if row >= 0:
            self.to_tick(self._event_ticks()[row])

    def to_previous_event(self) -> None:
        """Go to the last event before now, or else to the start."""
        earlier = [tick for tick in self._event_ticks() if tick < self._slider.value()]
        self.to_tick(max(earlier, default=0))

    def to_next_event(self) -> None:
        """Go to the first event after now, or else to the end."""
        later = [tick for tick in self._event_ticks() if tick > self._slider.value()]
        self.to_tick(min(later, default=self._slider.maximum()))
