"""Open the console, and run it until it is closed."""

import signal
import sys
from pathlib import Path

from PySide6.QtGui import QColor, QPalette, QPixmap  # Before pyqtgraph, so that it uses PySide6.
from PySide6.QtWidgets import QApplication

from evadebench.console.controls import Controls
from evadebench.console.sources import LiveSource, ReplaySource, Source
from evadebench.console.window import Window
from evadebench_configs.support.errors import BenchError, InputError
from evadebench_configs.support.outputs import replacing
from evadebench_proto.client import Client

BACKGROUND = "#101418"
PANEL = "#232a31"
DISABLED = "#6a737c"
SETTLING = 4  # redraws, for the plots to find their ranges before a screenshot


def open_window(source: Source | None) -> tuple[Window, Controls]:
    """Return a shown window on any `source`, in an application that exists already."""
    import pyqtgraph

    pyqtgraph.setConfigOptions(background=BACKGROUND, foreground="#c4ccd4")
    palette = QPalette(QColor(PANEL))
    palette.setColor(QPalette.ColorRole.Base, QColor(BACKGROUND))
    for role in (QPalette.ColorRole.ButtonText, QPalette.ColorRole.Text):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(DISABLED))
    QApplication.setStyle("Fusion")
    QApplication.setPalette(palette)
    window = Window()
    controls = Controls(window)
    if source:
        window.watch(source)
    window.show()
    return window, controls


def _source(file: Path | None, address: str | None, keys: Path | None, token: str) -> Source | None:
    if address:
        is_operator = token or (keys and (keys / "operator.secret").exists())
        role = "operator" if is_operator else "watcher"
        return LiveSource(Client(role, address, keys, token))
    return ReplaySource(file) if file else None


class _Lookout:
    """Closes a window that has nothing to show, or that has given the screenshot it was for."""

    def __init__(self, window: Window, wants_screenshot: bool) -> None:
        self._window = window
        self._wants_screenshot = wants_screenshot
        self._countdown = SETTLING
        self.screenshot: QPixmap | None = None

    def look(self) -> None:
        """Decide after a redraw."""
        window = self._window
        source = window.source
        has_run = source and source.trace
        # A bench that refuses us outright is bad input. Later trouble is shown in the window.
        if window.failure and (self._wants_screenshot or not has_run):
            window.close()
        elif self._wants_screenshot and source and (source.result or source.is_lost):
            self._countdown -= 1
            if self._countdown == 0:
                self.screenshot = window.grab()
                window.close()


def show(
    file: Path | None,
    address: str | None,
    keys: Path | None,
    token: str,
    screenshot: Path | None,
    lab: Path | None,
) -> None:
    """Show a recording, a bench, or a choice of what to fly, until the window is closed.

    Args:
        file: A recording to replay.
        address: HOST:PORT of a bench to join.
        keys: The folder of keys for that bench.
        token: What a bench that started this console gave it in place of keys; or "".
        screenshot: A claimed file for a picture of the window, which then closes at the run's end.
        lab: The file of the lab in which to fly new runs.
    """
    source = _source(file, address, keys, token)
    application = QApplication(sys.argv[:1])
    window, controls = open_window(source)
    window.lab = lab
    if not source:
        controls.choose_run()
    if screenshot and isinstance(source, ReplaySource):
        source.seek(source.reader.last_tick)
    lookout = _Lookout(window, wants_screenshot=screenshot is not None)
    window.refreshed.connect(lookout.look)
    signal.signal(signal.SIGTERM, lambda *_: application.closeAllWindows())
    if not token:  # Otherwise Ctrl-C is for the bench that started us.
        signal.signal(signal.SIGINT, lambda *_: application.closeAllWindows())
    application.exec()
    if window.failure:
        raise window.failure
    if not screenshot:
        return
    if lookout.screenshot is None:
        raise InputError("The window was closed before the run ended, so there is no screenshot.")
    with replacing(screenshot) as draft:
        if not lookout.screenshot.save(str(draft), "PNG"):
            raise BenchError(f"{screenshot}: cannot be written.")
