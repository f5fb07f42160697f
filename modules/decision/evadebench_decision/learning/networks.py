"""The networks of every learner."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from evadebench_configs.recipe import PolicyRecipe
from evadebench_decision.learning.views import View


def perceptron(inputs: int, outputs: int, recipe: PolicyRecipe) -> nn.Sequential:
    """Return the recipe's hidden layers, with ReLU, and a linear output."""
    layers: list[nn.Module] = []
    widths: Sequence[int] = (inputs, *recipe.hidden)
    for before, after in pairwise(widths):
        layers += [
            nn.Linear(before, after),
            *[nn.LayerNorm(after)] * recipe.layer_norm,
            nn.ReLU(True),
        ]
    return nn.Sequential(*layers, nn.Linear(widths[-1], outputs))


class Actor(nn.Module):
    """A whole deterministic policy, from the observation to the action."""

    def __init__(self, view: View, recipe: PolicyRecipe, bounded: bool) -> None:
        super().__init__()
        self.view = view
        self.network = perceptron(view.size, len(view.first_output), recipe)
        weight, bias = self.network[-1].parameters()
        with torch.no_grad():
            weight.mul_(0.1)
            bias.copy_(torch.tensor(view.first_output))
        if bounded:
            self.network.append(nn.Tanh())

    def forward(self, observations: Tensor) -> Tensor:
        """Return the actions of a batch."""
        return self.view.decode(observations, self.network(self.view.encode(observations)))
