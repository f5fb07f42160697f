"""Policies with memory, policies beside an environment, lists of scenarios, and SB3's VecEnv."""

import gymnasium
import numpy as np
import onnx
import onnx.parser
import pytest

import evadebench
from evadebench import InputError
from support import ROOT

FITTED = {"seeker": "fitted"}
HOLD = np.array([0, 0, 0, -1], np.float32)
# It counts its calls, and opens the gate from the fourth on.
COUNTER = """
<ir_version: 8, opset_import: ["" : 17]>
counter (float[batch, 8] seen, float[batch, 1] count) => (float[batch, 4] action, {} next) {{
    one = Constant <value = float[1] {{1}}> ()
    gate = Constant <value = float[4] {{0, 0, 0, 1}}> ()
    start = Constant <value = float[4] {{0, 0, 0, -2.5}}> ()
    raised = Mul (count, gate)
    action = Add (raised, start)
    next = {}
}}
"""


def test_an_onnx_policy_remembers_within_a_run_and_forgets_between_runs(tmp_path):
    path = tmp_path / "counter.onnx"
    onnx.save(onnx.parser.parse_model(COUNTER.format("float[batch, 1]", "Add (count, one)")), path)
    settings = FITTED | {"time_limit": 1.2}  # It has eight decisions.
    (row,) = evadebench.campaign(
        "head-on", 3, tmp_path / "a", policy=path, settings=settings, workers=1
    )
    assert (row.mean_flares, row.flares_ci95) == (5, (5, 5))
    onnx.save(onnx.parser.parse_model(COUNTER.format("int64[2]", "Shape (count)")), path)
    with pytest.raises(InputError, match='input "count" would be memory'):
        evadebench.run("head-on", policy=path, settings=settings, in_process=True)


def ending(env, policy, seed):
    observation, _ = env.reset(seed=seed)
    total = 0
    while True:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
        total += reward
        if terminated or truncated:
            return info, total


@pytest.mark.parametrize(
    ("scenario", "name"),
    [
        *(("head-on", name) for name in ("learned", "paper", "feedback", "random")),
        ("orbit", "learned"),
        ("orbit", "paper"),
        ("orbit", f"{ROOT}/examples/orbit_policy.py:Policy"),
        ("lander", "autopilot"),
    ],
)
def test_a_loaded_policy_flies_run_after_run_as_in_a_campaign_and_for_its_return(
    lander, tmp_path, scenario, name
):
    from evadebench.campaigns.plan import Request, make_plan
    from evadebench.campaigns.worker import Worker

    settings = FITTED if scenario == "head-on" else {}
    env = evadebench.make_env(scenario, settings=settings)
    policy = evadebench.load_policy(name, env)
    plan = make_plan(Request([scenario], [name], settings=settings))
    for seed, flown in enumerate(Worker(plan).fly([0, 1], {}).runs):
        info, total = ending(env, policy, seed)
        assert flown.figures.pop("return") == pytest.approx(total, abs=1e-8)
        assert {key: info[key] for key in flown.figures} == flown.figures


def test_a_policy_whose_decisions_the_steps_would_miss_is_refused():
    env = gymnasium.make("evadebench/Flares-v0", settings={"decision_period": 0.2})
    with pytest.raises(InputError, match=r'settings=\{"decision_period": 1\.5\}'):
        evadebench.load_policy("paper", env)


def test_in_a_list_of_scenarios_the_seed_chooses_and_each_run_has_its_own_policy():
    names = ["head-on", "tail-chase", "spread"]
    envs = gymnasium.make_vec("evadebench/Flares-v0", 4, scenario=names)
    policy = evadebench.load_policy("feedback", envs)
    observations, info = envs.reset(seed=4)
    assert info["scenario_index"].tolist() == [1, 2, 0, 1]
    misses = {}
    while len(misses) < 4:
        observations, _, terminated, truncated, info = envs.step(policy(observations))
        for run in np.flatnonzero(terminated | truncated):
            misses.setdefault(run, info["miss_distance_m"][run])
    for run, miss in misses.items():
        options = {"policy": "feedback", "settings": FITTED, "in_process": True}
        assert miss == evadebench.run(names[(4 + run) % 3], seed=4 + run, **options).miss_distance_m


def test_the_info_has_the_true_state_under_noise_and_delay():
    settings = {"noise.range": 500, "observation_delay": 1}
    noisy = gymnasium.make("evadebench/Flares-v0", settings=settings)
    exact = gymnasium.make("evadebench/Flares-v0")
    for env in (noisy, exact):
        env.reset(seed=3)
    state = noisy.step(HOLD)[4]["state"]
    assert np.linalg.norm(state[:3] - state[7:10]) == pytest.approx(exact.step(HOLD)[0][0])


def test_our_vec_env_gives_what_stable_baselines_own_does():
    from stable_baselines3.common.vec_env import DummyVecEnv

    from evadebench.sb3 import EvadebenchVecEnv

    options = {"scenario": ["head-on", "tail-chase"], "settings": {"decision_period": 2.5}}
    options["settings"]["time_limit"] = 20
    ours = EvadebenchVecEnv(num_envs=3, **options)
    theirs = DummyVecEnv([lambda: gymnasium.make("evadebench/Flares-v0", **options)] * 3)
    for env in (ours, theirs):
        env.seed(7)
    np.testing.assert_equal(ours.reset(), theirs.reset())
    cut_short = set()
    for actions in np.random.default_rng(0).uniform(-1, 1, (40, 3, 4)):
        *arrays, infos = ours.step(actions)
        *expected, expected_infos = theirs.step(actions)
        np.testing.assert_equal(arrays, expected)
        for info, one in zip(infos, expected_infos, strict=True):
            np.testing.assert_equal({"TimeLimit.truncated": False} | info, one)
            cut_short.add(info.get("TimeLimit.truncated"))
    assert cut_short == {None, False, True}
