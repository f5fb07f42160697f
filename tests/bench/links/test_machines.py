"""Four network namespaces on a bridge of their own stand in for four machines."""

import json
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

import evadebench
from evadebench_proto.module import ROLES
from namespaces import BENCH, MACHINES, inside, namespaces, shell
from support import EVADEBENCH, all_gone, wait_until

CUT = 14  # [s]; the manual promises up to 15
SMALL = {"sensor.width": 64, "sensor.height": 64}


def drop(machine, condition=""):
    chain = f"chain incoming {{ type filter hook input priority 0; {condition} drop; }}"
    shell(machine, "nft", f"table inet lab {{ {chain}; }}")


@pytest.fixture
def network():
    if not (shutil.which("ip") and shutil.which("nft")):
        pytest.skip("this needs iproute2 and nftables")
    with ExitStack() as stack:
        try:
            stack.enter_context(namespaces())
        except PermissionError as error:
            pytest.skip(str(error))
        yield


@pytest.mark.parametrize("fault", ["none", "loss", "delay", "partition"])
def test_four_machines_give_the_digest_of_one_process(network, spawn, short, keys, tmp_path, fault):
    port = 7401 if fault == "delay" else 7400
    recording = tmp_path / "run.mcap"
    if fault == "loss":
        for machine in MACHINES:
            drop(machine, "numgen random mod 100 < 5 counter")
    if fault == "delay":
        spawn(
            BENCH,
            7401,
            7400,
            0.02,
            program=(
                *inside("bench"),
                sys.executable,
                Path(__file__).with_name("delaying_relay.py"),
            ),
        )
    for role in ROLES:
        spawn(
            "module",
            role,
            "--connect",
            f"{BENCH}:{port}",
            "--keys",
            keys,
            program=(*inside(role), *EVADEBENCH),
        )
    pace = ["--pace=1"] if fault == "partition" else []
    bench = spawn(
        *(
            "run",
            short,
            "--listen",
            f"{BENCH}:7400",
            "--keys",
            keys,
            "--json",
            "--record",
            recording,
        ),
        *(f"--remote={role}" for role in ROLES),
        *(f"--set={key}={value}" for key, value in SMALL.items()),
        *pace,
        program=(*inside("bench"), *EVADEBENCH),
    )
    if fault == "partition":
        wait_until(lambda: recording.exists() and recording.stat().st_size > 20_000)
        drop("bench")
        time.sleep(CUT)
        shell("bench", "nft", "flush", "ruleset")
    output, errors = bench.communicate(timeout=300)
    assert bench.returncode == 0, errors
    result = json.loads(output)
    assert result["digest"] == evadebench.run(short, settings=SMALL, in_process=True).digest
    statistic, least = {
        "none": ("p50", 0),
        "loss": ("max", 5),
        "delay": ("p50", 120),
        "partition": ("max", 1000 * CUT - 100),
    }[fault]
    assert result["latency_ms"]["link"][statistic] > least


@pytest.fixture
def ssh_servers(network, spawn, tmp_path):
    """Write lab.toml for a real sshd on each module's machine. Return what starts one, by role."""
    if not shutil.which("sshd"):
        pytest.skip("this needs OpenSSH's server")
    Path("/run/sshd").mkdir(exist_ok=True)  # It will not start without this.
    for name in ("host", "user"):
        subprocess.run(("ssh-keygen", "-qted25519", "-N", "", "-f", tmp_path / name), check=True)
    (tmp_path / "sshd_config").write_text(
        f"HostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\nStrictModes no\n"
        "PidFile none\n"
    )
    (tmp_path / "known").write_text(f"10.77.0.* {(tmp_path / 'host.pub').read_text()}")
    options = f"-F none -i {tmp_path}/user -o UserKnownHostsFile={tmp_path}/known"
    tables = [
        f'[{role}]\nssh = "{options} root@10.77.0.{number}"\ncommand = "{shlex.join(EVADEBENCH)}"'
        for number, role in enumerate(ROLES, start=2)
    ]
    (tmp_path / "lab.toml").write_text("\n".join((f'listen = "{BENCH}:7400"', *tables)))

    def start(role):
        program = (*inside(role), shutil.which("sshd"))
        server = spawn("-De", "-f", tmp_path / "sshd_config", program=program)
        assert "listening" in server.stderr.readline()
        return psutil.Process(server.pid)

    return start


def test_a_campaign_through_ssh_outlasts_a_killed_connection_and_resumes_after_a_lost_machine(
    ssh_servers, spawn, short, tmp_path
):
    servers = {role: ssh_servers(role) for role in ROLES}
    saved = tmp_path / "lab/runs.csv"
    words = ("campaign", short, "--runs", 24, "--out", saved.parent, "--lab", tmp_path / "lab.toml")

    def wait_for_more_runs():
        size = saved.stat().st_size if saved.exists() else 0
        wait_until(lambda: saved.exists() and saved.stat().st_size > size + 200)

    bench = spawn(*words, program=(*inside("bench"), *EVADEBENCH))
    wait_for_more_runs()
    started = [process for server in servers.values() for process in server.children(True)]
    servers["decision"].children()[0].kill()
    assert any("decision module on root@10.77.0.2 died" in line for line in bench.stderr)
    wait_for_more_runs()
    started += servers["decision"].children(True)
    for process in (*servers["scene"].children(), servers["scene"]):
        process.kill()
    _, errors = bench.communicate(timeout=60)
    assert bench.returncode == 3
    assert "scene module on root@10.77.0.3 did not start: ssh: connect to host" in errors
    assert all_gone(started, 10)

    ssh_servers("scene")
    again = spawn(*words, program=(*inside("bench"), *EVADEBENCH))
    evadebench.campaign(short, 24, tmp_path / "local", workers=1)
    _, errors = again.communicate(timeout=300)
    assert again.returncode == 0, errors
    assert saved.read_bytes() == (tmp_path / "local/runs.csv").read_bytes()
