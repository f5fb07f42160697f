"""Whatever a user's policy does, its row is true, and the other rows are complete."""

import importlib
import json
import os
import pickle
import sys
from xml.etree import ElementTree

import numpy as np
import pandas
import psutil
import pytest

import evadebench
from evadebench import InputError
from evadebench.campaigns import dispatch
from evadebench_decision import draws
from support import all_gone, as_json, command, wait_until

FITTED = {"seeker": "fitted"}
COUNTING = """
released = []
def policy(seen):
    released.append(True)
    return [0, -1, 0, 2.5 - len(released)]
"""
ANNOTATED = """
from dataclasses import dataclass
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import NDArray
released = []
def policy(seen: NDArray) -> list[float]:
    released.append(True)
    return [0, -1, 0, 2.5 - len(released)]
class Plain:
    def __init__(self, rng: Generator) -> None:
        self.rng = rng
    def __call__(self, seen: NDArray) -> list[float]:
        return policy(seen)
@dataclass
class Fields:
    rng: Generator
    def __call__(self, seen: NDArray) -> list[float]:
        return policy(seen)
"""
UNLUCKY = """
import ctypes, os, re
class Policy:
    def __init__(self, rng):
        self.unlucky = rng.random() < {share}
    def __call__(self, seen):
        if self.unlucky:
            {fault}
        return [0, 0, 0, -1]
"""
SLOW_START = "import time\ntime.sleep(0.05)\n"


def fly(folder, text, runs, name="policy", others=(), settings=FITTED, out="out", workers=1):
    (folder / "own.py").write_text(text)
    policies = [f"{folder}/own.py:{name}", *others]
    return evadebench.campaign(
        "head-on", runs, folder / out, policy=policies, settings=settings, workers=workers
    )


def unlucky_seeds(runs, share):
    seeds = []
    for seed in range(runs):
        generator = np.random.default_rng((seed, draws.POLICY))
        generator.integers(2**32)  # This draw seeds the global generators.
        if generator.random() < share:
            seeds.append(seed)
    return seeds


def failed_runs(rows):
    runs = pandas.read_csv(rows.runs_csv)
    return runs[runs.outcome == "error"]


def test_giving_up_before_a_hit_cannot_raise_the_rate(tmp_path):
    text = (
        "def honest(seen):\n    return [0, -1, 0, 1 if seen[0] < 3000 and seen[6] == 10 else -1]\n"
        "def quitter(seen):\n    assert seen[0] > 200 or abs(seen[4]) + abs(seen[5]) > 0.8\n"
        "    return honest(seen)"
    )
    rows = quitter, honest = fly(tmp_path, text, 40, "quitter", [f"{tmp_path}/own.py:honest"])
    assert (quitter.runs, quitter.errors > 0) == (40, True)
    assert quitter.escape_rate == quitter.escaped / 40 <= honest.escape_rate
    (difference,) = rows.differences
    assert (difference.pairs, difference.difference) == (
        40,
        pytest.approx(quitter.escape_rate - honest.escape_rate),
    )


@pytest.mark.parametrize(
    ("start", "fault", "named"),
    [
        ("", "re.match('(a+)+b', 'a' * 99)", "gave no answer for 0.5 s"),  # It keeps the GIL.
        (SLOW_START, "ctypes.string_at(0)", "ended its process (signal SIGSEGV)"),
    ],
)
def test_a_hang_or_a_death_is_named_with_its_seed_and_costs_only_that_run(
    tmp_path, start, fault, named
):
    text = start + UNLUCKY.format(share=0.15, fault=fault)
    settings = FITTED | {"answer_limit": 0.5}
    rows = own, timer = fly(tmp_path, text, 8, "Policy", ["timer"], settings, workers=2)
    failed = failed_runs(rows)
    assert failed.seed.tolist() == unlucky_seeds(8, 0.15) != []
    for seed, error in zip(failed.seed, failed.error, strict=True):
        assert error == f'The policy "own.py:Policy", on seed {seed}, {named}.'
    assert (own.runs, timer.runs, timer.errors, timer.escaped > 6) == (8, 8, 0, True)


