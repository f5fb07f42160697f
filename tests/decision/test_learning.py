import json
from dataclasses import replace

import numpy as np
import pytest
import threadpoolctl
import torch

import evadebench
from evadebench.training.running import train
from evadebench_configs.support.errors import InputError
from evadebench_decision.flares.views import BearingView
from evadebench_decision.learning.episodes import fly_episodes
from evadebench_decision.learning.evolution import Evolution
from evadebench_decision.learning.networks import Clip
from evadebench_decision.learning.off_policy import OffPolicy
from evadebench_decision.learning.on_policy import OnPolicy, generalised_advantages
from evadebench_decision.learning.replay import Pool, Replay
from evadebench_decision.learning.views import View
from evadebench_decision.orbit.views import MissView
from evadebench_decision.recipes import load_recipe
from gymnasium_batch import GymnasiumBatch
from support import wait_until

CPU = torch.device("cpu")
SMALL = {
    "hidden": [64, 64],
    "layer_norm": False,
    "learning_rate": 0.003,
    "updates_per_step": 1.0,
    "soft_update": 0.02,
    "buffer": 10**5,
    "reward_scale": 1,
}
ONE = [{"extends": "head-on"}]


@pytest.fixture(autouse=True)
def _seeded():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    with threadpoolctl.threadpool_limits(1):
        yield


class TwoSteps:
    """The first action is paid only after the second: -(a - x / 2)^2. So the answer is x / 2."""

    def __init__(self, count, truncate=False):
        self.count = count
        self.truncate = truncate

    def start(self, seed):
        self.shown = np.column_stack(
            (np.random.default_rng(seed).uniform(-1, 1, self.count), np.zeros((self.count, 2)))
        ).astype(np.float32)
        return self.shown.copy()

    def step(self, actions):
        is_over = self.shown[:, 1] > 0
        rewards = self.shown[:, 2].astype(float)
        self.shown[:, 1] = 1
        self.shown[:, 2] = -((actions[:, 0] - self.shown[:, 0] / 2) ** 2)
        never = np.zeros(self.count, bool)
        if self.truncate:
            return self.shown.copy(), rewards, never, is_over
        return self.shown.copy(), rewards, is_over, never

    def succeeded(self):
        return np.ones(self.count, bool)


@pytest.mark.parametrize(
    ("kind", "recipe", "settings", "rounds", "count"),
    [
        (OffPolicy, "orbit-ddpg", SMALL | {"exploration": 0.4, "output": "tanh"}, 12, 50),
        (OffPolicy, "orbit-paper", SMALL | {"exploration": 0.4}, 12, 50),
        (OnPolicy, "flares-learned", {"batch": 256}, 60, 500),
        (Evolution, "orbit-learned", {"scenarios": ONE, "episodes_per_round": 500}, 200, 500),
    ],
)
def test_each_learner_finds_the_known_answer(kind, recipe, settings, rounds, count):
    view = View((1, 1, 1), (0,))
    learner = kind(view, load_recipe(recipe, settings), CPU)
    for number in range(rounds):
        learner.learn(fly_episodes(TwoSteps(count), number, view, learner.explore), number / rounds)
    seen = torch.tensor([[-0.8, 0, 0], [0, 0, 0], [0.8, 0, 0]])
    assert learner.actor(seen)[:, 0].tolist() == pytest.approx([-0.4, 0, 0.4], abs=0.1)


@pytest.mark.parametrize("recipe", ["orbit-ddpg", "orbit-paper"])
def test_ddpg_and_td3_swing_the_pendulum_up(recipe):
    view = View((1, 1, 1), (0,))
    batch = GymnasiumBatch("Pendulum-v1", 1)
    learner = OffPolicy(view, load_recipe(recipe, SMALL | {"discount": 0.98}), CPU)
    for episode in range(32):
        learner.learn(fly_episodes(batch, episode, view, learner.explore), 0)
    judged = fly_episodes(
        GymnasiumBatch("Pendulum-v1", 20), 1000, view, lambda seen, _: learner.actor(seen)
    )
    assert judged.returns.mean() > -300  # Doing nothing gets about -1200.


