"""The console's redraws, seeks and memory.

xvfb-run -s "-screen 0 1920x1080x24" python -m benchmarks.console
"""

import os
import random
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.timers import child, free_port
from benchmarks.wide import ENDLESS, SMALL
from evadebench.console import layouts
from evadebench.console.application import open_window
from evadebench.console.sources import LiveSource, ReplaySource
from evadebench_proto.client import Client
from evadebench_proto.keys import make_keys


def pass_time(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def redraws_a_second(window):
    before = window.redraws
    started = time.perf_counter()
    pass_time(8)
    return (window.redraws - before) / (time.perf_counter() - started)


def watch(stack, window, folder, arguments):
    address = f"127.0.0.1:{free_port()}"
    options = ("--listen", address, "--keys", folder, "--wait-for-console", "--json")
    bench = child(
        stack, "evadebench", "run", *arguments.split(), *options, stdout=subprocess.DEVNULL
    )
    window.watch(LiveSource(Client("watcher", address, folder)))
    while not window.source.tick:
        pass_time(0.05)
    return bench


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["XDG_CONFIG_HOME"] = str(folder)  # So the layout is the first one.
        application = QApplication([])
        window, _ = open_window(None)
        make_keys(folder)
        large = (
            f"tail-chase --set sensor={{width=640,height=512}} --pace 2 --record {folder}/run.mcap"
        )
        bench = watch(stack, window, folder, large)
        for dock in (layouts.SPACE, layouts.POLICY):
            window.docking.bring_forward(dock)
        pass_time(2)
        print(f"docks in sight: {', '.join(sorted(window.docking.in_sight))}")
        print(f"live at 640x512: {redraws_a_second(window):.1f} redraws a second")
        while bench.poll() is None:
            pass_time(0.1)

        window.watch(ReplaySource(folder / "run.mcap"))
        window.source.pace = 2
        pass_time(0.5)
        print(f"its replay: {redraws_a_second(window):.1f} redraws a second")
        window.source.paused = True
        seeks = []
        for tick in random.Random(0).sample(range(window.source.reader.last_tick), 50):
            started = time.perf_counter()
            window.slider.setValue(tick)
            application.processEvents()
            seeks.append(1000 * (time.perf_counter() - started))
        print(
            f"seek and redraw: median {statistics.median(seeks):.0f} ms, worst {max(seeks):.0f} ms"
        )

        watch(stack, window, folder, f"{ENDLESS} {SMALL} --set time_limit=3600")
        for minutes in (5, 10, 15):
            while window.source.tick.world.tick < minutes * 1200:
                pass_time(0.1)
            print(f"after {minutes} minutes: {psutil.Process().memory_info().rss / 1e6:.0f} MB")
        window.close()


if __name__ == "__main__":
    main()
