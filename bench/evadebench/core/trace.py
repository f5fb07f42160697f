"""A run's tracks, series and events as arrays, for drawing."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from evadebench.core.tick import Tick, Watcher
from evadebench_configs.events import Event
from evadebench_configs.support.errors import sentence
from evadebench_decision.palette import CYCLE
from evadebench_decision.registry import engagement_of
from evadebench_decision.scenarios import scenario_from_json
from evadebench_decision.thinned import Thinned
from evadebench_decision.tracks import Tracks
from evadebench_proto.bench_pb2 import Series, WorldState
from evadebench_proto.journal_pb2 import FiredEvent, RunHeader

Doubles = NDArray[np.float64]

MOST_SAMPLES = 4096  # of a series
MOST_EVENTS = 50_000
CAPTION_SECONDS = 3.0  # for which a caption stays, or holds up an audience that cannot resume
EVENT_SECONDS = 1.0  # for which any other event is spoken of
MOST_CAPTIONS = 2  # at one time


class Curve(NamedTuple):
    """One series of a panel."""

    series: Series
    column: int  # of `Trace.series()`
    colour: str  # its body's, if it is labelled as one


class Moment(NamedTuple):
    """One line of a run's log."""

    time: float  # [s]
    text: str
    is_event: bool = False  # A scenario or an operator caused it.
    is_caption: bool = False  # A scenario's author wrote the text, for an audience to read.


def _moment_of(time: float, fired: FiredEvent) -> Moment:
    try:
        event = Event.model_validate_json(fired.event_json)
    except ValidationError:
        return Moment(time, fired.caption, is_event=True)
    text = f"operator: {event}" if fired.by_operator else str(event)
    return Moment(time, text, is_event=True, is_caption=bool(event.caption))


def has_caption(tick: Tick) -> bool:
    """Return whether an event with a caption fired at a `tick`."""
    return any(_moment_of(0, fired).is_caption for fired in tick.report.events)


class Trace(Watcher):
    """Holds any run in bounded memory, by thinning a long one.

    Attributes:
        bodies: Their tracks.
        events: Those that fired, each after its time [s].
        moments: Those events, the bodies that arrived and the engagement's milestones, in order.
    """

    def __init__(self, header: RunHeader) -> None:
        """Begin the run that a `header` describes."""
        self.header = header
        self.layout = header.modules["decision"].ready.layout
        self.scenario = scenario_from_json(header.setup.scenario_json)
        self.engagement = engagement_of(self.scenario)
        self.bodies = Tracks(self.engagement)
        self.events: list[tuple[float, FiredEvent]] = []
        self.moments: list[Moment] = []
        self._arrived: Counter[str] = Counter()  # how many bodies, by their numbered kind
        self._world: WorldState | None = None  # the last one
        self._series = Thinned[tuple[float, ...]](MOST_SAMPLES)

    @cached_property
    def panels(self) -> dict[str, list[Curve]]:
        """The curves that share an axis, by that axis's label."""
        colours = {body.name: body.colour for body in self.engagement.bodies}
        panels: dict[str, list[Curve]] = {}
        for column, series in enumerate(self.layout.series, start=1):
            curves = panels.setdefault(series.panel, [])
            colour = colours.get(series.label, CYCLE[len(curves) % len(CYCLE)])
            curves.append(Curve(series, column, colour))
        return panels

    def tick(self, tick: Tick) -> None:
        world = tick.world
        time = world.tick * self.scenario.tick
        if len(world.series) == len(self.layout.series):
            self._series.add((time, *world.series))
        self.bodies.add(time, world.bodies)
        if len(self.events) < MOST_EVENTS:
            for event in tick.report.events:
                self.events.append((time, copy(event)))  # The event itself would keep its tick.
        if len(self.moments) < MOST_EVENTS:
            self.moments += self._moments_at(time, tick)
        self._world = world

    def _moments_at(self, time: float, tick: Tick) -> Iterator[Moment]:
        for body in tick.world.bodies:
            kind = self.engagement.body(body.kind)
            if kind.is_numbered and body.number >= self._arrived[kind.name]:
                self._arrived[kind.name] = body.number + 1
                yield Moment(time, f"{kind.name} {body.number + 1} {kind.arrival}")
        if self._world is not None:
            for text in self.engagement.milestones(self._world, tick.world):
                yield Moment(time, text)
        for fired in tick.report.events:
            yield _moment_of(time, fired)

    def captions_at(self, time: float) -> list[str]:
        """Return those of the last events up to a `time` [s]. An author's stays the longer."""
        first = bisect_left(self.moments, time - CAPTION_SECONDS, key=attrgetter("time"))
        end = bisect_right(self.moments, time, key=attrgetter("time"))
        recent = [
            moment
            for moment in self.moments[first:end]
            if moment.is_caption or (moment.is_event and time - moment.time < EVENT_SECONDS)
        ]
        latest = [moment for moment in recent if moment.time == recent[-1].time]
        return [sentence(moment.text) for moment in latest[-MOST_CAPTIONS:]]

    def series(self) -> Doubles:
        """Return rows of time [s] and then each series."""
        return np.array(self._series.items).reshape(-1, 1 + len(self.layout.series))

    def tracks(self) -> dict[tuple[str, int], Doubles]:
        """Return rows of time [s], x, y and z [m], by each body's kind and number."""
        return {(track.kind.name, track.number): track.rows for track in self.bodies}
