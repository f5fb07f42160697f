"""Real processes, real sockets, and modules that misbehave on purpose."""

import json
import shlex
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import psutil

from evadebench.links.local import LocalLink
from evadebench_configs.support.errors import InputError
from evadebench_configs.writing import as_toml
from evadebench_proto import wire
from evadebench_proto.client import Client
from evadebench_proto.module import answer

ROOT = Path(__file__).parent.parent
MODELS = ROOT / "modules/decision/evadebench_decision/models"
EVADEBENCH = (sys.executable, "-P", "-m", "evadebench")
# A lab's machine on which nothing is found by a relative path.
ELSEWHERE = {"via": ["env", "-C", "/"], "command": shlex.join(EVADEBENCH)}
# A run of about 60 ticks in which flares compete with the aircraft, so the pictures decide it.
SHORT = {
    "aircraft.position": [0, 0, 2000],
    "policy": "timer",
    "timer": {"start_range": 1800, "interval": 0.6, "count": 3, "velocity": [0, -29, 0]},
}
SHORT_TOML = """extends = "head-on"
policy = "timer"
aircraft.position = [0, 0, 2000]
timer = { start_range = 1800, interval = 0.6, count = 3, velocity = [0, -29, 0] }
"""


def command(*words, status=0, **options):
    """Run the command line, and check its exit status and that it shows no traceback."""
    done = subprocess.run(
        (*EVADEBENCH, *map(str, words)), capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def as_json(*words, **options):
    return json.loads(command(*words, "--json", **options).stdout)


def write_lab(folder, address, **machines):
    """Write a lab file with a table of keys for each of some roles."""
    lines = [f"{role} = {as_toml(keys)}" for role, keys in machines.items()]
    (folder / "lab.toml").write_text("\n".join((f'listen = "{address}"', *lines)))
    return folder / "lab.toml"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def all_gone(processes, seconds):
    def is_alive(process):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return wait_until(lambda: not any(map(is_alive, processes)), seconds)


class Puppet(threading.Thread):
    """A real module on a real socket, whose replies pass through `meddle(tick, reply)` first.

    That returns the replies to send, or None to leave at once.
    """

    def __init__(
        self, role, address, keys, meddle=lambda tick, reply: [reply], key=None, protocol=1
    ):
        super().__init__(daemon=True)
        self.module = LocalLink().build(role)
        self.meddle = meddle
        self.client = Client(key or role, address, keys)
        self.client.hello.role = role
        self.client.hello.protocol = protocol
        self.refusal = ""
        self.requests = 0
        self.leaving = threading.Event()
        self.start()

    def run(self):
        with closing(self.client) as client:
            try:
                while not self.leaving.is_set():
                    if frames := client.receive():
                        self._serve(wire.decode(frames))
            except InputError as error:
                self.refusal = str(error)

    def _serve(self, request):
        envelope = request.envelope
        if envelope.HasField("failure"):
            raise InputError(envelope.failure.message)
        if envelope.HasField("setup"):
            self.client.send(answer(self.module, request))
        elif envelope.WhichOneof("body"):
            self.requests += 1
            tick = max(envelope.world.tick, envelope.frame.tick, envelope.advance.until - 1)
            replies = self.meddle(tick, answer(self.module, request))
            if replies is None:
                self.leaving.set()
            for reply in replies or ():
                self.client.send(reply)

    def leave(self):
        self.leaving.set()
        self.join()
