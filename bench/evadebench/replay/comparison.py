"""Fly a recording again, with real modules answering beside the recorded ones.

The loop always goes on with the recorded answer, so each real module gets just the inputs that it
had then. Until the first difference, that is the same as a closed loop.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from evadebench.core.flight import Flight
from evadebench.core.loop import Operator
from evadebench.core.pacer import Pacer
from evadebench.core.tick import Tick
from evadebench.links.link import Link
from evadebench.recording.reader import Reader
from evadebench.replay.differences import ACROSS_PLATFORMS, EXACT, Tolerance, mismatches
from evadebench_configs.events import Event
from evadebench_configs.support.errors import InputError
from evadebench_proto.bench_pb2 import Envelope, Model, Ready, Setup
from evadebench_proto.journal_pb2 import Member, RunHeader
from evadebench_proto.module import Packet

MOST_UNANSWERED = 256  # requests kept for a late answer, which is to one of the first
MOST_FIELDS_SHOWN = 8


@dataclass
class Comparison:
    """How real modules' answers compare with a recording's."""

    modules: list[str]  # the roles of the real ones
    notes: list[str]  # for people, on how they differ from those that were recorded
    answers: int = 0  # that they gave
    differing: int = 0  # of those
    first: dict[str, Any] | None = None  # tick, module, field, recorded, now
    fields: Counter[str] = field(default_factory=Counter)  # answers that differ, by field
    largest: dict[str, float] = field(default_factory=dict)  # difference, by numeric field

    def describe(self) -> list[str]:
        """Return lines for people."""
        if not self.first:
            return [*self.notes, f"All {self.answers} answers of {', '.join(self.modules)} match."]
        first = (
            "The first difference is at tick {tick}, in the {module}'s {field}: "
            "recorded {recorded}, now {now}."
        ).format(**self.first)
        lines = [*self.notes, first]
        if self.differing > 1:
            for name, count in self.fields.most_common(MOST_FIELDS_SHOWN):
                line = f"  {name}: differs in {count} of {self.answers} answers"
                if name in self.largest:
                    line += f", by {self.largest[name]:.4g} at most"
                lines.append(line)
        return lines


class _Judge:
    """Asks the real modules what the recorded ones were asked, and notes each difference."""

    def __init__(self, real: Link, report: Comparison, tolerance: Tolerance) -> None:
        self._real = real
        self._report = report
        self._tolerance = tolerance

    def ask(self, role: str, tick: int, request: Packet, recorded: Packet) -> None:
        """Compare a module's answer with the recorded one, if a real module has that role."""
        if role not in self._report.modules:
            return
        answer = self._real.request(role, request)
        if answer:
            self._report.answers += 1
            if self.compare(role, tick, recorded, answer):
                self._report.differing += 1

    def compare(self, sender: str, tick: int, recorded: Packet, now: Packet) -> bool:
        """Note where a message differs from the recorded one, and return whether it does."""
        report = self._report
        fields = set()
        for name, old, new in mismatches(recorded, now, self._tolerance):
            if not report.first:
                report.first = {
                    "tick": tick,
                    "module": sender,
                    "field": name,
                    "recorded": old,
                    "now": new,
                }
            unindexed = re.sub(r"\[[\d, ]+\]", "", name)  # bodies[1].bank counts as bodies.bank.
            fields.add(unindexed)
            if isinstance(old, int | float) and isinstance(new, int | float):
                report.largest[unindexed] = max(report.largest.get(unindexed, 0), abs(old - new))
        report.fields.update(sorted(fields))
        return bool(fields)


class _RecordedLink(Link):
    """Answers the loop from a recording, and shows a judge each request with its answer."""

    def __init__(self, reader: Reader, read_tick: Callable[[int], Tick], judge: _Judge) -> None:
        self._reader = reader
        self._read_tick = read_tick
        self._judge = judge
        self._tick = 0  # of the last world state that it gave
        # By role, and then by the tick of the request:
        self._unanswered: dict[str, dict[int, Packet]] = {"scene": {}, "detector": {}}

    def prepare(self, roles: Sequence[str], setup: Setup, answer_limit: float) -> dict[str, Member]:
        return dict(self._reader.header.modules)

    def request(self, role: str, packet: Packet, deadline: float = math.inf) -> Packet | None:
        if role == "decision":
            return self._advance(packet)
        answer = self._recorded_answer(role)
        if not answer:  # It did not come in time.
            self._keep_unanswered(role, packet)
            return None
        self._judge.ask(role, self._tick, self._request_behind(role, answer, packet), answer)
        return answer

    def _advance(self, request: Packet) -> Packet:
        """Return the next world state. The bench's own request is compared too."""
        if request.envelope.advance.until > 0:  # The first asks only for the state at the start.
            recorded = Packet(Envelope(advance=self._read_tick(self._tick).advance))
            self._judge.compare("bench", self._tick, recorded, request)
            self._tick += 1
        world = Packet(Envelope(world=self._read_tick(self._tick).world))
        self._judge.ask("decision", self._tick, request, world)
        return world

    def _recorded_answer(self, role: str) -> Packet | None:
        tick = self._read_tick(self._tick)
        if role == "scene":
            return tick.frame
        if tick.recognition:
            return Packet(Envelope(recognition=tick.recognition))
        return None

    def _keep_unanswered(self, role: str, request: Packet) -> None:
        unanswered = self._unanswered[role]
        unanswered[request.tick] = request
        if len(unanswered) > MOST_UNANSWERED:
            unanswered.popitem()

    def _request_behind(self, role: str, answer: Packet, newest: Packet) -> Packet:
        """Return what an answer is to: the newest request, or for a late answer an older one."""
        requests = self._unanswered[role]
        self._unanswered[role] = {}
        requests[newest.tick] = newest
        return requests.get(answer.tick, newest)


