"""`evadebench export`: a recording as a table, a picture or a video."""

import itertools
import math
from pathlib import Path

from evadebench.progress import Report
from evadebench.recording.loading import Recording
from evadebench.reports.tables import write_csv
from evadebench.result import Tally
from evadebench_configs.errors import require_extra

SUFFIXES = (".csv", ".mp4", ".png")


def _table(recording: Recording, path: Path) -> None:
    rows = recording.rows()
    first = next(rows)
    names = list(first[1])
    write_csv(
        path,
        [*names, "events"],
        (
            [
                *(
                    None if math.isnan(value := row.get(name, math.nan)) else value
                    for name in names
                ),
                "; ".join(event.caption for event in tick.report.events),
            ]
            for tick, row in itertools.chain([first], rows)
        ),
    )


def _picture(recording: Recording, path: Path) -> None:
    from evadebench.picture import Picture

    picture, tally = Picture(recording.header), Tally(recording.header)
    for tick in recording.ticks(pictures=False):
        picture.tick(tick)
        tally.tick(tick)
    picture.save(path, tally.result(), recording.tick)


def export(recording: Recording, path: Path, report: Report) -> None:
    """Write the kind of file that the suffix names."""
    suffix = path.suffix.lower()
    if suffix == ".mp4":
        require_extra("console", "av")
        from evadebench.recording.video import write_video

        write_video(recording, path, report)
    else:
        (_table if suffix == ".csv" else _picture)(recording, path)
