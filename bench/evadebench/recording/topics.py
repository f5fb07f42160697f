"""The recording format. docs/recordings.md describes it."""

from foxglove_schemas_protobuf.ImageAnnotations_pb2 import ImageAnnotations
from foxglove_schemas_protobuf.RawImage_pb2 import RawImage
from foxglove_schemas_protobuf.SceneUpdate_pb2 import SceneUpdate
from google.protobuf.message import Message

from evadebench_proto.bench_pb2 import Advance, Frame, Recognition, WorldState
from evadebench_proto.journal_pb2 import RunHeader, TickReport

FORMAT = 1
METADATA = "evadebench"  # the name of the record that holds the format

HEADER = "/bench/header"
WORLD = "/decision/world"
FRAME = "/scene/frame"
RECOGNITION = "/detector/recognition"
ADVANCE = "/bench/advance"
REPORT = "/bench/tick"
IMAGE = "/scene/image"
SEEN = "/detector/image"
BOXES = "/detector/boxes"
TRACKS = "/decision/tracks"

# Pictures lie in chunks of their own, so that the numbers can be read without unpacking them.
NUMBERS: dict[str, type[Message]] = {
    HEADER: RunHeader,
    WORLD: WorldState,
    FRAME: Frame,
    RECOGNITION: Recognition,
    ADVANCE: Advance,
    REPORT: TickReport,
}
PICTURES: dict[str, type[Message]] = {
    IMAGE: RawImage,
    SEEN: RawImage,
    BOXES: ImageAnnotations,
    TRACKS: SceneUpdate,
}


def nanoseconds(seconds: float) -> int:
    """Return a time in `seconds` as MCAP counts it."""
    return round(seconds * 1e9)
