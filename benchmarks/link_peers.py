"""The peers of `link.py`: a tick through three trivial processes in dora-rs, HELICS and mosaik."""

import base64
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timers import Stamps, child, free_port, printed_seconds
from evadebench_proto.module import ROLES
from tests.namespaces import ADDRESSES, inside

TICKS = 1000
SMALL = bytes(200)
LOOPBACK = "127.0.0.1"


def dora_node(number, size, result):
    import numpy as np
    import pyarrow
    from dora import Node

    node = Node()
    data = os.urandom(int(size)) if number == "1" else SMALL
    payload = pyarrow.array(np.frombuffer(data, np.uint8))
    stamps = Stamps()
    if number == "0":
        node.send_output("made", payload)
    for event in node:
        if event["type"] != "INPUT":
            return
        assert number != "2" or len(event["value"]) == int(size)
        stamps.tick()
        if number == "0" and len(stamps) == TICKS:
            Path(result).write_text(str(stamps.median()))
            return
        node.send_output("made", payload)


def dora_timer(size):
    """It looks for peers by multicast, so it gets a network namespace with loopback alone.

    That needs root. In a user's namespace it cannot lock its shared memory, and is far slower.
    """
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "seconds")
        nodes = [
            {
                "id": f"module{number}",
                "path": sys.executable,
                "args": f"-m {__name__} dora {number} {size} {result}",
                "inputs": {"given": f"module{(number - 1) % 3}/made"},
                "outputs": ["made"],
            }
            for number in range(3)
        ]
        Path(folder, "ring.yml").write_text(json.dumps({"nodes": nodes}))
        programs = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
        packages = os.pathsep.join((str(Path.cwd()), os.environ.get("PYTHONPATH", "")))
        script = "ip link set lo up && exec dora run ring.yml"
        subprocess.run(
            ("unshare", "--net", "sh", "-c", script),
            cwd=folder,
            env=os.environ | {"PATH": programs, "PYTHONPATH": packages},
            capture_output=True,
            timeout=120,
            check=True,
        )
        return float(result.read_text())


def helics_federate(number, size, broker, port, own):
    """Each steps with period 3 at its own offset, so a tick costs each one time request."""
    import helics

    number = int(number)
    info = helics.helicsCreateFederateInfo()
    helics.helicsFederateInfoSetCoreTypeFromString(info, "zmq")
    init = f"--federates=1 --broker_address={broker} --brokerport={port} --local_interface={own}"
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


def helics_broker(address, port):
    import helics

    options = f"-f 3 --loglevel=error --local_interface={address} --port={port}"
    helics.helicsBrokerWaitForDisconnect(helics.helicsCreateBroker("zmq", "", options), 120_000)


def helics_timer(stack, size, apart=False):
    """If they are `apart`, the broker and each federate are in a namespace of their own."""
    port = free_port()

    def start(machine, *arguments):
        prefix = inside(machine) if apart else ()
        return child(stack, __name__, *arguments, prefix=prefix, stdout=subprocess.PIPE)

    addresses = ADDRESSES if apart else dict.fromkeys(ADDRESSES, LOOPBACK)
    start("bench", "broker", addresses["bench"], port)
    federates = [
        start(role, "helics", number, size, addresses["bench"], port, addresses[role])
        for number, role in enumerate(ROLES)
    ]
    seconds = [printed_seconds(federate) for federate in federates]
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
        str(n): {"cmd": f"%(python)s -m benchmarks.link_peers simulator {n} {size} %(addr)s"}
        for n in range(3)
    }
    with mosaik.World(
        commands, {"addr": ("127.0.0.1", 0)}, skip_greetings=True, configure_logging=False
    ) as world:
        first, second, third = (world.start(name).Module() for name in commands)
        world.connect(first, second, ("made", "given"))
        world.connect(second, third, ("made", "given"))
        world.connect(third, first, ("made", "given"), time_shifted=True, initial_data={"made": ""})
        world.run(until=TICKS // 10, print_progress=False)


def mosaik_timer(stack, size):
    return printed_seconds(child(stack, __name__, "mosaik", size, stdout=subprocess.PIPE))


if __name__ == "__main__":
    parts = {
        "dora": dora_node,
        "broker": helics_broker,
        "helics": helics_federate,
        "mosaik": mosaik_world,
    }
    if sys.argv[1] == "simulator":
        mosaik_simulator(*sys.argv[2:4])
    else:
        parts[sys.argv[1]](*sys.argv[2:])
