"""Fly a recording again, with real modules answering beside the recorded ones.

The loop always goes on with the recorded answer, so each real module gets just the inputs that it
had then. Until the first difference, that is the same as a closed loop.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from evadebench.core.flight import Flight
from evadebench.core.loop import Operator
from evadebench.core.pacer import Pacer
from evadebench.links.link import Link
from evadebench.recording.reader import Reader
from evadebench.replay.differences import ACROSS_PLATFORMS, EXACT, Tolerance, mismatches
from evadebench_configs.events import Event
from evadebench_configs.support.errors import InputError
from evadebench_proto.bench_pb2 import Envelope, Model, Ready, Setup
from evadebench_proto.journal_pb2 import Member
from evadebench_proto.module import Packet

MOST_UNANSWERED = 256  # requests kept for a late answer, which is to one of the first


@dataclass
class Comparison:
    """How real modules' answers compare with a recording's."""

    modules: list[str]
    notes: list[str]
    answers: int = 0
    differing: int = 0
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
        counts = [
            f"  {name}: differs in {count} of {self.answers} answers"
            + (f", by {self.largest[name]:.4g} at most" if name in self.largest else "")
            for name, count in self.fields.most_common(8)
        ]
        return [*self.notes, first, *counts * (self.differing > 1)]


def _tick_of(packet: Packet) -> int:
    return int(getattr(packet.envelope, str(packet.envelope.WhichOneof("body"))).tick)


class _Replayed(Link, Operator):
    def __init__(
        self, reader: Reader, real: Link, report: Comparison, tolerance: Tolerance, stop: bool
    ) -> None:
        self._real, self._report, self._tolerance, self._stop = real, report, tolerance, stop
        self._reader, self._recorded = reader, lru_cache(maxsize=2)(reader.tick)
        self._tick = 0
        self._unanswered: dict[str, dict[int, Packet]] = {"scene": {}, "detector": {}}

    def prepare(self, roles: Sequence[str], setup: Setup, answer_limit: float) -> dict[str, Member]:
        return dict(self._reader.header.modules)

    def intervene(self, tick: int, pacer: Pacer) -> Sequence[Event] | None:
        self._tick = tick  # The loop asks its operator before it sends any of a tick's messages.
        if tick >= self._reader.last_tick or (self._stop and self._report.first):
            return None
        fired = self._recorded(tick).report.events
        try:
            return [Event.model_validate_json(one.event_json) for one in fired if one.by_operator]
        except ValidationError:
            raise InputError(
                f"{self._reader.path}: is damaged: tick {tick} has a bad event."
            ) from None

    def request(self, role: str, packet: Packet, deadline: float = math.inf) -> Packet | None:
        number = self._tick
        tick = self._recorded(number)
        recorded: Packet | None
        if role == "decision":
            if packet.envelope.advance.until:
                self._compare("bench", number, Packet(Envelope(advance=tick.advance)), packet)
                number += 1
            recorded = Packet(Envelope(world=self._recorded(number).world))
        elif role == "scene":
            recorded = tick.frame
        else:
            recorded = Packet(Envelope(recognition=tick.recognition)) if tick.recognition else None
        if role != "decision":  # A late answer is to a request of some ticks before.
            waiting = self._unanswered[role]
            waiting[_tick_of(packet)] = packet
            if recorded:
                packet = waiting.get(_tick_of(recorded), packet)
                waiting.clear()
            elif len(waiting) > MOST_UNANSWERED:
                waiting.popitem()
        if not recorded or role not in self._report.modules:
            return recorded
        if answer := self._real.request(role, packet):
            self._report.answers += 1
            if self._compare(role, number, recorded, answer):
                self._report.differing += 1
        return recorded

    def _compare(self, module: str, tick: int, recorded: Packet, now: Packet) -> bool:
        report, names = self._report, set()
        for name, old, new in mismatches(recorded, now, self._tolerance):
            found = {"tick": tick, "module": module, "field": name, "recorded": old, "now": new}
            report.first = report.first or found
            names.add(general := re.sub(r"\[[\d, ]+\]", "", name))
            if isinstance(old, int | float) and isinstance(new, int | float):
                report.largest[general] = max(report.largest.get(general, 0), abs(old - new))
        report.fields.update(sorted(names))
        return bool(names)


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
    members = real.prepare(roles, header.setup, scenario.answer_limit)
    report, tolerance = Comparison(list(roles), []), EXACT
    for role, member in members.items():
        then, now = header.modules[role].ready, member.ready
        if then.model.sha256 != now.model.sha256 or (
            then.model != now.model and not now.model.sha256
        ):
            report.notes.append(
                f"The {role} module runs {_named(now.model)}, in place of the recorded "
                f"{_named(then.model)}."
            )
        if _rounds_otherwise(then, now, doubt_runtime) and tolerance == EXACT:
            tolerance = ACROSS_PLATFORMS
            report.notes.append(
                f"This was recorded on {_machine(then)}, and runs on {_machine(now)}. "
                "So each module is fed its recorded inputs, and compared within "
                f"{tolerance.state:g} of a state, {tolerance.grey_levels} grey levels and "
                f"{tolerance.probability:g} of a probability. Boxes and digest are not compared."
            )
    replayed = _Replayed(reader, real, report, tolerance, stop_at_first)
    Flight(replayed, header.name, scenario, header.setup.seed).fly(operator=replayed)
    return report
