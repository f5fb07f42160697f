import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import evadebench
from evadebench_configs.errors import InputError
from evadebench_configs.fields import EVALUATION_SEEDS
from evadebench_configs.policy import PolicySource
from evadebench_decision.policies import load_policy

NAMES = ("evadebench/Flares-v0", "evadebench/Orbit-v0")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_gymnasiums_checker_passes(name):
    check_env(gymnasium.make(name, render_mode="rgb_array").unwrapped)


@pytest.mark.parametrize(
    ("scenario", "settings"), [("head-on", {"seeker": "fitted"}), ("head-on", {}), ("orbit", {})]
)
def test_an_episode_is_the_benchs_run_of_that_seed(scenario, settings):
    environment = evadebench.make_env(scenario, settings=settings)
    own = environment.unwrapped
    decide = load_policy(PolicySource("learned"), own.engagement).build(own.scenario, None)
    (observation, _), over = environment.reset(seed=5), False
    while not over:
        observation, _, over, _, info = environment.step(decide(observation))
    result = evadebench.run(scenario, seed=5, settings=settings, in_process=True)
    assert (info["outcome"], info["miss_distance_m"]) == (result.outcome, result.miss_distance_m)


@pytest.mark.parametrize("name", NAMES)
def test_the_batched_environment_is_gymnasiums_own_loop_until_a_reset(name):
    batched, looped = (gymnasium.make_vec(name, 3, mode) for mode in (None, "sync"))
    assert not isinstance(batched, gymnasium.vector.SyncVectorEnv)
    np.testing.assert_array_equal(batched.reset(seed=9)[0], looped.reset(seed=9)[0])
    batched.action_space.seed(0)
    ended = np.zeros(3, bool)
    while not ended.any():
        actions = batched.action_space.sample()
        ours, theirs = batched.step(actions), looped.step(actions)
        for one, other in zip(ours[:4], theirs[:4], strict=True):
            np.testing.assert_array_equal(one, other)
        ended = ours[2] | ours[3]
    _, rewards, terminated, truncated, _ = batched.step(actions)
    assert not np.array((rewards, terminated, truncated))[:, ended].any()
    assert not batched.engagement.ticks[ended].any()


def test_a_time_limit_truncates_and_unseeded_resets_avoid_the_evaluation_seeds():
    environment = gymnasium.make(NAMES[0], settings={"time_limit": 0.15})
    assert environment.reset()[1]["seed"] >= EVALUATION_SEEDS.stop
    assert environment.step(np.zeros(4))[2:4] == (False, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scenario": "orbit"}, '"flares" scenarios only'),
        ({"reward": "papr"}, '"paper"'),
        ({"settings": {"seeker": "image"}}, "make_env"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make(NAMES[0], **options)