def test_a_policy_that_always_dies_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "TRIAL_RUNS", 1)
    rows = fly(tmp_path, UNLUCKY.format(share=1, fault="os._exit(0)"), 300, "Policy", ["none"])
    assert [(row.runs, row.errors) for row in rows] == [(300, 300), (300, 0)]
    assert failed_runs(rows).error.str.startswith("Not flown").sum() == 299


def test_a_policy_that_dies_as_it_loads_stops_no_other(tmp_path):
    rows = fly(tmp_path, "import os\nos._exit(7)", 3, others=["none"])
    assert [row.errors for row in rows] == [3, 0]
    assert "(exit status 7) while it was loaded" in rows.first_errors[0].why


def test_test_names_a_policy_that_dies_and_flies_the_rest(tmp_path):
    (tmp_path / "own.py").write_text(UNLUCKY.format(share=0.15, fault="os._exit(0)"))
    bad = unlucky_seeds(8, 0.15)[0]
    good = min(set(range(8)) - set(unlucky_seeds(8, 0.15)))
    for name, seed in (("a", bad), ("b", good)):
        (tmp_path / f"{name}.toml").write_text(
            f'extends = "head-on"\nseeker = "ideal"\nseed = {seed}\nexpect.outcome = "hit"'
        )
    words = ("test", ".", "--policy", "own.py:Policy", "--junit", "junit.xml")
    said = command(*words, cwd=tmp_path, status=3).stdout
    assert f'"own.py:Policy", on seed {bad}, ended its process' in said
    assert "1 passed, 0 failed, 1 error" in said
    assert ElementTree.parse(tmp_path / "junit.xml").find("testsuite").get("errors") == "1"


def test_failed_runs_are_flown_again_to_the_file_of_an_unbroken_campaign(tmp_path):
    fault = f"assert not os.path.exists({str(tmp_path / 'down')!r})"
    text = UNLUCKY.format(share=0.5, fault=fault)
    (tmp_path / "down").touch()
    assert fly(tmp_path, text, 6, "Policy")[0].errors == len(unlucky_seeds(6, 0.5)) > 0
    (tmp_path / "down").unlink()
    resumed = fly(tmp_path, text, 8, "Policy")
    unbroken = fly(tmp_path, text, 8, "Policy", out="unbroken")
    assert resumed[0].errors == 0
    assert resumed.runs_csv.read_bytes() == unbroken.runs_csv.read_bytes()


@pytest.mark.parametrize("start", ["", SLOW_START])
def test_each_run_has_fresh_globals_and_fresh_neighbours(tmp_path, start):
    (tmp_path / "counting.py").write_text(COUNTING)
    log = tmp_path / "loads.txt"
    text = f"{start}from counting import policy\nopen({str(log)!r}, 'a').write('x')"
    rows = fly(tmp_path, text, 12)
    alone = evadebench.run(
        "head-on", policy=f"{tmp_path}/own.py:policy", seed=11, settings=FITTED, in_process=True
    )
    assert (rows[0].mean_flares, rows[0].repeats) == (2, True)
    assert pandas.read_csv(rows.runs_csv).digest[11] == alone.digest
    if start and sys.platform == "linux":  # A slow file is not loaded again for each run.
        assert len(log.read_text()) < 8


def test_an_imported_function_has_fresh_globals_too(tmp_path, monkeypatch):
    (tmp_path / "imported_policy.py").write_text(COUNTING)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("imported_policy")
    (row,) = evadebench.campaign(
        "head-on", 4, tmp_path / "out", policy=module.policy, settings=FITTED, workers=1
    )
    assert (row.mean_flares, module.released) == (2, [])


@pytest.mark.parametrize("name", ["policy", "Plain", "Fields"])
def test_annotations_may_name_what_only_a_type_checker_imports(tmp_path, monkeypatch, name):
    (tmp_path / f"annotated_{name}.py").write_text(ANNOTATED)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module(f"annotated_{name}")
    (row,) = evadebench.campaign(
        "head-on", 4, tmp_path / "out", policy=getattr(module, name), settings=FITTED, workers=1
    )
    assert (row.errors, row.mean_flares, module.released) == (0, 2, [])


