"""A bench that the console starts for itself, as a process like any other."""

import re
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evadebench.console.sources.live import LiveSource
from evadebench.links import processes
from evadebench.recording.reader import Reader
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_configs.writing import scenario_text
from evadebench_proto.client import Client
from evadebench_proto.journal_pb2 import Order
from evadebench_proto.keys import make_keys

STOP_LIMIT = 3.0  # [s]
MOST_LOG_CHARACTERS = 500  # that are shown of a bench that ended without a result


@dataclass(frozen=True)
class Choice:
    """What to fly."""

    name: str  # what the result calls the scenario
    scenario: Scenario  # with its seed
    policy: str  # as `--policy` takes it
    detector: str = ""  # the file of a user's
    lab: Path | None = None  # the file of the lab in which to fly it
    latencies: str = ""  # as `--latencies` takes them
    is_pinned: bool = False  # It repeats a run, so its models must keep their hashes.

    def options(self) -> list[str]:
        """Return those of `evadebench run` that go with its scenario."""
        given = {
            "policy": self.policy,
            "detector": self.detector,
            "lab": self.lab,
            "latencies": self.latencies,
        }
        return [f"--{option}={value}" for option, value in given.items() if value]


class OwnBench(LiveSource):
    """Flies a scenario in real time, under keys of its own, and always records it."""

    def __init__(self, choice: Choice, opening: Sequence[Order] = ()) -> None:
        """Start a bench on a `choice`. With `opening` orders, it waits for them to let it go."""
        self.choice = choice
        self._folder = tempfile.TemporaryDirectory(prefix="evadebench-", ignore_cleanup_errors=True)
        folder = Path(self._folder.name)
        make_keys(folder)
        self._log = folder / "log.txt"
        stem = re.sub(r"[^\w .,=+-]", "-", choice.name)[:60] or "scenario"
        file = folder / f"{stem}.toml"
        file.write_text(scenario_text(choice.scenario), "utf-8")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.recording = folder / "run.mcap"
        arguments = [
            "run",
            str(file),
            *choice.options(),
            "--pace=1",
            f"--record={self.recording}",
            f"--listen={address}",
            f"--keys={folder}",
            "--wait-for-console",
        ]
        with self._log.open("wb") as log:
            self._process = processes.spawn(arguments, "console", log)
        super().__init__(Client("operator", address, folder), opening)
        self.trouble = "Starting the modules."
        self._has_ended = False

    def poll(self) -> None:
        if self._has_ended:
            super().poll()
            return
        has_exited = self._process.poll() is not None  # First, so that its last news is here.
        super().poll()
        if has_exited:
            self._end()

    def _end(self) -> None:
        """Say why there is no result, or else take the past from the recording, which is whole."""
        assert self.recording
        self._has_ended = True
        super().leave()
        if not self.result:
            self.is_lost = True
            log = self._log.read_text("utf-8", "replace").replace(f"{self._folder.name}/", "")
            self.trouble = log.strip()[-MOST_LOG_CHARACTERS:] or "The bench has ended."
        elif self.past:
            with suppress(InputError):  # It failed before its first tick.
                reader = Reader(self.recording)
                self.past.close()
                self.past = reader

    def leave(self) -> None:
        super().leave()
        if not self._has_ended:
            with suppress(subprocess.TimeoutExpired):
                self._process.communicate(timeout=STOP_LIMIT)  # Closing its input ends it.
            self._end()
        processes.stop(self._process)

    def close(self) -> None:
        super().close()
        self._folder.cleanup()
