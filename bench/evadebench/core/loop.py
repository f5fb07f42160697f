"""The loop of one run: at each tick it fires events, relays the pictures and advances the world.

SimPy keeps simulated time, in whole ticks. It wakes the script when an event falls due, ends an
impairment, and delivers a delayed message. Wall time is the pacer's business.
"""

import math
import time
from collections.abc import Generator, Sequence
from enum import Enum, auto
from typing import NoReturn, cast

import simpy

from evadebench.core.lateness import LINK, Blame, in_words
from evadebench.core.pacer import Pacer
from evadebench.core.relay import Deadlines, Relay
from evadebench.core.script import Script, as_command
from evadebench.core.tick import Tick, Watcher
from evadebench.links.link import Link, ModuleFault
from evadebench_configs.events import SENSOR_ACTIONS, Event
from evadebench_configs.scenario import Scenario
from evadebench_decision.registry import engagement_of
from evadebench_proto.bench_pb2 import Advance, Envelope, WorldState
from evadebench_proto.journal_pb2 import TickReport
from evadebench_proto.module import ROLES, THE_END, Packet


class Detail(Enum):
    """How much of a run is flown where the watchers see it. The result is the same."""

    EVERY_FRAME = auto()
    EVERY_TICK = auto()  # with the first frame, and those that the seeker needs
    NEEDED_FRAMES = auto()  # The decision module flies on past all other ticks.


class Operator:
    """Whoever may hold a run, or add events to it. This one does neither."""

    def intervene(self, tick: int, pacer: Pacer) -> Sequence[Event] | None:
        """Return events to fire in this `tick`, or None to stop.

        Waiting here pauses the run, and the `pacer` can be given another pace.
        """
        return ()


