"""Five seeds of `bait-ddpg` on every core, beside SBX and Stable-Baselines3.

The peers get the recipe's networks, batch, steps, updates and evaluations, our batched physics,
and a process for each core. All are without layer norm, which their actors lack.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

RECIPE = "bait-ddpg"
SETTINGS = {"layer_norm": "false", "output": "tanh"}
SEEDS = 5
STEPS_PER_EPISODE = 28  # as our trainings have on average


def train_peer(library, seed):
    import numpy as np
    import torch
    from stable_baselines3.common.noise import NormalActionNoise

    from evadebench import make_env
    from evadebench.sb3 import EvadebenchVecEnv
    from evadebench_decision.recipes import load_recipe, load_scenarios

    torch.set_num_threads(1)
    recipe = load_recipe(RECIPE)
    scenarios = load_scenarios(recipe)
    flying = EvadebenchVecEnv(scenarios, recipe.episodes_per_round * len(scenarios))
    runs = recipe.evaluation_runs * len(scenarios)
    evaluation = make_env(scenarios, num_envs=runs, image_loop=False)
    steps_per_round = STEPS_PER_EPISODE * flying.num_envs
    actions = flying.action_space.shape
    model = __import__(library).DDPG(
        "MlpPolicy",
        flying,
        learning_rate=recipe.learning_rate,
        buffer_size=recipe.rounds * steps_per_round,
        batch_size=recipe.batch,
        tau=recipe.soft_update,
        gamma=recipe.discount,
        train_freq=STEPS_PER_EPISODE,
        gradient_steps=round(recipe.updates_per_step * steps_per_round),
        action_noise=NormalActionNoise(np.zeros(actions), np.full(actions, recipe.exploration)),
        policy_kwargs={"net_arch": list(recipe.hidden)},
        seed=seed,
        device="cpu",
    )
    for _ in range(recipe.rounds // recipe.evaluate_every):
        model.learn(recipe.evaluate_every * steps_per_round, reset_num_timesteps=False)
        observations, _ = evaluation.reset(seed=0)
        for _ in range(STEPS_PER_EPISODE):
            observations, *_ = evaluation.step(model.predict(observations, deterministic=True)[0])


def peer_worker(library, core, seeds):
    """Train some seeds in one process, which keeps to a core, so that it imports only once."""
    words = (sys.executable, "-m", __name__, library, *map(str, seeds))
    subprocess.run(("taskset", "--cpu-list", str(core), *words), check=True)


def time_peer(library):
    cores = sorted(os.sched_getaffinity(0))[:SEEDS]
    shares = [range(first, SEEDS, len(cores)) for first in range(len(cores))]
    started = time.perf_counter()
    with ThreadPoolExecutor(len(cores)) as threads:
        list(threads.map(peer_worker, itertools.repeat(library), cores, shares))
    return time.perf_counter() - started


def time_ours(folder):
    settings = [f"--set={key}={value}" for key, value in SETTINGS.items()]
    words = ("train", RECIPE, f"--seeds={SEEDS}", *settings, f"--out={folder}", "--force")
    started = time.perf_counter()
    subprocess.run((sys.executable, "-m", "evadebench", *words), check=True, capture_output=True)
    return time.perf_counter() - started


def study(stack):
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    return {
        "ours": partial(time_ours, folder),
        "SBX": partial(time_peer, "sbx"),
        "SB3": partial(time_peer, "stable_baselines3"),
    }


ROWS = {"study": (study, 2, 4, 1)}

if __name__ == "__main__":
    for one_seed in sys.argv[2:]:
        train_peer(sys.argv[1], int(one_seed))
