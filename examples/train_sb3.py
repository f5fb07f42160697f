"""Train Stable-Baselines3's PPO, export it with its normalisation, and score it.

python examples/train_sb3.py head-on 2000000 ppo.onnx
evadebench run head-on --policy ppo.onnx
"""

import sys
from pathlib import Path

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

import evadebench
from evadebench.sb3 import EvadebenchVecEnv

scenario = sys.argv[1]
steps = int(sys.argv[2])
file = Path(sys.argv[3])
torch.set_num_threads(1)  # More are slower, for so small a network.
batch = EvadebenchVecEnv(scenario, num_envs=64)
environment = VecNormalize(VecMonitor(batch))
model = PPO("MlpPolicy", environment, n_steps=256, batch_size=2048, learning_rate=1e-3, seed=0)
model.learn(steps)


class Exported(torch.nn.Module):
    """From the raw observation to the action, as the bench wants it."""

    def __init__(self):
        super().__init__()
        self.policy = model.policy.cpu()
        self.mean = torch.tensor(environment.obs_rms.mean).float()
        self.deviation = torch.tensor(environment.obs_rms.var + environment.epsilon).sqrt().float()

    def forward(self, observation):
        limit = environment.clip_obs
        scaled = ((observation - self.mean) / self.deviation).clamp(-limit, limit)
        return self.policy.action_net(self.policy.mlp_extractor.forward_actor(scaled)).clamp(-1, 1)


torch.onnx.export(
    Exported(), (torch.zeros(1, *environment.observation_space.shape),), file, dynamo=False
)

# A seed gives the same run here as on the bench, if the bench has seeker = "fitted".
plain = evadebench.make_env(scenario, image_loop=False)
for seed in range(1_000_000, 1_000_003):
    observation, info = plain.reset(seed=seed)
    over = False
    while not over:
        action, _ = model.predict(environment.normalize_obs(observation), deterministic=True)
        observation, _, terminated, truncated, info = plain.step(action)
        over = terminated or truncated
    print(seed, info["outcome"], info.get("miss_distance_m"))

suite = plain.unwrapped.engagement.name
(row,) = evadebench.score(file, suite, file.with_suffix(".score"), quick=True, force=True)
print(f"Its quick score on the suite {suite} is {row.score:.2f}.")
