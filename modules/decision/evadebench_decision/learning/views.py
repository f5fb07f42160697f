"""How a network sees an engagement, and how its output becomes an action.

A view is exported with the network, so a policy's file takes the raw observation.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError, suggest
from evadebench_decision.engagement import Engagement
from evadebench_decision.registry import engagement_of
from evadebench_decision.simulation import Simulation
from evadebench_decision.slips import new_simulation


class View(nn.Module):
    """Scale the first observations, and take the network's output for the action.

    Args:
        scales: The usual size of each of the first observations, by which it is divided.
        first_output: About what a new network gives, before it has learned.

    Attributes:
        size: How many features `encode` gives. A subclass that gives others sets it.
        outputs: How many numbers the network gives.
        actions: How many numbers `decode` makes of those. A subclass may set this too.
    """

    adapter = ""  # what the bench must put between the observation and the file
    gated = False  # The last output is a switch, and the others matter only when it is on.
    ranks_by_return = True  # Its checkpoints are ranked by return alone, not first by successes.
    scales: Tensor

    def __init__(self, scales: Sequence[float], first_output: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("scales", torch.tensor(scales, dtype=torch.float32))
        self.first_output = first_output
        self.size = len(scales)
        self.outputs = len(first_output)
        self.actions = len(first_output)

    def simulation(self, scenario: Scenario, size: int) -> Simulation:
        """Return `size` runs of a `scenario`, as this view's networks meet them."""
        return new_simulation(engagement_of(scenario), scenario, size)

    def encode(self, observations: Tensor) -> Tensor:
        """Return the network's inputs, or features, each of order 1, for rows of `observations`."""
        return observations[:, : len(self.scales)] / self.scales

    def decode(self, observations: Tensor, outputs: Tensor) -> Tensor:
        """Return actions, from -1 to 1, given `observations` and the network's `outputs`."""
        return outputs.clamp(-1, 1)

    def matters(self, observations: Tensor) -> Tensor:
        """Return in which rows of `observations` the network's output has any effect."""
        return torch.ones_like(observations[:, 0], dtype=torch.bool)


def squash(values: Tensor) -> Tensor:
    """Return `values` as they are near 0, and as their logarithm far from it."""
    return torch.sign(values) * torch.log1p(values.abs())


def find_view(engagement: Engagement, name: str) -> View:
    """Return a new view of an `engagement`, by the `name` that a recipe gives."""
    if name in engagement.views:
        return engagement.views[name]()
    if name != "plain":
        hint = suggest(name, ["plain", *engagement.views])
        raise InputError(f'"{engagement.name}" has no view "{name}". {hint}')
    scales = [observation.scale for observation in engagement.observations]
    return View(scales, first_output=[0.0] * len(engagement.actions))
