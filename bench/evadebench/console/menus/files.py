"""What the File menu does: open recordings, and save what the window shows."""

import shutil
import sys
import tempfile
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path

from PySide6.QtCore import QProcess
from PySide6.QtWidgets import QFileDialog

from evadebench.console.menus.browsing import Browsing
from evadebench.console.menus.switching import Switching
from evadebench.console.models import Wanted
from evadebench.console.repeating import as_scenario
from evadebench.console.sources import ReplaySource
from evadebench.console.sources.own_bench import OwnBench
from evadebench.console.window import Window
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.outputs import claim, replacing, write_text
from evadebench_configs.writing import scenario_text

_KINDS = {
    "mcap": "Recordings",
    "toml": "Scenarios",
    "png": "Pictures",
    "mp4": "Videos",
    "py": "Policies",
    "onnx": "Models",
}


class Files:
    """Asks a person for files, and reads or writes them."""

    def __init__(self, window: Window, switching: Switching, browsing: Browsing) -> None:
        """Act on whatever run a `window` shows; open others by `switching` and `browsing`."""
        self._window = window
        self._switching = switching
        self._browsing = browsing

    def _ask_for(self, suffix: str, to_save: bool = False, title: str = "") -> Path | None:
        """Return the file chosen; with no suffix, the folder. It asks before any is overwritten."""
        dialog = QFileDialog(self._window, title)
        if suffix:
            dialog.setNameFilter(f"{_KINDS[suffix]} (*.{suffix})")
            dialog.setDefaultSuffix(suffix)
        else:
            dialog.setFileMode(QFileDialog.FileMode.Directory)
        if to_save:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        is_chosen = dialog.exec()
        dialog.deleteLater()
        if not is_chosen:
            return None
        return Path(dialog.selectedFiles()[0])

    def _claim(self, path: Path, *suffixes: str) -> AbstractContextManager[Path]:
        """Claim a file that the person agreed to replace, unless it is a recording on show."""
        sources = (self._window.source, self._window.overlay)
        recordings = [source.recording for source in sources if source and source.recording]
        return claim(path, force=True, suffixes=suffixes, inputs=recordings)

    def _say_saved(self, path: Path) -> None:
        self._window.say(f"Saved {path}")

    def open_recording(self) -> None:
        """Replay a recording."""
        path = self._ask_for("mcap")
        if path:
            self._switching.switch(lambda: ReplaySource(path))

    def open_campaign(self) -> None:
        """List the runs of a campaign or a suite."""
        folder = self._ask_for("", title="Choose a campaign's or a suite's folder")
        if folder:
            self._browsing.open_folder(folder)

    def ask_for_model(self, wanted: Wanted) -> bool:
        """Have a person find the file of a model that is `wanted`. Return whether they did."""
        path = self._ask_for("py" if wanted.attribute else "onnx", title=f"Find {wanted}")
        if path:
            self._switching.models.add_file(wanted, str(path))
        return path is not None

    def overlay(self) -> None:
        """Show a second recording of the same engagement."""
        path = self._ask_for("mcap")
        if not path:
            return
        with ExitStack() as stack:
            other = stack.enter_context(closing(ReplaySource(path)))
            if not other.trace or other.trace.layout != self._window.shown_trace().layout:
                raise InputError(f"{path}: is a recording of another engagement.")
            stack.pop_all()
        self._window.set_overlay(other)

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
        self._write_scenario(*as_scenario(self._window.shown_trace()))

    def save_panel(self) -> None:
        """Write the scenario that the Scenario panel shows, with its changes."""
        panel = self._window.panel
        scenario = panel.changed_scenario()
        policy = panel.policy.currentText().strip()
        advice = f"Fly this with --policy {policy}" if policy not in ("", scenario.policy) else ""
        self._write_scenario(scenario, advice)

    def _write_scenario(self, scenario: Scenario, advice: str) -> None:
        path = self._ask_for("toml", to_save=True)
        if not path:
            return
        with self._claim(path):
            write_text(path, scenario_text(scenario))
        self._say_saved(path)
        if advice:
            self._window.warn(f"{path} is saved, but cannot name all that is used. {advice}")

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
        assert source.recording
        recording = source.recording
        process = QProcess(self._window)
        if isinstance(source, OwnBench):  # Its folder goes when the next run is flown.
            folder = tempfile.TemporaryDirectory(prefix="evadebench-")
            process.finished.connect(lambda: folder.cleanup())
            recording = Path(folder.name, recording.name)
            recording.hardlink_to(source.recording)
        process.finished.connect(lambda status: self._end_export(process, status, path))
        self._window.closing.connect(lambda: process.waitForFinished(-1))
        export = ["export", "--force", "--", str(recording), str(path)]
        process.start(sys.executable, ["-P", "-m", "evadebench", *export])
        self._window.say(f"Writing {path}")

    def _end_export(self, process: QProcess, status: int, path: Path) -> None:
        if status == 0:
            self._say_saved(path)
            return
        self._window.warn(bytes(process.readAllStandardError().data()).decode(errors="replace"))
