"""Real modules on real sockets under keys, and what the bench does when they misbehave."""

import os
import socket
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
import zmq

import evadebench
from evadebench import BenchError
from evadebench.links.local import Models
from evadebench.links.port import Port
from evadebench.replay.replaying import verify
from evadebench_proto import wire
from evadebench_proto.bench_pb2 import Envelope
from evadebench_proto.keys import make_keys
from evadebench_proto.module import ROLES, Packet
from support import as_json, command, wait_until


@pytest.fixture
def bench(short, address, keys):
    """Start the short run in the background, waiting for some modules."""
    with ThreadPoolExecutor() as pool:
        yield lambda *roles, **options: pool.submit(
            evadebench.run, short, listen=address, remote=roles, keys=keys, **options
        )


def others(puppet, role):
    for other in ROLES:
        if other != role:
            puppet(other)


def at(number, act):
    """Meddle at one tick only."""
    return lambda tick, reply: act(reply) if tick == number else [reply]


def test_modules_start_in_any_order_and_serve_run_after_run(
    spawn, short, address, keys, digest, tmp_path
):
    joining = ("--connect", address, "--keys", keys)
    early = spawn("module", "scene", *joining)
    own = spawn("module", "decision", *joining, "--policy", "timer")
    words = (
        "run",
        short,
        "--listen",
        address,
        "--keys",
        keys,
        *(f"--remote={role}" for role in ROLES),
    )
    first = spawn(*words, "--record", tmp_path / "run.mcap")
    assert any(
        f"evadebench module detector --connect {address} --keys {keys}" in line
        for line in first.stderr
    )
    spawn("module", "detector", *joining)
    assert digest in first.communicate(timeout=120)[0]
    with evadebench.load(tmp_path / "run.mcap") as recording:
        assert recording.frame(0) is not None
    early.kill()
    restarted = spawn("module", "scene", *joining)
    second = as_json(*words, "--set", "policy=none")
    assert (second["digest"], second["policy"]) == (digest, "timer")
    assert (second["modules"]["decision"]["pid"], second["modules"]["scene"]["pid"]) == (
        own.pid,
        restarted.pid,
    )


def test_a_slow_module_is_waited_for(bench, puppet, digest):
    others(puppet, "scene")
    puppet("scene", at(10, lambda reply: time.sleep(2.5) or [reply]))
    assert bench(*ROLES).result(60).digest == digest


def test_a_module_that_never_answers_is_named_after_the_limit(bench, puppet):
    others(puppet, "detector")
    puppet("detector", at(12, lambda reply: []))
    with pytest.raises(
        BenchError,
        match=r"detector .* stopped answering at tick 12 \(0.60 s\): nothing came for 1 s",
    ):
        bench(*ROLES, settings={"answer_limit": 1}).result(60)


@pytest.mark.parametrize("role", ["scene", "detector"])
def test_a_restarted_module_resumes_the_run_to_the_same_digest(bench, puppet, digest, capfd, role):
    others(puppet, role)
    leaving = puppet(role, at(20, lambda reply: None))
    run = bench(*ROLES)
    leaving.join(60)
    wait_until(
        lambda: f"{role} module on {socket.gethostname()} left at tick 20" in capfd.readouterr().err
    )
    puppet(role)
    assert run.result(60).digest == digest


@pytest.mark.parametrize(
    ("role", "message"),
    [("decision", "left at tick 20"), ("scene", "left at tick 20 .*not back within 1 s")],
)
def test_a_module_that_cannot_be_replaced_ends_the_run(bench, puppet, role, message):
    others(puppet, role)
    puppet(role, at(20, lambda reply: None))
    with pytest.raises(BenchError, match=f"The {role} module on .* {message}"):
        bench(*ROLES, settings={"answer_limit": 1}).result(60)


def test_replies_for_an_old_tick_or_run_are_dropped_and_counted(bench, puppet, digest):
    def with_old_ones(reply):
        numbers = (reply.envelope.request - 3, 17)
        return [
            *(
                Packet(Envelope(request=number, recognition={"probability": 1}))
                for number in numbers
            ),
            reply,
        ]

    others(puppet, "detector")
    puppet("detector", at(15, with_old_ones))
    result = bench(*ROLES).result(60)
    assert (result.digest, result.dropped_replies) == (digest, 2)


