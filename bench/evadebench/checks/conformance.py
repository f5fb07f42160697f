"""`evadebench check-module`: hold anyone's module to docs/protocol.md."""

import math
from collections.abc import Iterator, Sequence

from evadebench.core.flight import Flight
from evadebench.links import launcher
from evadebench.links.link import Link
from evadebench.links.local import LocalLink
from evadebench.progress import tell
from evadebench.replay.differences import EXACT, mismatches
from evadebench_configs.support.errors import EvadebenchError
from evadebench_decision.scenarios import load_scenario
from evadebench_proto.bench_pb2 import Setup
from evadebench_proto.interruption import heeding_interrupts
from evadebench_proto.journal_pb2 import Member
from evadebench_proto.module import EXCHANGES, Packet

ANSWER_LIMIT = 10.0  # [s]
SIZES = ((256, 256), (320, 200))


class _Examined(Link):
    """One module over the network, the others here, and a note of all that the one was asked."""

    def __init__(self, role: str, remote: Link) -> None:
        self._role, self._remote, self._local = role, remote, LocalLink()
        self.exchanges: list[tuple[Packet, Packet]] = []

    def prepare(self, roles: Sequence[str], setup: Setup, answer_limit: float) -> dict[str, Member]:
        others = [role for role in roles if role != self._role]
        members = self._local.prepare(others, setup, answer_limit)
        return members | self._remote.prepare([self._role], setup, answer_limit)

    def request(self, role: str, packet: Packet, deadline: float = math.inf) -> Packet | None:
        reply = (self._remote if role == self._role else self._local).request(role, packet)
        if reply and role == self._role:
            self.exchanges.append((packet, reply))
        return reply


def _examine(role: str, remote: Link, width: int, height: int) -> Iterator[tuple[bool, str]]:
    sensor = {"width": width, "height": height}
    settings = {"policy": "timer", "sensor": sensor, "answer_limit": ANSWER_LIMIT}
    link = _Examined(role, remote)
    flight = Flight(link, "head-on", load_scenario("head-on", settings), seed=1)
    yield True, f"it answers a Setup for {width} x {height} with Ready"
    result = flight.fly()
    yield True, f"it gives {len(link.exchanges)} valid answers, to the end of a run"
    asked, answered = EXCHANGES[role]
    if role == "decision":
        world = link.exchanges[-1][1].envelope.world
        series = flight.modules[role].layout.series
        described = len(series) == len(world.series) and bool(result.digest)
        yield described, "its layout names each of its series, and its ending has a digest"
    else:
        ticks = (
            (getattr(q.envelope, asked).tick, getattr(a.envelope, answered).tick)
            for q, a in link.exchanges
        )
        yield all(given == got for given, got in ticks), "each answer has its request's tick"
    if role == "scene":
        shapes = {reply.pixels.shape for _, reply in link.exchanges if reply.pixels is not None}
        yield shapes == {(height, width)}, "its frames have the sensor's size"

    # The decision module has state, so it is asked in order. The others must not care.
    remote.prepare([role], flight.setup, ANSWER_LIMIT)
    again = link.exchanges if role == "decision" else link.exchanges[::-7]
    same = all(
        (now := remote.request(role, request)) and not any(mismatches(reply, now, EXACT))
        for request, reply in again
    )
    yield same, "after the same Setup, the same requests get the same answers"


def check_conformance(role: str, placement: launcher.Placement) -> Iterator[tuple[bool, str]]:
    """Wait for a module, fly two runs with it, and yield each finding."""
    with launcher.connect([role], placement, tell) as (remote, _):
        try:
            with heeding_interrupts():
                for size in SIZES:
                    yield from _examine(role, remote, *size)
        except EvadebenchError as error:
            yield False, str(error)
            return
        yield not remote.dropped_replies, "each reply has its request's number, and comes once"
