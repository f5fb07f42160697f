"""What a campaign will fly, with every file read and checked, so that workers need no disk."""

import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from evadebench.campaigns.entrants import Entrant, Policies, find_entrants, refuse_twins
from evadebench.campaigns.identity import Identifier, Identity, Inspector
from evadebench.campaigns.manifest import Manifest, StoredCell
from evadebench.campaigns.sweeps import points_of
from evadebench.core.timings import Timing
from evadebench.links.local import Models
from evadebench_configs.fields import check_seed
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError, printable, suggest
from evadebench_configs.support.models import ModelFile
from evadebench_configs.support.outputs import PathLike
from evadebench_configs.writing import as_toml
from evadebench_decision.engagement import Batched, Engagement
from evadebench_decision.policies.sources import PolicySource
from evadebench_decision.registry import engagement_of
from evadebench_decision.scenarios import SCENARIOS, ScenarioSource, load_points, scenario_name

MAX_CELLS = 2000
MAX_RUNS = 100_000_000  # in all


@dataclass(frozen=True)
class Request:
    """A campaign as its user gave it. Most fields are arguments of `evadebench.campaign`."""

    scenarios: Sequence[ScenarioSource]
    policies: Policies | Sequence[Entrant] = ()
    seed: int | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    detector: PathLike | None = None
    device: str = "auto"
    reference: str | None = None
    gives_up_early: bool = False  # if the policy hangs or dies in each of the very first runs


@dataclass(frozen=True)
class Cell:
    """One scenario, at one sweep point, under one policy."""

    name: str
    point: dict[str, Any]
    label: str  # of its row: the policy's name, or its group's
    policy: PolicySource
    scenario: Scenario  # Cells share one list of events.
    seed: int  # of its first run
    arguments: tuple[str, ...]  # of `evadebench run`, without the settings and the seed
    settings: Mapping[str, object]  # the campaign's, the point's and any of an earlier release
    identity: Identity

    @property
    def engagement(self) -> Engagement:
        """What its scenario is of."""
        return engagement_of(self.scenario)

    @cached_property
    def setup_json(self) -> str:
        """The scenario for modules in the worker's process. Events are the loop's business."""
        return self.scenario.model_dump_json(exclude={"events"})

    @property
    def flown_scenario(self) -> Scenario:
        """Its scenario, with any decision period that its policy brings."""
        return self.scenario.deciding_every(self.identity.decision_period)

    @cached_property
    def may_be_fleet(self) -> bool:
        """Whether nothing in its scenario, or in its policy's kind, needs runs flown one by one."""
        scenario = self.scenario
        needs_the_loop = scenario.uses_images or scenario.events or scenario.measures_latency
        has_batches = self.policy.file or self.policy.name in self.engagement.trained
        script = self.engagement.baselines.get(self.policy.name)
        if needs_the_loop or self.policy.is_python:
            return False
        return bool(has_batches) or isinstance(script, Batched)

    def command(self, run: int, timing: Timing | None) -> str:
        """Return the command that flies a `run` alone, under any latencies in its `timing`."""
        words = ["evadebench", "run", *self.arguments]
        for key, value in self.settings.items():
            words += ["--set", f"{key}={as_toml(value)}"]
        if timing and timing.measured:
            words += ["--latencies", timing.source]
        return shlex.join((*words, "--seed", str(self.seed + run)))


@dataclass(frozen=True)
class Plan:
    """Run k of cell c has the number k * len(cells) + c, so a longer campaign extends a shorter."""

    cells: tuple[Cell, ...]
    detector: ModelFile | None
    device: str
    inputs: tuple[Path, ...]  # the files that it was read from
    reference: str | None  # the label of the rows with which the others are compared
    gives_up_early: bool  # as a `Request` has it

    def locate(self, number: int) -> tuple[Cell, int]:
        """Return the cell of a run's number, and which of that cell's runs it is."""
        run, index = divmod(number, len(self.cells))
        return self.cells[index], run

    @property
    def is_all_fleets(self) -> bool:
        """Whether the runs of every cell may be flown as fleets."""
        return all(cell.may_be_fleet for cell in self.cells)

    @property
    def has_own_policy(self) -> bool:
        """Whether any policy is the user's, and so might hang or end its process."""
        return not all(cell.policy.is_shipped for cell in self.cells)


def _points(sweep: Mapping[str, Sequence[Any]], cells_at_each: int) -> list[dict[str, Any]]:
    for key, option in (("seed", "--runs"), ("policy", "--policy")):
        if key in sweep:
            raise InputError(f'"{key}" cannot be swept. Use {option}.')
    return points_of(sweep, cells_at_each, MAX_CELLS, "a campaign")


def _typed(source: ScenarioSource) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "SCENARIO"


def _names(scenarios: Sequence[ScenarioSource]) -> list[str]:
    """Call scenarios by their files' names, or by their paths if two names are the same."""
    if not scenarios:
        raise InputError("A campaign needs a scenario.")
    names = [scenario_name(source) for source in scenarios]
    if len(set(names)) < len(names):
        names = [printable(_typed(source)) for source in scenarios]
    refuse_twins("scenario", names)
    return names


