"""Where a console's run comes from: a bench, or a recording. Neither ever waits."""

import json
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from google.protobuf.message import DecodeError

from evadebench.core.result import RunResult, Tally
from evadebench.core.tick import Tick
from evadebench.core.trace import Trace
from evadebench.recording.reader import Reader
from evadebench_configs.support.errors import InputError
from evadebench_proto import wire
from evadebench_proto.bench_pb2 import Envelope
from evadebench_proto.client import Client
from evadebench_proto.journal_pb2 import ConsoleMessage, News, Order, RunHeader, Watch

RETRY = 0.3  # [s] before asking again
SILENCE = 3.0  # [s] before a bench is shown as silent
READING = 0.015  # [s] of each redraw that go to reading a long recording
_ADVANCE_LIMIT = 0.25  # [s]; playback does not leap after the window has been held up


class Source(ABC):
    """A run as far as it is known, and the tick to show."""

    trace: Trace | None = None
    tick: Tick | None = None
    picture: Tick | None = None  # the newest tick that has a frame
    result: RunResult | None = None
    recording: Path | None = None
    paused, pace, may_control, trouble = False, 1.0, False, ""
    lost_modules: Sequence[str] = ()  # the roles that the bench is waiting for
    version = 0  # Rises whenever the trace changes.

    def _begin(self, header: RunHeader) -> None:
        self.trace, self.tick, self.picture, self.result = Trace(header), None, None, None
        self.overruns: Counter[str] = Counter()

    def _take(self, tick: Tick) -> None:
        assert self.trace
        self.trace.tick(tick)
        self.version += 1

    @abstractmethod
    def poll(self) -> None:
        """Move on with the wall clock."""

    @abstractmethod
    def order(self, order: Order) -> None:
        """Pause, step, set the pace, stop, or add an event."""

    @abstractmethod
    def close(self) -> None:
        """Let go."""


class LiveSource(Source):
    """A bench, which it asks for what is new, one question at a time."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._run = ""
        self._since = 0
        self._asked = -RETRY
        self._heard = time.monotonic()
        self.trouble = f"Looking for the bench at {client.address}."

    def _ask(self, *orders: Order) -> None:
        watch = Watch(run=self._run, since=self._since, orders=orders)
        self._client.send(ConsoleMessage(watch=watch).SerializeToString())
        self._asked = time.monotonic()

    def poll(self) -> None:
        client = self._client
        answered = False
        client.check()
        while client.socket.poll(0):
            data = wire.receive(client.socket)[0].bytes
            try:
                if refusal := Envelope.FromString(data).failure.message:
                    raise InputError(f"The bench at {client.address} refused: {refusal}")
                if (message := ConsoleMessage.FromString(data)).HasField("news"):
                    self._hear(message.news)
                    answered = True
                    client.admitted = client.connected
            except (DecodeError, wire.BadMessage, ValueError, TypeError, LookupError):
                raise InputError(
                    f"{client.address} sent what no bench of this version does."
                ) from None
        now = time.monotonic()
        silence = now - self._heard
        # Ask a silent bench ever more seldom, so that questions do not pile up while it is paused.
        patience = max(RETRY, silence / 2) if client.admitted else RETRY
        if client.connected and (answered or now - self._asked > patience):
            if not answered:
                client.greet()
            self._ask()
        if self._run and not self.result:
            if not client.admitted:
                self.trouble = f"The bench at {client.address} is lost. Looking for it."
            elif silence > SILENCE:
                self.trouble = f"The bench at {client.address} is silent. Waiting for it."
        self.may_control &= client.connected and not self.result

    def _hear(self, news: News) -> None:
        self._heard = time.monotonic()
        if news.run != self._run:
            wire.check(Envelope(ready=news.header.modules["decision"].ready))
            self._begin(news.header)
            self._run, self._since = news.run, 0
        for item in news.ticks:
            if item.world.tick >= self._since:
                wire.check_world(item.world)
                self.tick, self._since = Tick(item.world, item.report), item.world.tick + 1
                self._take(self.tick)
        if news.pixels and self.tick:
            seen = wire.decode((Envelope(frame=news.frame).SerializeToString(), news.pixels))
            wire.check(Envelope(recognition=news.recognition))
            self.picture = Tick(self.tick.world, self.tick.report, seen, seen, news.recognition)
        self.lost_modules = list(news.lost_modules)
        if news.result_json and not self.result:
            self.result = RunResult(**json.loads(news.result_json))
        self.paused, self.pace, self.may_control = news.paused, news.pace, news.may_control
        self.trouble, self.overruns = news.trouble, Counter(dict(news.overruns))

    def order(self, order: Order) -> None:
        if self.may_control:
            self._ask(order)

    def close(self) -> None:
        self._client.close()


class ReplaySource(Source):
    """A recording. Any tick can be shown at once, while the curves are still being read."""

    may_control = True

    def __init__(self, path: Path) -> None:
        self.reader, self.recording = Reader(path), path
        self._begin(self.reader.header)
        self._tally = Tally(self.reader.header)
        self._unread: Iterator[Tick] = self.reader.ticks(pictures=False)
        self._stops: set[int] = set()  # the ticks of markers
        self._position, self._clock = 0.0, time.monotonic()
        self.seek(0)

    def read_on(self, seconds: float) -> None:
        """Read more of the curves and events."""
        deadline = time.monotonic() + seconds
        for tick in self._unread:
            self._take(tick)
            self._tally.tick(tick)
            self.overruns.update(tick.overran)
            if any(json.loads(event.event_json).get("caption") for event in tick.report.events):
                self._stops.add(tick.world.tick)
            if tick.world.tick == self.reader.last_tick:
                self.result = self._tally.result()
            if time.monotonic() > deadline:
                return

    def seek(self, number: float) -> None:
        """Show a tick, with the last frame at or shortly before it."""
        self._position = min(max(number, 0), self.reader.last_tick)
        wanted = int(self._position)
        if not self.tick or self.tick.world.tick != wanted:
            self.tick = self.picture = self.reader.tick(wanted)
            if self.reader.scenario.uses_images and not self.tick.seen:
                earlier = (self.reader.tick(number) for number in range(wanted - 1, -1, -1)[:20])
                self.picture = next((tick for tick in earlier if tick.seen), None)

    def poll(self) -> None:
        self.read_on(READING)
        now, tick = time.monotonic(), self.reader.scenario.tick
        elapsed, self._clock = min(now - self._clock, _ADVANCE_LIMIT), now
        if not self.paused:
            goal = self._position + elapsed * (self.pace or 100) / tick
            stop = min((n for n in self._stops if self._position < n <= goal), default=None)
            self.seek(goal if stop is None else stop)
            self.paused = stop is not None or goal >= self.reader.last_tick

    def order(self, order: Order) -> None:
        action = order.WhichOneof("action")
        if action == "pace":
            self.pace = order.pace
        elif action == "pause":
            self.paused = order.pause
            if not order.pause and self._position == self.reader.last_tick:
                self.seek(0)
        elif action in ("step", "stop"):
            self.paused = True
            self.seek(int(self._position) + order.step)

    def close(self) -> None:
        self.reader.close()
