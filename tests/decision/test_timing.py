"""Latency, delay and noise: against closed forms, and alike on the bench and in environments."""

import math

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evadebench
from evadebench import InputError
from evadebench_decision.scenarios import load_scenario

FIRST = np.zeros(1, np.int64)
HOLD = np.array([0, 0, 0, -1], np.float32)
DOWN = np.array([0, -1, 0, 1], np.float32)
STRAIGHT = {"seeker": "ideal", "dispersion": 0, "aircraft.turn_rate": 0}
NOISE = {"range": 30, "los": 0.003, "range_rate": 10, "los_rate": 0.002}


def started(scenario, changes, seed=0):
    env = evadebench.make_env(scenario, settings=changes).unwrapped
    observation, _ = env.reset(seed=seed)
    return env, observation


def observations(scenario, changes, action, steps):
    env, first = started(scenario, changes)
    return np.array([first, *(env.step(action)[0] for _ in range(steps))], float)


@given(st.integers(1, 7000))
def test_a_flare_leaves_its_aircraft_within_5_ms_after_the_latency(tenths_of_ms):
    latency = tenths_of_ms / 10_000
    env, _ = started("head-on", STRAIGHT | {"decision_latency": latency})
    start = env.simulation.runs["state"][0, :3].copy()
    observation, *_ = env.step(DOWN)
    flown = math.dist(env.simulation.flares["position"][0, 0], start) / 210
    assert latency - 1e-6 <= flown < latency + 0.005 - 1e-6
    periods = math.ceil(tenths_of_ms / 1500)
    assert env.simulation.runs["tick"][0] == 3 * periods
    assert env.simulation.missed_decisions(0) == periods - 1
    assert observation[6:] == pytest.approx([9, 0.15 * periods - flown], abs=1e-5)


def test_a_latency_of_one_period_is_the_prompt_action_of_the_next_decision():
    def miss(latency, release_step):
        env, _ = started("head-on", {"seeker": "fitted", "decision_latency": latency})
        for step in range(200):
            *_, is_over, _, info = env.step(DOWN if step == release_step else HOLD)
            if is_over:
                return info["miss_distance_m"]

    assert miss(0.15, 85) == miss(0, 86) != miss(0, 85)


@pytest.mark.parametrize("latency", [0.0009, 0.0025, 0.01, 0.0125, 0.237])
def test_a_spacecraft_holds_its_last_command_for_exactly_the_latency(latency):
    env, _ = started("orbit", {"decision_latency": latency})
    env.step(np.array([1, -1]))
    now = env.simulation.runs["tick"][0] * 0.01
    assert now == pytest.approx(math.ceil(round(latency / 0.01, 6)) * 0.01)
    since = now - latency
    rise = 1 - math.exp(-since / 0.1)
    limit = 2 * 9.80665
    expected = (
        limit * (since**2 / 2 - 0.1 * since + 0.1**2 * rise),
        limit * (since - 0.1 * rise),
        limit * rise,
    )
    assert env.simulation.runs["motion"][0, 0] == pytest.approx(expected, abs=1e-12)


def test_a_plug_ins_action_lands_inside_its_tick(lander):
    env, _ = started("lander", {"decision_latency": 0.73})
    observation, *_ = env.step(np.array([0, 1]))
    assert observation[1] == pytest.approx(60 - 1.62 / 2 + 4 * 0.27**2 / 2, abs=1e-5)
    assert observation[3] == pytest.approx(-1.62 + 4 * 0.27, abs=1e-6)
    assert env.simulation.missed_decisions(0) == 1


def test_drawn_latencies_fill_their_interval_and_repeat():
    def drawn():
        env, _ = started("orbit", {"decision_latency": [0.002, 0.018]}, seed=4)
        latencies = []
        for _ in range(1000):
            env.step(np.zeros(2))
            latencies.append(env.simulation.timings["latency"][0])
        return np.array(latencies), env.simulation.missed_decisions(0)

    latencies, missed = drawn()
    assert np.histogram(latencies, 4, (0.002, 0.018))[0] == pytest.approx([250] * 4, abs=45)
    assert missed == np.count_nonzero(latencies > 0.01)
    assert latencies.tolist() == drawn()[0].tolist()


def test_the_aircraft_sees_the_missile_as_it_was_and_its_own_flares_as_they_are():
    fresh = observations("head-on", STRAIGHT, DOWN, 8)
    old = observations("head-on", STRAIGHT | {"observation_delay": 0.3}, DOWN, 8)
    assert old[:, :6].tolist() == fresh[[0, 0, *range(7)], :6].tolist()
    assert old[:, 6:].tolist() == fresh[:, 6:].tolist()
    between = observations("head-on", STRAIGHT | {"observation_delay": 0.012}, DOWN, 8)
    assert between[8, 0] == pytest.approx(fresh[8, 0] - 0.012 * fresh[8, 3], abs=0.01)


