"""A history of any length in bounded memory."""

from typing import Generic, TypeVar

ItemT = TypeVar("ItemT")


class Thinned(Generic[ItemT]):
    """Keeps evenly spaced items, and the newest. When it is full, every other one goes."""

    def __init__(self, most: int) -> None:
        self.items: list[ItemT] = []
        self._most, self._stride, self._count = most, 1, 0

    def add(self, item: ItemT) -> None:
        """Take the next item."""
        if (self._count - 1) % self._stride:
            self.items.pop()  # It was there only as the newest.
        if len(self.items) >= self._most and self._count % (2 * self._stride) == 0:
            self.items, self._stride = self.items[::2], 2 * self._stride
        self.items.append(item)
        self._count += 1
