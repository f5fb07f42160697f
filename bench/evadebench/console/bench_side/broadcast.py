"""The news that a bench gives its consoles. They ask for it, so one that freezes costs nothing."""

import json
import uuid
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter

from google.protobuf.message import DecodeError

from evadebench.console.bench_side.orders import WAKING_PERIOD, Orders
from evadebench.core.result import RunResult
from evadebench.core.tick import Tick, Watcher
from evadebench.core.trace import MOST_EVENTS, MOST_SAMPLES
from evadebench.links.network import NetworkLink
from evadebench.links.port import Peer, Port
from evadebench_decision.scenarios import scenario_from_json
from evadebench_decision.thinned import Thinned
from evadebench_proto.journal_pb2 import ConsoleMessage, News, RunHeader, TickNews, Watch

MOST_NEWS_BYTES = 400_000  # of ticks in one reply
MOST_ORDERS = 100  # in one request
LINGER = 5.0  # [s] that a finished bench gives its consoles to say that they have the result


@dataclass
class _Console:
    """What the bench knows of one."""

    watch: Watch  # what it would ask next
    was_sent_result: bool = False
    has_result: bool = False  # It has asked again since, and lacks no tick.


class Broadcast(Watcher):
    """Keeps a bounded history for consoles, and passes on the operators' `orders`."""

    def __init__(
        self, link: NetworkLink, port: Port, header: RunHeader, last_tick: int = 0
    ) -> None:
        """Begin to answer consoles.

        Args:
            link: To the modules. It hands on what consoles send.
            port: That the consoles are connected to.
            header: Of the run.
            last_tick: Of its recording, if it is being replayed.
        """
        self._link = link
        self._port = port
        self._header = header
        self._last_tick = last_tick
        self._run = uuid.uuid4().hex  # tells a console that this is a new run
        self.orders = Orders(
            link, port, scenario_from_json(header.setup.scenario_json), header.pace
        )
        self._history = Thinned[tuple[int, bytes]](MOST_SAMPLES)  # each tick's number and news
        self._eventful: list[tuple[int, bytes]] = []  # These are never thinned.
        self._present: Tick | None = None  # of a replay
        self._picture: Tick | None = None
        self._overruns: Counter[str] = Counter()
        self._result = ""  # as JSON
        self._failure = ""
        self._consoles: dict[Peer, _Console] = {}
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

    def show(self, tick: Tick, picture: Tick | None) -> None:
        """Have every console show a `tick` of a replay, with any `picture`."""
        self._present = tick
        self._picture = picture

    def attending_operator(self) -> Peer | None:
        """Return a console at which there is a person who may give orders, if there is one."""
        for peer, console in self._connected().items():
            if peer.role == "operator" and not console.watch.unattended:
                return peer
        return None

    def _connected(self) -> dict[Peer, _Console]:
        """Forget the consoles that have left, and return the others."""
        known = self._consoles.items()
        self._consoles = {peer: one for peer, one in known if self._port.is_connected(peer)}
        return self._consoles

    def wait_for_console(self, is_coming: Callable[[], bool]) -> None:
        """Hold the run until a console is there to see its first tick, or none `is_coming`."""
        while not self._consoles and is_coming():
            self._link.idle(WAKING_PERIOD)

    def announce(self, result: RunResult) -> None:
        """Give the `result` to each console that has all the ticks."""
        self._result = json.dumps(result.to_dict())

    def finish(self, result: RunResult, failure: str = "") -> None:
        """Send each console all that it lacks, and stay a while for those that are slow.

        They are not asked first, so one whose window is busy finds the news after we have gone.

        Args:
            result: Of the run, whole or cut short.
            failure: Why it was cut short, for people to read.
        """
        self.announce(result)
        self._failure = failure
        self._link.dismiss()
        owed = list(self._connected())
        for peer in owed:  # A replay may have gone back since it gave the result.
            self._consoles[peer] = _Console(self._consoles[peer].watch)
        deadline = self._port.clock.now() + LINGER
        while self._port.clock.now() < deadline and self._is_awaited():
            owed = [peer for peer in owed if not self._send_the_rest(peer)]
            self._link.idle(WAKING_PERIOD)

    def _send_the_rest(self, peer: Peer) -> bool:
        """Send a console its next news, and return whether there is no more to send it."""
        console = self._consoles.get(peer)
        return console is None or self._answer(peer, console)

    def _is_awaited(self) -> bool:
        return not all(console.has_result for console in self._connected().values())

    def _hear(self, peer: Peer, data: bytes) -> None:
        try:
            message = ConsoleMessage.FromString(data)
        except DecodeError:
            return
        if not message.HasField("watch"):
            return
        watch = message.watch
        if peer.role == "operator" and watch.run in ("", self._run):
            for order in watch.orders[:MOST_ORDERS]:
                self.orders.obey(order, peer)
        console = self._consoles.setdefault(peer, _Console(watch))
        console.watch = watch
        console.has_result = console.was_sent_result and not self._ticks_since(watch.since)
        self._answer(peer, console)

    def _answer(self, peer: Peer, console: _Console) -> bool:
        """Send a console what it lacks, and return whether the result went with that."""
        news = self._news(console.watch)
        news.may_control = peer.role == "operator"
        if not self._port.send(peer, ConsoleMessage(news=news).SerializeToString()):
            return False
        if news.HasField("header"):
            console.watch.run = self._run
            console.watch.since = 0
        if news.ticks:
            console.watch.since = news.ticks[-1].world.tick + 1
        if news.result_json:
            console.was_sent_result = True
        return bool(news.result_json)

    def _news(self, watch: Watch) -> News:
        orders = self.orders
        news = News(run=self._run, paused=orders.is_paused, pace=orders.pace)
        news.last_tick = self._last_tick
        news.overruns.update(self._overruns)
        lost = self._link.lost
        news.lost_modules.extend(lost)
        absences = (f"{who} left. Waiting for it to come back." for who in lost.values())
        news.trouble = self._failure or " ".join(absences)
        if watch.run != self._run:
            watch = Watch()
            news.header.CopyFrom(self._header)
        size = 0
        for data in self._ticks_since(watch.since):
            if size > MOST_NEWS_BYTES:
                return news  # The rest, and so any result, waits for the next question.
            news.ticks.add().MergeFromString(data)
            size += len(data)
        if self._present:
            news.present.world.CopyFrom(self._present.world)
            news.present.report.CopyFrom(self._present.report)
        self._add_picture(news, watch)
        news.result_json = self._result
        return news

    def _ticks_since(self, first: int) -> list[bytes]:
        """Return in order the news of each tick that is kept, from this number on."""
        lacking: dict[int, bytes] = {}
        for kept in (self._history.items, self._eventful):
            start = bisect_left(kept, first, key=itemgetter(0))
            lacking.update(kept[start:])
        return [lacking[number] for number in sorted(lacking)]

    def _add_picture(self, news: News, watch: Watch) -> None:
        """Add the newest frame, unless the console has it."""
        newest = self._picture
        if not (newest and newest.seen and newest.recognition):
            return
        if watch.HasField("picture_tick") and watch.picture_tick == newest.world.tick:
            return
        assert newest.seen.pixels is not None
        news.picture_tick = newest.world.tick
        news.frame.CopyFrom(newest.seen.envelope.frame)
        news.recognition.CopyFrom(newest.recognition)
        news.pixels = newest.seen.pixels.tobytes()
