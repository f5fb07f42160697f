"""A campaign's folder: the manifest, and the CSV of runs, which is also what it resumes from."""

import csv
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from evadebench.campaigns import manifest, timing_store
from evadebench.campaigns.flown import ERROR, Flown
from evadebench.campaigns.manifest import Manifest
from evadebench.campaigns.plan import Cell, Plan
from evadebench.drawing.tables import ENCODING, csv_text, write_csv
from evadebench_configs.support.errors import BenchError, InputError
from evadebench_configs.support.outputs import claim_folder, replacing

_FIGURES = (
    *("escape-rates", "escape-against-flares", "miss-distances", "paired-differences"),
    *("latencies", "latency-distributions"),
)
_ELSEWHERE = "Choose another folder, or pass --force to replace it."


def sweep_figure(key: str) -> str:
    """Return the name of the figure of a swept key."""
    return "sweep-" + re.sub(r"\W", "-", key)


def _outputs(folder: Path, plan: Plan) -> Iterator[str]:
    """Yield the names of the files that this campaign writes, and that a stored one wrote."""
    yield from (manifest.FILE, "runs.csv", "summary.csv", "report.html")
    yield from (timing_store.FILE, "tables.tex")
    keys = set(plan.cells[0].point)
    try:
        stored = Manifest.read(folder)
    except InputError:
        stored = None  # It is refused later, unless it is to be replaced.
    if stored and stored.cells:
        keys.update(stored.cells[0].point)
    for name in (*_FIGURES, *map(sweep_figure, keys)):
        yield from (f"figures/{name}.csv", f"figures/{name}.pdf")


def _refuse_twin_columns(plan: Plan) -> None:
    """Refuse to sweep a key that is a figure's name too, since each is a column of runs.csv."""
    for cell in plan.cells:
        for key in cell.point:
            if key in cell.engagement.figures_by_name:
                raise InputError(
                    f'"{key}" cannot be swept, since "{cell.engagement.name}" has a figure of that '
                    "name too. Rename one of them."
                )


@contextmanager
def open_store(folder: Path, plan: Plan, runs: int, force: bool) -> Iterator[Store]:
    """Keep other writers out of a folder, and refuse one that holds anything but this campaign.

    Args:
        folder: Where the campaign is kept.
        plan: What it flies.
        runs: How many of each cell.
        force: Whether to delete the campaign that is there.
    """
    _refuse_twin_columns(plan)
    with claim_folder(folder, _outputs(folder, plan), force, plan.inputs) as present:
        described = Manifest.of_plan(plan, runs)
        stored = Manifest.read(folder)
        if present and not stored:
            raise InputError(
                f"{folder}: holds {present[0].name}, but no campaign's manifest. {_ELSEWHERE}"
            )
        if stored and (differences := stored.differences(described, plan)):
            raise InputError(
                f"{folder}: holds a campaign with other {', '.join(differences)}. {_ELSEWHERE}"
            )
        yield Store(folder, plan, described, stored)


