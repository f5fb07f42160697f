import copy
import math
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

import evadebench
from evadebench_configs.fields import EVALUATION_SEEDS
from evadebench_configs.support.errors import InputError
from evadebench_decision.policies.loading import load_policy
from evadebench_decision.policies.sources import PolicySource
from evadebench_decision.scenarios import load_scenario

NAMES = ("evadebench/Flares-v0", "evadebench/Orbit-v0")
FLARES, ORBIT = NAMES
# Runs of a few dozen steps at the most. Those with flares end at different steps.
BRIEF = {
    FLARES: {"scenario": "spread", "settings": {"spread.range": [300, 2500], "time_limit": 4}},
    ORBIT: {"settings": {"decision_period": 1.0, "noise.los": 0.0001}},
}
NEAR = {"aircraft.position": [0, 0, 1500]}


def both_batches(name, mode=AutoresetMode.NEXT_STEP, **options):
    """Return our batch of three, and Gymnasium's own loop over three single environments."""
    options |= BRIEF[name]
    batched = gymnasium.make_vec(name, 3, autoreset_mode=mode, **options)
    assert not isinstance(batched, gymnasium.vector.SyncVectorEnv)
    batched.action_space.seed(0)
    return batched, gymnasium.make_vec(name, 3, "sync", {"autoreset_mode": mode}, **options)


def assert_same(ours, theirs):
    """Compare what two batches returned. Ours has `is_success` even where no run has."""
    *arrays, info = ours
    if not np.any(info.get("_is_success")):
        info = {key: value for key, value in info.items() if "is_success" not in key}
    assert data_equivalence((*arrays, info), tuple(theirs), exact=True), (ours, theirs)


@pytest.mark.filterwarnings("error", "ignore:.*A Box observation space m.*infinity")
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
    observation, _ = environment.reset(seed=5)
    over = False
    while not over:
        observation, _, over, _, info = environment.step(decide(observation))
    result = evadebench.run(scenario, seed=5, settings=settings, in_process=True)
    assert (info["outcome"], info["miss_distance_m"]) == (result.outcome, result.miss_distance_m)


@pytest.mark.parametrize("limit", [None, 9])
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", NAMES)
def test_the_batch_is_gymnasiums_own_loop_through_many_resets(name, mode, limit):
    batched, looped = both_batches(name, mode, max_episode_steps=limit)
    assert batched.metadata == looped.metadata
    assert_same(batched.reset(seed=9), looped.reset(seed=9))
    endings = 0
    for _ in range(120):
        actions = batched.action_space.sample()
        ours = batched.step(actions)
        assert_same(ours, looped.step(actions))
        assert ours[0] in batched.observation_space
        ended = ours[2] | ours[3]
        endings += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            with pytest.raises(ResetNeeded, match="reset_mask"):
                batched.step(actions)
            assert_same(*(one.reset(options={"reset_mask": ended}) for one in (batched, looped)))
    assert endings >= 12


@pytest.mark.parametrize("name", NAMES)
def test_masks_and_lists_of_seeds_reset_as_in_gymnasiums_own_loop(name):
    batched, looped = both_batches(name)
    for seed, mask in (
        ([7, 7, 2**63 - 1], [True, True, True]),
        ([None, 3, None], [True, True, True]),
        (None, [False, True, False]),
        (40, [True, False, True]),
        ([1, 2, None], [False, True, True]),
    ):
        options = {"reset_mask": np.array(mask)}
        assert_same(
            batched.reset(seed=seed, options=options), looped.reset(seed=seed, options=options)
        )
        ended = False
        while not ended:  # So the next mask meets runs that wait for their autoreset.
            actions = batched.action_space.sample()
            ours = batched.step(actions)
            assert_same(ours, looped.step(actions))
            ended = (ours[2] | ours[3]).any()


def test_numpys_integers_are_seeds_and_a_missing_seed_is_drawn():
    assert gymnasium.make(FLARES).reset(seed=np.int64(4))[1]["seed"] == 4
    batch = gymnasium.make_vec(FLARES, 2)
    assert batch.reset(seed=[5, None])[1]["seed"][1] >= EVALUATION_SEEDS.stop
    assert batch.reset(seed=np.array([8, 3]))[1]["seed"].tolist() == [8, 3]
    assert batch.reset(seed=np.int32(8))[1]["seed"].tolist() == [8, 9]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"seed": [1]}, ValueError, "1 seeds for 2"),
        ({"seed": [1, 2, 3]}, ValueError, "3 seeds for 2"),
        ({"seed": [1, -2]}, InputError, "seed is -2"),
        ({"seed": [1, 2.5]}, InputError, "seed is 2.5"),
        ({"seed": 1.5}, InputError, "seed is 1.5"),
        ({"seed": 2**63 - 1}, InputError, f"seed is {2**63}"),
        ({"options": {"reset_mask": [True, False]}}, TypeError, "reset_mask"),
        ({"options": {"reset_mask": np.array([1, 0])}}, TypeError, "reset_mask"),
        ({"options": {"reset_mask": np.array([True])}}, ValueError, "reset_mask"),
        ({"options": {"reset_mask": np.zeros(2, bool)}}, ValueError, "reset_mask"),
    ],
)
def test_a_bad_reset_is_refused_and_changes_nothing(arguments, error, message):
    batch = gymnasium.make_vec(FLARES, 2)
    batch.reset(seed=0)
    before = batch.step(np.ones((2, 4)))[0]
    with pytest.raises(error, match=message):
        batch.reset(**arguments)
    np.testing.assert_array_equal(batch.simulation.observations, before)


