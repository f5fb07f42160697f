"""Load a scenario of either engagement."""

import json
from collections.abc import Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path

from evadebench_configs.errors import InputError, printable
from evadebench_configs.flares import FlareScenario
from evadebench_configs.loader import Document, Shelf
from evadebench_configs.orbit import OrbitScenario

Scenario = FlareScenario | OrbitScenario
ScenarioSource = str | PathLike[str] | Scenario

SCENARIOS = Shelf("scenario")
SCHEMAS: dict[str, type[Scenario]] = {"flares": FlareScenario, "orbit": OrbitScenario}


def load_scenario(source: ScenarioSource, settings: Mapping[str, object] | None = None) -> Scenario:
    """Read a shipped scenario or a file, and apply settings such as {"aircraft.speed": 250}."""
    document = SCENARIOS.read(source, settings)
    return document.validate(document.choose("engagement", SCHEMAS, "flares"))


@lru_cache(maxsize=2048)
def scenario_from_json(text: str, origin: str = "The set-up") -> Scenario:
    """Read a resolved scenario, as messages and recordings hold it. It can name no file."""
    try:
        values = dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{origin}: its scenario is not a JSON object.") from None
    document = Document(origin, values)
    return document.validate(document.choose("engagement", SCHEMAS, "flares"))


def scenario_name(source: ScenarioSource) -> str:
    """Return what results call a scenario."""
    if isinstance(source, str | PathLike):
        return printable(Path(source).stem)
    return "scenario"
