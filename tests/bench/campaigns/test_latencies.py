"""Campaigns under latency, and on the hardware."""

import csv
import json
import shlex

import numpy as np
import pytest

import evadebench
from evadebench import InputError
from support import ELSEWHERE, ROOT, as_json, write_lab

FITTED = {"seeker": "fitted"}
EXAMPLE = f"{ROOT}/examples/flare_policy.py:policy"
ERRATIC = """
import os, time
def policy(seen):
    time.sleep(os.urandom(1)[0] / 255 * 0.03)
    return [0, -1, 0, 1 if seen[7] > 1.5 else -1]
"""
NAPPING = 'import os, time\npolicy = lambda seen: time.sleep(float(os.environ["NAP"])) or [0, 0]'
FATAL = """
import os
def policy(seen):
    if seen[6] == 1:
        os._exit(7)
    return [0, 0, 0, -1]
"""


def lines_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def timings_of(folder):
    return [json.loads(line) for line in (folder / "timings.jsonl").read_text().splitlines()]


def test_a_sweep_of_the_latency_marks_where_a_policy_first_falls(tmp_path):
    sweep = {"decision_latency": [2, 0, 0.0025, 3]}
    rows = evadebench.campaign(
        "head-on", 20, tmp_path, policy=[EXAMPLE, "none"], settings=FITTED, sweep=sweep, workers=1
    )
    report = rows.report.read_text()
    assert report.count("falls below its prompt result") == 1
    assert "decision_latency=2: flare_policy.py:policy falls below" in report
    assert (tmp_path / "figures/sweep-decision_latency.pdf").exists()
    runs = lines_of(rows.runs_csv)
    missed = [int(run["missed_decisions"] or 0) for run in runs]
    assert [row.missed_decisions for row in rows] == np.reshape(missed, (20, 8)).sum(0).tolist()
    assert [row.missed_decisions > 0 for row in rows[::2]] == [True, False, False, True]
    assert {row.latency_ms for row in rows} == {None}
    assert not (tmp_path / "timings.jsonl").exists()


def test_a_measured_campaign_resumes_and_a_failed_run_flies_again_with_its_own_times(
    short, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "erratic.py").write_text(ERRATIC)
    settings = {"seeker": "ideal", "decision_latency": "measured", "decision_period": 0.5}

    def fly(runs):
        return evadebench.campaign(
            short, runs, "out", policy="erratic.py:policy", settings=settings, workers=1
        )

    fly(2)
    timings = tmp_path / "out/timings.jsonl"
    first, _ = timings.read_text().splitlines(keepends=True)
    with timings.open("a") as file:  # As a kill between the two files' writes leaves it.
        file.write(first.replace('"number":0', '"number":2') + first[:50])
    (row,) = rows = fly(3)
    saved = timings_of(tmp_path / "out")
    assert ([one["number"] for one in saved], row.repeats) == ([0, 1, 2], True)
    times = np.concatenate([one["measured_us"] for one in saved]) / 1000
    median = np.quantile(times, 0.5, method="inverted_cdf")
    assert row.latency_ms["policy"]["p50"] == pytest.approx(median, rel=0.011)
    assert row.latency_ms["policy"]["max"] == pytest.approx(times.max(), abs=0.002)

    _, *words = shlex.split(rows.failures[2].command)
    assert as_json(*words)["digest"] == lines_of(rows.runs_csv)[2]["digest"]
    with pytest.raises(InputError, match="run 2 has the seed 2"):
        evadebench.run(short, settings=settings, latencies="out/timings.jsonl:2")


def test_a_lab_flies_several_policies_to_the_local_bytes_and_a_fatal_one_costs_only_its_run(
    short, address, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fatal.py").write_text(FATAL)
    lab = write_lab(tmp_path, address, decision=ELSEWHERE)
    options = {
        "policy": [EXAMPLE, "fatal.py:policy", "learned"],
        "settings": FITTED,
        "sweep": {"aircraft.flares": [1, 5]},
    }
    rows = evadebench.campaign(short, 1, "lab", lab=lab, **options)
    local = evadebench.campaign(short, 1, "local", workers=1, **options)
    assert [row.errors for row in rows] == [0, 1, 0, 0, 0, 0]
    assert [row.digest for row in rows] == [row.digest for row in local]
    assert "exit status 7" in rows.first_errors[0].why
    manifests = [(tmp_path / name / "manifest.json").read_text() for name in ("lab", "local")]
    assert manifests[0] == manifests[1]
    alone = evadebench.run(short, settings=FITTED, in_process=True)
    assert {part: list(times) for part, times in rows[0].latency_ms.items()} == {
        part: list(times) for part, times in alone.latency_ms.items()
    }
    budgets = {
        one["part"]: one["budget [ms]"] for one in lines_of(tmp_path / "lab/figures/latencies.csv")
    }
    assert (budgets["policy"], budgets["tick"]) == ("150.0", "50.0")
    assert (tmp_path / "lab/figures/latency-distributions.pdf").exists()


def test_a_campaign_says_when_the_world_waited(tmp_path, capfd):
    def slow(observation):
        __import__("time").sleep(0.15)
        return [0] * 4

    settings = FITTED | {"time_limit": 0.1}
    evadebench.campaign("head-on", 1, tmp_path, policy=slow, settings=settings, workers=1)
    assert 'waited for the policy "slow" in 1 of its runs' in capfd.readouterr().err


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"pace": 1, "workers": 2}, "leave out --workers"),
        ({"pace": 1, "policy": lambda seen: [0, 0]}, "put it in a file"),
        ({"remote": ["decision"]}, "--remote needs --listen"),
        ({"remote": "all", "policy": EXAMPLE}, "Give --policy to the remote decision module"),
    ],
)
def test_what_the_hardware_cannot_do_is_refused_before_any_module_is_waited_for(
    tmp_path, options, said
):
    with pytest.raises(InputError, match=said):
        evadebench.campaign("orbit", 1, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_runs_that_wall_time_decided_are_neither_tried_again_nor_mixed_with_others(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "nap.py").write_text(NAPPING)
    settings = {"decision_latency": "measured", "on_deadline": "abort", "step": 0.5}
    settings["decision_period"] = 0.5

    def fly(pace):
        options = {"policy": "nap.py:policy", "settings": settings, "pace": pace}
        return evadebench.campaign("orbit", 1, "out", **options)

    monkeypatch.setenv("NAP", "0.2")
    (failure,) = fly(pace=10).failures
    assert "decision module missed its deadline at tick 0" in failure.why
    assert "--pace 10 " in failure.command
    (timing,) = timings_of(tmp_path / "out")
    assert timing["measured_us"][0] >= 200_000
    monkeypatch.setenv("NAP", "0")
    assert fly(pace=10).failures == [failure]
    with pytest.raises(InputError, match=r"other timing \(by decision here, pace 10; now by the c"):
        fly(pace=None)
