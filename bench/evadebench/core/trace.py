"""A run's tracks, series and events as arrays, for drawing."""

from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evadebench.core.tick import Tick, Watcher
from evadebench_decision.palette import CYCLE
from evadebench_decision.registry import engagement_of
from evadebench_decision.scenarios import scenario_from_json
from evadebench_decision.thinned import Thinned
from evadebench_decision.tracks import Tracks
from evadebench_proto.bench_pb2 import Series
from evadebench_proto.journal_pb2 import FiredEvent, RunHeader

Doubles = NDArray[np.float64]

MOST_SAMPLES = 4096  # of a series
MOST_EVENTS = 50_000


class Curve(NamedTuple):
    """One series of a panel."""

    series: Series
    column: int  # of `Trace.series()`
    colour: str  # its body's, if it is labelled as one


class Trace(Watcher):
    """Holds any run in bounded memory, by thinning a long one.

    Attributes:
        bodies: Their tracks.
        events: Those that fired, each after its time [s].
    """

    def __init__(self, header: RunHeader) -> None:
        """Begin the run that a `header` describes."""
        self.header = header
        self.layout = header.modules["decision"].ready.layout
        self.scenario = scenario_from_json(header.setup.scenario_json)
        self.engagement = engagement_of(self.scenario)
        self.bodies = Tracks(self.engagement)
        self.events: list[tuple[float, FiredEvent]] = []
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

    def series(self) -> Doubles:
        """Return rows of time [s] and then each series."""
        return np.array(self._series.items).reshape(-1, 1 + len(self.layout.series))

    def tracks(self) -> dict[tuple[str, int], Doubles]:
        """Return rows of time [s], x, y and z [m], by each body's kind and number."""
        return {(track.kind.name, track.number): track.rows for track in self.bodies}
