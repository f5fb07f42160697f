"""All that the bait study measures, in the form in which it is judged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evadebench.campaigns.rows import Row
from evadebench.campaigns.statistics import Interval, paired_interval
from evadebench.studies.bait_rules import Tuning, flares_interval
from evadebench.studies.trainings import Cards

FAR = "tail-chase-far"
SCENARIOS = ("tail-chase", "head-on", "high-approach", FAR)
SITUATIONS = (FAR, "head-on", "high-approach")  # the paper's I, II and III
PAPER_RECIPES = ("bait-ddpg", "bait-pretrained", "bait-pools", "bait-improved", "bait-noisy")


@dataclass(frozen=True)
class Measured:
    """A campaign's row, with its runs in the order of their seeds."""

    row: Row
    outcomes: Sequence[str]
    flares: Sequence[float]

    @property
    def tuning(self) -> Tuning:
        """The intervals of its mean flares and of its escape rate."""
        return Tuning(flares_interval(self.flares), self.row.escape_ci95)

    def gap_from(self, other: Measured) -> tuple[float, Interval]:
        """Return its escape rate less an `other`'s on the seeds that both flew, and an interval."""
        pairs = list(zip(self.outcomes, other.outcomes, strict=False))
        ours_alone = sum(1 for ours, theirs in pairs if ours == "escaped" != theirs)
        theirs_alone = sum(1 for ours, theirs in pairs if theirs == "escaped" != ours)
        total = ours_alone - theirs_alone
        return total / len(pairs), paired_interval(total, ours_alone + theirs_alone, len(pairs))

    def where_threatened(self, without_flares: Measured) -> tuple[int, int, float]:
        """Return its escapes, runs and mean flares on the seeds that are hit `without_flares`."""
        runs = zip(without_flares.outcomes, self.outcomes, self.flares, strict=False)
        threatened = [(outcome, flares) for bare, outcome, flares in runs if bare == "hit"]
        escapes = sum(1 for outcome, _ in threatened if outcome == "escaped")
        flares = sum(flares for _, flares in threatened) / max(len(threatened), 1)
        return escapes, len(threatened), flares


@dataclass(frozen=True)
class Results:
    """All that was measured.

    Attributes:
        image: Through the image loop, by scenario and policy.
        fitted: Against the fitted seeker, likewise.
        curves: Each tuning of a script against the fitted seeker, by scenario and script.
        cards: The card of each seed's training, by recipe.
        decision_ms: The median time of a decision [ms], by policy.
    """

    image: Mapping[tuple[str, str], Measured]
    fitted: Mapping[tuple[str, str], Measured]
    curves: Mapping[tuple[str, str], Sequence[Measured]]
    cards: Cards
    decision_ms: Mapping[str, float]