class Store:
    """Runs are appended in the plan's order, so the file is always a whole first part of it."""

    def __init__(
        self, folder: Path, plan: Plan, described: Manifest, stored: Manifest | None
    ) -> None:
        """Open a `folder` for a `plan`, as `described` now and as `stored` there, if it is."""
        self.folder = folder
        self.path = folder / "runs.csv"
        self._plan = plan
        self._timings = timing_store.TimingStore(folder, plan)
        self._manifest = described
        self._is_written = False
        self.stored_format = stored.format if stored else manifest.FORMAT
        self._knows_runtime = not stored or all(
            "runtime" not in now.models or "runtime" in old.models
            for old, now in zip(stored.cells, described.cells, strict=True)
        )
        if stored:
            described.runs = max(described.runs, stored.runs)
            described.made_by = stored.made_by
            described.figures = stored.figures
        if not self._knows_runtime:
            described.made_by = [maker | {"runtime": "unknown"} for maker in described.made_by]
        self._keys = list(plan.cells[0].point)
        self._figures = described.figures
        names = ["cell", "scenario", "policy", "member", *self._keys]
        self._first_result = len(names)
        self._header = [*names, "seed", "outcome", *self._figures, "digest", "error"]
        self.saved = 0
        self.failed = array("q")  # the numbers of the runs that were errors when this was opened
        for flown in self._read_outcomes():
            if flown.outcome == ERROR:
                self.failed.append(self.saved)
            self.saved += 1

    def rounds_alike(self, cell: Cell, made_by: Sequence[dict[str, str]]) -> bool:
        """Return whether a `cell`'s saved runs must match, to the digit, those `made_by` some."""
        makers = (*self._manifest.made_by, *made_by)
        if "runtime" in cell.identity.models and any("runtime" in maker for maker in makers):
            return False
        return len({maker.get("platform") for maker in makers}) == 1

    def begin_writing(self, made_by: Iterable[dict[str, str]]) -> None:
        """Record what the runs are `made_by`, and drop a last line that was cut short."""
        new_makers = [maker for maker in made_by if maker not in self._manifest.made_by]
        if self._is_written and not new_makers:
            return
        self._manifest.made_by += new_makers
        self._manifest.write(self.folder)
        self._timings.keep_first(self.saved)
        self._is_written = True
        if self.path.exists():
            with self.path.open("r+b") as file:
                file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))

    def read(self, limit: int | None = None) -> Iterator[Flown]:
        """Yield the runs saved, in order, up to any `limit`, with any timings."""
        return self._timings.joined_to(self._read_outcomes(limit))

    def _read_outcomes(self, limit: int | None = None) -> Iterator[Flown]:
        if not self.path.exists():
            return
        with self.path.open(encoding=ENCODING, errors="replace", newline="") as file:
            rows = csv.reader(line for line in file if line.endswith("\n"))
            try:
                if next(rows, self._header) != self._header:
                    raise ValueError("another header")
                for number, row in enumerate(islice(rows, limit)):
                    yield self._parse(number, row)
            except ValueError, csv.Error:
                raise InputError(
                    f"{self.path}: line {rows.line_num} is not as the campaign wrote it. "
                    + _ELSEWHERE
                ) from None

    def _parse(self, number: int, row: list[str]) -> Flown:
        cell, run = self._plan.locate(number)
        seed, outcome, *values, digest, error = row[self._first_result :]
        if (int(row[0]), int(seed)) != (number % len(self._plan.cells), cell.seed + run):
            raise ValueError("another run")
        if outcome != ERROR and outcome not in cell.engagement.outcome_names:
            raise ValueError("no outcome")
        texts = zip(self._figures, values, strict=True)
        figures = {name: _number(text) for name, text in texts if text}
        return Flown(outcome, figures, digest, error)

    def _row(self, number: int, flown: Flown) -> list[object]:
        cell, run = self._plan.locate(number)
        return [
            number % len(self._plan.cells),
            cell.name,
            cell.label,
            cell.policy.name,
            *(cell.point[key] for key in self._keys),
            cell.seed + run,
            flown.outcome,
            *(flown.figures.get(name) for name in self._figures),
            flown.digest,
            flown.error,
        ]

    def append(self, runs: Sequence[Flown]) -> None:
        """Save the next runs."""
        rows: list[Sequence[object]] = [
            self._row(number, flown) for number, flown in enumerate(runs, start=self.saved)
        ]
        path = self._timings.path
        try:
            self._timings.append(self.saved, runs)  # First, so that no saved run lacks its own.
            path = self.path
            with self.path.open("a", encoding=ENCODING, newline="") as file:
                if os.fstat(file.fileno()).st_size == 0:
                    rows.insert(0, self._header)
                file.write(csv_text(rows))
        except OSError as error:
            raise BenchError(
                f"{path}: cannot be written: {error.strerror}. "
                f"The same command goes on from the {self.saved} runs saved."
            ) from None
        self.saved += len(runs)

    def replace(self, numbers: Iterable[int], runs: Iterator[Flown]) -> None:
        """Write the file again, with some `runs` in place of those with these rising `numbers`."""
        replaced = set(numbers)

        def rows(timings: TextIO) -> Iterator[list[object]]:
            for number, flown in enumerate(self.read()):
                if number in replaced:
                    flown = next(runs)
                timings.write(self._timings.line(number, flown))
                yield self._row(number, flown)
            timings.flush()

        with (
            replacing(self._timings.path) as draft,
            draft.open("w", encoding="utf-8", newline="") as timings,
        ):
            write_csv(self.path, self._header, rows(timings))
        if self._timings.path.stat().st_size == 0:
            self._timings.path.unlink()


def _number(text: str) -> float:
    """Read a cell back as what it was written from."""
    return int(text) if text.lstrip("-").isdecimal() else float(text)
