"""Which docks are redrawn, when there is no time for them all."""

import time
from collections import deque
from collections.abc import Iterable

REDRAW_MS = 25
LATE = 1.15 * REDRAW_MS / 1000  # [s] from one redraw to the next


class Turns:
    """Some docks, by their `titles`, of which as many are drawn at once as keep redraws on time."""

    def __init__(self, titles: Iterable[str]) -> None:
        self._waiting = deque(titles)  # the one that has waited longest first
        self._at_once = 1
        self._last = time.perf_counter()

    def begin_redraw(self) -> None:
        """Allow fewer docks if this redraw is late, and otherwise more."""
        now = time.perf_counter()
        if now - self._last > LATE:
            self._at_once = max(self._at_once // 2, 1)
        else:
            self._at_once = min(self._at_once + 1, len(self._waiting))
        self._last = now

    def choose(self, due: list[str]) -> list[str]:
        """Return those docks that are `due` which take no turns, or whose turn it is."""
        chosen = [title for title in self._waiting if title in due][: self._at_once]
        for title in chosen:
            self._waiting.remove(title)
            self._waiting.append(title)
        return [title for title in due if title in chosen or title not in self._waiting]
