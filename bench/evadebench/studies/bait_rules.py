"""The rules by which the bait paper's claims and our targets are judged.

Each is a function of plain numbers. A rate is the fraction of runs that escaped, and an interval
is a rate's 95% interval. `bait_claims` feeds the rules, and words the results.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from evadebench.campaigns.statistics import Interval, margin_of_mean
from evadebench.studies.verdicts import agrees

# The least and the most that each baseline may escape against a calibrated opponent.
CALIBRATION = {"none": (0, 0.01), "random": (0.15, 0.7), "single": (0.75, 0.92)}
# The share of each script's flares that our policy may use.
SHARE_OF_FLARES = {"timer": 0.75, "feedback": 1.0}
RATE_CAP = 0.99  # Flares are compared at this rate at most.

Tuning = tuple[float, float]  # its mean flares, and its rate


# The paper's claims.


def most_converge(converged: int, seeds: int) -> bool:
    """Return whether those that `converged` are more than half of the training `seeds`."""
    return 2 * converged > seeds


def converges_sooner(
    improved: Sequence[int | None], plain: Sequence[int | None], plain_episodes: int
) -> bool:
    """Return whether most improved seeds converge, and sooner by more than the 95% margins.

    Args:
        improved: The episodes that each seed of improved DDPG took; None if it never converged.
        plain: The same for plain DDPG.
        plain_episodes: How long plain DDPG trained. A seed that never converged counts as this.
    """
    fast = [episodes for episodes in improved if episodes is not None]
    slow = [plain_episodes if episodes is None else episodes for episodes in plain]
    if not most_converge(len(fast), len(improved)):
        return False
    margin = math.hypot(margin_of_mean(slow), margin_of_mean(fast))
    return float(np.mean(slow) - np.mean(fast)) > margin


def escapes_as_rarely(interval: Interval, claimed: float) -> bool:
    """Return whether the rate `claimed` without flares is within 1 point of our `interval`."""
    return agrees(interval, claimed, slack=0.01)


def escapes_as_often(interval: Interval, claimed: float) -> bool:
    """Return whether our `interval` reaches the rate `claimed` for the paper's policy."""
    _, high = interval
    return high >= claimed


def uses_as_many_flares(mean_flares: float, claimed: int) -> bool:
    """Return whether our `mean_flares` in a run are within 1 of the number `claimed`."""
    return abs(mean_flares - claimed) <= 1


def paper_decides_in_time(median_ms: float) -> bool:
    """Return whether a decision of `median_ms` [ms] takes no longer than the paper's."""
    return median_ms <= 2.5


# Our targets.


def escapes_with_few_flares(rate: float, mean_flares: float) -> bool:
    """Return whether the `rate` is 98% or more, with `mean_flares` of 3 or fewer in a run."""
    return rate >= 0.98 and mean_flares <= 3


def rate_to_compare_at(rate: float) -> float:
    """Return the rate at which a policy of this `rate` and a script have their flares compared."""
    return min(rate, RATE_CAP)


def flares_needed(tunings: Sequence[Tuning], rate: float) -> float:
    """Return the fewest mean flares with which a script's `tunings` escape at this `rate`.

    Between two tunings, or one and no flares at all, it interpolates. If none is enough: infinity.
    """
    known = sorted([(0.0, 0.0), *tunings], key=lambda tuning: tuning[1])
    enough = [flares for flares, reached in known if reached >= rate]
    for (flares_below, below), (flares_above, above) in combinations(known, 2):
        if below < rate < above:
            enough.append(float(np.interp(rate, (below, above), (flares_below, flares_above))))
    return min(enough, default=math.inf)


def saves_flares(script: str, ours: float, theirs: float) -> bool:
    """Return whether our policy needs no more than its share of a script's flares.

    Args:
        script: "timer" or "feedback".
        ours: The mean flares that our policy needs for some rate.
        theirs: Those that the script needs for it; infinity if it never gets there.
    """
    return ours <= SHARE_OF_FLARES[script] * theirs


def escapes_most_threats(escapes: int, threatened: int) -> bool:
    """Return whether the `escapes` are 95% of the geometries `threatened`, and there are some."""
    return threatened > 0 and escapes >= 0.95 * threatened


def learned_decides_in_time(median_ms: float) -> bool:
    """Return whether a decision of `median_ms` [ms] is quick enough for our policy."""
    return median_ms < 0.1


def trains_in_time(minutes: float) -> bool:
    """Return whether a training of so many `minutes` is quick enough."""
    return minutes < 20


def is_calibrated(baseline: str, rate: float) -> bool:
    """Return whether the `rate` of a `baseline` in CALIBRATION lies in its band."""
    low, high = CALIBRATION[baseline]
    return low <= rate <= high


def fit_follows(fitted_rate: float, image_rate: float, image_interval: Interval) -> bool:
    """Return whether the fitted seeker is within 3 points of the image loop, or in its interval.

    Args:
        fitted_rate: Of a baseline against the fitted seeker.
        image_rate: Of the same baseline through the image loop.
        image_interval: Around `image_rate`.
    """
    return abs(fitted_rate - image_rate) <= 0.03 or agrees(image_interval, fitted_rate, slack=0)
