"""Compose one frame: background, bodies from far to near, then the sensor."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from evadebench_configs.flares import Sensor
from evadebench_proto.bench_pb2 import Body
from evadebench_scene import raster
from evadebench_scene.background import Background
from evadebench_scene.camera import Camera, as_array, level_axes
from evadebench_scene.radiometry import EXTINCTION, Doubles, Image, through_air
from evadebench_scene.sensor import Counts, FocalPlane, Pixels, blur, scatter
from evadebench_scene.shapes import Shape, shape_of

NEAREST = 3.0  # [m]; this also keeps a missile out of its own picture
GRAZING_EMISSIVITY = 0.7  # of a facet seen edge on; it is 1 seen square on

cv2.setNumThreads(1)  # Modules share cores, and frames are too small to gain from threads.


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


def _glows(bodies: list[Body], shape: Shape, camera: Camera, scale: float) -> Doubles:
    """Return the puffs of bodies of one kind, shape (bodies, puffs, 5), as Exposure.flares."""
    behind, radius, intensity = shape.puffs.T
    states = np.array(
        [
            (*as_array(body.position), *as_array(body.velocity), body.age, body.brightness)
            for body in bodies
        ]
    ).reshape(-1, 1, 8)
    speed = np.maximum(np.linalg.norm(states[..., 3:6], axis=2), 1e-9)
    if not len(shape.corners):  # A flare's trail reaches no farther than the flare has flown.
        intensity = intensity * states[..., 7] * (behind <= speed * states[..., 6])
    points = states[..., :3] - states[..., 3:6] * (scale * behind / speed)[..., None]
    projected = camera.project(points.reshape(-1, 3)).reshape(points.shape)
    depth = projected[..., 2]
    zoom = scale * camera.focal_length / np.maximum(depth, NEAREST)
    energy = intensity * zoom**2 * np.exp(-EXTINCTION * np.abs(depth)) * (depth > NEAREST)
    return np.stack((projected[..., 0], projected[..., 1], radius * zoom / 2, energy, depth), -1)


class Renderer:
    """Draws one run's frames. A frame depends on the seed and on the arguments alone."""

    def __init__(self, sensor: Sensor, seed: int) -> None:
        self._band = sensor.band
        self._background = Background(sensor.band, seed)
        self._plane = FocalPlane(sensor, seed)
        self._radiance = np.empty((sensor.height, sensor.width), np.float32)
        self._glare = np.empty_like(self._radiance)

    def _sight(self, body: Body, camera: Camera) -> Sighting | None:
        position, shape = as_array(body.position), shape_of(body.kind, self._band)
        x, y, depth = camera.project(position[None])[0].tolist()
        if depth < NEAREST:
            return None
        to_camera = level_axes(as_array(body.velocity), body.bank) @ camera.axes.T
        facing = np.abs(shape.normals @ to_camera[:, 0])
        emitted = shape.radiances * (GRAZING_EMISSIVITY + (1 - GRAZING_EMISSIVITY) * facing)
        zoom = camera.magnification * camera.focal_length / depth
        corners = (shape.corners.reshape(-1, 3) @ (to_camera * zoom)).reshape(-1, 3, 3)
        radiances = through_air(emitted, depth, self._band)
        puffs = _glows([body], shape, camera, camera.magnification)[0]
        return Sighting(body.kind, (x, y), depth, shape.radius * zoom, corners, radiances, puffs)

    def render(self, bodies: Iterable[Body], camera: Camera, tick: int = 0) -> Exposure:
        """Return what a camera with this renderer's sensor sees."""
        solids, burning, glows = [], [], [np.empty((0, 5))]
        for body in bodies:
            if body.kind == "flare":
                burning.append(body)
            elif sighting := self._sight(body, camera):
                solids.append(sighting)
                glows.append(sighting.puffs)
        flares = glows[0]
        if burning:
            trails = _glows(burning, shape_of("flare", self._band), camera, 1.0)
            flares = trails[trails[:, 0, 3] > 0, 0]
            glows.append(trails.reshape(-1, 5))

        size = (camera.width, camera.height)
        background = self._background.shade(camera)
        cv2.resize(background, size, dst=self._radiance)
        self._paint(solids, np.concatenate(glows))
        glare = scatter(flares[:, :4].copy(), background.shape, *size)
        cv2.resize(glare, size, dst=self._glare)
        counts = self._plane.digitise(self._radiance, self._glare, tick)
        pixels, black, white = self._plane.apply_gain(counts)
        return Exposure(
            counts, pixels, black, white, self._plane.responsivity, background, glare, solids, flares
        )

    def _paint(self, solids: list[Sighting], puffs: Doubles) -> None:
        image = self._radiance
        region = np.array((image.shape[1], image.shape[0], 0, 0), np.int64)
        faintest = 10 / self._plane.responsivity
        puffs = puffs[puffs[:, 3] > 0]
        for solid in sorted(solids, key=lambda solid: -solid.depth):
            behind = puffs[:, 4] > solid.depth
            raster.paint_puffs(image, region, puffs[behind, :4].copy(), faintest)
            raster.paint_mesh(
                image, region, solid.corners, solid.radiances, solid.centre, solid.radius
            )
            puffs = puffs[~behind]
        raster.paint_puffs(image, region, puffs[:, :4].copy(), faintest)
        blur(image, region)