def test_a_changed_data_file_is_refused_and_nothing_is_written(tmp_path):
    text = (
        "import pathlib\nRANGE = float(pathlib.Path(__file__).with_name('w.txt').read_text())\n"
        "def policy(seen):\n    return [0, -1, 0, 1 if seen[0] < RANGE else -1]"
    )
    (tmp_path / "w.txt").write_text("1500")
    fly(tmp_path, text, 20)
    before = {path: path.read_bytes() for path in (tmp_path / "out").glob("*.*")}
    (tmp_path / "w.txt").write_text("1530")  # Most runs are the same.
    with pytest.raises(InputError, match=r"seed \d+ of head-on differs. Something that the policy"):
        fly(tmp_path, text, 20)
    assert before == {path: path.read_bytes() for path in (tmp_path / "out").glob("*.*")}


def test_a_policy_that_does_not_repeat_is_named_and_can_still_go_on(tmp_path, capfd):
    text = "import os\ndef policy(seen):\n    return [os.urandom(1)[0] / 255, 0, 0, -1]"
    for runs in (2, 3):
        rows = fly(tmp_path, text, runs, others=["random"])
        assert [(row.runs, row.repeats) for row in rows] == [(runs, False), (runs, True)]
        assert '"own.py:policy" does not repeat' in capfd.readouterr().err
        assert "own.py:policy&quot; does not repeat" in rows.report.read_text()


def test_no_policy_of_the_users_takes_a_shipped_name(tmp_path):
    def feedback(seen):
        return [0, 0, 0, -1]

    result = evadebench.run("head-on", policy=feedback, settings=FITTED)
    policies = {"learned": "none", "timer": "timer"}
    rows = evadebench.campaign("head-on", 1, tmp_path, policy=policies, settings=FITTED, workers=1)
    assert result.policy == "feedback (own)"
    assert [row.policy for row in rows] == ["learned (own)", "timer"]


