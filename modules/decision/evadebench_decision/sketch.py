"""Tracks drawn by matplotlib, and the pictures of them that an environment renders."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evadebench_decision.engagement import Engagement
from evadebench_decision.simulation import Simulation
from evadebench_decision.tracks import Tracks, axis_labels, views_of
from evadebench_proto.bench_pb2 import View, WorldState

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Picture = NDArray[np.uint8]  # (height, width, RGB)

SIZE = (6.4, 4.8)  # [inches]
DOTS_PER_INCH = 100


def plot_tracks(axes: Axes, tracks: Tracks, view: View, dot_size: float = 6) -> None:
    """Draw tracks, with a dot where each ends.

    Args:
        axes: To draw on. They get the view's title and labels.
        tracks: Of one run.
        view: Which two of x, y and z to show.
        dot_size: A dot's diameter [points].
    """
    for track in tracks:
        across, up = track.points(view).T
        axes.plot(
            across,
            up,
            "o-",
            color=track.kind.colour,
            label=track.label,
            markevery=[-1],
            markersize=dot_size,
        )
    across_label, up_label = axis_labels(view)
    axes.set(title=view.title, xlabel=across_label, ylabel=up_label)


class Sketch:
    """The tracks of each run of an engagement, through the places where it was drawn."""

    def __init__(self, engagement: Engagement, simulation: Simulation) -> None:
        """Follow the runs of a `simulation`, in the colours and first view of its `engagement`."""
        self._engagement = engagement
        self._simulation = simulation
        self._tracks: dict[int, Tracks] = {}  # by run
        self._canvas: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_canvas": None}

    def clear(self, runs: Iterable[int]) -> None:
        """Forget the tracks of some `runs`, given by their indices in the batch."""
        for run in runs:
            self._tracks.pop(run, None)

    def draw(self, run: int) -> Picture:
        """Add the present positions of the `run` with this index, and picture its tracks."""
        world = WorldState()
        self._simulation.report(world, run)
        tracks = self._tracks.setdefault(run, Tracks(self._engagement))
        tracks.add(world.tick, world.bodies)  # No time is shown, so ticks serve for seconds.
        if self._canvas is None:
            self._canvas = _new_canvas()
        axes = self._canvas.figure.gca()
        axes.clear()
        plot_tracks(axes, tracks, views_of(self._engagement.layout)[0])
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
