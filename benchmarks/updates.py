"""A TD3 update of the spacecraft paper's networks, beside SBX and Stable-Baselines3.

Each learner has a process of its own on one core, since JAX takes every core that it may.
"""

import os
import subprocess
import sys
from functools import partial

from benchmarks.timers import child, median_timer

UPDATES = 100
HIDDEN = [64, 256, 512]
BATCH = 128


def our_learner():
    """Return the learner with the 13-64-256-512-2 networks, and a filled replay."""
    import torch

    from evadebench_decision.learning.episodes import ScenarioBatch, fly_episodes
    from evadebench_decision.learning.off_policy import OffPolicy
    from evadebench_decision.learning.views import View
    from evadebench_decision.orbit.engagement import ORBIT
    from evadebench_decision.recipes import load_recipe
    from evadebench_decision.scenarios import load_scenario

    settings = {"hidden": HIDDEN, "batch": BATCH, "layer_norm": False}
    recipe = load_recipe("orbit-paper", settings)
    learner = OffPolicy(View([1000] * 13, (0, 0)), recipe, torch.device("cpu"))
    view = learner.actor.view
    batch = ScenarioBatch(view, [load_scenario("orbit")], 1, ORBIT.rewards["sparse"])
    learner.learn(fly_episodes(batch, 0, view, learner.explore), 0)
    return learner


def peer_learner(library):
    """Return the same, of a `library` with Stable-Baselines3's interface."""
    import gymnasium

    model = __import__(library).TD3(
        "MlpPolicy",
        gymnasium.make("evadebench:evadebench/Orbit-v0"),
        buffer_size=5120,
        learning_starts=2000,
        policy_kwargs={"net_arch": HIDDEN},
        device="cpu",
    )
    return model.learn(2000)


def update_ours(learner, count):
    for _ in range(count):
        learner.update(learner.replay.sample(BATCH))


def update_peer(model, count):
    model.train(count, BATCH)  # It logs its losses, so it waits for JAX to finish.


def serve(library):
    """Answer each line of standard input with the seconds of one update."""
    if library == "evadebench":
        work = partial(update_ours, our_learner())
    else:
        work = partial(update_peer, peer_learner(library))
    timer = median_timer(work, [UPDATES], 1)
    for _ in sys.stdin:
        print(timer() / UPDATES, flush=True)


def ask(process):
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def updates(stack):
    one_core = ("taskset", "--cpu-list", str(max(os.sched_getaffinity(0))))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    timers = {}
    for who, library in (("ours", "evadebench"), ("SBX", "sbx"), ("SB3", "stable_baselines3")):
        timers[who] = partial(ask, child(stack, __name__, library, prefix=one_core, **pipes))
        timers[who]()  # It has started before the next one does.
    return timers


ROWS = {"updates": (updates, 1, 2, 5)}

if __name__ == "__main__":
    serve(sys.argv[1])
