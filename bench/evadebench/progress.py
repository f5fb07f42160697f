"""A progress bar on standard error, with the time left."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol, TextIO, cast


class Report(Protocol):
    """Says how much of a job is done."""

    def __call__(self, done: float, total: float, note: str = "") -> None:
        """Show that `done` of a `total` is done, in any one unit, with a `note` beside the bar."""


def discard_output(descriptor: int) -> None:
    """Send nowhere all that is written to a file descriptor that takes no more."""
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), descriptor)


class _Messages:
    """Standard error. If its reader leaves or its disk fills, the work goes on without it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            discard_output(self._stream.fileno())
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def tell(message: str) -> None:
    """Write a `message` for the user as one line, apart from any result."""
    _Messages(sys.stderr).write(message + "\n")


@contextmanager
def progress_bar(title: str, shown: bool) -> Iterator[Report]:
    """Yield a function that moves the bar. A log file gets only its last state.

    Args:
        title: Stands before the bar.
        shown: Whether to draw it. If not, the function does nothing.
    """
    if not shown:
        yield lambda done, total, note="": None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.fields[note]}", markup=False),
    )
    console = Console(file=cast("TextIO", _Messages(sys.stderr)))
    bar = progress.Progress(*columns, console=console, redirect_stdout=False)
    with ExitStack() as stack:

        def report(done: float, total: float, note: str = "") -> None:
            if not bar.task_ids:  # Only now, so that a job that is refused leaves no bar.
                bar.add_task(title, note="")
                stack.enter_context(bar)
            bar.update(bar.task_ids[0], completed=done, total=total, note=note)

        yield report
