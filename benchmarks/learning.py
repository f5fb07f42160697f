"""Learning Pendulum, and one decision, beside Stable-Baselines3.

The learners have one core each, and the same networks, batches and hyperparameters.
"""

import itertools
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import threadpoolctl
import torch
from stable_baselines3 import TD3
from stable_baselines3.common.noise import NormalActionNoise

from benchmarks.timers import median_timer
from benchmarks.updates import our_learner, peer_learner
from evadebench_configs.support.models import ModelFile
from evadebench_decision.learning.episodes import fly_episodes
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


def one_thread():
    torch.set_num_threads(1)
    threadpoolctl.threadpool_limits(1)


def decision(stack):
    one_thread()
    ours = our_learner()
    theirs = peer_learner("stable_baselines3")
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


# By row: what builds its timers, the floor and the goal of its ratio, and how many rounds to time.
ROWS = {
    "pendulum": (pendulum, 2, 4, 5),
    "decision": (decision, 4, 10, 7),
}
