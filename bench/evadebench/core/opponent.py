"""The name of the opponent that a result was measured against."""

from collections.abc import Iterable, Mapping, Sequence

from evadebench_configs.flares import FlareScenario, Sensor
from evadebench_configs.orbit import Interceptor, OrbitScenario
from evadebench_configs.scenario import Scenario
from evadebench_configs.script import SENSOR_ACTIONS, Event
from evadebench_configs.writing import as_toml
from evadebench_detector import shipped_detector
from evadebench_proto.bench_pb2 import Ready

# Any change to an opponent's rules, to the default sensor's pixels or to the shipped detector's
# scores makes a new version. tests/bench/test_opponent.py holds them to this one.
FLARES_VERSION = "flares-1"
ORBIT_VERSION = "orbit-1"
MISSILE_SPEEDS = (380.0, 650.0)  # [m/s] that the shipped scenarios span
_NON_STANDARD = "non-standard ("


def name_opponent(scenario: Scenario, modules: Mapping[str, Ready]) -> str:
    """Return a version for a frozen opponent, and otherwise what makes this one non-standard.

    Args:
        scenario: What is flown.
        modules: What each module, by its role, said of itself.
    """
    changes = impairments(scenario.events)
    for role in ("decision", "scene"):  # These hold the pursuer's rules and its camera.
        if role in modules and not modules[role].version:
            changes.append(f"another {role} module")
    if isinstance(scenario, OrbitScenario):
        return varied(f"{ORBIT_VERSION} {scenario.interceptor.law}", _of_orbit(scenario) + changes)
    changes = _of_flares(scenario, modules) + changes
    if scenario.seeker == "fitted":
        return varied(f"{FLARES_VERSION} {scenario.fit}", changes)
    return varied(FLARES_VERSION, changes)


def varied(name: str, changes: Sequence[str]) -> str:
    """Return an opponent's name after some changes to it. Only a frozen one has a version."""
    if not changes:
        return name
    if name.startswith(_NON_STANDARD):
        known = name.removeprefix(_NON_STANDARD).removesuffix(")").split(", ")
    else:
        known = name.split()[1:]
    return f"{_NON_STANDARD}{', '.join(dict.fromkeys((*known, *changes)))})"


def impairments(events: Iterable[Event]) -> list[str]:
    """Name each kind of event that blinds, disturbs or delays the pursuer."""
    kinds = {event.do for event in events}
    return [f"{kind} event" for kind in SENSOR_ACTIONS if kind in kinds]


def _of_flares(scenario: FlareScenario, modules: Mapping[str, Ready]) -> list[str]:
    changes = []
    if scenario.seeker == "ideal":
        changes.append("ideal seeker")
    for key, standard in Sensor():
        if getattr(scenario.sensor, key) != standard:
            changes.append(f"sensor.{key}")
    if "detector" in modules and modules["detector"].model.sha256 != shipped_detector().sha256:
        changes.append(f"detector {modules['detector'].model.name}")
    if scenario.spread:
        key = "spread.missile_speed"
        speeds: Sequence[float] = scenario.spread.missile_speed
    else:
        assert scenario.missile
        key = "missile.speed"
        speeds = [scenario.missile.speed]
    if min(speeds) < MISSILE_SPEEDS[0] or max(speeds) > MISSILE_SPEEDS[1]:
        changes.append(key)
    return changes


def _of_orbit(scenario: OrbitScenario) -> list[str]:
    changes = []
    if scenario.step != OrbitScenario.model_fields["step"].default:  # It steers once a step.
        changes.append(f"step={scenario.step:g}")
    for key in ("max_g", "time_constant", "switch_distance"):
        value = getattr(scenario.interceptor, key)
        if value != getattr(Interceptor(), key):
            if isinstance(value, tuple) and value[0] == value[1]:
                value = value[0]
            changes.append(f"interceptor.{key}={as_toml(value).replace(' ', '')}")
    return changes
