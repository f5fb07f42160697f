"""Every run that a folder holds, as columns to sort and filter. Nothing is flown or loaded."""

import csv
import json
import math
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evadebench.campaigns import manifest, timing_store
from evadebench.campaigns.flown import ERROR
from evadebench.campaigns.manifest import Manifest, StoredCell
from evadebench.drawing.tables import ENCODING
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_configs.writing import as_toml
from evadebench_decision.engagement import Engagement
from evadebench_decision.policies.sources import HASH_DIGITS
from evadebench_decision.registry import find_engagement
from evadebench_decision.scenarios import scenario_from_json
from evadebench_decision.simulation import Integers

# How badly a run ended, the worst first.
FAILED, LOST, TRUNCATED, SUCCEEDED = range(4)


@dataclass
class ListedCell:
    """One scenario, at one sweep point, under one policy. Run k is at `first + k * stride`."""

    stored: StoredCell
    folder: Path  # of its campaign
    events: list[object]
    situation: str  # its scenario and its point, for people
    policy: str  # likewise
    place: int  # among its campaign's cells
    first: int
    stride: int
    runs: int = 0

    @property
    def engagement(self) -> Engagement:
        """What its scenario is of."""
        return find_engagement(self.stored.settings["engagement"])

    def scenario(self, seed: int) -> Scenario:
        """Return what its run with a `seed` flew."""
        values = {**self.stored.settings, "events": self.events, "seed": seed}
        return scenario_from_json(json.dumps(values), str(self.folder / manifest.FILE))

    def latencies(self, seed: int) -> str:
        """Return where the latencies that were measured in its run with a `seed` are kept."""
        number = self.place + (seed - self.stored.first_seed) * self.stride
        return f"{self.folder / timing_store.FILE}:{number}"


def _severity(engagement: Engagement, outcome: str) -> int:
    if outcome == ERROR:
        return FAILED
    declared = engagement.outcomes[engagement.outcome_names.index(outcome)]
    if declared.is_success:
        return SUCCEEDED
    return TRUNCATED if declared.truncates else LOST


def _manifests_in(folder: Path) -> dict[Path, Manifest]:
    """Return the manifest of a campaign's folder, or those of a suite's or a study's campaigns."""
    for places in ([folder], sorted(folder.glob("campaigns/*"))):
        found = {place: stored for place in places if (stored := Manifest.read(place))}
        if found:
            return found
    raise InputError(f"{folder}: holds no campaign, since it has no {manifest.FILE} of one.")


class Listing:
    """The runs of a campaign's `folder`, or of all the campaigns in a suite's.

    Attributes:
        cells: Of all of them.
        outcome_names: Those that occur.
        cell: For each run, its place in `cells`.
        seed: For each run.
        outcome: For each run, its place in `outcome_names`.
        severity: For each run, from FAILED to SUCCEEDED.
        figures: By name, a number for each run, or NaN.
        digests: For each run.
        errors: Why each run that failed did, by its place.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.cells: list[ListedCell] = []
        self.outcome_names: list[str] = []
        self.digests: list[str] = []
        self.errors: dict[int, str] = {}
        manifests = _manifests_in(folder)
        names = dict.fromkeys(name for one in manifests.values() for name in one.figures)
        self._numbers = array("q")  # each run's cell, seed, outcome and severity
        self._figures = {name: array("d") for name in names}
        for place, stored in manifests.items():
            self._read(place, stored, is_alone=place == folder)
        self.cell, self.seed, self.outcome, self.severity = np.reshape(self._numbers, (-1, 4)).T
        figures = {name: np.asarray(values) for name, values in self._figures.items()}
        self.figures = {name: one for name, one in figures.items() if not np.isnan(one).all()}
        self._tell_policies_apart()

    def _read(self, folder: Path, stored: Manifest, is_alone: bool) -> None:
        known = len(self.cells)
        for place, cell in enumerate(stored.cells):
            point = (f"{key} = {as_toml(value)}" for key, value in cell.point.items())
            is_member = cell.member != cell.policy and is_alone
            listed = ListedCell(
                stored=cell,
                folder=folder,
                events=stored.events[cell.events],
                situation=", ".join((cell.scenario, *point)),
                policy=f"{cell.policy}: {cell.member}" if is_member else cell.policy,
                place=place,
                first=len(self.digests) + place,
                stride=len(stored.cells),
            )
            self.cells.append(listed)
        path = folder / "runs.csv"
        if not path.exists():
            return
        with path.open(encoding=ENCODING, errors="replace", newline="") as file:
            rows = csv.reader(line for line in file if line.endswith("\n"))
            try:
                next(rows, None)
                for number, row in enumerate(rows):
                    self._add_run(known + number % len(stored.cells), row, stored.figures)
            except ValueError, LookupError, OverflowError, csv.Error:
                raise InputError(
                    f"{path}: line {rows.line_num} is not as the campaign wrote it."
                ) from None

    def _add_run(self, index: int, row: Sequence[str], figure_names: Sequence[str]) -> None:
        cell = self.cells[index]
        seed, outcome, *values, digest, error = row[-len(figure_names) - 4 :]
        if (int(row[0]), int(seed)) != (cell.place, cell.stored.first_seed + cell.runs):
            raise ValueError("another run")
        if outcome not in self.outcome_names:
            self.outcome_names.append(outcome)
        code = self.outcome_names.index(outcome)
        self._numbers.extend((index, int(seed), code, _severity(cell.engagement, outcome)))
        texts = dict(zip(figure_names, values, strict=True))
        for name, column in self._figures.items():
            column.append(float(texts.get(name) or math.nan))
        if error:
            self.errors[len(self.digests)] = error
        self.digests.append(digest)
        cell.runs += 1

    def _tell_policies_apart(self) -> None:
        """Add its hash to the name of a policy that a suite has scored before and after an edit."""
        versions = {(cell.policy, cell.stored.models["policy_sha256"]) for cell in self.cells}
        counts = Counter(name for name, _ in versions)
        for cell in self.cells:
            if counts[cell.policy] > 1:
                cell.policy += f" {cell.stored.models['policy_sha256'][:HASH_DIGITS]}"

    @property
    def policies(self) -> list[str]:
        """What its policies are called."""
        return list(dict.fromkeys(cell.policy for cell in self.cells))

    def partners(self, policy: str) -> Integers:
        """Return for each run the place of a `policy`'s run of its situation and seed; or -1."""
        others = {cell.situation: cell for cell in self.cells if cell.policy == policy}
        columns = np.zeros((len(self.cells), 4), np.int64)
        for index, cell in enumerate(self.cells):
            other = others.get(cell.situation)
            if other and other is not cell:
                columns[index] = (other.first, other.stride, other.stored.first_seed, other.runs)
        first, stride, first_seed, runs = columns[self.cell].T
        run = self.seed - first_seed
        return np.where((run >= 0) & (run < runs), first + run * stride, -1)
