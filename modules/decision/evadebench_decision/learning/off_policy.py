"""DDPG and TD3. TD3 is DDPG with two critics, a delayed actor and a smoothed target."""

import copy
from typing import Any

import torch
from torch import Tensor

from evadebench_configs.recipe import OffPolicyRecipe
from evadebench_decision.learning.backprop import Passes, Tape, flatten
from evadebench_decision.learning.episodes import Episodes
from evadebench_decision.learning.networks import Actor, perceptron
from evadebench_decision.learning.replay import Replay
from evadebench_decision.learning.views import View

TARGET_NOISE, TARGET_NOISE_LIMIT, POLICY_DELAY = 0.2, 0.5, 2


class OffPolicy:
    """Learns from a replay of all that it has flown."""

    def __init__(self, view: View, recipe: OffPolicyRecipe, device: torch.device) -> None:
        self._recipe, self._is_td3 = recipe, recipe.method == "td3"
        inputs = view.size + len(view.first_output)
        self._widths = (inputs, view.size, 1, 1)
        self.actor = Actor(view, recipe, bounded=True).to(device)
        critics = (perceptron(inputs, 1, recipe) for _ in range(1 + self._is_td3))
        live = [self.actor.network, *(critic.to(device) for critic in critics)]
        targets = copy.deepcopy(live)
        # The actor's weights, the critics', and then the same of their targets.
        self._weights = [flatten(part) for some in (live, targets) for part in (some[:1], some[1:])]
        self._actor, *self._critics = map(Passes, live)
        self._target_actor, *self._target_critics = map(Passes, targets)
        self._optimisers = [
            torch.optim.Adam([flat], recipe.learning_rate, fused=True) for flat in self._weights[:2]
        ]
        self._updates = 0
        self.forget()

    def forget(self) -> None:
        """Empty the replay, whose rewards no longer hold, and keep the networks."""
        self.replay = Replay(self._recipe.buffer, self._recipe.failure_share)

    def explore(self, features: Tensor, _episodes: object) -> Tensor:
        """Return the actor's outputs with Gaussian noise."""
        outputs = self._actor.forward(features)[0]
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
        before = self._critic_loss(probe)
        for _ in range(round(len(rows) * recipe.updates_per_step)):
            self.update(self.replay.sample(recipe.batch))
        after = self._critic_loss(probe)
        return {"critic_loss": after, "loss_change": before - after}

    def _critic_errors(self, batch: Tensor) -> list[tuple[Tensor, Tape]]:
        """Return each critic's value less the Bellman target, with its tape."""
        taken, following, rewards, continues = batch.split_with_sizes(self._widths, 1)
        actions = self._target_actor.forward(following)[0]
        if self._is_td3:
            noise = torch.empty_like(actions).normal_(0, TARGET_NOISE)
            actions.add_(noise.clamp_(-TARGET_NOISE_LIMIT, TARGET_NOISE_LIMIT)).clamp_(-1, 1)
        pair = torch.cat((following, actions), 1)
        values = [critic.forward(pair)[0] for critic in self._target_critics]
        least = torch.minimum(values[0], values[-1])
        wanted = torch.addcmul(rewards, continues, least, value=self._recipe.discount)
        passes = (critic.forward(taken) for critic in self._critics)
        return [(value.sub_(wanted), tape) for value, tape in passes]

    def _critic_loss(self, batch: Tensor) -> float:
        return sum(float(errors.square().mean()) for errors, _ in self._critic_errors(batch))

    def update(self, batch: Tensor) -> None:
        """Take one gradient step on rows of features, outputs, next features, reward, continues."""
        for critic, (errors, tape) in zip(self._critics, self._critic_errors(batch), strict=True):
            critic.backward(errors.mul_(2 / len(batch)), tape, to_weights=True)
        self._optimisers[1].step()
        self._updates += 1
        if self._is_td3 and self._updates % POLICY_DELAY:
            return
        # The actor climbs the first critic's mean value.
        features = batch[:, : self._widths[1]]
        actions, actor_tape = self._actor.forward(features)
        values, tape = self._critics[0].forward(torch.cat((features, actions), 1))
        slope = self._critics[0].backward(values.fill_(-1 / len(batch)), tape, to_weights=False)
        self._actor.backward(slope[:, self._widths[1] :], actor_tape, to_weights=True)
        self._optimisers[0].step()
        for live, target in zip(self._weights[:2], self._weights[2:], strict=True):
            target.lerp_(live, self._recipe.soft_update)

    def state(self) -> dict[str, Any]:
        """Return all that a checkpoint needs."""
        return {
            "weights": self._weights,
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
            "pools": [pool.state() for pool in self.replay.pools],
            "updates": self._updates,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Take up a checkpoint."""
        for weights, saved in zip(self._weights, state["weights"], strict=True):
            weights.copy_(saved)
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        for pool, saved in zip(self.replay.pools, state["pools"], strict=True):
            pool.restore(*saved)
        self._updates = state["updates"]
