"""A recording, as the source of a console's run."""

import time
from collections.abc import Iterator
from pathlib import Path

from evadebench.console.sources.base import Source
from evadebench.core.result import Tally
from evadebench.core.tick import Tick
from evadebench.recording.reader import Reader
from evadebench_proto.journal_pb2 import Order

READING = 0.015  # [s] of each redraw that go to reading a long recording


class ReplaySource(Source):
    """Any tick can be shown at once, while the curves are still being read."""

    def __init__(self, path: Path) -> None:
        """Open the recording at a `path`, at its first tick."""
        self.reader = Reader(path)
        self.recording = path
        self._begin(self.reader.header, self.reader)
        self._tally = Tally(self.reader.header)
        self._unread: Iterator[Tick] = self.reader.ticks(pictures=False)
        self._look_at(0)

    @property
    def may_play(self) -> bool:
        return True

    def read_on(self, seconds: float) -> None:
        """Read more of the curves and events, for about so many `seconds` of wall time."""
        deadline = time.monotonic() + seconds
        for tick in self._unread:
            self._take(tick)
            self._tally.tick(tick)
            self.overruns.update(tick.overran)
            if tick.world.tick == self.reader.last_tick:
                self.result = self._tally.result()
            if time.monotonic() > deadline:
                return

    def poll(self) -> None:
        self.read_on(READING)
        self._play_past()

    def order(self, order: Order) -> None:
        self._obey(order)
