"""One tick through three trivial modules in their own processes: ours, HELICS and mosaik.

In each, the second module sends a payload to the third, and the other messages are small.
"""

import base64
import os
import statistics
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import numpy as np

from benchmarks.timers import child, free_port
from evadebench.core.loop import Loop
from evadebench.core.tick import Watcher
from evadebench.links.network import NetworkLink
from evadebench.links.port import Port
from evadebench.links.processes import OwnProcess
from evadebench_decision.scenarios import load_scenario
from evadebench_proto import host
from evadebench_proto.bench_pb2 import Body, Envelope, Ready, Recognition, Setup, WorldState
from evadebench_proto.client import TOKEN_VARIABLE
from evadebench_proto.module import ROLES, Packet

TICKS = 400
SMALL = bytes(200)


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


class Stamps(Watcher, list):
    def tick(self, _=None):
        self.append(time.perf_counter())

    def median(self):
        return statistics.median(np.diff(self)[len(self) // 10 :])


def ours(stack, size):
    port = stack.enter_context(closing(Port(print)))
    link = NetworkLink(port, print)
    scenario = load_scenario("head-on")
    for role in ROLES:
        environment = os.environ | {TOKEN_VARIABLE: port.issue_token(role)}
        arguments = (__name__, "ours", role, size, port.local_address)
        process = child(stack, *arguments, env=environment, stdin=subprocess.PIPE)
        link.expect(role, partial(OwnProcess, process))

    def timer():
        link.prepare(ROLES, Setup(), 60)
        Loop(link, scenario, 0, [stamps := Stamps()]).fly()
        return stamps.median()

    return timer


def serve_ours(role, size, address):
    host.serve(Trivial(role, int(size)), role, address, None, host.take_token(), lambda _: None)


def helics_federate(number, size, port):
    """Each steps with period 3 at its own offset, so a tick costs each one time request."""
    import helics

    number = int(number)
    info = helics.helicsCreateFederateInfo()
    helics.helicsFederateInfoSetCoreTypeFromString(info, "zmq")
    init = (
        f"--federates=1 --broker_address=127.0.0.1 --brokerport={port} --local_interface=127.0.0.1"
    )
    helics.helicsFederateInfoSetCoreInitString(info, init)
    helics.helicsFederateInfoSetIntegerProperty(info, helics.HELICS_PROPERTY_INT_LOG_LEVEL, 0)
    helics.helicsFederateInfoSetTimeProperty(info, helics.HELICS_PROPERTY_TIME_PERIOD, 3)
    helics.helicsFederateInfoSetTimeProperty(info, helics.HELICS_PROPERTY_TIME_OFFSET, number + 1)
    helics.helicsFederateInfoSetFlagOption(info, helics.HELICS_FLAG_UNINTERRUPTIBLE, True)
    federate = helics.helicsCreateValueFederate(f"module{number}", info)
    out = helics.helicsFederateRegisterGlobalTypePublication(federate, f"from{number}", "bytes")
    source = helics.helicsFederateRegisterSubscription(federate, f"from{(number - 1) % 3}")
    payload = os.urandom(int(size)) if number == 1 else SMALL
    stamps = Stamps()
    helics.helicsFederateEnterExecutingMode(federate)
    for tick in range(TICKS):
        helics.helicsFederateRequestTime(federate, 3 * tick + number + 1)
        got = helics.helicsInputGetBytes(source)
        assert number != 2 or len(got) == int(size)
        helics.helicsPublicationPublishBytes(out, payload)
        stamps.tick()
    helics.helicsFederateDisconnect(federate)
    print(stamps.median())


def helics_timer(stack, size):
    import helics

    port = free_port()
    broker = helics.helicsCreateBroker(
        "zmq", "", f"-f 3 --loglevel=error --local_interface=127.0.0.1 --port={port}"
    )
    federates = [
        child(stack, __name__, "helics", n, size, port, stdout=subprocess.PIPE) for n in range(3)
    ]
    seconds = [float(one.communicate(timeout=120)[0]) for one in federates]
    helics.helicsBrokerWaitForDisconnect(broker, 5000)
    return seconds[0]


def mosaik_simulator(number, size):
    import mosaik_api_v3

    # Its messages are JSON, so bytes travel as text. The encoding is not timed.
    payload = base64.b64encode(os.urandom(int(size)) if number == "1" else SMALL).decode()
    models = {"Module": {"public": True, "params": [], "attrs": ["given", "made"]}}

    class Simulator(mosaik_api_v3.Simulator):
        def __init__(self):
            super().__init__({"type": "time-based", "models": models})
            self.stamps = Stamps()

        def create(self, num, model):
            return [{"eid": "module", "type": model}]

        def step(self, time, inputs, max_advance):
            self.stamps.tick()
            return time + 1

        def get_data(self, outputs):
            return {"module": {"made": payload}}

        def finalize(self):
            if number == "0":
                print(self.stamps.median(), flush=True)

    del sys.argv[1:4]
    mosaik_api_v3.start_simulation(Simulator(), configure_logging=False)


def mosaik_world(size):
    import mosaik

    commands = {
        str(n): {"cmd": f"%(python)s -m benchmarks.link simulator {n} {size} %(addr)s"}
        for n in range(3)
    }
    with mosaik.World(
        commands, {"addr": ("127.0.0.1", 0)}, skip_greetings=True, configure_logging=False
    ) as world:
        first, second, third = (world.start(name).Module() for name in commands)
        world.connect(first, second, ("made", "given"))
        world.connect(second, third, ("made", "given"))
        world.connect(third, first, ("made", "given"), time_shifted=True, initial_data={"made": ""})
        world.run(until=TICKS // 4, print_progress=False)


def mosaik_timer(stack, size):
    return float(
        child(stack, __name__, "mosaik", size, stdout=subprocess.PIPE).communicate(timeout=120)[0]
    )


def timers(size, stack):
    peers = {
        "HELICS": partial(helics_timer, stack, size),
        "mosaik": partial(mosaik_timer, stack, size),
    }
    return {"ours": ours(stack, size), **peers}


ROWS = {
    "link-frame": (partial(timers, 640 * 512 * 2), 3, 5, 5),
    "link-small": (partial(timers, 200), 1.5, 2, 5),
}

if __name__ == "__main__":
    parts = {"ours": serve_ours, "helics": helics_federate, "mosaik": mosaik_world}
    if sys.argv[1] == "simulator":
        mosaik_simulator(*sys.argv[2:4])
    else:
        parts[sys.argv[1]](*sys.argv[2:])
