"""One tick as watchers get it, whether it is being flown or replayed."""

from dataclasses import dataclass

from evadebench_proto.bench_pb2 import Advance, Recognition, WorldState
from evadebench_proto.journal_pb2 import TickReport
from evadebench_proto.module import ROLES, Packet


@dataclass(slots=True)
class Tick:
    """The messages of one tick. Those that were not sent, or came too late, are None."""

    world: WorldState
    report: TickReport
    frame: Packet | None = None  # as the scene made it
    seen: Packet | None = None  # as the detector got it; the same object unless it was impaired
    recognition: Recognition | None = None
    advance: Advance | None = None

    @property
    def culprit(self) -> str:
        """Who was late, if any was. The first release noted none, so there it is the slowest."""
        report = self.report
        if report.overrun and not report.late:
            return max(ROLES, key=lambda role: report.latency_s.get(role, 0))
        return report.late

    @property
    def overran(self) -> tuple[str, ...]:
        """Nothing; or for an overrun, "tick" and its culprit."""
        if not self.report.overrun:
            return ()
        return "tick", self.culprit


class Watcher:
    """Follows a run, and changes nothing in it."""

    def tick(self, tick: Tick) -> None:
        """A tick is over. The last has the world's ending, and no other message."""
