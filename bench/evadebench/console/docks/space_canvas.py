"""The run in three dimensions, with pyqtgraph's OpenGL items."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyqtgraph as pg
import pyqtgraph.opengl as gl
from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from evadebench.console import theme
from evadebench.console.docks import space_shapes as shapes
from evadebench.console.docks.tracks import PURSUER, extent_of
from evadebench.console.docks.view import Scene
from evadebench.console.timeline import round_step
from evadebench.core.trace import Doubles, Trace
from evadebench_decision.tracks import axis_names, positions_of

GRID_CELLS = 10  # at most, along the run's longest side
BODY_SHARE = 0.045  # a body's drawn length, as a share of the camera's distance
FOLLOWING_SHARE = 0.12  # the camera's distance from a body, as a share of that from the whole run
FLATTEST = 0.25  # a stretched run's height is up to this share of its length
_SCREEN_AXES = (2, 0, 1)  # OpenGL's z is up, and ours is y.
_GRID_COLOUR = "#2e3740"
_SIGHT_COLOUR = "#8d969f"

Lines = tuple[Doubles, str]  # the ends of segments, and their colour


def _colour_rows(count: int, colour: str) -> Doubles:
    return np.tile(pg.glColor(colour), (count, 1))


def _stretch_for(trace: Trace, extent: Doubles) -> float:
    """Return how much a flat run's height is magnified. A field of view keeps its true shape."""
    length, height, width = np.ptp(extent, axis=0)
    if trace.scenario.camera or height == 0:
        return 1.0
    room = FLATTEST * max(length, width) / height
    return float(10 ** math.floor(math.log10(max(room, 1))))


