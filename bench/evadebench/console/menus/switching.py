"""Go from one run to another: fly a choice, and leave or rejoin a bench that others watch."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtWidgets import QMessageBox

from evadebench.console import layouts
from evadebench.console.models import OwnModels
from evadebench.console.repeating import detector_of, policy_of, run_again, seeded
from evadebench.console.sources import LiveSource, Source
from evadebench.console.sources.own_bench import Choice, OwnBench
from evadebench.console.window import Window
from evadebench.core.trace import Trace
from evadebench_configs.support.errors import InputError
from evadebench_proto.client import Client
from evadebench_proto.journal_pb2 import Order


class Switching:
    """Every change of source goes through this.

    Attributes:
        models: The user's own, for runs that need them.
    """

    def __init__(self, window: Window) -> None:
        """Change what a `window` shows."""
        self._window = window
        self.models = OwnModels()
        self._left: Client | None = None  # of the bench that was last left, if keys reach it
        self._from_panel: Source | None = None
        self._flown_changes: dict[str, object] = {}

    def may_leave(self) -> bool:
        """Return whether to go on, after asking a person who would leave another's bench."""
        source = self._window.source
        if not isinstance(source, LiveSource) or isinstance(source, OwnBench):
            return True
        client = source.client
        if source.has_left or (source.is_over and not client.keys):
            return True
        way_back = "Run > Rejoin the bench goes back." if client.keys else "There is no way back."
        text = f"This leaves the bench at {client.address}, and what it shows next. {way_back}"
        box = QMessageBox(QMessageBox.Icon.Question, "evadebench", text, parent=self._window)
        leave = box.addButton("Leave", QMessageBox.ButtonRole.AcceptRole)
        box.setDefaultButton(box.addButton("Stay", QMessageBox.ButtonRole.RejectRole))
        box.exec()
        box.deleteLater()
        if box.clickedButton() is not leave:
            return False
        if client.keys:
            self._left = client
        return True

    def switch(self, make: Callable[[], Source], keep_previous: bool = False) -> Source | None:
        """Show the source that `make` gives, unless a person would rather stay. Return it."""
        if not self.may_leave():
            return None
        source = make()
        self._window.watch(source, keep_previous)
        return source

    def can_rejoin(self) -> bool:
        """Return whether a bench has been left, and can be joined again."""
        return self._left is not None

    def rejoin(self) -> None:
        """Watch the bench that was left."""
        left = self._left
        assert left
        client = Client(left.hello.role, left.address, left.keys)
        self._window.watch(LiveSource(client), keep_previous=True)
        self._left = None

    def show_panel(self) -> None:
        """Put the Scenario panel in sight, ready for typing."""
        self._window.docking.bring_forward(layouts.SCENARIO)
        self._window.panel.scenario.setFocus()

    def fly(self, choice: Choice, opening: Sequence[Order] = ()) -> Source | None:
        """Fly a `choice` after any `opening` orders, over the run on show. Return its source."""
        self.models.add(choice.policy)
        self.models.add(choice.detector)
        return self.switch(lambda: OwnBench(choice, opening), keep_previous=True)

    def _opening(self) -> list[Order]:
        return [Order(seek=0)] if self._window.panel.starts_paused.isChecked() else []

    def fly_panel(self) -> None:
        """Fly what the Scenario panel shows."""
        panel = self._window.panel
        self._from_panel = self.fly(panel.choice(), self._opening())
        if self._from_panel:
            self._flown_changes = panel.keys.changes()
            self._window.setFocus()  # The keys then steer, and do not type.

    def same_choice(self, exactly: bool) -> Choice:
        """Return what flies the run on show again, in the panel's lab.

        A file that was given in the panel may have been edited since, unless it is to be `exactly`
        the same run.
        """
        source = self._window.source
        lab = self._window.panel.lab_file()
        if isinstance(source, OwnBench) and not (exactly or source.choice.is_pinned):
            return replace(source.choice, lab=lab)
        choice = replace(run_again(self._window.shown_trace(), self.models), lab=lab)
        if isinstance(source, OwnBench):
            own = source.choice
            return replace(choice, latencies=own.latencies, is_pinned=own.is_pinned)
        return choice

    def run_again(self) -> None:
        """Fly the same scenario, seed and policy, without what an operator did."""
        self.fly(self.same_choice(exactly=False), self._opening())

    def follow(self, trace: Trace) -> None:
        """Put a new run's `trace` in the panel, unless that has changes which were not flown."""
        panel = self._window.panel
        changes = panel.keys.changes()
        if self._window.source is self._from_panel or changes not in ({}, self._flown_changes):
            return
        flown = policy_of(trace)
        detector = detector_of(trace)
        try:
            policy = self.models.policy(trace.engagement, flown)
        except InputError:
            policy = ""
        try:
            panel.detector.setText(self.models.detector(detector))
        except InputError:
            panel.detector.setText("?")  # It is no file, so the standard one is not flown unawares.
        panel.adopt(trace.header.name, seeded(trace), policy)
