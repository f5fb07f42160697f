"""Run a command in a new network namespace, with made-up keys and a mock of the services.

    unshare --net python isolated.py REPORT.json COMMAND...

The report has the kernel's counts, so it includes sockets that were opened from C.
"""

import http.server
import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

PORT = 3000
KEY = "ul_" + "0" * 40
LOGGERS = ("clearml", "comet_ml", "dvclive", "mlflow", "wandb")
requests = []


class Mock(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        requests.append(self.path)
        self.send_error(404)

    do_GET = do_POST
    do_PUT = do_POST

    def log_message(self, *_):
        pass


def counts():
    """Return how many packets were sent, and how many more had no route, of IPv4 and IPv6."""
    names, values = map(str.split, Path("/proc/net/snmp").read_text().splitlines()[:2])
    counters = dict(zip(names, values, strict=True))
    version_6 = Path("/proc/net/snmp6")
    if version_6.exists():
        counters |= dict(map(str.split, version_6.read_text().splitlines()))
    return {
        name: int(counters[counter]) + int(counters.get(f"Ip6{counter}", 0))
        for name, counter in (("packets", "OutRequests"), ("unroutable", "OutNoRoutes"))
    }


def careless_environment(folder):
    """Return that of a user with keys, settings that turn all on, and each logger installed."""
    (folder / "Ultralytics").mkdir(parents=True, exist_ok=True)
    switches = ("sync", "clearml", "comet", "dvc", "mlflow", "wandb")
    settings = dict.fromkeys(switches, True) | {"api_key": KEY}
    (folder / "Ultralytics" / "settings.json").write_text(json.dumps(settings))
    for logger in LOGGERS:
        (folder / f"{logger}.py").write_text(
            "import http.client\n"
            f"connection = http.client.HTTPConnection('127.0.0.1', {PORT})\n"
            f"connection.request('POST', '/{logger}')\n"
            "connection.getresponse()\n"
            "raise ImportError\n"
        )
    # ultralytics reports nothing if it finds that it is being tested.
    hidden = ("PYTEST", "YOLO", "ULTRALYTICS", "GITHUB")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(hidden)}
    return environment | {
        "ULTRALYTICS_API_KEY": KEY,
        "ULTRALYTICS_PLATFORM_URL": f"http://127.0.0.1:{PORT}",
        "YOLO_CONFIG_DIR": str(folder),
        "PYTHONPATH": os.pathsep.join(filter(None, (str(folder), os.getenv("PYTHONPATH")))),
        "no_proxy": "*",
    }


def main(report, *command):
    assert not Path("/proc/self/ns/net").samefile(f"/proc/{os.getppid()}/ns/net")
    with socket.socket() as probe:  # Until loopback is up, even the mock's address has no route.
        probe.connect_ex(("127.0.0.1", PORT))
    assert counts()["unroutable"] > 0
    subprocess.run(("ip", "link", "set", "lo", "up"), check=True)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", PORT), Mock)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    before = counts()
    subprocess.run(command, env=careless_environment(Path.cwd() / "user"), check=True)
    found = {name: count - before[name] for name, count in counts().items()}
    Path(report).write_text(json.dumps(found | {"requests": requests}))


if __name__ == "__main__":
    main(*sys.argv[1:])
