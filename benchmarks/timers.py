"""Small pieces that the benchmarks share."""

import itertools
import socket
import statistics
import subprocess
import sys
import time


def median_timer(work, inputs, calls):
    """Return a timer of the median call of `work`, which goes round some inputs and is warm."""
    stream = itertools.cycle(inputs)

    def timer():
        times = []
        for given in itertools.islice(stream, calls):
            started = time.perf_counter()
            work(given)
            times.append(time.perf_counter() - started)
        return statistics.median(times)

    timer()
    return timer


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def child(stack, *arguments, **options):
    """Start a Python module, to be killed when the stack unwinds."""
    process = stack.enter_context(
        subprocess.Popen((sys.executable, "-m", *map(str, arguments)), **options)
    )
    stack.callback(process.kill)
    return process
