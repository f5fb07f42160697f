"""Draws for a batch of runs, each keyed by its run's seed and tick, and by a source of noise."""

import numpy as np
from numpy.typing import NDArray

from evadebench_configs.support.compiled import compiled
from evadebench_decision import draws

FIRST_CONSUMER = 1000  # clear of those in `draws`; each source has two, one for each distribution


@compiled
def normals(seeds: NDArray[np.int64], ticks: NDArray[np.int64], source: int) -> NDArray[np.float64]:
    """Return a `source`'s standard normal number for each of some runs' `seeds` and `ticks`."""
    consumer = FIRST_CONSUMER + 2 * source
    values = np.empty(len(seeds))
    for run in range(len(seeds)):
        values[run] = draws.normal(seeds[run], consumer, ticks[run])
    return values


@compiled
def uniforms(
    seeds: NDArray[np.int64], ticks: NDArray[np.int64], source: int
) -> NDArray[np.float64]:
    """Return a `source`'s number from 0 to 1 for each of some runs' `seeds` and `ticks`."""
    consumer = FIRST_CONSUMER + 2 * source + 1
    values = np.empty(len(seeds))
    for run in range(len(seeds)):
        values[run] = draws.uniform(seeds[run], consumer, ticks[run], 0.0, 1.0)
    return values
