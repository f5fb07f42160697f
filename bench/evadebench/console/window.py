"""The console's window: its docks, and what it draws of a source, thirty times a second."""

from itertools import cycle
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QDockWidget, QLabel, QMainWindow, QMessageBox, QSlider, QWidget

from evadebench.console.banner import Banner
from evadebench.console.images import COLOUR_MAPS, ImageView
from evadebench.console.plots import SeriesView, TracksView
from evadebench.console.sources import ReplaySource, Source
from evadebench.console.tables import EventsView, ModulesView
from evadebench.core.tick import Tick
from evadebench.core.trace import Trace
from evadebench.drawing.observer import Observer
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import EvadebenchError

REDRAW_MS = 30
SIZE = (1340, 700)  # With a frame and a task bar, it fits 1366 x 768.
_ACROSS = Qt.Orientation.Horizontal
_DOWN = Qt.Orientation.Vertical

# The docks have a remembered layout for each set of pictures that a run can have.
_BOTH_PICTURES = "images"
_OBSERVER_ONLY = "observer"
_NO_PICTURES = "plots"


def _layout_for(scenario: Scenario) -> str:
    if scenario.uses_images:
        return _BOTH_PICTURES
    if scenario.camera:
        return _OBSERVER_ONLY
    return _NO_PICTURES


