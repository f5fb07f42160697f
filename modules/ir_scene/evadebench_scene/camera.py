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


def as_array(vector: Vector) -> Doubles:
    """Return a message's vector as an array."""
    return np.array((vector.x, vector.y, vector.z))


@compiled
def level_axes(forward: Doubles, bank: float) -> Doubles:
    """Return the rows forward, up and right of a body that points one way and banks [rad]."""
    heading = math.atan2(-forward[2], forward[0])
    pitch = math.atan2(forward[1], math.hypot(forward[0], forward[2]))
    cos_h, sin_h = math.cos(heading), math.sin(heading)
    cos_p, sin_p = math.cos(pitch), math.sin(pitch)
    up, right = np.array((-sin_p * cos_h, cos_p, sin_p * sin_h)), np.array((sin_h, 0.0, cos_h))
    axes = np.empty((3, 3))
    axes[0] = cos_p * cos_h, sin_p, -cos_p * sin_h
    axes[1] = math.cos(bank) * up + math.sin(bank) * right
    axes[2] = math.cos(bank) * right - math.sin(bank) * up
    return axes


class Camera(NamedTuple):
    """A pose and a lens. Pixel coordinates run from the top left corner of the frame."""

    position: Doubles  # [m]
    axes: Doubles  # rows: forward, up, right
    focal_length: float  # [pixels]
    width: int
    height: int
    magnification: float  # of aircraft and missile, about their own centres

    @classmethod
    def looking(cls, position: Doubles, forward: Doubles, sensor: Sensor) -> Self:
        """Return a level camera with the sensor's own field of view."""
        focal_length = sensor.width / 2 / math.tan(sensor.field_of_view / 2)
        return cls(
            position, level_axes(forward, 0.0), focal_length, sensor.width, sensor.height, 1.0
        )

    @classmethod
    def of_missile(cls, world: WorldState, sensor: Sensor) -> Self:
        """Return the camera whose pictures the detector sees."""
        missile = next(body for body in world.bodies if body.kind == "missile")
        return cls.looking(as_array(missile.position), as_array(world.boresight), sensor)

    @classmethod
    def of_observer(cls, world: WorldState, sensor: Sensor) -> Self:
        """Return a camera beside and above the engagement that has every body in view.

        At true scale an aircraft would be far under a pixel, so bodies are drawn larger.
        """
        positions = np.array([as_array(body.position) for body in world.bodies])
        centre = (positions.min(axis=0) + positions.max(axis=0)) / 2
        radius = 1.3 * max(np.linalg.norm(positions - centre, axis=1).max(), 30.0)
        right = level_axes(positions[0] - positions[1], 0.0)[2]
        axes = level_axes(-right - (0.0, 0.25, 0.0), 0.0)
        position = centre - axes[0] * radius / math.sin(OBSERVER_HALF_ANGLE)
        focal_length = min(sensor.width, sensor.height) / 2 / math.tan(OBSERVER_HALF_ANGLE)
        magnification = max(1.0, 2 * radius * OBSERVER_MODEL_SHARE)
        return cls(position, axes, focal_length, sensor.width, sensor.height, magnification)
