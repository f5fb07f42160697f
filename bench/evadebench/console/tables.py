"""The state of each module, and the log of events."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QHeaderView,
    QListWidget,
    QListWidgetItem,
    QTableWidget,
    QTableWidgetItem,
)

from evadebench.console.sources import ReplaySource, Source
from evadebench.core.trace import Trace
from evadebench_decision.palette import ORANGE
from evadebench_proto.module import ROLES

MOST_LINES = 5000


class ModulesView(QTableWidget):
    """One row for each module, and one for the whole tick. The budget is a tick at the pace."""

    def __init__(self) -> None:
        super().__init__(0, 4)
        self.setHorizontalHeaderLabels(("host", "state", "ms, of budget", "overruns"))
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setDefaultSectionSize(21)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._times: dict[str, float] = {}  # A run's last tick has none, so those before it stay.

    def draw(self, source: Source) -> None:
        """Show the present tick's figures."""
        assert source.trace
        if source.tick and source.tick.report.latency_s:
            self._times = dict(source.tick.report.latency_s)
        header, times = source.trace.header, self._times
        names = [*(role for role in ROLES if role in header.modules), "tick"]
        self.setRowCount(len(names))
        self.setVerticalHeaderLabels(names)
        is_replay = isinstance(source, ReplaySource)
        budget = (
            1000 * source.trace.scenario.tick / ((header.pace if is_replay else source.pace) or 1)
        )
        state = (
            "recorded"
            if is_replay
            else "done"
            if source.result
            else "paused"
            if source.paused
            else "running"
        )
        for row, name in enumerate(names):
            own = (
                "lost"
                if name in source.lost_modules
                else "waiting"
                if source.trouble and not source.result
                else state
            )
            spent = 1000 * times[name] if name in times else None
            overruns = source.overruns[name]
            host = header.modules[name].host if name != "tick" else ""
            cells = (
                host,
                own,
                "" if spent is None else f"{spent:.2f} of {budget:.3g}",
                str(overruns),
            )
            for column, text in enumerate(cells):
                item = QTableWidgetItem(text)
                if own == "lost" or (spent or 0) > budget:
                    item.setForeground(QColor(ORANGE))
                self.setItem(row, column, item)


class EventsView(QListWidget):
    """Events, with each flare's ignition, in order of time."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWordWrap(True)
        self.moments: list[tuple[float, str]] = []

    def draw(self, trace: Trace, ignitions: list[tuple[float, str]]) -> None:
        """List what has happened."""
        fired = [(time, "operator: " * one.by_operator + one.caption) for time, one in trace.events]
        moments = sorted((*fired, *ignitions), key=lambda moment: moment[0])[:MOST_LINES]
        if moments[: len(self.moments)] != self.moments:
            self.clear()
        for time, text in moments[self.count() :]:
            self.addItem(QListWidgetItem(f"{time:.2f} s   {text}"))
        if len(moments) != len(self.moments):
            self.scrollToBottom()
        self.moments = moments
