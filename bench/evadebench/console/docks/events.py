"""The log of what has happened in the run."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget

from evadebench.console.docks.view import Scene, View
from evadebench.console.sources import Source
from evadebench.core.trace import Moment

MOST_LINES = 5000


class EventsView(View):
    """The run's moments in order of time, and then its outcome and any missed expectations."""

    def __init__(self) -> None:
        super().__init__()
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.column.addWidget(self.list)
        self.moments: list[Moment] = []  # one for each line

    def lay_out(self, source: Source) -> None:
        self.list.clear()
        self.moments = []

    def draw(self, scene: Scene) -> None:
        moments = scene.trace.moments[:MOST_LINES]
        result = scene.source.result
        if result:
            missed = (f"Missed expectation: {one}" for one in result.missed_expectations)
            moments += (Moment(result.sim_time_s, text) for text in (result.verdict, *missed))
        new = moments[len(self.moments) :]
        if new:
            self.list.addItems([f"{moment.time:.2f} s   {moment.text}" for moment in new])
            self.list.scrollToBottom()
            self.moments = moments
