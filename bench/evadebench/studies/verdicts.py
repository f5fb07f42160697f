"""A claim, the verdicts that it can get, and what the rules of both papers share."""

from typing import NamedTuple

from evadebench.campaigns.statistics import Interval

NOT_COMPARABLE = "not comparable"


class Claim(NamedTuple):
    """One claim of a paper or target of ours, what we measured, the rule, and the verdict by it."""

    what: str
    claimed: str
    ours: str
    rule: str
    verdict: str


def reproduced(holds: bool) -> str:
    """Return the verdict on a paper's claim, given whether its rule `holds`."""
    return "reproduced" if holds else "not reproduced"


def met(holds: bool) -> str:
    """Return the verdict on a target of our own, given whether its rule `holds`."""
    return "met" if holds else "missed"


def agrees(interval: Interval, claimed: float, slack: float) -> bool:
    """Return whether a `claimed` rate is in a measured `interval`, or within `slack` of it.

    All three are fractions, so a slack of 0.01 is one percentage point.
    """
    low, high = interval
    return low - slack <= claimed <= high + slack
