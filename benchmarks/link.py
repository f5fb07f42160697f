"""One tick through three trivial modules in their own processes, beside `link_peers.py`.

In each, the second module sends a payload to the third, and the other messages are small.
"""

import argparse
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
from evadebench.links.launcher import start_here
from evadebench.links.network import NetworkLink
from evadebench.links.port import Port
from evadebench_decision.scenarios import load_scenario
from evadebench_proto import host
from evadebench_proto.bench_pb2 import Body, Envelope, Ready, Recognition, Setup, WorldState
from evadebench_proto.keys import make_keys
from evadebench_proto.module import ROLES, Packet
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


def serve(role, size, address, keys):
    host.serve(Trivial(role, size), role, address, keys, host.take_token(), lambda _: None)


def median_tick(link):
    link.prepare(ROLES, Setup(), 60)
    stamps = Stamps()
    Loop(link, load_scenario("head-on"), 0, [stamps]).fly()
    return stamps.median()


def on_one_machine(size, stack):
    """Our modules are started as the bench starts its own."""
    port = stack.enter_context(closing(Port(print)))
    link = stack.enter_context(closing(NetworkLink(port, print)))
    program = (sys.executable, "-m", __name__)
    for role in ROLES:
        link.expect(role, partial(start_here, port, role, role, f"--size={size}", program=program))
    return {
        "ours": partial(median_tick, link),
        "dora-rs": partial(dora_timer, size),
        "HELICS": partial(helics_timer, stack, size),
        "mosaik": partial(mosaik_timer, stack, size),
    }


def keyed_bench(keys):
    with closing(Port(lambda _: None, KEYED_ADDRESS, keys)) as port:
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
        options = (f"--size={FRAME}", f"--connect={KEYED_ADDRESS}", f"--keys={keys}")
        child(stack, __name__, role, *options, prefix=inside(role))

    def ours():
        options = {"prefix": inside("bench"), "stdout": subprocess.PIPE}
        return printed_seconds(child(stack, __name__, "bench", f"--keys={keys}", **options))

    return {"ours": ours, "HELICS": partial(helics_timer, stack, FRAME, apart=True)}


ROWS = {
    "link-frame": (partial(on_one_machine, FRAME), 1.1, 2, 5),
    "link-small": (partial(on_one_machine, 200), 1.2, 2, 5),
    "link-keyed": (on_four_machines, 1.5, 3, 3),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("role")
    parser.add_argument("--size", type=int)
    parser.add_argument("--connect")
    parser.add_argument("--keys", type=Path)
    given = parser.parse_args()
    if given.role == "bench":
        keyed_bench(given.keys)
    else:
        serve(given.role, given.size, given.connect, given.keys)
