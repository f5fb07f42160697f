"""What a run's policy saw and did, and how long each part took, as arrays for drawing."""

import math
from collections.abc import Sequence

import numpy as np

from evadebench.core.lateness import LINK
from evadebench.core.tick import Tick, Watcher
from evadebench.core.trace import MOST_SAMPLES, Doubles, Trace
from evadebench_decision.thinned import Thinned
from evadebench_proto.module import ROLES


class Samples:
    """Rows of a time [s] and then so many numbers. A long run's are thinned."""

    def __init__(self, width: int) -> None:
        """Begin with no row. Each will have `width` numbers after its time."""
        self._width = width
        self._rows = Thinned[Doubles](MOST_SAMPLES)
        self._array: Doubles | None = None  # those rows, until more come

    def add(self, time: float, values: Sequence[float]) -> None:
        """Add the `values` at a `time` [s], unless they are too few or too many."""
        if len(values) == self._width:
            self._rows.add(np.array((time, *values)))
            self._array = None

    @property
    def rows(self) -> Doubles:
        """All of them, in order of time."""
        if self._array is None:
            self._array = np.array(self._rows.items).reshape(-1, 1 + self._width)
        return self._array

    def at(self, time: float) -> Doubles | None:
        """Return the numbers of the last row up to a `time` [s], if there is one."""
        count = int(np.searchsorted(self.rows[:, 0], time + 1e-9))
        return self.rows[count - 1, 1:] if count else None


class Decisions(Watcher):
    """Follows the run of a `trace`.

    Attributes:
        seen: Each decision's observation.
        truth: The same, without noise or delay.
        actions: Each decision's.
        parts: The names of what is timed.
        latencies: Of those [ms], at each tick; NaN for one that it did not time.
        missed: How many decisions had been missed by each tick.
    """

    def __init__(self, trace: Trace) -> None:
        self._tick_length = trace.scenario.tick
        self.seen = Samples(len(trace.engagement.observations))
        self.truth = Samples(len(trace.engagement.observations))
        self.actions = Samples(len(trace.engagement.actions))
        roles = [role for role in ROLES if role in trace.header.modules]
        self.parts = [*roles, LINK, "tick"]
        self.latencies = Samples(len(self.parts))
        self.missed = Samples(1)

    def tick(self, tick: Tick) -> None:
        world = tick.world
        time = world.tick * self._tick_length
        step = world.step
        self.seen.add(time, step.observation)
        self.truth.add(time, step.truth or step.observation)
        self.actions.add(time - self._tick_length, step.action)
        seconds = tick.report.latency_s
        if seconds:
            self.latencies.add(time, [1000 * seconds.get(part, math.nan) for part in self.parts])
        self.missed.add(time, [world.missed_decisions])
