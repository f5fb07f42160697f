"""Load a scenario of any engagement."""

import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path

from evadebench_configs.events import Event
from evadebench_configs.expect import Expect
from evadebench_configs.loader import SETTINGS, Catalogue, Document, plain
from evadebench_configs.refusals import refusal
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError, printable, suggest
from evadebench_decision.engagement import Engagement
from evadebench_decision.registry import engagements, find_engagement

ScenarioSource = str | PathLike[str] | Scenario
Events = tuple[Event, ...]

DEFAULT_ENGAGEMENT = "flares"  # what the file format means by a scenario that names none
SCENARIOS = Catalogue("scenario", lambda: [engagement.scenarios for engagement in engagements()])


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
        engagement = _engagement_in(document)
        if check:
            engagement.schema.check_written_keys(document)
        if id(events) not in validated:
            document.values.setdefault("events", plain(events))
        scenario = document.validate(engagement.schema)
        if id(events) not in validated:
            validated[id(events)] = distinct.setdefault(scenario.events, scenario.events)
        scenario = scenario.model_copy(update={"events": validated[id(events)]})
        try:
            scenario.check_events()
        except ValueError as error:
            raise InputError(f"{document.name}: {error}.") from None
        if check:
            _check_names(scenario, engagement, document)
            scenario.check_flyable(document)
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
    schema = _engagement_in(Document(origin, values)).schema
    return Document(origin, {**schema.first_release, **values}).validate(schema)


def _engagement_in(document: Document) -> Engagement:
    try:
        return find_engagement(str(document.values.get("engagement", DEFAULT_ENGAGEMENT)))
    except InputError as error:
        raise InputError(f"{document.origin('engagement') or document.name}: {error}") from None


def _check_names(scenario: Scenario, engagement: Engagement, document: Document) -> None:
    """Refuse a policy, an outcome or a figure that the engagement does not have."""
    names = {"policy": (scenario.policy, engagement.policies)}
    if scenario.expect and scenario.expect.outcome:
        names["expect.outcome"] = (scenario.expect.outcome, engagement.outcome_names)
    for key, (name, known) in names.items():
        if name not in known:
            raise refusal(document, key, f'is "{name:.80}". {suggest(name, known).rstrip(".")}')
    figures = [figure.name for figure in engagement.figures]
    for key in (scenario.expect and scenario.expect.model_extra) or ():
        if key not in figures:
            hint = suggest(key, [*figures, *Expect.model_fields]).rstrip(".")
            raise refusal(document, f"expect.{key}", f"is no figure of {scenario.title}. {hint}")


def scenario_name(source: ScenarioSource) -> str:
    """Return what results call a scenario."""
    if isinstance(source, str | PathLike):
        return printable(Path(source).stem)
    return "scenario"
