"""Write a training's curves for TensorBoard.

TensorBoard's own writer works in a thread, from which a full disk prints a traceback. This one
writes in the caller's.
"""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto import event_pb2, summary_pb2  # type: ignore[import-untyped]
from tensorboard.summary.writer.record_writer import RecordWriter  # type: ignore[import-untyped]

from evadebench_configs.support.errors import BenchError
from evadebench_configs.support.outputs import make_folder


class EventLog:
    """A new file of TensorBoard's events. It is made when the first point is logged.

    Args:
        folder: Where the file goes, beside any of earlier sittings.
        first_step: TensorBoard drops what those logged from this step on.
    """

    def __init__(self, folder: Path, first_step: int) -> None:
        # TensorBoard reads the files in the order of their names.
        self._path = folder / f"events.out.tfevents.{time.time():.6f}.evadebench"
        self._first_step = first_step
        self._has_begun = False

    def _begin(self) -> None:
        make_folder(self._path.parent)
        self._write(file_version="brain.Event:2")
        start = event_pb2.SessionLog(status=event_pb2.SessionLog.START)
        self._write(step=self._first_step, session_log=start)
        self._has_begun = True

    def add(self, figures: Mapping[str, float], step: int) -> None:
        """Log `figures`, each a point of the curve of its name, at `step` on the x axis."""
        if not self._has_begun:
            self._begin()
        summary = summary_pb2.Summary()
        for name, value in figures.items():
            summary.value.add(tag=name, simple_value=value)
        self._write(step=step, summary=summary)

    def _write(self, **fields: Any) -> None:
        event = event_pb2.Event(wall_time=time.time(), **fields)
        try:
            with self._path.open("ab") as file:
                RecordWriter(file).write(event.SerializeToString())
        except OSError as error:
            raise BenchError(f"{self._path}: cannot be written: {error.strerror}.") from None
