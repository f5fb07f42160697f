"""Pinhole cameras: the missile's, and an observer's that shows the whole engagement."""

import math
from typing import NamedTuple, Self

import numpy as np

from evadebench_configs.sensor import Sensor
from evadebench_configs.support.compiled import compiled
from evadebench_proto.bench_pb2 import Vector, WorldState
from evadebench_scene.radiometry import Doubles

OBSERVER_HALF_ANGLE = 0.3  # [rad] across the frame's shorter side
OBSERVER_MODEL_SHARE = 0.011  # of the frame's shorter side, for each metre of a body

# The rows of a body's axes.
FORWARD = 0
UP = 1
RIGHT = 2

Lens = tuple[Doubles, Doubles, float, int, int]  # what `Camera.lens` gives


def as_array(vector: Vector) -> Doubles:
    """Return a message's `vector` as an array."""
    return np.array((vector.x, vector.y, vector.z))


@compiled
def level_axes(forward: Doubles, bank: float) -> Doubles:
    """Return a body's axes: a row each for the unit vectors forward, up and right.

    Args:
        forward: Where it points, as a vector of any length.
        bank: How far it has rolled to its right [rad].
    """
    heading = math.atan2(-forward[2], forward[0])
    pitch = math.atan2(forward[1], math.hypot(forward[0], forward[2]))
    cos_heading = math.cos(heading)
    sin_heading = math.sin(heading)
    cos_pitch = math.cos(pitch)
    sin_pitch = math.sin(pitch)
    up = np.array((-sin_pitch * cos_heading, cos_pitch, sin_pitch * sin_heading))
    right = np.array((sin_heading, 0.0, cos_heading))
    axes = np.empty((3, 3))
    axes[FORWARD] = (cos_pitch * cos_heading, sin_pitch, -cos_pitch * sin_heading)
    axes[UP] = math.cos(bank) * up + math.sin(bank) * right
    axes[RIGHT] = math.cos(bank) * right - math.sin(bank) * up
    return axes


class Camera(NamedTuple):
    """A pose and a lens. Pixel coordinates run from the top left corner of the frame."""

    position: Doubles  # [m]
    axes: Doubles  # rows: forward, up, right
    focal_length: float  # [pixels]
    width: int  # [pixels]
    height: int  # [pixels]
    magnification: float  # of aircraft and missile, about their own centres

    @property
    def lens(self) -> Lens:
        """What projecting a point needs, as a plain tuple, which compiled code takes fastest."""
        return self.position, self.axes, self.focal_length, self.width, self.height

    @classmethod
    def looking(cls, position: Doubles, forward: Doubles, sensor: Sensor) -> Self:
        """Return a level camera.

        Args:
            position: North, up and east [m].
            forward: Where it looks, as a vector of any length.
            sensor: Gives its size and its field of view.
        """
        focal_length = sensor.width / 2 / math.tan(sensor.field_of_view / 2)
        axes = level_axes(forward, 0.0)
        return cls(position, axes, focal_length, sensor.width, sensor.height, magnification=1.0)

    @classmethod
    def of_missile(cls, world: WorldState, sensor: Sensor) -> Self:
        """Return the `sensor` of a `world`'s missile, whose pictures the detector sees."""
        missile = next(body for body in world.bodies if body.kind == "missile")
        return cls.looking(as_array(missile.position), as_array(world.boresight), sensor)

    @classmethod
    def of_observer(cls, world: WorldState, sensor: Sensor) -> Self:
        """Return a camera of a `sensor`'s size that sees a whole `world` from beside and above.

        At true scale an aircraft would be far under a pixel, so bodies are drawn larger.
        """
        positions = np.array([as_array(body.position) for body in world.bodies])
        centre = (positions.min(axis=0) + positions.max(axis=0)) / 2
        radius = 1.3 * max(np.linalg.norm(positions - centre, axis=1).max(), 30.0)
        line_of_sight = positions[0] - positions[1]  # from the missile to the aircraft
        right = level_axes(line_of_sight, 0.0)[RIGHT]
        axes = level_axes(-right - (0.0, 0.25, 0.0), 0.0)
        position = centre - axes[FORWARD] * radius / math.sin(OBSERVER_HALF_ANGLE)
        focal_length = min(sensor.width, sensor.height) / 2 / math.tan(OBSERVER_HALF_ANGLE)
        magnification = max(1.0, 2 * radius * OBSERVER_MODEL_SHARE)
        return cls(position, axes, focal_length, sensor.width, sensor.height, magnification)
