"""The series that the engagement's layout declares, against time."""

from evadebench.console import theme
from evadebench.console.docks.plotting import Line, TimePlots, set_points
from evadebench.console.docks.view import Scene, View
from evadebench.console.sources import Source


class SeriesView(View):
    """A panel for each axis that the layout names, with any overlay's curves dashed."""

    takes_turns = True

    def __init__(self) -> None:
        super().__init__()
        self.plots = TimePlots()
        self.column.addWidget(self.plots)
        self._history: tuple[object, ...] = ()

    def lay_out(self, source: Source) -> None:
        assert source.trace
        panels = []
        for title, curves in source.trace.panels.items():
            own = [Line(curve.series.label, theme.colour_of(curve.colour)) for curve in curves]
            others = [
                Line("", theme.colour_of(curve.colour, in_overlay=True), theme.DASHED)
                for curve in curves
            ]
            panels.append((title, own + others))
        self.plots.lay_out(panels)
        self._history = ()

    def fit(self) -> None:
        self.plots.fit()

    def draw(self, scene: Scene) -> None:
        self.plots.set_time(scene.time)
        if scene.history == self._history:
            return
        self._history = scene.history
        values = scene.trace.series()
        others = scene.overlay_trace.series() if scene.overlay_trace else values[:0]
        for panel, curves in zip(self.plots.panels, scene.trace.panels.values(), strict=True):
            for place, curve in enumerate(curves):
                set_points(panel.curves[place], values[:, 0], values[:, curve.column])
                set_points(panel.curves[len(curves) + place], others[:, 0], others[:, curve.column])
        self.plots.set_marks(sorted({time for time, _ in scene.trace.events}))