class Loop:
    """One run of prepared modules, in lockstep under a SimPy clock that counts ticks.

    Args:
        link: Reaches the modules.
        scenario: What they were prepared for.
        seed: The run's, from which the relay draws its losses and noise.
        watchers: Each is shown each tick.
        pace: Simulated seconds for each second of wall time; None is as fast as it can.
        operator: May hold the run, add events to it, or stop it.
        detail: How much to fly. A run with events or a pace has every frame.
    """

    def __init__(
        self,
        link: Link,
        scenario: Scenario,
        seed: int,
        watchers: Sequence[Watcher] = (),
        pace: float | None = None,
        operator: Operator | None = None,
        detail: Detail = Detail.EVERY_FRAME,
    ) -> None:
        self._link = link
        self._scenario = scenario
        self._watchers = watchers
        self._operator = operator or Operator()
        self._pacer = Pacer(scenario.tick, pace)
        self._tick = 0  # the one that is being flown
        self._clock = simpy.Environment()
        self._script = Script(self._clock, scenario)
        self._relay = Relay(self._clock, link, scenario, seed)
        self._blame = Blame()
        self._dropped_before = link.dropped_replies  # in earlier runs
        self._every_frame = detail is Detail.EVERY_FRAME or bool(scenario.events or pace)
        self._every_tick = self._every_frame or detail is Detail.EVERY_TICK

    def fly(self) -> WorldState:
        """Return the last state, which has an ending unless the operator stopped the run."""
        flight = self._clock.process(self._ticks())
        while flight.is_alive:  # `run` would raise a copy of an error, without its details.
            self._clock.step()
        outcome = cast("WorldState | BaseException", flight.value)
        # Unless every tick is reported, the module may have flown on since.
        if isinstance(outcome, ModuleFault) and self._every_tick:
            outcome.when = f" at tick {self._tick} ({self._tick * self._scenario.tick:.2f} s)"
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def _ticks(self) -> Generator[simpy.Event, None, WorldState]:
        state = self._advance(Advance(until=0))
        origin = time.perf_counter()
        while True:
            world = state.envelope.world
            self._tick = world.tick
            dropped = self._link.dropped_replies - self._dropped_before
            report = TickReport(tick=world.tick, dropped_replies=dropped)
            tick = Tick(world, report)
            ordered = None  # by the operator; None makes this the last tick
            if not world.HasField("ending"):
                ordered = self._operator.intervene(world.tick, self._pacer)
            lateness = self._pacer.begin_tick(self._link.idle)
            began = time.perf_counter()
            tick.report.wall_s = began - origin
            if ordered is not None:
                state = self._fly_tick(tick, state, ordered)
                self._report_times(tick, began, lateness)
            for watcher in self._watchers:
                watcher.tick(tick)
            if ordered is None:
                return world
            if tick.report.overrun and self._scenario.on_deadline == "abort":
                self._abort(report, state.envelope.world, time.perf_counter() - origin)
            yield self._clock.timeout(state.envelope.world.tick - world.tick)

    def _abort(self, late: TickReport, world: WorldState, wall_s: float) -> NoReturn:
        """End a run with the state that a late tick reached, which has its decision's times."""
        report = TickReport(tick=world.tick, wall_s=wall_s, dropped_replies=late.dropped_replies)
        for watcher in self._watchers:
            watcher.tick(Tick(world, report))
        detail = f'it was {1000 * late.late_s:.1f} ms late, and on_deadline is "abort"'
        raise ModuleFault(in_words(late.late).capitalize(), "missed its deadline", detail)

    def _fly_tick(self, tick: Tick, state: Packet, ordered: Sequence[Event]) -> Packet:
        """Take the world from one `state` to the next, and note in `tick` all that is sent."""
        world = tick.world
        advance = Advance(until=world.tick + 1 if self._every_tick else THE_END)
        tick.advance = advance
        distance = world.series[0] if world.series else math.inf
        for event in self._script.fire(distance):
            self._fire(event, tick.report, advance, by_operator=False)
        for event in ordered:
            self._fire(event, tick.report, advance, by_operator=True)
        if self._scenario.uses_images and self._wants_frame(world):
            advance.recognition = self._recognise(tick, state)
        state = self._advance(advance)
        reached = state.envelope.world.tick
        if not world.tick < reached <= advance.until:
            raise ModuleFault("The decision module", "lost count", f"it went on to tick {reached}")
        tick.report.latency_s["decision"] = state.envelope.compute_s
        return state

    def _wants_frame(self, world: WorldState) -> bool:
        is_first = self._every_tick and world.tick == 0  # So that each module is timed.
        return self._every_frame or world.needs_recognition or is_first

    def _fire(self, event: Event, report: TickReport, advance: Advance, by_operator: bool) -> None:
        """Log an event, and pass it to the relay or to the decision module."""
        report.events.add(
            caption=str(event),
            event_json=event.model_dump_json(exclude_none=True),
            by_operator=by_operator,
        )
        if event.do in SENSOR_ACTIONS:
            self._relay.impair(event)
            return
        command = as_command(event)
        if command is not None:
            advance.commands.append(command)

    def _recognise(self, tick: Tick, state: Packet) -> float:
        """Relay a state through scene and detector. Return the newest probability that came."""
        deadlines = Deadlines()
        if self._scenario.on_deadline == "stale":
            # However late another has made the run, the image loop has a whole tick's time.
            own = time.perf_counter() + self._pacer.budget
            deadlines = Deadlines(fresh=own, behind=self._pacer.deadline)
        self._relay.exchange(tick, state, deadlines)
        latest = self._relay.recognition
        return latest.probability if latest else 0.0

    def _advance(self, advance: Advance) -> Packet:
        reply = self._link.request("decision", Packet(Envelope(advance=advance)))
        assert reply, "a request without a deadline is answered"
        if reply.envelope.world.HasField("ending"):
            known = engagement_of(self._scenario).outcome_names
            if reply.envelope.world.ending.outcome not in known:
                fault = f"its outcome is none of {', '.join(known)}"
                raise ModuleFault("The decision module", "sent a bad message", fault)
        return reply

    def _report_times(self, tick: Tick, began: float, lateness: float | None) -> None:
        """Note how long a tick took. No duration spans two machines, so no clocks must agree."""
        now = time.perf_counter()
        if self._scenario.uses_images and not self._wants_frame(tick.world):
            return  # It was only a part of a tick.
        latencies = tick.report.latency_s
        waited = self._relay.waited
        latencies[LINK] = max(now - began - sum(latencies.values()) - sum(waited.values()), 0)
        latencies["tick"] = now - began
        if lateness is not None:
            latencies["jitter"] = lateness
            parts = {name: latencies[name] for name in (*ROLES, LINK) if name in latencies}
            overshoot = now - self._pacer.deadline
            self._blame.judge(tick.report, parts | waited, self._pacer.budget, overshoot)