def test_the_spacecraft_see_the_interceptor_as_it_was_and_themselves_as_they_are():
    fresh = observations("orbit", {}, np.ones(2), 20)
    old = observations("orbit", {"observation_delay": 0.05}, np.ones(2), 20)
    theirs = [3, 6, 9, 12]
    assert old[5:, theirs].tolist() == fresh[:-5, theirs].tolist()
    assert np.delete(old, theirs, 1).tolist() == np.delete(fresh, theirs, 1).tolist()


def test_a_plug_in_observes_the_past_but_for_what_it_calls_its_own(lander, monkeypatch):
    monkeypatch.setattr(lander.simulation, "own_observations", [1])
    old = observations("lander", {"observation_delay": 0.23}, np.array([0, -1]), 4)
    assert old[4, 3] == pytest.approx(-1.62 * (2 - 0.23), abs=1e-5)
    assert old[4, 1] == pytest.approx(60 - 1.62 * 2**2 / 2, abs=1e-5)


def test_flare_noise_has_its_deviations_and_leaves_the_count_and_the_clock_exact():
    def second(changes):
        envs = gymnasium.make_vec("evadebench/Flares-v0", 4000, settings=changes)
        envs.reset(seed=0)
        return envs.step(np.tile(DOWN, (4000, 1)))[0].astype(float)

    errors = second({"noise": NOISE}) - second({})
    deviations = np.array([30, 0.003, 0.003, 10, 0.002, 0.002])
    assert not errors[:, 6:].any()
    assert np.cov((errors[:, :6] / deviations).T) == pytest.approx(np.eye(6), abs=0.07)
    assert (errors[:, :6] / deviations).mean(axis=0) == pytest.approx(0, abs=0.06)


def test_the_worst_noise_keeps_an_observation_within_its_space():
    worst = {"range": 10_000, "los": 0.5, "range_rate": 1000, "los_rate": 0.5}
    envs = gymnasium.make_vec(
        "evadebench/Flares-v0", 2000, scenario="spread", settings={"noise": worst}
    )
    observation, _ = envs.reset(seed=0)
    assert observation in envs.observation_space
    assert observation[:, 0].min() > 0


class Counting:
    """A policy with memory, so that one call more or less changes the run."""

    def __init__(self, size):
        self.size = size
        self.seen = []

    def __call__(self, observation):
        self.seen.append(observation.tolist())
        action = np.sin(0.1 * len(self.seen) + np.arange(self.size))
        if self.size == 4:
            action[3] = 1 if observation[0] < 2500 and len(self.seen) % 3 == 0 else -1
        return action


@pytest.mark.parametrize(
    ("scenario", "changes", "scale"),
    [
        ("head-on", {"seeker": "fitted", "noise": NOISE}, 1),
        ("orbit", {"noise.los": 0.0001}, 0.1),
        ("lander", {}, 3),
    ],
)
def test_an_environment_a_batch_and_the_bench_fly_the_same_run(lander, scenario, changes, scale):
    @settings(max_examples=3)
    @given(st.integers(0, 10**6), st.floats(0, 0.2), st.floats(0.01, 0.3), st.floats(0, 0.2))
    def check(seed, low, width, delay):
        latency = [scale * low, scale * (low + width)]
        timed = changes | {"decision_latency": latency, "observation_delay": scale * delay}
        envs = evadebench.make_env(scenario, settings=timed, num_envs=2)
        size = envs.single_action_space.shape[0]
        on_bench = Counting(size)
        result = evadebench.run(scenario, policy=on_bench, seed=seed + 1, settings=timed)
        in_batch = Counting(size)
        observation, _ = envs.reset(seed=seed)
        is_over = False
        while not is_over:
            step = envs.step([np.zeros(size), in_batch(observation[1])])
            observation, _, terminated, truncated, info = step
            is_over = terminated[1] or truncated[1]
        assert in_batch.seen == on_bench.seen
        assert {name: info[name][1] for name in result.figures} == result.figures
        assert info["missed_decisions"][1] == result.missed_decisions

    check()


def test_an_action_on_its_way_never_lands_once_the_script_has_control():
    def flares_used(taken_at):
        events = [{"at": taken_at, "do": "control", "to": "script"}]
        changes = STRAIGHT | {"decision_latency": 1, "time_limit": 3, "events": events}
        return evadebench.run("head-on", policy=lambda seen: DOWN, settings=changes).flares_used

    assert (flares_used(0.95), flares_used(1.05)) == (0, 1)


@pytest.mark.parametrize(
    ("value", "said"),
    [
        (-0.1, "from 0 to 60 s"),
        (150, r"5 ms is 0\.005"),
        (math.nan, "from 0 to 60 s"),
        ([0.3, 0.1], "the smaller first"),
        ([0.1], r"\[low, high\] or \"measured\""),
        ("5 ms", "a number of seconds"),
        (True, "a number of seconds"),
    ],
)
def test_a_bad_latency_is_refused_in_one_line(value, said):
    with pytest.raises(InputError, match=f'^--set: "decision_latency" is .*{said}[^\n]*$'):
        load_scenario("head-on", {"decision_latency": value})


def test_only_the_bench_measures():
    with pytest.raises(InputError, match="timed on the bench only"):
        gymnasium.make("evadebench/Orbit-v0", settings={"decision_latency": "measured"})
