"""What the loop needs of a link."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence

from evadebench_configs.support.errors import BenchError, InputError
from evadebench_proto.bench_pb2 import Setup
from evadebench_proto.journal_pb2 import Member
from evadebench_proto.module import Packet


class ModuleFault(BenchError):
    """A module failed. The loop, which knows the tick, adds it to the message.

    Args:
        who: The subject of the message, such as "The scene module on lab-2".
        what: What it did, such as "stopped answering".
        detail: More about that, if there is any.
    """

    def __init__(self, who: str, what: str, detail: str = "") -> None:
        self.who = who
        self.what = what
        self.detail = detail
        self.when = ""  # a phrase such as " at tick 3"
        super().__init__()

    def __str__(self) -> str:
        sentence = f"{self.who} {self.what}{self.when}"
        if self.detail:
            sentence += f": {self.detail.rstrip('.')}"
        return f"{sentence}."


class ModuleLost(ModuleFault):
    """A module is not there to answer.

    Attributes:
        role: The module's.
        hung: Whether it is still there, but silent.
        is_final: Whether it is of no use to start it again, or to wait for it.
    """

    role = ""
    hung = False
    is_final = False


class OtherVersion(InputError):
    """A module is of an evadebench that this one cannot work with."""


def unless_failed(who: str, reply: Packet) -> Packet:
    """Return a `reply`, or raise the failure that it reports, naming `who` sent it."""
    if not reply.envelope.HasField("failure"):
        return reply
    failure = reply.envelope.failure
    if not failure.bad_input:
        raise ModuleFault(who, "failed", failure.message)
    if failure.message.startswith("The set-up: "):  # The bench has accepted that scenario.
        first_fault, _, _ = failure.message.partition("\n")
        raise OtherVersion(
            f"{who} is of another evadebench version, and cannot read this one's scenario. "
            f"Install the same version on every machine.\n{first_fault}"
        )
    raise InputError(failure.message)


class Link(ABC):
    """Carries requests to modules, and brings back their replies."""

    dropped_replies = 0  # that came for an old tick or an old run

    @abstractmethod
    def prepare(self, roles: Sequence[str], setup: Setup, answer_limit: float) -> dict[str, Member]:
        """Make modules ready for a run, and return who each is, by its role.

        Args:
            roles: Which modules: any of "decision", "scene" and "detector".
            setup: The scenario and seed that each is sent.
            answer_limit: The wall time [s] that a module may take over a request, or stay away.
        """

    @abstractmethod
    def request(self, role: str, packet: Packet, deadline: float = math.inf) -> Packet | None:
        """Return a module's reply, or nothing if the deadline passes first.

        A module that is still at work on such a request is not sent the next. Its late reply is
        returned in that one's place, so that a slow module gives old answers, and not none.

        Args:
            role: Which of the prepared modules to ask.
            packet: The request.
            deadline: When to stop waiting [s], on the clock of `time.perf_counter`.
        """

    def is_behind(self, role: str) -> bool:
        """Return whether the module of a `role` is away, or at work on an earlier request."""
        return False

    def idle(self, seconds: float) -> None:
        """Let so many `seconds` of wall time pass."""
        time.sleep(seconds)
