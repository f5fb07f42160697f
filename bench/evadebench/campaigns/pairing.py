"""Sum the differences between pairs of rows, seed by seed."""

import math
from collections.abc import Sequence

import numpy as np

from evadebench.campaigns.flown import RETURN
from evadebench.campaigns.rows import Difference, Estimate, Row
from evadebench.campaigns.statistics import margin_of_mean, margin_of_sums, paired_interval
from evadebench_decision.simulation import Doubles

# Beside success, what is compared: by its name in a difference, the figure of a run.
FLARES_USED = "flares"  # Any engagement may count some, in a figure of the name below.
COMPARED = {FLARES_USED: "flares_used", "return": RETURN}


def mean_in(row: Row, name: str) -> float | None:
    """Return a `row`'s mean of what is compared under this `name`."""
    return row.mean_flares if name == FLARES_USED else row.mean_return


def margin_across(members: Sequence[Row], name: str = "") -> float:
    """Return half the interval across a group's `members`: of their rates, or their `name`."""
    values = [mean_in(member, name) if name else member.escape_rate for member in members]
    return margin_of_mean([value for value in values if value is not None])


class PairedSums:
    """Of some `pairs` of rows, by index. `cells_of_rows` has the indices of each row's cells."""

    def __init__(
        self, cells_of_rows: Sequence[list[int]], pairs: Sequence[tuple[int, int]]
    ) -> None:
        self._cells_of_rows = cells_of_rows
        self._pairs = pairs
        shape = (len(pairs), 1 + len(COMPARED))  # Success comes first.
        self._counts = np.zeros(shape, int)
        self._totals = np.zeros(shape)
        self._squares = np.zeros(shape)

    def add(self, values: Doubles) -> None:
        """Count some seeds' `values`: by seed, cell, and success then COMPARED. NaN is none."""
        if not self._pairs:
            return
        by_row = np.stack([values[:, cells].mean(axis=1) for cells in self._cells_of_rows], axis=1)
        firsts, seconds = map(list, zip(*self._pairs, strict=True))
        gaps = by_row[:, firsts] - by_row[:, seconds]
        self._counts += np.isfinite(gaps).sum(axis=0)
        self._totals += np.nansum(gaps, axis=0)
        self._squares += np.nansum(gaps**2, axis=0)

    def differences(self, rows: Sequence[Row]) -> list[Difference]:
        """Return the difference of each pair, given all of the `rows`."""
        return [
            self._difference(number, rows[first], rows[second])
            for number, (first, second) in enumerate(self._pairs)
        ]

    def _difference(self, number: int, first: Row, second: Row) -> Difference:
        def across(name: str) -> float:
            return math.hypot(
                margin_across(first.members, name), margin_across(second.members, name)
            )

        columns = (self._counts[number], self._totals[number], self._squares[number])
        (seeds, total, squares), *others = zip(*(one.tolist() for one in columns), strict=True)
        interval = paired_interval(total, squares, seeds, across(""))
        means = {}
        for name, (count, gaps, gap_squares) in zip(COMPARED, others, strict=True):
            if count > 1:
                margin = math.hypot(margin_of_sums(count, gaps, gap_squares), across(name))
                means[name] = Estimate(gaps / count, (gaps / count - margin, gaps / count + margin))
        return Difference(first, second, seeds, total / seeds, interval, means)
