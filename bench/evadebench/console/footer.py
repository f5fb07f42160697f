"""What lies under the docks: the slider, the overlay's legend and the status line."""

from PySide6.QtWidgets import QHBoxLayout, QLabel, QVBoxLayout, QWidget

from evadebench.console import theme
from evadebench.console.banner import Banner
from evadebench.console.docks.view import Scene
from evadebench.console.overlay import OverlayLegend
from evadebench.console.timeline import Timeline


class Footer(QWidget):
    """Grows to hold its text. It shrinks only when asked, so that the docks keep still."""

    def __init__(self) -> None:
        super().__init__()
        self.slider = Timeline()
        self.clock = QLabel()
        self.legend = OverlayLegend()
        self.banner = Banner()
        row = QHBoxLayout()
        row.addWidget(self.slider, 1)
        row.addWidget(self.clock)
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(6, 0, 6, 4)
        self._column.setSpacing(1)
        self._column.addLayout(row)
        self._column.addWidget(self.legend)
        self._column.addWidget(self.banner, 1)
        self.legend.hide()

    def draw_time(self, scene: Scene) -> None:
        """Show the time of a `scene`."""
        self.slider.draw(scene.source)
        stale = ", stale" if scene.tick.report.stale else ""
        self.clock.setText(f"{scene.time:.2f} s, tick {scene.tick.world.tick}{stale}")

    def grow(self) -> None:
        """Be at least as high as its text needs, up to a third of the window."""
        needed = self._column.totalHeightForWidth(self.window().width())
        needed = min(needed, self.window().height() // 3)
        if needed > self.minimumHeight():
            self.setFixedHeight(needed)

    def fit(self) -> None:
        """Be just as high as its text needs, at the present size of text."""
        self.slider.fit_text()
        self.clock.setMinimumWidth(10 * theme.line_height())
        self.setMinimumHeight(0)
        self.grow()
