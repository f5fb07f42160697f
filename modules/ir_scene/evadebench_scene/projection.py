"""From bodies in the world to meshes and puffs in a camera's frame.

A body is small beside its range, so all of it is scaled by the depth of its centre.
"""

import math

import numpy as np

from evadebench_configs.support.compiled import compiled
from evadebench_scene.camera import level_axes
from evadebench_scene.radiometry import EXTINCTION, Doubles

NEAREST = 3.0  # [m]; this also keeps a missile out of its own picture
GRAZING_EMISSIVITY = 0.7  # of a facet seen edge on; it is 1 seen square on

Lens = tuple[Doubles, Doubles, float, int, int]  # a camera's first five fields


@compiled
def _turn(axes: Doubles, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z,
        axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z,
        axes[2, 0] * x + axes[2, 1] * y + axes[2, 2] * z,
    )


@compiled
def project(lens: Lens, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Return a point's column, row [pixels] and depth [m]. The first two need a positive depth."""
    position, axes, focal_length, width, height = lens
    depth, up, right = _turn(axes, x - position[0], y - position[1], z - position[2])
    zoom = focal_length / max(depth, NEAREST)
    return width / 2 + right * zoom, height / 2 - up * zoom, depth


@compiled
def project_puffs(lens: Lens, states: Doubles, puffs: Doubles, scale: float) -> Doubles:
    """Return column, row, deviation [pixels], summed radiance and depth [m], by body and puff.

    A state is position, velocity, age and brightness. A trail is no longer than the way flown.
    """
    seen = np.empty((len(states), len(puffs), 5))
    for body, (x, y, z, u, v, w, age, brightness) in enumerate(states):
        speed = max(math.sqrt(u * u + v * v + w * w), 1e-9)
        for puff, (behind, radius, intensity) in enumerate(puffs):
            lag = scale * behind / speed
            column, row, depth = project(lens, x - u * lag, y - v * lag, z - w * lag)
            zoom, energy = scale * lens[2] / max(depth, NEAREST), 0.0
            if depth > NEAREST and behind <= speed * age:
                energy = brightness * intensity * zoom**2 * math.exp(-EXTINCTION * depth)
            seen[body, puff] = column, row, radius * zoom / 2, energy, depth
    return seen


@compiled
def project_mesh(
    axes: Doubles, velocity: Doubles, bank: float, zoom: float, corners: Doubles, normals: Doubles
) -> tuple[Doubles, Doubles]:
    """Return a mesh's corners as depth, up and right [pixels], and each facet's emissivity."""
    to_camera = np.empty((3, 3))
    for column, (x, y, z) in enumerate(level_axes(velocity, bank)):
        to_camera[0, column], to_camera[1, column], to_camera[2, column] = _turn(axes, x, y, z)
    turned, emissivities = np.empty_like(corners), np.empty(len(corners))
    for facet in range(len(corners)):
        facing = abs(_turn(to_camera, normals[facet, 0], normals[facet, 1], normals[facet, 2])[0])
        emissivities[facet] = GRAZING_EMISSIVITY + (1 - GRAZING_EMISSIVITY) * facing
        for corner in range(3):
            x, y, z = (
                corners[facet, corner, 0],
                corners[facet, corner, 1],
                corners[facet, corner, 2],
            )
            turned[facet, corner] = _turn(to_camera, zoom * x, zoom * y, zoom * z)
    return turned, emissivities
