"""Notional bodies: triangle meshes with temperatures, and puffs of hot gas behind them.

Body axes are forward, up and right, in metres from the centre.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evadebench_scene.radiometry import Band, Doubles, band_radiance

SKIN_TEMPERATURE = 325.0  # [K]
FLARE_TEMPERATURE = 2000.0  # [K]
FLARE_RADIUS = 0.7  # [m]
TUBE_SIDES = 10

Point = tuple[float, float, float]
# A tube's section: how far forward [m], its radius [m], and the temperature ahead of it [K].
Station = tuple[float, float, float]


class Facet(NamedTuple):
    """A triangle of a mesh."""

    corners: tuple[Point, Point, Point]  # [m]
    temperature: float  # [K]


class Puff(NamedTuple):
    """A ball of hot gas."""

    behind: float  # [m] the body's centre
    radius: float  # [m]
    temperature: float  # [K]
    emissivity: float


@dataclass(frozen=True)
class Shape:
    """A body as one band sees it."""

    corners: Doubles  # (facets, 3, 3) [m]
    normals: Doubles  # (facets, 3)
    radiances: Doubles  # (facets,) [W/m2/sr]
    radius: float  # [m] of a sphere that holds the mesh
    puffs: Doubles  # rows of distance behind [m], radius [m] and intensity [W/sr]


def _rim(along: float, radius: float, angle: float, rise: float) -> Point:
    return along, rise + radius * math.cos(angle), radius * math.sin(angle)


def _tube(stations: Sequence[Station], rise: float = 0.0) -> Iterator[Facet]:
    """Yield a body of revolution, nose first, whose axis is `rise` [m] above the centre."""
    angles = np.linspace(0, 2 * math.pi, TUBE_SIDES + 1)
    for (front, front_radius, _), (back, back_radius, temperature) in pairwise(stations):
        for angle, next_angle in pairwise(angles):
            front_first = _rim(front, front_radius, angle, rise)
            front_next = _rim(front, front_radius, next_angle, rise)
            back_first = _rim(back, back_radius, angle, rise)
            back_next = _rim(back, back_radius, next_angle, rise)
            if front_radius > 0:
                yield Facet((front_first, front_next, back_first), temperature)
            if back_radius > 0:
                yield Facet((front_next, back_next, back_first), temperature)


def _fins(
    root: tuple[float, float],
    tip: tuple[float, float],
    span: float,
    thickness: float,
    rolls: Sequence[float],
    temperature: float,
) -> Iterator[Facet]:
    """Yield fins with a diamond section, so that they show edge on.

    Args:
        root: How far forward the leading and the trailing edge meet the axis [m].
        tip: How far forward they end [m].
        span: From the axis to the tip [m].
        thickness: At the root [m].
        rolls: Where each fin points, from straight up toward the right [degrees].
        temperature: Of the middle of a fin [K]. Its leading edge is a little warmer.
    """
    root_front = (root[0], 0.0, 0.0)
    root_back = (root[1], 0.0, 0.0)
    for roll in rolls:
        up = math.cos(math.radians(roll))
        right = math.sin(math.radians(roll))
        tip_front = (tip[0], span * up, span * right)
        tip_back = (tip[1], span * up, span * right)
        for side in (-thickness / 2, thickness / 2):
            ridge = (sum(root) / 2, -side * right, side * up)
            yield Facet((root_front, tip_front, ridge), temperature + 3)
            yield Facet((tip_front, tip_back, ridge), temperature)
            yield Facet((tip_back, root_back, ridge), temperature - 2)


def _aircraft() -> tuple[list[Facet], list[Puff]]:
    skin = SKIN_TEMPERATURE
    fuselage = [(7, 0, 0), (5, 0.5, skin + 6), (2, 0.85, skin), (-2, 0.95, skin + 4)]
    engine = [(-5, 0.85, skin + 14), (-6.3, 0.65, skin + 25), (-7, 0.45, 390)]
    nozzle = [(-6.4, 0.38, 450), (-6.2, 0, 540)]  # Recessed: it shows only from behind.
    hull = _tube([*fuselage, *engine, *nozzle])
    canopy = _tube([(4.8, 0, 0), (3.5, 0.5, skin - 14), (1, 0, skin - 10)], rise=0.6)
    wings = _fins((3, -3.4), (-2.2, -3.4), 5.0, 0.7, rolls=(-92, 92), temperature=skin - 3)
    tailplane = _fins((-3.8, -6.2), (-6, -6.8), 2.7, 0.3, rolls=(-100, 100), temperature=skin)
    fin = _fins((-2.5, -6.2), (-5.8, -6.8), 3.2, 0.45, rolls=(0,), temperature=skin)
    plume = [Puff(7.3 + 0.7 * k, 0.6 + 0.07 * k, 600 - 18 * k, 0.007) for k in range(10)]
    return [*hull, *canopy, *wings, *tailplane, *fin], plume


def _missile() -> tuple[list[Facet], list[Puff]]:
    hull = _tube([(2, 0, 0), (1.4, 0.18, 370), (-1.6, 0.18, 345), (-2, 0.16, 400), (-1.9, 0, 700)])
    fins = _fins((-1, -1.9), (-1.6, -1.9), 0.6, 0.08, rolls=(45, 135, 225, 315), temperature=350)
    plume = [Puff(2.2 + 0.35 * k, 0.25 + 0.03 * k, 900 - 40 * k, 0.012) for k in range(12)]
    return [*hull, *fins], plume


def _flare() -> tuple[list[Facet], list[Puff]]:
    head = Puff(behind=0, radius=FLARE_RADIUS, temperature=FLARE_TEMPERATURE, emissivity=1)
    trail = [Puff(2 + 1.6 * k, 1.6 + 0.05 * k, 900 - 25 * k, 0.004) for k in range(16)]
    return [], [head, *trail]


_BUILDERS = {"aircraft": _aircraft, "flare": _flare, "missile": _missile}
KINDS = tuple(_BUILDERS)


@lru_cache(maxsize=32)
def shape_of(kind: str, band: Band) -> Shape:
    """Return the mesh and puffs of a `kind` of body, with their radiance in a `band` [um]."""
    facets, puffs = _BUILDERS[kind]()
    corners = np.array([facet.corners for facet in facets], float).reshape(-1, 3, 3)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    glows = []
    for puff in puffs:
        radiance = puff.emissivity * band_radiance(puff.temperature, band)
        intensity = radiance * math.pi * puff.radius**2
        glows.append((puff.behind, puff.radius, intensity))
    return Shape(
        corners=corners,
        normals=normals / np.linalg.norm(normals, axis=1, keepdims=True),
        radiances=np.array([band_radiance(facet.temperature, band) for facet in facets]),
        radius=float(np.linalg.norm(corners, axis=2).max(initial=0.0)),
        puffs=np.array(glows),
    )
