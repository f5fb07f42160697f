"""`train --seeds --sweep`: many trainings at once, each of them what it would be alone."""

import json
import signal
import sys
from pathlib import Path

import pandas
import psutil
import pytest

from evadebench.training import together
from evadebench.training.curves import band_of
from evadebench.training.running import train
from evadebench.training.study import train_study
from evadebench_configs.support.errors import InputError
from support import all_gone, command, free_address, wait_until

RECIPE = """extends = "bait-improved"
reward = "own.py:pay"
hidden = [8]
rounds = 4
pretraining_rounds = 1
episodes_per_round = 4
updates_per_step = 0.5
batch = 8
evaluation_runs = 4
evaluate_every = 2
scenarios = [{ extends = "head-on", decision_period = 0.5, aircraft.position = [0, 0, 2500] }]
"""
REWARD = """def pay(step):
    return step.ended * step.state["miss"]

def broken(step):
    return 1 / 0 if step.ended.any() else 0
"""


@pytest.fixture(autouse=True)
def _recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("recipe.toml").write_text(RECIPE)
    Path("own.py").write_text(REWARD)


def same(card, other):
    return (card["sha256"], card["curve"]) == (other["sha256"], other["curve"])


def card_in(folder):
    return json.loads(Path(folder, "card.json").read_text())


def test_a_sweep_of_seeds_gives_what_each_gives_alone_and_draws_their_curves():
    words = ("train", "recipe.toml", "--seeds", 2, "--seed", 3, "--sweep", "exploration=0.1,0.5")
    printed = command(*words, "--workers", 2, "--out", "out").stdout
    assert "out/exploration=0.5/seed-4/policy.onnx" in printed
    alone = train("recipe.toml", "alone", seed=4, settings={"exploration": 0.5})
    assert same(card_in("out/exploration=0.5/seed-4"), alone)
    assert not same(card_in("out/exploration=0.1/seed-4"), alone)

    curves = pandas.read_csv("out/figures/learning-curves.csv")
    last = curves[(curves.training == "exploration=0.5") & (curves.seed == 4)]
    assert last.steps.tolist() == [row["steps"] for row in alone["curve"]]
    assert last.steps.iloc[[0, -1]].tolist() == [0, alone["environment_steps"]]
    bands = pandas.read_csv("out/figures/learning-bands.csv")
    assert bands.groupby("training").seeds.max().tolist() == [2, 2]
    assert Path("out/figures/learning-curves.pdf").exists()


def test_raising_rounds_extends_a_training_to_what_a_longer_one_gives(monkeypatch):
    monkeypatch.setattr(together, "LEG_SECONDS", 0)  # So every checkpoint ends a leg.
    whole = train("recipe.toml", "whole", settings={"rounds": 8})
    short = train("recipe.toml", "study/seed-0")
    (extended,), _ = train_study("recipe.toml", "study", settings={"rounds": 8})
    assert same(extended.card, whole)
    assert extended.card["curve"][:3] == short["curve"]
    assert len(train("recipe.toml", "whole", settings={"rounds": 10})["curve"]) == 6
    with pytest.raises(InputError, match="can be raised but not lowered"):
        train("recipe.toml", "whole")


def test_an_interrupted_study_leaves_no_process_and_goes_on(spawn):
    short_legs = (
        "import sys; from evadebench.training import together; together.LEG_SECONDS = 0; "
        "import runpy; runpy.run_module('evadebench', run_name='__main__')"
    )
    words = ("train", "recipe.toml", "--seeds", 2, "--workers", 1, "--set", "rounds=40")
    process = spawn(*words, "--out", "out", program=(sys.executable, "-c", short_legs))
    wait_until(Path("out/seed-0/checkpoint.pt").exists)
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert all_gone(children, 20)
    assert not Path("out/seed-1/checkpoint.pt").exists()
    resumed = train("recipe.toml", "out/seed-0", settings={"rounds": 40})
    assert same(resumed, train("recipe.toml", "alone", settings={"rounds": 40}))


def test_a_cluster_without_a_shared_disk_gives_the_same_policy(spawn):
    address = free_address()
    Path("elsewhere").mkdir()
    dask = {"program": (sys.executable, "-m", "dask"), "stderr": -3, "cwd": "elsewhere"}
    quiet = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    spawn("scheduler", "--host", address, *quiet, **dask)
    spawn("worker", address, "--host", "127.0.0.1", "--nthreads", 2, "--no-nanny", *quiet, **dask)
    alone = train("recipe.toml", "alone", seed=1)
    trained, _ = train_study("recipe.toml", "out", seeds=2, cluster=address)
    assert same(trained[1].card, alone)
    assert not list(Path("elsewhere").iterdir())


def test_a_training_that_fails_is_named_and_stops_no_other():
    with pytest.raises(InputError, match=r"own.pybroken.*seed-0: .*ZeroDivisionError"):
        train_study(
            "recipe.toml", "out", sweep={"reward": ["own.py:broken", "own.py:pay"]}, workers=1
        )
    assert len(list(Path("out").glob("*/seed-0/card.json"))) == 1


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        ("recipe.toml", {"seeds": 0}, "--seeds is 0"),
        ("recipe.toml", {"seeds": 201}, "200 at most"),
        ("recipe.toml", {"sweep": {"seed": [1, 2]}}, "Use --seeds"),
        ("recipe.toml", {"sweep": {"exploration": [0.1, 0.1]}}, "value of exploration"),
        ("recipe.toml", {"sweep": {"exploraton": [0.1]}}, 'Did you mean "exploration"'),
        ("recipe.toml", {"sweep": {"view": ["bearing", "baring"]}}, 'Did you mean "bearing"'),
        ("recipe.toml", {"workers": 0}, "--workers is 0"),
        ("recipe.toml", {"workers": 1, "cluster": "127.0.0.1:1"}, "not both"),
        ("scripts", {"seeds": 2}, "trains no policy"),
    ],
)
def test_a_bad_study_is_refused_before_anything_is_written(recipe, options, message):
    with pytest.raises(InputError, match=message):
        train_study(recipe, "out", **options)
    assert not Path("out").exists()


def test_a_band_takes_each_seed_at_the_same_steps():
    def card(*points):
        return {"curve": [{"steps": steps, "return": value} for steps, value in points]}

    band = band_of([card((0, 0), (200, 8)), card((0, 0), (50, 4), (100, 6))], "return")
    assert band.steps.tolist() == [0, 50, 100]
    assert band.mean.tolist() == [0, 3, 5]
    # Two values 2 apart have a standard error of 1, and Student's t for them is 12.706.
    assert band.high - band.mean == pytest.approx([0, 12.706, 12.706], abs=1e-3)
