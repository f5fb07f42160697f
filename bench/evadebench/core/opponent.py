"""The name of the opponent that a result was measured against."""

from collections.abc import Iterable, Mapping, Sequence

from evadebench_configs.events import SENSOR_ACTIONS, Event
from evadebench_configs.scenario import Scenario
from evadebench_decision.registry import engagement_of
from evadebench_detector import shipped_detector
from evadebench_proto.bench_pb2 import Ready

_NON_STANDARD = "non-standard ("


def name_opponent(scenario: Scenario, modules: Mapping[str, Ready]) -> str:
    """Return a version for a frozen opponent, and otherwise what makes this one non-standard.

    Args:
        scenario: What is flown.
        modules: What each module, by its role, said of itself.
    """
    opponent = engagement_of(scenario).opponent(scenario)
    changes = list(opponent.changes)
    if "detector" in modules and modules["detector"].model.sha256 != shipped_detector().sha256:
        changes.append(f"detector {modules['detector'].model.name}")
    changes += impairments(scenario.events)
    for role in ("decision", "scene"):  # These hold the pursuer's rules and its camera.
        if role in modules and not modules[role].version:
            changes.append(f"another {role} module")
    return varied(opponent.name, changes)


def varied(name: str, changes: Sequence[str]) -> str:
    """Return an opponent's name after some changes to it. Only a frozen one has a version.

    Args:
        name: Such as "orbit-1 sogl", or one that is non-standard already.
        changes: A few words for each, such as "stale ticks".
    """
    if not changes:
        return name
    if name.startswith(_NON_STANDARD):
        known = name.removeprefix(_NON_STANDARD).removesuffix(")").split(", ")
    else:
        known = name.split()[1:]
    return f"{_NON_STANDARD}{', '.join(dict.fromkeys((*known, *changes)))})"


def impairments(events: Iterable[Event]) -> list[str]:
    """Name each kind, among some `events`, that blinds, disturbs or delays the pursuer."""
    kinds = {event.do for event in events}
    return [f"{kind} event" for kind in SENSOR_ACTIONS if kind in kinds]
