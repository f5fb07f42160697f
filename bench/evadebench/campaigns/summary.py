"""Sum a campaign's runs in one pass, in memory that does not grow with their number."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice, permutations

import numpy as np

from evadebench.campaigns.flown import ERROR, MISSED, RETURN, Flown
from evadebench.campaigns.pairing import COMPARED, FLARES_USED, PairedSums, margin_across
from evadebench.campaigns.plan import Cell, Plan
from evadebench.campaigns.pooling import PooledTiming
from evadebench.campaigns.rows import Failure, Row
from evadebench.campaigns.statistics import Interval, margin_of_sums, wilson
from evadebench.core.durations import latency_ms
from evadebench.core.opponent import varied
from evadebench_configs.writing import as_toml

LATENCY = "decision_latency"
MISS_BINS_PER_DECADE = 20
LEAST_MISS = 0.1  # [m]
FAILURES_KEPT = 3  # of each kind, for each cell
BLOCK_SIZE = 4096  # About so many numbers are held at once.


class _Sums:
    """The runs of one cell so far."""

    def __init__(self, cell: Cell, repeats: bool) -> None:
        self.cell = cell
        self.repeats = repeats
        self.digest = hashlib.sha256()
        self.outcomes: Counter[str] = Counter()
        self.counts: Counter[str] = Counter()  # of the runs that have each figure
        self.totals: dict[str, float] = defaultdict(float)  # of each figure
        self.squares: dict[str, float] = defaultdict(float)  # of each figure
        self.misses: Counter[int] = Counter()  # a histogram of the miss distance's logarithm
        self.failures: list[Failure] = []
        self.timing = PooledTiming(cell.flown_scenario)
        self.group_timing: PooledTiming | None = None  # that it shares with its row's other cells
        self._successes = cell.engagement.successes

    def add(self, flown: Flown) -> bool:
        """Count the next run, and return whether it was a success."""
        run = self.outcomes.total()
        self.outcomes[flown.outcome] += 1
        self.digest.update((flown.digest or ERROR).encode())
        for name, value in flown.figures.items():
            self.counts[name] += 1
            self.totals[name] += value
            self.squares[name] += value * value
        if (miss := flown.figures.get("miss_distance_m")) is not None:
            self.misses[math.floor(MISS_BINS_PER_DECADE * math.log10(max(miss, LEAST_MISS)))] += 1
        if flown.timing:
            self.timing.add(flown.timing)
            if self.group_timing:
                self.group_timing.add(flown.timing)
        if flown.outcome in self._successes:
            return True
        if self.outcomes[flown.outcome] <= FAILURES_KEPT:
            why = flown.error or flown.outcome
            command = self.cell.command(run, flown.timing)
            self.failures.append(Failure(command, why, flown.outcome == ERROR))
        return False

    def notes(self) -> Iterator[str]:
        """Yield what a reader of the cell's figures must know besides."""
        if not self.repeats:
            yield (
                f'The policy "{self.cell.policy.name}" does not repeat: a seed that was flown '
                "again gave another run. It may use an unseeded generator, the clock, or a file "
                "that changed."
            )
        if self.cell.identity.retired_as:
            yield f'"{self.cell.label}" is an earlier release\'s: {self.cell.identity.retired_as}.'
        if self.cell.identity.note:
            yield self.cell.identity.note
        flown = self.cell.flown_scenario.seconds_per_decision
        if flown != self.cell.scenario.seconds_per_decision:
            yield (
                f'"{self.cell.label}" decides every {flown:g} s, by its file, and not by the '
                'scenario\'s "decision_period".'
            )


def _interval_of(name: str, parts: Sequence[_Sums], members: Sequence[Row]) -> Interval | None:
    """Return the interval of the mean of what is compared under a name, as for a rate."""
    figure = COMPARED[name]
    count = sum(part.counts[figure] for part in parts)
    as_one = count // len(parts)
    if as_one < 2:
        return None
    mean = sum(part.totals[figure] for part in parts) / count
    mean_square = sum(part.squares[figure] for part in parts) / count
    of_seeds = margin_of_sums(as_one, mean * as_one, mean_square * as_one)
    margin = max(of_seeds, margin_across(members, name))
    return mean - margin, mean + margin


def _timing_of(parts: Sequence[_Sums]) -> PooledTiming:
    if len(parts) == 1:
        return parts[0].timing
    assert parts[0].group_timing
    return parts[0].group_timing


def _row(label: str, parts: Sequence[_Sums]) -> Row:
    """Return the row of one cell, or of a group's cells."""
    cell = parts[0].cell
    outcomes = sum((part.outcomes for part in parts), Counter())
    counts = sum((part.counts for part in parts), Counter())
    totals = {name: sum(part.totals[name] for part in parts) for name in counts}
    means = {name: totals[name] / counts[name] for name in counts if name != MISSED}
    mean_return = means.pop(RETURN, None)
    runs = outcomes.total()
    escaped = sum(outcomes[name] for name in cell.engagement.successes)
    rate = escaped / runs
    members = []
    if len(parts) > 1:
        members = [_row(part.cell.policy.name, [part]) for part in parts]
    # Members share their seeds, so together they are no surer of the seeds than one is.
    low, high = wilson(escaped / len(parts), runs / len(parts))
    across = margin_across(members)
    timing = _timing_of(parts)
    opponent = cell.identity.models["opponent"]
    if timing.stale_ticks and cell.scenario.on_deadline == "stale":
        opponent = varied(opponent, ["stale ticks"])
    return Row(
        scenario=cell.name,
        engagement=cell.engagement.name,
        policy=label,
        point=cell.point,
        runs=runs,
        escaped=escaped,
        timeouts=sum(outcomes[one.name] for one in cell.engagement.outcomes if one.truncates),
        errors=outcomes[ERROR],
        escape_rate=rate,
        escape_ci95=(max(min(low, rate - across), 0.0), min(max(high, rate + across), 1.0)),
        figures=means,
        mean_flares=means.get("flares_used"),
        mean_miss_m=means.get("miss_distance_m"),
        kills=round(totals["interceptor_killed"]) if "interceptor_killed" in totals else None,
        opponent=opponent,
        digest=hashlib.sha256(b"".join(part.digest.digest() for part in parts)).hexdigest()[:32],
        members=members,
        repeats=all(part.repeats for part in parts),
        missed_decisions=round(totals.get(MISSED, 0)),
        latency_ms=latency_ms(timing.durations) if timing.runs else None,
        flares_ci95=_interval_of(FLARES_USED, parts, members),
        mean_return=mean_return,
        return_ci95=_interval_of("return", parts, members),
    )


