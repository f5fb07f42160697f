"""A tour of what the base install does. `make floors` takes it with the lowest versions allowed."""

import csv

import gymnasium
import numpy as np
import pytest

import evadebench
from support import ROOT, as_json, command


@pytest.mark.parametrize("words", [(), ("run",), ("campaign",), ("module",)])
def test_help_is_printed(words):
    assert "Usage: evadebench" in command(*words, "--help").stdout


def test_a_wrong_option_is_named():
    assert "--sede" in command("run", "head-on", "--sede", 1, status=2).stderr


def test_a_run_is_recorded_verified_and_exported(short, tmp_path):
    result = as_json("run", short, "--record", "run.mcap", "--picture", "run.png", cwd=tmp_path)
    assert "match" in command("replay", "run.mcap", "--verify", cwd=tmp_path).stdout
    command("export", "run.mcap", "run.csv", cwd=tmp_path)
    with (tmp_path / "run.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == result["ticks"] + 1


def test_a_campaign_flies_a_users_policy_and_draws_its_report(tmp_path):
    policies = ["learned", f"{ROOT}/examples/flare_policy.py:policy"]
    rows = evadebench.campaign(
        "head-on", 4, tmp_path, policy=policies, settings={"seeker": "fitted"}, workers=1
    )
    assert [row.escaped for row in rows] == [4, 4]
    assert (tmp_path / "figures/escape-rates.pdf").exists()


@pytest.mark.parametrize("size", [1, 100])
def test_the_environments_step(size):
    environments = gymnasium.make_vec("evadebench/Flares-v0", size)
    environments.reset(seed=0)
    observations, *_ = environments.step(np.ones((size, 4), np.float32))
    assert observations[:, 6].tolist() == [9] * size
