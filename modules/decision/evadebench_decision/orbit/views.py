"""How a network sees the spacecraft game. Only training imports this."""

from typing import Any

import torch
from torch import Tensor

from evadebench_decision.learning.views import View, squash
from evadebench_decision.orbit.tracked import TrackedOrbit

DEFENDER_GAIN = 10.0  # the navigation constant of the defender's linear law


class TrackView(View):
    """The filtered track. The network corrects two simple laws, which it starts from.

    Its outputs shift the target's bang-bang law, and scale and shift the defender's linear one.
    A track's columns are those of `tracking.TRACK_NAMES`.
    """

    adapter = "track"

    def __init__(self) -> None:
        super().__init__(scales=(1,), first_output=(0, 0, 0))
        self.size = 14
        self.actions = 2

    def simulation(self, scenario: Any, size: int) -> TrackedOrbit:
        return TrackedOrbit(scenario, size)

    @staticmethod
    def _linear_law(tracks: Tensor) -> Tensor:
        """Return the defender's command, as a share of its limit; 0 once it has been passed."""
        time_to_go = tracks[:, 1:2]
        miss = tracks[:, 3:4]
        limit = tracks[:, 6:7]
        command = DEFENDER_GAIN * miss / (time_to_go.square() + 1e-4) / (limit + 1e-3)
        return torch.where(time_to_go > 0, command, 0.0)

    def encode(self, tracks: Tensor) -> Tensor:
        # Each of the first three pairs is the target's, and then the defender's.
        columns = tracks.split((2, 2, 2, 1, 1, 2), dim=1)
        times_to_go, misses, accelerations, _, deviation, of_interceptor = columns
        needed_accelerations = misses / (times_to_go.square() + 0.01)
        features = (
            squash(times_to_go) - 1,
            times_to_go[:, :1] - times_to_go[:, 1:] - 1.5,
            squash(misses) / 2,
            squash(needed_accelerations / 5),
            accelerations / 30,
            (10 * deviation).clamp(max=2),
            of_interceptor[:, :1] / 30,  # its mean acceleration
            (of_interceptor[:, 1:] / 5).clamp(max=2) - 2,  # its chatter
            self._linear_law(tracks).clamp(-1, 1),
            (times_to_go[:, 1:] > 0).float(),  # The defender is still ahead.
        )
        return torch.cat(features, dim=1)

    def decode(self, tracks: Tensor, outputs: Tensor) -> Tensor:
        shift, log_gain, offset = outputs.split(1, dim=1)
        target = 3 * shift - tracks[:, 2:3].sign()  # away from the interceptor's zero-effort miss
        defender = self._linear_law(tracks) * (2 * log_gain).clamp(-3, 3).exp() + offset / 2
        return torch.cat((target, defender), dim=1).clamp(-1, 1)


class RelativeView(View):
    """The paper's 13 observations, with y and its rate taken from the interceptor's.

    Those span millimetres to kilometres, so they are scaled logarithmically.
    """

    ranks_by_return = False  # The paper's reward can rise while escapes fall.

    def __init__(self) -> None:
        time = [20]  # [s]
        along = [50_000] * 3  # [m]
        lateral = [5] * 6  # after `squash`
        accelerations = [50] * 3  # [m/s2]
        super().__init__(scales=time + along + lateral + accelerations, first_output=(0, 0))

    def encode(self, observations: Tensor) -> Tensor:
        time_and_along, lateral, accelerations = observations.split((4, 6, 3), dim=1)
        # By run, then y and its rate, then player.
        others, interceptor = lateral.reshape(-1, 2, 3).split((2, 1), dim=2)
        relative = torch.cat((interceptor - others, interceptor), dim=2).reshape(-1, 6)
        return torch.cat((time_and_along, squash(relative), accelerations), dim=1) / self.scales
