"""The networks of every learner."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from evadebench_configs.recipe import PolicyRecipe
from evadebench_decision.learning.views import View

LAST_LAYER_GAIN = 0.1  # So a new actor gives nearly its view's `first_output`, whatever it sees.
WIDE_LAYER = 2**16  # [weights]; in a smaller one, oneDNN costs more than it saves


class Linear(nn.Linear):
    """A linear layer. On a CPU, a wide one multiplies with oneDNN.

    torch's usual library, MKL, leaves AVX-512 unused on AMD's processors.
    """

    def forward(self, inputs: Tensor) -> Tensor:
        """Return a row of outputs for each row of `inputs`."""
        if self.weight.numel() >= WIDE_LAYER and _can_use_onednn(inputs):
            return super().forward(inputs.to_mkldnn()).to_dense()
        return super().forward(inputs)


def _can_use_onednn(inputs: Tensor) -> bool:
    is_exporting = torch.jit.is_tracing()  # type: ignore[attr-defined,no-untyped-call]
    return inputs.is_cpu and torch.backends.mkldnn.is_available() and not is_exporting


def perceptron(inputs: int, outputs: int, recipe: PolicyRecipe) -> nn.Sequential:
    """Return hidden layers with ReLU, and then a linear layer.

    Args:
        inputs: How many numbers go in.
        outputs: How many come out.
        recipe: Gives the hidden layers' widths, and whether each is normalised.
    """
    widths = [inputs, *recipe.hidden]
    network = nn.Sequential()
    for before, after in pairwise(widths):
        network.append(Linear(before, after))
        if recipe.layer_norm:
            network.append(nn.LayerNorm(after))
        network.append(nn.ReLU(inplace=True))
    network.append(Linear(widths[-1], outputs))
    return network


class Clip(nn.Module):
    """Holds a linear output between -1 and 1, and lets it find its way back.

    A plain clip has no gradient beyond its bounds. This one scales the gradient by the room that is
    left in its direction, which is negative beyond a bound (Hausknecht and Stone, 2016).
    """

    def forward(self, outputs: Tensor) -> Tensor:
        """Return the `outputs`, clipped."""
        clipped = outputs.clamp(-1, 1)
        if not outputs.requires_grad:
            return clipped
        values = outputs.detach()
        outputs.register_hook(lambda grad: grad * torch.where(grad < 0, 1 - values, 1 + values))
        return clipped.detach() + (outputs - values)  # the clipped value, with the whole gradient


class Actor(nn.Module):
    """A whole deterministic policy, from the observation to the action.

    Args:
        view: Turns an observation into the network's inputs, and its outputs into an action.
        recipe: Gives the hidden layers.
        bound: The layer that holds the network's outputs between -1 and 1, if any does.
    """

    def __init__(self, view: View, recipe: PolicyRecipe, bound: nn.Module | None = None) -> None:
        super().__init__()
        self.view = view
        self.network = perceptron(view.size, view.outputs, recipe)
        weight, bias = self.network[-1].parameters()
        with torch.no_grad():
            weight.mul_(LAST_LAYER_GAIN)
            bias.copy_(torch.tensor(view.first_output))
        if bound:
            self.network.append(bound)

    def forward(self, observations: Tensor) -> Tensor:
        """Return one row of actions for each row of `observations`."""
        features = self.view.encode(observations)
        return self.view.decode(observations, self.network(features))


class Critic(nn.Module):
    """A Q-function: the return to expect from an action, and from following the actor after it.

    Args:
        view: Gives the numbers of the actor's inputs and outputs.
        recipe: Gives the hidden layers.
    """

    def __init__(self, view: View, recipe: PolicyRecipe) -> None:
        super().__init__()
        self.network = perceptron(view.size + view.outputs, 1, recipe)

    def forward(self, features: Tensor, actions: Tensor) -> Tensor:
        """Return a column of values, for rows of `features` and of the actor's `actions`."""
        values: Tensor = self.network(torch.cat((features, actions), dim=1))
        return values
