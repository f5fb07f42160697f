"""A bench that the console starts for itself, as a process like any other."""

import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from evadebench.console.sources import LiveSource
from evadebench.links import processes
from evadebench_configs.scenario import Scenario
from evadebench_configs.writing import scenario_text
from evadebench_proto.client import Client
from evadebench_proto.keys import make_keys

STOP_LIMIT = 3.0  # [s]
MOST_LOG_CHARACTERS = 500  # that are shown of a bench that ended without a result


class OwnBench(LiveSource):
    """Flies a scenario in real time, under keys of its own, and always records it."""

    def __init__(self, name: str, scenario: Scenario, policy: str, lab: Path | None = None) -> None:
        """Start the bench.

        Args:
            name: What the result calls the scenario; or its file, whose stem is used.
            scenario: With its seed.
            policy: As `--policy` takes it.
            lab: The file of the lab in which to fly it.
        """
        self.choice = (name, scenario, policy)
        self._folder = tempfile.TemporaryDirectory(prefix="evadebench-", ignore_cleanup_errors=True)
        folder = Path(self._folder.name)
        make_keys(folder)
        self._log = folder / "log.txt"
        file = folder / f"{Path(name).stem or 'scenario'}.toml"
        file.write_text(scenario_text(scenario), "utf-8")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.recording = folder / "run.mcap"
        arguments = [
            "run",
            str(file),
            f"--policy={policy}",
            "--pace=1",
            f"--record={self.recording}",
            f"--listen={address}",
            f"--keys={folder}",
            "--wait-for-console",
        ]
        if lab:
            arguments.append(f"--lab={lab}")
        with self._log.open("wb") as log:
            self._process = processes.spawn(arguments, "console", log)
        super().__init__(Client("operator", address, folder))
        self.trouble = "Starting the modules."

    def poll(self) -> None:
        super().poll()
        if not self.result and self._process.poll() is not None:
            log = self._log.read_text("utf-8", "replace").strip()
            if log:
                self.trouble = log[-MOST_LOG_CHARACTERS:]

    def close(self) -> None:
        super().close()
        with suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=STOP_LIMIT)  # This closes its input, which ends it.
        processes.stop(self._process)
        self._folder.cleanup()
