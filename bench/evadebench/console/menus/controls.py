"""Everything that a person can ask of the console, as menu entries with keys."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QLabel, QMenu

from evadebench.console.menus.browsing import Browsing
from evadebench.console.menus.files import Files
from evadebench.console.menus.seeking import Seeking
from evadebench.console.menus.steering import Steering
from evadebench.console.menus.switching import Switching
from evadebench.console.models import FileNeeded
from evadebench.console.sources import ReplaySource
from evadebench.console.window import Window
from evadebench.core.trace import Trace
from evadebench_configs.support.errors import EvadebenchError

_TOOLBAR = (
    *("New…", "Run again", "Rejoin the bench", "Pause", "Step", "Stop", "Slower", "Faster"),
    "Take over",
)
# These apply to few runs, so they are hidden, and not just greyed, where they cannot work.
_HIDDEN_IF_IMPOSSIBLE = ("Rejoin the bench", "Stop")


class Entry(NamedTuple):
    """One line of a menu."""

    name: str
    key: str  # as Qt spells it, such as "Ctrl+O"
    act: Callable[[], object]
    is_possible: Callable[[], bool] = lambda: True


class Controls(QObject):
    """Builds a window's menus and toolbar, and enables each entry only where it can work.

    Attributes:
        actions: The console's own entries, by name.
        commands: The entries that the engagement on show adds to the Operator menu.
        switching: Begins other runs.
        browsing: Serves the Campaign dock.
    """

    def __init__(self, window: Window) -> None:
        """Add the menus and the toolbar to a `window`."""
        super().__init__(window)
        self._window = window
        self.switching = Switching(window)
        self.browsing = Browsing(window, self.switching)
        self._files = Files(window, self.switching, self.browsing)
        self._steering = Steering(window, self.switching)
        self._seeking = Seeking(window)
        self._pace = QLabel()
        self._conditions: dict[QAction, Callable[[], bool]] = {}
        self.actions: dict[str, QAction] = {}
        self.commands: list[QAction] = []

        self._add_menu("&File", self._file_entries())
        self._add_menu("&Run", self._run_entries())
        steering = self._steering
        take_over = Entry("Take over", "T", steering.toggle_control, steering.may_take_over)
        self._operator_menu = self._add_menu("&Operator", [take_over])
        self._add_menu("&Time", self._time_entries())
        view_menu = self._add_menu("&View", self._view_entries())
        view_menu.addSeparator()
        view_menu.addActions([dock.toggleViewAction() for dock in window.docking.docks.values()])
        for name in ("Equal axes", "Presentation"):
            self.actions[name].setCheckable(True)
        self._add_toolbar()
        self._connect_docks()
        self._update()

    def _connect_docks(self) -> None:
        window = self._window
        log = window.events.list
        window.slider.valueChanged.connect(partial(self._attempt, self._seeking.to_tick))
        log.itemClicked.connect(lambda item: self._attempt(self._seeking.to_event, log.row(item)))
        window.panel.fly.clicked.connect(lambda: self._attempt(self.switching.fly_panel))
        window.panel.save.clicked.connect(lambda: self._attempt(self._files.save_panel))
        window.campaign.chosen.connect(partial(self._attempt, self.browsing.fly))
        window.began.connect(self._offer_commands)
        window.began.connect(self.switching.follow)
        window.refreshed.connect(self._steering.check_branch)
        window.refreshed.connect(self.browsing.check_flights)
        window.refreshed.connect(self._update)

    def _file_entries(self) -> list[Entry]:
        files = self._files
        remove_overlay = partial(self._window.set_overlay, None)
        return [
            Entry("Open recording…", "Ctrl+O", files.open_recording),
            Entry("Open campaign…", "Ctrl+K", files.open_campaign),
            Entry("Overlay another recording…", "Ctrl+L", files.overlay, self._has_trace),
            Entry("Remove the overlay", "Ctrl+Shift+L", remove_overlay, self._has_overlay),
            Entry("Save recording…", "Ctrl+S", files.save_recording, self._has_recording),
            Entry("Save as scenario…", "Ctrl+E", files.save_scenario, self._has_trace),
            Entry("Save picture…", "Ctrl+P", files.save_picture),
            Entry("Save video…", "Ctrl+M", files.save_video, self._has_recording),
            Entry("Quit", "Ctrl+Q", self._window.close),
        ]

    def _run_entries(self) -> list[Entry]:
        steering = self._steering
        switching = self.switching
        entries = [
            Entry("New…", "Ctrl+N", switching.show_panel),
            Entry(
                "Fly the panel",
                "Ctrl+Return",
                switching.fly_panel,
                self._window.panel.fly.isEnabled,
            ),
            Entry("Run again", "Ctrl+R", switching.run_again, self._has_trace),
            Entry("Rejoin the bench", "Ctrl+J", switching.rejoin, switching.can_rejoin),
            Entry("Pause", "Space", steering.toggle_pause, steering.may_play),
            Entry("Step", "Right", steering.step, steering.may_step),
            Entry("Stop", "Esc", steering.stop, steering.may_stop),
        ]
        for name, key, steps in (("Slower", "-", -1), ("Faster", "+", 1)):
            change = partial(steering.change_pace, steps)
            entries.append(Entry(name, key, change, partial(steering.may_change_pace, steps)))
        return entries

    def _time_entries(self) -> list[Entry]:
        seeking = self._seeking
        return [
            Entry("Step back", "Left", seeking.step_back, seeking.has_earlier),
            Entry("Previous event", "PgUp", seeking.to_previous_event, seeking.has_earlier),
            Entry("Next event", "PgDown", seeking.to_next_event, seeking.has_later),
            Entry("To the start", "Home", seeking.to_start, seeking.has_earlier),
            Entry("To the end", "End", seeking.to_end, seeking.has_later),
        ]

    def _view_entries(self) -> list[Entry]:
        window = self._window

        def set_axes() -> None:
            window.tracks.set_equal_axes(self.actions["Equal axes"].isChecked())

        def set_text() -> None:
            window.set_presenting(self.actions["Presentation"].isChecked())

        return [
            Entry("Presentation", "F5", set_text),
            Entry("Equal axes", "E", set_axes),
            Entry("Next colour map", "C", window.next_colour_map, self._has_pictures),
            Entry("Undo zoom", "Z", window.undo_zoom, self._has_trace),
            Entry("Reset layout", "Ctrl+0", window.docking.arrange),
        ]

    def _has_trace(self) -> bool:
        source = self._window.source
        return bool(source and source.trace)

    def _has_overlay(self) -> bool:
        return self._window.overlay is not None

    def _has_pictures(self) -> bool:
        return self._has_trace() and self._window.shown_trace().scenario.camera is not None

    def _has_recording(self) -> bool:
        """Return whether there is a recording that is no longer being written."""
        source = self._window.source
        if not source or not source.recording or not source.tick:
            return False
        return isinstance(source, ReplaySource) or source.result is not None

    def _add_menu(self, title: str, entries: list[Entry]) -> QMenu:
        menu = self._window.menuBar().addMenu(title)
        for entry in entries:
            self.actions[entry.name] = self._add_entry(menu, entry)
        return menu

    def _add_entry(self, menu: QMenu, entry: Entry) -> QAction:
        action = menu.addAction(entry.name)
        # Qt obeys neither of two entries with one key, so the first keeps it.
        taken = [other.shortcut() for other in self._conditions]
        if QKeySequence(entry.key) not in taken:
            action.setShortcut(entry.key)
            action.setToolTip(f"{entry.name} ({entry.key})")
        action.triggered.connect(lambda: self._attempt(entry.act))
        self._conditions[action] = entry.is_possible
        return action

    def _add_toolbar(self) -> None:
        bar = self._window.addToolBar("Run")
        bar.setObjectName("Run")
        bar.setMovable(False)
        bar.addActions([self.actions[name] for name in _TOOLBAR])
        bar.addWidget(self._pace)

    def _offer_commands(self, trace: Trace) -> None:
        """Put the commands of a new run's engagement in place of the last one's."""
        for action in self.commands:
            self._operator_menu.removeAction(action)
            del self._conditions[action]
            action.deleteLater()
        self.commands = []
        for command in trace.engagement.commands:
            give = partial(self._steering.give, command)
            entry = Entry(command.label, command.key, give, self._steering.may_steer)
            self.commands.append(self._add_entry(self._operator_menu, entry))

    def _update(self) -> None:
        source = self._window.source
        for action, is_possible in self._conditions.items():
            action.setEnabled(is_possible())
        for name in _HIDDEN_IF_IMPOSSIBLE:
            self.actions[name].setVisible(self._conditions[self.actions[name]]())
        self.actions["Pause"].setText(self._pause_label())
        self.actions["Take over"].setText(self._take_over_label())
        self._pace.setText(f" pace {source.pace or 'full'} " if source else "")

    def _pause_label(self) -> str:
        source = self._window.source
        if not source or not source.paused:
            return "Pause"
        return "Resume" if self._steering.may_steer() else "Play"

    def _take_over_label(self) -> str:
        if self._steering.has_control():
            return "Hand back"
        if self._steering.may_take_over() and not self._steering.may_steer():
            return "Take over from here"
        return "Take over"

    def _attempt(self, act: Callable[..., object], *arguments: object) -> None:
        """Do what a person asked, or say why it cannot be done."""
        try:
            self._with_files(partial(act, *arguments))
        except (EvadebenchError, OSError) as error:
            self._window.warn(str(error))
        self._update()  # Another run may be on show now, before any redraw.

    def _with_files(self, act: Callable[[], object]) -> None:
        """Do something, and on the way ask for each model's file that it needs."""
        try:
            act()
        except FileNeeded as need:
            if self._files.ask_for_model(need.wanted):
                self._with_files(act)
