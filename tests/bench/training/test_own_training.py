"""A user's own recipe, reward and engagement, and the folders that the first release left."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from torch.nn.utils import parameters_to_vector

import evadebench
from evadebench.training.running import train
from evadebench_configs.support.errors import InputError
from evadebench_decision.learning.checkpoint import load_checkpoint
from evadebench_decision.learning.off_policy import OffPolicy
from evadebench_decision.learning.training import Training
from evadebench_decision.learning.views import find_view
from evadebench_decision.recipes import load_recipe, load_scenarios
from evadebench_decision.registry import engagement_of
from support import ROOT, command

RELEASED = ROOT / "tests/released/f6290eb/off-policy"
CPU = torch.device("cpu")
TINY = {"hidden": [8], "rounds": 2, "episodes_per_round": 4, "evaluation_runs": 2}
RECIPE = """extends = "flares-learned"
reward = "own.py:pay"
hidden = [8]
rounds = 3
episodes_per_round = 2
evaluation_runs = 2
evaluate_every = 1
scenarios = [{ extends = "head-on", aircraft.position = [0, 0, 1500] }]
"""
REWARD = """import numpy as np
from prices import PRICE

def pay(step):
    return np.where(step.ended, PRICE, 0)

def lottery(step):
    return np.random.normal(size=len(step.ended))

def broken(step):
    if step.ended.any():
        raise OSError("no\\nprice")
    return 0
