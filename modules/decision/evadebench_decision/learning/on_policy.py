"""Proximal policy optimisation, which suits a simulator that is cheaper than a gradient."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from evadebench_configs.recipe import OnPolicyRecipe
from evadebench_configs.support.compiled import compiled
from evadebench_decision.learning.episodes import Episodes
from evadebench_decision.learning.networks import Actor, perceptron
from evadebench_decision.learning.views import View
from evadebench_decision.simulation import Floats, Integers

CLIP = 0.2
MOST_GRADIENT = 0.5
# A shipped gate is on where its output is above 0, but a learning one fires by chance. So its odds
# are sharpened as training goes on, until the two are nearly the same policy.
FINAL_SHARPNESS = 5.0


@compiled
def advantages(surprises: Floats, episode: Integers, decay: float) -> Floats:
    """Return each temporal-difference error plus the later ones of its episode, decayed."""
    summed = surprises.copy()
    for index in range(len(summed) - 2, -1, -1):
        if episode[index] == episode[index + 1]:
            summed[index] += decay * summed[index + 1]
    return summed


class OnPolicy:
    """Learns from each round once, and throws it away."""

    def __init__(self, view: View, recipe: OnPolicyRecipe, device: torch.device) -> None:
        self._recipe, self._gated = recipe, view.gated
        self.actor = Actor(view, recipe, bounded=False).to(device)
        self._critic = perceptron(view.size, 1, recipe).to(device)
        self._smooth = len(view.first_output) - view.gated
        start = torch.full((self._smooth,), math.log(recipe.exploration), device=device)
        self._noise = nn.ParameterList([start])
        self._learned = nn.ModuleList((self.actor, self._critic, self._noise))
        self._optimiser = torch.optim.Adam(self._learned.parameters(), eps=1e-6, fused=True)
        self._sharpness = 1.0

    def explore(self, features: Tensor, _episodes: object) -> Tensor:
        """Return outputs drawn from the present policy. A gate is -1 or 1."""
        means, gates = self.actor.network(features).tensor_split((self._smooth,), 1)
        fired = torch.rand_like(gates) < torch.sigmoid(self._sharpness * gates)
        return torch.cat(
            (means + self._noise[0].exp() * torch.randn_like(means), 2.0 * fired - 1), 1
        )

    def _log_likelihood(self, features: Tensor, outputs: Tensor) -> Tensor:
        means, gates = self.actor.network(features).tensor_split((self._smooth,), 1)
        errors = (outputs[:, : self._smooth] - means) / self._noise[0].exp()
        smooth: Tensor = -(errors.square() / 2 + self._noise[0]).sum(1)
        if not self._gated:
            return smooth
        fired, odds = (outputs[:, -1] > 0).float(), self._sharpness * gates[:, 0]
        return fired * smooth - binary_cross_entropy_with_logits(odds, fired, reduction="none")

    def learn(self, flown: Episodes, progress: float) -> dict[str, float]:
        """Take in a round. `progress` runs from 0 to 1 over the whole training."""
        recipe, features = self._recipe, flown.features
        if len(features) < 2:
            return {}
        with torch.no_grad():
            before = self._log_likelihood(features, flown.outputs)
            values, later = (self._critic(seen)[:, 0] for seen in (features, flown.next_features))
            surprises = flown.rewards + recipe.discount * flown.continues * later - values
            decay = recipe.discount * recipe.trace_decay
            summed = advantages(surprises.cpu().numpy(), flown.episode.cpu().numpy(), decay)
            gains = torch.from_numpy(summed).to(values)
            wanted, gains = values + gains, (gains - gains.mean()) / (gains.std() + 1e-8)
        self._optimiser.param_groups[0]["lr"] = recipe.learning_rate * max(1 - progress, 0.02)
        pieces = math.ceil(len(features) / recipe.batch)
        losses = []
        for _ in range(recipe.epochs):
            for rows in torch.randperm(len(features)).to(features.device).chunk(pieces):
                seen, gain = features[rows], gains[rows]
                change = self._log_likelihood(seen, flown.outputs[rows]) - before[rows]
                ratio = change.clamp(max=10).exp()
                bounded = torch.minimum(ratio * gain, ratio.clamp(1 - CLIP, 1 + CLIP) * gain)
                critic_loss = mse_loss(self._critic(seen)[:, 0], wanted[rows])
                (critic_loss - bounded.mean()).backward()
                nn.utils.clip_grad_norm_(self._learned.parameters(), MOST_GRADIENT, foreach=True)
                self._optimiser.step()
                self._optimiser.zero_grad()
                losses.append(critic_loss.item())
        self._sharpness = FINAL_SHARPNESS**progress
        return {"critic_loss": float(np.mean(losses)), "noise": self._noise[0].exp().mean().item()}

    def state(self) -> dict[str, Any]:
        """Return all that a checkpoint needs."""
        learned, optimiser = self._learned.state_dict(), self._optimiser.state_dict()
        return {"learned": learned, "optimiser": optimiser, "sharpness": self._sharpness}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up a checkpoint."""
        self._learned.load_state_dict(state["learned"])
        self._optimiser.load_state_dict(state["optimiser"])
        self._sharpness = state["sharpness"]
