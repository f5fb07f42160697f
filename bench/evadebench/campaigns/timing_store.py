"""A campaign's `timings.jsonl`: a line for each run that was timed, in the order of `runs.csv`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from evadebench.campaigns.flown import Flown
from evadebench.campaigns.plan import Plan
from evadebench.core.timings import SavedTiming, read_timings

FILE = "timings.jsonl"


class TimingStore:
    """A `folder`'s timings of a `plan`'s runs. A line counts only with its run's digest."""

    def __init__(self, folder: Path, plan: Plan) -> None:
        self.path = folder / FILE
        self._plan = plan

    def _saved(self) -> Iterator[SavedTiming]:
        if self.path.exists():
            yield from read_timings(self.path)

    def joined_to(self, runs: Iterable[Flown]) -> Iterator[Flown]:
        """Yield a campaign's first `runs`, each with any timing that is saved for it."""
        lines = self._saved()
        saved = next(lines, None)
        for number, flown in enumerate(runs):
            while saved and saved.number < number:
                saved = next(lines, None)
            if saved and (saved.number, saved.digest) == (number, flown.digest):
                flown = flown._replace(timing=saved.timing)
            yield flown

    def keep_first(self, count: int) -> None:
        """Drop the lines, whole or cut short, of all runs after the first `count`."""
        if self.path.exists():
            ends = (saved.end for saved in self._saved() if saved.number < count)
            os.truncate(self.path, max(ends, default=0))

    def line(self, number: int, flown: Flown) -> str:
        """Return the line of the run with this `number`, or nothing if it was `flown` untimed."""
        if not flown.timing:
            return ""
        cell, run = self._plan.locate(number)
        return flown.timing.line(number, cell.seed + run, flown.digest)

    def append(self, first: int, runs: Iterable[Flown]) -> None:
        """Save the timings of some `runs`, the `first` of which has this number."""
        text = "".join(self.line(number, flown) for number, flown in enumerate(runs, start=first))
        if text:
            with self.path.open("a", encoding="utf-8", newline="") as file:
                file.write(text)
