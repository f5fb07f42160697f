"""Turn recordings into a Minari data set, for offline learning.

pip install "minari[hdf5]"
evadebench run head-on --seed 1 --record 1.mcap
python examples/minari_dataset.py evadebench/head-on-v0 1.mcap
"""

import sys

import minari
import numpy as np
from minari.data_collector import EpisodeBuffer

import evadebench


def episode_of(recording, engagement):
    """An episode has a row for each decision, and one more observation at its end."""
    columns = recording.columns
    observations = np.column_stack(
        [columns[f"observation_{n}"] for n in engagement.observation_names]
    )
    actions = np.column_stack([columns[f"action_{name}"] for name in engagement.actions])
    seen = np.flatnonzero(np.isfinite(observations[:, 0]))
    is_last = seen[1:] == seen[-1]
    timed_out = recording.result.outcome == "timeout"
    return EpisodeBuffer(
        seed=recording.result.seed,
        observations=observations[seen].astype(np.float32),
        actions=actions[seen[:-1]].clip(-1, 1).astype(np.float32),
        rewards=columns["reward"][seen[1:]].tolist(),
        terminations=(is_last & (not timed_out)).tolist(),
        truncations=(is_last & timed_out).tolist(),
    )


name, *files = sys.argv[1:]
episodes = []
for file in files:
    with evadebench.load(file) as recording:
        if not recording.result.complete:
            sys.exit(f"{file} was cut short.")
        as_environment = {"events": [], "decision_latency": 0}  # It gives only the spaces.
        env = evadebench.make_env(recording.scenario, settings=as_environment, image_loop=False)
        episodes.append(episode_of(recording, env.unwrapped.engagement))
dataset = minari.create_dataset_from_buffers(
    name,
    episodes,
    observation_space=env.observation_space,
    action_space=env.action_space,
    algorithm_name=recording.result.policy,
    description=f"Runs of {recording.result.scenario}, against {recording.result.opponent}.",
)
print(f"{name}: {dataset.total_episodes} episodes, {dataset.total_steps} steps")
