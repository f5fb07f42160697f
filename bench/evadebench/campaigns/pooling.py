"""The timings of many runs, as one."""

from collections import defaultdict
from collections.abc import Iterator

from evadebench.core.durations import Durations
from evadebench.core.lateness import in_words
from evadebench.core.timings import Timing
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import printable


class PooledTiming:
    """Of the runs of one row that were timed.

    Attributes:
        runs: How many there are.
        durations: Keyed as a result's `latency_ms`.
        hosts: By role, each machine that had the module.
        stale_ticks: In all of them.
    """

    def __init__(self, scenario: Scenario) -> None:
        """Begin with no run of a `scenario`, which has the decision period that is flown."""
        self._scenario = scenario
        self._pace = 0.0  # the fastest
        self._overruns: dict[str, float] = defaultdict(int)  # by culprit
        self._worst_ms: dict[str, float] = defaultdict(float)  # by culprit
        self.runs = 0
        self.durations: dict[str, Durations] = defaultdict(Durations)
        self.hosts: dict[str, set[str]] = defaultdict(set)
        self.stale_ticks = 0

    def add(self, timing: Timing) -> None:
        """Count one more run's `timing`."""
        self.runs += 1
        self.stale_ticks += timing.stale_ticks
        self._pace = max(self._pace, timing.pace or 0)
        for part, durations in timing.durations.items():
            self.durations[part].pool(durations)
        for role, host in timing.hosts.items():
            self.hosts[role].add(printable(host))
        for culprit, late in timing.late.items():
            self._overruns[culprit] += late["overruns"]
            self._worst_ms[culprit] = max(self._worst_ms[culprit], late["worst_ms"])

    def budget(self, part: str) -> float:
        """Return the wall time [s] that a `part` has: a tick's, at the pace or in real time.

        Without a pace no tick waits for the policy, which has until its next decision.
        """
        if part == "policy" and not self._pace:
            return self._scenario.seconds_per_decision
        return self._scenario.tick / (self._pace or 1)

    def notes(self, row: str) -> Iterator[str]:
        """Yield what a reader of the `row` of this name must know besides."""
        for culprit, overruns in self._overruns.items():
            yield (
                f"{row}: {in_words(culprit)} caused {overruns} overruns, and was "
                f"{self._worst_ms[culprit]:.1f} ms late at worst."
            )
        if self._scenario.measures_latency and len(self.hosts["decision"]) > 1:
            hosts = ", ".join(sorted(self.hosts["decision"]))
            yield f"{row}: the latencies were measured on several machines: {hosts}."
