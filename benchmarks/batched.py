"""A step of one of 256 environments, beside EnvPool's Pendulum and Gymnasium's, on equal cores."""

import os
from functools import partial

import envpool
import gymnasium
import numba
import numpy as np

import evadebench  # noqa: F401 (It registers the environments.)
from benchmarks.timers import median_timer

ENVIRONMENTS = 256


def timer_of(environments, steps, actions_each):
    """They take random actions, and are timed over whole episodes with their resets."""
    environments.reset()
    shape = (steps, ENVIRONMENTS, actions_each)
    actions = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
    timer = median_timer(lambda some: [environments.step(one) for one in some], [actions], 1)
    return lambda: timer() / steps / ENVIRONMENTS


def batched(name, cores, stack):
    stack.callback(numba.set_num_threads, numba.get_num_threads())
    numba.set_num_threads(cores)
    ours = gymnasium.make_vec(name, ENVIRONMENTS)
    ours.reset(seed=0)
    pool = envpool.make_gymnasium("Pendulum-v1", num_envs=ENVIRONMENTS, num_threads=cores)
    return {
        "ours": timer_of(ours, 2000, *ours.single_action_space.shape),
        "EnvPool": timer_of(pool, 2000, 1),
        "Gymnasium": timer_of(gymnasium.make_vec("Pendulum-v1", ENVIRONMENTS, "sync"), 201, 1),
    }


ROWS = {
    "batched-flares": (partial(batched, "evadebench/Flares-v0", os.cpu_count()), 1.5, 3, 5),
    "batched-orbit": (partial(batched, "evadebench/Orbit-v0", 1), 1.5, 3, 5),
}
