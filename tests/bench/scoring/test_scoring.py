"""Suites, scores and the leaderboard."""

import csv
import math

import numpy as np
import pytest
from scipy import stats

import evadebench
from evadebench import InputError
from evadebench.scoring.bootstrap import mean_of_tasks
from evadebench_configs.fields import EVALUATION_SEEDS
from evadebench_decision.recipes import RECIPES, load_recipe, load_scenarios
from evadebench_decision.registry import find_engagement
from evadebench_decision.suites import load_suite
from support import ELSEWHERE, ROOT, as_json, write_lab

SUITE = """
runs = 8
quick_runs = 3
costs = { flares_used = 0.3 }
settings = { seeker = "fitted", answer_limit = 0.5 }

[[tasks]]
extends = "spread"
time_limit = 20

[[tasks]]
name = "one flare"
held_out = true
extends = "near.toml"
aircraft.flares = 1
"""
CLASS = {
    "good": (ROOT / "examples/flare_policy.py").read_text(),
    "typo": "def policy(observation:\n",
    "unnamed": "def act(observation): ...\n",
    "<b>dies": "import os\ndef policy(observation):\n    os._exit(9)\n",
    "hangs": "def policy(observation):\n    while True: ...\n",
}


@pytest.fixture
def suite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "course").mkdir()
    (tmp_path / "course/near.toml").write_text(
        'extends = "head-on"\naircraft.position = [0, 0, 3000]'
    )
    (tmp_path / "course/week.toml").write_text(SUITE)
    return "course/week.toml"


def test_a_score_is_the_mean_of_its_tasks_over_the_runs_that_doing_nothing_loses(suite, tmp_path):
    feedback, timer = evadebench.score(["feedback"], suite, "out", reference="timer", workers=1)

    def scores(policy, task, first_seed):
        def fly(name, seed):
            scenario = tmp_path / f"out/tasks/{task}.toml"
            return evadebench.run(scenario, policy=name, seed=seed, in_process=True)

        seeds = range(first_seed, first_seed + 8)
        runs = [fly(policy, seed) for seed in seeds if fly("none", seed).outcome == "hit"]
        return [max(1 - 0.3 * one.flares_used, 0) * (one.outcome == "escaped") for one in runs]

    expected = [scores("feedback", "spread", 1_000_000), scores("feedback", "one flare", 1_010_000)]
    assert [task.runs for task in feedback.tasks] == [len(expected[0]), 8]
    assert 0 < len(expected[0]) < 8
    assert [task.score for task in feedback.tasks] == pytest.approx(
        [np.mean(one) for one in expected]
    )
    assert feedback.score == pytest.approx((np.mean(expected[0]) + np.mean(expected[1])) / 2)
    assert feedback.held_out_score == feedback.tasks[1].score
    assert (feedback.reference, timer.difference_ci95) == ("timer", (0, 0))
    assert feedback.difference == pytest.approx(feedback.score - timer.score)
    with pytest.raises(InputError, match="holds another report"):
        evadebench.score("timer", suite, "out", quick=True)


