"""Compose one frame: background, bodies from far to near, then the sensor."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from evadebench_configs.sensor import Sensor
from evadebench_proto.bench_pb2 import Body
from evadebench_scene import raster
from evadebench_scene.background import Background
from evadebench_scene.camera import Camera, as_array
from evadebench_scene.filters import blur, enlarge
from evadebench_scene.projection import (
    ENERGY,
    NEAREST,
    PUFF_SIZE,
    project,
    project_mesh,
    project_puffs,
)
from evadebench_scene.radiometry import Doubles, Image, through_air
from evadebench_scene.sensor import Counts, FocalPlane, Pixels, scatter
from evadebench_scene.shapes import shape_of

FLARE_RESTRAINT = 7  # An observer's flares grow less than its aircraft, or they would blind it.
FAINTEST_COUNTS = 10  # of a puff's edge; less is lost in the noise


@dataclass(frozen=True)
class Sighting:
    """One body as a camera sees it. Lengths are in pixels, but for the depth [m]."""

    kind: str
    centre: tuple[float, float]  # column and row
    depth: float
    radius: float  # of a circle that holds its mesh
    corners: Doubles  # (facets, 3, 3): depth, up and right from the centre
    radiances: Doubles  # (facets,) at the camera [W/m2/sr]
    puffs: Doubles  # rows, as `project_puffs` gives them


@dataclass(frozen=True)
class Exposure:
    """A frame, with the truth that labels need."""

    counts: Counts  # 16 bits, before the gain
    pixels: Pixels  # 8 bits, after it
    black: float  # [counts]
    white: float  # [counts]
    responsivity: float  # [counts for each W/m2/sr]
    background: Image  # coarse [W/m2/sr]
    glare: Image  # coarse [W/m2/sr]
    solids: list[Sighting]  # aircraft and missiles
    flares: Doubles  # the head of each one that shows, as a row that `project_puffs` gives


def _states(bodies: list[Body]) -> Doubles:
    """Return a row for each body, as `project_puffs` takes them."""
    states = np.empty((len(bodies), 8))
    for index, body in enumerate(bodies):
        position = body.position
        velocity = body.velocity
        motion = (position.x, position.y, position.z, velocity.x, velocity.y, velocity.z)
        if body.kind == "flare":
            states[index] = (*motion, body.age, body.brightness)
        else:  # An engine has always burnt, at full brightness.
            states[index] = (*motion, math.inf, 1.0)
    return states


class Renderer:
    """Draws one run's frames. A frame depends on the seed and on the arguments alone."""

    def __init__(self, sensor: Sensor, seed: int) -> None:
        """Prepare to draw for a `sensor`, with the weather and the noise of a run's `seed`."""
        self._band = sensor.band
        self._background = Background(sensor.band, seed)
        self._plane = FocalPlane(sensor, seed)
        self._radiance = np.empty((sensor.height, sensor.width), np.float32)

    def render(self, bodies: Iterable[Body], camera: Camera, tick: int = 0) -> Exposure:
        """Return one frame.

        Args:
            bodies: Aircraft, missiles and flares, in any order.
            camera: Its size must be that of this renderer's sensor.
            tick: Chooses the frame's noise.
        """
        solids = []
        flares = []
        for body in bodies:
            if body.kind == "flare":
                flares.append(body)
                continue
            solid = self._sight(body, camera)
            if solid is not None:
                solids.append(solid)
        trails = self._project_flares(flares, camera)
        heads = trails[:, 0]
        heads = heads[heads[:, ENERGY] > 0]
        plumes = [solid.puffs for solid in solids]

        background = self._background.shade(camera)
        enlarge(background, self._radiance)
        self._paint(solids, np.concatenate((trails.reshape(-1, PUFF_SIZE), *plumes)))
        glare = scatter(heads, background.shape, camera.width, camera.height)
        counts = self._plane.digitise(self._radiance, glare, tick)
        pixels, black, white = self._plane.apply_gain(counts)
        responsivity = self._plane.responsivity
        return Exposure(
            counts, pixels, black, white, responsivity, background, glare, solids, heads
        )

    def _sight(self, body: Body, camera: Camera) -> Sighting | None:
        """Return a solid body as a camera sees it, or None if it is not in front."""
        position = body.position
        column, row, depth = project(camera.lens, position.x, position.y, position.z)
        if depth < NEAREST:
            return None
        shape = shape_of(body.kind, self._band)
        zoom = camera.magnification * camera.focal_length / depth  # [pixels/m]
        corners, emissivities = project_mesh(
            camera.axes, as_array(body.velocity), body.bank, zoom, shape.corners, shape.normals
        )
        radiances = through_air(shape.radiances * emissivities, depth, self._band)
        puffs = project_puffs(camera.lens, _states([body]), shape.puffs, camera.magnification)[0]
        radius = shape.radius * zoom
        return Sighting(body.kind, (column, row), depth, radius, corners, radiances, puffs)

    def _project_flares(self, flares: list[Body], camera: Camera) -> Doubles:
        """Return the projected puffs of each flare: its head, and then its trail."""
        scale = max(camera.magnification / FLARE_RESTRAINT, 1.0)
        puffs = shape_of("flare", self._band).puffs
        return project_puffs(camera.lens, _states(flares), puffs, scale)

    def _paint(self, solids: list[Sighting], puffs: Doubles) -> None:
        """Paint from far to near, so that each solid hides the puffs behind it; and then blur."""
        image = self._radiance
        region = raster.empty_region(image)
        faintest = FAINTEST_COUNTS / self._plane.responsivity
        painted_to = math.inf  # [m]; all that is deeper is done
        for solid in sorted(solids, key=lambda solid: -solid.depth):
            raster.paint_puffs(image, region, puffs, (solid.depth, painted_to), faintest)
            raster.paint_mesh(
                image, region, solid.corners, solid.radiances, solid.centre, solid.radius
            )
            painted_to = solid.depth
        raster.paint_puffs(image, region, puffs, (0.0, painted_to), faintest)
        blur(image, region)
