"""The rules by which the bait paper's claims and our targets are judged.

Each is a function of plain numbers. A rate is the fraction of runs that escaped, and is given as
its 95% interval, as is a mean of flares. `bait_claims` and `bait_targets` feed the rules.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evadebench.campaigns.statistics import Interval, margin_of_mean, wilson
from evadebench.studies.verdicts import (
    UNKNOWN,
    Finding,
    all_of,
    around_mean,
    at_least,
    at_most,
    within,
)

# The least and the most that each baseline may escape against a calibrated opponent.
CALIBRATION = {"none": (0, 0.01), "random": (0.15, 0.7), "single": (0.75, 0.92)}
# The least rate, and the most flares, that we ask of each trained policy in each situation.
TARGETS = {"paper": (0.95, 6), "learned": (0.98, 3)}
# The share of each script's flares that our policy may use.
SHARE_OF_FLARES = {"timer": 0.75, "feedback": 1.0}
COMPARED_AT = 0.99  # the rate at which flares are compared
FLARES_ON_BOARD = 10
LEAST_SEEDS = 10  # for a verdict on learning


class Tuning(NamedTuple):
    """How a policy, or a script with one set of settings, does."""

    flares: Interval
    rate: Interval


def flares_interval(used: Sequence[float]) -> Interval:
    """Return an interval for the mean of the flares `used` in some runs.

    A few runs may all use the same number. So, as Wilson's interval does for a rate, it adds two
    runs at each extreme.
    """
    return around_mean([*used, 0, 0, FLARES_ON_BOARD, FLARES_ON_BOARD])


# The paper's claims.


def saving(episodes: Sequence[int], plain: Sequence[int]) -> tuple[float, Interval]:
    """Return the share of plain DDPG's episodes that a recipe saves, and its interval.

    The interval is of the logarithm of the ratio of the means, by the delta method.

    Args:
        episodes: That each seed of the recipe took to converge; all of them, if it never did.
        plain: The same for plain DDPG.
    """
    means = [max(float(np.mean(seeds)), 1.0) for seeds in (episodes, plain)]
    ratio = means[0] / means[1]
    if min(len(episodes), len(plain)) < LEAST_SEEDS:
        return 1 - ratio, UNKNOWN
    margin = math.hypot(margin_of_mean(episodes) / means[0], margin_of_mean(plain) / means[1])
    return 1 - ratio, (1 - ratio * math.exp(margin), 1 - ratio * math.exp(-margin))


def saves_as_much(saved: Interval) -> Finding:
    """Return whether the share `saved` is at most 10 points under the paper's 46.3%."""
    return at_least(saved, 0.363)


def saves_any(saved: Interval) -> Finding:
    """Return whether the share of episodes `saved` is 1% or more."""
    return at_least(saved, 0.01)


def most_converge(converged: int, seeds: int) -> Finding:
    """Return whether a training more often converges than not, if `converged` of `seeds` did."""
    if seeds < LEAST_SEEDS:
        return None
    return at_least(wilson(converged, seeds), 0.5)


def uses_as_few_flares(flares: Interval, claimed: int) -> Finding:
    """Return whether the mean `flares` are at most half a flare over the number `claimed`."""
    return at_most(flares, claimed + 0.5)


# Our targets.


def four_in_five_converge(converged: int, seeds: int) -> Finding:
    """Return whether those that `converged` are four fifths of the `seeds`."""
    if seeds < LEAST_SEEDS:
        return None
    return 5 * converged >= 4 * seeds


def escapes_with_few_flares(policy: str, tuning: Tuning) -> Finding:
    """Return whether the `tuning` of a `policy` in TARGETS is as good as is asked of it."""
    least_rate, most_flares = TARGETS[policy]
    return all_of((at_least(tuning.rate, least_rate), at_most(tuning.flares, most_flares)))


def flares_needed(points: Sequence[tuple[float, float]]) -> float:
    """Return the fewest flares that escape at COMPARED_AT, given `points` of flares and rate.

    Between two points, or one and no flares at all, it interpolates. If none is enough: infinity.
    """
    known = sorted([(0.0, 0.0), *points], key=lambda point: point[1])
    enough = [flares for flares, rate in known if rate >= COMPARED_AT]
    for (flares_below, below), (flares_above, above) in combinations(known, 2):
        if below < COMPARED_AT < above:
            mixture = np.interp(COMPARED_AT, (below, above), (flares_below, flares_above))
            enough.append(float(mixture))
    return min(enough, default=math.inf)


def _needed_at_best_and_worst(tunings: Sequence[Tuning]) -> Interval:
    at_best = flares_needed([(tuning.flares[0], tuning.rate[1]) for tuning in tunings])
    at_worst = flares_needed([(tuning.flares[1], tuning.rate[0]) for tuning in tunings])
    return at_best, at_worst


def saves_flares(script: str, ours: Tuning, theirs: Sequence[Tuning]) -> Finding:
    """Return whether our policy escapes at COMPARED_AT, on no more than its share of flares.

    Args:
        script: "timer" or "feedback".
        ours: How our policy does.
        theirs: How each tuning of the script does.
    """
    our_best, our_worst = _needed_at_best_and_worst([ours])
    their_best, their_worst = _needed_at_best_and_worst(theirs)
    share = SHARE_OF_FLARES[script]
    if our_best == math.inf or our_best > share * their_worst:
        return False
    if our_worst < math.inf and our_worst <= share * their_best:
        return True
    return None


def escapes_most_threats(escapes: int, threatened: int) -> Finding:
    """Return whether the `escapes` are 95% of the geometries `threatened`."""
    if threatened == 0:
        return None
    return at_least(wilson(escapes, threatened), 0.95)


def is_calibrated(baseline: str, rate: Interval) -> Finding:
    """Return whether the `rate` of a `baseline` in CALIBRATION lies in its band."""
    return within(rate, *CALIBRATION[baseline])


def fit_follows(gap: Interval) -> Finding:
    """Return whether the `gap` from the image loop's rate to the fitted seeker's is 3 points."""
    return within(gap, -0.03, 0.03)