@pytest.mark.parametrize("name", NAMES)
def test_nothing_flies_before_a_reset_or_after_the_end(name):
    single = gymnasium.make(name, render_mode="rgb_array", **BRIEF[name]).unwrapped
    batch = gymnasium.make_vec(name, 2, render_mode="rgb_array")
    for environment in (single, batch):
        with pytest.raises(ResetNeeded, match="before step"):
            environment.step(environment.action_space.sample())
        with pytest.raises(ResetNeeded, match="before render"):
            environment.render()
    with pytest.raises(ResetNeeded, match="reset_mask"):
        batch.reset(options={"reset_mask": np.array([True, False])})
    single.reset(seed=0)
    action = single.action_space.sample()
    while not any(single.step(action)[2:4]):
        pass
    with pytest.raises(ResetNeeded, match="has ended"):
        single.step(action)


def test_the_bounds_are_the_same_for_every_scenario_and_infinite_only_without_a_limit():
    flares = gymnasium.make(FLARES).observation_space
    other = gymnasium.make(FLARES, scenario="spread", settings={"aircraft.flares": 2})
    assert other.observation_space == flares
    assert flares.low[[0, 1, 2, 6, 7]] == pytest.approx([0, -math.pi / 2, -math.pi, 0, 0])
    assert flares.high[[1, 2, 6, 7]] == pytest.approx([math.pi / 2, math.pi, 1000, 60])
    assert np.flatnonzero(np.isinf(flares.high)).tolist() == [4, 5]
    orbit = gymnasium.make(ORBIT).observation_space
    assert gymnasium.make(ORBIT, **BRIEF[ORBIT]).observation_space == orbit
    assert np.flatnonzero(np.isinf(orbit.high)).tolist() == [6, 9, 12]


@pytest.mark.parametrize(
    ("scenario", "key", "value"),
    [
        ("head-on", "aircraft.position", [0, 0, 200_001]),
        ("head-on", "missile.speed", 2001),
        ("head-on", "aircraft.speed", 2001),
        ("head-on", "dispersion", 0.51),
        ("head-on", "time_limit", 36_001),
        ("head-on", "aircraft.flares", 1001),
        ("orbit", "step", 0.51),
        ("orbit", "defender.max_g", 101),
        ("orbit", "defender.distance", 90_001),
        ("orbit", "defender.offset", 10_001),
    ],
)
def test_no_scenario_goes_beyond_what_the_bounds_assume(scenario, key, value):
    with pytest.raises(InputError, match=f"{key}.*must be from"):
        load_scenario(scenario, {key: value})


@pytest.mark.parametrize(
    ("name", "settings", "observation", "reached"),
    [
        (
            FLARES,
            {
                "aircraft": {"position": [0, 0, 20_000], "speed": 2000, "turn_rate": 0},
                "aircraft.flares": 1000,
                "missile.speed": 2000,
                "dispersion": 0.5,
            },
            3,
            5500,
        ),
        (
            ORBIT,
            {
                "step": 0.499,
                "decision_period": 0.499,
                "target": {"max_g": 100, "time_constant": 0.001},
                "defender": {"max_g": 100, "offset": 10_000, "distance": 90_000},
            },
            4,
            205_000,
        ),
    ],
)
def test_the_most_extreme_runs_come_near_the_bounds_and_stay_inside(
    name, settings, observation, reached
):
    batch = gymnasium.make_vec(name, 64, settings=settings)
    seen = [batch.reset(seed=0)[0]]
    seen += [batch.step(np.ones(batch.action_space.shape))[0] for _ in range(80)]
    assert all(one in batch.observation_space for one in seen)
    assert np.abs(seen)[..., observation].max() > reached


