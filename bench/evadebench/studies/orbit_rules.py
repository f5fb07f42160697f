"""The rules by which the active-defence paper's claims and our targets are judged.

Each is a function of plain numbers. A rate is the fraction of runs that escaped, and an interval
is a rate's 95% interval. A loss is the rate against the standard interceptor less the rate against
one of 10 g. SOGL is the paper's classical guidance law. `orbit_claims` feeds the rules, and words
the results.
"""

from collections.abc import Iterable

from evadebench.campaigns.statistics import Interval
from evadebench.studies.verdicts import NOT_COMPARABLE, agrees, met, reproduced

PAPER_EPISODES = 20_000
CLAIMED_SPEEDS = {"sogl": 69_000, "paper": 1100}  # [decisions/s] by policy
TARGET_RATES = {"10km": 0.99, "0-15km": 0.95, "0.15mrad": 0.9}  # of our policy, by headline case
TARGET_LOSS = 0.15  # of our policy
TARGET_SPEED = 10_000  # [decisions/s] of our policy


# The paper's claims.


def sogl_agrees(interval: Interval, claimed: float) -> bool:
    """Return whether a rate `claimed` for SOGL is within 5 points of our `interval`."""
    return agrees(interval, claimed, slack=0.05)


def sogl_loses_as_much(loss: float) -> bool:
    """Return whether SOGL's `loss` is over the paper's 75 points."""
    return loss > 0.75


def decides_as_fast(policy: str, decisions_per_second: float) -> bool:
    """Return whether a `policy` in CLAIMED_SPEEDS makes as many `decisions_per_second`."""
    return decisions_per_second >= CLAIMED_SPEEDS[policy]


def is_as_good_at_best(rate: float) -> bool:
    """Return whether the `rate` of the paper's method is within 2 points of its 99%."""
    return rate >= 0.97


def shaped_beats_sparse(shaped: float, sparse: float) -> bool:
    """Return whether the `shaped` reward's rate is over 10 points above the `sparse` reward's."""
    return shaped > sparse + 0.1


def holds_at_every_distance(rates: Iterable[float]) -> bool:
    """Return whether the worst of the `rates`, one for each distance, is 90% or more."""
    return min(rates) >= 0.9


def withstands_10g(rate: float, loss: float) -> bool:
    """Return whether a `rate` of 90% or more suffers a `loss` under the paper's 34 points."""
    return rate >= 0.9 and loss < 0.34


def withstands_noise(rate: float) -> bool:
    """Return whether the `rate` under 0.15 mrad is at most 5 points below the paper's 80%."""
    return rate >= 0.75


def verdict_on_training(holds: bool, episodes: int) -> str:
    """Return the verdict on a claim about the paper's policy.

    Args:
        holds: Whether the claim's rule holds.
        episodes: How long we trained. A miss after less than the paper's is not held against it.
    """
    if not holds and episodes < PAPER_EPISODES:
        return NOT_COMPARABLE
    return reproduced(holds)


# Our targets.


def reaches_target(case: str, rate: float) -> bool:
    """Return whether our policy's `rate` is enough in a `case` of TARGET_RATES."""
    return rate >= TARGET_RATES[case]


def loses_little(loss: float) -> bool:
    """Return whether our policy's `loss` is under its target."""
    return loss < TARGET_LOSS


def verdict_at_both_steps(at_step: bool, at_half_step: bool) -> str:
    """Return the verdict on a target. One that does not survive half the step is an artefact.

    Args:
        at_step: Whether its rule holds at the scenario's own physics step.
        at_half_step: Whether it holds at half of that.
    """
    if at_step and not at_half_step:
        return "artefact"
    return met(at_step)


def learned_decides_in_time(decisions_per_second: float) -> bool:
    """Return whether so many `decisions_per_second` are enough for our policy."""
    return decisions_per_second >= TARGET_SPEED


def trains_in_time(minutes: float) -> bool:
    """Return whether a training of so many `minutes` is quick enough."""
    return minutes < 45
