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
FULL_PACE = 100.0  # [simulated seconds in a second] of a replay at full pace
LOOK_BACK = 20  # [ticks] in which a tick without a frame finds one
_ADVANCE_LIMIT = 0.25  # [s]; playback does not leap after the window has been held up


class Source(ABC):
    """A run as far as it is known, and the tick to show."""

    trace: Trace | None = None
    tick: Tick | None = None
    picture: Tick | None = None  # the newest tick that has a frame
    result: RunResult | None = None
    recording: Path | None = None
    paused = False
    pace = 1.0  # [simulated seconds in a second]; 0 is as fast as it can
    may_control = False
    trouble = ""  # for people to read
    is_lost = False  # The bench went away before the run ended.
    lost_modules: Sequence[str] = ()  # the roles that the bench is waiting for
    version = 0  # Rises whenever the trace changes.

    def _begin(self, header: RunHeader) -> None:
        self.trace = Trace(header)
        self.tick = None
        self.picture = None
        self.result = None
        self.overruns: Counter[str] = Counter()
        # [s] by module. A run's last tick has none, so it shows those of the tick before.
        self.latencies: dict[str, float] = {}

    def _take(self, tick: Tick) -> None:
        assert self.trace
        self.trace.tick(tick)
        self.version += 1

    @abstractmethod
    def poll(self) -> None:
        """Move on with the wall clock."""

    @abstractmethod
    def order(self, order: Order) -> None:
        """Pass on an `order`: to pause, step, set the pace, stop, or add an event."""

    @abstractmethod
    def close(self) -> None:
        """Let go."""


class LiveSource(Source):
    """A bench, which it asks for what is new, one question at a time."""

    def __init__(self, client: Client) -> None:
        """Watch the bench that a `client` connects to."""
        self._client = client
        self._run = ""
        self._since = 0  # the first tick that it lacks
        self._asked = -RETRY
        self._heard = time.monotonic()
        self.trouble = f"Looking for the bench at {client.address}."

    def _ask(self, *orders: Order) -> None:
        watch = Watch(run=self._run, since=self._since, orders=orders)
        self._client.send(ConsoleMessage(watch=watch).SerializeToString())
        self._asked = time.monotonic()

    def poll(self) -> None:
        client = self._client
        client.check()
        answered = self._receive()
        now = time.monotonic()
        silence = now - self._heard
        # Ask a silent bench ever more seldom, so that questions do not pile up while it is paused.
        patience = max(RETRY, silence / 2) if client.admitted else RETRY
        if client.connected and (answered or now - self._asked > patience):
            if not answered:
                client.greet()
            self._ask()
        if self._run and not self.result:
            self.is_lost = not client.admitted
            if self.is_lost:
                self.trouble = f"The bench at {client.address} is lost. Looking for it."
            elif silence > SILENCE:
                self.trouble = f"The bench at {client.address} is silent. Waiting for it."
        if self.result or not client.connected:
            self.may_control = False

    def _receive(self) -> bool:
        """Take in all that has come, and return whether there was any news."""
        client = self._client
        answered = False
        while client.socket.poll(0):
            data = wire.receive(client.socket)[0].bytes
            try:
                refusal = Envelope.FromString(data).failure.message
                if refusal:
                    raise InputError(f"The bench at {client.address} refused: {refusal}")
                message = ConsoleMessage.FromString(data)
                if message.HasField("news"):
                    self._hear(message.news)
                    answered = True
                    client.admitted = client.connected
            except (DecodeError, wire.BadMessage, ValueError, TypeError, LookupError):
                raise InputError(
                    f"{client.address} sent what no bench of this version does."
                ) from None
        return answered

    def _hear(self, news: News) -> None:
        self._heard = time.monotonic()
        if news.run != self._run:
            wire.check(Envelope(ready=news.header.modules["decision"].ready))
            self._begin(news.header)
            self._run = news.run
            self._since = 0
        for item in news.ticks:
            if item.world.tick >= self._since:
                wire.check_world(item.world)
                self.tick = Tick(item.world, item.report)
                self._since = item.world.tick + 1
                self._take(self.tick)
                if item.report.latency_s:
                    self.latencies = dict(item.report.latency_s)
        if news.pixels and self.tick:
            seen = wire.decode((Envelope(frame=news.frame).SerializeToString(), news.pixels))
            wire.check(Envelope(recognition=news.recognition))
            self.picture = Tick(self.tick.world, self.tick.report, seen, seen, news.recognition)
        if news.result_json and not self.result:
            self.result = RunResult(**json.loads(news.result_json))
        self.is_lost = False
        self.lost_modules = list(news.lost_modules)
        self.paused = news.paused
        self.pace = news.pace
        self.may_control = news.may_control
        self.trouble = news.trouble
        self.overruns = Counter(dict(news.overruns))

    def order(self, order: Order) -> None:
        if self.may_control:
            self._ask(order)

    def close(self) -> None:
        self._client.close()


class ReplaySource(Source):
    """A recording. Any tick can be shown at once, while the curves are still being read."""

    may_control = True

    def __init__(self, path: Path) -> None:
        """Open the recording at a `path`, at its first tick."""
        self.reader = Reader(path)
        self.recording = path
        self._begin(self.reader.header)
        self._tally = Tally(self.reader.header)
        self._unread: Iterator[Tick] = self.reader.ticks(pictures=False)
        self._stops: set[int] = set()  # the ticks of markers
        self._position = 0.0  # [ticks], with the part of one that playback has reached
        self._clock = time.monotonic()
        self.seek(0)

    def read_on(self, seconds: float) -> None:
        """Read more of the curves and events, for about so many `seconds` of wall time."""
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
        """Show the tick with this `number`, and the last frame at or shortly before it."""
        self._position = min(max(number, 0), self.reader.last_tick)
        wanted = int(self._position)
        if not self.tick or self.tick.world.tick != wanted:
            self.tick = self.reader.tick(wanted)
            self.picture = self.tick
            if self.reader.scenario.uses_images and not self.tick.seen:
                self.picture = self._frame_before(wanted)
            timed = self.tick
            if not timed.report.latency_s and wanted > 0:
                timed = self.reader.tick(wanted - 1, pictures=False)
            self.latencies = dict(timed.report.latency_s)

    def _frame_before(self, number: int) -> Tick | None:
        for earlier in reversed(range(max(number - LOOK_BACK, 0), number)):
            tick = self.reader.tick(earlier)
            if tick.seen:
                return tick
        return None

    def poll(self) -> None:
        self.read_on(READING)
        now = time.monotonic()
        elapsed = min(now - self._clock, _ADVANCE_LIMIT)
        self._clock = now
        if self.paused:
            return
        goal = self._position + elapsed * (self.pace or FULL_PACE) / self.reader.scenario.tick
        stops = [stop for stop in self._stops if self._position < stop <= goal]
        self.seek(min(stops, default=goal))
        self.paused = bool(stops) or goal >= self.reader.last_tick

    def order(self, order: Order) -> None:
        action = order.WhichOneof("action")
        if action == "pace":
            self.pace = order.pace
        elif action == "pause":
            self.paused = order.pause
            if not order.pause and self._position == self.reader.last_tick:
                self.seek(0)
        elif action == "step":
            self.paused = True
            self.seek(int(self._position) + 1)
        elif action == "stop":
            self.paused = True

    def close(self) -> None:
        self.reader.close()