class _RecordedOperator(Operator):
    """Orders the events that the run's operator did, and stops where the recording ends.

    Args:
        reader: The recording.
        read_tick: Returns one of its ticks by number.
        has_seen_enough: Returns whether to stop sooner.
    """

    def __init__(
        self, reader: Reader, read_tick: Callable[[int], Tick], has_seen_enough: Callable[[], bool]
    ) -> None:
        self._reader = reader
        self._read_tick = read_tick
        self._has_seen_enough = has_seen_enough

    def intervene(self, tick: int, pacer: Pacer) -> Sequence[Event] | None:
        if tick >= self._reader.last_tick or self._has_seen_enough():
            return None
        fired = self._read_tick(tick).report.events
        try:
            return [Event.model_validate_json(one.event_json) for one in fired if one.by_operator]
        except ValidationError:
            raise InputError(
                f"{self._reader.path}: is damaged: tick {tick} has a bad event."
            ) from None


def _named(model: Model) -> str:
    return f"{model.name} {model.sha256[:12]}".strip()


def _machine(ready: Ready) -> str:
    return f"{ready.platform} ({', '.join(filter(None, (ready.device, ready.runtime)))})"


def _rounds_otherwise(then: Ready, now: Ready, doubt_runtime: bool) -> bool:
    """Return whether a module's last digits may differ, though nothing is wrong."""
    if (then.platform, then.device) != (now.platform, now.device):
        return True
    if not then.runtime:
        return doubt_runtime and bool(now.runtime)
    return bool(now.runtime) and then.runtime != now.runtime


def _is_another_model(then: Model, now: Model) -> bool:
    """A file goes by its hash, whatever its name. A built-in script has only a name."""
    if then.sha256 or now.sha256:
        return then.sha256 != now.sha256
    return then != now


def _note_changes(
    header: RunHeader, members: Mapping[str, Member], doubt_runtime: bool
) -> tuple[list[str], Tolerance]:
    """Return notes on how the real modules are unlike the recorded, and the tolerance that fits."""
    notes = []
    tolerance = EXACT
    for role, member in members.items():
        then = header.modules[role].ready
        now = member.ready
        if _is_another_model(then.model, now.model):
            notes.append(
                f"The {role} module runs {_named(now.model)}, in place of the recorded "
                f"{_named(then.model)}."
            )
        if _rounds_otherwise(then, now, doubt_runtime) and tolerance == EXACT:
            tolerance = ACROSS_PLATFORMS
            notes.append(
                f"This was recorded on {_machine(then)}, and runs on {_machine(now)}. "
                "So each module is fed its recorded inputs, and compared within "
                f"{tolerance.state:g} of a state, {tolerance.grey_levels} grey levels and "
                f"{tolerance.probability:g} of a probability. Boxes and digest are not compared."
            )
    return notes, tolerance


def _setup_of(reader: Reader) -> Setup:
    """Return the recorded set-up, with the latencies that were measured, as inputs."""
    setup = copy(reader.header.setup)
    if reader.scenario.measures_latency:
        setup.ClearField("latencies_s")
        for tick in reader.ticks(pictures=False):
            setup.latencies_s.extend(tick.world.charged_s)
    return setup


def compare(
    reader: Reader,
    real: Link,
    roles: Sequence[str],
    stop_at_first: bool,
    doubt_runtime: bool = False,
) -> Comparison:
    """Put some roles' real modules beside the recording, and report where they differ from it.

    Args:
        reader: The recording.
        real: Reaches the real modules.
        roles: Which of them to compare.
        stop_at_first: Whether to end at the first difference.
        doubt_runtime: Whether a recording that names no onnxruntime counts as made by another.
    """
    reader.require_frames()
    header = reader.header
    scenario = reader.scenario
    members = real.prepare(roles, _setup_of(reader), scenario.answer_limit)
    notes, tolerance = _note_changes(header, members, doubt_runtime)
    report = Comparison(list(roles), notes)

    def has_seen_enough() -> bool:
        return stop_at_first and report.first is not None

    read_tick = lru_cache(maxsize=2)(reader.tick)  # Each is asked for several times in a row.
    link = _RecordedLink(reader, read_tick, _Judge(real, report, tolerance))
    operator = _RecordedOperator(reader, read_tick, has_seen_enough)
    Flight(link, header.name, scenario, header.setup.seed).fly(operator=operator)
    return report
