"""Fire a scenario's events under the clock."""

import heapq
from collections.abc import Generator

import simpy

from evadebench_configs.events import BUILT_IN_ACTIONS, Event
from evadebench_configs.scenario import Scenario
from evadebench_proto.bench_pb2 import Command, NamedCommand, Vector


def as_command(event: Event) -> Command | None:
    """Return what the decision module is told of an event, if it is that module's business."""
    if event.velocity is not None:
        x, y, z = event.velocity
        return Command(release=Vector(x=x, y=y, z=z))
    if event.turn_rate is not None:
        return Command(turn_rate=event.turn_rate)
    if event.to:
        return Command(policy_in_control=event.to == "policy")
    if event.do not in BUILT_IN_ACTIONS:
        return Command(named=NamedCommand(name=event.do, value=event.value or 0.0))
    return None


class Script:
    """A scenario's events, each waiting for its time and then for any range.

    Make this before the loop's own process, so that it runs first within each tick.

    Args:
        clock: The run's, which counts ticks.
        scenario: Has the events.
    """

    def __init__(self, clock: simpy.Environment, scenario: Scenario) -> None:
        self._events = scenario.events
        self._due: list[int] = []  # Here and below, an event goes by its place in the file.
        self._armed: list[tuple[float, int]] = []  # a heap, the longest range first
        if self._events:
            schedule = [
                (scenario.ticks_in(event.at or 0), index)
                for index, event in enumerate(self._events)
            ]
            clock.process(self._arm(clock, sorted(schedule)))

    def _arm(
        self, clock: simpy.Environment, schedule: list[tuple[int, int]]
    ) -> Generator[simpy.Event]:
        for tick, index in schedule:
            if tick > clock.now:
                yield clock.timeout(tick - clock.now)
            threshold = self._events[index].range_below
            if threshold is None:
                self._due.append(index)
            else:
                heapq.heappush(self._armed, (-threshold, index))

    def fire(self, distance: float) -> list[Event]:
        """Return this tick's events, in the file's order, given the pursuer's `distance` [m]."""
        while self._armed and distance < -self._armed[0][0]:
            _, index = heapq.heappop(self._armed)
            self._due.append(index)
        due = sorted(self._due)
        self._due = []
        return [self._events[index] for index in due]