def test_each_environment_has_its_own_metadata_with_a_frame_for_each_step():
    flares = gymnasium.make(FLARES)
    slow = gymnasium.make_vec(ORBIT, 2, autoreset_mode="SameStep", **BRIEF[ORBIT])
    quick = gymnasium.make_vec(ORBIT, 2)
    rates = [one.metadata["render_fps"] for one in (flares, slow, quick)]
    assert rates == pytest.approx([1 / 0.15, 1, 100])
    assert slow.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    assert quick.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    flares.metadata["render_modes"].clear()
    assert gymnasium.make(FLARES).metadata["render_modes"] == ["rgb_array"]


@pytest.mark.parametrize("name", NAMES)
def test_a_batch_renders_what_each_of_its_environments_would(name):
    batched, looped = both_batches(name, render_mode="rgb_array")
    actions = np.abs(batched.action_space.sample())
    pictures = []
    for batch in (batched, looped):
        batch.reset(seed=1)
        batch.render()
        batch.step(actions)
        batch.reset(options={"reset_mask": np.array([False, True, False])})
        pictures.append(batch.render())
    np.testing.assert_array_equal(*pictures)
    assert np.shape(pictures[0]) == (3, 480, 640, 3)
    assert (pictures[0][0] != pictures[0][2]).any()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
@pytest.mark.parametrize("num_envs", [None, 2])
@pytest.mark.parametrize(
    ("scenario", "settings"),
    [("head-on", NEAR), ("head-on", NEAR | {"seeker": "fitted"}), ("orbit", {})],
)
def test_a_copy_made_in_mid_run_goes_on_as_the_original(scenario, settings, num_envs, duplicate):
    original = evadebench.make_env(scenario, settings=settings, num_envs=num_envs)
    original.reset()
    action = np.full(original.action_space.shape, 0.3, np.float32)
    original.step(action)
    twin = duplicate(original)
    flown = [[one.step(action) for _ in range(3)] + [one.reset()] for one in (original, twin)]
    assert data_equivalence(*flown, exact=True)
    first = original.unwrapped.simulation
    second = twin.unwrapped.simulation
    assert not second.runs["tick"].any()
    np.testing.assert_array_equal(second.fingerprint(), first.fingerprint())


def test_a_batch_through_the_image_loop_is_gymnasiums_own_loop():
    batched = evadebench.make_env(settings=NEAR, num_envs=2)
    looped = evadebench.make_env(settings=NEAR, num_envs=2, vectorization_mode="sync")
    assert_same(batched.reset(seed=3), looped.reset(seed=3))
    actions = np.array([[0, -1, 0, 1], [0, -1, 0, -1]], np.float32)
    for _ in range(20):
        assert_same(batched.step(actions), looped.step(actions))
    assert (batched.simulation.runs["seed"] >= EVALUATION_SEEDS.stop).all()  # Both began anew.


FORKING = """
import gymnasium, numpy as np
name = "evadebench:evadebench/Flares-v0"

def flown(batch):
    batch.reset(seed=0)
    for _ in range(5):
        observations = batch.step(np.ones(batch.action_space.shape, np.float32))[0]
    batch.close()
    return observations[:2].tolist()

fork = {"context": "fork"}
assert flown(gymnasium.make_vec(name, 200)) == flown(gymnasium.make_vec(name, 2, "async", fork))

import evadebench, multiprocessing
options = {"num_envs": 2, "vectorization_mode": "async", "vector_kwargs": fork}
assert flown(evadebench.make_env(num_envs=2)) == flown(evadebench.make_env(**options))

def big_batch():
    return flown(gymnasium.make_vec(name, 200))

with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(big_batch).get(100) == big_batch()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks safely.")
def test_forked_environments_fly_after_a_batch_has_used_every_core():
    subprocess.run((sys.executable, "-P", "-c", FORKING), check=True, timeout=300)


@pytest.mark.parametrize(
    "imports",
    [
        "import gymnasium, evadebench",
        "import evadebench.cli; assert 'gymnasium' not in sys.modules; import gymnasium",
        "import evadebench_decision; importlib.util.find_spec('gymnasium'); import gymnasium",
    ],
)
def test_an_import_registers_the_environments_in_either_order(imports):
    code = f"import importlib.util, sys; {imports}; assert set({NAMES}) < set(gymnasium.registry)"
    subprocess.run((sys.executable, "-P", "-W", "error", "-c", code), check=True, timeout=100)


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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_envs": 0}, "num_envs is 0"),
        ({"render_mode": "ansi"}, 'no render_mode "ansi"'),
        ({"autoreset_mode": "next"}, 'no autoreset_mode "next"'),
        ({"max_episode_steps": 0}, "max_episode_steps is 0"),
    ],
)
def test_bad_arguments_of_a_batch_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make_vec(FLARES, **options)


def test_a_detector_that_would_not_be_used_is_refused():
    with pytest.raises(InputError, match="runs a detector"):
        evadebench.make_env("orbit", detector="mine.onnx")
