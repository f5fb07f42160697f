"""Train Stable-Baselines3's SAC, and export it with its normalisation.

python examples/train_sb3.py evadebench/Flares-v0 50000 sac.onnx
evadebench run head-on --policy sac.onnx
"""

import sys

import gymnasium
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import evadebench  # noqa: F401 (It registers the environments.)

name = sys.argv[1]
steps = int(sys.argv[2])
file = sys.argv[3]
environment = VecNormalize(DummyVecEnv([lambda: gymnasium.make(name)]), norm_reward=False)
model = SAC("MlpPolicy", environment, seed=0, device="cpu").learn(steps)


class Exported(torch.nn.Module):
    """From the raw observation to the action, as the bench wants it."""

    def __init__(self):
        super().__init__()
        self.actor = model.policy.actor
        self.mean = torch.tensor(environment.obs_rms.mean).float()
        self.deviation = torch.tensor(environment.obs_rms.var + environment.epsilon).sqrt().float()

    def forward(self, observation):
        limit = environment.clip_obs
        scaled = ((observation - self.mean) / self.deviation).clamp(-limit, limit)
        return self.actor(scaled, deterministic=True)


torch.onnx.export(
    Exported(), (torch.zeros(1, *environment.observation_space.shape),), file, dynamo=False
)

# A seed gives the same run here as on the bench, if the bench has seeker = "fitted".
plain = gymnasium.make(name)
for seed in range(1_000_000, 1_000_003):
    observation, info = plain.reset(seed=seed)
    over = False
    while not over:
        action, _ = model.predict(environment.normalize_obs(observation), deterministic=True)
        observation, _, terminated, truncated, info = plain.step(action)
        over = terminated or truncated
    print(seed, info["outcome"], info.get("miss_distance_m"))
