"""A pause is not a death, a refusal for one run is not for good, and Ctrl-C always ends."""

import json
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress

import pytest
import zmq

import evadebench
from evadebench.checks import doctor
from evadebench.console.sources import live
from evadebench.links import launcher, processes
from evadebench.links.network import NetworkLink
from evadebench.links.placement import Placement
from evadebench.links.port import KEYED_QUEUE, Port
from evadebench.recording.recorder import Recorder
from evadebench_configs.support.errors import InputError
from evadebench_proto import host, wire
from evadebench_proto.bench_pb2 import Envelope, Ready, Setup
from evadebench_proto.client import Client
from evadebench_proto.keys import use_client_key
from evadebench_proto.module import ROLES, Packet
from support import wait_until


@pytest.fixture
def _ctrl_c():
    """A shell starts a background job with Ctrl-C ignored."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, usual)


def raw_socket(address, keys, role, **options):
    socket = wire.open_socket(zmq.DEALER)
    use_client_key(socket, keys, role)
    for name, value in options.items():
        setattr(socket, name, value)
    socket.connect(f"tcp://{address}")
    return socket


def test_a_suspended_bench_goes_on_to_the_same_digest(
    spawn, puppet, short, address, keys, digest, tmp_path
):
    recording = tmp_path / "run.mcap"
    bench = spawn(
        *("run", short, "--json", "--record", recording, "--set=answer_limit=1"),
        *("--listen", address, "--keys", keys, *(f"--remote={role}" for role in ROLES)),
    )
    reached = []
    suspended = []

    def late_at_tick_10(tick, reply):
        if tick == 10:
            reached.append(True)
            wait_until(lambda: suspended)
            time.sleep(0.3)
        return [reply]

    puppet("decision", late_at_tick_10)
    puppet("scene")
    puppet("detector")
    # A peer with heartbeats says 15 s worth of Hellos to the suspended bench, and hangs up.
    hello = Envelope(hello={"protocol": 1, "role": "watcher"}).SerializeToString()
    with raw_socket(address, keys, "watcher", heartbeat_ivl=20, heartbeat_timeout=60_000) as peer:
        peer.send(Envelope(probe={}).SerializeToString())
        assert peer.poll(120_000)
        wait_until(lambda: reached)
        bench.send_signal(signal.SIGSTOP)
        for _ in range(80):
            peer.send(hello)
            time.sleep(0.02)
    time.sleep(0.2)
    bench.send_signal(signal.SIGCONT)
    suspended.append(True)
    output, errors = bench.communicate(timeout=60)
    assert bench.returncode == 0, errors
    assert json.loads(output)["digest"] == digest


def test_time_spent_on_a_slow_disk_is_not_held_against_a_module(
    puppet, short, address, keys, tmp_path, monkeypatch
):
    real_tick = Recorder.tick
    asked = []
    written = []

    def slow_tick(recorder, tick):
        if asked and not written:
            time.sleep(1.5)
            written.append(True)
        real_tick(recorder, tick)

    def answer_after_the_disk(tick, reply):
        if not written:
            asked.append(True)
            wait_until(lambda: written)
            time.sleep(0.3)
        return [reply]

    monkeypatch.setattr(Recorder, "tick", slow_tick)
    puppet("decision")
    puppet("scene")
    puppet("detector", answer_after_the_disk)
    result = evadebench.run(
        short,
        settings={"on_deadline": "stale", "answer_limit": 1},
        pace=3,
        record=tmp_path / "run.mcap",
        listen=address,
        remote=ROLES,
        keys=keys,
    )
    assert written
    assert result.complete


def test_nothing_is_sent_to_pile_up_at_either_end_of_an_idle_link(address, keys):
    with closing(Port(print, address, keys)) as port:
        link = NetworkLink(port, print)
        link.expect("scene")
        with closing(Client("scene", address, keys)) as client, ThreadPoolExecutor() as pool:
            prepared = pool.submit(link.prepare, ["scene"], Setup(), 60)
            request = wire.decode(wait_until(client.receive)).envelope
            client.admitted = True
            client.send(Packet(Envelope(request=request.request, ready=Ready())))
            prepared.result(60)
            link.idle(0.4)
            assert client.receive() is None
            assert port.receive(0.2) is None


def test_a_flood_at_a_stalled_bench_is_held_back(address, keys):
    payload = bytes(256 << 10)
    with (
        closing(Port(print, address, keys)),
        raw_socket(address, keys, "watcher", sndhwm=1, sndtimeo=1000, immediate=1) as peer,
    ):
        wait_until(lambda: peer.poll(0, zmq.POLLOUT))
        sent = 0
        with suppress(zmq.Again):
            while sent < 4 * KEYED_QUEUE:
                peer.send(payload)
                sent += 1
    assert sent < 3 * KEYED_QUEUE  # TCP's own buffers hold some too.


def test_a_console_tells_a_silent_bench_from_a_lost_one(
    spawn, address, keys, recorded, monkeypatch
):
    monkeypatch.setattr(live, "SILENCE", 0.3)
    bench = spawn("replay", recorded[0], "--pace=0.01", "--listen", address, "--keys", keys)
    with closing(live.LiveSource(Client("watcher", address, keys))) as console:
        wait_until(lambda: console.poll() or console.tick)
        bench.send_signal(signal.SIGSTOP)
        wait_until(lambda: console.poll() or "is silent" in console.trouble)
        bench.send_signal(signal.SIGCONT)
        wait_until(lambda: console.poll() or not console.trouble)
        bench.kill()
        wait_until(lambda: console.poll() or "is lost" in console.trouble)


def test_a_slow_console_gets_the_result_before_the_bench_closes(address, keys):
    options = {"listen": address, "keys": keys, "wait_for_console": True}
    with (
        ThreadPoolExecutor() as pool,
        closing(live.LiveSource(Client("watcher", address, keys))) as console,
    ):
        run = pool.submit(evadebench.run, "orbit", policy="sogl", **options)
        while not run.done():
            console.poll()
            time.sleep(0.5)
        console.poll()
        assert console.result.digest == run.result().digest


class Stubborn:
    """A module that gets a Ctrl-C as it sets up, and catches it."""

    def prepare(self, setup):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        return Ready()


def test_a_module_waits_out_a_run_that_refuses_it_and_ends_when_refused_for_good(address, keys):
    said = []

    class Plain:
        def prepare(self, setup):
            return Ready(device="mine")

    def bench(starts_its_own):
        with closing(Port(print, address, keys)) as port:
            link = NetworkLink(port, print)
            link.expect("scene")
            if not starts_its_own:
                return link.prepare(["scene"], Setup(), 60)["scene"].ready.device
            port.issue_token("scene")
            wait_until(lambda: link.idle(0.05) or len(said) > 1)
            return link.idle(0.5)

    def refuse_for_good():
        with closing(Port(print, address, keys)) as port:
            port.refuse(port.admit(port.receive(30)), "it speaks protocol 1, and the bench 2.")
            wait([module], 30)  # A connection that closes takes along what has not been read.

    with ThreadPoolExecutor() as pool:
        module = pool.submit(host.serve, Plain(), "scene", address, keys, notify=said.append)
        try:
            bench(starts_its_own=True)
            assert not module.done()
            assert bench(starts_its_own=False) == "mine"
        finally:
            if not module.done():
                refuse_for_good()
        with pytest.raises(InputError, match="protocol 1, and the bench 2"):
            module.result(30)
    assert sum("that role is taken. Waiting" in line for line in said) == 1


@pytest.mark.usefixtures("_ctrl_c")
def test_a_module_ends_on_a_ctrl_c_that_its_model_catches(address, keys):
    with closing(Port(print, address, keys)) as port, ThreadPoolExecutor() as pool:

        def set_up():
            port.send(port.admit(port.receive(30)), Packet(Envelope(setup=Setup(seed=1))))

        pool.submit(set_up)
        with pytest.raises(KeyboardInterrupt):
            host.serve(Stubborn(), "scene", address, keys)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.usefixtures("_ctrl_c")
def test_doctor_ends_on_a_ctrl_c_that_becomes_an_import_error(monkeypatch):
    def run(name):
        Stubborn().prepare(None)
        raise ImportError("initialization failed")

    monkeypatch.setattr(doctor, "run", run)
    with pytest.raises(KeyboardInterrupt):
        list(doctor.check_installation())


@pytest.mark.usefixtures("_ctrl_c")
def test_a_ctrl_c_in_a_finaliser_ends_a_bench():
    class Finalised:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    def wait():
        with launcher.connect((), Placement(), print) as (link, _):
            Finalised()
            link.idle(10)

    with pytest.raises(KeyboardInterrupt):
        wait()


@pytest.mark.usefixtures("_ctrl_c")
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal masks")
def test_a_starting_child_leaves_ctrl_c_to_the_bench(tmp_path):
    with (tmp_path / "log").open("wb") as log, processes.spawn(["--version"], "", log) as child:
        os.kill(child.pid, signal.SIGINT)
        assert child.wait(60) == 0
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, ())
