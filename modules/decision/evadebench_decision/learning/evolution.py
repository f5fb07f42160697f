"""Evolution strategies. Noise goes on the weights, so each episode is flown without jitter.

That suits the spacecraft game, where a policy works by the rhythm of its commands, which noise on
the actions disturbs.
"""

from typing import Any

import torch
from torch import Tensor, nn

from evadebench_configs.recipe import EvolutionRecipe
from evadebench_decision.learning.episodes import Episodes
from evadebench_decision.learning.networks import Actor
from evadebench_decision.learning.views import View
from evadebench_decision.simulation import Integers


class Evolution:
    """Moves the weights toward the disturbances whose episodes paid the most."""

    def __init__(self, view: View, recipe: EvolutionRecipe, device: torch.device) -> None:
        self._recipe = recipe
        self.actor = Actor(view, recipe, bounded=False).to(device)
        self._layers = [layer for layer in self.actor.network if isinstance(layer, nn.Linear)]
        self._optimiser = torch.optim.Adam(self.actor.parameters(), maximize=True)
        self._deviation = recipe.exploration
        self._noises: dict[Tensor, Tensor] = {}  # by parameter: one disturbance for each episode

    def explore(self, features: Tensor, episodes: Integers) -> Tensor:
        """Return each episode's outputs, from that episode's own weights."""
        if not self._noises:
            count = self._recipe.episodes_per_round * len(self._recipe.scenarios)
            for parameter in (one for layer in self._layers for one in layer.parameters()):
                self._noises[parameter] = torch.randn(count, *parameter.shape).to(parameter)
        signal = features.new_zeros(len(self._noises[self._layers[0].bias]), features.shape[1])
        signal[episodes] = features
        for layer in self.actor.network:
            plain = layer(signal)
            if isinstance(layer, nn.Linear):
                disturbed = (self._noises[layer.weight] * signal[:, None]).sum(2)
                plain += self._deviation * (disturbed + self._noises[layer.bias])
            signal = plain
        return signal[episodes]

    def learn(self, flown: Episodes, progress: float) -> dict[str, float]:
        """Take in a round. An episode is compared only with those of its own scenario."""
        recipe = self._recipe
        returns = torch.from_numpy(flown.returns).float().reshape(len(recipe.scenarios), -1)
        gains = (returns - returns.mean(1, keepdim=True)).ravel()
        for parameter, noise in self._noises.items():
            parameter.grad = torch.tensordot(gains.to(noise), noise, 1) / len(gains)
        self._optimiser.param_groups[0]["lr"] = recipe.learning_rate * max(1 - progress, 0.05)
        self._optimiser.step()
        self._noises, self._deviation = {}, recipe.exploration / 3**progress
        return {"noise": self._deviation}

    def state(self) -> dict[str, Any]:
        """Return all that a checkpoint needs."""
        actor, optimiser = self.actor.state_dict(), self._optimiser.state_dict()
        return {"actor": actor, "optimiser": optimiser, "deviation": self._deviation}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up a checkpoint."""
        self.actor.load_state_dict(state["actor"])
        self._optimiser.load_state_dict(state["optimiser"])
        self._deviation = state["deviation"]
