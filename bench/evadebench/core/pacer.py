"""Hold simulated time to the wall clock. Pace changes no result."""

import math
import time
from collections.abc import Callable

from evadebench_configs.support.errors import InputError

CATCH_UP_LIMIT = 0.25  # [s]; a run further behind than this gives the time up, and does not race
PACES = (0.001, 100_000.0)


class Pacer:
    """Gives each tick an absolute deadline, so that small errors do not add up to drift."""

    def __init__(self, tick: float, pace: float | None) -> None:
        self._tick, self.deadline = tick, math.inf
        self.set_pace(pace)

    def set_pace(self, pace: float | None) -> None:
        """Go on at so many simulated seconds a second, or as fast as possible."""
        if pace is not None and not PACES[0] <= pace <= PACES[1]:
            raise InputError(f"The pace is {pace:g}, but must be from {PACES[0]} to {PACES[1]:g}.")
        self.pace, self.deadline = pace, math.inf

    def begin_tick(self, idle: Callable[[float], None]) -> float | None:
        """Wait until the last tick's time is up, and return how late [s] this one then starts."""
        if self.pace is None:
            return None
        now = time.perf_counter()
        due = now if self.deadline == math.inf else self.deadline
        if due > now:
            idle(due - now)
            now = time.perf_counter()
        self.deadline = (now if now - due > CATCH_UP_LIMIT else due) + self._tick / self.pace
        return now - due
