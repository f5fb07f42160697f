"""A progress bar on standard error, with the time left."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Report(Protocol):
    """Says how much of a job is done."""

    def __call__(self, done: float, total: float, note: str = "") -> None: ...


def tell(message: str) -> None:
    """Write a line for the user, apart from any result."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(title: str, shown: bool) -> Iterator[Report]:
    """Yield a function that moves the bar. A log file gets only its last state."""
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
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None, note="")
        yield lambda done, total, note="": bar.update(task, completed=done, total=total, note=note)
