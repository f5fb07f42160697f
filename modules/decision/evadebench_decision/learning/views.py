"""How a network sees an engagement, and how its output becomes an action.

A view is exported with the network, so a policy's file takes the raw observation.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from evadebench_decision.engagement import Engagement
from evadebench_decision.flares.engagement import Flares
from evadebench_decision.orbit.engagement import Orbit
from evadebench_decision.orbit.tracked import TrackedOrbit

DEFENDER_GAIN = 10.0
RELEASE_HORIZON = 12.0  # [s] to go; three burn times, so an earlier flare could not matter


class View(nn.Module):
    """Scale the first observations, and take the network's output for the action."""

    adapter = ""  # what the bench must put between the observation and the file
    gated = False  # The last output is a switch, and the others matter only when it is on.
    scales: Tensor

    def __init__(self, scales: Sequence[float], first_output: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("scales", torch.tensor(scales, dtype=torch.float32))
        self.size, self.actions, self.first_output = len(scales), len(first_output), first_output

    def encode(self, observations: Tensor) -> Tensor:
        """Return the network's inputs, each of order 1."""
        return observations[:, : len(self.scales)] / self.scales

    def decode(self, observations: Tensor, outputs: Tensor) -> Tensor:
        """Return actions."""
        return outputs.clamp(-1, 1)

    def matters(self, observations: Tensor) -> Tensor:
        """Return in which observations the network's output has any effect."""
        return torch.ones_like(observations[:, 0], dtype=torch.bool)


def _squash(values: Tensor) -> Tensor:
    """Linear near 0 and logarithmic far from it."""
    return torch.sign(values) * torch.log1p(values.abs())


class RangeView(View):
    """The bait paper's state. Range is scaled logarithmically: what matters is its last tenth."""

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
                _squash(torch.cat((crossing / 5, crossing * (to_go / 20)), 1)),
                _squash(crossing.square().sum(1, keepdim=True).sqrt() * (to_go / 20)),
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


class TrackView(View):
    """The filtered track. The network corrects two simple laws, which it starts from.

    Its outputs shift the target's bang-bang law, and scale and shift the defender's linear one.
    """

    adapter = "track"

    def __init__(self) -> None:
        super().__init__((1,), (0, 0, 0))
        self.size, self.actions = 14, 2

    @staticmethod
    def _linear(tracks: Tensor) -> Tensor:
        to_go, miss, limit = tracks[:, 1:2], tracks[:, 3:4], tracks[:, 6:7]
        return DEFENDER_GAIN * miss / (to_go.square() + 1e-4) / (limit + 1e-3) * (to_go > 0)

    def encode(self, tracks: Tensor) -> Tensor:
        to_go, misses, accelerations, _, deviation, theirs = tracks.split((2, 2, 2, 1, 1, 2), dim=1)
        needed = misses / (to_go.square() + 0.01)
        return torch.cat(
            (
                _squash(to_go) - 1,
                (to_go[:, :1] - to_go[:, 1:] - 1.5),
                _squash(misses) / 2,
                _squash(needed / 5),
                accelerations / 30,
                (10 * deviation).clamp(max=2),
                theirs[:, :1] / 30,
                (theirs[:, 1:] / 5).clamp(max=2) - 2,
                self._linear(tracks).clamp(-1, 1),
                (to_go[:, 1:] > 0).float(),
            ),
            1,
        )

    def decode(self, tracks: Tensor, outputs: Tensor) -> Tensor:
        shift, gain, offset = outputs.split(1, dim=1)
        target = 3 * shift - tracks[:, 2:3].sign()
        defender = self._linear(tracks) * (2 * gain).clamp(-3, 3).exp() + offset / 2
        return torch.cat((target, defender), 1).clamp(-1, 1)


class RelativeView(View):
    """The paper's 13 observations, with y and its rate taken from the interceptor's.

    Those span millimetres to kilometres, so they are scaled logarithmically.
    """

    def __init__(self) -> None:
        super().__init__((20, *[50_000] * 3, *[5] * 6, *[50] * 3), (0, 0))

    def encode(self, observations: Tensor) -> Tensor:
        head, lateral, accelerations = observations.split((4, 6, 3), dim=1)
        others, interceptor = lateral.reshape(-1, 2, 3).split((2, 1), dim=2)
        relative = _squash(torch.cat((interceptor - others, interceptor), 2).reshape(-1, 6))
        return torch.cat((head, relative, accelerations), 1) / self.scales


# By engagement and the recipe's `view`: the runs to train on, and the view of them.
VIEWS: dict[tuple[str, str], tuple[Callable[[Any, int], Engagement], Callable[[], View]]] = {
    ("flares", "paper"): (Flares, RangeView),
    ("flares", "ours"): (Flares, SightView),
    ("orbit", "paper"): (Orbit, RelativeView),
    ("orbit", "ours"): (TrackedOrbit, TrackView),
}
