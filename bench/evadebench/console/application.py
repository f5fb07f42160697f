"""Open the console, and run it until it is closed."""

import signal
import sys
from pathlib import Path

from PySide6.QtGui import QColor, QPalette  # Before pyqtgraph, which would prefer another binding.
from PySide6.QtWidgets import QApplication

from evadebench.console.controls import Controls
from evadebench.console.sources import LiveSource, ReplaySource, Source
from evadebench.console.window import Window
from evadebench_configs.support.errors import BenchError, InputError
from evadebench_configs.support.outputs import replacing
from evadebench_proto.client import Client

BACKGROUND, PANEL = "#101418", "#232a31"
SETTLING = 4  # redraws, for the plots to find their ranges before a screenshot


def open_window(source: Source | None) -> tuple[Window, Controls]:
    """Return a shown window, in an application that exists already."""
    import pyqtgraph

    pyqtgraph.setConfigOptions(background=BACKGROUND, foreground="#c4ccd4")
    palette = QPalette(QColor(PANEL))
    palette.setColor(QPalette.ColorRole.Base, QColor(BACKGROUND))
    palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole.ButtonText, QColor("#6a737c"))
    palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole.Text, QColor("#6a737c"))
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
        return LiveSource(Client("operator" if is_operator else "watcher", address, keys, token))
    return ReplaySource(file) if file else None


def show(
    file: Path | None, address: str | None, keys: Path | None, token: str, screenshot: Path | None
) -> None:
    """Show a recording, a bench, or a choice of what to fly."""
    source = _source(file, address, keys, token)
    application = QApplication(sys.argv[:1])
    window, controls = open_window(source)
    if not source:
        controls.choose_run()
    if screenshot and isinstance(source, ReplaySource):
        source.seek(source.reader.last_tick)
    countdown, pictures = SETTLING, []

    def look() -> None:
        nonlocal countdown
        shown = window.source
        # A bench that refuses us outright is bad input. Later trouble is shown in the window.
        if window.failure and (screenshot or not (shown and shown.trace)):
            window.close()
        elif screenshot and shown and (shown.result or "is lost" in shown.trouble):
            countdown -= 1
            if not countdown:
                pictures.append(window.grab())
                window.close()

    window.refreshed.connect(look)
    for number in (signal.SIGTERM, *[signal.SIGINT] * (not token)):
        signal.signal(number, lambda *_: application.closeAllWindows())
    application.exec()
    if window.failure:
        raise window.failure
    if screenshot:
        if not pictures:
            raise InputError(
                "The window was closed before the run ended, so there is no screenshot."
            )
        with replacing(screenshot) as draft:
            if not pictures[0].save(str(draft), "PNG"):
                raise BenchError(f"{screenshot}: cannot be written.")
