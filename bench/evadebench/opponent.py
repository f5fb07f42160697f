"""The name of the opponent that a result was measured against."""

from collections.abc import Mapping

from evadebench_configs.flares import FlareScenario, Sensor
from evadebench_configs.scenario import Scenario
from evadebench_detector import shipped_detector
from evadebench_proto.journal_pb2 import Member

# Any change to an opponent's rules, to the default sensor's pixels or to the shipped detector's
# scores makes a new version. tests/bench/test_opponent.py holds them to this one.
FLARES_VERSION, ORBIT_VERSION = "flares-1", "orbit-1"


def name_opponent(scenario: Scenario, members: Mapping[str, Member]) -> str:
    """Return a version for a frozen opponent, and otherwise what makes this one non-standard."""
    if not isinstance(scenario, FlareScenario):
        return f"{ORBIT_VERSION} {scenario.interceptor.law}"
    if scenario.seeker == "fitted":
        return f"{FLARES_VERSION} fitted"
    if scenario.seeker == "ideal":
        return "non-standard (ideal seeker)"
    changes = [f"sensor.{key}" for key, value in Sensor() if getattr(scenario.sensor, key) != value]
    detector = members["detector"].ready.model
    if detector.sha256 != shipped_detector().sha256:
        changes.append(f"detector {detector.name}")
    return f"non-standard ({', '.join(changes)})" if changes else FLARES_VERSION
