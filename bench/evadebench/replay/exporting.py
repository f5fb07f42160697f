"""`evadebench export`: a recording as a table, a picture or a video."""

import math
from collections.abc import Iterator
from pathlib import Path

from evadebench.core.result import Tally
from evadebench.drawing.tables import write_csv
from evadebench.progress import Report
from evadebench.recording.loading import Recording
from evadebench_configs.support.errors import require_extra

SUFFIXES = (".csv", ".mp4", ".png")


def _table(recording: Recording, path: Path) -> None:
    _, first = next(recording.rows())
    names = list(first)

    def rows() -> Iterator[list[object]]:
        for tick, row in recording.rows():
            values = (row.get(name, math.nan) for name in names)
            cells = [None if math.isnan(value) else value for value in values]
            captions = "; ".join(event.caption for event in tick.report.events)
            yield [*cells, captions]

    write_csv(path, [*names, "events"], rows())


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


def export(recording: Recording, path: Path, report: Report) -> None:
    """Write a recording as another kind of file.

    Args:
        recording: Whole or cut short.
        path: Has been claimed. Its suffix, one of SUFFIXES, names the kind of file.
        report: Is called with the tick that a video has reached, and the last.
    """
    suffix = path.suffix.lower()
    if suffix == ".mp4":
        require_extra("console", "av")
        from evadebench.drawing.video import write_video

        write_video(recording, path, report)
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
