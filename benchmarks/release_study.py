"""The part of `release.py` that runs under either version: list a study's jobs, or fly them."""

import json
import sys
from dataclasses import asdict, replace
from pathlib import Path

from evadebench.studies import bait, orbit
from evadebench.studies.study import Job, Study, shipped


def list_jobs(paper, file):
    """Only the release is asked for these."""
    if paper == "bait":
        jobs = bait._jobs(shipped("bait-scripts.json")["scenarios"], [])
    else:
        jobs = orbit._jobs([])
    listed = {name: asdict(job) for name, job in jobs.items() if job.policies}
    Path(file).write_text(json.dumps(listed, default=list))  # A sweep may be a range.


def read_jobs(file):
    return {name: Job(**fields) for name, fields in json.loads(Path(file).read_text()).items()}


def fly_jobs(jobs):
    Study(Path("study"), quick=False, workers=None, cluster=None, force=True).fly(jobs)


def warm(file):
    """Fly a few runs of the first campaigns, so that their code is compiled."""
    first = list(read_jobs(file).items())[:4]
    fly_jobs({name: replace(job, runs=4) for name, job in first})


def fly(file, share):
    jobs = read_jobs(file)
    fly_jobs(
        {name: replace(job, runs=round(float(share) * job.runs)) for name, job in jobs.items()}
    )


if __name__ == "__main__":
    parts = {"list": list_jobs, "warm": warm, "fly": fly}
    parts[sys.argv[1]](*sys.argv[2:])
