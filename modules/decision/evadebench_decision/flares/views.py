"""How a network sees the flare engagement. Only training imports this."""

import torch
from torch import Tensor

from evadebench_decision.learning.views import View, squash

RELEASE_HORIZON = 12.0  # [s] to go; three burn times, so an earlier flare could not matter


class RangeView(View):
    """The bait paper's state. Range is scaled logarithmically: what matters is its last tenth."""

    ranks_by_return = False  # The paper's reward can rise while escapes fall.

    def __init__(self) -> None:
        super().__init__((1, 1, 3), (0, 0, 0, -1))

    def encode(self, observations: Tensor) -> Tensor:
        return (
            torch.cat(((observations[:, :1] / 1500).log(), observations[:, 1:3]), 1) / self.scales
        )


class SightView(View):
    """Flares in the frame of the line of sight, so that no bearing differs from another."""

    gated = True

    def __init__(self) -> None:
        super().__init__((1, 500, 5, 1, 1, 10, 4, 0.6), (0, 0, 0, -3.5))
        self.size = 13

    def encode(self, observations: Tensor) -> Tensor:
        distance, elevation, _, rate, rise, swing, left, quiet = observations.split(1, dim=1)
        to_go = (distance / (-rate).clamp(min=1)).clamp(max=RELEASE_HORIZON)
        crossing = distance * torch.cat((rise, swing * elevation.cos()), 1)
        plain = (distance / 1500).log(), rate, to_go - 5, to_go.log(), elevation, left, quiet, quiet
        return torch.cat(
            (
                (torch.cat(plain, 1) / self.scales).clamp(-3, 1.2),
                squash(torch.cat((crossing / 5, crossing * (to_go / 20)), 1)),
                squash(crossing.square().sum(1, keepdim=True).sqrt() * (to_go / 20)),
            ),
            1,
        )

    def decode(self, observations: Tensor, outputs: Tensor) -> Tensor:
        velocity, gate = outputs.split((3, 1), dim=1)
        length = velocity.square().sum(1, keepdim=True).sqrt().clamp(min=1)
        ahead, up, right = (velocity / length).split(1, dim=1)
        cos_e, cos_a = observations[:, 1:3].cos().split(1, dim=1)
        sin_e, sin_a = observations[:, 1:3].sin().split(1, dim=1)
        level = ahead * cos_e - up * sin_e
        gate = torch.where(self.matters(observations)[:, None], gate.clamp(-1, 1), -1.0)
        north, east = level * cos_a + right * sin_a, right * cos_a - level * sin_a
        return torch.cat((north, ahead * sin_e + up * cos_e, east, gate), 1)

    def matters(self, observations: Tensor) -> Tensor:
        return observations[:, 0] < -RELEASE_HORIZON * observations[:, 3]