@pytest.mark.parametrize(
    ("role", "body", "pixels", "message"),
    [
        (
            "detector",
            {"recognition": {"probability": 1.5}},
            None,
            "the probability is 1.5, outside 0 to 1",
        ),
        ("detector", {"ready": {}}, None, "ready in place of recognition"),
        (
            "scene",
            {"frame": {"width": 9, "height": 9}},
            memoryview(bytes(80)),
            "80 bytes of pixels are not 9 x 9",
        ),
        ("decision", {"world": {"tick": 3, "bodies": [{}, {}]}}, None, "lost count"),
        (
            "decision",
            {"world": {"tick": 6, "bodies": [{}], "ending": {"outcome": "won"}}},
            None,
            "its outcome is none of escaped, hit, timeout",
        ),
    ],
)
def test_a_bad_answer_is_never_used(bench, puppet, role, body, pixels, message):
    others(puppet, role)
    puppet(
        role,
        at(
            5,
            lambda reply: [
                Packet(
                    Envelope(request=reply.envelope.request, **body), pixels and np.asarray(pixels)
                )
            ],
        ),
    )
    with pytest.raises(BenchError, match=f"The {role} module.*{message}"):
        bench(*ROLES).result(60)


def test_a_late_answer_makes_stale_ticks_and_the_run_still_verifies(bench, puppet, tmp_path):
    others(puppet, "detector")
    puppet("detector", at(15, lambda reply: time.sleep(0.4) or [reply]))
    result = bench(
        *ROLES, pace=2, settings={"on_deadline": "stale"}, record=tmp_path / "run.mcap"
    ).result(60)
    assert result.stale_ticks >= 10
    with evadebench.load(tmp_path / "run.mcap") as recording:
        assert recording.tick(20).advance.recognition == recording.tick(14).advance.recognition
        comparison = verify(recording, Models())
    assert (comparison.first, comparison.answers > 2 * result.ticks) == (None, True)


def test_a_detector_that_is_always_late_gives_old_answers_and_not_none(bench, puppet, tmp_path):
    others(puppet, "detector")
    puppet("detector", lambda tick, reply: time.sleep(0.04) or [reply])
    result = bench(
        *ROLES, pace=2, settings={"on_deadline": "stale"}, record=tmp_path / "run.mcap"
    ).result(60)
    with evadebench.load(tmp_path / "run.mcap") as recording:
        assert len(set(recording.columns["recognition"])) > 5
        assert verify(recording, Models()).first is None
    assert result.stale_ticks == result.ticks


def test_a_peer_without_a_key_cannot_name_its_own_role(address, keys):
    port = Port(print, address, keys)
    ready = b"\x05READY\x0bSocket-Type\0\0\0\x06DEALER\x07User-Id\0\0\0\x08operator"
    hello = Envelope(hello={"protocol": 1, "role": "operator"}).SerializeToString()
    with socket.create_connection(("127.0.0.1", int(port.local_address.split(":")[1]))) as peer:
        peer.sendall((b"\xff" + bytes(8) + b"\x7f\x03\x00NULL").ljust(64, b"\0"))
        peer.recv(64, socket.MSG_WAITALL)
        peer.sendall(bytes((4, len(ready))) + ready + bytes((0, len(hello))) + hello)
        frames = port.receive(30)
        assert (frames[-1].get("User-Id"), port.admit(frames)) == ("operator", None)
    port.close()


def test_intruders_are_refused_on_both_sides_and_the_run_is_left_alone(
    bench, puppet, keys, address, digest, tmp_path, capfd
):
    others(puppet, "scene")
    held = []
    seated = puppet("scene", at(10, lambda reply: wait_until(lambda: held) and [reply]))
    run = bench(*ROLES)
    wait_until(lambda: seated.requests > 10)
    for folder, borrowed in (("unknown", "bench.public"), ("elsewhere", "scene.secret")):
        make_keys(tmp_path / folder)
        (tmp_path / folder / borrowed).write_bytes((keys / borrowed).read_bytes())
    intruders = {
        "that role is taken": puppet("scene"),
        "it speaks protocol 7, and the bench 1": puppet("scene", protocol=7),
        'its key is for the role "watcher"': puppet("scene", key="watcher"),
        "does not know scene.secret": puppet("scene", folder=tmp_path / "unknown"),
        "not with the key bench.public": puppet("scene", folder=tmp_path / "elsewhere"),
    }
    host, port = address.split(":")
    for junk in (
        os.urandom(100_000),
        b"GET / HTTP/1.0\r\n\r\n",
        b"\xff" + bytes(8) + b"\x7f\x03\x01NULL",
    ):
        with socket.create_connection((host, int(port))) as stranger, suppress(OSError):
            stranger.sendall(junk)
    for message, intruder in intruders.items():
        intruder.join(30)
        assert message in intruder.refusal
        assert intruder.requests == 0
    held.append(True)
    assert run.result(60).digest == digest
    said = capfd.readouterr().err
    assert all(
        part in said
        for part in ("role is taken", "protocol 7", "none of this bench's", "bench.public")
    )


