"""Load a scenario of either engagement."""

import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import TypeVar

from evadebench_configs.support.errors import InputError, printable
from evadebench_configs.flares import FlareScenario
from evadebench_configs.loader import SETTINGS, Document, Catalogue, plain
from evadebench_configs.orbit import OrbitScenario
from evadebench_configs.refusals import refuse_what_cannot_fly, refuse_what_spread_overrides
from evadebench_configs.script import Event

Scenario = FlareScenario | OrbitScenario
ScenarioSource = str | PathLike[str] | Scenario
ScenarioT = TypeVar("ScenarioT", bound=Scenario)
Events = tuple[Event, ...]

SCENARIOS = Catalogue("scenario")
SCHEMAS: dict[str, type[Scenario]] = {"flares": FlareScenario, "orbit": OrbitScenario}

# Keys that came after the first release, with what that release flew. Every later release writes
# all of its keys into a resolved scenario, so only the first one's can lack them.
FIRST_RELEASE: dict[str, dict[str, object]] = {
    "flares": {"fit": "fitted-1", "dispersion_from": "origin"},
    "orbit": {"tie": "kill"},
}


def load_scenario(source: ScenarioSource, settings: Mapping[str, object] | None = None) -> Scenario:
    """Read a shipped scenario or a file, and apply settings such as {"aircraft.speed": 250}."""
    return load_points(source, settings, [{}])[0]


def load_points(
    source: ScenarioSource,
    settings: Mapping[str, object] | None,
    points: Iterable[Mapping[str, object]],
    check: bool = True,
) -> list[Scenario]:
    """Return a scenario for each point of a sweep. Equal events are validated and held once.

    Args:
        source: A shipped name, a file or a scenario. Its files are read once.
        settings: Values by dotted key, for every point.
        points: Each point's own values by dotted key. They win over `settings`.
        check: Whether to refuse a scenario that would not fly as it is written.
    """
    base = SCENARIOS.read(source)
    written = base.values.pop("events", ())
    # A list is known by its identity, since comparing long ones costs as much as validating them.
    validated: dict[int, Events] = {}
    distinct: dict[Events, Events] = {}
    scenarios = []
    for point in list(points):  # The list keeps every point's events alive, and their identities.
        changes = {**(settings or {}), **point}
        document = base.changed({key: changes[key] for key in changes if key != "events"})
        events = changes.get("events", written)
        if "events" in changes:
            document.origins["events",] = SETTINGS
        if check:
            refuse_what_spread_overrides(document, FIRST_RELEASE["flares"])
        if id(events) not in validated:
            document.values.setdefault("events", plain(events))
        scenario = _validate(document)
        if id(events) not in validated:
            validated[id(events)] = distinct.setdefault(scenario.events, scenario.events)
        scenario = scenario.model_copy(update={"events": validated[id(events)]})
        try:
            scenario.check_events()
        except ValueError as error:
            raise InputError(f"{document.name}: {error}.") from None
        if check:
            refuse_what_cannot_fly(scenario, document)
        scenarios.append(scenario)
    return scenarios


@lru_cache(maxsize=8)  # A scenario's text can be 2 MB.
def scenario_from_json(text: str, origin: str = "The set-up") -> Scenario:
    """Read a resolved scenario, as set-ups, recordings and manifests hold it.

    It can name no file. It was accepted when it was resolved, perhaps by an earlier release, so it
    is not asked again whether it flies as written. `origin` is what errors call it.
    """
    try:
        values = dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{origin}: its scenario is not a JSON object.") from None
    later_keys = Document(origin, values).choose("engagement", FIRST_RELEASE, "flares")
    return _validate(Document(origin, later_keys | values))


def _validate(document: Document) -> Scenario:
    return document.validate(document.choose("engagement", SCHEMAS, "flares"))


def without_images(scenario: ScenarioT, name: str = "The scenario") -> ScenarioT:
    """Return a scenario with the fitted seeker in place of the image seeker, or as it is.

    A sensor or an event that the fit does not stand for is refused. `name` is what that error
    calls the scenario.
    """
    if not scenario.uses_images:
        return scenario
    return Document(name, dict(scenario) | {"seeker": "fitted"}).validate(type(scenario))


def scenario_name(source: ScenarioSource) -> str:
    """Return what results call a scenario."""
    if isinstance(source, str | PathLike):
        return printable(Path(source).stem)
    return "scenario"