def _cells_of_rows(plan: Plan) -> list[list[int]]:
    """Return, for each row, the indices of its cells."""
    rows: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for index, cell in enumerate(plan.cells):
        rows[cell.name, as_toml(cell.point), cell.label].append(index)
    return list(rows.values())


def _pairs_of_rows(first_cells: Sequence[Cell], reference: str | None) -> list[tuple[int, int]]:
    """Return the indices of each two rows of one scenario and point; or each and its reference."""
    places: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row, cell in enumerate(first_cells):
        places[cell.name, as_toml(cell.point)].append(row)
    if reference is None:
        return [pair for rows in places.values() for pair in combinations(rows, 2)]
    pairs = (pair for rows in places.values() for pair in permutations(rows, 2))
    return [(row, other) for row, other in pairs if first_cells[other].label == reference]


def _pairs_with_prompt(first_cells: Sequence[Cell]) -> list[tuple[int, int]]:
    """In a sweep of numbers for the latency, pair each row with its like at the least of them."""
    if not all(type(cell.point.get(LATENCY)) in (int, float) for cell in first_cells):
        return []
    lines: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for row, cell in enumerate(first_cells):
        lines[cell.name, as_toml(cell.point | {LATENCY: 0}), cell.label].append(row)
    pairs = []
    for rows in lines.values():
        prompt = min(rows, key=lambda row: first_cells[row].point[LATENCY])
        pairs += [(row, prompt) for row in rows if row != prompt]
    return pairs


class Summary:
    """A campaign, summed.

    Attributes:
        rows: One for each scenario, sweep point and policy or group.
        differences: Between each two rows that differ only in their policy.
        losses: In a sweep of the latency, each row less the same policy's most prompt one.
        timings: For each row.
        misses: For each row, a histogram of the logarithm of its miss distances.
        failures: The first few of each kind in each cell.
        first_errors: One for each policy that has any.
        notes: What a reader of the rows must know besides.
    """

    def __init__(self, plan: Plan, runs: Iterable[Flown], unrepeatable: Collection[int]) -> None:
        """Sum a `plan`'s `runs`, as many of each cell. `unrepeatable` holds indices of cells."""
        sums = [_Sums(cell, index not in unrepeatable) for index, cell in enumerate(plan.cells)]
        cells_of_rows = _cells_of_rows(plan)
        first_cells = [plan.cells[cells[0]] for cells in cells_of_rows]
        for first, cells in zip(first_cells, cells_of_rows, strict=True):
            if len(cells) > 1:
                shared = PooledTiming(first.flown_scenario)
                for index in cells:
                    sums[index].group_timing = shared
        of_policies = _pairs_of_rows(first_cells, plan.reference)
        pairs = of_policies + _pairs_with_prompt(first_cells)
        paired = PairedSums(cells_of_rows, pairs)
        _add_all(runs, sums, paired, max(1, BLOCK_SIZE // max(len(sums), len(pairs))))

        self.rows: list[Row] = []
        self.timings: list[PooledTiming] = []
        self.misses: list[Counter[int]] = []
        for cells in cells_of_rows:
            parts = [sums[index] for index in cells]
            self.rows.append(_row(parts[0].cell.label, parts))
            self.timings.append(_timing_of(parts))
            self.misses.append(sum((part.misses for part in parts), Counter()))

        differences = paired.differences(self.rows)
        self.differences = differences[: len(of_policies)]
        self.losses = differences[len(of_policies) :]
        if plan.reference:
            self.rows = [replace(row, reference=plan.reference) for row in self.rows]
            for (index, _), difference in zip(of_policies, self.differences, strict=True):
                self.rows[index] = replace(self.rows[index], differences=difference.by_measure())

        self.failures = [failure for part in sums for failure in part.failures]
        first_errors: dict[str, Failure] = {}
        for part in sums:
            for failure in part.failures:
                if failure.raised:
                    first_errors.setdefault(part.cell.policy.name, failure)
        self.first_errors = list(first_errors.values())
        self.notes = list(dict.fromkeys(note for part in sums for note in part.notes()))
        for row, timing in zip(self.rows, self.timings, strict=True):
            self.notes += timing.notes(f"{row.place}, {row.policy}")


def _add_all(
    runs: Iterable[Flown], sums: Sequence[_Sums], paired: PairedSums, seeds_at_once: int
) -> None:
    """Add each run to its cell, and to the differences between rows."""
    stream = iter(runs)
    while block := list(islice(stream, seeds_at_once * len(sums))):
        values = []
        for number, flown in enumerate(block):
            succeeded = sums[number % len(sums)].add(flown)
            values.append(
                (succeeded, *(flown.figures.get(one, math.nan) for one in COMPARED.values()))
            )
        paired.add(np.array(values, float).reshape(-1, len(sums), 1 + len(COMPARED)))