def test_a_class_is_graded_although_files_do_not_load_or_hang_or_die(suite, tmp_path):
    (tmp_path / "class").mkdir()
    for name, code in CLASS.items():
        (tmp_path / f"class/{name}.py").write_text(code)
    rows = as_json("score", "class/*.py:policy", "--suite", suite, "--out", "out", "--quick")
    by_name = {row["policy"].removeprefix("class/").removesuffix(".py:policy"): row for row in rows}
    good = by_name.pop("good")
    assert (good["score"] > 0, good["errors"], good["quick"]) == (True, 0, True)
    reasons = {
        "typo": "SyntaxError",
        "unnamed": 'has no function or class "policy"',
        "<b>dies": "exit status 9",
        "hangs": "no answer for 0.5 s",
    }
    assert by_name.keys() == reasons.keys()
    runs = sum(task["runs"] for task in good["tasks"])
    for name, row in by_name.items():
        assert (row["score"], row["score_ci95"], row["errors"]) == (0, [0, 0], runs)
        assert reasons[name] in row["reason"]
    (hung,) = (tmp_path / "out/campaigns").glob("hangs*/runs.csv")
    assert hung.read_text().count("Not flown") == 2
    report = (tmp_path / "out/report.html").read_text()
    assert ("<b>" in report, "Do not quote them" in report) == (False, True)
    with (tmp_path / "out/scores.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["policy"] == "class/good.py:policy"


def test_a_lab_gives_the_same_scores_and_outlasts_a_file_that_does_not_load(
    suite, address, tmp_path
):
    (tmp_path / "typo.py").write_text(CLASS["typo"])
    lab = write_lab(tmp_path, address, decision=ELSEWHERE)
    broken, timer = evadebench.score(["typo.py:policy", "timer"], suite, "a", quick=True, lab=lab)
    (local,) = evadebench.score("timer", suite, "b", quick=True, workers=1)
    assert (timer.tasks, broken.score, "SyntaxError" in broken.reason) == (local.tasks, 0, True)


def test_the_bootstrap_agrees_with_scipys_and_with_the_normal_limit():
    random = np.random.default_rng(1)
    tasks = [0.95 * (random.random(300) < 0.5), np.round(random.random(40), 1), np.ones(5)]
    mean, interval = mean_of_tasks(tasks)

    def statistic(*samples, axis):
        return np.mean([sample.mean(axis=axis) for sample in samples], axis=0)

    theirs = stats.bootstrap(tasks, statistic, method="percentile", rng=random).confidence_interval
    half = 1.96 * math.sqrt(sum(task.var() / len(task) for task in tasks)) / 3
    assert interval == pytest.approx(tuple(theirs), abs=0.002)
    assert interval == pytest.approx((mean - half, mean + half), abs=0.002)


@pytest.mark.parametrize(
    ("name", "sha256"), [("flares", "b04d51a1b5c9"), ("orbit", "7255ce8a8e81")]
)
def test_a_shipped_suite_is_frozen_and_no_shipped_recipe_trains_on_what_it_holds_out(name, sha256):
    suite = load_suite(name)
    assert (suite.keys.version, suite.sha256[:12]) == (1, sha256), "a change needs a new version"
    assert 8 <= len(suite.tasks) <= 12
    for task in suite.tasks:
        assert {task.scenario.seed, task.scenario.seed + suite.keys.runs} <= set(
            EVALUATION_SEEDS[:200_000]
        )
    trained = [
        scenario
        for recipe in RECIPES.shipped
        for scenario in load_scenarios(load_recipe(recipe))
        if scenario.engagement == name
    ]
    limits = [
        [EXTREMES[name][task.name](one) for one in (task.scenario, *trained)]
        for task in suite.tasks
        if task.held_out
    ]
    assert all(own > max(others) for own, *others in limits)


# For each task that is held out, what makes it so: it has more of that than any training does.
EXTREMES = {
    "flares": {
        "close": lambda one: -one.spread.range[0] if one.spread else -math.inf,
        "steep": lambda one: -one.spread.elevation[0] if one.spread else 0,
        "long-latency": lambda one: one.latency_bounds[1],
        "long-delay": lambda one: one.observation_delay,
        "heavy-noise": lambda one: one.noise.range,
    },
    "orbit": {
        "long-lead": lambda one: one.defender.distance[1],
        "quick-interceptor": lambda one: -one.interceptor.time_constant,
        "printed-switch": lambda one: -one.interceptor.switch_distance,
        "long-latency": lambda one: one.latency_bounds[1],
    },
}


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("time_limit = 20", "time_limt = 20", 'task 1: unknown key "time_limt"'),
        ('"one flare"', '"../up"', 'task 2: its "name" must be'),
        ('"one flare"', '"Spread"', "two tasks are called"),
        ('extends = "spread"', "", 'task 1: needs "extends"'),
        ("flares_used", "flare_used", 'Did you mean "flares_used"'),
        ("time_limit = 20", "seed = 1", "gives each task its seeds"),
        ("runs = 8", "runs = 1", '"runs" is 1'),
    ],
)
def test_a_bad_suite_is_refused_with_its_file_and_task(suite, tmp_path, right, wrong, said):
    (tmp_path / suite).write_text(SUITE.replace(right, wrong))
    with pytest.raises(InputError, match=rf"^course/week\.toml: .*{said}"):
        evadebench.score("timer", suite, "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("policy", "said"),
    [("timre", 'Did you mean "timer"'), ("sogl", "has no policy"), ("*.onnx", "no file matches")],
)
def test_a_mistyped_policy_is_refused_and_not_scored(suite, policy, said):
    with pytest.raises(InputError, match=said):
        evadebench.score(policy, suite, "out")


def test_a_shipped_policy_that_has_been_replaced_is_scored_anew(tmp_path, monkeypatch):
    suite = tmp_path / "suite.toml"
    suite.write_text('runs = 3\nsettings = { seeker = "fitted" }\n[[tasks]]\nextends = "head-on"')
    (today,) = evadebench.score("learned", suite, tmp_path / "out", workers=1)
    trained = find_engagement("flares").trained
    monkeypatch.setitem(trained, "learned", trained["untrained"])
    (later,) = evadebench.score("learned", suite, tmp_path / "out", workers=1)
    assert today.score > 0.8
    assert (later.score, later.errors) == (0, 0)
