"""What the shipped rewards pay, and a user's own reward in an environment."""

import copy
import math
import pickle
import random

import gymnasium
import numpy as np
import pytest

from evadebench_configs.support.errors import InputError
from evadebench_decision.flares import state as flare_state
from evadebench_decision.orbit import flight as orbit_flight
from evadebench_decision.pursuit import ESCAPED, HIT, TIMEOUT
from evadebench_decision.registry import find_engagement
from evadebench_decision.simulation import FLYING, Simulation
from evadebench_decision.task import Task, find_reward

FLARES = "evadebench/Flares-v0"
HOLD = np.array([0, 0, 0, -1], np.float32)
RELEASE = np.array([0, 0, 0, 1], np.float32)
OWN_FILE = """from prices import PRICE

def spending(step):
    return -PRICE * (step.state["released"] - step.previous_state["released"])
"""


class Staged(Simulation):
    """Runs whose one step sets some fields, so that a reward meets round numbers."""

    start = fly = report = figures = None

    def __init__(self, fields, before, after):
        super().__init__(fields, len(after["outcome"]), 13)
        self._after = after
        self._set(before)

    def _set(self, values):
        for name, value in values.items():
            self.runs[name] = value
        if "released" in values:  # The aircraft observes how many flares it has left.
            self.observations[:, 6] = self.runs["capacity"] - self.runs["released"]

    def step(self, actions):
        self._set(self._after)


def paid(name, reward, simulation):
    engagement = find_engagement(name)
    task = Task(engagement, simulation, find_reward(engagement, reward))
    actions = np.zeros((len(simulation.runs), len(engagement.actions)))
    return task.step(actions).rewards.tolist()


@pytest.mark.parametrize(
    ("reward", "expected"),
    [
        ("thrift", [-0.05, 1, 0.95, 0, -0.05, 0]),
        ("escape", [0, 100, 100, 0, 0, 0]),
        # For the outcome, 2 for each flare left, and 100 exp((30 + 60) / 180) for the angles.
        ("paper", [0, 102 + 16 + 164.87213, 110 + 14 + 164.87213, -10 + 16 + 164.87213, 0, 0]),
        ("ending", [0, 102 + 16, 110 + 14, -10 + 16, -10 + 14, 0]),
        ("stepwise", [164.87213, 102 + 16, 110 + 14, -10 + 16, -10 + 14, 0]),
    ],
)
def test_the_flare_rewards_pay_the_released_values(reward, expected):
    # A run goes on, two escape, one is hit, one runs out of time, and one had escaped already.
    before = {"outcome": [FLYING] * 5 + [ESCAPED], "capacity": 10, "released": 2}
    after = {
        "outcome": [FLYING, ESCAPED, ESCAPED, HIT, TIMEOUT, ESCAPED],
        "released": [3, 2, 3, 2, 3, 2],
        "miss": [0, 200, 5000, 3, 0, 200],
    }
    simulation = Staged(flare_state.RUN, before, after)
    simulation.observations[:, 1:3] = (math.radians(30), math.radians(60))
    assert paid("flares", reward, simulation) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("reward", "expected"),
    [
        ("sparse", [0, 10, 10, -10, 0]),
        # The potential goes from sqrt(4) - sqrt(1) = 1 to sqrt(9) - sqrt(0.25) = 2.5, and
        # 0.99 * 2.5 - 1 = 1.475.
        ("paper", [1.475, 11.475, 11.475, -8.525, 0]),
        # Alpha is 1000 times smaller, and 1.475 * sqrt(1000) = 46.6436.
        ("shaped", [46.6436, 56.6436, 56.6436, 36.6436, 0]),
        # With 40 m/s2 to spare for 2 s, and a hit within 0.5 m, it can make up 80.5 m.
        ("margin", [0, 1 + 1, 1 + 0.75, 0.5, 0]),
    ],
)
def test_the_spacecraft_rewards_pay_the_released_values(reward, expected):
    # A run goes on, one ends in a kill, one in a miss, one in a hit, and one had ended already.
    before = {
        "outcome": [FLYING] * 4 + [HIT],
        "misses": (-400, 100),
        "limits": (20, 70, 60),
        "pass_time": 18,
    }
    after = {
        "outcome": [FLYING, ESCAPED, ESCAPED, HIT, HIT],
        "misses": (900, -25),
        "killed": [False, True, False, False, False],
        "lead": [80.5, 0, 3 * 80.5, 80.5, 80.5],
    }
    simulation = Staged(orbit_flight.RUN, before, after)
    assert paid("orbit", reward, simulation) == pytest.approx(expected)