def _earlier_defaults(scenario: Scenario, stored: StoredCell) -> dict[str, object]:
    """Return the stored values of the keys whose defaults have changed, unless they are set."""
    earlier = {}
    for key in scenario.first_release:
        if key in scenario.model_fields_set or key not in stored.settings:
            continue
        if stored.settings[key] != getattr(scenario, key):
            earlier[key] = stored.settings[key]
    return earlier


def _with_stored_model(entrant: Entrant, stored: StoredCell) -> Entrant:
    """Let a shipped name mean the model that it meant when the campaign began."""
    source = entrant.source
    is_by_name_alone = source.is_shipped and not source.sha256
    if is_by_name_alone and entrant.label == stored.policy:
        return replace(entrant, source=replace(source, sha256=stored.models["policy_sha256"]))
    return entrant


class _Draft(NamedTuple):
    """A cell whose models have not been opened."""

    source: ScenarioSource
    name: str
    point: dict[str, Any]
    entrant: Entrant
    scenario: Scenario
    earlier: dict[str, object]  # the settings that an earlier release had as defaults


def _drafts(request: Request, entrants: Sequence[Entrant], stored: Manifest | None) -> list[_Draft]:
    names = _names(request.scenarios)
    points = _points(request.sweep, len(names) * max(len(entrants), 1))
    stored_cells = iter(stored.cells if stored else ())
    check = not (stored and stored.is_from_another_release)  # That may have accepted more.
    drafts = []
    for source, name in zip(request.scenarios, names, strict=True):
        scenarios = load_points(source, request.settings, points, check)
        for point, scenario in zip(points, scenarios, strict=True):
            Models(None, request.detector, request.device).check(scenario)
            for entrant in entrants or find_entrants([scenario.policy]):
                earlier: dict[str, object] = {}
                if stored_cell := next(stored_cells, None):
                    earlier = _earlier_defaults(scenario, stored_cell)
                    entrant = _with_stored_model(entrant, stored_cell)
                flown = scenario.model_copy(update=earlier)
                drafts.append(_Draft(source, name, point, entrant, flown, earlier))
    return drafts


def _reference(name: str | None, entrants: Sequence[Entrant]) -> str | None:
    """Return the label of the policy that a name gives: as a row has it, or as it was typed."""
    if name is None:
        return None
    labels = {entrant.typed: entrant.label for entrant in entrants}
    labels |= {entrant.label: entrant.label for entrant in entrants}
    if name not in labels:
        hint = suggest(name, dict.fromkeys(labels.values()))
        raise InputError(f'--reference is "{printable(name)}", which is no --policy. {hint}')
    return labels[name]


def _cell_of(draft: _Draft, request: Request, identifier: Identifier) -> Cell:
    entrant, identity = identifier.identify(draft.scenario, draft.entrant)
    if identity.retired_as:
        entrant = replace(entrant, typed=identity.retired_as)
    return Cell(
        name=draft.name,
        point=draft.point,
        label=entrant.label,
        policy=entrant.source,
        scenario=draft.scenario,
        seed=draft.scenario.seed if request.seed is None else check_seed(request.seed),
        arguments=(*_arguments(draft.source, entrant, request), *identity.options),
        settings={**request.settings, **draft.point, **draft.earlier},
        identity=identity,
    )


def make_plan(
    request: Request, stored: Manifest | None = None, identifier: Identifier | None = None
) -> Plan:
    """Resolve and check everything, down to opening each model, before any run is flown.

    Args:
        request: What the user asked for.
        stored: The campaign to go on with, if any. Its shipped models and its defaults are kept,
            although this release may have others.
        identifier: Opens the models; by default, on this machine.
    """
    entrants = find_entrants(request.policies)
    drafts = _drafts(request, entrants, stored)
    reference = _reference(request.reference, [draft.entrant for draft in drafts])
    detector = ModelFile.read(request.detector) if request.detector else None
    inputs = [path for entrant in entrants for path in entrant.source.files()]
    inputs += detector.paths if detector else ()
    inputs += [path for source in request.scenarios for path in SCENARIOS.files(source)]
    with ExitStack() as stack:
        identifier = identifier or stack.enter_context(Inspector(detector, request.device))
        identifier.begin([one.scenario for one in drafts], [one.entrant for one in drafts])
        cells = tuple(_cell_of(draft, request, identifier) for draft in drafts)
    return Plan(cells, detector, request.device, tuple(inputs), reference, request.gives_up_early)


def _arguments(source: ScenarioSource, entrant: Entrant, request: Request) -> tuple[str, ...]:
    arguments = [_typed(source)]
    if entrant.typed:
        arguments += ["--policy", entrant.typed]
    if request.detector:
        arguments += ["--detector", os.fspath(request.detector)]
    if request.device != "auto":
        arguments += ["--device", request.device]
    return tuple(arguments)