@pytest.mark.parametrize("truncate", [False, True])
def test_learning_bootstraps_through_truncation_and_not_termination(truncate):
    flown = fly_episodes(
        TwoSteps(2, truncate), 0, View((1, 1, 1), (0,)), lambda seen, _: 0 * seen[:, :1]
    )
    assert flown.episode.tolist() == [0, 0, 1, 1]
    assert flown.continues.tolist() == [1, truncate, 1, truncate]
    assert flown.next_features[0].tolist() == flown.features[1].tolist()
    assert flown.rewards.tolist() == pytest.approx([0, flown.returns[0], 0, flown.returns[1]])


def test_a_round_in_which_no_decision_matters_teaches_nothing():
    view = View((1, 1, 1), (0,))
    view.matters = lambda observations: torch.zeros(len(observations), dtype=torch.bool)
    learner = OffPolicy(view, load_recipe("orbit-paper", SMALL), CPU)
    flown = fly_episodes(TwoSteps(3), 0, view, learner.explore)
    assert (flown.features.shape, flown.steps) == ((0, 3), 6)
    assert learner.learn(flown, 0) == {"critic_loss": 0, "loss_change": 0}


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        # The targets are 1 + 0.5 * 6 = 4, and 1 where the episode has ended.
        ("ddpg", ((2 - 4) ** 2 + (2 - 1) ** 2) / 2),
        # The lesser target critic makes the first 1 + 0.5 * 4 = 3, for both critics.
        ("td3", ((2 - 3) ** 2 + (2 - 1) ** 2) / 2 + ((5 - 3) ** 2 + (5 - 1) ** 2) / 2),
    ],
)
def test_the_critics_loss_is_the_squared_td_error(method, expected):
    recipe = load_recipe("orbit-paper", {"method": method, "hidden": [], "discount": 0.5})
    learner = OffPolicy(View((1,), (0,)), recipe, CPU)
    for critics, values in ((learner.critics, (2, 5)), (learner.target_critics, (6, 4))):
        for critic, value in zip(critics, values, strict=False):
            torch.nn.init.zeros_(critic.network[0].weight)
            torch.nn.init.constant_(critic.network[0].bias, value)
    rows = torch.tensor([[0.0, 0, 0, 1, 1], [0, 0, 0, 1, 0]])
    assert learner.critic_loss(rows).item() == expected


def test_a_clipped_output_is_pushed_back_from_beyond_its_bounds():
    raw = torch.tensor([0.5, 0.5, 1.5, 1.5, -3], requires_grad=True)
    clipped = Clip()(1 * raw)
    # A negative gradient of the loss asks for more, and a positive one for less.
    clipped.backward(torch.tensor([-1.0, 1, -1, 1, 1]))
    assert clipped.tolist() == [0.5, 0.5, 1, 1, -1]
    assert raw.grad.tolist() == [-0.5, 1.5, 0.5, 2.5, -2]


def test_correlated_noise_keeps_its_deviation_and_starts_afresh_in_each_round():
    settings = {"scenarios": ONE, "episodes_per_round": 20_000, "exploration": 0.1}
    view = View((1, 1, 1), (0,))
    settings |= {"updates_per_step": 0.001, "learning_rate": 1e-7}  # So the actor stays at 0.
    learner = OffPolicy(view, load_recipe("bait-ddpg", settings), CPU)
    rounds = []
    for seed in range(2):
        flown = fly_episodes(TwoSteps(20_000), seed, view, learner.explore)
        learner.learn(flown, 0)
        rounds.append(flown.outputs.reshape(-1, 2).numpy())
    noise = np.hstack(rounds)
    assert noise.std(axis=0) == pytest.approx(0.1, rel=0.03)
    assert np.diag(np.corrcoef(noise.T), 1) == pytest.approx([0.85, 0, 0.85], abs=0.03)


