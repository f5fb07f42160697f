"""A bench, as the source of a console's run."""

import json
import time
from collections import Counter
from collections.abc import Sequence

from google.protobuf.message import DecodeError

from evadebench.console.bench_side.broadcast import MOST_ORDERS
from evadebench.console.sources.base import Source
from evadebench.console.sources.past import HeardPast
from evadebench.core.result import RunResult
from evadebench.core.tick import Tick
from evadebench_configs.support.errors import InputError
from evadebench_proto import wire
from evadebench_proto.bench_pb2 import Envelope
from evadebench_proto.client import Client
from evadebench_proto.journal_pb2 import ConsoleMessage, News, Order, TickNews, Watch

RETRY = 0.3  # [s] before asking again
SILENCE = 3.0  # [s] before a bench is shown as silent


class LiveSource(Source):
    """Asks a bench for what is new, one question at a time, and keeps it to look back at."""

    def __init__(
        self, client: Client, opening: Sequence[Order] = (), unattended: bool = False
    ) -> None:
        """Watch a bench.

        Args:
            client: Connects to it.
            opening: Orders for a bench that waits for this console, which it is to begin with.
            unattended: Whether no person is there, so that a replay should not wait for one.
        """
        self.client = client
        self._opening = list(opening)
        self._unattended = unattended
        self._run = ""
        self._since = 0  # the first tick that it lacks
        self._picture_tick: int | None = None  # of the bench's last picture
        self._present: Tick | None = None  # the tick that the bench is at
        self._present_picture: Tick | None = None
        self._replay_end = 0  # the last tick of a bench's replay; 0 if it flies the run
        self._wanted_tick: int | None = None  # of that replay, until the next question
        self._asked = -RETRY
        self._heard = time.monotonic()
        self.has_left = False
        self.trouble = f"Looking for the bench at {client.address}."

    @property
    def leads_replay(self) -> bool:
        """Whether a bench replays the run, and this console moves it for all who watch."""
        return self.may_control and self._replay_end > 0

    @property
    def last_tick(self) -> int:
        return self._replay_end if self.leads_replay else super().last_tick

    def _ask(self, *orders: Order) -> None:
        watch = Watch(run=self._run, since=self._since, orders=orders, unattended=self._unattended)
        if self._picture_tick is not None:
            watch.picture_tick = self._picture_tick
        self.client.send(ConsoleMessage(watch=watch).SerializeToString())
        self._asked = time.monotonic()

    def _waiting_orders(self) -> list[Order]:
        """Return what is to go with the next question."""
        if self._opening and not self._run:
            return [Order(pause=True)]  # Until it answers, a bench may drop what it is sent.
        orders = self._opening[: MOST_ORDERS - 1]
        del self._opening[: MOST_ORDERS - 1]
        if self._wanted_tick is not None:
            orders.append(Order(seek=self._wanted_tick))
            self._wanted_tick = None
        return orders

    def poll(self) -> None:
        if not self.has_left:
            self._poll_bench()
        if self.is_looking_back:
            was_playing = not self.paused
            self._play_past()
            if was_playing and self.position == self.last_tick:
                self._return_to_the_present()
                self._order_bench(Order(pause=False))

    def _poll_bench(self) -> None:
        client = self.client
        client.check()
        answered = self._receive()
        now = time.monotonic()
        silence = now - self._heard
        # Ask a silent bench ever more seldom, so that questions do not pile up while it is paused.
        patience = max(RETRY, silence / 2) if client.admitted else RETRY
        if client.connected and (answered or now - self._asked > patience):
            if not answered:
                client.greet()
            self._ask(*self._waiting_orders())
        if self._run and not self.result:
            self.is_lost = not client.admitted
            if self.is_lost:
                self.trouble = f"The bench at {client.address} is lost. Looking for it."
            elif silence > SILENCE:
                self.trouble = f"The bench at {client.address} is silent. Waiting for it."
        if not client.connected:
            self.may_control = False
            self.is_flying = False
            self._rest_if_over()

    def _receive(self) -> bool:
        """Take in all that has come, and return whether there was any news."""
        client = self.client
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
            except DecodeError, wire.BadMessage, ValueError, TypeError, LookupError:
                raise InputError(
                    f"{client.address} sent what no bench of this version does."
                ) from None
        return answered

    def _hear(self, news: News) -> None:
        self._heard = time.monotonic()
        if news.run != self._run:
            self._begin_run(news)
        self._replay_end = news.last_tick
        for item in news.ticks:
            if item.world.tick >= self._since:
                self._hear_tick(item)
        if news.HasField("present"):
            wire.check_world(news.present.world)
            self._present = Tick(news.present.world, news.present.report)
        if news.pixels and self._present:
            self._hear_picture(news, self._present)
        if news.result_json and not self.result:
            self.result = RunResult(**json.loads(news.result_json))
        self.is_lost = False
        self.lost_modules = list(news.lost_modules)
        self.is_flying = not (self.result or self._replay_end)
        self.may_control = news.may_control and (self.is_flying or self._replay_end > 0)
        self.trouble = news.trouble
        self.overruns = Counter(dict(news.overruns))
        if not self.is_looking_back:
            self._return_to_the_present()
            self.paused = news.paused
            if self.is_flying or self._replay_end:
                self.pace = news.pace
            else:
                self._rest_if_over()

    def _begin_run(self, news: News) -> None:
        wire.check(Envelope(ready=news.header.modules["decision"].ready))
        self._heard_past = HeardPast()
        self._begin(news.header, self._heard_past)
        self._run = news.run
        self._since = 0
        self._picture_tick = None
        self._present = None
        self._present_picture = None
        self.is_looking_back = False

    def _hear_tick(self, news: TickNews) -> None:
        wire.check_world(news.world)
        tick = Tick(news.world, news.report)
        self._since = news.world.tick + 1
        self._heard_past.add(news)
        self._take(tick)
        if not (self._replay_end and self._present):
            self._present = tick

    def _hear_picture(self, news: News, present: Tick) -> None:
        seen = wire.decode((Envelope(frame=news.frame).SerializeToString(), news.pixels))
        wire.check(Envelope(recognition=news.recognition))
        self._present_picture = Tick(present.world, present.report, seen, seen, news.recognition)
        self._picture_tick = news.picture_tick
        self._heard_past.add_frame(news.picture_tick, self._present_picture)

    def _return_to_the_present(self) -> None:
        self.is_looking_back = False
        self.tick = self._present
        self.picture = self._present_picture
        if self._present:
            self.position = self._present.world.tick

    def _rest_if_over(self) -> None:
        """Offer to play a run that has ended from its start, in real time if it had no pace."""
        if self.is_over and not self.is_looking_back:
            self.paused = True
            self.pace = self.pace or 1.0

    def _order_bench(self, order: Order) -> None:
        """Send an `order` to the bench, if that obeys this console."""
        if self.may_control:
            self._ask(order)

    def order(self, order: Order) -> None:
        action = order.WhichOneof("action")
        if self.leads_replay:
            self._lead(order)
        elif action in ("stop", "event_json"):
            self._order_bench(order)
        elif action == "seek" or self.is_looking_back or self.is_over:
            self._look_back(order)
        else:
            self._order_bench(order)

    def _lead(self, order: Order) -> None:
        action = order.WhichOneof("action")
        if action == "seek":
            self._wanted_tick = order.seek  # A drag gives many, of which only the last matters.
            return
        if action == "pause" and not order.pause and self.position == self.last_tick:
            self._ask(Order(seek=0), order)
        else:
            self._ask(order)

    def _look_back(self, order: Order) -> None:
        """Move about in the past. An operator's bench waits meanwhile."""
        if not self.tick:
            return
        if order.WhichOneof("action") == "pace":
            self._order_bench(order)
        elif not self.is_looking_back:
            self._order_bench(Order(pause=True))
        self._obey(order)
        self.is_looking_back = True
        if self.position == self.last_tick:
            self._return_to_the_present()

    def leave(self) -> None:
        if not self.has_left:
            self.has_left = True
            self.may_control = False
            self.is_flying = False
            self.client.close()
