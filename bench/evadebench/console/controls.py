"""Everything that a person can ask of the console, as menu entries with keys."""

import json
import shutil
import sys
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QProcess, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QLabel, QMessageBox

from evadebench.console.images import COLOUR_MAPS
from evadebench.console.own_bench import OwnBench
from evadebench.console.sources import LiveSource, ReplaySource
from evadebench.console.start import StartDialog
from evadebench.console.window import Window
from evadebench.core.trace import Trace
from evadebench_configs.events import Event
from evadebench_configs.fields import MAX_RELEASE_SPEED
from evadebench_configs.flares import FlareScenario
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import EvadebenchError, InputError
from evadebench_configs.support.outputs import replacing, write_text
from evadebench_configs.writing import scenario_text
from evadebench_decision.registry import engagement_of
from evadebench_decision.scenarios import load_scenario
from evadebench_proto.journal_pb2 import Order

PACES = (0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0, 0.0)  # 0 is as fast as it can
RECORDINGS = "Recordings (*.mcap)"
_TOOLBAR = ("New…", "Run again", "Pause", "Step", "Stop", "Slower", "Faster", "Take over")


def as_scenario(trace: Trace) -> Scenario:
    """Return a run's scenario with its seed, and the events that fired, whoever gave them."""
    scenario, policy = trace.scenario, trace.header.modules["decision"].ready.model.name
    # What fired, in its order, each at its own time: a condition has become the moment that met it.
    events = [
        json.loads(one.event_json) | {"at": round(at, 6), "range_below": None}
        for at, one in trace.events
    ]
    if isinstance(scenario, FlareScenario):  # Releases after the last flare did nothing.
        spare = {
            id(event)
            for event in [e for e in events if e["do"] == "release"][scenario.aircraft.flares :]
        }
        events = [event for event in events if id(event) not in spare]
    shipped = (
        {"policy": policy}
        if policy in engagement_of(scenario).policies
        else {"description": f"Fly this with --policy {policy}"}
    )
    return load_scenario(scenario, {"seed": trace.header.setup.seed, "events": events, **shipped})


