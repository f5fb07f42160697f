"""A claim, the verdicts that it can get, and what the rules of both papers share.

A rule holds only if a whole 95% interval lies on the right side of its bar, and fails only if it
lies on the wrong side. Fewer runs widen the interval, so they earn neither verdict more easily.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from evadebench.campaigns.statistics import Interval, margin_of_mean

Finding = bool | None  # whether a rule holds; None if the runs are too few to tell

CALIBRATED = "calibrated"  # The opponent was adjusted until it gave this figure.
INCONCLUSIVE = "inconclusive"
NOT_COMPARABLE = "not comparable"
UNKNOWN = (-math.inf, math.inf)  # the interval of what was not measured


class Claim(NamedTuple):
    """One claim of a paper or target of ours, what we measured, the rule, and the verdict by it."""

    what: str
    claimed: str
    ours: str
    rule: str
    verdict: str


def reproduced(finding: Finding) -> str:
    """Return the verdict on a paper's claim, given its rule's `finding`."""
    return {True: "reproduced", False: "not reproduced", None: INCONCLUSIVE}[finding]


def met(finding: Finding) -> str:
    """Return the verdict on a target of our own, given its rule's `finding`."""
    return {True: "met", False: "missed", None: INCONCLUSIVE}[finding]


def within(interval: Interval, least: float, most: float) -> Finding:
    """Return whether what an `interval` estimates lies from `least` to `most`."""
    low, high = interval
    if least <= low and high <= most:
        return True
    if high < least or most < low:
        return False
    return None


def at_least(interval: Interval, least: float) -> Finding:
    """Return whether what an `interval` estimates is `least` or more."""
    return within(interval, least, math.inf)


def at_most(interval: Interval, most: float) -> Finding:
    """Return whether what an `interval` estimates is `most` or less."""
    return within(interval, -math.inf, most)


def all_of(findings: Iterable[Finding]) -> Finding:
    """Return whether all of some `findings` hold. One that fails settles it."""
    found = set(findings)
    if False in found:
        return False
    if None in found:
        return None
    return True


def less(first: Interval, second: Interval) -> Interval:
    """Return the widest interval for what the `first` estimates less what the `second` does."""
    return first[0] - second[1], first[1] - second[0]


def around_mean(values: Sequence[float]) -> Interval:
    """Return Student's interval for the mean of some `values`. One value alone tells nothing."""
    if len(values) < 2:
        return UNKNOWN
    mean = float(np.mean(values))
    margin = margin_of_mean(values)
    return mean - margin, mean + margin


def speed_claim(what: str, claimed: str, ours: str) -> Claim:
    """Return the claim on a speed, which is `what` the paper `claimed`, beside `ours`."""
    return Claim(what, claimed, ours, "the paper's is on other hardware", NOT_COMPARABLE)
