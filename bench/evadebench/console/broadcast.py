"""The bench's side of its consoles. They ask for news, so one that freezes costs nothing."""

import json
import uuid
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import itemgetter

from google.protobuf.message import DecodeError
from pydantic import ValidationError

from evadebench.core.loop import Operator
from evadebench.core.pacer import PACES, Pacer
from evadebench.core.result import RunResult
from evadebench.core.tick import Tick, Watcher
from evadebench.core.trace import MOST_EVENTS, MOST_SAMPLES
from evadebench.links.network import NetworkLink
from evadebench.links.port import Peer, Port
from evadebench_configs.events import Event
from evadebench_configs.support.errors import InputError
from evadebench_decision.scenarios import load_scenario, scenario_from_json
from evadebench_decision.thinned import Thinned
from evadebench_proto.journal_pb2 import ConsoleMessage, News, Order, RunHeader, TickNews, Watch

MOST_NEWS_BYTES = 400_000  # of ticks in one reply
MOST_ORDERS = 100  # in one request
LINGER = 5.0  # [s] that a finished bench gives its consoles to fetch the result


class Broadcast(Watcher, Operator):
    """Keeps a bounded history for consoles, and obeys those that have the operator's key."""

    def __init__(self, link: NetworkLink, port: Port, header: RunHeader) -> None:
        """Begin to answer consoles.

        Args:
            link: To the modules. It hands on what consoles send.
            port: That the consoles are connected to.
            header: Of the run.
        """
        self._link = link
        self._port = port
        self._header = header
        self._run = uuid.uuid4().hex  # tells a console that this is a new run
        self._scenario = scenario_from_json(header.setup.scenario_json)
        self._history = Thinned[tuple[int, bytes]](MOST_SAMPLES)  # each tick's number and news
        self._eventful: list[tuple[int, bytes]] = []  # These are never thinned.
        self._picture: Tick | None = None
        self._paused = False
        self._steps = 0  # [ticks] still to fly while paused
        self._stopped = False
        self._holder: Peer | None = None  # who last paused
        self._overruns: Counter[str] = Counter()
        self._pace = header.pace
        self.events: list[Event] = []  # ordered, and not yet fired
        self._result = ""  # as JSON
        self._failure = ""
        self._served: dict[Peer, bool] = {}  # by console: whether it has the result
        self._sent_result: set[Peer] = set()
        link.on_console = self._hear

    def tick(self, tick: Tick) -> None:
        news = TickNews(world=tick.world, report=tick.report)
        entry = (tick.world.tick, news.SerializeToString())
        self._history.add(entry)
        self._overruns.update(tick.overran)
        if tick.report.events and len(self._eventful) < MOST_EVENTS:
            self._eventful.append(entry)
        if tick.seen and tick.recognition:
            self._picture = tick

    def intervene(self, tick: int, pacer: Pacer) -> Sequence[Event] | None:
        held = self._paused
        while self._paused and not (self._steps or self._stopped):
            self._link.idle(0.02)
            if self._holder and not self._port.is_connected(self._holder):
                self._paused = False  # Nobody is left to resume it.
        if held or self._pace != (pacer.pace or 0):
            pacer.set_pace(self._pace or None)  # Time spent paused is not made up.
        self._steps = max(self._steps - 1, 0)
        events = self.events
        self.events = []
        return None if self._stopped else events

    def wait_for_console(self, is_coming: Callable[[], bool]) -> None:
        """Hold the run until a console is there to see its first tick, or none `is_coming`."""
        while not self._served and is_coming():
            self._link.idle(0.02)

    def finish(self, result: RunResult, failure: str = "") -> None:
        """Serve the result until each console that is still there has it.

        Args:
            result: Of the run, whole or cut short.
            failure: Why it was cut short, for people to read.
        """
        self._result = json.dumps(result.to_dict())
        self._failure = failure
        self._link.dismiss()
        deadline = self._port.clock.now() + LINGER
        while self._port.clock.now() < deadline and self._is_awaited():
            self._link.idle(0.05)

    def _is_awaited(self) -> bool:
        """Return whether a console that is still there lacks the result."""
        waiting = [peer for peer, served in self._served.items() if not served]
        return any(self._port.is_connected(peer) for peer in waiting)

    def _hear(self, peer: Peer, data: bytes) -> None:
        try:
            message = ConsoleMessage.FromString(data)
        except DecodeError:
            return
        if not message.HasField("watch"):
            return
        may_control = peer.role == "operator"
        if may_control:
            for order in message.watch.orders[:MOST_ORDERS]:
                self._obey(order, peer)
        reply = ConsoleMessage(news=self._news(message.watch))
        reply.news.may_control = may_control
        # A slow console loses what it has not read when the bench closes. So it has the
        # result only once it asks again, and lacks no tick.
        self._served[peer] = peer in self._sent_result and not reply.news.ticks
        if reply.news.result_json:
            self._sent_result.add(peer)
        self._port.send(peer, reply.SerializeToString())

    def _obey(self, order: Order, peer: Peer) -> None:
        match order.WhichOneof("action"):
            case "pause":
                self._paused = order.pause
                self._steps = 0
                self._holder = peer
            case "step":
                if self._paused:
                    self._steps += 1
                self._paused = True
                self._holder = peer
            case "pace" if order.pace == 0 or PACES[0] <= order.pace <= PACES[1]:
                self._pace = order.pace
            case "stop":
                self._stopped = True
            case "event_json":
                with suppress(ValidationError, InputError):  # One that this engagement cannot do.
                    event = Event.model_validate_json(order.event_json)
                    load_scenario(self._scenario, {"events": [event.model_dump()]})
                    self.events.append(event)

    def _news(self, watch: Watch) -> News:
        news = News(run=self._run, paused=self._paused, pace=self._pace)
        news.overruns.update(self._overruns)
        lost = self._link.lost
        news.lost_modules.extend(lost)
        absences = (f"{who} left. Waiting for it to come back." for who in lost.values())
        news.trouble = self._failure or " ".join(absences)
        since = watch.since
        if watch.run != self._run:
            since = 0
            news.header.CopyFrom(self._header)
        size = 0
        for data in self._ticks_since(since):
            if size > MOST_NEWS_BYTES:
                return news  # The rest, and so any result, waits for the next question.
            news.ticks.add().MergeFromString(data)
            size += len(data)
        self._add_picture(news, since)
        news.result_json = self._result
        return news

    def _ticks_since(self, first: int) -> list[bytes]:
        """Return in order the news of each tick that is kept, from this number on."""
        lacking: dict[int, bytes] = {}
        for kept in (self._history.items, self._eventful):
            start = bisect_left(kept, first, key=itemgetter(0))
            lacking.update(kept[start:])
        return [lacking[number] for number in sorted(lacking)]

    def _add_picture(self, news: News, since: int) -> None:
        """Add the newest frame, unless it is from before this tick."""
        newest = self._picture
        if newest and newest.seen and newest.recognition and newest.world.tick >= since:
            assert newest.seen.pixels is not None
            news.frame.CopyFrom(newest.seen.envelope.frame)
            news.recognition.CopyFrom(newest.recognition)
            news.pixels = newest.seen.pixels.tobytes()
