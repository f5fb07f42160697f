"""Seeds for training, which never touch those that are kept for evaluation."""

import numpy as np

from evadebench_configs.fields import EVALUATION_SEEDS, MAX_SEED
from evadebench_decision.simulation import Integers


def training_seeds(random: np.random.Generator, count: int) -> Integers:
    """Draw `count` seeds from `random`, all above those that are reserved for evaluation."""
    return random.integers(EVALUATION_SEEDS.stop, MAX_SEED, count)


def training_seed(random: np.random.Generator) -> int:
    """Draw from `random` what `training_seeds(random, 1)` would, in a fraction of its time."""
    return int(random.integers(EVALUATION_SEEDS.stop, MAX_SEED))
