"""Train Stable-Baselines3's PPO, export it with its normalisation, and score it.

python examples/train_sb3.py head-on 1000000 ppo.onnx
evadebench run head-on --policy ppo.onnx
"""

import sys
from pathlib import Path

import onnx
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

import evadebench
from evadebench.sb3 import EvadebenchVecEnv

# [s] between decisions. With many more, PPO cannot tell which mattered, and settles on one flare.
PERIODS = {"flares": 0.6, "orbit": 0.1}

scenario = sys.argv[1]
steps = int(sys.argv[2])
file = Path(sys.argv[3])
torch.set_num_threads(1)  # More are slower, for so small a network.
engagement = evadebench.make_env(scenario, image_loop=False).unwrapped.engagement.name
settings = {"decision_period": PERIODS[engagement]}
batch = EvadebenchVecEnv(scenario, num_envs=64, settings=settings)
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
exported = onnx.load(file)
onnx.helper.set_model_props(exported, {"decision_period": str(PERIODS[engagement])})
onnx.save(exported, file)  # The bench now asks it as often as it was trained to be asked.

# A seed gives the same run here as on the bench, if the bench has seeker = "fitted".
plain = evadebench.make_env(scenario, image_loop=False, settings=settings)
for seed in range(1_000_000, 1_000_003):
    observation, info = plain.reset(seed=seed)
    over = False
    while not over:
        action, _ = model.predict(environment.normalize_obs(observation), deterministic=True)
        observation, _, terminated, truncated, info = plain.step(action)
        over = terminated or truncated
    print(seed, info["outcome"], info.get("miss_distance_m"))

(row,) = evadebench.score(file, engagement, file.with_suffix(".score"), quick=True, force=True)
print(f"Its quick score on the suite {engagement} is {row.score:.2f}.")
