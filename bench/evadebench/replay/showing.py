"""`replay --listen`: show a recording to a class, whose operator may move about in it."""

from evadebench.console.bench_side.broadcast import Broadcast
from evadebench.core.pacer import Pacer
from evadebench.core.result import RunResult, Tally
from evadebench.core.trace import CAPTION_SECONDS, has_caption
from evadebench.links.network import NetworkLink
from evadebench.links.port import Port
from evadebench.progress import Report
from evadebench.recording.reader import Reader

ANSWERING_PERIOD = 100  # [ticks] that a seek reads between its answers to consoles


class Showing:
    """One recording, played to the consoles at a port."""

    def __init__(self, reader: Reader, link: NetworkLink, port: Port, pace: float) -> None:
        """Show the recording of a `reader` at a `pace`, to the consoles at a `link`'s `port`."""
        reader.header.pace = pace
        self._reader = reader
        self._link = link
        self._broadcast = Broadcast(link, port, reader.header, reader.last_tick)
        self._orders = self._broadcast.orders
        self._pacer = Pacer(reader.scenario.tick, pace)
        self._tally = Tally(reader.header)
        self._told = 0  # how many ticks the consoles can have

    def play(self, report: Report) -> RunResult:
        """Wait for a console, and play until the end has come and no operator is left.

        Args:
            report: Is told which tick is on show, and the last.
        """
        last = self._reader.last_tick
        self._broadcast.wait_for_console(lambda: True)
        number = self._next_tick(-1)
        while number is not None:
            self._pacer.begin_tick(self._link.idle)
            self._show(number)
            report(number, last)
            number = self._next_tick(number)
        self._show(max(self._told - 1, 0))
        self._broadcast.finish(self._tally.result())
        return self._tally.result()

    def _next_tick(self, shown: int) -> int | None:
        """Wait as the operator wishes, and return the tick to show next; or None, to end."""
        last = self._reader.last_tick
        orders = self._orders
        self._link.idle(0)
        orders.wait(self._pacer)
        while shown == last and orders.goal is None and not orders.is_stopped:
            operator = self._broadcast.attending_operator()
            if not operator:
                return None
            orders.hold(operator)
            orders.wait(self._pacer)
        if orders.is_stopped:
            return None
        goal = orders.goal
        orders.goal = None
        return shown + 1 if goal is None else min(goal, last)

    def _show(self, number: int) -> None:
        self._tell_up_to(number)
        tick = self._reader.tick(number)
        self._broadcast.show(tick, self._reader.with_frame(tick))
        if has_caption(tick) and not self._orders.is_paused:
            operator = self._broadcast.attending_operator()
            if operator:
                self._orders.hold(operator)
            else:
                self._orders.hold(None, CAPTION_SECONDS)

    def _tell_up_to(self, number: int) -> None:
        """Add to the consoles' history each tick that it lacks, up to this one."""
        while self._told <= number:
            tick = self._reader.tick(self._told, pictures=False)
            self._tally.tick(tick)
            self._broadcast.tick(tick)
            if self._told == self._reader.last_tick:
                self._broadcast.announce(self._tally.result())
            self._told += 1
            if self._told % ANSWERING_PERIOD == 0:
                self._link.idle(0)
