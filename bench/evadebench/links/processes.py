"""Start our own commands, and see that none outlives the process that started it."""

import os
import signal
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any

from evadebench_proto.client import TOKEN_VARIABLE
from evadebench_proto.shared_pixels import SharedPixels

Process = subprocess.Popen[bytes]

STANDARD_ERROR = 2  # its file descriptor
EVADEBENCH = (sys.executable, "-P", "-m", "evadebench")  # -P: no imports from the user's folder
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# What a process that the bench starts has in its environment, unless the user has set otherwise.
# With a fixed hash seed, a policy that iterates over a set of strings repeats.
CHILD_ENVIRONMENT = {**ONE_THREAD, "PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1"}


@contextmanager
def holding_back_interrupts() -> Iterator[None]:
    """Put off a Ctrl-C to the end of the block. A process started in it never gets one.

    The terminal sends Ctrl-C to our children too, and one that was still importing would print a
    traceback and be reported dead.
    """
    if sys.platform == "win32":
        yield
        return
    usual_mask = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual_mask)


def spawn(
    arguments: Sequence[str],
    token: str,
    output: int | IO[bytes] = STANDARD_ERROR,
    files: Mapping[str, int] | None = None,
    program: Sequence[str] = EVADEBENCH,
    **options: Any,
) -> Process:
    """Start a command of ours, which ends when this process does.

    Args:
        arguments: What follows "evadebench" on its command line.
        token: The secret with which it joins a bench.
        output: The file or descriptor for all that it prints. The default leaves --json whole.
        files: The descriptors that it inherits, by the variables that are to hold them.
        program: What stands for "evadebench".
        **options: For `subprocess.Popen`.
    """
    # OpenCV points Qt at its own plugins through these, which would break a console.
    inherited = {
        key: value
        for key, value in os.environ.items()
        if not (key.startswith("QT_") and "cv2" in value)
    }
    files = files or {}
    inherited |= {variable: str(descriptor) for variable, descriptor in files.items()}
    with holding_back_interrupts():
        return subprocess.Popen(
            (*program, *arguments),
            pass_fds=tuple(files.values()),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=CHILD_ENVIRONMENT | inherited | {TOKEN_VARIABLE: token},
            **options,
        )


def is_alive(process: Process | None) -> bool:
    """Return whether there is a process, and it has not ended."""
    return process is not None and process.poll() is None


def stop(process: Process) -> None:
    """End a process that holds nothing worth saving."""
    with process:
        process.kill()


def kill_with_descendants(process_id: int) -> None:
    """Kill the process with this `process_id`, which leads a session, and all that it started."""
    with suppress(OSError):  # It has ended already.
        if sys.platform == "win32":
            os.kill(process_id, signal.SIGTERM)
        else:
            os.killpg(process_id, signal.SIGKILL)


def describe_status(status: int) -> str:
    """Say how a process ended, given its exit `status` as `subprocess` has it."""
    if -status in set(signal.Signals):
        return f"signal {signal.Signals(-status).name}"
    return f"exit status {status}"


class ModuleProcess(ABC):
    """What the bench has started in order to get a module."""

    place = ""  # where that runs, as its user wrote it; empty for this machine
    shared: SharedPixels | None = None  # the memory through which it passes pixels

    @abstractmethod
    def ending(self, patience: float = 0.0) -> str | None:
        """Say how it has ended, or return None if it has not within some `patience` [s]."""

    @abstractmethod
    def stop(self) -> None:
        """End it."""

    def obstacle(self, waited: float) -> str | None:
        """Say why it will never join, if that is known after it was `waited` for so long [s]."""
        return None


class OwnProcess(ModuleProcess):
    """A module that is a child `process` of the bench, and has any `shared` memory."""

    def __init__(self, process: Process, shared: SharedPixels | None = None) -> None:
        self.shared = shared
        self._process = process

    def ending(self, patience: float = 0.0) -> str | None:
        try:
            return describe_status(self._process.wait(patience))
        except subprocess.TimeoutExpired:
            return None

    def stop(self) -> None:
        stop(self._process)
