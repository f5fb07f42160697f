"""What the window asks of every dock that shows the run."""

import pyqtgraph as pg
from PySide6.QtWidgets import QVBoxLayout, QWidget

from evadebench.console.sources import Source
from evadebench.core.tick import Tick
from evadebench.core.trace import Trace


class Scene:
    """What there is to draw: a `source` that has a tick, and any `overlay` that has a trace."""

    def __init__(self, source: Source, overlay: Source | None) -> None:
        assert source.trace
        assert source.tick
        self.source = source
        self.trace: Trace = source.trace
        self.tick: Tick = source.tick
        self.time = self.tick.world.tick * self.trace.scenario.tick  # [s]
        self.overlay = overlay if overlay and overlay.trace else None
        self.overlay_trace = self.overlay.trace if self.overlay else None
        overlay_version = self.overlay.version if self.overlay else 0
        # These change whenever anything does: in the curves, and in all that is drawn.
        self.history = (self.trace, source.version, self.overlay_trace, overlay_version)
        state = (source.paused, source.trouble, source.is_over, source.pace, source.last_tick)
        self.moment = (self.history, self.tick.world.tick, id(source.picture), state)


class View(QWidget):
    """The contents of one dock, from the top down.

    Attributes:
        takes_turns: Whether, while the run moves, it waits when there is no time for all.
        drawn: The `Scene.moment` that it shows.
    """

    takes_turns = False

    def __init__(self) -> None:
        super().__init__()
        self.drawn: tuple[object, ...] = ()
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(2)

    def lay_out(self, source: Source) -> None:
        """Get ready for the new run of a `source`, or for another size of text."""

    def draw(self, scene: Scene) -> None:
        """Show a `scene`."""

    def fit(self) -> None:
        """Undo any zoom."""

    def settle(self) -> None:
        """Fit the axes to what was drawn. Left until they are painted, that paints them twice."""
        for canvas in self.findChildren(pg.GraphicsView):
            canvas.scene().prepareForPaint()
