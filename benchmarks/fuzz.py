"""Fuzz all that handles a message from the network: python -m benchmarks.fuzz -max_total_time=600

Any exception that escapes, a crash of compiled code or a hang is a finding.
"""

import sys
import tempfile
from pathlib import Path

import atheris
import zmq

with atheris.instrument_imports(include=["evadebench", "evadebench_proto", "evadebench_configs"]):
    from benchmarks.vision import flown
    from evadebench.console.bench_side.broadcast import Broadcast
    from evadebench.core.flight import Flight
    from evadebench.core.result import Tally
    from evadebench.core.tick import Tick
    from evadebench.core.trace import Trace
    from evadebench.links.network import NetworkLink
    from evadebench.links.port import Peer, Port
    from evadebench_decision.scenarios import load_scenario
    from evadebench_proto import wire
    from evadebench_proto.bench_pb2 import Advance, Envelope, Hello, Setup
    from evadebench_proto.journal_pb2 import ConsoleMessage, Order, TickReport, Watch
    from evadebench_proto.module import EXCHANGES, ROLES, Packet, answer

SIZE = 32
scenario = load_scenario("head-on", {"sensor": {"width": SIZE, "height": SIZE}, "policy": "timer"})
setup = Setup(scenario_json=scenario.model_dump_json())
link, ticks = flown(SIZE, SIZE, {"policy": "timer"})
header = Flight(link, "fuzz", scenario).header
port = Port(lambda _: None)
broadcast = Broadcast(network := NetworkLink(port, lambda _: None), port, header)
OPERATOR = Peer(b"nobody", "operator", "", 0)
PIXELS = bytes(SIZE * SIZE)


def handle(data):
    assert port.admit([zmq.Frame(b"stranger"), zmq.Frame(data)]) is None
    network.on_console(OPERATOR, data)
    broadcast.orders.events.clear()
    for frames in ([data], [data, PIXELS]):
        try:
            packet = wire.decode(frames)
        except wire.BadMessage:
            continue
        kind = packet.envelope.WhichOneof("body")
        for role in ROLES:
            if kind in ("setup", EXCHANGES[role][0]):
                if kind != "setup":
                    answer(link.modules[role], Packet(Envelope(setup=setup)))
                answer(link.modules[role], packet).envelope.SerializeToString()
        if kind == "world":
            tally = Tally(header)
            tick = Tick(packet.envelope.world, TickReport())
            tally.tick(tick)
            Trace(header).tick(tick)
            assert tally.result().verdict


def main():
    tick = next(tick for tick in ticks if tick.world.needs_recognition)
    release = '{"at": 0, "do": "release", "velocity": [0, -30, 0]}'
    seeds = (
        Envelope(hello=Hello(protocol=1, role="scene", token="guess", host="host")),
        Envelope(setup=setup),
        Envelope(setup=Setup(scenario_json=load_scenario("orbit").model_dump_json())),
        Envelope(advance=Advance(until=9, recognition=0.5, commands=[{"release": {"y": -30}}])),
        Envelope(world=tick.world),
        Envelope(
            world=link.request(
                "decision", Packet(Envelope(advance=Advance(until=1)))
            ).envelope.world
        ),
        Envelope(
            world={
                "bodies": [{}, {}],
                "ending": {"outcome": "hit", "figures": {"miss_distance_m": 1}},
            }
        ),
        tick.frame.envelope,
        Envelope(recognition=tick.recognition),
        ConsoleMessage(watch=Watch(orders=[Order(pace=2), Order(event_json=release)])),
    )
    with tempfile.TemporaryDirectory() as corpus:
        for number, message in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(message.SerializeToString())
        atheris.Setup([*sys.argv, "-timeout=30", corpus], handle)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
