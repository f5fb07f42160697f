"""`evadebench doctor`: is this installation whole, and can it keep up with a bench?"""

import importlib.util
import platform
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import zmq

from evadebench.links.clock import ListeningClock
from evadebench.running import run
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import EvadebenchError, InputError
from evadebench_decision.registry import engagement_names, find_engagement
from evadebench_proto import wire
from evadebench_proto.bench_pb2 import PROTOCOL_VERSION, Envelope, Probe
from evadebench_proto.client import Client
from evadebench_proto.interruption import heeding_interrupts
from evadebench_proto.keys import CLIENTS
from evadebench_proto.module import Packet, this_platform, this_version

Finding = tuple[bool, str]
PATIENCE = 5.0  # [s] for a bench to answer
POLL_MS = 20
_EXTRAS = {"train": "ultralytics", "console": "pyqtgraph", "cluster": "distributed"}


def check_installation() -> Iterator[Finding]:
    """Fly each engagement through real processes, which also compiles all that they need."""
    extras = [name for name, package in _EXTRAS.items() if importlib.util.find_spec(package)]
    yield (
        True,
        (
            f"evadebench {this_version()}, protocol {PROTOCOL_VERSION}, Python "
            f"{platform.python_version()}, {this_platform()}; extras: {', '.join(extras) or 'none'}"
        ),
    )
    has_curve = zmq.has("curve")
    yield has_curve, f"ZeroMQ {zmq.zmq_version()} {'has' if has_curve else 'lacks'} CURVE, for keys"
    for name in engagement_names():
        try:
            name = find_engagement(name).default_scenario
            with heeding_interrupts():
                result = run(name)
        except (EvadebenchError, ImportError) as error:
            yield False, f"{name} does not fly: {error}"
        else:
            times = ", ".join(
                f"{role} {result.latency_ms[role]['p50']:.2f} ms" for role in result.modules
            )
            yield True, f"{name} flies over loopback: {times} a tick"


def _wait_for(client: Client, has_happened: Callable[[], bool]) -> None:
    """Wait for the bench to do something, or say that it does not answer."""
    clock = ListeningClock()
    while not has_happened():
        if clock.now() > PATIENCE:
            raise InputError(
                f"No bench answers at {client.address}. Start one there with --listen and "
                "--remote, and check the firewall."
            )
        client.socket.poll(POLL_MS)
        client.check()


def _echo(client: Client, size: int) -> tuple[float, Probe]:
    """Return how long [s] so many bytes take to the bench and back, and the bench's reply."""
    _wait_for(client, lambda: client.connected)
    probe = Packet(Envelope(probe=Probe(payload=bytes(size))))
    started = time.perf_counter()
    client.send(probe)
    _wait_for(client, lambda: bool(client.socket.poll(POLL_MS)))
    frames = wire.receive(client.socket)
    return time.perf_counter() - started, wire.decode(frames).envelope.probe


def check_link(
    address: str, keys: Path | None, scenario: Scenario, pace: float
) -> Iterator[Finding]:
    """Test reach, keys, versions, and whether the link alone leaves time for a tick."""
    role = next((one for one in CLIENTS if keys and (keys / f"{one}.secret").exists()), CLIENTS[0])
    sensor = scenario.camera if scenario.uses_images else None
    try:
        with heeding_interrupts(), closing(Client(role, address, keys)) as client:
            reply = _echo(client, 0)[1]
            yield True, f"the bench at {address} answers, and accepts {role}.secret"
            yield (
                reply.protocol == PROTOCOL_VERSION,
                (
                    f"it is evadebench {reply.version!r:.40} with protocol {reply.protocol}; "
                    f"this has protocol {PROTOCOL_VERSION}"
                ),
            )
            size = sensor.width * sensor.height if sensor else 200
            small, large = (
                statistics.median(_echo(client, one)[0] for _ in range(21)) for one in (200, size)
            )
    except (InputError, wire.BadMessage) as error:
        yield False, str(error)
        return
    # With every module remote, a frame crosses twice, and the small messages four times.
    needed, budget = (large + 2 * small if sensor else small), scenario.tick / pace
    rate = f", frames {16 * size / large / 1e6:.0f} Mbit/s" if sensor else ""
    yield (
        needed < budget,
        (
            f"round trip {1000 * small:.2f} ms{rate}: with all modules this far, the link takes "
            f"{1000 * needed:.1f} ms of a tick's {1000 * budget:.3g} ms"
        ),
    )
