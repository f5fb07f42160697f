"""Measured latencies, and who answers for a late tick."""

import csv
import math
import time

import numpy as np
import pytest

import evadebench
from evadebench.core.lateness import Blame
from evadebench.links.local import Models
from evadebench.replay.replaying import verify
from evadebench_proto.journal_pb2 import TickReport
from support import ROOT, command

EXAMPLE = f"{ROOT}/examples/flare_policy.py:policy"
BRIEF = {"seeker": "ideal", "time_limit": 1.5}


def sleeping(seconds):
    return lambda observation: time.sleep(seconds) or [0, -1, 0, 1]


def test_two_seconds_of_latency_turn_the_examples_escape_into_a_hit():
    def outcome(latency):
        settings = {"decision_latency": latency}
        return evadebench.run("head-on", policy=EXAMPLE, settings=settings, in_process=True).outcome

    assert (outcome(0), outcome(2)) == ("escaped", "hit")


def test_a_measured_run_is_charged_its_own_times_which_verify_and_export(tmp_path, capfd):
    path = tmp_path / "run.mcap"
    settings = BRIEF | {"decision_latency": "measured"}
    result = evadebench.run("head-on", policy=sleeping(0.16), settings=settings, record=path)
    assert result.missed_decisions >= 4
    assert (result.notes, capfd.readouterr().err) == ([], "")
    with evadebench.load(path) as recording:
        columns = recording.columns
        assert verify(recording, Models(sleeping(0))).first is None  # It is prompt now.
        assert verify(recording, Models(lambda seen: [0, 1, 0, 1])).first is not None
    decided = np.flatnonzero(np.isfinite(columns["policy_latency_ms"]))
    took = columns["policy_latency_ms"][decided]
    assert (decided[0], took.min() >= 160) == (0, True)
    assert columns["charged_latency_ms"][decided] == pytest.approx(took + 0.0005, abs=0.00051)
    assert np.diff(decided).tolist() == [3 * math.ceil(ms / 150) for ms in took[:-1]]
    assert (columns["decision_latency_ms"][decided] >= took).all()
    assert columns["missed_decisions"][-1] == result.missed_decisions
    command("export", path, tmp_path / "run.csv")
    with (tmp_path / "run.csv").open(encoding="utf-8-sig") as file:
        first, second, *_ = csv.DictReader(file)
    assert (float(first["policy_latency_ms"]), second["policy_latency_ms"]) == (took[0], "")


def test_a_run_says_so_if_the_world_waited_for_longer_than_it_charged(capfd):
    brief = BRIEF | {"time_limit": 0.3}
    (note,) = evadebench.run("head-on", policy=sleeping(0.12), settings=brief).notes
    assert "late in 2 decisions" in note
    assert 'decision_latency = "measured"' in capfd.readouterr().err
    charged = brief | {"decision_latency": 5}
    assert evadebench.run("head-on", policy=sleeping(0.12), settings=charged).notes == []


def judged(*ticks):
    """Return each tick's culprit and excess, given its parts [ms], of a budget of 50 ms."""
    blame = Blame()
    behind = 0
    verdicts = []
    for parts in ticks:
        behind += parts.pop("jitter", 0)
        spent = sum(parts.values())
        report = TickReport(latency_s={"tick": spent, "jitter": behind})
        blame.judge(report, parts, 50, behind + spent - 50)
        behind = max(behind + spent - 50, 0)
        verdicts.append((report.late, report.late_s))
    return verdicts


def test_ticks_that_catch_up_are_laid_to_whoever_made_the_run_late():
    usual = [{"decision": 1, "detector": 9} for _ in range(3)]
    assert judged({"decision": 131, "detector": 9}, *usual) == [
        ("decision", 90),
        ("decision", 0),
        ("decision", 0),
        ("", 0),
    ]
    assert judged({"detector": 20, "link": 42}) == [("link", 12)]
    assert judged({"jitter": 60, "detector": 9}) == [("bench", 19)]
