"""The bench's end of the line to a lab's machine: ssh, or any other prefix of a command."""

import re
import shlex
import subprocess
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from evadebench.links.handover import Order
from evadebench.links.link import OtherVersion
from evadebench.links.port import Notify
from evadebench.links.processes import (
    EVADEBENCH,
    ModuleProcess,
    describe_status,
    holding_back_interrupts,
)
from evadebench_configs.lab import Machine
from evadebench_configs.support.errors import BenchError, InputError, printable
from evadebench_proto.module import this_version

KEEPER = "lab-module"  # the command at the other end
GREETING = re.compile(r"evadebench (\d\S*)")  # its first line, which is what --version prints
GREETING_LIMIT = 15.0  # [s]
STOP_LIMIT = 3.0  # [s] for it to clear up
MOST_LINE_BYTES = 10_000
MOST_HELD_LINES = 4
NOT_FOUND = 127  # the exit status of a shell that lacks a command
# Nothing may ask for a password, and a machine that has gone is noticed within 45 s.
SSH = (
    *("ssh", "-T", "-oBatchMode=yes", "-oConnectTimeout=5"),
    *("-oServerAliveInterval=5", "-oServerAliveCountMax=9"),
)


def _command_line(machine: Machine | None, argument: str) -> list[str]:
    """Return the words that run evadebench with one argument on a machine, or on this one."""
    if machine is None:
        return [*EVADEBENCH, argument]
    if machine.ssh:  # A shell reads the command there.
        return [*SSH, *machine.ssh, f"{machine.command} {argument}"]
    return [*(machine.via or ()), *shlex.split(machine.command), argument]


class LabProcess(ModuleProcess):
    """A module under a keeper, which ends it when our line to it closes.

    Args:
        machine: Where to start it; None is here.
        order: What to start. It is sent only to this version of evadebench.
        notify: Takes each line that the module prints, under its name.
    """

    def __init__(self, machine: Machine | None, order: Order, notify: Notify) -> None:
        self.place = machine.place if machine else ""
        self._machine = machine
        self._role = order.role
        self._notify = notify
        self._version = ""  # that it greeted with
        self._is_sending = False
        self._is_stopped = False
        self._lines: deque[str] = deque(maxlen=MOST_HELD_LINES)  # the last that it printed
        words = _command_line(machine, KEEPER)
        try:
            with holding_back_interrupts():
                self._process = subprocess.Popen(
                    words,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,  # A kill of our whole group must leave it to clear up.
                )
        except OSError as error:
            raise BenchError(
                f'The {order.role} module did not start: "{printable(words[0])}" cannot be run on '
                f"this machine: {error.strerror}."
            ) from None
        self._listener = threading.Thread(target=self._listen, args=(order,), daemon=True)
        self._listener.start()

    def _listen(self, order: Order) -> None:
        """What comes before the greeting is held back, since it may be why none comes."""
        assert self._process.stdout
        with self._process.stdout as output:
            while data := output.readline(MOST_LINE_BYTES):
                line = printable(data.decode(errors="replace").rstrip().expandtabs())
                greeting = GREETING.fullmatch(line)
                if greeting and not self._version:
                    self._show(self._lines)
                    self._version = greeting[1]
                    self._send(order)
                elif line:
                    self._lines.append(line)
                    if self._version:
                        self._show([line])

    def _show(self, lines: Sequence[str]) -> None:
        if not self._is_stopped:
            for line in lines:
                self._notify(f"[{self._role}] {line}")

    def _send(self, order: Order) -> None:
        assert self._process.stdin
        if self._version != this_version():
            return
        self._is_sending = True
        with suppress(OSError, ValueError):  # It has ended, which `ending` reports.
            self._process.stdin.write(order.to_bytes())
            self._process.stdin.flush()
        self._is_sending = False

    def obstacle(self, waited: float) -> str | None:
        if self._version:
            self._check_version(self._version)
        elif waited > GREETING_LIMIT:
            return " ".join(
                (f"nothing came from evadebench for {GREETING_LIMIT:g} s.", *self._lines)
            )
        return None

    def _check_version(self, version: str) -> None:
        if version != this_version():
            raise OtherVersion(
                f"The {self._role} module on {self.place} is evadebench {version}, and the bench "
                f"{this_version()}. Install the same version on every machine."
            )

    def _ask_version(self) -> None:
        """Refuse by its version an evadebench that is too old to have a keeper."""
        with suppress(subprocess.TimeoutExpired):
            words = _command_line(self._machine, "--version")
            answer = subprocess.run(words, input=b"", capture_output=True, timeout=GREETING_LIMIT)
            if greeting := GREETING.search(answer.stdout.decode(errors="replace")):
                self._check_version(printable(greeting[1]))

    def ending(self, patience: float = 0.0) -> str | None:
        try:
            status = self._process.wait(patience)
        except subprocess.TimeoutExpired:
            return None
        self._listener.join(STOP_LIMIT)
        how = describe_status(status)
        if self._version:
            self._check_version(self._version)
            has_said_why = status in (InputError.exit_status, BenchError.exit_status)
            if has_said_why and self._lines:
                return self._lines[-1]
            return f"its connection ended ({how})"
        if status == InputError.exit_status:
            self._ask_version()
        reason = " ".join(self._lines).rstrip(".") or how
        if status == NOT_FOUND:
            reason += '. Give its path there as the lab\'s "command"'
        return reason

    def stop(self) -> None:
        assert self._process.stdin
        self._is_stopped = True
        if self._version and not self._is_sending:
            with suppress(OSError, subprocess.TimeoutExpired):
                self._process.stdin.close()
                self._process.wait(STOP_LIMIT)
        self._process.kill()
        self._process.wait()
        if not self._is_sending:
            with suppress(OSError):
                self._process.stdin.close()
