"""Hold simulated time to the wall clock. Pace changes no result."""

import math
import time
from collections.abc import Callable

from evadebench_configs.support.errors import InputError

CATCH_UP_LIMIT = 0.25  # [s]; a run further behind than this gives the time up, and does not race
PACES = (0.001, 100_000.0)  # the slowest and the fastest


def check_pace(pace: float | None) -> None:
    """Refuse a pace, in simulated seconds for each second of wall time, that is out of range."""
    slowest, fastest = PACES
    if pace is not None and not slowest <= pace <= fastest:
        raise InputError(f"The pace is {pace:g}, but must be from {slowest} to {fastest:g}.")


class Pacer:
    """Gives each tick an absolute deadline, so that small errors do not add up to drift.

    Args:
        tick: The simulated time [s] of one tick.
        pace: Simulated seconds for each second of wall time; None is as fast as it can.
    """

    def __init__(self, tick: float, pace: float | None) -> None:
        self._tick = tick
        self.deadline = math.inf  # [s] of the tick in hand, on the clock of `time.perf_counter`
        self.set_pace(pace)

    def set_pace(self, pace: float | None) -> None:
        """Go on at a `pace` of so many simulated seconds a second; None is as fast as it can."""
        check_pace(pace)
        self.pace = pace
        self.deadline = math.inf

    @property
    def budget(self) -> float:
        """The wall time [s] that a tick has."""
        if self.pace is None:
            return math.inf
        return self._tick / self.pace

    def begin_tick(self, idle: Callable[[float], None]) -> float | None:
        """Wait until the last tick's time is up, and return how late [s] this one then starts.

        Without a pace there is no wait, and this returns None.

        Args:
            idle: Lets so many seconds pass, as `time.sleep` does.
        """
        if self.pace is None:
            return None
        now = time.perf_counter()
        due = now if self.deadline == math.inf else self.deadline
        if due > now:
            idle(due - now)
            now = time.perf_counter()
        lateness = now - due
        start = now if lateness > CATCH_UP_LIMIT else due
        self.deadline = start + self.budget
        return lateness
