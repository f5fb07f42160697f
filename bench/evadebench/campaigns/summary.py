"""Sum a campaign's runs in one pass, in memory that does not grow with their number."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np

from evadebench.campaigns.plan import Cell, Plan
from evadebench.campaigns.statistics import Interval, margin_of_mean, paired_interval, wilson
from evadebench.campaigns.worker import ERROR, Flown
from evadebench_configs.writing import as_toml

MISS_BINS_PER_DECADE, LEAST_MISS = 20, 0.1  # [m]
FAILURES_KEPT = 3  # of each kind, for each policy


@dataclass(frozen=True)
class Row:
    """One scenario, sweep point and policy, as `campaign --json` prints it.

    Errors are runs that did not escape. For a group of policies the counts are summed, the
    interval is across its members, and `members` has the row of each.
    """

    scenario: str
    policy: str
    point: dict[str, Any]
    runs: int
    escaped: int
    timeouts: int
    errors: int
    escape_rate: float
    escape_ci95: Interval
    mean_flares: float | None
    mean_miss_m: float | None
    kills: int | None  # escapes in which the defender destroyed the interceptor
    opponent: str
    digest: str
    members: list["Row"] = field(default_factory=list, repr=False)
    repeats: bool = True  # False if a seed that was flown again gave another run

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, as JSON takes them."""
        return asdict(self)

    @property
    def place(self) -> str:
        """The scenario and the sweep point, for people."""
        return ", ".join((self.scenario, *(f"{k}={as_toml(v)}" for k, v in self.point.items())))


@dataclass(frozen=True)
class Difference:
    """The first policy's escape rate less the second's, seed by seed."""

    first: Row
    second: Row
    pairs: int
    difference: float
    ci95: Interval


class Failure(NamedTuple):
    """A run that did not escape: the command that flies it alone, and its outcome or error."""

    command: str
    why: str

    @property
    def raised(self) -> bool:
        """Whether it ended in an error, and so has no outcome."""
        return self.why not in ("hit", "timeout")


class _Sums:
    def __init__(self, cell: Cell, repeats: bool) -> None:
        self.cell = cell
        self.repeats = repeats
        self.digest = hashlib.sha256()
        self.outcomes: Counter[str] = Counter()
        self.counts: Counter[str] = Counter()
        self.totals: dict[str, float] = defaultdict(float)
        self.misses: Counter[int] = Counter()
        self.failures: list[Failure] = []

    def notes(self) -> Iterator[str]:
        """Yield what a reader of the cell's figures must know besides."""
        name = self.cell.policy.name
        if not self.repeats:
            yield (
                f'The policy "{name}" does not repeat: a seed that was flown again gave another '
                "run. It may use an unseeded generator, the clock, or a file that changed."
            )
        if self.cell.identity.retired_as:
            yield f'"{self.cell.label}" is an earlier release\'s: {self.cell.identity.retired_as}.'

    def add(self, run: int, flown: Flown) -> None:
        self.outcomes[flown.outcome] += 1
        self.digest.update((flown.digest or ERROR).encode())
        for name, value in flown.figures.items():
            if value is not None:
                self.counts[name] += 1
                self.totals[name] += value
        if (miss := flown.figures["miss_distance_m"]) is not None:
            self.misses[math.floor(MISS_BINS_PER_DECADE * math.log10(max(miss, LEAST_MISS)))] += 1
        if flown.outcome != "escaped" and self.outcomes[flown.outcome] <= FAILURES_KEPT:
            self.failures.append(Failure(self.cell.command(run), flown.error or flown.outcome))