class Controls(QObject):
    """Builds a window's menus and toolbar, and enables each entry only where it can work."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window, self._colours = window, cycle(COLOUR_MAPS[1:] + COLOUR_MAPS[:1])
        self.actions: dict[str, QAction] = {}
        self._conditions: dict[str, Callable[[], object]] = {}
        self._pace = QLabel()

        def has_trace() -> object:
            return window.source and window.source.trace

        def controls() -> object:
            return window.source and window.source.may_control

        def replays() -> bool:
            return isinstance(window.source, ReplaySource)

        def steers() -> object:
            return controls() and isinstance(window.source, LiveSource)

        def has_flares() -> object:
            return steers() and self._trace.scenario.engagement == "flares"

        def has_recording() -> object:
            return window.source and window.source.recording and (replays() or window.source.result)

        menus: dict[
            str, list[tuple[str, str, Callable[[], object], Callable[[], object] | None]]
        ] = {
            "&File": [
                ("Open recording…", "Ctrl+O", self._open, None),
                ("Lay another over it…", "Ctrl+L", self._lay_over, has_trace),
                ("Save recording…", "Ctrl+S", self._save_recording, has_recording),
                ("Save as scenario…", "Ctrl+E", self._save_scenario, has_trace),
                ("Save picture…", "Ctrl+P", self._save_picture, None),
                ("Save video…", "Ctrl+M", self._save_video, has_recording),
                ("Quit", "Ctrl+Q", window.close, None),
            ],
            "&Run": [
                ("New…", "Ctrl+N", self.choose_run, None),
                ("Run again", "Ctrl+R", self._run_again, has_trace),
                ("Pause", "Space", self._toggle_pause, controls),
                ("Step", "Right", lambda: self._order(Order(step=True)), controls),
                ("Stop", "Esc", lambda: self._order(Order(stop=True)), steers),
                ("Slower", "-", lambda: self._change_pace(-1), controls),
                ("Faster", "+", lambda: self._change_pace(1), controls),
            ],
            "&Aircraft": [
                ("Take over", "T", self._toggle_control, steers),
                ("Release a flare up", "W", lambda: self._release(1, 0), has_flares),
                ("Release a flare down", "S", lambda: self._release(-1, 0), has_flares),
                ("Release a flare left", "A", lambda: self._release(0, -1), has_flares),
                ("Release a flare right", "D", lambda: self._release(0, 1), has_flares),
            ],
            "Re&play": [
                ("Step back", "Left", lambda: self._seek(window.slider.value() - 1), replays),
                ("Previous event", "PgUp", lambda: self._jump(-1), replays),
                ("Next event", "PgDown", lambda: self._jump(1), replays),
                ("To the start", "Home", lambda: self._seek(0), replays),
                ("To the end", "End", lambda: self._seek(window.slider.maximum()), replays),
            ],
            "&View": [
                ("Next colour map", "C", self._next_colours, None),
                ("Undo zoom", "Z", self._fit, has_trace),
                ("Reset layout", "Ctrl+0", window.arrange, None),
            ],
        }
        for title, entries in menus.items():
            menu = window.menuBar().addMenu(title)
            for name, key, act, condition in entries:
                self.actions[name] = action = menu.addAction(name)
                action.setShortcut(key)
                action.setToolTip(f"{name} ({key})")
                action.triggered.connect(lambda _=False, act=act: self._attempt(act))
                self._conditions[name] = condition or (lambda: True)
        menu.addSeparator()
        menu.addActions([dock.toggleViewAction() for dock in window.docks])
        bar = window.addToolBar("Run")
        bar.setObjectName("Run")
        bar.setMovable(False)
        bar.addActions([self.actions[name] for name in _TOOLBAR])
        for widget in (self._pace, window.slider, window.clock):
            bar.addWidget(widget)
        window.slider.valueChanged.connect(self._seek)
        window.events.currentRowChanged.connect(self._go_to_event)
        window.refreshed.connect(self._update)
        self._update()

    @property
    def _trace(self) -> Trace:
        assert self._window.source
        assert self._window.source.trace
        return self._window.source.trace

    def _has_control(self) -> bool:
        """Whether the last word on control took it from the policy."""
        source = self._window.source
        fired = reversed(source.trace.events[-200:]) if source and source.trace else ()
        return next(
            (to == "script" for _, one in fired if (to := json.loads(one.event_json).get("to"))),
            False,
        )

    def _update(self) -> None:
        source = self._window.source
        for name, condition in self._conditions.items():
            self.actions[name].setEnabled(bool(condition()))
        self._window.slider.setEnabled(isinstance(source, ReplaySource))
        self.actions["Pause"].setText("Resume" if source and source.paused else "Pause")
        self.actions["Take over"].setText("Hand back" if self._has_control() else "Take over")
        self._pace.setText(f" pace {source.pace or 'full'} " if source else "")

    def _attempt(self, act: Callable[[], object]) -> None:
        try:
            act()
        except (EvadebenchError, OSError) as error:
            self._complain(str(error))

    def _complain(self, text: str) -> None:
        box = QMessageBox(QMessageBox.Icon.Warning, "evadebench", text, parent=self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.open()

    def _order(self, order: Order) -> None:
        assert self._window.source
        self._window.source.order(order)

    def choose_run(self) -> None:
        """Ask what to fly, and start it."""
        self.dialog = dialog = StartDialog(self._window)
        dialog.accepted.connect(
            lambda: self._attempt(lambda: self._window.watch(OwnBench(*dialog.choice)))
        )
        dialog.open()

    def _run_again(self) -> None:
        source, trace = self._window.source, self._trace
        if isinstance(source, OwnBench):
            self._window.watch(OwnBench(*source.choice))
            return
        models = {member.ready.model.name for member in trace.header.modules.values()}
        if foreign := models - {"", "standard", *engagement_of(trace.scenario).policies}:
            raise InputError(
                f"This run used {', '.join(foreign)}. Choose that file under Run > New."
            )
        scenario = load_scenario(trace.scenario, {"seed": trace.header.setup.seed})
        self._window.watch(OwnBench(trace.header.name, scenario, as_scenario(trace).policy))

    def _toggle_pause(self) -> None:
        self._order(Order(pause=not (self._window.source and self._window.source.paused)))

    def _change_pace(self, steps: int) -> None:
        assert self._window.source
        pace = self._window.source.pace
        place = int(np.abs(np.subtract(PACES[:-1], pace)).argmin()) if pace else len(PACES) - 1
        self._order(Order(pace=PACES[min(max(place + steps, 0), len(PACES) - 1)]))

    def _fire(self, **event: object) -> None:
        self._order(Order(event_json=Event.model_validate({"at": 0, **event}).model_dump_json()))

    def _toggle_control(self) -> None:
        self._fire(do="control", to="policy" if self._has_control() else "script")

    def _release(self, up: int, right: int) -> None:
        """Directions are those of the missile's picture."""
        from evadebench_scene.camera import as_array, level_axes

        if self._window.source and self._window.source.tick:
            axes = level_axes(as_array(self._window.source.tick.world.boresight), 0.0)
            velocity = MAX_RELEASE_SPEED * (up * axes[1] + right * axes[2])
            self._fire(do="release", velocity=velocity.round(1).tolist())

    def _seek(self, number: int) -> None:
        if isinstance(source := self._window.source, ReplaySource):
            source.paused = True
            self._attempt(lambda: source.seek(number))
            self._window.refresh()

    def _event_ticks(self) -> list[int]:
        return [round(time / self._trace.scenario.tick) for time, _ in self._window.events.moments]

    def _go_to_event(self, row: int) -> None:
        if row >= 0:
            self._seek(self._event_ticks()[row])

    def _jump(self, direction: int) -> None:
        now = self._window.slider.value()
        ticks = (0, *self._event_ticks(), self._window.slider.maximum())[::direction]
        self._seek(next((tick for tick in ticks if direction * (tick - now) > 0), now))

    def _next_colours(self) -> None:
        name = next(self._colours)
        for view in (self._window.missile, self._window.observer):
            view.set_colours(name)
            view.readout.setText(name)

    def _fit(self) -> None:
        window = self._window
        for view in (window.missile, window.observer, window.tracks, window.series):
            view.fit()

    def _ask_for(self, files: str, to_save: bool = False) -> Path | None:
        """Return the file chosen. The dialog asks before it lets one be overwritten."""
        dialog = QFileDialog(
            self._window, filter=files, defaultSuffix=files.rpartition(".")[2][:-1]
        )
        dialog.setAcceptMode(
            QFileDialog.AcceptMode.AcceptSave if to_save else QFileDialog.AcceptMode.AcceptOpen
        )
        return Path(dialog.selectedFiles()[0]) if dialog.exec() else None

    def _open(self) -> None:
        if path := self._ask_for(RECORDINGS):
            self._window.watch(ReplaySource(path))

    def _lay_over(self) -> None:
        if path := self._ask_for(RECORDINGS):
            other = ReplaySource(path)
            try:
                if not other.trace or other.trace.layout != self._trace.layout:
                    raise InputError(f"{path}: is a recording of another engagement.")
                other.read_on(float("inf"))
            finally:
                other.close()
            self._window.overlay = other.trace

    def _save_recording(self) -> None:
        source = self._window.source
        if source and source.recording and (path := self._ask_for(RECORDINGS, to_save=True)):
            with replacing(path) as draft:
                shutil.copyfile(source.recording, draft)

    def _save_scenario(self) -> None:
        text = scenario_text(as_scenario(self._trace))
        if path := self._ask_for("Scenarios (*.toml)", to_save=True):
            write_text(path, text)

    def _save_picture(self) -> None:
        picture = self._window.grab()
        if (path := self._ask_for("Pictures (*.png)", to_save=True)) and not picture.save(
            str(path)
        ):
            raise InputError(f"{path}: cannot be written.")

    def _save_video(self) -> None:
        source = self._window.source
        if source and (path := self._ask_for("Videos (*.mp4)", to_save=True)):
            process, status = QProcess(self), self._window.statusBar()

            def finish(failed: int) -> None:
                status.showMessage("" if failed else f"Saved {path}", 5000)
                if failed:
                    self._complain(
                        bytes(process.readAllStandardError().data()).decode(errors="replace")
                    )

            process.finished.connect(finish)
            self._window.closing.connect(lambda: process.waitForFinished(-1))
            arguments = [
                "-P",
                "-m",
                "evadebench",
                "export",
                "--force",
                "--",
                str(source.recording),
                str(path),
            ]
            process.start(sys.executable, arguments)
            status.showMessage(f"Writing {path}")
