"""DDPG and TD3. TD3 is DDPG with two critics, a delayed actor and a smoothed target.

All is in float32. bfloat16 is slower wherever the processor lacks it, and a precision that followed
the processor would change in the middle of a training that is resumed on another machine.
"""

import copy
import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss
from torch.optim.swa_utils import get_ema_multi_avg_fn

from evadebench_configs.recipe import OffPolicyRecipe
from evadebench_decision.learning.adam import Adam
from evadebench_decision.learning.checkpoint import split_flat_state
from evadebench_decision.learning.episodes import Episodes
from evadebench_decision.learning.networks import Actor, Clip, Critic
from evadebench_decision.learning.replay import Replay
from evadebench_decision.learning.views import View
from evadebench_decision.simulation import Integers

TARGET_NOISE = 0.2  # the deviation of TD3's noise on the target's actions
TARGET_NOISE_LIMIT = 0.5
POLICY_DELAY = 2  # TD3's updates of the critics for each of the actor


class OffPolicy:
    """A `Learner` that learns from a replay of all that it has flown.

    Args:
        view: How the networks see the engagement.
        recipe: The method, "ddpg" or "td3", and its hyperparameters.
        device: Where the networks and the replay are kept.
    """

    def __init__(self, view: View, recipe: OffPolicyRecipe, device: torch.device) -> None:
        self._recipe = recipe
        self._is_td3 = recipe.method == "td3"
        bound = nn.Tanh() if recipe.output == "tanh" else Clip()
        self.actor = Actor(view, recipe, bound).to(device)
        self.critics = nn.ModuleList([Critic(view, recipe)])
        if self._is_td3:
            self.critics.append(Critic(view, recipe))
        self.critics.to(device)
        self.target_actor = copy.deepcopy(self.actor.network).requires_grad_(False)
        self.target_critics = copy.deepcopy(self.critics).requires_grad_(False)

        self._actor_weights = list(self.actor.parameters())
        self._critic_weights = list(self.critics.parameters())
        self._target_weights = [*self.target_actor.parameters(), *self.target_critics.parameters()]
        self._actor_optimiser = Adam(self._actor_weights)
        self._critic_optimiser = Adam(self._critic_weights)
        # This moves every target weight a share of the way to its live one, in one call.
        self._soft_update = get_ema_multi_avg_fn(decay=1 - recipe.soft_update)
        self._updates = 0
        self._noise: Tensor | None = None  # of unit variance, by episode of the round under way

        # A row of the replay holds features, actions, next features, a reward and `continues`.
        self._columns = [view.size, view.outputs, view.size, 1, 1]
        self.forget()

    def forget(self) -> None:
        self.replay = Replay(self._recipe.buffer, self._recipe.failure_share)

    def explore(self, features: Tensor, episodes: Integers) -> Tensor:
        """Return the actor's outputs with Gaussian noise."""
        actions: Tensor = self.actor.network(features)
        noise = torch.randn_like(actions)
        if self._recipe.noise_correlation > 0:
            noise = self._correlated(noise, episodes)
        return (actions + self._recipe.exploration * noise).clamp(-1, 1)

    def _correlated(self, fresh: Tensor, episodes: Integers) -> Tensor:
        """Return the next step of each episode's Ornstein-Uhlenbeck noise, from `fresh` draws."""
        correlation = self._recipe.noise_correlation
        if self._noise is None:
            count = self._recipe.episodes_per_round * len(self._recipe.scenarios)
            self._noise = torch.randn(count, fresh.shape[1]).to(fresh)
        noise = correlation * self._noise[episodes] + math.sqrt(1 - correlation**2) * fresh
        self._noise[episodes] = noise
        return noise

    def learn(self, flown: Episodes, progress: float) -> dict[str, float]:
        """Store a round, and update from the replay. `loss_change` is the orbit paper's Eq. 47."""
        recipe = self._recipe
        self._noise = None
        rewards = flown.rewards_with_endings() if recipe.shares_ending else flown.rewards
        rewards = recipe.reward_scale * rewards
        rows = torch.column_stack(
            (flown.features, flown.outputs, flown.next_features, rewards, flown.continues)
        )
        succeeded = torch.from_numpy(flown.succeeded).to(rows.device)
        self.replay.add(rows, succeeded[flown.episode])
        if len(self.replay) == 0:
            return {"critic_loss": 0.0, "loss_change": 0.0}

        probe = self.replay.sample(recipe.batch)
        loss_before = self.critic_loss(probe).item()
        for _ in range(round(len(rows) * recipe.updates_per_step)):
            self.update(self.replay.sample(recipe.batch))
        loss_after = self.critic_loss(probe).item()
        return {"critic_loss": loss_after, "loss_change": loss_before - loss_after}

    def critic_loss(self, batch: Tensor) -> Tensor:
        """Return the critics' mean squared TD errors, summed, on a `batch` of the replay's rows."""
        features, actions, next_features, rewards, continues = batch.split(self._columns, dim=1)
        with torch.no_grad():
            next_actions = self.target_actor(next_features)
            if self._is_td3:
                noise = TARGET_NOISE * torch.randn_like(next_actions)
                noise = noise.clamp(-TARGET_NOISE_LIMIT, TARGET_NOISE_LIMIT)
                next_actions = (next_actions + noise).clamp(-1, 1)
            next_values = self.target_critics[0](next_features, next_actions)
            if self._is_td3:
                second_values = self.target_critics[1](next_features, next_actions)
                next_values = torch.minimum(next_values, second_values)
            td_targets = rewards + self._recipe.discount * continues * next_values

        loss = mse_loss(self.critics[0](features, actions), td_targets)
        if self._is_td3:
            loss = loss + mse_loss(self.critics[1](features, actions), td_targets)
        return loss

    def update(self, batch: Tensor) -> None:
        """Take one gradient step on a `batch` of the replay's rows."""
        rate = self._recipe.learning_rate
        gradients = torch.autograd.grad(self.critic_loss(batch), self._critic_weights)
        self._critic_optimiser.descend(gradients, rate)
        self._updates += 1
        if self._is_td3 and self._updates % POLICY_DELAY != 0:
            return

        actor = self.actor.network
        critic = self.critics[0]
        features = batch[:, : self.actor.view.size]
        actor_loss = -critic(features, actor(features)).mean()
        gradients = torch.autograd.grad(actor_loss, self._actor_weights)
        self._actor_optimiser.descend(gradients, rate)

        self._soft_update(self._target_weights, self._actor_weights + self._critic_weights, None)

    def _networks(self) -> dict[str, nn.Module]:
        return {
            "actor": self.actor.network,
            "critics": self.critics,
            "target_actor": self.target_actor,
            "target_critics": self.target_critics,
        }

    def state(self) -> dict[str, Any]:
        return {
            "networks": {name: network.state_dict() for name, network in self._networks().items()},
            "actor_optimiser": self._actor_optimiser.state(),
            "critic_optimiser": self._critic_optimiser.state(),
            "pools": [pool.state() for pool in self.replay.pools],
            "updates": self._updates,
        }

    def restore(self, state: dict[str, Any]) -> None:
        if "weights" in state:
            state = split_flat_state(state, self._networks())
        for name, network in self._networks().items():
            network.load_state_dict(state["networks"][name])
        self._actor_optimiser.restore(state["actor_optimiser"])
        self._critic_optimiser.restore(state["critic_optimiser"])
        for pool, (rows, added) in zip(self.replay.pools, state["pools"], strict=True):
            pool.restore(rows, added)
        self._updates = state["updates"]