def test_each_transition_can_share_its_own_episodes_ending():
    flown = fly_episodes(TwoSteps(2), 0, View((1, 1, 1), (0,)), lambda seen, _: 0 * seen[:, :1])
    paid = replace(flown, rewards=torch.tensor([1.0, 10, 2, 20]))
    assert paid.rewards_with_endings().tolist() == [11, 10, 22, 20]


def test_the_spacecraft_papers_network_acts_alike_in_a_mirror():
    view = MissView()
    seen = torch.randn(50, 13) * 30
    seen[:, 1:4] = torch.tensor([0.0, 10_000, 50_000])
    mirrored = torch.cat((seen[:, :4], -seen[:, 4:]), dim=1)
    outputs = torch.rand(50, 2)
    assert view.encode(mirrored).equal(view.encode(seen))
    assert view.decode(mirrored, outputs).equal(-view.decode(seen, outputs))


def test_the_flare_papers_network_sees_its_three_numbers_alone():
    seen = torch.rand(50, 8) * 2000
    other = torch.cat((seen[:, :3], torch.rand(50, 5)), dim=1)
    assert BearingView().encode(other).equal(BearingView().encode(seen))


def test_advantages_decay_within_an_episode_only():
    td_errors = np.array([1, 2, 4, 8], np.float32)
    episode = np.array([0, 0, 0, 1])
    assert generalised_advantages(td_errors, episode, 0.5).tolist() == [3, 4, 4, 8]


def test_a_pool_grows_as_it_fills_and_then_forgets_the_oldest():
    huge = Pool(10**12)
    small = Pool(5)
    for pool in (huge, small):
        for first in (0, 4):
            pool.add(torch.arange(first, first + 4.0)[:, None])
    assert set(huge.sample(500).ravel().tolist()) == set(range(8))
    assert set(small.sample(500).ravel().tolist()) == {3, 4, 5, 6, 7}


def test_two_pools_give_a_batch_its_share_of_failures():
    replay = Replay(1000, 0.05)
    succeeded = torch.arange(100) < 10
    replay.add(succeeded[:, None].float(), succeeded)
    assert (replay.sample(256) == 0).sum() == 13


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        (
            "bait-noisy",
            {"rounds": 8, "pretraining_rounds": 3, "evaluate_every": 1, "evaluation_runs": 2},
        ),
        (
            "flares-learned",
            {"rounds": 8, "evaluate_every": 1, "episodes_per_round": 4, "evaluation_runs": 2},
        ),
    ],
)
def test_a_killed_training_resumes_to_the_very_same_policy(spawn, tmp_path, recipe, settings):
    whole = train(recipe, tmp_path / "whole", seed=4, settings=settings)
    process = spawn(
        "train",
        recipe,
        "--out",
        tmp_path / "cut",
        "--seed",
        4,
        *(f"--set={k}={v}" for k, v in settings.items()),
    )
    wait_until((tmp_path / "cut/checkpoint.pt").exists)
    process.kill()
    process.wait()
    assert not (tmp_path / "cut/card.json").exists()
    resumed = train(recipe, tmp_path / "cut", seed=4, settings=settings)
    assert (resumed["sha256"], resumed["curve"]) == (whole["sha256"], whole["curve"])
    assert list((tmp_path / "cut/tensorboard").iterdir())
    with pytest.raises(InputError, match="another recipe or seed"):
        train(recipe, tmp_path / "cut", seed=5, settings=settings)


@pytest.mark.parametrize(
    ("recipe", "changes", "stages"),
    [("orbit-learned", {}, [0, 0, 0, 0]), ("orbit-paper", {"stage_rounds": [1, 1]}, [0, 1, 2, 2])],
)
def test_a_trained_spacecraft_policy_flies_on_the_bench(tmp_path, recipe, changes, stages):
    settings = {"rounds": 3, "episodes_per_round": 1, "evaluation_runs": 2, "evaluate_every": 1}
    train(recipe, tmp_path, settings=settings | changes)
    card = json.loads((tmp_path / "card.json").read_text())
    result = evadebench.run("orbit", policy=tmp_path / "policy.onnx", in_process=True)
    assert result.modules["decision"]["sha256"] == card["sha256"]
    assert [row["stage"] for row in card["curve"]] == stages
