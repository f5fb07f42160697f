"""A campaign's folder: the manifest, and the CSV of runs, which is also what it resumes from."""

import csv
import json
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from evadebench.campaigns.plan import Plan
from evadebench.campaigns.worker import ERROR, Flown
from evadebench.reports.tables import ENCODING, csv_text
from evadebench.result import FIGURES
from evadebench_configs.errors import BenchError, InputError
from evadebench_configs.outputs import write_text
from evadebench_configs.scenario import scenario_from_json
from evadebench_proto.module import this_platform, this_version
from evadebench_proto.wire import OUTCOMES

FORMAT = 1
_FIGURES = (
    "escape-rates",
    "escape-against-flares",
    "miss-distances",
    "paired-differences",
    "sweep-*",
)
OUTPUTS = (
    *("manifest.json", "runs.csv", "summary.csv", "report.html"),
    *(f"figures/{name}.{suffix}" for name in _FIGURES for suffix in ("csv", "pdf")),
)
_RESULTS = ("seed", "outcome", *FIGURES, "digest", "error")
_ELSEWHERE = "Choose another folder, or pass --force to replace it."


def _describe(plan: Plan) -> list[dict[str, Any]]:
    cells = [
        {
            "scenario": cell.name,
            "point": cell.point,
            "policy": cell.label,
            "member": cell.policy.name,
            "first_seed": cell.seed,
            **{
                name if name == "opponent" else f"{name}_sha256": v
                for name, v in cell.models.items()
            },
            "imports_sha256": cell.neighbours,
            "settings": json.loads(cell.scenario_json),
        }
        for cell in plan.cells
    ]
    return list(json.loads(json.dumps(cells)))


def _difference(stored: dict[str, Any], cells: list[dict[str, Any]]) -> str:
    """Name the first thing in which a stored campaign is another."""
    if len(stored["cells"]) != len(cells):
        return "scenarios, policies or sweeps"
    for old, new in zip(stored["cells"], cells, strict=True):
        # Through the schema, so that a key added by a later release takes its default.
        settings = scenario_from_json(json.dumps(old["settings"])).model_dump(mode="json")
        for theirs, ours in (
            (old | {"settings": new["settings"]}, new),
            (settings, new["settings"]),
        ):
            for key in {**ours, **theirs}:
                if theirs.get(key) != ours.get(key):
                    return str(key)
    return ""


class Store:
    """Runs are appended in the plan's order, so the file is always a whole first part of it."""

    def __init__(self, folder: Path, plan: Plan, runs: int, present: Sequence[Path]) -> None:
        self._plan, self.path = plan, folder / "runs.csv"
        manifest, cells = folder / "manifest.json", _describe(plan)
        self._keys = list(dict.fromkeys(key for cell in plan.cells for key in cell.point))
        self._header = ["cell", "scenario", "policy", "member", *self._keys, *_RESULTS]
        stored: dict[str, Any] = {}
        if present:
            stored = self._check(manifest, cells, present[0].name)
        self.saved = self._recover()
        made_by = {"version": this_version(), "platform": this_platform()}
        record = {
            "format": FORMAT,
            "runs": max(runs, stored.get("runs", 0)),
            "made_by": [
                *(other for other in stored.get("made_by", ()) if other != made_by),
                made_by,
            ],
            "cells": cells,
        }
        write_text(manifest, json.dumps(record, indent=1, ensure_ascii=False) + "\n")

    @staticmethod
    def _check(manifest: Path, cells: list[dict[str, Any]], found: str) -> dict[str, Any]:
        folder = manifest.parent
        try:
            stored = dict(json.loads(manifest.read_text("utf-8-sig")))
            if stored["format"] > FORMAT:
                raise InputError(f"{folder}: was written by a newer evadebench. Upgrade this one.")
            if difference := _difference(stored, cells):
                raise InputError(
                    f"{folder}: holds a campaign with other {difference}. {_ELSEWHERE}"
                )
        except (OSError, ValueError, LookupError, TypeError):
            raise InputError(f"{folder}: holds {found}, but no campaign. {_ELSEWHERE}") from None
        return stored

    def _recover(self) -> int:
        """Count the runs saved, and drop a last line that a kill or a full disk cut short."""
        if not self.path.exists():
            return 0
        count = sum(1 for _ in self.read())
        with self.path.open("r+b") as file:
            file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))
        return count

    def read(self, limit: int | None = None) -> Iterator[Flown]:
        """Yield the runs saved, in order."""
        cells = self._plan.cells
        with self.path.open(encoding=ENCODING, errors="replace", newline="") as file:
            rows = csv.reader(line for line in file if line.endswith("\n"))
            if next(rows, self._header) != self._header:
                raise self._changed(1)
            for number, row in enumerate(islice(rows, limit)):
                run, index = divmod(number, len(cells))
                try:
                    seed, outcome, *values, digest, error = row[len(self._header) - len(_RESULTS) :]
                    figures = {
                        k: float(v) if v else None for k, v in zip(FIGURES, values, strict=True)
                    }
                    if (int(row[0]), int(seed)) != (index, cells[index].seed + run):
                        raise ValueError
                    if outcome not in (*OUTCOMES, ERROR):
                        raise ValueError
                except ValueError:
                    raise self._changed(number + 2) from None
                yield Flown(outcome, figures, digest, error)

    def _changed(self, line: int) -> InputError:
        return InputError(f"{self.path}: line {line} is not as the campaign wrote it. {_ELSEWHERE}")

    def append(self, runs: Sequence[Flown]) -> None:
        """Save the next runs."""
        rows = []
        for number, flown in enumerate(runs, start=self.saved):
            run, index = divmod(number, len(self._plan.cells))
            cell = self._plan.cells[index]
            names = (
                index,
                cell.name,
                cell.label,
                cell.policy.name,
                *map(cell.point.get, self._keys),
            )
            figures = map(flown.figures.get, FIGURES)
            rows.append(
                (*names, cell.seed + run, flown.outcome, *figures, flown.digest, flown.error)
            )
        try:
            with self.path.open("a", encoding=ENCODING, newline="") as file:
                file.write(
                    csv_text(rows if os.fstat(file.fileno()).st_size else [self._header, *rows])
                )
        except OSError as error:
            raise BenchError(
                f"{self.path}: cannot be written: {error.strerror}. "
                f"The same command goes on from the {self.saved} runs saved."
            ) from None
        self.saved += len(runs)
