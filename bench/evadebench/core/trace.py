"""A run's tracks, series and events as arrays, for drawing."""

from copy import copy

import numpy as np
from numpy.typing import NDArray

from evadebench.core.thinned import Thinned
from evadebench.core.tick import Tick, Watcher
from evadebench_decision.scenarios import scenario_from_json
from evadebench_proto.bench_pb2 import Series
from evadebench_proto.journal_pb2 import FiredEvent, RunHeader

Doubles = NDArray[np.float64]
MOST_SAMPLES, MOST_EVENTS = 4096, 50_000


class Trace(Watcher):
    """Holds any run in bounded memory, by thinning a long one."""

    def __init__(self, header: RunHeader) -> None:
        self.header, self.layout = header, header.modules["decision"].ready.layout
        self.scenario = scenario_from_json(header.setup.scenario_json)
        self.events: list[tuple[float, FiredEvent]] = []  # each with its time [s]
        self._series = Thinned[tuple[float, ...]](MOST_SAMPLES)
        self._tracks: dict[tuple[str, int], Thinned[tuple[float, ...]]] = {}

    @property
    def panels(self) -> dict[str, list[tuple[int, Series]]]:
        """For each axis label, its series and their columns in `series()`."""
        panels: dict[str, list[tuple[int, Series]]] = {}
        for column, series in enumerate(self.layout.series, start=1):
            panels.setdefault(series.panel, []).append((column, series))
        return panels

    def tick(self, tick: Tick) -> None:
        world, time = tick.world, tick.world.tick * self.scenario.tick
        if len(world.series) == len(self.layout.series):
            self._series.add((time, *world.series))
        for body in world.bodies:
            key, place = (body.kind, body.number), body.position
            if key not in self._tracks:
                self._tracks[key] = Thinned(MOST_SAMPLES // 4)
            self._tracks[key].add((time, place.x, place.y, place.z))
        if len(self.events) < MOST_EVENTS:
            self.events += (
                (time, copy(event)) for event in tick.report.events
            )  # Not its whole tick.

    def series(self) -> Doubles:
        """Return rows of time [s] and then each series."""
        return np.array(self._series.items).reshape(-1, 1 + len(self.layout.series))

    def tracks(self) -> dict[tuple[str, int], Doubles]:
        """Return rows of time [s], x, y and z [m], by kind and number."""
        return {key: np.array(track.items) for key, track in self._tracks.items()}
