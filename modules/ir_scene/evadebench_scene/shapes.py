"""Notional bodies: triangle meshes with temperatures, and puffs of hot gas behind them.

Body axes are forward, up and right, in metres from the centre.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from evadebench_scene.radiometry import Band, Doubles, band_radiance

SKIN_TEMPERATURE = 325.0  # [K]
FLARE_TEMPERATURE = 2000.0  # [K]
FLARE_RADIUS = 0.7  # [m]
TUBE_SIDES = 10

Point = tuple[float, float, float]
Facet = tuple[Point, Point, Point, float]  # three corners and a temperature [K]
Puff = tuple[float, float, float, float]  # distance behind [m], radius [m], [K], emissivity


@dataclass(frozen=True)
class Shape:
    """A body as one band sees it."""

    corners: Doubles  # (facets, 3, 3) [m]
    normals: Doubles  # (facets, 3)
    radiances: Doubles  # (facets,) [W/m2/sr]
    radius: float  # [m] of a sphere that holds the mesh
    puffs: Doubles  # rows of distance behind [m], radius [m] and intensity [W/sr]


def _tube(stations: Sequence[tuple[float, float, float]], rise: float = 0.0) -> Iterator[Facet]:
    """A body of revolution through stations of position, radius and temperature."""
    angles = np.linspace(0, 2 * math.pi, TUBE_SIDES + 1)
    for (front, fore, _), (back, aft, temperature) in pairwise(stations):
        for pair in pairwise(angles):
            a, b = ((front, rise + fore * math.cos(q), fore * math.sin(q)) for q in pair)
            c, d = ((back, rise + aft * math.cos(q), aft * math.sin(q)) for q in pair)
            if fore:
                yield a, b, c, temperature
            if aft:
                yield b, d, c, temperature


def _fins(
    root: tuple[float, float],
    tip: tuple[float, float],
    span: float,
    thickness: float,
    rolls: Sequence[float],
    temperature: float,
) -> Iterator[Facet]:
    """Fins with a diamond section, so that they show edge on. Roll 0 points up [degrees]."""
    for roll in rolls:
        out, across = math.cos(math.radians(roll)), math.sin(math.radians(roll))
        tips = [(along, span * out, span * across) for along in tip]
        for side in (-thickness / 2, thickness / 2):
            ridge = (sum(root) / 2, -side * across, side * out)
            yield (root[0], 0.0, 0.0), tips[0], ridge, temperature + 3
            yield tips[0], tips[1], ridge, temperature
            yield tips[1], (root[1], 0.0, 0.0), ridge, temperature - 2


def _aircraft() -> tuple[list[Facet], list[Puff]]:
    skin = SKIN_TEMPERATURE
    fuselage = [(7, 0, 0), (5, 0.5, skin + 6), (2, 0.85, skin), (-2, 0.95, skin + 4)]
    engine = [(-5, 0.85, skin + 14), (-6.3, 0.65, skin + 25), (-7, 0.45, 390)]
    nozzle = [(-6.4, 0.38, 450), (-6.2, 0, 540)]  # Recessed: it shows only from behind.
    facets = [
        *_tube([*fuselage, *engine, *nozzle]),
        *_tube([(4.8, 0, 0), (3.5, 0.5, skin - 14), (1, 0, skin - 10)], rise=0.6),
        *_fins((3, -3.4), (-2.2, -3.4), 5.0, 0.7, (-92, 92), skin - 3),
        *_fins((-3.8, -6.2), (-6, -6.8), 2.7, 0.3, (-100, 100), skin),
        *_fins((-2.5, -6.2), (-5.8, -6.8), 3.2, 0.45, (0,), skin),
    ]
    plume = [(7.3 + 0.7 * k, 0.6 + 0.07 * k, 600 - 18 * k, 0.007) for k in range(10)]
    return facets, list(plume)


def _missile() -> tuple[list[Facet], list[Puff]]:
    facets = [
        *_tube([(2, 0, 0), (1.4, 0.18, 370), (-1.6, 0.18, 345), (-2, 0.16, 400), (-1.9, 0, 700)]),
        *_fins((-1, -1.9), (-1.6, -1.9), 0.6, 0.08, (45, 135, 225, 315), 350),
    ]
    plume = [(2.2 + 0.35 * k, 0.25 + 0.03 * k, 900 - 40 * k, 0.012) for k in range(12)]
    return facets, list(plume)


def _flare() -> tuple[list[Facet], list[Puff]]:
    trail = [(2 + 1.6 * k, 1.6 + 0.05 * k, 900 - 25 * k, 0.004) for k in range(16)]
    return [], [(0, FLARE_RADIUS, FLARE_TEMPERATURE, 1), *trail]


_BUILDERS = {"aircraft": _aircraft, "flare": _flare, "missile": _missile}
KINDS = tuple(_BUILDERS)


@lru_cache(maxsize=32)
def shape_of(kind: str, band: Band) -> Shape:
    """Return a body's mesh and puffs, with their radiance in a band."""
    facets, puffs = _BUILDERS[kind]()
    corners = np.array([facet[:3] for facet in facets], float).reshape(-1, 3, 3)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    glows = [
        (behind, radius, emissivity * band_radiance(kelvin, band) * math.pi * radius**2)
        for behind, radius, kelvin, emissivity in puffs
    ]
    return Shape(
        corners,
        normals / np.linalg.norm(normals, axis=1, keepdims=True),
        np.array([band_radiance(facet[3], band) for facet in facets]),
        float(np.linalg.norm(corners, axis=2).max(initial=0.0)),
        np.array(glows),
    )
