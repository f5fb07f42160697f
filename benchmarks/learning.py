"""The learner, a decision and the batched environments, beside Stable-Baselines3 and Gymnasium.

The learners have one thread each, and the same networks, batches and hyperparameters. The batched
flare environment uses every core; Gymnasium's loop can use only one.
"""

import itertools
import tempfile
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import threadpoolctl
import torch
from stable_baselines3 import TD3
from stable_baselines3.common.noise import NormalActionNoise

from benchmarks.timers import median_timer
from evadebench_configs.support.models import ModelFile
from evadebench_decision.learning.episodes import ScenarioBatch, fly_episodes
from evadebench_decision.learning.export import export_policy
from evadebench_decision.learning.off_policy import OffPolicy
from evadebench_decision.learning.views import View
from evadebench_decision.orbit.engagement import ORBIT
from evadebench_decision.orbit.simulation import Orbit
from evadebench_decision.policies.network import Network
from evadebench_decision.recipes import load_recipe
from evadebench_decision.scenarios import load_scenario
from tests.gymnasium_batch import GymnasiumBatch

CPU = torch.device("cpu")
PENDULUM_SCORE = -200
MOST_EPISODES = 200
UPDATES = 100
ENVIRONMENTS = 256


def one_thread():
    torch.set_num_threads(1)
    threadpoolctl.threadpool_limits(1)


def paper_sized():
    """Return both TD3 learners with the 13-64-256-512-2 networks, each with a filled replay."""
    one_thread()
    recipe = load_recipe("orbit-paper", {"layer_norm": False})
    ours = OffPolicy(View([1000] * 13, (0, 0)), recipe, CPU)
    batch = ScenarioBatch(ours.actor.view, [load_scenario("orbit")], 1, ORBIT.rewards["sparse"])
    ours.learn(fly_episodes(batch, 0, ours.actor.view, ours.explore), 0)
    theirs = TD3(
        "MlpPolicy",
        gymnasium.make("evadebench/Orbit-v0"),
        buffer_size=5120,
        learning_starts=2000,
        policy_kwargs={"net_arch": list(recipe.hidden)},
        device="cpu",
    )
    return ours, theirs.learn(2000), recipe


def updates(stack):
    ours, theirs, recipe = paper_sized()

    def update_ours(count):
        for _ in range(count):
            ours.update(ours.replay.sample(recipe.batch))

    work = {"ours": update_ours, "SB3": lambda count: theirs.train(count, recipe.batch)}
    timers = {who: median_timer(one, [UPDATES], 1) for who, one in work.items()}
    return {who: lambda timer=timer: timer() / UPDATES for who, timer in timers.items()}


def decision(stack):
    ours, theirs, _ = paper_sized()
    file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "policy.onnx")
    export_policy(ours.actor, ORBIT, Orbit(load_scenario("orbit")), file)
    observations = np.random.default_rng(0).normal(size=(50, 13)).astype(np.float32)
    return {
        "ours": median_timer(Network(ModelFile.read(file), ORBIT), observations, 2000),
        "SB3": median_timer(partial(theirs.predict, deterministic=True), observations, 2000),
    }


def pendulum(stack):
    """Learning time only: the evaluation after each episode, the same for both, is left out."""
    one_thread()
    settings = {
        "hidden": [64, 64],
        "layer_norm": False,
        "learning_rate": 0.003,
        "discount": 0.98,
        "updates_per_step": 1.0,
        "soft_update": 0.02,
        "buffer": 10**5,
    }
    recipe = load_recipe("orbit-paper", settings)
    view = View(scales=(1, 1, 1), first_output=(0,))
    evaluation = GymnasiumBatch("Pendulum-v1", 10)

    def time_to_score(learn_an_episode, act):
        spent = 0.0
        for episode in range(MOST_EPISODES):
            started = time.perf_counter()
            learn_an_episode(episode)
            spent += time.perf_counter() - started
            flown = fly_episodes(evaluation, 10**6, view, lambda features, _: act(features))
            if flown.returns.mean() >= PENDULUM_SCORE:
                break
        return spent

    def ours(seed):
        torch.manual_seed(seed)
        learner = OffPolicy(view, recipe, CPU)
        batch = GymnasiumBatch("Pendulum-v1", 1)

        def learn_an_episode(episode):
            flown = fly_episodes(batch, 1000 * seed + episode, view, learner.explore)
            learner.learn(flown, progress=0)

        return time_to_score(learn_an_episode, learner.actor.network)

    def theirs(seed):
        model = TD3(
            "MlpPolicy",
            "Pendulum-v1",
            learning_rate=recipe.learning_rate,
            buffer_size=recipe.buffer,
            batch_size=recipe.batch,
            tau=recipe.soft_update,
            gamma=recipe.discount,
            train_freq=(1, "episode"),
            gradient_steps=-1,
            action_noise=NormalActionNoise(np.zeros(1), np.full(1, recipe.exploration)),
            policy_kwargs={"net_arch": list(recipe.hidden)},
            seed=seed,
            device="cpu",
        )
        return time_to_score(lambda _: model.learn(200, reset_num_timesteps=False), model.actor)

    # Each call of a timer takes the next seed.
    our_seeds = itertools.count()
    their_seeds = itertools.count()
    return {"ours": lambda: ours(next(our_seeds)), "SB3": lambda: theirs(next(their_seeds))}


def batched(name, stack):
    """256 environments under random actions, timed over whole episodes with their resets."""

    def timer_of(steps, *arguments):
        environments = gymnasium.make_vec(*arguments)
        environments.reset(seed=0)
        environments.action_space.seed(0)
        actions = [environments.action_space.sample() for _ in range(steps)]
        timer = median_timer(lambda some: [environments.step(one) for one in some], [actions], 1)
        return lambda: timer() / steps / ENVIRONMENTS

    return {
        "ours": timer_of(2000, name, ENVIRONMENTS),
        "Pendulum": timer_of(201, "Pendulum-v1", ENVIRONMENTS, "sync"),
    }


# By row: what builds its timers, the floor and the goal of its ratio, and how many rounds to time.
ROWS = {
    "updates": (updates, 2, 4, 7),
    "pendulum": (pendulum, 2, 4, 5),
    "decision": (decision, 4, 10, 7),
    "batched-flares": (partial(batched, "evadebench/Flares-v0"), 10, 50, 5),
    "batched-orbit": (partial(batched, "evadebench/Orbit-v0"), 10, 50, 5),
}
