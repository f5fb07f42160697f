"""Load a scenario of any engagement."""

import json
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from os import PathLike
from pathlib import Path

from evadebench_configs.events import Event
from evadebench_configs.expect import expect_keys
from evadebench_configs.loader import SETTINGS, Catalogue, Document, plain
from evadebench_configs.refusals import refusal
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError, printable, sentence, suggest
from evadebench_configs.validation import keys_of, unknown
from evadebench_decision.engagement import Engagement
from evadebench_decision.registry import engagements, find_engagement

ScenarioSource = str | PathLike[str] | Scenario
Events = tuple[Event, ...]

DEFAULT_ENGAGEMENT = "flares"  # what the file format means by a scenario that names none
SCENARIOS = Catalogue("scenario", lambda: [engagement.scenarios for engagement in engagements()])


def load_scenario(source: ScenarioSource, settings: Mapping[str, object] | None = None) -> Scenario:
    """Read a scenario, and refuse it if it would not fly as it is written.

    Args:
        source: A shipped name, a file or a scenario.
        settings: Changes to it by dotted key, such as {"aircraft.speed": 250}.
    """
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
    base_events = base.values.pop("events", ())
    validator = _SweepValidator()
    scenarios = []
    for point in points:
        changes = {**(settings or {}), **point}
        sets_events = "events" in changes
        events = changes.pop("events", base_events)
        document = base.changed(changes)
        if sets_events:
            document.origins["events",] = SETTINGS

        engagement = _engagement_in(document)
        if check:
            engagement.schema.check_written_keys(document)
            _check_expected_figures(document, engagement)
        scenario = validator.validate(document, events, engagement)
        if check:
            _check_names(scenario, engagement, document)
            scenario.check_flyable(document)
        scenarios.append(scenario)
    return scenarios


class _SweepValidator:
    """Validates the points of a sweep, each list of events only once.

    A list can hold thousands of events, and a sweep thousands of points.
    """

    def __init__(self) -> None:
        # By the identity of a written list, since comparing long ones costs as much as validating
        # them. The list is kept beside its events, so that no other can take that identity.
        self._seen: dict[int, tuple[object, Events]] = {}
        self._distinct: dict[Events, Events] = {}  # Equal events are held once.

    def validate(self, document: Document, written: object, engagement: Engagement) -> Scenario:
        """Return one point's scenario.

        Args:
            document: Its values, apart from the events.
            written: Its events, as a file or a setting gave them.
            engagement: The one that the document names.
        """
        is_new = id(written) not in self._seen
        if is_new:
            document.values.setdefault("events", plain(written))
        scenario = document.validate(engagement.schema, _known_keys(engagement))
        if is_new:
            shared = self._distinct.setdefault(scenario.events, scenario.events)
            self._seen[id(written)] = (written, shared)

        _, events = self._seen[id(written)]
        scenario = scenario.model_copy(update={"events": events})
        try:
            scenario.check_events()  # Another point's keys may have allowed them.
        except ValueError as error:
            raise InputError(sentence(f"{document.name}: {error}")) from None
        return scenario


@lru_cache(maxsize=8)  # A scenario's text can be 2 MB.
def scenario_from_json(text: str, origin: str = "The set-up") -> Scenario:
    """Read a resolved scenario, as set-ups, recordings and manifests hold it.

    It can name no file. It was accepted when it was resolved, perhaps by an earlier release, so it
    is not asked again whether it flies as written.

    Args:
        text: The scenario as JSON.
        origin: What errors call it.
    """
    try:
        values = dict(json.loads(text))
    except ValueError, TypeError, RecursionError:
        raise InputError(f"{origin}: its scenario is not a JSON object.") from None
    schema = _engagement_in(Document(origin, values)).schema
    return Document(origin, {**schema.first_release, **values}).validate(schema)


def _engagement_in(document: Document) -> Engagement:
    try:
        return find_engagement(str(document.values.get("engagement", DEFAULT_ENGAGEMENT)))
    except InputError as error:
        raise InputError(f"{document.origin('engagement') or document.name}: {error}") from None


def _figure_names(engagement: Engagement) -> list[str]:
    return [figure.name for figure in engagement.figures]


@cache
def _known_keys(engagement: Engagement) -> list[str]:
    """Return the dotted keys of an engagement's scenarios. Its schema lacks only its figures."""
    keys = [key for key in keys_of(engagement.schema) if not key.startswith("expect.")]
    return keys + expect_keys(_figure_names(engagement))


def _check_expected_figures(document: Document, engagement: Engagement) -> None:
    """Refuse an unknown key of [expect], before validation reads it as a figure's bounds."""
    expect = document.values.get("expect")
    if not isinstance(expect, dict):
        return
    known = _known_keys(engagement)
    for name, value in expect.items():
        key = f"expect.{name}"
        if value is None or (key in known and "." not in name):
            continue
        if any(name in _figure_names(other) for other in engagements()):
            figures = ", ".join(_figure_names(engagement))
            fault = f"is no figure of {engagement.schema.title}. Choose from: {figures}"
            raise refusal(document, key, fault)
        origin = document.origins.get(("expect", name), document.name)
        raise InputError(f"{origin}: {unknown(('expect', str(name)), known)}")


def _check_names(scenario: Scenario, engagement: Engagement, document: Document) -> None:
    """Refuse a policy or an outcome that the engagement does not have."""

    def check(key: str, name: str, known: list[str]) -> None:
        if name not in known:
            raise refusal(document, key, f'is "{printable(name):.80}". {suggest(name, known)}')

    check("policy", scenario.policy, engagement.policies)
    if scenario.expect and scenario.expect.outcome is not None:
        check("expect.outcome", scenario.expect.outcome, engagement.outcome_names)


def scenario_name(source: ScenarioSource) -> str:
    """Return what results call the scenario from a `source`: a file's name without its ending."""
    if isinstance(source, str | PathLike):
        return printable(Path(source).stem)
    return "scenario"
