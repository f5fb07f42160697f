"""Frames, boxes and tracks in Foxglove's schemas, so that its viewer can draw them."""

from functools import cache

from foxglove_schemas_protobuf.Color_pb2 import Color
from foxglove_schemas_protobuf.ImageAnnotations_pb2 import ImageAnnotations
from foxglove_schemas_protobuf.PointsAnnotation_pb2 import PointsAnnotation
from foxglove_schemas_protobuf.RawImage_pb2 import RawImage
from foxglove_schemas_protobuf.SceneUpdate_pb2 import SceneUpdate
from google.protobuf.timestamp_pb2 import Timestamp

from evadebench_decision.palette import colour_of
from evadebench_proto.bench_pb2 import Recognition, WorldState
from evadebench_proto.module import Pixels

BODY_SIZE, TRAIL_SIZE = 40.0, 12.0  # [m]
TRAIL_PERIOD = 10  # [ticks] between the dots that a body leaves


@cache
def _colour(kind: str) -> Color:
    red, green, blue = bytes.fromhex(colour_of(kind, on_dark=True)[1:])
    return Color(r=red / 255, g=green / 255, b=blue / 255, a=1)


def as_image(pixels: Pixels, time: Timestamp) -> RawImage:
    """Return a frame, without loss."""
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


def as_boxes(recognition: Recognition, time: Timestamp) -> ImageAnnotations:
    """Return the boxes and scores to lay over a frame."""
    notes = ImageAnnotations()
    for box in recognition.boxes:
        colour, left, top, right, bottom = (
            _colour(box.kind),
            box.left,
            box.top,
            box.right,
            box.bottom,
        )
        outline = notes.points.add(
            timestamp=time, type=PointsAnnotation.LINE_LOOP, outline_color=colour, thickness=1
        )
        for x, y in ((left, top), (right, top), (right, bottom), (left, bottom)):
            outline.points.add(x=x, y=y)
        text = f"{box.kind} {box.score:.2f}"
        label = notes.texts.add(timestamp=time, text=text, font_size=9, text_color=colour)
        label.position.x, label.position.y = left, top
    return notes


def as_tracks(world: WorldState, time: Timestamp) -> SceneUpdate:
    """Return a sphere for each body, and now and then a dot that stays. Axes: east, north, up."""
    update = SceneUpdate()
    leaves_dot = world.tick % TRAIL_PERIOD == 0
    for name, size in (("bodies", BODY_SIZE), (f"trail {world.tick}", TRAIL_SIZE))[
        : 1 + leaves_dot
    ]:
        entity = update.entities.add(timestamp=time, frame_id="world", id=name)
        for body in world.bodies:
            sphere, place = entity.spheres.add(color=_colour(body.kind)), body.position
            pose, extent = sphere.pose, sphere.size
            pose.position.x, pose.position.y, pose.position.z = place.z, place.x, place.y
            pose.orientation.w, extent.x, extent.y, extent.z = 1, size, size, size
    return update
