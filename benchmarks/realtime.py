"""Paced runs of 60 s with every module under keys: python -m benchmarks.realtime"""

import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import evadebench
from benchmarks.timers import child, free_port
from evadebench_proto.keys import make_keys
from evadebench_proto.module import ROLES

SECONDS = 60


def main():
    with ExitStack() as stack:
        keys = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        address = f"127.0.0.1:{free_port()}"
        make_keys(keys)
        for role in ROLES:
            child(
                stack,
                "evadebench",
                "module",
                role,
                "--connect",
                address,
                "--keys",
                keys,
                stderr=subprocess.DEVNULL,
            )
        for width, height, rate in ((256, 256, 100), (640, 512, 30)):
            settings = {
                "sensor": {"width": width, "height": height},
                "aircraft.position": [1000, 1500, 40_000],
                "time_limit": SECONDS * rate / 20,
            }
            result = evadebench.run(
                "tail-chase",
                settings=settings,
                pace=rate / 20,
                listen=address,
                remote=ROLES,
                keys=keys,
            )
            tick = result.latency_ms["tick"]
            jitter = result.latency_ms["jitter"]
            print(
                f"{width}x{height} at {rate} a second: {result.overruns} overruns in "
                f"{result.ticks} ticks, "
                f"drift {1000 * (result.loop_wall_s - SECONDS):.2f} ms, "
                f"tick {tick}, jitter {jitter}"
            )


if __name__ == "__main__":
    main()
