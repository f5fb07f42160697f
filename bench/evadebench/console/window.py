"""The console's window: its docks, and what it draws of a source, thirty times a second."""

from PySide6.QtCore import QByteArray, QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QDockWidget, QLabel, QMainWindow, QSlider, QWidget

from evadebench.console.images import ImageView
from evadebench.console.plots import SeriesView, Tracks, TracksView
from evadebench.console.sources import ReplaySource, Source
from evadebench.console.tables import EventsView, ModulesView
from evadebench.core.tick import Tick
from evadebench.core.trace import Trace
from evadebench_configs.flares import FlareScenario
from evadebench_configs.sensor import Sensor
from evadebench_configs.support.errors import EvadebenchError
from evadebench_decision.palette import GREEN, ORANGE, VERMILION
from evadebench_proto.module import Packet

REDRAW_MS = 30
SIZE = (1340, 700)  # With a frame and a task bar, it fits 1366 x 768.
_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_IDLE = "Run > New starts a run, and File > Open replays a recording."


class Window(QMainWindow):
    """Draws only the newest tick, so a run of any speed costs it the same."""

    refreshed, closing = Signal(), Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("evadebench")
        self.resize(*SIZE)
        self.source: Source | None = None
        self.overlay: Trace | None = None
        self.failure: EvadebenchError | None = None
        self.redraws = 0
        self.missile, self.observer = ImageView(), ImageView()
        self.tracks, self.series = TracksView(), SeriesView()
        self.modules, self.events = ModulesView(), EventsView()
        self.banner = QLabel(_IDLE, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.slider = QSlider(_ACROSS)
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.clock = QLabel()
        self.statusBar().addWidget(self.banner, 1)
        self.setDockNestingEnabled(True)
        views: dict[str, QWidget] = {
            "Missile's camera": self.missile,
            "Observer": self.observer,
            "Tracks": self.tracks,
            "Against time": self.series,
            "Modules": self.modules,
            "Events": self.events,
        }
        self.docks = [QDockWidget(title, self) for title in views]
        for dock, view in zip(self.docks, views.values(), strict=True):
            dock.setWidget(view)
            dock.setObjectName(dock.windowTitle())
        self._settings = QSettings("evadebench", "console")
        self._layout_name = ""
        self._trace: Trace | None = None
        self._drawn: tuple[object, ...] = ()
        self._tracks: tuple[Tracks, Tracks] = ({}, {})
        self.arrange()
        self._timer = QTimer(self, interval=REDRAW_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.refresh)
        self._timer.start()

    def arrange(self) -> None:
        """Put the docks where they first were."""
        missile, observer, tracks, series, modules, events = self.docks
        for dock in self.docks:
            dock.setFloating(False)
            self.addDockWidget(Qt.DockWidgetArea.TopDockWidgetArea, dock)
            dock.show()
        self.splitDockWidget(missile, tracks, _ACROSS)
        self.splitDockWidget(tracks, series, _ACROSS)
        self.splitDockWidget(missile, observer, _DOWN)
        self.splitDockWidget(tracks, events, _DOWN)
        self.splitDockWidget(series, modules, _DOWN)
        self.resizeDocks([missile, tracks, series], [390, 480, 450], _ACROSS)
        self.resizeDocks(
            [missile, observer, tracks, events, series, modules],
            [400, 220, 475, 145, 475, 145],
            _DOWN,
        )
        missile.setVisible(self._layout_name in ("", "images"))
        observer.setVisible(self._layout_name != "plots")

    def watch(self, source: Source) -> None:
        """Show another run."""
        if self.source:
            self.source.close()
        self.source, self.failure = source, None

    def _remember_layout(self) -> None:
        if self._layout_name:
            self._settings.setValue(self._layout_name, self.saveState())

    def _begin(self, trace: Trace) -> None:
        self._trace, self.overlay, scenario = trace, None, trace.scenario
        policy, seed = trace.header.modules["decision"].ready.model.name, trace.header.setup.seed
        self.setWindowTitle(f"{trace.header.name}, policy {policy}, seed {seed} - evadebench")
        self.tracks.lay_out(trace)
        self.series.lay_out(trace)
        self._renderer = None
        if isinstance(scenario, FlareScenario):
            from evadebench_scene.renderer import Renderer

            self._sensor = Sensor(width=400, height=200, band=scenario.sensor.band)
            self._renderer = Renderer(self._sensor, seed)
        name = "images" if scenario.uses_images else "observer" if self._renderer else "plots"
        if name != self._layout_name:
            self._remember_layout()
            self._layout_name, saved = name, self._settings.value(name)
            if not (isinstance(saved, QByteArray) and self.restoreState(saved)):
                self.arrange()

    def refresh(self) -> None:
        """Take in what is new, and draw it if there is any."""
        source = self.source
        if source and not self.failure:
            try:
                source.poll()
            except EvadebenchError as error:
                self.failure, source.trouble = error, str(error)
            self._announce(source)
            if source.trace and source.trace is not self._trace:
                self._begin(source.trace)
            if source.trace and source.tick:
                self._draw(source, source.trace, source.tick)
        self.refreshed.emit()

    def _draw(self, source: Source, trace: Trace, tick: Tick) -> None:
        state = (trace, source.version, self.overlay, tick.world.tick, id(source.picture))
        state += (source.paused, source.trouble, bool(source.result))  # type: ignore[assignment]
        if state == self._drawn:
            return
        if state[:3] != self._drawn[:3]:
            self._tracks = (trace.tracks(), self.overlay.tracks() if self.overlay else {})
            self.series.set_curves(trace, self.overlay)
            lit = [
                (t[0, 0], f"flare {n + 1} burns")
                for (kind, n), t in self._tracks[0].items()
                if kind == "flare"
            ]
            self.events.draw(trace, lit)
        self._drawn, time = state, tick.world.tick * trace.scenario.tick
        self.tracks.draw(tick.world, time, *self._tracks)
        self.series.set_time(time)
        self.missile.show_tick(source.picture)
        self.modules.draw(source)
        if self._renderer and self.observer.isVisible():
            from evadebench_scene.camera import Camera

            world = tick.world
            shot = self._renderer.render(
                world.bodies, Camera.of_observer(world, self._sensor), world.tick
            )
            self.observer.show_frame(
                Packet.of_frame(world.tick, shot.pixels, shot.black, shot.white), []
            )
        self.slider.blockSignals(True)
        self.slider.setMaximum(
            source.reader.last_tick if isinstance(source, ReplaySource) else tick.world.tick
        )
        self.slider.setValue(tick.world.tick)
        self.slider.blockSignals(False)
        self.clock.setText(
            f" {time:6.2f} s, tick {tick.world.tick}{', stale' * tick.report.stale} "
        )
        self.redraws += 1

    def _announce(self, source: Source) -> None:
        """Say the one thing that matters most: trouble, the outcome, or a caption."""
        tick, result, colour = source.tick, source.result, "palette(text)"
        if source.trouble:
            text, colour = source.trouble, ORANGE
        elif result and tick and tick.world.tick == result.ticks:
            text, colour = result.verdict, GREEN if result.outcome == "escaped" else VERMILION
        elif tick:
            chased = next((body for body in tick.world.bodies if body.chased), None)
            quarry = (
                "nothing"
                if not chased
                else f"flare {chased.number + 1}"
                if chased.kind == "flare"
                else f"the {chased.kind}"
            )
            captions = (event.caption for event in tick.report.events)
            parts = (
                "Paused." * source.paused,
                *captions,
                f"The {tick.world.bodies[1].kind} chases {quarry}.",
            )
            text = "  ".join(filter(None, parts))
        else:
            text = "Waiting for the first tick."
        if text != self.banner.text():
            self.banner.setText(text)
            self.banner.setStyleSheet(f"color: {colour}; font-size: 15px; font-weight: bold")

    def closeEvent(self, event: QCloseEvent) -> None:
        """Keep the layout for next time, and end any bench of our own."""
        self._timer.stop()
        self.closing.emit()
        self._remember_layout()
        if self.source:
            self.source.close()
            self.source = None
        super().closeEvent(event)
