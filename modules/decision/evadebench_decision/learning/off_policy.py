"""DDPG and TD3. TD3 is DDPG with two critics, a delayed actor and a smoothed target."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from evadebench_configs.recipe import OffPolicyRecipe
from evadebench_decision.learning.episodes import Episodes
from evadebench_decision.learning.networks import Actor, perceptron
from evadebench_decision.learning.replay import Replay
from evadebench_decision.learning.views import View

TARGET_NOISE, TARGET_NOISE_LIMIT, POLICY_DELAY = 0.2, 0.5, 2


class OffPolicy:
    """Learns from a replay of all that it has flown."""

    def __init__(self, view: View, recipe: OffPolicyRecipe, device: torch.device) -> None:
        self._recipe, self._is_td3 = recipe, recipe.method == "td3"
        self._widths = (view.size, len(view.first_output), view.size, 1, 1)
        self.actor = Actor(view, recipe, bounded=True).to(device)
        inputs = view.size + len(view.first_output)
        critics = (perceptron(inputs, 1, recipe) for _ in range(1 + self._is_td3))
        self._critics = nn.ModuleList(critics).to(device)
        self._live = nn.ModuleList((self.actor.network, *self._critics))
        self._targets = copy.deepcopy(self._live).requires_grad_(False)
        self._pairs = (list(self._targets.parameters()), list(self._live.parameters()))
        self._actor_parameters = list(self.actor.parameters())
        self._optimisers = [
            torch.optim.Adam(part.parameters(), recipe.learning_rate, fused=True)
            for part in (self.actor, self._critics)
        ]
        self._updates = 0
        self.forget()

    def forget(self) -> None:
        """Empty the replay, whose rewards no longer hold, and keep the networks."""
        self.replay = Replay(self._recipe.buffer, self._recipe.failure_share)

    def explore(self, features: Tensor, _episodes: object) -> Tensor:
        """Return the actor's outputs with Gaussian noise."""
        outputs: Tensor = self.actor.network(features)
        return outputs.add_(torch.randn_like(outputs), alpha=self._recipe.exploration).clamp_(-1, 1)

    def learn(self, flown: Episodes, progress: float) -> dict[str, float]:
        """Take in a round. `loss_change` is the active-defence paper's Eq. 47."""
        recipe = self._recipe
        rewards, continues = recipe.reward_scale * flown.rewards[:, None], flown.continues[:, None]
        rows = torch.cat(
            (flown.features, flown.outputs, flown.next_features, rewards, continues), 1
        )
        self.replay.add(rows, torch.from_numpy(flown.succeeded).to(rows.device)[flown.episode])
        if not len(self.replay):
            return {"critic_loss": 0.0, "loss_change": 0.0}
        probe = self.replay.sample(recipe.batch)
        with torch.no_grad():
            before = float(self._critic_loss(probe))
        for _ in range(round(len(rows) * recipe.updates_per_step)):
            self.update(self.replay.sample(recipe.batch))
        with torch.no_grad():
            after = float(self._critic_loss(probe))
        return {"critic_loss": after, "loss_change": before - after}

    def _critic_loss(self, batch: Tensor) -> Tensor:
        _, _, following, rewards, continues = batch.split(self._widths, 1)
        target_actor, *target_critics = self._targets
        with torch.no_grad():
            actions = target_actor(following)
            if self._is_td3:
                noise = torch.randn_like(actions).mul_(TARGET_NOISE)
                actions.add_(noise.clamp_(-TARGET_NOISE_LIMIT, TARGET_NOISE_LIMIT)).clamp_(-1, 1)
            pair = torch.cat((following, actions), 1)
            values = [critic(pair) for critic in target_critics]
            least = torch.minimum(values[0], values[-1])
            wanted = torch.addcmul(rewards, continues, least, value=self._recipe.discount)
        taken = batch[:, : sum(self._widths[:2])]
        first, *others = (mse_loss(critic(taken), wanted) for critic in self._critics)
        return sum(others, first)

    def update(self, batch: Tensor) -> None:
        """Take one gradient step on rows of features, outputs, next features, reward, continues."""
        actor_optimiser, critic_optimiser = self._optimisers
        self._critic_loss(batch).backward()
        critic_optimiser.step()
        critic_optimiser.zero_grad()
        self._updates += 1
        if self._is_td3 and self._updates % POLICY_DELAY:
            return
        features = batch[:, : self._widths[0]]
        value = self._critics[0](torch.cat((features, self.actor.network(features)), 1))
        value.mean().neg().backward(inputs=self._actor_parameters)
        actor_optimiser.step()
        actor_optimiser.zero_grad()
        with torch.no_grad():
            torch._foreach_lerp_(*self._pairs, self._recipe.soft_update)  # type: ignore[call-overload]

    def state(self) -> dict[str, Any]:
        """Return all that a checkpoint needs."""
        parts = (self._live, self._targets, *self._optimisers)
        pools = [pool.state() for pool in self.replay.pools]
        return {"parts": [p.state_dict() for p in parts], "pools": pools, "updates": self._updates}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up a checkpoint."""
        parts = (self._live, self._targets, *self._optimisers)
        for part, saved in zip(parts, state["parts"], strict=True):
            part.load_state_dict(saved)
        for pool, saved in zip(self.replay.pools, state["pools"], strict=True):
            pool.restore(*saved)
        self._updates = state["updates"]
