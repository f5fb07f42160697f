"""How a network sees the spacecraft game. Only training imports this."""

from typing import Any

import torch
from torch import Tensor

from evadebench_configs.orbit import CLOSING_SPEED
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


class MissView(View):
    """The paper's 13 observations, as the interceptor's motion relative to target and defender.

    Each input is a function of the latest observation alone, and the outputs are the two commands.
    The game is the same in a mirror, so the network always sees the interceptor's miss of the
    target on one side, and its commands are mirrored back.
    """

    ranks_by_return = False  # The paper's reward can rise while escapes fall.

    def __init__(self) -> None:
        super().__init__(scales=(1,), first_output=(0, 0))
        self.size = 15

    @staticmethod
    def _approach(observations: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the interceptor's times to go, offsets, velocities and misses if all coasted.

        Each has a column for the target, and one for the defender.
        """
        _, xs, ys, velocities, _ = observations.split((1, 3, 3, 3, 3), dim=1)
        times_to_go = ((xs[:, 2:] - xs[:, :2]) / CLOSING_SPEED).clamp(min=0)
        offsets = ys[:, 2:] - ys[:, :2]
        velocities = velocities[:, 2:] - velocities[:, :2]
        return times_to_go, offsets, velocities, offsets + velocities * times_to_go

    @staticmethod
    def _mirrored(values: Tensor, misses: Tensor) -> Tensor:
        return torch.where(misses[:, :1] < 0, -values, values)

    def encode(self, observations: Tensor) -> Tensor:
        times_to_go, offsets, velocities, misses = self._approach(observations)
        is_ahead = times_to_go > 0
        needed_accelerations = misses / (times_to_go.square() + 0.01)
        relative = (
            squash(offsets) / 2,
            squash(velocities) / 2,
            squash(misses) / 2,
            squash(needed_accelerations / 5),
        )
        lateral = [torch.where(is_ahead, pair, 0.0) for pair in relative]
        lateral.append(observations[:, 10:] / 50)  # the three accelerations
        features = (
            squash(times_to_go) - 1.5,
            (observations[:, 2:3] - observations[:, 1:2]) / CLOSING_SPEED - 1.5,  # between passes
            is_ahead[:, 1:].float(),
            self._mirrored(torch.cat(lateral, dim=1), misses),
        )
        return torch.cat(features, dim=1)

    def decode(self, observations: Tensor, outputs: Tensor) -> Tensor:
        *_, misses = self._approach(observations)
        return self._mirrored(outputs.clamp(-1, 1), misses)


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
