"""What operators have asked of a bench: to hold it, pace it, move it, or add events."""

import math
from collections.abc import Sequence
from contextlib import suppress

from pydantic import ValidationError

from evadebench.core.loop import Operator
from evadebench.core.pacer import PACES, Pacer
from evadebench.core.trace import MOST_EVENTS
from evadebench.links.network import NetworkLink
from evadebench.links.port import Peer, Port
from evadebench_configs.events import Event
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_decision.scenarios import load_scenario
from evadebench_proto.journal_pb2 import Order

WAKING_PERIOD = 0.02  # [s] between looks at whether a paused run may go on


class Orders(Operator):
    """Obeys the consoles that have the operator's key.

    Attributes:
        pace: Simulated seconds for each second of wall time; 0 is as fast as it can.
        goal: The tick to go to at once, and to pause at.
        events: Those that are ordered, and have not fired.
        is_stopped: Whether the run is to be cut short.
    """

    def __init__(self, link: NetworkLink, port: Port, scenario: Scenario, pace: float) -> None:
        """Serve a run of a `scenario` at a `pace`, whose consoles are at a `port` of a `link`."""
        self._link = link
        self._port = port
        self._scenario = scenario
        self.pace = pace
        self.goal: int | None = None
        self.events: list[Event] = []
        self.is_stopped = False
        self._paused = False
        self._steps = 0  # [ticks] still to fly while paused
        self._holder: Peer | None = None  # who last paused
        self._held_until = math.inf  # [s] on the port's clock
        self._earliest_goal = 0  # A run that is being flown cannot go back.

    @property
    def is_paused(self) -> bool:
        """Whether the run is held, and not on its way to a goal."""
        return self._paused and self.goal is None

    def hold(self, holder: Peer | None, seconds: float = math.inf) -> None:
        """Pause until someone resumes, any `holder` leaves, or so many `seconds` have passed."""
        self._paused = True
        self._holder = holder
        self._held_until = self._port.clock.now() + seconds

    def obey(self, order: Order, peer: Peer) -> None:
        """Take an `order` from a `peer` who may give one. One that cannot be done is ignored."""
        match order.WhichOneof("action"):
            case "pause":
                self.hold(peer)
                self._paused = order.pause
                self._steps = 0
            case "step":
                if self._paused:
                    self._steps += 1
                self.hold(peer)
            case "seek" if order.seek >= self._earliest_goal:
                self.hold(peer)
                self.goal = order.seek
            case "pace" if order.pace == 0 or PACES[0] <= order.pace <= PACES[1]:
                self.pace = order.pace
            case "stop":
                self.is_stopped = True
            case "event_json" if len(self.events) < MOST_EVENTS:
                with suppress(ValidationError, InputError):  # One that this engagement cannot do.
                    event = Event.model_validate_json(order.event_json)
                    load_scenario(self._scenario, {"events": [event.model_dump()]})
                    self.events.append(event)

    def wait(self, pacer: Pacer) -> None:
        """Return once the run may go on by a tick, or is stopped, with its `pacer` up to date."""
        was_held = self._paused
        while self.is_paused and not (self._steps or self.is_stopped):
            self._link.idle(WAKING_PERIOD)
            has_left = self._holder and not self._port.is_connected(self._holder)
            if has_left or self._port.clock.now() > self._held_until:
                self._paused = False
        self._steps = max(self._steps - 1, 0)
        pace = self.pace if self.goal is None else 0
        if was_held or pace != (pacer.pace or 0):
            pacer.set_pace(pace or None)  # Time spent paused is not made up.

    def intervene(self, tick: int, pacer: Pacer) -> Sequence[Event] | None:
        self._earliest_goal = tick
        self.wait(pacer)
        if self.is_stopped:
            return None
        if self.goal is not None and self.goal <= tick:
            self.goal = None
        due = [event for event in self.events if self._is_due(event, tick)]
        if due:
            self.events = [event for event in self.events if not self._is_due(event, tick)]
        return due

    def _is_due(self, event: Event, tick: int) -> bool:
        return self._scenario.ticks_in(event.at or 0) <= tick
