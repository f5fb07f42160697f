"""Percentiles of durations to within 1%, in memory that does not grow with their number."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

BINS_PER_E = 100  # Durations are counted in bins of their logarithm, each 1% wide.
SHORTEST = 1e-9  # [s]; any shorter duration is counted as this


@dataclass
class Durations:
    """A histogram."""

    counts: Counter[int] = field(default_factory=Counter)  # by bin
    longest: float = 0.0  # [s]

    def add(self, seconds: float) -> None:
        """Count one duration of so many `seconds`."""
        self.counts[round(BINS_PER_E * math.log(max(seconds, SHORTEST)))] += 1
        self.longest = max(self.longest, seconds)

    def pool(self, other: Durations) -> None:
        """Count all of an `other`'s too."""
        self.counts.update(other.counts)
        self.longest = max(self.longest, other.longest)

    def steps(self) -> list[tuple[float, int]]:
        """Return the duration [s] and the count of each bin that has any, the shortest first."""
        return [
            (min(math.exp(number / BINS_PER_E), self.longest), count)
            for number, count in sorted(self.counts.items())
        ]

    def share_over(self, seconds: float) -> float:
        """Return the share of all, from 0 to 1, that are longer than so many `seconds`."""
        over = sum(count for duration, count in self.steps() if duration > seconds)
        return over / self.counts.total()

    def in_milliseconds(self) -> dict[str, float]:
        """Return the median, the 99th percentile and the longest."""
        seconds = {"p50": self._percentile(0.5), "p99": self._percentile(0.99), "max": self.longest}
        return {name: round(1000 * value, 4) for name, value in seconds.items()}

    def _percentile(self, share: float) -> float:
        """Return the duration [s] that a share of all, from 0 to 1, do not exceed."""
        wanted = share * self.counts.total()
        seen = 0
        for duration, count in self.steps():
            seen += count
            if seen >= wanted:
                return duration
        return self.longest


def latency_ms(durations: Mapping[str, Durations]) -> dict[str, dict[str, float]]:
    """Return the `durations` of each part of a tick, as results give them."""
    return {name: one.in_milliseconds() for name, one in sorted(durations.items())}
