"""A run's digest: a hash of its state and action at each decision, and of its last state."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evadebench_decision.simulation import Doubles, Flags

DIGITS = 32  # hexadecimal ones, of SHA-256
HELD_DECISIONS = 50  # of each run in a batch, before they are hashed


class Digest:
    """That of one run."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, numbers: NDArray[Any]) -> None:
        """Take the next `numbers`: a fingerprint, an action, or a run of such pairs."""
        self._hash.update(numbers.data)

    def ending_with(self, fingerprint: NDArray[Any]) -> str:
        """Return the digest of a run whose last state has this `fingerprint`."""
        whole = self._hash.copy()
        whole.update(fingerprint.data)
        return whole.hexdigest()[:DIGITS]


class Digests:
    """Those of a batch of runs. A hash is far quicker when it is given much at once."""

    def __init__(self, fingerprints: Doubles, action_size: int) -> None:
        """Follow a view of the runs' `fingerprints`, and actions of `action_size` numbers."""
        size, self._width = fingerprints.shape
        self._fingerprints = fingerprints
        self._digests = [Digest() for _ in range(size)]
        self._held = np.empty((size, HELD_DECISIONS, self._width + action_size))
        self._counts = np.zeros(size, np.int64)  # of the decisions that are held for each run
        self._place = 0  # of the next

    def add(self, actions: Doubles, flying: Flags) -> None:
        """Take the `actions` that the runs which are still `flying` have decided on."""
        self._held[:, self._place, : self._width] = self._fingerprints
        self._held[:, self._place, self._width :] = actions
        self._counts[flying] += 1
        self._place += 1
        if self._place == HELD_DECISIONS:
            self._hash_held()

    def _hash_held(self) -> None:
        for digest, held, count in zip(
            self._digests, self._held, self._counts.tolist(), strict=True
        ):
            digest.add(held[:count])
        self._counts[:] = 0
        self._place = 0

    def endings(self) -> list[str]:
        """Return each run's digest, now that all are over."""
        self._hash_held()
        pairs = zip(self._digests, self._fingerprints, strict=True)
        return [digest.ending_with(fingerprint) for digest, fingerprint in pairs]
