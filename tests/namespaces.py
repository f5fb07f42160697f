"""Four network namespaces on a bridge of their own stand in for four machines. It needs root."""

import os
import subprocess
from contextlib import contextmanager

from evadebench_proto.module import ROLES

MACHINES = ("bench", *ROLES)
ADDRESSES = {machine: f"10.77.0.{number}" for number, machine in enumerate(MACHINES, start=1)}
BENCH = ADDRESSES["bench"]


def name_of(machine):
    return f"evadebench-{os.getpid()}-{machine}"


def inside(machine):
    return ("ip", "netns", "exec", name_of(machine))


def shell(machine, *words):
    subprocess.run((*inside(machine), *words), check=True, capture_output=True)


@contextmanager
def namespaces():
    """Make them, or raise PermissionError. They are removed afterwards."""
    names = [name_of(machine) for machine in ("switch", *MACHINES)]
    try:
        for name in names:
            made = subprocess.run(("ip", "netns", "add", name), capture_output=True, text=True)
            if made.returncode:
                raise PermissionError(f"network namespaces cannot be made here: {made.stderr}")
        shell("switch", "ip", "link", "add", "br0", "up", "type", "bridge")
        for number, machine in enumerate(MACHINES, start=1):
            port = (f"port{number}", "up", "master", "br0", "type", "veth")
            peer = ("peer", "name", "eth0", "netns", name_of(machine))
            shell("switch", "ip", "link", "add", *port, *peer)
            shell(machine, "ip", "address", "add", f"{ADDRESSES[machine]}/24", "dev", "eth0")
            for device in ("eth0", "lo"):
                shell(machine, "ip", "link", "set", device, "up")
        yield
    finally:
        for name in names:
            subprocess.run(("ip", "netns", "delete", name), capture_output=True)
