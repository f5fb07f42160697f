"""Evolution strategies. Noise goes on the weights, so each episode is flown without jitter.

That suits the spacecraft game, where a policy works by the rhythm of its commands, which noise on
the actions disturbs.
"""

from typing import Any

import torch
from torch import Tensor, nn

from evadebench_configs.recipe import EvolutionRecipe
from evadebench_decision.learning.adam import Adam
from evadebench_decision.learning.episodes import Episodes
from evadebench_decision.learning.networks import Actor
from evadebench_decision.learning.views import View
from evadebench_decision.simulation import Integers

FINAL_RATE_SHARE = 0.05  # The learning rate falls linearly, to this share of the recipe's.
NOISE_DECAY = 3  # The noise falls by this factor over the whole training.


class Evolution:
    """A `Learner` that moves the weights toward the perturbations whose episodes paid the most.

    Args:
        view: How the network sees the engagement.
        recipe: The hyperparameters.
        device: Where the network is kept.
    """

    def __init__(self, view: View, recipe: EvolutionRecipe, device: torch.device) -> None:
        self._recipe = recipe
        self._population = recipe.episodes_per_round * len(recipe.scenarios)
        self.actor = Actor(view, recipe).to(device)
        self._optimiser = Adam(self.actor.parameters(), fused=False)
        self._deviation = recipe.exploration
        # By parameter, this round's standard normal draws: one set for each episode.
        self._perturbations: dict[Tensor, Tensor] = {}

    def _draw_perturbations(self) -> None:
        for layer in self.actor.network:
            if isinstance(layer, nn.Linear):
                for parameter in layer.parameters():
                    draws = torch.randn(self._population, *parameter.shape)
                    self._perturbations[parameter] = draws.to(parameter)

    def explore(self, features: Tensor, episodes: Integers) -> Tensor:
        """Return each episode's outputs, from that episode's own weights."""
        if not self._perturbations:
            self._draw_perturbations()
        inputs = features.new_zeros(self._population, features.shape[1])
        inputs[episodes] = features
        for layer in self.actor.network:
            outputs = layer(inputs)
            if isinstance(layer, nn.Linear):
                # The layer is linear in its weights too, so the perturbations' part just adds on.
                of_weights = (self._perturbations[layer.weight] * inputs[:, None]).sum(dim=2)
                outputs += self._deviation * (of_weights + self._perturbations[layer.bias])
            inputs = outputs
        return inputs[episodes]

    def learn(self, flown: Episodes, progress: float) -> dict[str, float]:
        """Take one step. An episode is compared only with those of its own scenario."""
        recipe = self._recipe
        returns = torch.from_numpy(flown.returns).float().reshape(len(recipe.scenarios), -1)
        advantages = (returns - returns.mean(dim=1, keepdim=True)).ravel()
        gradients = []  # of the return's negative, which is to fall
        for weight in self._optimiser.weights:
            if weight in self._perturbations:
                perturbations = self._perturbations[weight]
                weighted = torch.tensordot(advantages.to(perturbations), perturbations, dims=1)
                gradients.append(-weighted / len(advantages))
            else:
                gradients.append(torch.zeros_like(weight))
        rate = recipe.learning_rate * max(1 - progress, FINAL_RATE_SHARE)
        self._optimiser.descend(gradients, rate)
        self._perturbations = {}
        self._deviation = recipe.exploration / NOISE_DECAY**progress
        return {"noise": self._deviation}

    def forget(self) -> None:
        """Do nothing, since no round is kept."""

    def state(self) -> dict[str, Any]:
        return {
            "actor": self.actor.state_dict(),
            "optimiser": self._optimiser.state(),
            "deviation": self._deviation,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.actor.load_state_dict(state["actor"])
        self._optimiser.restore(state["optimiser"])
        self._deviation = state["deviation"]
