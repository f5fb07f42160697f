"""The one loop: every run, wherever its modules are and whoever watches, is flown here."""

import math
import time
from collections.abc import Generator, Sequence
from typing import cast

import simpy

from evadebench.links.link import Link, ModuleFault
from evadebench.core.opponent import name_opponent
from evadebench.core.pacer import Pacer
from evadebench.core.relay import Relay
from evadebench.core.script import Script, as_command
from evadebench.core.tick import Tick, Watcher
from evadebench_configs.support.errors import BenchError
from evadebench_configs.scenario import Scenario
from evadebench_configs.script import SENSOR_ACTIONS, Event
from evadebench_proto.bench_pb2 import Advance, Envelope, Setup, WorldState
from evadebench_proto.journal_pb2 import RunHeader, TickReport
from evadebench_proto.module import THE_END, Packet, this_version


class Operator:
    """Whoever may hold a run, or add events to it. This one does neither."""

    def intervene(self, tick: int, pacer: Pacer) -> Sequence[Event] | None:
        """Return events to fire in this tick, or None to stop. Waiting here pauses the run."""
        return ()


def prepare(link: Link, name: str, scenario: Scenario, setup: Setup) -> RunHeader:
    """Make the modules ready, and return what says how this run is flown."""
    members = link.prepare(scenario.roles, setup, scenario.answer_limit)
    opponent = name_opponent(scenario, {role: member.ready for role, member in members.items()})
    return RunHeader(
        name=name, setup=setup, modules=members, opponent=opponent, version=this_version()
    )


class Loop:
    """One run of prepared modules, in lockstep under a SimPy clock that counts ticks.

    With no watcher and no events, nobody could see a tick whose picture the seeker does not
    need, so the decision module is let fly past those. The result is the same.
    """

    def __init__(
        self,
        link: Link,
        scenario: Scenario,
        seed: int,
        watchers: Sequence[Watcher] = (),
        pace: float | None = None,
        operator: Operator | None = None,
    ) -> None:
        self._link, self._scenario, self._watchers = link, scenario, watchers
        self._operator, self._pacer = operator or Operator(), Pacer(scenario.tick, pace)
        self._clock = simpy.Environment()
        self._script = Script(self._clock, scenario)
        self._relay = Relay(self._clock, link, scenario, seed)
        self._every_tick = bool(watchers or scenario.events)

    def fly(self) -> WorldState:
        """Return the last state, which has an ending unless the operator stopped the run."""
        flight = self._clock.process(self._ticks())
        while flight.is_alive:  # `run` would raise a copy of an error, without its details.
            self._clock.step()
        outcome = cast("WorldState | BaseException", flight.value)
        if isinstance(outcome, ModuleFault):
            tick = self._link.tick
            when = f" at tick {tick} ({tick * self._scenario.tick:.2f} s)"
            raise BenchError(outcome.describe(when * self._every_tick))  # Or it has flown on since.
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def _ticks(self) -> Generator[simpy.Event, None, WorldState]:
        self._link.tick = 0
        state = self._advance(Advance(until=0))
        origin = time.perf_counter()
        while True:
            world = state.envelope.world
            self._link.tick = world.tick
            tick = Tick(
                world, TickReport(tick=world.tick, dropped_replies=self._link.dropped_replies)
            )
            ordered = (
                None
                if world.HasField("ending")
                else self._operator.intervene(world.tick, self._pacer)
            )
            lateness = self._pacer.begin_tick(self._link.idle)
            began = time.perf_counter()
            tick.report.wall_s = began - origin
            if ordered is not None:
                state = self._fly_tick(tick, state, ordered)
                self._time(tick.report, began, lateness)
            for watcher in self._watchers:
                watcher.tick(tick)
            if ordered is None:
                return world
            if tick.report.overrun and self._scenario.on_deadline == "abort":
                raise ModuleFault("The run", "missed its deadline", 'on_deadline is "abort"')
            yield self._clock.timeout(state.envelope.world.tick - world.tick)

    def _fly_tick(self, tick: Tick, state: Packet, ordered: Sequence[Event]) -> Packet:
        world = tick.world
        tick.advance = advance = Advance(until=world.tick + 1 if self._every_tick else THE_END)
        scripted = self._script.fire(world.series[0] if world.series else math.inf)
        for index, event in enumerate((*scripted, *ordered)):
            tick.report.events.add(
                caption=str(event),
                event_json=event.model_dump_json(exclude_none=True),
                by_operator=index >= len(scripted),
            )
            if event.do in SENSOR_ACTIONS:
                self._relay.impair(event)
            elif (command := as_command(event)) is not None:
                advance.commands.append(command)
        if self._scenario.uses_images and (self._every_tick or world.needs_recognition):
            patient = self._scenario.on_deadline == "wait"
            self._relay.exchange(tick, state, math.inf if patient else self._pacer.deadline)
            advance.recognition = (
                self._relay.recognition.probability if self._relay.recognition else 0
            )
        state = self._advance(advance)
        if not world.tick < state.envelope.world.tick <= advance.until:
            reached = state.envelope.world.tick
            raise ModuleFault("The decision module", "lost count", f"it went on to tick {reached}")
        tick.report.latency_s["decision"] = state.envelope.compute_s
        return state

    def _advance(self, advance: Advance) -> Packet:
        reply = self._link.request("decision", Packet(Envelope(advance=advance)))
        assert reply, "a request without a deadline is answered"
        return reply

    def _time(self, report: TickReport, began: float, lateness: float | None) -> None:
        """Each duration is on one machine's clock, so no two clocks have to agree."""
        now, latencies = time.perf_counter(), report.latency_s
        latencies["link"] = max(now - began - sum(latencies.values()), 0)
        latencies["tick"] = now - began
        report.overrun = now > self._pacer.deadline
        if lateness is not None:
            latencies["jitter"] = lateness
