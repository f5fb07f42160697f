"""Where the bodies of a run have been, ready for any library to draw."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evadebench_decision.engagement import BodyKind, Engagement
from evadebench_decision.thinned import Thinned
from evadebench_proto.bench_pb2 import Body, Layout, View

Doubles = NDArray[np.float64]

MOST_SAMPLES = 1024  # of one track
_TIME_TOLERANCE = 1e-9  # [s]
_PLAIN_VIEW = View(title="Tracks", across=0, up=1, across_label="x", up_label="y")


def views_of(layout: Layout) -> list[View]:
    """Return the views that a `layout` declares; if it has none, one of y against x."""
    return list(layout.views) or [_PLAIN_VIEW]


def axis_labels(view: View) -> tuple[str, str]:
    """Return the labels of a `view`'s horizontal and vertical axes, with their unit."""
    return f"{view.across_label} [m]", f"{view.up_label} [m]"


def positions_of(bodies: Iterable[Body]) -> Doubles:
    """Return a row of x, y and z [m] for each of some `bodies`."""
    rows = [(body.position.x, body.position.y, body.position.z) for body in bodies]
    return np.reshape(rows, (-1, 3))


def axis_names(layout: Layout) -> list[str]:
    """Return what the views of a `layout` call x, y and z."""
    names = ["x", "y", "z"]
    for view in layout.views:
        names[view.across] = view.across_label or names[view.across]
        names[view.up] = view.up_label or names[view.up]
    return names


def project(positions: Doubles, view: View) -> Doubles:
    """Return `positions`, which are rows of x, y and z [m], as rows of a `view`'s across and up."""
    return positions[:, (view.across, view.up)]


class Track(NamedTuple):
    """Where one body has been."""

    kind: BodyKind  # with its colour
    number: int  # among its kind, from 0
    label: str | None  # for a legend; only the first of each kind has one
    rows: Doubles  # of time [s], x, y and z [m]

    def positions(self, until: float = math.inf) -> Doubles:
        """Return rows of x, y and z [m], as far as the time `until` [s]."""
        count = np.searchsorted(self.rows[:, 0], until + _TIME_TOLERANCE)
        return self.rows[:count, 1:]

    def points(self, view: View, until: float = math.inf) -> Doubles:
        """Return rows of across and up [m] in a `view`, as far as the time `until` [s]."""
        return project(self.positions(until), view)


class Tracks:
    """Gathers the track of every body in a run. A long one is thinned evenly."""

    def __init__(self, engagement: Engagement) -> None:
        """Begin a run of an `engagement`, which gives each kind of body its colour."""
        self._engagement = engagement
        self._samples: dict[tuple[str, int], Thinned[tuple[float, ...]]] = {}
        self._newest = -math.inf  # [s]
        self._tracks: list[Track] | None = None  # the samples as arrays, until more come

    def add(self, time: float, bodies: Iterable[Body]) -> None:
        """Note where some `bodies` are at a `time` [s], unless that time was the last one noted."""
        if time == self._newest:
            return
        self._newest = time
        self._tracks = None
        for body in bodies:
            key = (body.kind, body.number)
            if key not in self._samples:
                self._samples[key] = Thinned(MOST_SAMPLES)
            position = body.position
            self._samples[key].add((time, position.x, position.y, position.z))

    def __iter__(self) -> Iterator[Track]:
        """Give the tracks in the order in which their bodies appeared."""
        if self._tracks is None:
            self._tracks = []
            labelled = set()
            for (kind, number), samples in self._samples.items():
                label = None if kind in labelled else kind
                labelled.add(kind)
                rows = np.array(samples.items)
                self._tracks.append(Track(self._engagement.body(kind), number, label, rows))
        return iter(self._tracks)
