"""Start the modules that run beside the bench, and see that none outlives it."""

import os
import shlex
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from evadebench.links.network import NetworkLink
from evadebench.links.port import Notify, Port
from evadebench_configs.support.errors import InputError, suggest
from evadebench_configs.support.interrupts import keeping_interrupts
from evadebench_proto.addresses import EVERY_INTERFACE, Address
from evadebench_proto.client import TOKEN_VARIABLE

Process = subprocess.Popen[bytes]

STANDARD_ERROR = 2  # its file descriptor
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# What a process that the bench starts has in its environment, unless the user has set otherwise.
# With a fixed hash seed, a policy that iterates over a set of strings repeats.
CHILD_ENVIRONMENT = {**ONE_THREAD, "PYTHONHASHSEED": "0"}


@dataclass(frozen=True)
class Placement:
    """Where a run's modules are.

    Attributes:
        listen: The HOST:PORT at which to admit modules and consoles of other machines.
        remote: The roles of the modules that will connect there. The bench starts the others.
        keys: The folder with the bench's secret key and each role's public one.
        options: More of the command line of each module that the bench starts, by role.
    """

    listen: str | None = None
    remote: Sequence[str] = ()
    keys: Path | None = None
    options: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def check(self, roles: Sequence[str]) -> None:
        """Refuse a placement that a run with modules of these `roles` could never fill."""
        for role in self.remote:
            if role not in roles:
                raise InputError(f'This run has no module "{role}". {suggest(role, roles)}')
            if self.options.get(role):
                option = self.options[role][0].partition("=")[0]
                raise InputError(
                    f"Models are not sent over the link. Give {option} to the remote {role} module."
                )
        if self.remote and not self.listen:
            raise InputError("--remote needs --listen HOST:PORT and --keys DIR.")

    def join_command(self, *words: str) -> str:
        """Return the command line, beginning with some `words`, that joins this bench from afar."""
        address = Address.parse(str(self.listen))
        if address.host in EVERY_INTERFACE:
            address = Address(socket.gethostname(), address.port)
        options = ("--connect", str(address), "--keys", str(self.keys))
        return shlex.join(("evadebench", *words, *options))


@contextmanager
def _holding_back_interrupts() -> Iterator[None]:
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
    arguments: Sequence[str], token: str, output: int | IO[bytes] = STANDARD_ERROR
) -> Process:
    """Start a command of ours, which ends when this process does.

    Args:
        arguments: What follows "evadebench" on its command line.
        token: The secret with which it joins a bench.
        output: The file or descriptor for all that it prints. The default leaves --json whole.
    """
    # OpenCV points Qt at its own plugins through these, which would break a console.
    inherited = {
        key: value
        for key, value in os.environ.items()
        if not (key.startswith("QT_") and "cv2" in value)
    }
    with _holding_back_interrupts():
        return subprocess.Popen(
            (sys.executable, "-P", "-m", "evadebench", *arguments),  # -P: not the user's folder
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=CHILD_ENVIRONMENT | inherited | {TOKEN_VARIABLE: token},
        )


def start(port: Port, role: str, *arguments: str) -> Process:
    """Start a command of ours that connects to the bench.

    Args:
        port: What it connects to.
        role: What its token admits it as: a module's role, or "operator".
        arguments: What follows "evadebench" on its command line, apart from --connect.
    """
    return spawn((*arguments, "--connect", port.local_address), port.issue_token(role))


def is_alive(process: Process | None) -> bool:
    """Return whether there is a process, and it has not ended."""
    return process is not None and process.poll() is None


def stop(process: Process) -> None:
    """End a process that holds nothing worth saving."""
    with process:
        process.kill()


@contextmanager
def connect(
    roles: Sequence[str], placement: Placement, notify: Notify
) -> Iterator[tuple[NetworkLink, Port]]:
    """Open the port, start each module that is not remote, and say how to start the others.

    Args:
        roles: Those of the run's modules.
        placement: Which of them are remote, and where they connect.
        notify: Takes each line for the user.
    """
    placement.check(roles)
    # pyzmq looks for signals as it frees a message, where Python discards what is raised.
    with keeping_interrupts(), ExitStack() as stack:
        port = stack.enter_context(closing(Port(notify, placement.listen, placement.keys)))
        link = NetworkLink(port, notify)
        for role in roles:
            if role in placement.remote:
                link.expect(role)
                command = placement.join_command("module", role)
                notify(f"Waiting for the {role} module. On its machine, run: {command}")
            else:
                process = start(port, role, "module", role, *placement.options.get(role, ()))
                stack.callback(stop, process)
                link.expect(role, process)
        yield link, port
