"""How a network sees the spacecraft game. Only training imports this."""

from typing import Any

import torch
from torch import Tensor

from evadebench_decision.learning.views import View, squash
from evadebench_decision.orbit.tracked import TrackedOrbit

DEFENDER_GAIN = 10.0


class TrackView(View):
    """The filtered track. The network corrects two simple laws, which it starts from.

    Its outputs shift the target's bang-bang law, and scale and shift the defender's linear one.
    """

    adapter = "track"

    def __init__(self) -> None:
        super().__init__((1,), (0, 0, 0))
        self.size, self.actions = 14, 2

    def simulation(self, scenario: Any, size: int) -> TrackedOrbit:
        return TrackedOrbit(scenario, size)

    @staticmethod
    def _linear(tracks: Tensor) -> Tensor:
        to_go, miss, limit = tracks[:, 1:2], tracks[:, 3:4], tracks[:, 6:7]
        return DEFENDER_GAIN * miss / (to_go.square() + 1e-4) / (limit + 1e-3) * (to_go > 0)

    def encode(self, tracks: Tensor) -> Tensor:
        to_go, misses, accelerations, _, deviation, theirs = tracks.split((2, 2, 2, 1, 1, 2), dim=1)
        needed = misses / (to_go.square() + 0.01)
        return torch.cat(
            (
                squash(to_go) - 1,
                (to_go[:, :1] - to_go[:, 1:] - 1.5),
                squash(misses) / 2,
                squash(needed / 5),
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

    ranks_by_return = False  # The paper's reward can rise while escapes fall.

    def __init__(self) -> None:
        super().__init__((20, *[50_000] * 3, *[5] * 6, *[50] * 3), (0, 0))

    def encode(self, observations: Tensor) -> Tensor:
        head, lateral, accelerations = observations.split((4, 6, 3), dim=1)
        others, interceptor = lateral.reshape(-1, 2, 3).split((2, 1), dim=2)
        relative = squash(torch.cat((interceptor - others, interceptor), 2).reshape(-1, 6))
        return torch.cat((head, relative, accelerations), 1) / self.scales
