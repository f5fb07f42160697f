"""Experience pools, which take memory only as they fill."""

import torch
from torch import Tensor


class Pool:
    """A ring of rows. Its storage doubles when it must, up to the capacity."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._added = capacity, 0
        self._rows = torch.empty(0, 0)

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, rows: Tensor) -> None:
        """Keep rows, in place of the oldest once the pool is full."""
        rows = rows[-self._capacity :]
        needed = min(self._added + len(rows), self._capacity)
        if needed > len(self._rows):
            grown = rows.new_empty(min(2 * needed, self._capacity), rows.shape[1])
            if len(self):
                grown[: len(self)] = self._rows[: len(self)]
            self._rows = grown
        if len(rows):
            self._rows[torch.arange(self._added, self._added + len(rows)) % self._capacity] = rows
            self._added += len(rows)

    def sample(self, count: int) -> Tensor:
        """Return rows drawn evenly, with replacement."""
        return self._rows.index_select(0, torch.randint(len(self), (count,)).to(self._rows.device))

    def state(self) -> tuple[Tensor, int]:
        """Return what a checkpoint holds."""
        return self._rows[: len(self)].clone(), self._added

    def restore(self, rows: Tensor, added: int) -> None:
        """Take up a checkpoint."""
        self._rows, self._added = rows, added


class Replay:
    """One pool; or, as in the bait paper's Eq. 18, one for escapes and one for failures."""

    def __init__(self, capacity: int, failure_share: float | None) -> None:
        self._failure_share = failure_share
        self.pools = (Pool(capacity), Pool(capacity))

    def __len__(self) -> int:
        return sum(map(len, self.pools))

    def add(self, rows: Tensor, succeeded: Tensor) -> None:
        """Keep transitions, each marked by how its episode ended."""
        if self._failure_share is None:
            self.pools[0].add(rows)
        else:
            self.pools[0].add(rows[succeeded])
            self.pools[1].add(rows[~succeeded])

    def sample(self, count: int) -> Tensor:
        """Return a batch. While one pool is empty, the other gives it all."""
        first, second = self.pools
        if not (len(first) and len(second)):
            return (first or second).sample(count)
        failures = round(count * (self._failure_share or 0))
        return torch.cat((first.sample(count - failures), second.sample(failures)))
