"""What a campaign reports: a row for each combination, differences between rows, and failures."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from evadebench.campaigns.statistics import Interval
from evadebench.campaigns.sweeps import in_words
from evadebench_decision.engagement import Figure
from evadebench_decision.registry import find_engagement


class Estimate(NamedTuple):
    """A mean, and its 95% interval."""

    value: float
    ci95: Interval


@dataclass(frozen=True)
class Row:
    """One scenario, sweep point and policy, as `campaign --json` prints it.

    An escape is whatever the engagement counts as a success. Errors are runs that did not escape.
    For a group of policies the counts are summed, the interval is across its members, and
    `members` has the row of each.
    """

    scenario: str
    engagement: str
    policy: str
    point: dict[str, Any]
    runs: int
    escaped: int
    timeouts: int
    errors: int
    escape_rate: float
    escape_ci95: Interval
    figures: dict[str, float]  # the mean of each, over the runs that have it
    mean_flares: float | None
    mean_miss_m: float | None
    kills: int | None  # escapes in which the defender destroyed the interceptor
    opponent: str
    digest: str
    members: list[Row] = field(default_factory=list, repr=False)
    repeats: bool = True  # False if a seed that was flown again gave another run
    missed_decisions: int = 0  # in all of its runs
    latency_ms: dict[str, dict[str, float]] | None = field(default=None, repr=False)  # if timed
    flares_ci95: Interval | None = None
    mean_return: float | None = None  # by the engagement's default reward
    return_ci95: Interval | None = None
    reference: str | None = None  # the policy that was named as that
    # This row less that one's, by "escape_rate", "flares" and "return": `difference` and `ci95`.
    differences: dict[str, dict[str, Any]] | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, as JSON takes them."""
        return asdict(self)

    @property
    def place(self) -> str:
        """The scenario and the sweep point, for people."""
        return ", ".join((self.scenario, *in_words(self.point)))


@dataclass(frozen=True)
class Difference:
    """The first policy's escape rate less the second's, seed by seed."""

    first: Row
    second: Row
    pairs: int
    difference: float
    ci95: Interval
    means: dict[str, Estimate] = field(default_factory=dict)  # the same of "flares" and "return"

    def by_measure(self) -> dict[str, dict[str, Any]]:
        """Return all of it, as a row's `differences` has it."""
        estimates = {"escape_rate": Estimate(self.difference, self.ci95), **self.means}
        return {
            name: {"difference": one.value, "ci95": one.ci95} for name, one in estimates.items()
        }


class Failure(NamedTuple):
    """A run that did not escape."""

    command: str  # that flies it alone
    why: str  # its outcome, or its error
    raised: bool  # It ended in an error, and so has no outcome.


def success_of(rows: Sequence[Row]) -> str:
    """Return the noun for what the rates of some `rows` count, such as "escape"."""
    nouns = {find_engagement(row.engagement).success for row in rows}
    return nouns.pop() if len(nouns) == 1 else "success"


def figures_in_tables(rows: Sequence[Row]) -> list[Figure]:
    """Return the figures whose means a table of some `rows` gives.

    Two engagements share a column only if they give a figure the same name and the same label.
    """
    figures = (figure for row in rows for figure in find_engagement(row.engagement).figures)
    shown = {(figure.name, figure.label): figure for figure in figures if figure.in_tables}
    return list(shown.values())


def mean_in_table(row: Row, figure: Figure) -> float | None:
    """Return what a `row` has in the column of a `figure`, which may be another engagement's."""
    own = find_engagement(row.engagement).figures_by_name.get(figure.name)
    if own is None or own.label != figure.label:
        return None
    return row.figures.get(figure.name)