def test_a_token_admits_one_connection_in_its_own_role():
    port = Port(print)
    token = port.issue_token("scene")
    with wire.open_socket(zmq.DEALER) as client:
        client.connect(f"tcp://{port.local_address}")

        def admitted(role, given):
            wire.send(client, Packet(Envelope(hello={"protocol": 1, "role": role, "token": given})))
            return port.admit(port.receive(30)) is not None

        tries = (
            ("scene", ""),
            ("scene", "é" * 32),
            ("decision", token),
            ("decision", ""),
            ("scene", token),
            ("scene", token),
        )
        assert [admitted(*one) for one in tries] == [False, False, False, False, True, False]
    port.close()


def test_keys_are_for_their_owner_only_and_are_not_replaced_unasked(tmp_path):
    assert "detector.secret bench.public" in command("keys", tmp_path / "keys").stdout
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "keys").iterdir()} == {0o600}
    assert "--force" in command("keys", tmp_path / "keys", status=2).stderr


def test_doctor_tests_the_link_against_a_scenarios_needs(bench, puppet, address, keys):
    run = bench(*ROLES)
    lines = command(
        "doctor", "--connect", address, "--keys", keys, "--pace", 10_000, status=1
    ).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["ok"] * 6 + ["FAILED"]
    assert "of a tick's 0.005 ms" in lines[-1]
    others(puppet, "")
    run.result(60)


@pytest.mark.parametrize(
    ("role", "spoilt"), [("decision", False), ("scene", False), ("detector", True)]
)
def test_check_module_passes_ours_and_catches_one_that_is_not_repeatable(
    puppet, address, keys, role, spoilt
):
    def drifting(tick, reply):
        if spoilt and reply.envelope.HasField("recognition"):
            reply.envelope.recognition.probability = time.time() % 1
        return [reply]

    puppet(role, drifting)
    findings = command(
        "check-module", role, "--listen", address, "--keys", keys, status=int(spoilt)
    ).stdout
    assert ("FAILED  after the same Setup" in findings) == spoilt


def slow(seconds, is_at_work):
    """Hold a reply back: as its module's work, or as the link would."""

    def act(reply):
        time.sleep(seconds)
        if is_at_work:
            reply.envelope.compute_s += seconds
        return [reply]

    return act


def test_a_slow_policy_overruns_but_leaves_the_seeker_fresh(bench, puppet):
    others(puppet, "decision")
    puppet("decision", at(1, slow(0.42, is_at_work=True)))
    settings = {"on_deadline": "stale", "time_limit": 0.3}
    result = bench(*ROLES, pace=0.25, settings=settings).result(60)
    assert (result.stale_ticks, result.opponent, list(result.late)) == (0, "flares-1", ["decision"])
    assert result.late["decision"]["overruns"] == result.overruns >= 1
    assert result.late["decision"]["worst_ms"] >= 200


@pytest.mark.parametrize(("is_at_work", "culprit"), [(True, "scene module"), (False, "link")])
def test_an_abort_names_who_was_late_and_by_how_much(bench, puppet, is_at_work, culprit):
    others(puppet, "scene")
    puppet("scene", at(1, slow(0.8, is_at_work)))
    said = rf"The {culprit} missed its deadline at tick 1 \(0.05 s\): it was [3-9]\d\d\.\d ms late"
    with pytest.raises(BenchError, match=said):
        bench(*ROLES, pace=0.1, settings={"on_deadline": "abort"}).result(60)


def test_a_decision_module_that_would_ignore_the_latency_is_refused(bench, puppet):
    others(puppet, "decision")
    module = puppet("decision").module
    prepare = module.prepare

    def prepare_as_released(setup):
        ready = prepare(setup)
        ready.counts_time = False
        return ready

    module.prepare = prepare_as_released
    with pytest.raises(
        evadebench.InputError, match='does not say that it obeys "decision_latency"'
    ):
        bench(*ROLES, settings={"decision_latency": 0.1}).result(60)
