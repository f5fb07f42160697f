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


class Stamps(list):
    """The moments at which ticks came. It can watch a run."""

    def tick(self, _=None):
        self.append(time.perf_counter())

    def median(self):
        """Return the median time between them, but for the first tenth."""
        periods = [later - earlier for earlier, later in itertools.pairwise(self)]
        return statistics.median(periods[len(periods) // 10 :])


def printed_seconds(process):
    """Wait for a process, and return the one number that it printed."""
    return float(process.communicate(timeout=600)[0])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def child(stack, *arguments, prefix=(), **options):
    """Start a Python module behind any `prefix`, to be killed when the stack unwinds."""
    process = stack.enter_context(
        subprocess.Popen((*prefix, sys.executable, "-m", *map(str, arguments)), **options)
    )
    stack.callback(process.kill)
    return process
