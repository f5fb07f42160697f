"""Experience pools, which take memory only as they fill."""

import torch
from torch import Tensor


class Pool:
    """A ring of at most `capacity` rows. Its storage doubles when it must."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._added = 0  # rows, ever
        self._rows = torch.empty(0, 0)

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, rows: Tensor) -> None:
        """Keep `rows`, in place of the oldest once the pool is full."""
        rows = rows[-self._capacity :]
        if len(rows) == 0:
            return
        needed = min(self._added + len(rows), self._capacity)
        if needed > len(self._rows):
            grown = rows.new_empty(min(2 * needed, self._capacity), rows.shape[1])
            if len(self) > 0:
                grown[: len(self)] = self._rows[: len(self)]
            self._rows = grown
        places = torch.arange(self._added, self._added + len(rows)) % self._capacity
        self._rows[places] = rows
        self._added += len(rows)

    def sample(self, count: int) -> Tensor:
        """Return `count` rows, drawn uniformly with replacement."""
        places = torch.randint(len(self), (count,))
        return self._rows.index_select(0, places.to(self._rows.device))

    def state(self) -> tuple[Tensor, int]:
        """Return what a checkpoint holds: the rows, and how many were ever added."""
        return self._rows[: len(self)].clone(), self._added

    def restore(self, rows: Tensor, added: int) -> None:
        """Go on from the `rows`, and the count of those ever `added`, that `state` returned."""
        self._rows = rows
        self._added = added


class Replay:
    """One pool; or, as in the bait paper's Eq. 18, one for successes and one for failures.

    Args:
        capacity: The most transitions in each pool.
        failure_share: The share of a batch that failures give, from 0 to 1; None for one pool.
    """

    def __init__(self, capacity: int, failure_share: float | None) -> None:
        self._failure_share = failure_share
        self.pools = (Pool(capacity), Pool(capacity))

    def __len__(self) -> int:
        return sum(len(pool) for pool in self.pools)

    def add(self, rows: Tensor, succeeded: Tensor) -> None:
        """Keep transitions.

        Args:
            rows: One for each transition.
            succeeded: For each, whether its episode ended well.
        """
        successes, failures = self.pools
        if self._failure_share is None:
            successes.add(rows)
        else:
            successes.add(rows[succeeded])
            failures.add(rows[~succeeded])

    def sample(self, count: int) -> Tensor:
        """Return a batch of `count` rows. While one pool is empty, the other gives them all."""
        successes, failures = self.pools
        if self._failure_share is None or len(failures) == 0:
            return successes.sample(count)
        if len(successes) == 0:
            return failures.sample(count)
        from_failures = round(count * self._failure_share)
        return torch.cat((successes.sample(count - from_failures), failures.sample(from_failures)))
