"""Who made a paced tick late, and whether the world waited for a slow policy."""

from collections.abc import Mapping

from evadebench.core.tick import Tick, Watcher
from evadebench_configs.scenario import MEASURED, Scenario
from evadebench_proto.journal_pb2 import TickReport
from evadebench_proto.module import ROLES

LINK = "link"
BENCH = "bench"  # It began the tick late, although the last one had ended in time.
NEGLIGIBLE_WAIT = 0.05  # [s] in a whole run; any busy computer pauses a process for this long
MAKE_IT_COUNT = (
    f'That cost it nothing. To make its time count, set decision_latency = "{MEASURED}".'
)


def in_words(culprit: str) -> str:
    """Return what a sentence calls a `culprit`, such as "the scene module"."""
    if culprit in ROLES:
        return f"the {culprit} module"
    return f"the {culprit}"


class Blame:
    """Follows the ticks of a paced run. One that ends late while it catches up is not at fault."""

    def __init__(self) -> None:
        self._last = ""  # who made the last tick overrun, if it did

    def judge(
        self, report: TickReport, parts: Mapping[str, float], budget: float, overshoot: float
    ) -> None:
        """Note in a tick's `report` whether it overran, who was late, and by how much.

        Args:
            report: Has the tick's latencies.
            parts: The time [s] that each module and the link took, or was waited for in vain.
            budget: The wall time [s] of a tick.
            overshoot: How long [s] after its deadline it ended. Before it, this is negative.
        """
        report.overrun = overshoot > 0
        culprit = max(parts, key=parts.__getitem__)
        excess = report.latency_s["tick"] - budget
        if not report.overrun:
            excess = 0.0
        elif excess <= 0 and self._last:
            culprit = self._last
        elif excess <= 0:
            excess = overshoot
            if report.latency_s["jitter"] > parts[culprit]:
                culprit = BENCH
        # An answer that was given up on says how long it took only when it comes, ticks later.
        excess = max(excess, parts.get(culprit, 0.0) - budget, 0.0)
        if report.overrun or excess > 0:
            report.late = culprit
            report.late_s = excess
        self._last = culprit if report.overrun else ""


class Waits(Watcher):
    """Counts the decisions of a `scenario` that took over a tick longer than they were charged."""

    def __init__(self, scenario: Scenario) -> None:
        self._is_charged = scenario.measures_latency
        self._allowed = scenario.latency_bounds[1] + scenario.tick  # [s]
        self._count = 0
        self._waited = 0.0  # [s] beyond what was allowed
        self._longest = 0.0  # [s]

    def tick(self, tick: Tick) -> None:
        if self._is_charged:
            return
        for seconds in tick.world.policy_s:
            if seconds > self._allowed:
                self._count += 1
                self._waited += seconds - self._allowed
                self._longest = max(self._longest, seconds)

    @property
    def were_long(self) -> bool:
        """Whether they are worth telling of."""
        return self._waited > NEGLIGIBLE_WAIT

    def note(self, policy: str) -> str:
        """Return what to tell of the `policy` of this name, or nothing if it was prompt."""
        if not self.were_long:
            return ""
        decisions = "1 decision" if self._count == 1 else f"{self._count} decisions"
        return (
            f'The world waited for the policy "{policy}", which was late in {decisions} and took '
            f"{1000 * self._longest:.0f} ms at worst. {MAKE_IT_COUNT}"
        )
