"""A history of any length in bounded memory."""


class Thinned[ItemT]:
    """Keeps evenly spaced items, and the newest. When it is full, every other one goes."""

    def __init__(self, most: int) -> None:
        """Begin a history that is thinned whenever it holds `most` items."""
        self.items: list[ItemT] = []
        self._most = most
        self._stride = 1  # One item in so many is kept.
        self._count = 0

    def add(self, item: ItemT) -> None:
        """Take the next `item`."""
        if (self._count - 1) % self._stride != 0:
            self.items.pop()  # It was there only as the newest.
        if len(self.items) >= self._most and self._count % (2 * self._stride) == 0:
            self.items = self.items[::2]
            self._stride *= 2
        self.items.append(item)
        self._count += 1
