"""What the policy saw, against the truth, and what it did."""

from itertools import cycle

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QTableWidget

from evadebench.console import theme
from evadebench.console.docks.plotting import Line, TimePlots, set_points
from evadebench.console.docks.tables import Figures
from evadebench.console.docks.view import Scene, View
from evadebench.console.sources import Source
from evadebench_decision import palette

_SEEN_AND_TRUE = {"seen": palette.SKY, "true": palette.ORANGE}
_NO_STEPS = "This run holds no observations or actions. Run again gives one that does."


def _number(value: float) -> str:
    return f"{value:z.6g}"


class PolicyView(View):
    """The last decision's observation. A click on a row plots that one against time."""

    takes_turns = True

    def __init__(self) -> None:
        super().__init__()
        self.table = Figures(("seen", "true"))
        self.table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.table.itemSelectionChanged.connect(self._forget_curves)
        self.action = QLabel(indent=4, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.plots = TimePlots()
        self.column.addWidget(self.table, 3)
        self.column.addWidget(self.action)
        self.column.addWidget(self.plots, 5)
        self._history: tuple[object, ...] = ()

    def _forget_curves(self) -> None:
        self._history = ()
        self.drawn = ()

    def lay_out(self, source: Source) -> None:
        assert source.trace
        engagement = source.trace.engagement
        self.table.set_rows(engagement.observation_names, widest=("-0.000123456",) * 2)
        self.table.selectRow(0)
        colours = map(theme.colour_of, cycle(palette.CYCLE))
        actions = [Line(*pair) for pair in zip(engagement.actions, colours, strict=False)]
        observed = [Line(*pair) for pair in _SEEN_AND_TRUE.items()]
        error = [Line("", palette.SKY)]
        self.plots.lay_out([("", observed), ("seen less true", error), ("action", actions)])
        self._forget_curves()

    def fit(self) -> None:
        self.plots.fit()

    def draw(self, scene: Scene) -> None:
        decisions = scene.source.decisions
        seen = decisions.seen.at(scene.time)
        truth = decisions.truth.at(scene.time)
        if seen is not None and truth is not None:
            for row, values in enumerate(zip(seen, truth, strict=True)):
                self.table.set_row(row, list(map(_number, values)))
        self.action.setText(self._action_in_words(scene))
        self.plots.set_time(scene.time)
        if scene.history != self._history:
            self._history = scene.history
            self._draw_curves(scene)

    @staticmethod
    def _action_in_words(scene: Scene) -> str:
        if not scene.trace.header.setup.wants_steps:
            return _NO_STEPS
        action = scene.source.decisions.actions.at(scene.time)
        if action is None:
            return "No action yet."
        pairs = zip(scene.trace.engagement.actions, action, strict=True)
        return "Action: " + ", ".join(f"{name} {value:z.2f}" for name, value in pairs)

    def _draw_curves(self, scene: Scene) -> None:
        decisions = scene.source.decisions
        observed, error, acted = self.plots.panels
        row = max(self.table.currentRow(), 0)
        observed.plot.set_heading(scene.trace.engagement.observation_names[row], _SEEN_AND_TRUE)
        seen = decisions.seen.rows
        truth = decisions.truth.rows
        set_points(observed.curves[0], seen[:, 0], seen[:, row + 1])
        set_points(observed.curves[1], truth[:, 0], truth[:, row + 1])
        set_points(error.curves[0], seen[:, 0], seen[:, row + 1] - truth[:, row + 1])
        held = np.repeat(decisions.actions.rows, 2, axis=0)  # Each lasts until the next.
        for column, curve in enumerate(acted.curves, start=1):
            set_points(curve, held[1:, 0], held[:-1, column])
