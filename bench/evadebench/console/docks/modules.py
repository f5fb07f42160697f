"""The state of each module, and its latency and the link's against their budget."""

import math

import numpy as np
from PySide6.QtWidgets import QLabel

from evadebench.console import theme
from evadebench.console.docks.plotting import Line, TimePlots, set_points
from evadebench.console.docks.tables import Figures
from evadebench.console.docks.view import Scene, View
from evadebench.console.sources import LiveSource, Source
from evadebench_decision import palette

_COLOURS = {
    "decision": palette.SKY,
    "scene": palette.GREEN,
    "detector": palette.ORANGE,
    "link": palette.PURPLE,
    "tick": theme.INK,
}


def _state(source: Source, name: str) -> str:
    """Return in one word what the module of this name is doing."""
    if name in source.lost_modules:
        return "lost"
    if source.trouble and not source.result:
        return "waiting"
    if not isinstance(source, LiveSource):
        return "recorded"
    if source.result:
        return "done"
    return "paused" if source.paused else "running"


def _budget_ms(scene: Scene) -> float:
    """Return the wall time that a tick has: at a run's pace, or else in real time."""
    source = scene.source
    pace = source.pace if source.is_flying else scene.trace.header.pace
    return 1000 * scene.trace.scenario.tick / (pace or 1)


class ModulesView(View):
    """A row and a curve for each module, for the link and for the whole tick."""

    takes_turns = True

    def __init__(self) -> None:
        super().__init__()
        self.table = Figures(("host", "state", "ms, of budget", "overruns"))
        self.missed = QLabel(indent=4)
        self.missed.setMinimumWidth(1)
        self.plots = TimePlots(mark_height=0.15)
        self.column.addWidget(self.table, 5)
        self.column.addWidget(self.missed)
        self.column.addWidget(self.plots, 2)
        self._history: tuple[object, ...] = ()

    def lay_out(self, source: Source) -> None:
        parts = source.decisions.parts
        self.table.set_rows(parts, widest=("board-1", "recorded", "00.00 of 50", "0"))
        for row, part in enumerate(parts):  # The names of the rows are the plot's legend.
            self.table.colour_name(row, _COLOURS[part])
        lines = [Line("", _COLOURS[part]) for part in parts]
        lines.append(Line("", palette.VERMILION, theme.DASHED))
        self.plots.lay_out([("latency, and its budget dashed [ms]", lines)])
        self._history = ()

    def fit(self) -> None:
        self.plots.fit()

    def draw(self, scene: Scene) -> None:
        budget = _budget_ms(scene)
        self._draw_table(scene, budget)
        missed = scene.tick.world.missed_decisions
        self.missed.setText(f"Missed decisions: {missed}" + (", marked below" if missed else ""))
        self.plots.set_time(scene.time)
        if (scene.history, budget) != self._history:
            self._history = (scene.history, budget)
            self._draw_curves(scene, budget)

    def _draw_table(self, scene: Scene, budget: float) -> None:
        source = scene.source
        modules = scene.trace.header.modules
        latencies = source.decisions.latencies.at(scene.time)
        for row, name in enumerate(source.decisions.parts):
            spent = math.nan if latencies is None else latencies[row]
            host = modules[name].host if name in modules else ""
            state = _state(source, name) if name in modules else ""
            timing = "" if math.isnan(spent) else f"{spent:.2f} of {budget:.3g}"
            cells = (host, state, timing, str(source.overruns[name]))
            self.table.set_row(row, cells, is_alarming=state == "lost" or spent > budget)

    def _draw_curves(self, scene: Scene, budget: float) -> None:
        decisions = scene.source.decisions
        rows = decisions.latencies.rows
        *curves, budget_curve = self.plots.panels[0].curves
        for column, curve in enumerate(curves, start=1):
            set_points(curve, rows[:, 0], rows[:, column])
        times, missed = decisions.missed.rows.T
        if len(times) > 0:
            set_points(budget_curve, times[[0, -1]], np.full(2, budget))
        self.plots.set_marks(times[1:][np.diff(missed) > 0].tolist())
