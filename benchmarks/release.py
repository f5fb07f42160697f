"""Campaigns and both reproductions, beside release f6290eb, which `make bench` installs.

Each is timed as a whole process, with its start-up, on every core, after its code was compiled.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

RELEASE = Path(".venv/release").resolve()
STUDY = Path(__file__).with_name("release_study.py")
FITTED = "head-on --set seeker=fitted --policy learned --policy feedback"
ORBIT = "orbit --policy learned --policy sogl-filtered"
SHARE = 0.05  # of the runs of the release's reproductions, so that each takes minutes


def python(version, folder, *arguments):
    """Run Python in a folder, with "ours" or the "release" as evadebench. Return the seconds."""
    environment = dict(os.environ)
    if version == "release":
        environment["PYTHONPATH"] = str(RELEASE)
    words = (sys.executable, "-P", *map(str, arguments))
    started = time.perf_counter()
    subprocess.run(words, cwd=folder, env=environment, capture_output=True, check=True)
    return time.perf_counter() - started


def both(stack, warm_up, timed):
    """Return a timer of each version, given Python's arguments for a short job and for the job."""
    if not RELEASE.exists():
        raise SystemExit(f"{RELEASE} is missing. `make bench` installs it.")
    timers = {}
    for version in ("ours", "release"):
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        python(version, folder, *warm_up)
        timers[version] = partial(python, version, folder, *timed)
    return timers


def campaign(what, runs, stack):
    command = ("-m", "evadebench", "campaign", *shlex.split(what), "--out=c", "--force")
    return both(stack, (*command, "--runs=8"), (*command, f"--runs={runs}"))


def reproduction(paper, stack):
    """The two versions' commands fly different runs. So here both fly those of the release."""
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    jobs = Path(folder, "jobs.json")
    python("release", folder, STUDY, "list", paper, jobs)
    return both(stack, (STUDY, "warm", jobs), (STUDY, "fly", jobs, SHARE))


ROWS = {
    "fitted-2k": (partial(campaign, FITTED, 1000), 5, 20, 3),
    "fitted-20k": (partial(campaign, FITTED, 10_000), 5, 20, 1),
    "orbit-2k": (partial(campaign, ORBIT, 1000), 5, 20, 1),
    "orbit-10k": (partial(campaign, ORBIT, 5000), 5, 20, 1),
    "reproduce-bait": (partial(reproduction, "bait"), 2, 4, 1),
    "reproduce-orbit": (partial(reproduction, "orbit"), 2, 4, 1),
}
