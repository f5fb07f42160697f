"""`evadebench export`: a recording as a table, a picture or a video."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from evadebench.core.result import Tally
from evadebench.drawing.tables import write_csv
from evadebench.progress import Report
from evadebench.recording.loading import Recording
from evadebench_configs.support.errors import InputError, require_extra
from evadebench_decision.engagement import Engagement
from evadebench_decision.registry import engagement_of
from evadebench_decision.tracks import axis_names
from evadebench_proto.bench_pb2 import Body, WorldState

SUFFIXES = (".csv", ".mp4", ".png")

Size = tuple[int, int]  # a width and a height [pixels]
VIDEO_SIZE = (1280, 720)
SMALLEST_VIDEO = (320, 240)
LARGEST_VIDEO = (4096, 4096)
SHAPES = (1.0, 2.5)  # the least and the most width of a video, in heights


def parse_size(text: str) -> Size:
    """Return the size of a video from a `text` such as "1920x1080", or raise InputError."""
    numbers = re.fullmatch(r"\s*([0-9]{1,6})\s*[xX\u00d7]\s*([0-9]{1,6})\s*", text)
    if not numbers:
        raise InputError(f'--size takes WIDTHxHEIGHT, such as 1920x1080, not "{text:.40}".')
    size = (int(numbers[1]), int(numbers[2]))
    for side, least, most in zip(size, SMALLEST_VIDEO, LARGEST_VIDEO, strict=True):
        if not least <= side <= most or side % 2 != 0:
            raise InputError(
                f"--size has a side of {side}, which must be an even number from {least} to {most}."
            )
    if not SHAPES[0] <= size[0] / size[1] <= SHAPES[1]:
        raise InputError(
            f"--size must be from {SHAPES[0]:g} to {SHAPES[1]:g} times as wide as high."
        )
    return size


def _body_name(body: Body, engagement: Engagement) -> str:
    """Return what `Recording.tracks` calls a body."""
    return f"{body.kind} {body.number}" if engagement.body(body.kind).is_numbered else body.kind


def _named_positions(world: WorldState, engagement: Engagement) -> dict[str, float]:
    """Return where every body is, under the engagement's own names for the axes."""
    axes = axis_names(engagement.layout)
    positions = {}
    for body in world.bodies:
        place = (body.position.x, body.position.y, body.position.z)
        for axis, value in zip(axes, place, strict=True):
            positions[f"{_body_name(body, engagement)} {axis} m".replace(" ", "_")] = value
    return positions


def _table(recording: Recording, path: Path) -> None:
    engagement = engagement_of(recording.scenario)
    _, first = next(recording.rows())
    columns = dict(first)
    for tick in recording.ticks(pictures=False):  # A flare is there for only a few of them.
        columns |= _named_positions(tick.world, engagement)

    def rows() -> Iterator[list[object]]:
        for tick, row in recording.rows():
            row = _named_positions(tick.world, engagement) | row
            values = (row.get(name, math.nan) for name in columns)
            cells = [None if math.isnan(value) else value for value in values]
            chased = (_body_name(body, engagement) for body in tick.world.bodies if body.chased)
            captions = "; ".join(event.caption for event in tick.report.events)
            yield [*cells, next(chased, None), captions]

    write_csv(path, [*columns, "chased", "events"], rows())


def _picture(recording: Recording, path: Path) -> None:
    from evadebench.drawing.picture import Picture

    picture = Picture(recording.header)
    tally = Tally(recording.header)
    for tick in recording.ticks(pictures=False):
        if recording.lost_frames:
            tick.recognition = None  # So no frame is chosen to show its boxes on.
        picture.tick(tick)
        tally.tick(tick)
    picture.save(path, tally.result(), recording.tick)


def export(recording: Recording, path: Path, report: Report, size: Size = VIDEO_SIZE) -> None:
    """Write a recording as another kind of file.

    Args:
        recording: Whole or cut short.
        path: Has been claimed. Its suffix, one of SUFFIXES, names the kind of file.
        report: Is called with the tick that a video has reached, and the last.
        size: Of a video.
    """
    suffix = path.suffix.lower()
    if suffix == ".mp4":
        require_extra("console", "av")
        from evadebench.drawing.video import write_video

        write_video(recording, path, report, size)
    elif suffix == ".csv":
        _table(recording, path)
    else:
        _picture(recording, path)


def shortcomings(recording: Recording, path: Path) -> list[str]:
    """Return a line for each thing that an export of a `recording` to a `path` lacks."""
    lines = []
    last = recording.tick(recording.last_tick, pictures=False).world
    if not last.ending.outcome:
        seconds = last.tick * recording.scenario.tick
        lines.append(
            f"Incomplete: {recording.path} was cut short at tick {last.tick} ({seconds:.2f} s), "
            f"and {path} ends there too."
        )
    if recording.lost_frames and path.suffix.lower() != ".csv":
        lines.append(f"{recording.path} has lost its frames, so {path} shows none.")
    return lines