def _row(label: str, parts: Sequence[_Sums]) -> Row:
    outcomes = sum((part.outcomes for part in parts), Counter())
    runs = outcomes.total()
    cell = parts[0].cell
    members = [_row(part.cell.policy.name, [part]) for part in parts] if len(parts) > 1 else []
    rate = outcomes["escaped"] / runs
    # Members share their seeds, so together they are no surer of the seeds than one is.
    low, high = wilson(outcomes["escaped"] / len(parts), runs / len(parts))
    across = _across(members)
    interval = max(min(low, rate - across), 0.0), min(max(high, rate + across), 1.0)

    def total(name: str) -> tuple[float, int]:
        return sum(part.totals[name] for part in parts), sum(part.counts[name] for part in parts)

    flares, misses, kills = map(total, ("flares_used", "miss_distance_m", "interceptor_killed"))
    return Row(
        scenario=cell.name,
        policy=label,
        point=cell.point,
        runs=runs,
        escaped=outcomes["escaped"],
        timeouts=outcomes["timeout"],
        errors=outcomes[ERROR],
        escape_rate=rate,
        escape_ci95=interval,
        mean_flares=flares[0] / flares[1] if flares[1] else None,
        mean_miss_m=misses[0] / misses[1] if misses[1] else None,
        kills=round(kills[0]) if kills[1] else None,
        opponent=cell.identity.models["opponent"],
        digest=hashlib.sha256(b"".join(part.digest.digest() for part in parts)).hexdigest()[:32],
        members=members,
        repeats=all(part.repeats for part in parts),
    )


def _across(members: Sequence[Row]) -> float:
    return margin_of_mean([one.escape_rate for one in members])


class Summary:
    """Rows, paired differences, miss distances and the first failures of each row."""

    def __init__(self, plan: Plan, runs: Iterable[Flown], unrepeatable: Collection[int]) -> None:
        """Sum whole rounds of a plan's runs. `unrepeatable` holds indices of its cells."""
        sums = [_Sums(cell, index not in unrepeatable) for index, cell in enumerate(plan.cells)]
        groups: dict[tuple[str, str, str], list[int]] = defaultdict(list)
        for index, cell in enumerate(plan.cells):
            groups[cell.name, as_toml(cell.point), cell.label].append(index)
        places: dict[tuple[str, str], list[int]] = defaultdict(list)
        for row, key in enumerate(groups):
            places[key[:2]].append(row)
        pairs = [pair for rows in places.values() for pair in combinations(rows, 2)]
        firsts, seconds = np.array(pairs, int).reshape(-1, 2).T
        moments = np.zeros((2, len(pairs)))  # the sum, and the sum of squares, of the differences

        stream, number = iter(runs), 0
        seeds_at_once = max(1, 4096 // max(len(sums), len(pairs)))
        while block := list(islice(stream, seeds_at_once * len(sums))):
            for flown in block:
                sums[number % len(sums)].add(number // len(sums), flown)
                number += 1
            escapes = [one.outcome == "escaped" for one in block]
            by_cell = np.reshape(escapes, (-1, len(sums))).astype(float)
            by_row = np.column_stack([by_cell[:, cells].mean(1) for cells in groups.values()])
            gaps = by_row[:, firsts] - by_row[:, seconds]
            moments += gaps.sum(0), (gaps**2).sum(0)

        parts = [[sums[index] for index in cells] for cells in groups.values()]
        self.rows = [_row(key[2], some) for key, some in zip(groups, parts, strict=True)]
        self.misses = [sum((part.misses for part in some), Counter()) for some in parts]
        self.failures = [failure for part in sums for failure in part.failures]
        first_errors: dict[str, Failure] = {}
        for part in sums:
            for failure in part.failures:
                if failure.raised:
                    first_errors.setdefault(part.cell.policy.name, failure)
        self.first_errors = list(first_errors.values())  # one for each policy that has any
        self.notes = list(dict.fromkeys(note for part in sums for note in part.notes()))
        self.differences = []
        seeds = number // len(sums)
        for (a, b), (total, squares) in zip(pairs, moments.T.tolist(), strict=True):
            first = self.rows[a]
            second = self.rows[b]
            across = math.hypot(_across(first.members), _across(second.members))
            interval = paired_interval(total, squares, seeds, across)
            self.differences.append(Difference(first, second, seeds, total / seeds, interval))
