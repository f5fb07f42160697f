"""One tick through three trivial modules in their own processes, beside `link_peers.py`.

In each, the second module sends a payload to the third, and the other messages are small.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.link_peers import TICKS, dora_timer, helics_timer, mosaik_timer
from benchmarks.timers import Stamps, child, printed_seconds
from evadebench.core.loop import Loop
from evadebench.links.network import NetworkLink
from evadebench.links.port import Port
from evadebench.links.processes import CHILD_ENVIRONMENT, OwnProcess
from evadebench_decision.scenarios import load_scenario
from evadebench_proto import host
from evadebench_proto.bench_pb2 import Body, Envelope, Ready, Recognition, Setup, WorldState
from evadebench_proto.client import TOKEN_VARIABLE
from evadebench_proto.keys import make_keys
from evadebench_proto.module import ROLES, Packet
from evadebench_proto.shared_pixels import PIXELS_VARIABLE
from tests.namespaces import BENCH, inside, namespaces

FRAME = 640 * 512 * 2  # [bytes]
KEYED_ADDRESS = f"{BENCH}:7400"


class Trivial:
    def __init__(self, role, size):
        self.role = role
        self.pixels = np.random.default_rng(0).integers(256, size=(1, size), dtype=np.uint8)

    def prepare(self, setup):
        return Ready()

    def step(self, request):
        if self.role == "scene":
            return Packet.of_frame(request.envelope.world.tick, self.pixels)
        if self.role == "detector":
            return Packet(Envelope(recognition=Recognition(tick=request.envelope.frame.tick)))
        world = WorldState(tick=request.envelope.advance.until, bodies=[Body(), Body()])
        if world.tick == TICKS:
            world.ending.outcome = "timeout"
        return Packet(Envelope(world=world))


def serve(role, size, address, keys=None):
    host.serve(
        Trivial(role, int(size)),
        role,
        address,
        keys and Path(keys),
        host.take_token(),
        lambda _: None,
    )


def median_tick(link):
    link.prepare(ROLES, Setup(), 60)
    stamps = Stamps()
    Loop(link, load_scenario("head-on"), 0, [stamps]).fly()
    return stamps.median()


def on_one_machine(size, stack):
    """Our modules are started as the bench starts its own."""
    port = stack.enter_context(closing(Port(print)))
    link = NetworkLink(port, print)
    shared = port.shared_pixels
    for role in ROLES:
        given = {TOKEN_VARIABLE: port.issue_token(role), PIXELS_VARIABLE: str(shared.descriptor)}
        options = {"env": CHILD_ENVIRONMENT | os.environ | given, "pass_fds": [shared.descriptor]}
        arguments = (__name__, "module", role, size, port.local_address)
        process = child(stack, *arguments, stdin=subprocess.PIPE, **options)
        link.expect(role, partial(OwnProcess, process, shared))
    return {
        "ours": partial(median_tick, link),
        "dora-rs": partial(dora_timer, size),
        "HELICS": partial(helics_timer, stack, size),
        "mosaik": partial(mosaik_timer, stack, size),
    }


def keyed_bench(keys):
    with closing(Port(lambda _: None, KEYED_ADDRESS, Path(keys))) as port:
        link = NetworkLink(port, lambda _: None)
        for role in ROLES:
            link.expect(role)
        print(median_tick(link))


def on_four_machines(stack):
    """Ours is encrypted. HELICS, as PyPI has it, is built without encryption."""
    stack.enter_context(namespaces())
    keys = Path(stack.enter_context(tempfile.TemporaryDirectory()), "keys")
    make_keys(keys)
    for role in ROLES:
        child(stack, __name__, "module", role, FRAME, KEYED_ADDRESS, keys, prefix=inside(role))

    def ours():
        options = {"prefix": inside("bench"), "stdout": subprocess.PIPE}
        return printed_seconds(child(stack, __name__, "bench", keys, **options))

    return {"ours": ours, "HELICS": partial(helics_timer, stack, FRAME, apart=True)}


ROWS = {
    "link-frame": (partial(on_one_machine, FRAME), 1.1, 2, 5),
    "link-small": (partial(on_one_machine, 200), 1.2, 2, 5),
    "link-keyed": (on_four_machines, 1.5, 3, 3),
}

if __name__ == "__main__":
    {"module": serve, "bench": keyed_bench}[sys.argv[1]](*sys.argv[2:])