class SpaceCanvas(gl.GLViewWidget):  # type: ignore[misc]
    """A drag orbits, and the wheel zooms. All lines are one item, and so are all bodies.

    Attributes:
        lines: The ground, the trails and the field of view.
        bodies: A dart for each body of a kind that is not numbered.
        sparks: A dot for each of the others.
        scale_in_words: The grid's spacing, and any stretch.
    """

    def __init__(self) -> None:
        super().__init__()
        # In a window of its own. Otherwise OpenGL would paint the whole console, which without a
        # graphics card takes three times as long as all the drawing.
        self.setAttribute(Qt.WidgetAttribute.WA_DontCreateNativeAncestors)
        self.setAttribute(Qt.WidgetAttribute.WA_NativeWindow)
        self.setBackgroundColor(theme.BACKGROUND)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(100, 80)
        self.lines = gl.GLLinePlotItem(mode="lines", glOptions="opaque")
        self.bodies = gl.GLMeshItem(smooth=False, computeNormals=False)
        self.sparks = gl.GLScatterPlotItem(size=9, glOptions="translucent")
        self._names = {axis: gl.GLTextItem(color=theme.INK) for axis in (0, 2)}
        for item in (self.lines, self.bodies, self.sparks, *self._names.values()):
            self.addItem(item)
        self.scale_in_words = ""
        self._shown: tuple[Scene, str] | None = None
        self.reset_camera()

    def reset_camera(self) -> None:
        """Look from the side of the run and a little above, at its first distance."""
        self._zoom = 1.0
        self._is_aimed = False

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Zoom. The distance itself follows the size of the run."""
        self._zoom *= 0.999 ** event.angleDelta().y()
        if self._shown:
            self.draw(*self._shown)

    def _on_screen(self, points: Doubles) -> Doubles:
        """Return OpenGL's coordinates. Its numbers are short, so they count from the middle."""
        stretched: Doubles = (points - self._middle) * (1, self._stretch, 1)
        return stretched[..., _SCREEN_AXES]

    def draw(self, scene: Scene, followed: str) -> None:
        """Show a `scene`, centred on any kind of body that is `followed`."""
        self._shown = (scene, followed)
        extent = extent_of((scene.trace, scene.overlay_trace))
        self._middle = extent.mean(axis=0)
        self._stretch = _stretch_for(scene.trace, extent)
        size = max(float(np.linalg.norm(np.ptp(self._on_screen(extent), axis=0))), 1.0)
        self._aim(scene, followed, size)
        spacing = round_step(max(np.ptp(extent, axis=0).max(), 1.0) / GRID_CELLS)
        grid = shapes.ground(extent, spacing)
        lines = [(grid, _GRID_COLOUR), *self._trails(scene), *self._sight(scene)]
        self.lines.setData(
            pos=self._on_screen(np.concatenate([ends for ends, _ in lines])),
            color=np.concatenate([_colour_rows(len(ends), colour) for ends, colour in lines]),
            width=theme.line_width(),
        )
        self._draw_bodies(scene)
        names = axis_names(scene.trace.layout)
        self._draw_names(names, extent, spacing)
        self.scale_in_words = f"Grid of {spacing:g} m"
        if self._stretch > 1:
            self.scale_in_words += f", {names[1]} stretched {self._stretch:g}x"

    def _aim(self, scene: Scene, followed: str, size: float) -> None:
        bodies = scene.tick.world.bodies
        if not self._is_aimed:
            self._is_aimed = True
            starts = self._on_screen(np.array([track.rows[0, 1:] for track in scene.trace.bodies]))
            east, north, _ = starts[0] - starts[min(PURSUER, len(starts) - 1)]
            heading = math.degrees(math.atan2(north, east))  # of the pursuer, toward its quarry
            if not followed and east + north < 0:
                heading += 180  # The axes then rise to the right, as in the flat tracks.
            self.setCameraPosition(elevation=25, azimuth=heading - (160 if followed else 110))
        centre = np.zeros(3)
        distance = size * max(1.05, 0.55 * self.width() / max(self.height(), 1))
        chosen = [body for body in bodies if body.kind == followed]
        if chosen:
            centre = self._on_screen(positions_of(chosen))[0]
            distance *= FOLLOWING_SHARE
        self.setCameraPosition(pos=pg.Vector(*centre), distance=self._zoom * distance)

    @staticmethod
    def _trails(scene: Scene) -> Iterator[Lines]:
        for track in scene.trace.bodies:
            path = track.positions(scene.time)
            yield shapes.segments_of(path), theme.colour_of(track.kind.colour)
        for track in scene.overlay_trace.bodies if scene.overlay_trace else ():
            colour = theme.colour_of(track.kind.colour, in_overlay=True)
            yield shapes.segments_of(track.positions()), colour

    @staticmethod
    def _sight(scene: Scene) -> Iterator[Lines]:
        """Yield the camera's field of view, as far as what its owner pursues."""
        world = scene.tick.world
        camera = scene.trace.scenario.camera
        if camera and len(world.bodies) > PURSUER:
            quarry, pursuer = positions_of(world.bodies[: PURSUER + 1])
            boresight = np.array((world.boresight.x, world.boresight.y, world.boresight.z))
            reach = math.dist(quarry, pursuer)
            yield shapes.field_of_view(pursuer, boresight, camera, reach), _SIGHT_COLOUR

    def _draw_bodies(self, scene: Scene) -> None:
        length = BODY_SHARE * self.opts["distance"]
        darts: list[Lines] = []
        sparks: list[Lines] = []
        bodies = scene.tick.world.bodies
        for body, position in zip(bodies, positions_of(bodies), strict=True):
            kind = scene.trace.engagement.body(body.kind)
            colour = theme.colour_of(kind.colour)
            centre = self._on_screen(position)
            if kind.is_numbered:
                sparks.append((centre[np.newaxis], colour))
                continue
            velocity = np.array((body.velocity.x, self._stretch * body.velocity.y, body.velocity.z))
            axes = shapes.axes_along(velocity, body.bank)[:, _SCREEN_AXES]
            darts.append((shapes.dart(centre, axes, length), colour))
        self.bodies.setVisible(bool(darts))
        self.sparks.setVisible(bool(sparks))
        if darts:
            corners, colours = _joined(darts)
            self.bodies.setMeshData(
                vertexes=corners.reshape(-1, 3, 3), vertexColors=colours.reshape(-1, 3, 4)
            )
        if sparks:
            centres, colours = _joined(sparks)
            self.sparks.setData(pos=centres, color=colours)

    def _draw_names(self, names: list[str], extent: Doubles, spacing: float) -> None:
        """Name each level axis on the ground, on the side toward which it rises."""
        for axis, item in self._names.items():
            place = extent.mean(axis=0)
            place[1] = extent[0, 1]
            place[axis] = extent[1, axis] + spacing / 3
            text = names[axis] if extent[0, axis] != extent[1, axis] else ""
            item.setData(pos=self._on_screen(place), text=text, font=QApplication.font())


def _joined(parts: list[Lines]) -> tuple[Any, Any]:
    """Return the points of some parts as one array, and a row of colour for each."""
    colours = [_colour_rows(len(points), colour) for points, colour in parts]
    return np.concatenate([points for points, _ in parts]), np.concatenate(colours)
