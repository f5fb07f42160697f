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


def _state(source: Source, name: str) -> str:
    """Return in one word what the module of this name is doing."""
    if name in source.lost_modules:
        return "lost"
    if source.trouble and not source.result:
        return "waiting"
    if isinstance(source, ReplaySource):
        return "recorded"
    if source.result:
        return "done"
    return "paused" if source.paused else "running"


class ModulesView(QTableWidget):
    """One row for each module, and one for the whole tick. The budget is a tick at the pace."""

    def __init__(self) -> None:
        super().__init__(0, 4)
        self.setHorizontalHeaderLabels(("host", "state", "ms, of budget", "overruns"))
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setDefaultSectionSize(21)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def draw(self, source: Source) -> None:
        """Show the figures of the tick that a `source` is at."""
        assert source.trace
        header = source.trace.header
        hosts = {role: header.modules[role].host for role in ROLES if role in header.modules}
        hosts["tick"] = ""
        self.setRowCount(len(hosts))
        self.setVerticalHeaderLabels(list(hosts))
        pace = header.pace if isinstance(source, ReplaySource) else source.pace
        budget_ms = 1000 * source.trace.scenario.tick / (pace or 1)
        for row, (name, host) in enumerate(hosts.items()):
            state = _state(source, name)
            spent_ms = 1000 * source.latencies.get(name, 0.0)
            timing = f"{spent_ms:.2f} of {budget_ms:.3g}" if name in source.latencies else ""
            cells = (host, state, timing, str(source.overruns[name]))
            self._set_row(row, cells, is_alarming=state == "lost" or spent_ms > budget_ms)

    def _set_row(self, row: int, cells: tuple[str, ...], is_alarming: bool) -> None:
        for column, text in enumerate(cells):
            item = QTableWidgetItem(text)
            if is_alarming:
                item.setForeground(QColor(ORANGE))
            self.setItem(row, column, item)


class EventsView(QListWidget):
    """The events that fired and the bodies that arrived, in order of time."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWordWrap(True)
        self.moments: list[tuple[float, str]] = []  # each line's time [s] and text

    def draw(self, trace: Trace) -> None:
        """List what has happened in a `trace`."""
        moments = []
        for time, event in trace.events:
            text = f"operator: {event.caption}" if event.by_operator else event.caption
            moments.append((time, text))
        moments += trace.bodies.arrivals()
        moments.sort(key=lambda moment: moment[0])
        moments = moments[:MOST_LINES]
        if moments[: len(self.moments)] != self.moments:
            self.clear()
        for time, text in moments[self.count() :]:
            self.addItem(QListWidgetItem(f"{time:.2f} s   {text}"))
        if len(moments) != len(self.moments):
            self.scrollToBottom()
        self.moments = moments
