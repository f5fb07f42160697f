"""The stratified bootstrap: each task's runs are drawn again, and the tasks stay as they are."""

from collections.abc import Sequence

import numpy as np

from evadebench.campaigns.statistics import Interval
from evadebench_decision.simulation import Doubles

RESAMPLES = 10_000
MOST_COUNTS = 1_000_000  # that are drawn at once


def _resampled_means(values: Doubles, generator: np.random.Generator) -> Doubles:
    """Runs share few different scores, so only how often each of those is drawn matters."""
    distinct, counts = np.unique(values, return_counts=True)
    at_once = max(MOST_COUNTS // len(distinct), 1)
    sums = []
    for done in range(0, RESAMPLES, at_once):
        size = min(at_once, RESAMPLES - done)
        sums.append(generator.multinomial(len(values), counts / len(values), size) @ distinct)
    return np.concatenate(sums) / len(values)


def mean_of_tasks(tasks: Sequence[Doubles]) -> tuple[float, Interval]:
    """Return the mean of some `tasks`' means, and its 95% interval, given each one's values."""
    generator = np.random.default_rng(0)
    means = np.mean([_resampled_means(values, generator) for values in tasks], axis=0)
    mean = float(np.mean([values.mean() for values in tasks]))
    low, high = np.percentile(means, (2.5, 97.5)).tolist()
    return mean, (min(low, mean), max(high, mean))  # Rounding may put a lone value outside.
