"""What the File menu does: open recordings, and save what the window shows."""

import math
import shutil
import sys
from contextlib import AbstractContextManager, closing
from pathlib import Path

from PySide6.QtCore import QProcess
from PySide6.QtWidgets import QFileDialog

from evadebench.console.repeating import as_scenario
from evadebench.console.sources import ReplaySource
from evadebench.console.window import Window
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.outputs import claim, replacing, write_text
from evadebench_configs.writing import scenario_text

MESSAGE_MS = 5000  # that the status bar says what was saved
_KINDS = {"mcap": "Recordings", "toml": "Scenarios", "png": "Pictures", "mp4": "Videos"}


class Files:
    """Asks a person for files, and reads or writes them."""

    def __init__(self, window: Window) -> None:
        """Act on whatever run a `window` shows."""
        self._window = window

    def _ask_for(self, suffix: str, to_save: bool = False) -> Path | None:
        """Return the file chosen. The dialog asks before it lets one be overwritten."""
        pattern = f"{_KINDS[suffix]} (*.{suffix})"
        dialog = QFileDialog(self._window, filter=pattern, defaultSuffix=suffix)
        if to_save:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        if not dialog.exec():
            return None
        return Path(dialog.selectedFiles()[0])

    def _claim(self, path: Path, *suffixes: str) -> AbstractContextManager[Path]:
        """Claim a file that the person agreed to replace, unless it is a recording on show."""
        sources = (self._window.source, self._window.overlay)
        recordings = [source.recording for source in sources if source and source.recording]
        return claim(path, force=True, suffixes=suffixes, inputs=recordings)

    def _say_saved(self, path: Path) -> None:
        self._window.statusBar().showMessage(f"Saved {path}", MESSAGE_MS)

    def open_recording(self) -> None:
        """Replay a recording."""
        path = self._ask_for("mcap")
        if path:
            self._window.watch(ReplaySource(path))

    def overlay(self) -> None:
        """Show a second recording of the same engagement, in dotted lines."""
        path = self._ask_for("mcap")
        if not path:
            return
        with closing(ReplaySource(path)) as other:
            if not other.trace or other.trace.layout != self._window.shown_trace().layout:
                raise InputError(f"{path}: is a recording of another engagement.")
            other.read_on(math.inf)
        self._window.overlay = other

    def save_recording(self) -> None:
        """Copy the run's recording."""
        source = self._window.source
        assert source
        assert source.recording
        path = self._ask_for("mcap", to_save=True)
        if not path:
            return
        with self._claim(path), replacing(path) as draft:
            shutil.copyfile(source.recording, draft)
        self._say_saved(path)

    def save_scenario(self) -> None:
        """Write the run, with an operator's commands, as a scripted scenario."""
        scenario, advice = as_scenario(self._window.shown_trace())
        path = self._ask_for("toml", to_save=True)
        if not path:
            return
        with self._claim(path):
            write_text(path, scenario_text(scenario))
        self._say_saved(path)
        if advice:
            self._window.warn(f"{path} is saved, but cannot name all that the run used. {advice}")

    def save_picture(self) -> None:
        """Write the window as it is now."""
        picture = self._window.grab()
        path = self._ask_for("png", to_save=True)
        if not path:
            return
        with self._claim(path), replacing(path) as draft:
            if not picture.save(str(draft), "PNG"):
                raise InputError(f"{path}: cannot be written.")
        self._say_saved(path)

    def save_video(self) -> None:
        """Have another process export the run's recording, so that the window stays alive."""
        source = self._window.source
        assert source
        path = self._ask_for("mp4", to_save=True)
        if not path:
            return
        with self._claim(path, ".mp4"):
            pass  # It may be written. The export claims it for itself.
        process = QProcess(self._window)
        process.finished.connect(lambda status: self._end_export(process, status, path))
        self._window.closing.connect(lambda: process.waitForFinished(-1))
        export = ["export", "--force", "--", str(source.recording), str(path)]
        process.start(sys.executable, ["-P", "-m", "evadebench", *export])
        self._window.statusBar().showMessage(f"Writing {path}")

    def _end_export(self, process: QProcess, status: int, path: Path) -> None:
        if status == 0:
            self._say_saved(path)
            return
        self._window.statusBar().clearMessage()
        self._window.warn(bytes(process.readAllStandardError().data()).decode(errors="replace"))
