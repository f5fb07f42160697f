"""The lines of the three-dimensional view. Each is rows of x, y and z, two for every segment."""

import math

import numpy as np

from evadebench.core.trace import Doubles
from evadebench_configs.sensor import Sensor

UP = np.array((0.0, 1.0, 0.0))
# A dart of length 1, as forward, up and right: two wings and a fin, each a triangle.
_NOSE = (0.6, 0.0, 0.0)
_TAIL = (-0.25, 0.0, 0.0)
_DART = np.array(
    (
        (_NOSE, _TAIL, (-0.4, 0.0, 0.35)),
        (_NOSE, _TAIL, (-0.4, 0.0, -0.35)),
        (_NOSE, _TAIL, (-0.4, 0.22, 0.0)),
    )
).reshape(-1, 3)


def axes_along(forward: Doubles, bank: float = 0.0) -> Doubles:
    """Return unit rows for forward, up and right, given any `forward` vector and a `bank` [rad]."""
    heading = math.atan2(-forward[2], forward[0])
    pitch = math.atan2(forward[1], math.hypot(forward[0], forward[2]))
    level = np.array((math.cos(heading), 0.0, -math.sin(heading)))
    right = np.array((math.sin(heading), 0.0, math.cos(heading)))
    ahead = math.cos(pitch) * level + math.sin(pitch) * UP
    up = math.cos(pitch) * UP - math.sin(pitch) * level
    banked_up = math.cos(bank) * up + math.sin(bank) * right
    return np.array((ahead, banked_up, math.cos(bank) * right - math.sin(bank) * up))


def dart(position: Doubles, axes: Doubles, length: float) -> Doubles:
    """Return the corners, three for each triangle, of a body at a `position` with some `axes`."""
    return np.asarray(position + length * _DART @ axes)


def segments_of(path: Doubles) -> Doubles:
    """Return the segments of a `path`, which is rows of points."""
    return np.repeat(path, 2, axis=0)[1:-1]


def field_of_view(position: Doubles, boresight: Doubles, sensor: Sensor, reach: float) -> Doubles:
    """Return the edges of a `sensor`'s view from a `position`, to a `reach` along `boresight`."""
    across = math.tan(sensor.field_of_view / 2)
    up = across * sensor.height / sensor.width
    directions = np.array(((1, up, -across), (1, up, across), (1, -up, across), (1, -up, -across)))
    corners = position + reach * directions @ axes_along(boresight)
    rays = np.array([(position, corner) for corner in corners]).reshape(-1, 3)
    return np.concatenate((rays, segments_of(corners[[0, 1, 2, 3, 0]])))


def ground(extent: Doubles, spacing: float) -> Doubles:
    """Return a level grid with a `spacing`, under all that lies between an `extent`'s corners."""
    least = np.floor(extent[0] / spacing) * spacing - spacing
    most = np.ceil(extent[1] / spacing) * spacing + spacing
    level = extent[0, 1]
    ends: list[tuple[float, float, float]] = []
    for x in np.arange(least[0], most[0] + spacing / 2, spacing):
        ends += ((x, level, least[2]), (x, level, most[2]))
    for z in np.arange(least[2], most[2] + spacing / 2, spacing):
        ends += ((least[0], level, z), (most[0], level, z))
    return np.array(ends)