@pytest.fixture
def own_file(tmp_path):
    (tmp_path / "prices.py").write_text("PRICE = 3\n")
    path = tmp_path / "own.py"
    path.write_text(OWN_FILE)
    return path


def spending(step):
    return -3 * (step.state["released"] - step.previous_state["released"])


@pytest.mark.parametrize("from_file", [False, True])
def test_an_own_reward_is_paid_in_one_environment_and_in_a_batch(own_file, from_file):
    reward = f"{own_file}:spending" if from_file else spending
    single = gymnasium.make(FLARES, reward=reward)
    single.reset(seed=0)
    assert [single.step(action)[1] for action in (HOLD, RELEASE, HOLD)] == [0, -3, 0]
    batch = gymnasium.make_vec(FLARES, 2, reward=reward)
    batch.reset(seed=0)
    assert batch.step(np.array([HOLD, RELEASE]))[1].tolist() == [0, -3]


def test_a_reward_sees_both_observations_and_the_action():
    seen = []

    def keep(step):
        seen.extend((step.observations.copy(), step.actions.copy(), step.next_observations.copy()))
        return 7

    environment = gymnasium.make(FLARES, reward=keep)
    before, _ = environment.reset(seed=0)
    after, reward, *_ = environment.step(RELEASE)
    assert reward == 7
    assert [one[0].tolist() for one in seen] == [before.tolist(), RELEASE.tolist(), after.tolist()]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_keeps_the_reward_that_its_file_held(own_file, duplicate):
    original = gymnasium.make_vec(FLARES, 2, reward=f"{own_file}:spending")
    original.reset(seed=0)
    own_file.write_text("def spending(step): return 99")
    assert duplicate(original).step(np.array([RELEASE, HOLD]))[1].tolist() == [-3, 0]


def test_loading_a_reward_leaves_the_callers_generators_alone(own_file):
    before = random.getstate()
    gymnasium.make(FLARES, reward=f"{own_file}:spending")
    assert random.getstate() == before


def end_the_run(step):
    step.state["outcome"] = ESCAPED


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        (lambda step: math.nan, "gave nan, which is no finite"),
        (lambda step: [0, -math.inf], "gave -inf, which is no finite"),
        (lambda step: 1e300, r"gave 1e\+300, which is no finite"),
        (lambda step: None, "must give one number.* but gave None"),
        (lambda step: "1", "but gave '1'"),
        (lambda step: 1j, "but gave 1j"),
        (lambda step: step.actions[:, :1], r"shape \(2,\) .* of shape \(2, 1\)"),
        (lambda step: step.speed, r"raised AttributeError.*\(test_rewards.py, line \d+\)"),
        (end_the_run, '"end_the_run" raised ValueError.*read-only'),
    ],
)
def test_a_faulty_reward_is_refused_and_changes_no_run(reward, message):
    batch = gymnasium.make_vec(FLARES, 2, reward=reward)
    batch.reset(seed=0)
    with pytest.raises(InputError, match=message):
        batch.step(np.array([HOLD, HOLD]))
    assert batch.simulation.runs["outcome"].tolist() == [FLYING, FLYING]


def test_what_a_reward_gives_for_a_run_that_had_ended_is_ignored():
    outcomes = {"outcome": [FLYING, HIT]}
    simulation = Staged(flare_state.RUN, outcomes, outcomes)
    assert paid("flares", lambda step: [2, math.nan], simulation) == [2, 0]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("own.py", "Your own is FILE.py:NAME"),
        ("own.py:spendng", 'Did you mean "spending"'),
        ("absent.py:spending", "absent.py"),
    ],
)
def test_a_reward_that_is_not_there_is_refused(own_file, name, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make(FLARES, reward=str(own_file.parent / name))
