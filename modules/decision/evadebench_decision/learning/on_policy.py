"""Proximal policy optimisation, which suits a simulator that is cheaper than a gradient."""

import math
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from evadebench_configs.recipe import OnPolicyRecipe
from evadebench_configs.support.compiled import compiled
from evadebench_decision.learning.adam import Adam
from evadebench_decision.learning.episodes import Episodes
from evadebench_decision.learning.networks import Actor, perceptron
from evadebench_decision.learning.views import View
from evadebench_decision.simulation import Floats, Integers

CLIP_RANGE = 0.2  # of the ratio of an action's new probability to its old one
MAX_LOG_RATIO = 10  # It keeps that ratio finite.
MAX_GRADIENT_NORM = 0.5
FINAL_RATE_SHARE = 0.02  # The learning rate falls linearly, to this share of the recipe's.
# A shipped gate is on where its output is above 0, but a learning one fires by chance. So its odds
# are sharpened as training goes on, until the two are nearly the same policy.
FINAL_SHARPNESS = 5.0


@compiled
def generalised_advantages(td_errors: Floats, episode: Integers, decay: float) -> Floats:
    """Return each temporal-difference error plus the later ones of its episode, decayed.

    Args:
        td_errors: One for each decision, episode by episode and in order within each.
        episode: For each decision, the index of its episode.
        decay: For each step ahead: the discount times lambda.
    """
    advantages = td_errors.copy()
    for index in range(len(advantages) - 2, -1, -1):
        if episode[index] == episode[index + 1]:
            advantages[index] += decay * advantages[index + 1]
    return advantages


class OnPolicy:
    """A `Learner` that learns from each round once, and throws it away.

    The policy is Gaussian in each output, but for a gate, which is a coin with learned odds.

    Args:
        view: How the networks see the engagement.
        recipe: The hyperparameters.
        device: Where the networks are kept.
    """

    def __init__(self, view: View, recipe: OnPolicyRecipe, device: torch.device) -> None:
        self._recipe = recipe
        self._gated = view.gated
        self.actor = Actor(view, recipe).to(device)
        self._critic = perceptron(view.size, 1, recipe).to(device)
        self._gaussians = view.outputs  # how many outputs are no gate
        if view.gated:
            self._gaussians -= 1
        first_log_std = torch.full((self._gaussians,), math.log(recipe.exploration), device=device)
        self._log_std = nn.Parameter(first_log_std)
        self._learned = nn.ModuleList((self.actor, self._critic, nn.ParameterList([self._log_std])))
        self._optimiser = Adam(self._learned.parameters(), epsilon=1e-6)
        self._sharpness = 1.0

    def _distribution(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the Gaussians' means, and the gate's log odds, which has no column without one."""
        means, gates = self.actor.network(features).tensor_split((self._gaussians,), dim=1)
        return means, self._sharpness * gates

    def explore(self, features: Tensor, episodes: Integers) -> Tensor:
        """Return outputs drawn from the present policy. A gate is -1 or 1."""
        means, logits = self._distribution(features)
        fired = torch.rand_like(logits) < torch.sigmoid(logits)
        drawn = means + self._log_std.exp() * torch.randn_like(means)
        return torch.cat((drawn, torch.where(fired, 1.0, -1.0)), dim=1)

    def _log_probability(self, features: Tensor, outputs: Tensor) -> Tensor:
        """Return that of each row of outputs under the present policy, less a constant."""
        means, logits = self._distribution(features)
        deviations = (outputs[:, : self._gaussians] - means) / self._log_std.exp()
        of_gaussians = -(deviations.square() / 2 + self._log_std).sum(dim=1)
        if not self._gated:
            return of_gaussians
        fired = outputs[:, -1] > 0
        of_gate = -binary_cross_entropy_with_logits(logits[:, 0], fired.float(), reduction="none")
        # The other outputs have no effect unless the gate is on.
        return torch.where(fired, of_gaussians, 0.0) + of_gate

    @torch.no_grad()
    def _advantages_and_returns(self, flown: Episodes) -> tuple[Tensor, Tensor]:
        """Return each decision's normalised advantage, and the return that the critic aims for."""
        recipe = self._recipe
        values = self._critic(flown.features)[:, 0]
        next_values = self._critic(flown.next_features)[:, 0]
        td_errors = flown.rewards + recipe.discount * flown.continues * next_values - values
        summed = generalised_advantages(
            td_errors.cpu().numpy(),
            flown.episode.cpu().numpy(),
            recipe.discount * recipe.gae_lambda,
        )
        advantages = torch.from_numpy(summed).to(values)
        returns = values + advantages
        return (advantages - advantages.mean()) / (advantages.std() + 1e-8), returns

    def learn(self, flown: Episodes, progress: float) -> dict[str, float]:
        """Take gradient steps on the clipped objective, in a few passes over a round."""
        recipe = self._recipe
        count = len(flown.features)
        if count < 2:  # The advantages would have no deviation.
            return {}
        with torch.no_grad():
            old_log_probabilities = self._log_probability(flown.features, flown.outputs)
        advantages, returns = self._advantages_and_returns(flown)
        rate = recipe.learning_rate * max(1 - progress, FINAL_RATE_SHARE)

        minibatches = math.ceil(count / recipe.batch)
        critic_losses = []
        for _ in range(recipe.epochs):
            for rows in torch.randperm(count).to(returns.device).chunk(minibatches):
                features = flown.features[rows]
                advantage = advantages[rows]
                log_probabilities = self._log_probability(features, flown.outputs[rows])
                log_ratio = log_probabilities - old_log_probabilities[rows]
                ratio = log_ratio.clamp(max=MAX_LOG_RATIO).exp()
                unclipped = ratio * advantage
                clipped = ratio.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE) * advantage
                actor_loss = -torch.minimum(unclipped, clipped).mean()
                critic_loss = mse_loss(self._critic(features)[:, 0], returns[rows])
                self._descend(critic_loss + actor_loss, rate)
                critic_losses.append(critic_loss.item())

        self._sharpness = FINAL_SHARPNESS**progress
        return {
            "critic_loss": float(np.mean(critic_losses)),
            "noise": self._log_std.exp().mean().item(),
        }

    def _descend(self, loss: Tensor, rate: float) -> None:
        weights = self._optimiser.weights
        self._learned.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM, foreach=True)
        self._optimiser.descend([cast(Tensor, weight.grad) for weight in weights], rate)

    def forget(self) -> None:
        """Do nothing, since no round is kept."""

    def state(self) -> dict[str, Any]:
        return {
            "learned": self._learned.state_dict(),
            "optimiser": self._optimiser.state(),
            "sharpness": self._sharpness,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._learned.load_state_dict(state["learned"])
        self._optimiser.restore(state["optimiser"])
        self._sharpness = state["sharpness"]
