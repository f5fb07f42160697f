"""Compose one frame: background, bodies from far to near, then the sensor."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from evadebench_configs.sensor import Sensor
from evadebench_proto.bench_pb2 import Body
from evadebench_scene import raster
from evadebench_scene.background import Background
from evadebench_scene.camera import Camera
from evadebench_scene.filters import blur, enlarge
from evadebench_scene.projection import NEAREST, project, project_mesh, project_puffs
from evadebench_scene.radiometry import Doubles, Image, through_air
from evadebench_scene.sensor import Counts, FocalPlane, Pixels, scatter
from evadebench_scene.shapes import shape_of

FLARE_RESTRAINT = 7  # An observer's flares grow less than its aircraft, or they would blind it.
FAINTEST_COUNTS = 10  # of a puff's edge; less is lost in the noise


@dataclass(frozen=True)
class Sighting:
    """One body as a camera sees it. Lengths are in pixels, but for the depth [m]."""

    kind: str
    centre: tuple[float, float]
    depth: float
    radius: float
    corners: Doubles  # (facets, 3, 3): depth, up and right from the centre
    radiances: Doubles  # (facets,) at the camera [W/m2/sr]
    puffs: Doubles  # as Exposure.flares


@dataclass(frozen=True)
class Exposure:
    """A frame, with the truth that labels need."""

    counts: Counts
    pixels: Pixels
    black: float  # [counts]
    white: float  # [counts]
    responsivity: float  # [counts for each W/m2/sr]
    background: Image  # coarse [W/m2/sr]
    glare: Image  # coarse [W/m2/sr]
    solids: list[Sighting]
    flares: Doubles  # rows of column, row, deviation [pixels], summed radiance and depth [m]


def _state(body: Body) -> tuple[float, ...]:
    position, velocity = body.position, body.velocity
    burn = (body.age, body.brightness) if body.kind == "flare" else (math.inf, 1.0)
    return position.x, position.y, position.z, velocity.x, velocity.y, velocity.z, *burn


class Renderer:
    """Draws one run's frames. A frame depends on the seed and on the arguments alone."""

    def __init__(self, sensor: Sensor, seed: int) -> None:
        self._band = sensor.band
        self._background = Background(sensor.band, seed)
        self._plane = FocalPlane(sensor, seed)
        self._radiance = np.empty((sensor.height, sensor.width), np.float32)

    def _sight(self, body: Body, camera: Camera) -> Sighting | None:
        lens, state = camera[:5], _state(body)
        x, y, depth = project(lens, *state[:3])
        if depth < NEAREST:
            return None
        shape, states = shape_of(body.kind, self._band), np.array([state])
        zoom = camera.magnification * camera.focal_length / depth
        corners, emissivities = project_mesh(
            camera.axes, states[0, 3:6], body.bank, zoom, shape.corners, shape.normals
        )
        radiances = through_air(shape.radiances * emissivities, depth, self._band)
        puffs = project_puffs(lens, states, shape.puffs, camera.magnification)[0]
        return Sighting(body.kind, (x, y), depth, shape.radius * zoom, corners, radiances, puffs)

    def render(self, bodies: Iterable[Body], camera: Camera, tick: int = 0) -> Exposure:
        """Return what a camera with this renderer's sensor sees."""
        solids, burning = [], []
        for body in bodies:
            if body.kind == "flare":
                burning.append(_state(body))
            elif sighting := self._sight(body, camera):
                solids.append(sighting)
        states = np.array(burning).reshape(-1, 8)
        scale = max(camera.magnification / FLARE_RESTRAINT, 1.0)
        trails = project_puffs(camera[:5], states, shape_of("flare", self._band).puffs, scale)
        flares = trails[trails[:, 0, 3] > 0, 0]

        plane, background = self._plane, self._background.shade(camera)
        enlarge(background, self._radiance)
        self._paint(solids, np.concatenate((trails.reshape(-1, 5), *(one.puffs for one in solids))))
        glare = scatter(flares, background.shape, camera.width, camera.height)
        counts = plane.digitise(self._radiance, glare, tick)
        pixels, black, white = plane.apply_gain(counts)
        return Exposure(
            counts, pixels, black, white, plane.responsivity, background, glare, solids, flares
        )

    def _paint(self, solids: list[Sighting], puffs: Doubles) -> None:
        image, behind = self._radiance, math.inf
        region = np.array((image.shape[1], image.shape[0], 0, 0), np.int64)
        faintest = FAINTEST_COUNTS / self._plane.responsivity
        for solid in sorted(solids, key=lambda solid: -solid.depth):
            raster.paint_puffs(image, region, puffs, (solid.depth, behind), faintest)
            raster.paint_mesh(
                image, region, solid.corners, solid.radiances, solid.centre, solid.radius
            )
            behind = solid.depth
        raster.paint_puffs(image, region, puffs, (0.0, behind), faintest)
        blur(image, region)
