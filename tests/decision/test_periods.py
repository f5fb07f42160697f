"""How often a policy decides: as its file says, or else as the scenario does."""

import gymnasium
import numpy as np
import onnx
import pytest

import evadebench
from evadebench.training.running import train
from evadebench_configs.support.errors import InputError
from support import MODELS

FITTED = {"seeker": "fitted"}
ALWAYS = np.array([0, -1, 0, 1], np.float32)


def with_period(folder, period):
    """Write a copy of the shipped `learned` that carries another period, or none."""
    model = onnx.load(MODELS / "flares-learned.onnx")
    properties = {one.key: one.value for one in model.metadata_props}
    del properties["decision_period"]
    if period is not None:
        properties["decision_period"] = period
    onnx.helper.set_model_props(model, properties)
    onnx.save(model, folder / "mine.onnx")
    return folder / "mine.onnx"


def fly(policy, **settings):
    return evadebench.run("head-on", policy=policy, settings=FITTED | settings, in_process=True)


def test_a_flare_policy_is_called_once_in_each_period():
    ranges = []

    def watch(observation):
        ranges.append(observation[0])
        return [0, 0, 0, -1]

    result = fly(watch, decision_period=0.5, dispersion=0)
    assert (result.sim_time_s, result.decision_period_s) == (pytest.approx(15, abs=0.05), 0.5)
    assert len(ranges) == 30


def test_a_longer_step_of_the_environment_flies_as_the_bench_does():
    settings = FITTED | {"decision_period": 1.5}
    env = gymnasium.make("evadebench/Flares-v0", scenario="head-on", settings=settings)
    env.reset(seed=5)
    steps = 0
    is_over = False
    while not is_over:
        _, _, is_over, _, info = env.step(ALWAYS)
        steps += 1
    result = fly(lambda observation: ALWAYS, decision_period=1.5, seed=5)
    assert steps == np.ceil(result.sim_time_s / 1.5)
    assert info["miss_distance_m"] == result.miss_distance_m


def test_a_files_period_wins_and_one_without_takes_the_scenarios(tmp_path):
    by_scenario = fly(with_period(tmp_path, None), decision_period=0.6)
    by_file = fly(with_period(tmp_path, "0.6"), decision_period=2)
    assert (by_file.digest, by_file.decision_period_s) == (by_scenario.digest, 0.6)
    assert by_file.digest != fly("learned", decision_period=0.6).digest
    assert fly(with_period(tmp_path, "0.61")).digest == by_file.digest  # the nearest tick


def test_each_policy_of_a_campaign_has_its_own_period(tmp_path):
    policies = ["paper", "learned", "timer"]
    rows = evadebench.campaign(
        "head-on", 1, tmp_path, policy=policies, settings=FITTED, seed=0, workers=1
    )
    flown = [fly(policy, seed=0) for policy in policies]
    assert [result.decision_period_s for result in flown] == [1.5, 0.15, 0.15]
    misses = [result.miss_distance_m for result in flown]
    assert [row.mean_miss_m for row in rows] == pytest.approx(misses, abs=1e-3)
    assert "decides every 1.5 s, by its file" in rows.report.read_text()


@pytest.mark.parametrize(("periods", "flown"), [((0.5, 0.5), 0.5), ((0.5, 1), 0.25)])
def test_a_training_writes_the_period_that_its_scenarios_share(tmp_path, periods, flown):
    scenarios = [{"extends": "head-on", "decision_period": period} for period in periods]
    train("bait-untrained", tmp_path, settings={"scenarios": scenarios, "evaluation_runs": 1})
    assert fly(tmp_path / "policy.onnx", decision_period=0.25).decision_period_s == flown


@pytest.mark.parametrize("period", ["0", "-1", "nan", "inf", "1,5", ""])
def test_a_file_with_a_senseless_period_is_refused(tmp_path, period):
    with pytest.raises(InputError, match=r'mine\.onnx: its "decision_period" is'):
        fly(with_period(tmp_path, period))


def test_a_period_between_ticks_is_refused():
    with pytest.raises(InputError, match=r"whole number of ticks of 0\.05 s"):
        fly("none", decision_period=0.12)
