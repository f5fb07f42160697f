"""From bodies in the world to meshes and puffs in a camera's frame.

A body is small beside its range, so all of it is scaled by the depth of its centre.
"""

import math

import numpy as np

from evadebench_configs.support.compiled import compiled
from evadebench_scene.camera import Lens, level_axes
from evadebench_scene.radiometry import EXTINCTION, Doubles

NEAREST = 3.0  # [m]; this also keeps a missile out of its own picture
GRAZING_EMISSIVITY = 0.7  # of a facet seen edge on; it is 1 seen square on

# A projected puff is a row of these numbers.
COLUMN = 0  # [pixels] of its centre
ROW = 1  # [pixels] of its centre
DEVIATION = 2  # [pixels] of its Gaussian glow
ENERGY = 3  # [W/m2/sr] its radiance, summed over all pixels
DEPTH = 4  # [m] along the camera's axis
PUFF_SIZE = 5

Triple = tuple[float, float, float]


@compiled
def _turn(axes: Doubles, x: float, y: float, z: float) -> Triple:
    """Return a vector's parts along each of three axes."""
    return (
        axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z,
        axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z,
        axes[2, 0] * x + axes[2, 1] * y + axes[2, 2] * z,
    )


@compiled
def project(lens: Lens, x: float, y: float, z: float) -> Triple:
    """Return a point's column, row [pixels] and depth [m]. The first two need a positive depth.

    Args:
        lens: A camera's.
        x: The point's north [m].
        y: Its altitude [m].
        z: Its east [m].
    """
    position, axes, focal_length, width, height = lens
    depth, up, right = _turn(axes, x - position[0], y - position[1], z - position[2])
    zoom = focal_length / max(depth, NEAREST)
    return width / 2 + right * zoom, height / 2 - up * zoom, depth


@compiled
def project_puffs(lens: Lens, states: Doubles, puffs: Doubles, scale: float) -> Doubles:
    """Return a projected puff for each body and each of its puffs: (bodies, puffs, PUFF_SIZE).

    Args:
        lens: A camera's.
        states: A row for each body: position [m], velocity [m/s], age [s] and brightness (0 to 1).
            A trail is no longer than the way that its body has flown.
        puffs: The bodies' `Shape.puffs`.
        scale: How many times larger than life to draw them.
    """
    _, _, focal_length, _, _ = lens
    seen = np.empty((len(states), len(puffs), PUFF_SIZE))
    for body, (x, y, z, u, v, w, age, brightness) in enumerate(states):
        speed = max(math.sqrt(u * u + v * v + w * w), 1e-9)
        for puff, (behind, radius, intensity) in enumerate(puffs):
            lag = scale * behind / speed  # [s]
            column, row, depth = project(lens, x - u * lag, y - v * lag, z - w * lag)
            zoom = scale * focal_length / max(depth, NEAREST)  # [pixels/m]
            energy = 0.0
            if depth > NEAREST and behind <= speed * age:
                energy = brightness * intensity * zoom**2 * math.exp(-EXTINCTION * depth)
            seen[body, puff, COLUMN] = column
            seen[body, puff, ROW] = row
            seen[body, puff, DEVIATION] = radius * zoom / 2
            seen[body, puff, ENERGY] = energy
            seen[body, puff, DEPTH] = depth
    return seen


@compiled
def project_mesh(
    axes: Doubles, velocity: Doubles, bank: float, zoom: float, corners: Doubles, normals: Doubles
) -> tuple[Doubles, Doubles]:
    """Return a mesh's corners as depth, up and right [pixels], and each facet's emissivity.

    Args:
        axes: The camera's.
        velocity: Of the body, which points along it [m/s].
        bank: Of the body, to its right [rad].
        zoom: At the body's centre [pixels/m].
        corners: The body's `Shape.corners`.
        normals: Its `Shape.normals`.
    """
    to_camera = np.empty((3, 3))
    for column, (x, y, z) in enumerate(level_axes(velocity, bank)):
        to_camera[:, column] = _turn(axes, x, y, z)
    turned = np.empty_like(corners)
    emissivities = np.empty(len(corners))
    for facet in range(len(corners)):
        facing, _, _ = _turn(to_camera, normals[facet, 0], normals[facet, 1], normals[facet, 2])
        emissivities[facet] = GRAZING_EMISSIVITY + (1 - GRAZING_EMISSIVITY) * abs(facing)
        for corner in range(3):
            forward = zoom * corners[facet, corner, 0]
            up = zoom * corners[facet, corner, 1]
            right = zoom * corners[facet, corner, 2]
            turned[facet, corner] = _turn(to_camera, forward, up, right)
    return turned, emissivities
