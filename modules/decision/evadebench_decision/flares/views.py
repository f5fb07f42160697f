"""How a network sees the flare engagement. Only training imports this."""

import math

import torch
from torch import Tensor

from evadebench_decision.learning.views import View, squash

RELEASE_HORIZON = 12.0  # [s] to go; three burn times, so an earlier flare could not matter
TYPICAL_RANGE = 1500  # [m]
FARTHEST_RANGE = 5000  # [m]; to `BearingView`, all beyond this is simply far
FINE_ANGLE = 0.05  # [rad]


class RangeView(View):
    """The bait paper's state. Range is scaled logarithmically: what matters is its last tenth."""

    ranks_by_return = False  # The paper's reward can rise while escapes fall.

    def __init__(self) -> None:
        super().__init__(scales=(1, 1, 3), first_output=(0, 0, 0, -1))

    def encode(self, observations: Tensor) -> Tensor:
        log_range = (observations[:, :1] / TYPICAL_RANGE).log()
        angles = observations[:, 1:3]
        return torch.cat((log_range, angles), dim=1) / self.scales


class BearingView(View):
    """The bait paper's state, with its angles magnified near the east, where its aircraft fly.

    The state has no closing speed. Only a few degrees of bearing tell a slow chase, in which a
    flare at 3 km is wasted, from a meeting, in which it is due.
    """

    def __init__(self) -> None:
        super().__init__(scales=(1, 2, 2), first_output=(0, 0, 0, -0.35))

    def encode(self, observations: Tensor) -> Tensor:
        distance, elevation, azimuth = observations[:, :3].split(1, dim=1)
        features = (
            (distance.clamp(max=FARTHEST_RANGE) / TYPICAL_RANGE).log(),
            squash(elevation / FINE_ANGLE),
            squash((azimuth + math.pi / 2) / FINE_ANGLE),
        )
        return torch.cat(features, dim=1) / self.scales


class SightView(View):
    """Flares in the frame of the line of sight, so that no bearing differs from another.

    The network gives a flare's velocity along the line of sight, up and right, and then the gate.
    A new one throws flares away from the missile. From no direction at all, PPO often settles on
    throwing them down, which needs more of them.
    """

    gated = True

    def __init__(self) -> None:
        super().__init__(scales=(1, 500, 5, 1, 1, 10, 4, 0.6), first_output=(1.5, 0, 0, -3.5))
        self.size = 13

    def encode(self, observations: Tensor) -> Tensor:
        columns = observations.split(1, dim=1)
        distance, elevation, _, range_rate, elevation_rate, azimuth_rate = columns[:6]
        flares_left, since_release = columns[6:]
        closing_speed = (-range_rate).clamp(min=1)
        time_to_go = (distance / closing_speed).clamp(max=RELEASE_HORIZON)
        # The aircraft's velocity across the line of sight, up and right [m/s].
        crossing = distance * torch.cat((elevation_rate, azimuth_rate * elevation.cos()), dim=1)
        plain = (
            (distance / TYPICAL_RANGE).log(),
            range_rate,
            time_to_go - 5,
            time_to_go.log(),
            elevation,
            flares_left,
            since_release,  # twice, on a long scale and on a short one
            since_release,
        )
        scaled = (torch.cat(plain, dim=1) / self.scales).clamp(-3, 1.2)
        # Times the time to go, the crossing velocity is the zero-effort miss, here over 20 m.
        by_axis = squash(torch.cat((crossing / 5, crossing * (time_to_go / 20)), dim=1))
        miss = squash(_length(crossing) * (time_to_go / 20))
        return torch.cat((scaled, by_axis, miss), dim=1)

    def decode(self, observations: Tensor, outputs: Tensor) -> Tensor:
        velocity, gate = outputs.split((3, 1), dim=1)
        velocity = velocity / _length(velocity).clamp(min=1)
        ahead, above, right = velocity.split(1, dim=1)
        cos_elevation, cos_azimuth = observations[:, 1:3].cos().split(1, dim=1)
        sin_elevation, sin_azimuth = observations[:, 1:3].sin().split(1, dim=1)
        level = ahead * cos_elevation - above * sin_elevation
        gate = torch.where(self.matters(observations)[:, None], gate.clamp(-1, 1), -1.0)
        north = level * cos_azimuth + right * sin_azimuth
        east = right * cos_azimuth - level * sin_azimuth
        up = ahead * sin_elevation + above * cos_elevation
        return torch.cat((north, up, east, gate), dim=1)

    def matters(self, observations: Tensor) -> Tensor:
        distance = observations[:, 0]
        range_rate = observations[:, 3]
        return distance < -RELEASE_HORIZON * range_rate


def _length(vectors: Tensor) -> Tensor:
    return vectors.square().sum(dim=1, keepdim=True).sqrt()
