"""The rules by which the active-defence paper's claims and our targets are judged.

Each is a function of plain numbers. A rate is the fraction of runs that escaped, and is given as
its 95% interval. `orbit_claims` and `orbit_targets` feed the rules, and word the results.
"""

from collections.abc import Iterable, Sequence

from evadebench.campaigns.statistics import Interval, wilson
from evadebench.studies.verdicts import (
    UNKNOWN,
    Finding,
    all_of,
    around_mean,
    at_least,
    at_most,
    less,
    met,
)

LEAST_SEEDS = 3  # for a verdict on learning
TARGET_RATES = {"10km": 0.99, "0-15km": 0.95, "0.15mrad": 0.9}  # of our policy, by headline case


def across_seeds(escapes: Sequence[int], runs: int) -> Interval:
    """Return the interval of a recipe's rate, from its seeds' `escapes` in the same `runs` each.

    It covers both how the seeds differ, and the doubt that so many runs leave of any one.
    """
    if len(escapes) < LEAST_SEEDS:
        return UNKNOWN
    low, high = around_mean([escaped / runs for escaped in escapes])
    runs_low, runs_high = wilson(sum(escapes) / len(escapes), runs)
    return max(min(low, runs_low), 0.0), min(max(high, runs_high), 1.0)


def beats(rate: Interval, other: Interval) -> Finding:
    """Return whether a `rate` is a point or more above an `other`."""
    return at_least(less(rate, other), 0.01)


def is_as_good_at_best(rate: Interval) -> Finding:
    """Return whether the `rate` of the paper's method is at most 2 points under its 99%."""
    return at_least(rate, 0.97)


def holds_at_every_distance(rates: Iterable[Interval]) -> Finding:
    """Return whether each of the `rates`, one for each distance, is 90% or more."""
    return all_of(at_least(rate, 0.9) for rate in rates)


def has_fallen(rate: Interval) -> Finding:
    """Return whether the `rate` at 15 km is at most 10 points over the paper's 0%."""
    return at_most(rate, 0.1)


def withstands(standard: Interval, harder: Interval, most_loss: float) -> Finding:
    """Return whether a `standard` rate of 90% or more loses at most `most_loss` when `harder`."""
    return all_of((at_least(standard, 0.9), at_most(less(standard, harder), most_loss)))


def withstands_noise(rate: Interval) -> Finding:
    """Return whether the `rate` under 0.15 mrad is at most 5 points under the paper's 80%."""
    return at_least(rate, 0.75)


def verdict_at_every_step(at_step: Finding, at_other_steps: Iterable[Finding]) -> str:
    """Return the verdict on a target. One that another step of the physics undoes is an artefact.

    Args:
        at_step: Whether its rule holds at the scenario's own step.
        at_other_steps: Whether it does at each shorter and longer one.
    """
    elsewhere = all_of(at_other_steps)
    if at_step and elsewhere is False:
        return "artefact"
    if at_step:
        return met(elsewhere)
    return met(at_step)