"""


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    """A recipe with its reward beside it, in a folder other than the working one."""
    monkeypatch.chdir(tmp_path)
    Path("mine").mkdir()
    Path("mine/own.py").write_text(REWARD)
    Path("mine/prices.py").write_text("PRICE = 7\n")
    Path("mine/recipe.toml").write_text(RECIPE)
    return "mine/recipe.toml"


def test_a_reward_is_found_beside_its_recipe_only(recipe):
    Path("own.py").write_text("def pay(step): return 5 * step.ended")
    assert train(recipe, "out")["validation"]["return"] == 7
    assert train(recipe, "set", settings={"reward": "own.py:pay"})["validation"]["return"] == 5
    Path("mine/own.py").unlink()
    with pytest.raises(InputError, match=r"mine.own\.py"):
        train(recipe, "never")


@pytest.mark.parametrize("edited", ["own.py", "prices.py"])
def test_an_edited_reward_is_refused_until_forced(recipe, edited):
    train(recipe, "out")
    Path("out/card.json").unlink()
    with Path("mine", edited).open("a") as file:
        file.write("PRICE = 8\n")
    with pytest.raises(InputError, match=r'reward "own\.py:pay" has been edited'):
        train(recipe, "out")
    assert train(recipe, "out", force=True)["validation"]["return"] == 8


def test_a_reward_that_raises_is_one_line_and_can_be_mended_in_place(recipe):
    setting = "reward=mine/own.py:broken"
    done = command("train", recipe, "--out", "out", "--set", setting, status=2)
    assert done.stderr.strip().splitlines() == [
        'The reward "own.py:broken" raised OSError: no price (own.py, line 12)'
    ]
    assert train(recipe, "out")["validation"]["return"] == 7


def test_a_reward_that_draws_resumes_to_the_very_same_policy(recipe, monkeypatch):
    settings = {"reward": "mine/own.py:lottery"}
    whole = train(recipe, "whole", settings=settings)
    run = Training.run

    def interrupt(done, note):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Training, "run", lambda self, out, report: run(self, out, interrupt))
        with pytest.raises(KeyboardInterrupt):
            train(recipe, "cut", settings=settings)
    resumed = train(recipe, "cut", settings=settings)
    assert (resumed["sha256"], resumed["curve"]) == (whole["sha256"], whole["curve"])


@pytest.mark.parametrize(
    "method",
    [
        {"method": "ppo", "batch": 64, "discount": 0.99},
        {"method": "td3", "batch": 16, "discount": 0.99, "buffer": 500, "updates_per_step": 0.1},
        {"method": "es"},
    ],
    ids=lambda method: method["method"],
)
def test_each_method_trains_a_third_engagement(lander, tmp_path, method):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(
        'reward = "shaped"\nlearning_rate = 0.01\nevaluate_every = 1\n'
        'scenarios = [{ extends = "lander", altitude = 10 }]'
    )
    card = train(recipe, tmp_path / "out", settings=TINY | method)
    _, first, second = card["curve"]
    assert first["return"] != second["return"]  # The actor has moved.
    result = evadebench.run("lander", policy=tmp_path / "out/policy.onnx", in_process=True)
    assert result.modules["decision"]["sha256"] == card["sha256"]


def test_pretraining_is_refused_where_there_is_no_reward_for_it(tmp_path):
    with pytest.raises(InputError, match='Set "pretraining_rounds" to 0'):
        train("orbit-paper", tmp_path / "out", settings={"pretraining_rounds": 1})


def test_lambda_has_two_names_and_the_later_setting_wins(tmp_path):
    old = tmp_path / "old.toml"
    old.write_text('extends = "flares-learned"\ntrace_decay = 0.5')
    assert load_recipe(old).gae_lambda == 0.5
    assert load_recipe(old, {"gae_lambda": 0.6}).gae_lambda == 0.6
    assert load_recipe("flares-learned", {"trace_decay": 0.7}).gae_lambda == 0.7
    with pytest.raises(InputError, match='--set: "trace_decay" is 95, but must be from 0 to 1'):
        load_recipe("flares-learned", {"trace_decay": 95})
    with pytest.raises(InputError, match="Give only one"):
        load_recipe(old, {"trace_decay": 0.7, "gae_lambda": 0.6})


def test_a_retired_recipe_is_the_same_by_its_file_as_in_an_old_folder():
    files = sorted((ROOT / "modules").glob("decision/*/*/recipes/retired/*.toml"))
    assert len(files) == 10
    for file in files:
        assert load_recipe(file) == load_recipe(file.stem, edition=1) != load_recipe(file.stem)


def restored(recipe_file, folder):
    recipe = load_recipe(recipe_file, edition=1)
    engagement = engagement_of(load_scenarios(recipe)[0])
    learner = OffPolicy(find_view(engagement, recipe.view), recipe, CPU)
    load_checkpoint(folder / "checkpoint.pt", learner, CPU)
    return learner


def flat_weights(learner):
    networks = (learner.actor, learner.critics, learner.target_actor, learner.target_critics)
    return [parameters_to_vector(network.parameters()).tolist() for network in networks]


@pytest.mark.parametrize("method", ["ddpg", "td3"])
def test_the_first_releases_flat_checkpoint_is_taken_up_to_the_bit(method):
    old = torch.load(RELEASED / method / "checkpoint.pt")["learner"]
    learner = restored(RELEASED / f"{method}.toml", RELEASED / method)
    assert flat_weights(learner) == [vector.tolist() for vector in old["weights"]]
    new = learner.state()
    for name, optimiser in zip(("actor", "critic"), old["optimisers"], strict=True):
        flat = optimiser["state"][0]
        parts = new[f"{name}_optimiser"]["state"].values()
        assert {part["step"].item() for part in parts} == {flat["step"].item()}
        for moment in ("exp_avg", "exp_avg_sq"):
            assert parameters_to_vector(part[moment] for part in parts).equal(flat[moment])


@pytest.mark.parametrize("method", ["ddpg", "td3"])
def test_the_first_releases_training_ends_where_that_release_would_have(tmp_path, method):
    """That release worked its gradients out by hand, so this also checks ours against others."""
    unbroken = json.loads((RELEASED / "unbroken.json").read_text())[method]
    out = shutil.copytree(RELEASED / method, tmp_path / "out")
    card = train(RELEASED / f"{method}.toml", out)
    for row, expected in zip(card["curve"], unbroken["curve"], strict=True):
        assert {key: row[key] for key in expected} == pytest.approx(expected, abs=1e-3)
    learner = restored(RELEASED / f"{method}.toml", out)
    assert learner.state()["updates"] == unbroken["updates"]
    for weights, expected in zip(flat_weights(learner), unbroken["weights"], strict=True):
        assert weights == pytest.approx(expected, abs=1e-4)  # One update moves them by 0.01.


def test_a_flat_checkpoint_from_before_the_first_update_is_taken_up():
    old = torch.load(RELEASED / "td3/checkpoint.pt")["learner"]
    for optimiser in old["optimisers"]:
        optimiser["state"] = {}
    learner = restored(RELEASED / "td3.toml", RELEASED / "td3")
    learner.restore(old)
    learner.update(learner.replay.sample(4))
    assert learner.state()["critic_optimiser"]["state"][0]["step"] == 1
