"""What every source of a run has: its history, the tick on show, and a way to play the past."""

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from evadebench.console.sources.decisions import Decisions
from evadebench.console.sources.past import Past
from evadebench.core.result import RunResult
from evadebench.core.tick import Tick
from evadebench.core.trace import Trace, has_caption
from evadebench_proto.journal_pb2 import Order, RunHeader

FULL_PACE = 100.0  # [simulated seconds in a second] at which the past plays at full pace
_ADVANCE_LIMIT = 0.25  # [s]; playback does not leap after the window has been held up


class Source(ABC):
    """A run as far as it is known, and the tick to show."""

    trace: Trace | None = None
    decisions: Decisions
    past: Past | None = None
    tick: Tick | None = None
    picture: Tick | None = None  # the newest tick up to that which has a frame
    result: RunResult | None = None
    recording: Path | None = None
    paused = False
    pace = 1.0  # [simulated seconds in a second]; 0 is as fast as it can
    is_flying = False  # A bench is flying the run, and has not finished.
    may_control = False  # A bench obeys this console's orders.
    is_looking_back = False  # This console shows a tick of its own choice, and not a bench's.
    trouble = ""  # for people to read
    is_lost = False  # The bench went away before the run ended.
    lost_modules: Sequence[str] = ()  # the roles that the bench is waiting for
    version = 0  # Rises whenever the trace changes.
    position = 0.0  # [ticks], with the part of one that playback has reached

    def _begin(self, header: RunHeader, past: Past) -> None:
        if self.past:
            self.past.close()
        self.past = past
        self.trace = Trace(header)
        self.decisions = Decisions(self.trace)
        self.tick = None
        self.picture = None
        self.result = None
        self.overruns: Counter[str] = Counter()
        self._captions: set[int] = set()  # the ticks that have one
        self._clock = time.monotonic()

    def _take(self, tick: Tick) -> None:
        assert self.trace
        self.trace.tick(tick)
        self.decisions.tick(tick)
        if has_caption(tick):
            self._captions.add(tick.world.tick)
        self.version += 1

    @property
    def last_tick(self) -> int:
        """The farthest that one can seek."""
        return self.past.last_tick if self.past else 0

    @property
    def is_over(self) -> bool:
        """Whether no more of the run will come."""
        return self.result is not None or self.is_lost

    @property
    def may_play(self) -> bool:
        """Whether this console can pause, step and pace what it shows."""
        return self.tick is not None and (self.may_control or self.is_looking_back or self.is_over)

    def _look_at(self, position: float) -> None:
        """Show the tick at a `position` in the past, and the last frame at or shortly before it."""
        assert self.past
        self.position = min(max(position, 0), self.past.last_tick)
        wanted = int(self.position)
        if not self.tick or self.tick.world.tick != wanted:
            self.tick = self.past.tick(wanted)
            self.picture = self.past.with_frame(self.tick)

    def _play_past(self) -> None:
        """Move on through the past with the wall clock, and pause at a caption or at its end."""
        assert self.past
        assert self.trace
        now = time.monotonic()
        elapsed = min(now - self._clock, _ADVANCE_LIMIT)
        self._clock = now
        if self.paused:
            return
        goal = self.position + elapsed * (self.pace or FULL_PACE) / self.trace.scenario.tick
        stops = [stop for stop in self._captions if self.position < stop <= goal]
        self._look_at(min(stops, default=goal))
        self.paused = bool(stops) or goal >= self.past.last_tick

    def _obey(self, order: Order) -> None:
        """Apply an `order` to the playing of the past."""
        match order.WhichOneof("action"):
            case "pace":
                self.pace = order.pace
            case "pause":
                self.paused = order.pause
                self._clock = time.monotonic()
                if not order.pause and self.position == self.last_tick:
                    self._look_at(0)
            case "step":
                self.paused = True
                self._look_at(int(self.position) + 1)
            case "seek":
                self.paused = True
                self._look_at(order.seek)

    def seek(self, number: int) -> None:
        """Pause at the tick with this `number`."""
        self.order(Order(seek=min(max(number, 0), self.last_tick)))

    @abstractmethod
    def poll(self) -> None:
        """Move on with the wall clock."""

    @abstractmethod
    def order(self, order: Order) -> None:
        """Pass on an `order`: to pause, step, seek, set the pace, stop, or add an event."""

    def leave(self) -> None:  # noqa: B027
        """Let go of any bench, and keep the past."""

    def close(self) -> None:
        """Let go of everything."""
        self.leave()
        if self.past:
            self.past.close()