class Window(QMainWindow):
    """Draws only the newest tick, so a run of any speed costs it the same.

    Attributes:
        source: Of the run on show.
        overlay: A second run, which is drawn in dotted lines.
        failure: What ended the source, if anything did.
        lab: The file of the lab in which new runs are flown, if any.
        redraws: How many ticks have been drawn.
    """

    began = Signal(Trace)  # Another run is on show.
    refreshed = Signal()
    closing = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("evadebench")
        self.resize(*SIZE)
        self.source: Source | None = None
        self.overlay: Source | None = None
        self.failure: EvadebenchError | None = None
        self.lab: Path | None = None
        self.redraws = 0

        self.missile = ImageView()
        self.observer = ImageView()
        self.tracks = TracksView()
        self.series = SeriesView()
        self.modules = ModulesView()
        self.events = EventsView()
        self.docks = [
            self._dock("Missile's camera", self.missile),
            self._dock("Observer", self.observer),
            self._dock("Tracks", self.tracks),
            self._dock("Against time", self.series),
            self._dock("Modules", self.modules),
            self._dock("Events", self.events),
        ]
        self.banner = Banner()
        self.statusBar().addWidget(self.banner, 1)
        self.slider = QSlider(_ACROSS)
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.clock = QLabel()

        self._settings = QSettings("evadebench", "console")
        self._layout_name = ""
        self._colour_maps = cycle(COLOUR_MAPS[1:] + COLOUR_MAPS[:1])
        self._trace: Trace | None = None  # that the views are laid out for
        self._observer: Observer | None = None
        self._drawn_history: tuple[object, ...] = ()
        self._drawn_moment: tuple[object, ...] = ()
        self.setDockNestingEnabled(True)
        self.arrange()
        self._timer = QTimer(self, interval=REDRAW_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.refresh)
        self._timer.start()

    def _dock(self, title: str, view: QWidget) -> QDockWidget:
        dock = QDockWidget(title, self)
        dock.setWidget(view)
        dock.setObjectName(title)
        return dock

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
        widths = {missile: 390, tracks: 480, series: 450}
        self.resizeDocks(list(widths), list(widths.values()), _ACROSS)
        heights = {missile: 400, observer: 220, tracks: 475, events: 145, series: 475, modules: 145}
        self.resizeDocks(list(heights), list(heights.values()), _DOWN)
        missile.setVisible(self._layout_name not in (_OBSERVER_ONLY, _NO_PICTURES))
        observer.setVisible(self._layout_name != _NO_PICTURES)

    def next_colour_map(self) -> None:
        """Show the infrared pictures in other colours."""
        name = next(self._colour_maps)
        for view in (self.missile, self.observer):
            view.set_colours(name)
            view.readout.setText(name)

    def undo_zoom(self) -> None:
        """Show all of every picture and plot."""
        for view in (self.missile, self.observer, self.tracks, self.series):
            view.fit()

    def warn(self, text: str) -> None:
        """Show a `text` in a box of its own, and go on drawing behind it."""
        box = QMessageBox(QMessageBox.Icon.Warning, "evadebench", text, parent=self)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.open()

    def watch(self, source: Source) -> None:
        """Show the run of another `source`, and close the last one."""
        if self.source:
            self.source.close()
        self.source = source
        self.failure = None

    def shown_trace(self) -> Trace:
        """Return the run on show. There must be one."""
        assert self.source
        assert self.source.trace
        return self.source.trace

    def refresh(self) -> None:
        """Take in what is new, and draw it if there is any."""
        source = self.source
        if source and not self.failure:
            try:
                source.poll()
            except EvadebenchError as error:
                self.failure = error
                source.trouble = str(error)
            self.banner.draw(source)
            if source.trace and source.trace is not self._trace:
                self._begin(source.trace)
            if source.trace and source.tick:
                self._draw(source, source.trace, source.tick)
        self.refreshed.emit()

    def _begin(self, trace: Trace) -> None:
        self._trace = trace
        self.overlay = None
        policy = trace.header.modules["decision"].ready.model.name
        seed = trace.header.setup.seed
        self.setWindowTitle(f"{trace.header.name}, policy {policy}, seed {seed} - evadebench")
        self.tracks.lay_out(trace)
        self.series.lay_out(trace)
        self.observer.show_frame(None, [])
        camera = trace.scenario.camera
        self._observer = Observer(camera, seed, width=400, height=200) if camera else None
        self._switch_layout(_layout_for(trace.scenario))
        self.began.emit(trace)

    def _switch_layout(self, name: str) -> None:
        if name == self._layout_name:
            return
        self._remember_layout()
        self._layout_name = name
        saved = self._settings.value(name)
        if not (isinstance(saved, QByteArray) and self.restoreState(saved)):
            self.arrange()

    def _remember_layout(self) -> None:
        if self._layout_name:
            self._settings.setValue(self._layout_name, self.saveState())

    def _draw(self, source: Source, trace: Trace, tick: Tick) -> None:
        """Draw whatever has changed since the last time."""
        overlay = self.overlay.trace if self.overlay else None
        history = (trace, source.version, overlay)
        state = (source.paused, source.trouble, source.result is not None)
        moment = (history, tick.world.tick, id(source.picture), state)
        if moment == self._drawn_moment:
            return
        self._drawn_moment = moment
        if history != self._drawn_history:
            self._drawn_history = history
            self.series.set_curves(trace, overlay)
            self.events.draw(trace)
        time = tick.world.tick * trace.scenario.tick
        self.tracks.draw(trace, overlay, tick.world)
        self.series.set_time(time)
        self.missile.show_tick(source.picture, trace.engagement)
        self.modules.draw(source)
        if self._observer and self.observer.isVisible():
            self.observer.show_frame(self._observer.frame(tick.world), [])
        self._draw_clock(source, tick, time)
        self.redraws += 1

    def _draw_clock(self, source: Source, tick: Tick, time: float) -> None:
        number = tick.world.tick
        last = source.reader.last_tick if isinstance(source, ReplaySource) else number
        with QSignalBlocker(self.slider):  # Only a person's drag is a wish to seek.
            self.slider.setMaximum(last)
            self.slider.setValue(number)
        text = f"{time:6.2f} s, tick {number}"
        if tick.report.stale:
            text += ", stale"
        self.clock.setText(f" {text} ")

    def closeEvent(self, event: QCloseEvent) -> None:
        """Keep the layout for next time, and end any bench of our own."""
        self._timer.stop()
        self.closing.emit()
        self._remember_layout()
        if self.source:
            self.source.close()
            self.source = None
        super().closeEvent(event)
