"""`evadebench doctor`: is this installation whole, and can it keep up with a bench?"""

import importlib.util
import platform
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import zmq

from evadebench.checks.finding import Finding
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

PATIENCE = 5.0  # [s] for a bench to answer
POLL_MS = 20
ECHOES = 21  # of each size, whose median is taken
SMALL_MESSAGE = 200  # [bytes]; about that of any message but a frame
_EXTRAS = {"train": "ultralytics", "console": "pyqtgraph", "cluster": "distributed"}


def check_installation() -> Iterator[Finding]:
    """Fly each engagement through real processes, which also compiles all that they need."""
    extras = [name for name, package in _EXTRAS.items() if importlib.util.find_spec(package)]
    yield Finding(
        True,
        f"evadebench {this_version()}, protocol {PROTOCOL_VERSION}, Python "
        f"{platform.python_version()}, {this_platform()}; extras: {', '.join(extras) or 'none'}",
    )
    has_curve = zmq.has("curve")
    verb = "has" if has_curve else "lacks"
    yield Finding(has_curve, f"ZeroMQ {zmq.zmq_version()} {verb} CURVE, for keys")
    for engagement in engagement_names():
        yield _check_flight(engagement)


def _check_flight(engagement: str) -> Finding:
    name = engagement  # until it has loaded, and named its scenario
    try:
        name = find_engagement(engagement).default_scenario
        with heeding_interrupts():
            result = run(name)
    except (EvadebenchError, ImportError) as error:
        return Finding(False, f"{name} does not fly: {error}")
    times = ", ".join(f"{role} {result.latency_ms[role]['p50']:.2f} ms" for role in result.modules)
    return Finding(True, f"{name} flies over loopback: {times} a tick")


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


def _round_trip(client: Client, size: int) -> float:
    """Return the median time [s] that so many bytes take to the bench and back."""
    return statistics.median(_echo(client, size)[0] for _ in range(ECHOES))


def _role_with_key(keys: Path | None) -> str:
    """Return a role whose secret key is in a folder. Without one, joining says what is missing."""
    for role in CLIENTS:
        if keys and (keys / f"{role}.secret").exists():
            return role
    return CLIENTS[0]


def check_link(
    address: str, keys: Path | None, scenario: Scenario, pace: float
) -> Iterator[Finding]:
    """Test reach, keys, versions, and whether the link alone leaves time for a tick.

    Args:
        address: The HOST:PORT of a bench that is listening.
        keys: The folder with any role's secret key and the bench's public one.
        scenario: Gives the length of a tick and the size of a frame.
        pace: The simulated seconds for each second of wall time that the link must keep up with.
    """
    role = _role_with_key(keys)
    sensor = scenario.camera if scenario.uses_images else None
    size = sensor.width * sensor.height if sensor else SMALL_MESSAGE  # [bytes]
    try:
        with heeding_interrupts(), closing(Client(role, address, keys)) as client:
            _, reply = _echo(client, 0)
            yield Finding(True, f"the bench at {address} answers, and accepts {role}.secret")
            yield Finding(
                reply.protocol == PROTOCOL_VERSION,
                f"it is evadebench {reply.version!r:.40} with protocol {reply.protocol}; "
                f"this has protocol {PROTOCOL_VERSION}",
            )
            small_trip = _round_trip(client, SMALL_MESSAGE)
            frame_trip = _round_trip(client, size)
    except (InputError, wire.BadMessage) as error:
        yield Finding(False, str(error))
        return
    needed = small_trip
    rate = ""
    if sensor:
        # With every module remote, a frame crosses twice, and the small messages four times.
        needed = frame_trip + 2 * small_trip
        bits = 2 * 8 * size  # there and back
        rate = f", frames {bits / frame_trip / 1e6:.0f} Mbit/s"
    budget = scenario.tick / pace
    yield Finding(
        needed < budget,
        f"round trip {1000 * small_trip:.2f} ms{rate}: with all modules this far, the link takes "
        f"{1000 * needed:.1f} ms of a tick's {1000 * budget:.3g} ms",
    )
