"""Observations that no game gives, but that a policy must still answer."""

import numpy as np

_FLOAT = np.finfo(np.float32)
_EDGES = (0, _FLOAT.smallest_subnormal, _FLOAT.tiny, 1, 20, 1e9, _FLOAT.max)


def wild_observations(random, count, size):
    """Return finite float32 rows of either sign: ordinary, of any magnitude, or at an edge."""
    shape = (count, size)
    kinds = (
        random.uniform(0, 100, shape),
        10 ** random.uniform(-45, 38, shape),
        random.choice(_EDGES, shape),
    )
    chosen = random.choice(3, shape, p=random.dirichlet((0.5, 0.5, 0.5)))
    return (np.choose(chosen, kinds) * random.choice((-1, 1), shape)).astype(np.float32)
