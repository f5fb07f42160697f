"""Every command, small and large, with its peak memory: python -m benchmarks.wide [NAME...]"""

import json
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

FITTED = "--set seeker=fitted"
# A missile that never closes, for a run of any length.
ENDLESS = "head-on --policy none --set aircraft={turn_rate=0,heading=-1.57,speed=600}"
SMALL = "--set sensor.width=64 --set sensor.height=64"
BURST = "--set aircraft.flares=200 --set timer={count=200,interval=0.05,start_range=3000}"
SWEEP = "--sweep aircraft.flares=1,2,3,4,5 --sweep decision_latency=0,0.1,0.2,0.3"
OWN = f"--policy {shlex.quote(str(Path('examples/flare_policy.py').resolve()))}:policy"
COMMANDS = {
    "help": "--help",
    "list": "list",
    "first-tick": "run head-on --set time_limit=0.05 --json",
    "run": "run head-on --json",
    "run-recorded": "run head-on --record run.mcap --force --json",
    "run-picture": "run head-on --picture run.png --force --json",
    "run-1280": "run head-on --set sensor.width=1280 --set sensor.height=1024 --json",
    "run-200-flares": f"run tail-chase --policy timer {BURST} --json",
    "run-10000-events": "run events.toml --json",
    "run-450s": f"run {ENDLESS} --set time_limit=450 --record 450.mcap --force --json",
    "run-orbit": "run orbit --json",
    "run-30k-ticks": f"run {ENDLESS} {SMALL} --set time_limit=1500 --record 30k.mcap --json",
    "replay": "replay run.mcap --json",
    "replay-450s": "replay 450.mcap --json",
    "replay-30k": "replay 30k.mcap --json",
    "verify": "replay run.mcap --verify --json",
    "export-csv": "export run.mcap out.csv --force",
    "export-csv-30k": "export 30k.mcap out.csv --force",
    "export-png": "export run.mcap out.png --force",
    "export-mp4": "export run.mcap out.mp4 --force",
    "campaign-2k": f"campaign head-on {FITTED} --runs 2000 --out c --force",
    "campaign-20k": f"campaign head-on {FITTED} --runs 20000 --out c --force",
    "campaign-200k": f"campaign head-on {FITTED} --runs 200000 --out big --force",
    "campaign-resumed": f"campaign head-on {FITTED} --runs 200000 --out big",
    "campaign-sweep": f"campaign head-on {FITTED} {SWEEP} --runs 200 --out c --force",
    "campaign-python": f"campaign head-on {FITTED} {OWN} --runs 2000 --out c --force",
    "campaign-orbit": "campaign orbit --runs 2000 --out c --force",
    "campaign-image": "campaign head-on --runs 500 --out c --force",
    "score-flares-quick": "score learned --suite flares --quick --out s --force",
    "score-orbit-quick": "score learned --suite orbit --quick --out s2 --force",
    "test": "test",
    "dataset-200": "dataset --out d --frames 200 --force",
    "dataset-2000": "dataset --out d --frames 2000 --force",
    "train-5": "train flares-learned --out t --set rounds=5 --force",
    "train-20": "train flares-learned --out t --set rounds=20 --force",
}
# Too long for every time: name them to run them.
LONG = {
    "soak-500k": f"run {ENDLESS} {SMALL} --set time_limit=25000 --json",
}


def measure(command, folder):
    """Return wall seconds, the most MB that any one process held, and what was printed."""
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        peak = 0
        words = (sys.executable, "-m", "evadebench", *shlex.split(command))
        process = psutil.Popen(words, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, *(one.memory_info().rss for one in (process, *process.children())))
                process.wait(0.1)
        seconds = time.perf_counter() - started
        output.seek(0)
        assert process.wait() == 0, f"evadebench {command} failed"
        return seconds, peak / 1e6, output.read()


def open_and_seek(path):
    import evadebench

    load = evadebench.load
    started = time.perf_counter()
    with load(path) as recording:
        opened = time.perf_counter()
        for share in (0.9, 0.1, 0.5, 0.7):
            assert recording.frame(int(share * len(recording))) is not None
        seek = (time.perf_counter() - opened) / 4
    print(f"{'load-' + path.stem:<18}{opened - started:7.3f} s to open, {seek:.3f} s to seek")


def list_runs(folder):
    """As the console does when it opens a campaign."""
    from evadebench.campaigns.listing import Listing

    started = time.perf_counter()
    Listing(folder)
    print(f"{'list-200k':<18}{time.perf_counter() - started:7.2f} s")


def recording_cost(folder):
    """Five runs with a recording, alternating with five without."""
    import evadebench

    loops = [
        evadebench.run("tail-chase", record=record, force=True).loop_wall_s
        for record in (None, Path(folder, "cost.mcap")) * 5
    ]
    print(f"recording slows the loop by {median(loops[1::2]) / median(loops[::2]) - 1:.0%}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        marker = '[[events]]\nat = {}\ndo = "marker"\ncaption = "here"\n'
        events = "".join(marker.format(k / 700) for k in range(10_000))
        Path(folder, "events.toml").write_text(f'extends = "head-on"\n{events}')
        for name in sys.argv[1:] or (*COMMANDS, "recording-cost"):
            if name == "recording-cost":
                recording_cost(folder)
                continue
            seconds, megabytes, printed = measure((COMMANDS | LONG)[name], folder)
            loop = ""
            if name.startswith(("run", "soak")):
                result = json.loads(printed)
                loop = "  {ticks} ticks in {loop_wall_s:.3f} s".format(**result)
            print(f"{name:<18}{seconds:7.2f} s {megabytes:5.0f} MB{loop}", flush=True)
        for path in Path(folder).glob("*.mcap"):
            open_and_seek(path)
        if Path(folder, "big").exists():
            list_runs(Path(folder, "big"))


if __name__ == "__main__":
    main()
