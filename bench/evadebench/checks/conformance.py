"""`evadebench check-module`: hold anyone's module to docs/protocol.md."""

import math
from collections.abc import Iterator, Sequence

from evadebench.checks.finding import Finding
from evadebench.core.flight import Flight
from evadebench.links import launcher
from evadebench.links.link import Link
from evadebench.links.local import LocalLink
from evadebench.links.placement import Placement
from evadebench.progress import tell
from evadebench.replay.differences import EXACT, mismatches
from evadebench_configs.support.errors import EvadebenchError
from evadebench_decision.scenarios import load_scenario
from evadebench_proto.bench_pb2 import Setup
from evadebench_proto.interruption import heeding_interrupts
from evadebench_proto.journal_pb2 import Member
from evadebench_proto.module import Packet

ANSWER_LIMIT = 10.0  # [s]
SIZES = ((256, 256), (320, 200))  # [pixels]; the sensor's width and height in each run
REPEATED_EVERY = 7  # One in so many of a scene's or a detector's requests is sent again.


class _Examined(Link):
    """One module over the network, the others here, and a note of all that the one was asked."""

    def __init__(self, role: str, remote: Link) -> None:
        self._role = role
        self._remote = remote
        self._local = LocalLink()
        self.exchanges: list[tuple[Packet, Packet]] = []

    def prepare(self, roles: Sequence[str], setup: Setup, answer_limit: float) -> dict[str, Member]:
        others = [role for role in roles if role != self._role]
        members = self._local.prepare(others, setup, answer_limit)
        return members | self._remote.prepare([self._role], setup, answer_limit)

    def request(self, role: str, packet: Packet, deadline: float = math.inf) -> Packet | None:
        if role != self._role:
            return self._local.request(role, packet)
        reply = self._remote.request(role, packet)
        if reply:
            self.exchanges.append((packet, reply))
        return reply


def _examine(role: str, remote: Link, width: int, height: int) -> Iterator[Finding]:
    """Fly one run with a module, at one size of frame [pixels], and then repeat some requests."""
    sensor = {"width": width, "height": height}
    settings = {"policy": "timer", "sensor": sensor, "answer_limit": ANSWER_LIMIT}
    link = _Examined(role, remote)
    flight = Flight(link, "head-on", load_scenario("head-on", settings), seed=1)
    yield Finding(True, f"it answers a Setup for {width} x {height} with Ready")
    result = flight.fly()
    exchanges = link.exchanges
    yield Finding(True, f"it gives {len(exchanges)} valid answers, to the end of a run")
    if role == "decision":
        _, last_reply = exchanges[-1]
        names = flight.modules[role].layout.series
        described = len(names) == len(last_reply.envelope.world.series) and bool(result.digest)
        yield Finding(described, "its layout names each of its series, and its ending has a digest")
    else:
        in_step = all(request.tick == reply.tick for request, reply in exchanges)
        yield Finding(in_step, "each answer has its request's tick")
    if role == "scene":
        shapes = {reply.pixels.shape for _, reply in exchanges if reply.pixels is not None}
        yield Finding(shapes == {(height, width)}, "its frames have the sensor's size")

    remote.prepare([role], flight.setup, ANSWER_LIMIT)
    if role != "decision":  # That one has state, so it is asked in order. The others must not care.
        exchanges = exchanges[::-REPEATED_EVERY]
    repeats = all(_answers_alike(remote, role, request, reply) for request, reply in exchanges)
    yield Finding(repeats, "after the same Setup, the same requests get the same answers")


def _answers_alike(remote: Link, role: str, request: Packet, earlier_reply: Packet) -> bool:
    reply = remote.request(role, request)
    return reply is not None and not any(mismatches(earlier_reply, reply, EXACT))


def check_conformance(role: str, placement: Placement) -> Iterator[Finding]:
    """Wait for a module, fly two runs with it, and yield each finding.

    Args:
        role: The module's: "decision", "scene" or "detector".
        placement: Where it will connect.
    """
    with launcher.connect([role], placement, tell) as (remote, _):
        try:
            with heeding_interrupts():
                for width, height in SIZES:
                    yield from _examine(role, remote, width, height)
        except EvadebenchError as error:
            yield Finding(False, str(error))
            return
        yield Finding(
            not remote.dropped_replies, "each reply has its request's number, and comes once"
        )
