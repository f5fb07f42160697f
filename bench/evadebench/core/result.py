"""The summary of one run, and the watcher that gathers it."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import ValidationError

from evadebench.core.durations import Durations, latency_ms
from evadebench.core.expectations import check_expectations
from evadebench.core.lateness import Waits
from evadebench.core.opponent import impairments, varied
from evadebench.core.tick import Tick, Watcher
from evadebench_configs.events import Event
from evadebench_decision.registry import engagement_of, find_engagement
from evadebench_decision.scenarios import scenario_from_json
from evadebench_proto.bench_pb2 import WorldState
from evadebench_proto.journal_pb2 import Member, RunHeader, TickReport


@dataclass(frozen=True)
class RunResult:
    """What `run --json` prints. A figure that does not apply is None."""

    scenario: str
    engagement: str
    policy: str
    seed: int
    opponent: str
    outcome: str | None  # one of the engagement's; None if the run was cut short
    figures: dict[str, float]  # all of the engagement's that apply
    # The papers' figures, which are fields too:
    miss_distance_m: float | None
    closest_approach_s: float | None
    flares_used: int | None
    defender_miss_m: float | None
    interceptor_killed: int | None
    # The run on the bench:
    ticks: int
    sim_time_s: float
    loop_wall_s: float
    overruns: int
    stale_ticks: int
    dropped_replies: int
    digest: str | None
    complete: bool
    latency_ms: dict[str, dict[str, float]] = field(repr=False)
    modules: dict[str, dict[str, Any]] = field(repr=False)
    missed_expectations: list[str] = field(default_factory=list)
    decision_period_s: float | None = None  # as flown: a policy's own wins over the scenario's
    missed_decisions: int = 0
    # By who was late in a paced run: the `overruns` that it caused, and by how much at `worst_ms`.
    late: dict[str, dict[str, float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what its reader must know besides

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, as JSON takes them."""
        return asdict(self)

    @property
    def title(self) -> str:
        """What was flown, in one line."""
        return f"{self.scenario}, policy {self.policy}, seed {self.seed}, opponent {self.opponent}"

    @property
    def verdict(self) -> str:
        """How it ended, in one line."""
        if not self.outcome:
            return (
                f"Incomplete: the run was cut short at tick {self.ticks} ({self.sim_time_s:.2f} s)."
            )
        how = find_engagement(self.engagement).describe(self.figures, self.sim_time_s)
        return f"{self.outcome.capitalize()}: {how}."


class Tally(Watcher):
    """Gathers a result from ticks, so a replay gives the same one as the run did.

    Args:
        header: Says how the run is flown.

    Attributes:
        world: The last state.
        durations: So far, keyed as a result's `latency_ms`.
    """

    def __init__(self, header: RunHeader) -> None:
        self._header = header
        self._scenario = scenario_from_json(header.setup.scenario_json)
        self.world = WorldState()
        self.durations: dict[str, Durations] = defaultdict(Durations)
        self._waits = Waits(self._scenario)
        self._late: dict[str, dict[str, float]] = {}
        self._overruns = 0
        self._stale = 0
        self._dropped = 0
        self._wall = 0.0  # [s]
        self._impairments: dict[str, None] = {}  # of the opponent, that no scenario foretold

    def tick(self, tick: Tick) -> None:
        report = tick.report
        self.world = tick.world
        self._wall = report.wall_s
        self._dropped = report.dropped_replies
        if report.overrun:
            self._overruns += 1
        if culprit := tick.culprit:
            self._note_late(culprit, report)
        if report.stale:
            self._stale += 1
            if self._scenario.on_deadline != "wait":
                self._impairments["stale ticks"] = None
        if report.events:
            self._note_orders(report)
        for name, seconds in report.latency_s.items():
            self.durations[name].add(seconds)
        for seconds in tick.world.policy_s:
            self.durations["policy"].add(seconds)
        self._waits.tick(tick)

    def _note_late(self, culprit: str, report: TickReport) -> None:
        late = self._late.setdefault(culprit, {"overruns": 0, "worst_ms": 0.0})
        if report.overrun:
            late["overruns"] += 1
        late["worst_ms"] = max(late["worst_ms"], round(1000 * report.late_s, 4))

    def _note_orders(self, report: TickReport) -> None:
        """Note how an operator has impaired the opponent."""
        for fired in report.events:
            if fired.by_operator:
                with suppress(ValidationError):
                    event = Event.model_validate_json(fired.event_json)
                    self._impairments |= dict.fromkeys(impairments([event]))

    @property
    def has_ticks(self) -> bool:
        """Whether any tick has been flown."""
        return bool(self.world.bodies)

    def result(self) -> RunResult:
        """Return the result so far."""
        header = self._header
        ending = self.world.ending
        scenario = self._scenario
        figures: dict[str, Any] = engagement_of(scenario).typed_figures(ending.figures)
        decision = header.modules["decision"].ready
        result = RunResult(
            scenario=header.name,
            engagement=scenario.engagement,
            policy=decision.model.name,
            seed=header.setup.seed,
            opponent=varied(header.opponent, list(self._impairments)),
            outcome=ending.outcome or None,
            figures=figures,
            miss_distance_m=figures.get("miss_distance_m"),
            closest_approach_s=figures.get("closest_approach_s"),
            flares_used=figures.get("flares_used"),
            defender_miss_m=figures.get("defender_miss_m"),
            interceptor_killed=figures.get("interceptor_killed"),
            ticks=self.world.tick,
            sim_time_s=round(self.world.tick * scenario.tick, 6),
            loop_wall_s=self._wall,
            overruns=self._overruns,
            stale_ticks=self._stale,
            dropped_replies=self._dropped,
            digest=ending.digest or None,
            complete=bool(ending.outcome),
            latency_ms=latency_ms(self.durations),
            modules={role: _describe(member) for role, member in sorted(header.modules.items())},
            decision_period_s=round(decision.decision_period, 9) or None,
            missed_decisions=self.world.missed_decisions,
            late={name: dict(late) for name, late in sorted(self._late.items())},
        )
        if note := self._waits.note(result.policy):
            result.notes.append(note)
        if scenario.expect:
            result.missed_expectations.extend(check_expectations(scenario.expect, result.to_dict()))
        return result


def _describe(member: Member) -> dict[str, Any]:
    """Return where a module ran and what it ran, as a result gives it."""
    ready = member.ready
    return {
        "host": member.host,
        "pid": member.pid,
        "model": ready.model.name or None,
        "sha256": ready.model.sha256 or None,
        "platform": ready.platform,
        "device": ready.device,
        "version": ready.version,
        "runtime": ready.runtime or None,
    }
