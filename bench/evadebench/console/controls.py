"""Everything that a person can ask of the console, as menu entries with keys."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QLabel, QMenu

from evadebench.console.files import Files
from evadebench.console.own_bench import OwnBench
from evadebench.console.seeking import Seeking
from evadebench.console.sources import LiveSource, ReplaySource
from evadebench.console.start import StartDialog
from evadebench.console.steering import Steering
from evadebench.console.window import Window
from evadebench.core.trace import Trace
from evadebench_configs.support.errors import EvadebenchError

_TOOLBAR = ("New…", "Run again", "Pause", "Step", "Stop", "Slower", "Faster", "Take over")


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
    """

    def __init__(self, window: Window) -> None:
        """Add the menus and the toolbar to a `window`."""
        super().__init__(window)
        self._window = window
        self._files = Files(window)
        self._steering = Steering(window)
        self._seeking = Seeking(window)
        self._pace = QLabel()
        self._conditions: dict[QAction, Callable[[], bool]] = {}
        self.actions: dict[str, QAction] = {}
        self.commands: list[QAction] = []

        self._add_menu("&File", self._file_entries())
        self._add_menu("&Run", self._run_entries())
        take_over = Entry("Take over", "T", self._steering.toggle_control, self._may_steer)
        self._operator_menu = self._add_menu("&Operator", [take_over])
        self._add_menu("Re&play", self._replay_entries())
        view_menu = self._add_menu("&View", self._view_entries())
        view_menu.addSeparator()
        view_menu.addActions([dock.toggleViewAction() for dock in window.docks])
        self._add_toolbar()

        window.slider.valueChanged.connect(partial(self._attempt, self._seeking.to_tick))
        window.events.currentRowChanged.connect(partial(self._attempt, self._seeking.to_event))
        window.began.connect(self._offer_commands)
        window.refreshed.connect(self._update)
        self._update()

    def choose_run(self) -> None:
        """Ask what to fly, and start it."""
        dialog = StartDialog(self._window)

        def start() -> None:
            self._window.watch(OwnBench(*dialog.choice, self._window.lab))

        dialog.accepted.connect(lambda: self._attempt(start))
        dialog.open()
        self.dialog = dialog

    def _file_entries(self) -> list[Entry]:
        files = self._files
        return [
            Entry("Open recording…", "Ctrl+O", files.open_recording),
            Entry("Overlay another recording…", "Ctrl+L", files.overlay, self._has_trace),
            Entry("Save recording…", "Ctrl+S", files.save_recording, self._has_recording),
            Entry("Save as scenario…", "Ctrl+E", files.save_scenario, self._has_trace),
            Entry("Save picture…", "Ctrl+P", files.save_picture),
            Entry("Save video…", "Ctrl+M", files.save_video, self._has_recording),
            Entry("Quit", "Ctrl+Q", self._window.close),
        ]

    def _run_entries(self) -> list[Entry]:
        steering = self._steering
        return [
            Entry("New…", "Ctrl+N", self.choose_run),
            Entry("Run again", "Ctrl+R", steering.run_again, self._has_trace),
            Entry("Pause", "Space", steering.toggle_pause, self._may_control),
            Entry("Step", "Right", steering.step, self._may_control),
            Entry("Stop", "Esc", steering.stop, self._may_steer),
            Entry("Slower", "-", partial(steering.change_pace, -1), self._may_control),
            Entry("Faster", "+", partial(steering.change_pace, 1), self._may_control),
        ]

    def _replay_entries(self) -> list[Entry]:
        seeking = self._seeking
        return [
            Entry("Step back", "Left", seeking.step_back, self._is_replay),
            Entry("Previous event", "PgUp", seeking.to_previous_event, self._is_replay),
            Entry("Next event", "PgDown", seeking.to_next_event, self._is_replay),
            Entry("To the start", "Home", seeking.to_start, self._is_replay),
            Entry("To the end", "End", seeking.to_end, self._is_replay),
        ]

    def _view_entries(self) -> list[Entry]:
        window = self._window
        return [
            Entry("Next colour map", "C", window.next_colour_map),
            Entry("Undo zoom", "Z", window.undo_zoom, self._has_trace),
            Entry("Reset layout", "Ctrl+0", window.arrange),
        ]

    def _has_trace(self) -> bool:
        source = self._window.source
        return bool(source and source.trace)

    def _is_replay(self) -> bool:
        return isinstance(self._window.source, ReplaySource)

    def _may_control(self) -> bool:
        source = self._window.source
        return bool(source and source.may_control)

    def _may_steer(self) -> bool:
        return self._may_control() and isinstance(self._window.source, LiveSource)

    def _has_recording(self) -> bool:
        """Return whether there is a recording that is no longer being written."""
        source = self._window.source
        if not source or not source.recording:
            return False
        return self._is_replay() or source.result is not None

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
        for widget in (self._pace, self._window.slider, self._window.clock):
            bar.addWidget(widget)

    def _offer_commands(self, trace: Trace) -> None:
        """Put the commands of a new run's engagement in place of the last one's."""
        for action in self.commands:
            self._operator_menu.removeAction(action)
            del self._conditions[action]
            action.deleteLater()
        self.commands = []
        for command in trace.engagement.commands:
            give = partial(self._steering.give, command)
            entry = Entry(command.label, command.key, give, self._may_steer)
            self.commands.append(self._add_entry(self._operator_menu, entry))

    def _update(self) -> None:
        source = self._window.source
        for action, is_possible in self._conditions.items():
            action.setEnabled(is_possible())
        self._window.slider.setEnabled(self._is_replay())
        self.actions["Pause"].setText("Resume" if source and source.paused else "Pause")
        has_control = self._steering.has_control()
        self.actions["Take over"].setText("Hand back" if has_control else "Take over")
        self._pace.setText(f" pace {source.pace or 'full'} " if source else "")

    def _attempt(self, act: Callable[..., object], *arguments: object) -> None:
        """Do what a person asked, or say why it cannot be done."""
        try:
            act(*arguments)
        except (EvadebenchError, OSError) as error:
            self._window.warn(str(error))
        self._update()  # Another run may be on show now, before any redraw.
