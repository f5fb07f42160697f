"""The pictures that an environment renders."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evadebench_decision.engagement import Engagement
from evadebench_decision.palette import colour_of
from evadebench_decision.simulation import Simulation
from evadebench_proto.bench_pb2 import WorldState

Picture = NDArray[np.uint8]  # (height, width, RGB)
Track = dict[int, tuple[float, float]]  # a body's place in the picture's plane [m], by tick

SIZE = (6.4, 4.8)  # [inches]
DOTS_PER_INCH = 100


class Sketch:
    """The tracks of each run of an engagement, through the places where it was drawn."""

    def __init__(self, engagement: Engagement, simulation: Simulation) -> None:
        self._engagement = engagement
        self._simulation = simulation
        self._tracks: dict[int, dict[tuple[str, int], Track]] = {}  # by run, then by body
        self._canvas: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_canvas": None}

    def clear(self, runs: Iterable[int]) -> None:
        """Forget the tracks of some runs, given by their indices in the batch."""
        for run in runs:
            self._tracks.pop(run, None)

    def draw(self, run: int) -> Picture:
        """Add the present positions of the run with this index, and picture its first view."""
        world = WorldState()
        self._simulation.report(world, run)
        view = self._engagement.layout.views[0]
        tracks = self._tracks.setdefault(run, defaultdict(dict))
        for body in world.bodies:
            place = (body.position.x, body.position.y, body.position.z)
            tracks[body.kind, body.number][world.tick] = (place[view.across], place[view.up])
        if self._canvas is None:
            self._canvas = _new_canvas()
        axes = self._canvas.figure.gca()
        axes.clear()
        axes.set(xlabel=f"{view.across_label} [m]", ylabel=f"{view.up_label} [m]", title=view.title)
        for (kind, number), track in tracks.items():
            style = {"color": colour_of(kind), "label": None if number else kind, "markevery": [-1]}
            axes.plot(*np.transpose(list(track.values())), "o-", **style)
        axes.legend(loc="upper right")
        self._canvas.draw()
        return np.array(self._canvas.buffer_rgba())[..., :3].copy()


def _new_canvas() -> Any:
    """Return a canvas with fixed margins, so that no picture depends on the one before it."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(SIZE, DOTS_PER_INCH)
    figure.subplots_adjust(left=0.15, right=0.96, bottom=0.11, top=0.93)
    return FigureCanvasAgg(figure)
