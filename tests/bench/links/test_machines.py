"""Four network namespaces on a bridge of their own stand in for four machines."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import evadebench
from evadebench_proto.module import ROLES
from support import EVADEBENCH, wait_until

MACHINES = ("bench", *ROLES)
BENCH = "10.77.0.1"
CUT = 14  # [s]; the manual promises up to 15
SMALL = {"sensor.width": 64, "sensor.height": 64}


def inside(machine):
    return ("ip", "netns", "exec", f"evadebench-{os.getpid()}-{machine}")


def shell(machine, *words):
    subprocess.run((*inside(machine), *words), check=True, capture_output=True)


def drop(machine, condition=""):
    chain = f"chain incoming {{ type filter hook input priority 0; {condition} drop; }}"
    shell(machine, "nft", f"table inet lab {{ {chain}; }}")


@pytest.fixture
def lab():
    if not (shutil.which("ip") and shutil.which("nft")):
        pytest.skip("this needs iproute2 and nftables")
    names = [inside(machine)[-1] for machine in ("switch", *MACHINES)]
    try:
        for name in names:
            made = subprocess.run(("ip", "netns", "add", name), capture_output=True, text=True)
            if made.returncode:
                pytest.skip(f"network namespaces cannot be made here: {made.stderr}")
        shell("switch", "ip", "link", "add", "br0", "up", "type", "bridge")
        for number, machine in enumerate(MACHINES, start=1):
            peer = ("peer", "name", "eth0", "netns", names[number])
            shell(
                "switch",
                "ip",
                "link",
                "add",
                f"port{number}",
                "up",
                "master",
                "br0",
                "type",
                "veth",
                *peer,
            )
            shell(machine, "ip", "address", "add", f"10.77.0.{number}/24", "dev", "eth0")
            for device in ("eth0", "lo"):
                shell(machine, "ip", "link", "set", device, "up")
        yield
    finally:
        for name in names:
            subprocess.run(("ip", "netns", "delete", name), capture_output=True)


@pytest.mark.usefixtures("lab")
@pytest.mark.parametrize("fault", ["none", "loss", "delay", "partition"])
def test_four_machines_give_the_digest_of_one_process(spawn, short, keys, tmp_path, fault):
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
