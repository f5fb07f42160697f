"""A window's docks: which apply to its run, which are in sight, and where a person left them."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtWidgets import QDockWidget, QMainWindow, QWidget

from evadebench.console import layouts

_PICTURES = (layouts.CAMERA, layouts.OBSERVER)


class Docking:
    """Remembers a layout for each size of window and of text, and each set of pictures.

    Attributes:
        docks: By title.
        in_sight: The titles of those that are neither closed nor behind another's tab.
    """

    def __init__(self, window: QMainWindow, contents: Mapping[str, QWidget]) -> None:
        """Give a `window` a dock for each of some `contents`, by title."""
        self._window = window
        self._settings = QSettings("evadebench", "console")
        self._name = ""  # of the layout in use
        self._is_wide = False
        self._absent = {layouts.CAMPAIGN, layouts.OVERLAY_CAMERA}
        self.docks: dict[str, QDockWidget] = {}
        self.in_sight: set[str] = set()
        window.setDockNestingEnabled(True)
        for title, widget in contents.items():
            dock = QDockWidget(title, window)
            dock.setWidget(widget)
            dock.setObjectName(title)
            dock.visibilityChanged.connect(partial(self._note_sight, title))
            self.docks[title] = dock

    def _note_sight(self, title: str, is_in_sight: bool) -> None:
        if is_in_sight:
            self.in_sight.add(title)
        else:
            self.in_sight.discard(title)

    def offer(self, title: str, applies: bool) -> None:
        """Show the dock with this `title` once it `applies`, and hide it while it does not."""
        if applies != (title not in self._absent):
            self.docks[title].setVisible(applies)
        if applies:
            self._absent.discard(title)
        else:
            self._absent.add(title)
        self._update_toggles()

    def set_pictures(self, has_camera: bool, has_observer: bool, is_presenting: bool) -> None:
        """Lay out a run that `has_camera` and `has_observer` or not, as `is_presenting` says."""
        self._absent -= set(_PICTURES)
        for title, applies in zip(_PICTURES, (has_camera, has_observer), strict=True):
            if not applies:
                self._absent.add(title)
        self.choose_layout(is_presenting)

    def _update_toggles(self) -> None:
        for title, dock in self.docks.items():
            dock.toggleViewAction().setVisible(title not in self._absent)

    def bring_forward(self, title: str) -> None:
        """Put the dock with this `title` in sight."""
        self.docks[title].show()
        self.docks[title].raise_()

    def choose_layout(self, is_presenting: bool) -> None:
        """Take up the layout for the window as it is now, which `is_presenting` or not."""
        self._is_wide = self._window.width() >= layouts.WIDE and not is_presenting
        pictures = len([title for title in _PICTURES if title not in self._absent])
        size = "wide" if self._is_wide else "narrow"
        name = f"{'presenting' if is_presenting else size}-{pictures}"
        if name == self._name:
            return
        self.remember()
        self._name = name
        saved = self._settings.value(name)
        if not (isinstance(saved, QByteArray) and self._window.restoreState(saved)):
            self.arrange()
        for title in (layouts.CAMPAIGN, layouts.OVERLAY_CAMERA, *self._absent):
            self.docks[title].setVisible(title not in self._absent)
        self._update_toggles()

    def arrange(self) -> None:
        """Put the docks where they first were."""
        layout = layouts.layout_for(self._is_wide, layouts.CAMERA not in self._absent)
        layouts.arrange(self._window, self.docks, layout, self._absent)

    def remember(self) -> None:
        """Keep the layout in use for next time."""
        if self._name:
            self._settings.setValue(self._name, self._window.saveState())
