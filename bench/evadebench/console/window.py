"""The console's window, and what it draws of a source, thirty times a second."""

import gc
from itertools import cycle

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QResizeEvent
from PySide6.QtWidgets import QMainWindow, QMessageBox

from evadebench.console import layouts, theme
from evadebench.console.docking import Docking
from evadebench.console.docks import images
from evadebench.console.docks.campaign import CampaignPanel
from evadebench.console.docks.events import EventsView
from evadebench.console.docks.modules import ModulesView
from evadebench.console.docks.policy import PolicyView
from evadebench.console.docks.scenario import ScenarioPanel
from evadebench.console.docks.series import SeriesView
from evadebench.console.docks.space import SpaceView
from evadebench.console.docks.tracks import TracksView
from evadebench.console.docks.view import Scene, View
from evadebench.console.footer import Footer
from evadebench.console.overlay import title_of
from evadebench.console.sources import Source
from evadebench.console.turns import REDRAW_MS, Turns
from evadebench.core.trace import Trace
from evadebench_configs.support.errors import EvadebenchError

FRAME = QSize(12, 40)  # [pixels] of the screen's free area that are left for the window's own


class Window(QMainWindow):
    """Draws only the newest tick, so a run of any speed costs it the same.

    Attributes:
        source: Of the run on show.
        overlay: A second run, which is drawn in dashed lines and other colours.
        failure: What ended the source, if anything did.
        is_presenting: Whether its text is large.
        redraws: How many ticks have been drawn.
    """

    began = Signal(Trace)  # Another run is on show.
    refreshed = Signal()
    closing = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("evadebench")
        self.source: Source | None = None
        self.overlay: Source | None = None
        self.failure: EvadebenchError | None = None
        self.is_presenting = False
        self.redraws = 0
        self._add_docks()
        self._add_footer()

        self._colour_maps = cycle(images.COLOUR_MAPS[1:] + images.COLOUR_MAPS[:1])
        self._trace: Trace | None = None  # that the views are laid out for
        self._moment: tuple[object, ...] = ()  # of the last redraw
        self._turns = Turns(title for title, view in self._views.items() if view.takes_turns)
        self.resize(self.screen().availableSize() - FRAME)
        self.docking.choose_layout(self.is_presenting)
        self._timer = QTimer(self, interval=REDRAW_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.refresh)
        self._timer.start()

    def _add_docks(self) -> None:
        self.missile = images.CameraView()
        self.overlay_camera = images.OverlayCameraView()
        self.observer = images.ObserverView()
        self.tracks = TracksView()
        self.space = SpaceView()
        self.series = SeriesView()
        self.policy = PolicyView()
        self.modules = ModulesView()
        self.events = EventsView()
        self.panel = ScenarioPanel()
        self.campaign = CampaignPanel()
        self._views: dict[str, View] = {
            layouts.CAMERA: self.missile,
            layouts.OVERLAY_CAMERA: self.overlay_camera,
            layouts.OBSERVER: self.observer,
            layouts.TRACKS: self.tracks,
            layouts.SPACE: self.space,
            layouts.SERIES: self.series,
            layouts.POLICY: self.policy,
            layouts.MODULES: self.modules,
            layouts.EVENTS: self.events,
        }
        panels = {layouts.SCENARIO: self.panel, layouts.CAMPAIGN: self.campaign}
        self.docking = Docking(self, {**self._views, **panels})

    def _add_footer(self) -> None:
        self._footer = Footer()
        self.setCentralWidget(self._footer)
        self.slider = self._footer.slider
        self.legend = self._footer.legend
        self.banner = self._footer.banner
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)

    def next_colour_map(self) -> None:
        """Show the infrared pictures in other colours."""
        name = next(self._colour_maps)
        for view in (self.missile, self.overlay_camera, self.observer):
            view.set_colours(name)
        self.say(name)

    def undo_zoom(self) -> None:
        """Show all of every picture and plot."""
        for view in self._views.values():
            view.fit()

    def set_presenting(self, is_presenting: bool) -> None:
        """Make all text large enough for a room, or plain again, as `is_presenting` says."""
        self.is_presenting = is_presenting
        points = theme.points_for_a_room(self.height()) if is_presenting else theme.PLAIN_POINTS
        theme.set_text_size(points)
        self._footer.fit()
        for dock in self.docking.docks.values():
            dock.setStyleSheet(f"QDockWidget {{ font-size: {points}pt }}" if is_presenting else "")
        self.docking.choose_layout(is_presenting)
        if self.source and self.source.trace:
            self._lay_out(self.source)

    def say(self, text: str) -> None:
        """Show a `text` in the status line for a moment."""
        self.banner.say(text)

    def warn(self, text: str) -> None:
        """Show a `text` in a box of its own, and go on drawing behind it."""
        box = QMessageBox(QMessageBox.Icon.Warning, "evadebench", text, parent=self)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.finished.connect(box.deleteLater)
        box.open()

    def watch(self, source: Source, keep_previous: bool = False) -> None:
        """Show another `source`. With `keep_previous`, the last one becomes the overlay."""
        previous = self.source
        self.source = source
        self.failure = None
        if previous and previous.tick and keep_previous:
            previous.leave()
            self.set_overlay(previous)
        elif previous:
            previous.close()
        if not keep_previous:
            self.set_overlay(None)

    def set_overlay(self, overlay: Source | None) -> None:
        """Draw the run of an `overlay`, or none, beside the one on show."""
        if self.overlay:
            self.overlay.close()
        self.overlay = overlay
        if overlay:
            overlay.paused = True

    def shown_trace(self) -> Trace:
        """Return the run on show. There must be one."""
        assert self.source
        assert self.source.trace
        return self.source.trace

    def refresh(self) -> None:
        """Take in what is new, and draw it if there is any."""
        self._turns.begin_redraw()
        if self.overlay:
            _poll(self.overlay)
        self._fall_back()
        source = self.source
        if source and not self.failure:
            self.failure = _poll(source)
            if source.trace and source.trace is not self._trace:
                self._begin(source, source.trace)
            if source.trace and source.tick:
                self._refresh_overlay(source.trace)
                self._draw(Scene(source, self.overlay))
        self.banner.draw(source)
        self._footer.grow()
        self.refreshed.emit()

    def _fall_back(self) -> None:
        """Show the overlay itself, if the run that was to lie under it could not begin."""
        source = self.source
        overlay = self.overlay
        if not (source and overlay and overlay.tick):
            return
        if source.tick is None and (source.is_over or self.failure):
            self.overlay = None
            self.watch(overlay)
            self.warn(source.trouble)

    def _refresh_overlay(self, shown: Trace) -> None:
        other = self.overlay.trace if self.overlay else None
        if other and (other.engagement, other.layout) != (shown.engagement, shown.layout):
            self.set_overlay(None)
        if self.overlay:
            self.legend.draw(self.overlay, shown)
        self.legend.setVisible(self.overlay is not None)
        has_camera = bool(self.overlay and other and other.scenario.uses_images)
        self.docking.offer(layouts.OVERLAY_CAMERA, has_camera)

    def _begin(self, source: Source, trace: Trace) -> None:
        self._trace = trace
        self.setWindowTitle(f"{title_of(trace)} - evadebench")
        scenario = trace.scenario
        has_observer = scenario.camera is not None
        self.docking.set_pictures(scenario.uses_images, has_observer, self.is_presenting)
        self._lay_out(source)
        self._footer.fit()
        self.began.emit(trace)

    def _lay_out(self, source: Source) -> None:
        for view in self._views.values():
            view.lay_out(source)
            view.drawn = ()
        gc.collect()  # Only this frees the last run's plots.

    def _draw(self, scene: Scene) -> None:
        """Draw what is in sight and out of date."""
        has_moved = scene.moment != self._moment
        self._moment = scene.moment
        titles = [*self.docking.in_sight & self._views.keys(), layouts.EVENTS]
        due = [title for title in titles if self._views[title].drawn != scene.moment]
        if has_moved and not scene.source.paused:
            due = self._turns.choose(due)
        for title in due:
            self._views[title].drawn = scene.moment
            self._views[title].draw(scene)
            self._views[title].settle()
        if has_moved:
            self._footer.draw_time(scene)
            self.redraws += 1

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Take up another layout in a window that has become wide, or narrow."""
        super().resizeEvent(event)
        self._footer.fit()
        self.docking.choose_layout(self.is_presenting)

    def closeEvent(self, event: QCloseEvent) -> None:
        """Keep the layout for next time, and end any bench of our own."""
        self._timer.stop()
        self.closing.emit()
        self.docking.remember()
        self.set_overlay(None)
        if self.source:
            self.source.close()
            self.source = None
        super().closeEvent(event)


def _poll(source: Source) -> EvadebenchError | None:
    """Move a source on. If it fails, return the error, which becomes its trouble too."""
    try:
        source.poll()
    except EvadebenchError as error:
        source.trouble = str(error)
        return error
    return None