def test_a_worker_with_another_onnxruntime_is_refused(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import onnxruntime\nonnxruntime.__version__ = '1.0'"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), os.pathsep)
    with pytest.raises(evadebench.BenchError, match=r"another runtime: onnxruntime 1\.0,"):
        evadebench.campaign("head-on", 1, tmp_path / "out", settings=FITTED, workers=2)
    (cell,) = json.loads((tmp_path / "out/manifest.json").read_text())["cells"]
    assert cell["runtime"] == f"onnxruntime {sys.modules['onnxruntime'].__version__}"


def test_an_imported_function_keeps_its_classes_and_the_values_set_since(tmp_path, monkeypatch):
    (tmp_path / "moded.py").write_text(
        "import enum, pathlib, pickle\nclass Mode(enum.Enum):\n    DROP = 1\nRANGE = 0\n"
        "def policy(seen):\n"
        f"    mode = pickle.loads(pathlib.Path({str(tmp_path / 'mode')!r}).read_bytes())\n"
        "    return [0, -1, 0, 1 if mode is Mode.DROP and seen[0] < RANGE else -1]"
    )
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("moded")
    module.RANGE = 1e6
    (tmp_path / "mode").write_bytes(pickle.dumps(module.Mode.DROP))
    (row,) = evadebench.campaign(
        "head-on", 3, tmp_path / "out", policy=module.policy, settings=FITTED, workers=1
    )
    assert (row.errors, row.mean_flares) == (0, 10)


def test_running_again_gives_a_random_policy_no_second_chance(tmp_path):
    text = (
        "import os\nUNLUCKY = os.urandom(1)[0] < 128\n"
        "def policy(seen):\n    assert not UNLUCKY\n    return [os.urandom(1)[0] / 255, 0, 0, -1]"
    )
    first = failed_runs(fly(tmp_path, text, 30)).seed.tolist()
    assert failed_runs(fly(tmp_path, text, 30)).seed.tolist() == first != []


def test_a_neighbour_that_is_edited_in_mid_campaign_stops_it(tmp_path):
    (tmp_path / "gate.py").write_text("GATE = -1")
    text = (
        "import gate, pathlib\ndef policy(seen):\n"
        "    pathlib.Path(gate.__file__).write_text('GATE = 1.0')\n    return [0, -1, 0, gate.GATE]"
    )
    with pytest.raises(evadebench.BenchError, match="imports has changed since the campaign began"):
        fly(tmp_path, text, 4)


@pytest.mark.parametrize("start", ["", SLOW_START])
def test_each_run_reads_its_open_file_from_the_top_and_its_log_is_whole(tmp_path, start):
    (tmp_path / "gates.txt").write_text("1\n1\n" + "-1\n" * 1000)
    text = (
        f"{start}import csv\nGATES = open({str(tmp_path / 'gates.txt')!r})\n"
        f"LOG = csv.writer(open({str(tmp_path / 'log.csv')!r}, 'a'))\n"
        "def policy(seen):\n    gate = float(next(GATES))\n"
        "    LOG.writerow([gate])\n    return [0, -1, 0, gate]"
    )
    (row,) = fly(tmp_path, text, 6)
    assert (row.errors, row.mean_flares) == (0, 2)
    audited = 4  # runs that are flown again at the end
    assert (tmp_path / "log.csv").read_text().split().count("1.0") == 2 * (6 + audited)


@pytest.mark.parametrize("where", [(), ("--in-process",)])
def test_a_log_that_a_policy_left_open_is_whole_after_a_run(tmp_path, where):
    log = tmp_path / "log"
    (tmp_path / "logs.py").write_text(
        f"LOG = open({str(log)!r}, 'a')\ndef policy(seen):\n    LOG.write('x')\n    return [0, 0]"
    )
    result = as_json("run", "orbit", "--policy", f"{tmp_path}/logs.py:policy", *where)
    assert log.read_text() == "x" * result["ticks"]


def test_one_policys_settings_do_not_reach_another(tmp_path):
    (tmp_path / "strict.py").write_text(
        "import numpy, os\nnumpy.seterr(all='raise')\nos.environ['STRICT'] = 'raise'\n"
        "def policy(seen):\n    assert numpy.geterr()['under'] == os.environ['STRICT']\n"
        "    return [0, 0, 0, -1]"
    )
    text = (
        "import numpy, os\ndef policy(seen):\n    assert 'STRICT' not in os.environ\n"
        "    return [numpy.exp(-1e4), 0, 0, -1]"
    )
    rows = fly(tmp_path, text, 3, others=[f"{tmp_path}/strict.py:policy"])
    assert [row.errors for row in rows] == [0, 0]


def test_a_policy_that_once_died_as_it_loaded_can_go_on(tmp_path):
    (tmp_path / "beside.py").write_text("ACTION = [0, 0, 0, -1]")
    text = (
        f"import beside, os\nif os.path.exists({str(tmp_path / 'down')!r}):\n    os._exit(1)\n"
        "def policy(seen):\n    return beside.ACTION"
    )
    (tmp_path / "down").touch()
    assert fly(tmp_path, text, 2)[0].errors == 2
    (tmp_path / "down").unlink()
    assert fly(tmp_path, text, 2)[0].errors == 0


def test_what_a_policy_starts_ends_with_a_killed_campaign(tmp_path, spawn):
    (tmp_path / "own.py").write_text(
        "import subprocess\ndef policy(seen):\n    subprocess.run(['sleep', '600'])"
    )
    words = ("--policy", "own.py:policy", "--set", "seeker=ideal", "--set", "answer_limit=600")
    campaign = spawn("campaign", "head-on", *words, "--runs", 1, "--out", "out", cwd=tmp_path)

    def sleepers():
        descendants = psutil.Process(campaign.pid).children(recursive=True)
        return [one for one in descendants if one.is_running() and one.name() == "sleep"]

    started = wait_until(sleepers)
    campaign.kill()
    assert all_gone(started, 10)
