"""The picture that an environment renders."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evadebench_decision.engagement import Engagement
from evadebench_proto.bench_pb2 import WorldState
from evadebench_proto.palette import colour_of


class Sketch:
    """The tracks of an engagement's first run, through the places where it was drawn."""

    def __init__(self, engagement: Engagement) -> None:
        self._engagement = engagement
        self._tracks: dict[tuple[str, int], list[tuple[float, ...]]] = defaultdict(list)
        self._canvas: Any = None
        self._tick = 0

    def clear(self) -> None:
        """Forget the tracks."""
        self._tracks.clear()

    def draw(self) -> NDArray[np.uint8]:
        """Add the present positions, and return an RGB picture of the first view."""
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        world, view = WorldState(), self._engagement.layout.views[0]
        self._engagement.report(world)
        if world.tick < self._tick:
            self.clear()
        self._tick = world.tick
        for body in world.bodies:
            place = (body.position.x, body.position.y, body.position.z)
            self._tracks[body.kind, body.number].append((place[view.across], place[view.up]))
        self._canvas = self._canvas or FigureCanvasAgg(Figure((6.4, 4.8), layout="constrained"))
        axes = self._canvas.figure.gca()
        axes.clear()
        axes.set(xlabel=f"{view.across_label} [m]", ylabel=f"{view.up_label} [m]", title=view.title)
        for (kind, number), track in self._tracks.items():
            style = {"color": colour_of(kind), "label": None if number else kind, "markevery": [-1]}
            axes.plot(*np.transpose(track), "o-", **style)
        axes.legend(loc="upper right")
        self._canvas.draw()
        return np.array(self._canvas.buffer_rgba())[..., :3].copy()
