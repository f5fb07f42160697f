"""Frames, boxes and tracks in Foxglove's schemas, so that its viewer can draw them."""

from functools import cache

import numpy as np
from foxglove_schemas_protobuf.Color_pb2 import Color
from foxglove_schemas_protobuf.ImageAnnotations_pb2 import ImageAnnotations
from foxglove_schemas_protobuf.PointsAnnotation_pb2 import PointsAnnotation
from foxglove_schemas_protobuf.RawImage_pb2 import RawImage
from foxglove_schemas_protobuf.SceneUpdate_pb2 import SceneUpdate
from google.protobuf.timestamp_pb2 import Timestamp

from evadebench.core.boxes import shown_boxes
from evadebench_decision.engagement import Engagement
from evadebench_decision.palette import on_dark
from evadebench_decision.tracks import positions_of
from evadebench_proto.bench_pb2 import Recognition, WorldState
from evadebench_proto.module import Pixels

BODY_SHARE = 0.01  # a body's diameter, as a share of how far apart the bodies start
LEAST_BODY_SIZE = 1.0  # [m]
TRAIL_SHARE = 0.3  # a dot's diameter, as a share of its body's
TRAIL_PERIOD = 10  # [ticks] between the dots that a body leaves
FONT_SIZE = 9  # [pixels]
LINE_HEIGHT = 11  # [pixels]


@cache
def _colour(code: str) -> Color:
    red, green, blue = bytes.fromhex(code.removeprefix("#"))
    return Color(r=red / 255, g=green / 255, b=blue / 255, a=1)


@cache
def _body_colour(engagement: Engagement, kind: str) -> Color:
    return _colour(on_dark(engagement.body(kind).colour))


def as_image(pixels: Pixels, time: Timestamp) -> RawImage:
    """Return a frame's `pixels`, without loss, stamped with the simulated `time`."""
    height, width = pixels.shape
    return RawImage(
        timestamp=time,
        frame_id="missile",
        width=width,
        height=height,
        encoding="mono8",
        step=width,
        data=pixels.tobytes(),
    )


def as_boxes(
    recognition: Recognition, engagement: Engagement, shape: tuple[int, int], time: Timestamp
) -> ImageAnnotations:
    """Return the boxes and scores to lay over a frame.

    Args:
        recognition: The detector's answer.
        engagement: Gives the colours.
        shape: The frame's height and width [pixels].
        time: The simulated time.
    """
    notes = ImageAnnotations()
    for box in shown_boxes(recognition, engagement, shape, LINE_HEIGHT):
        colour = _colour(box.colour)
        outline = notes.points.add(
            timestamp=time, type=PointsAnnotation.LINE_LOOP, outline_color=colour, thickness=1
        )
        for x, y in box.corners:
            outline.points.add(x=x, y=y)
        label = notes.texts.add(
            timestamp=time, text=box.label, font_size=FONT_SIZE, text_color=colour
        )
        label.position.x, label.position.y = box.label_corner
    return notes


def body_size(first: WorldState) -> float:
    """Return a diameter [m] at which bodies show in a view of the whole of a run's `first` tick."""
    extent = np.linalg.norm(np.ptp(positions_of(first.bodies), axis=0))
    return max(BODY_SHARE * float(extent), LEAST_BODY_SIZE)


def as_tracks(
    world: WorldState, engagement: Engagement, size: float, time: Timestamp
) -> SceneUpdate:
    """Return a sphere for each body, and now and then a dot that stays.

    Args:
        world: Has the bodies. Its y is up, and Foxglove's z is, so its axes go in as z, x, y.
        engagement: Gives the colours.
        size: A sphere's diameter [m].
        time: The simulated time.
    """
    diameters = {"bodies": size}
    if world.tick % TRAIL_PERIOD == 0:
        diameters[f"trail {world.tick}"] = TRAIL_SHARE * size
    update = SceneUpdate()
    for name, diameter in diameters.items():
        entity = update.entities.add(timestamp=time, frame_id="world", id=name)
        for body in world.bodies:
            sphere = entity.spheres.add(color=_body_colour(engagement, body.kind))
            position = body.position
            centre = sphere.pose.position
            centre.x = position.z
            centre.y = position.x
            centre.z = position.y
            sphere.pose.orientation.w = 1
            extent = sphere.size
            extent.x = diameter
            extent.y = diameter
            extent.z = diameter
    return update
