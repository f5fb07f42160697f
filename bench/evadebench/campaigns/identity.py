"""What decides a cell's runs, beside its scenario and its seeds."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from evadebench.campaigns.entrants import Entrant
from evadebench.core.opponent import name_opponent
from evadebench.supervision import child
from evadebench.supervision.parent import Stopped, Supervisor
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import BenchError, InputError
from evadebench_configs.support.models import ModelFile
from evadebench_decision.policies.loading import load_policy
from evadebench_decision.policies.sources import PolicySource
from evadebench_decision.registry import engagement_of
from evadebench_detector.module import DetectorModule
from evadebench_proto.bench_pb2 import Model, Ready, Setup
from evadebench_proto.module import this_version


class BadPolicy(InputError):
    """A policy cannot be loaded, or does not suit the engagement."""


class Identity(NamedTuple):
    """A stored campaign, and every worker, must agree with this."""

    models: dict[str, str]  # the opponent's name, each model's hash, and what runs them
    imports_sha256: str = ""  # of what a Python policy imports from beside it
    retired_as: str = ""  # NAME@HASH, if the policy is one that only an earlier release shipped
    fault: str = ""  # how the policy hung or died as it was loaded, if it did
    decision_period: float | None = None  # [s] that the policy's file carries
    note: str = ""  # what a reader of its rows must know besides
    timed_on: str = ""  # the machines and the pace, if wall time can change a run
    options: tuple[str, ...] = ()  # that `evadebench run` needs to reach the same modules


class Identifier(Protocol):
    """Finds out what will really fly."""

    def begin(self, scenarios: Sequence[Scenario], entrants: Sequence[Entrant]) -> None:
        """Get ready for all of a campaign's `scenarios` and `entrants`."""

    def identify(self, scenario: Scenario, entrant: Entrant) -> tuple[Entrant, Identity]:
        """Return what flies for an `entrant` in a `scenario`, or raise InputError."""


class _Opened(NamedTuple):
    name: str
    sha256: str
    runtime: str = ""
    imports_sha256: str = ""
    fault: str = ""
    decision_period: float | None = None


@cache
def _sha256_of(path: Path) -> str:
    return ModelFile.read(path).sha256


def models_of(scenario: Scenario, modules: Mapping[str, Ready]) -> dict[str, str]:
    """Return `Identity.models`, from a `scenario` and what the `modules` said of themselves."""
    models = {"opponent": name_opponent(scenario, modules)}
    for role, name in (("decision", "policy"), ("detector", "detector")):
        if role in modules:
            models[f"{name}_sha256"] = modules[role].model.sha256
            if modules[role].runtime:
                models["runtime"] = modules[role].runtime
    for name, path in engagement_of(scenario).model_files(scenario).items():
        models[f"{name}_sha256"] = _sha256_of(path)
    return models


def refuse_other_models(
    who: str, own: Mapping[str, str], wanted: Mapping[str, str], advice: str
) -> None:
    """Raise, with some `advice`, unless the `own` models of `who` are those that are `wanted`."""
    for key in wanted:
        if own.get(key) != wanted[key]:
            raise BenchError(
                f"{who} has another {key}: {own.get(key, 'none'):.60}, where the campaign has "
                f"{wanted[key]:.60}. {advice}"
            )


def _open_policy(source: PolicySource, scenario: Scenario) -> _Opened:
    engagement = engagement_of(scenario)
    child.pulse.begin(0, scenario.answer_limit)
    child.pulse.loading()
    loaded = load_policy(source, engagement)
    imports = loaded.file.neighbours_sha256 if loaded.file else ""
    return _Opened(
        loaded.name, loaded.sha256, loaded.runtime, imports, decision_period=loaded.decision_period
    )


class Inspector:
    """Opens each model once, however many cells use it. No user's code runs in this process."""

    def __init__(self, detector: ModelFile | None, device: str) -> None:
        """Take the user's `detector`, if any, and the `device` on which it runs."""
        self._detector = DetectorModule(detector, device)
        self._detector_ready: Ready | None = None
        self._supervisor = Supervisor()
        self._policies: dict[tuple[object, ...], _Opened] = {}

    def begin(self, scenarios: Sequence[Scenario], entrants: Sequence[Entrant]) -> None:
        """Do nothing: each model is opened when it is first asked for."""

    def identify(self, scenario: Scenario, entrant: Entrant) -> tuple[Entrant, Identity]:
        """Return an `entrant` with its identity in a `scenario`, or raise InputError."""
        source = entrant.source
        key = (scenario.engagement, *source.key)
        if key not in self._policies:
            try:
                self._policies[key] = self._open(source, scenario.model_copy(update={"events": ()}))
            except InputError as error:
                raise BadPolicy(str(error)) from None
        policy = self._policies[key]
        model = Model(name=policy.name, sha256=policy.sha256)
        modules = {"decision": Ready(model=model, runtime=policy.runtime, version=this_version())}
        if scenario.uses_images:
            if not self._detector_ready:
                setup = Setup(scenario_json=scenario.model_dump_json(exclude={"events"}))
                self._detector_ready = self._detector.prepare(setup)
            modules["detector"] = self._detector_ready
        retired_as = policy.name if source.is_shipped and policy.name != source.name else ""
        identity = Identity(
            models=models_of(scenario, modules),
            imports_sha256=policy.imports_sha256,
            retired_as=retired_as,
            fault=policy.fault,
            decision_period=policy.decision_period,
            timed_on="the campaign's workers" if scenario.measures_latency else "",
        )
        return entrant, identity

    def _open(self, source: PolicySource, scenario: Scenario) -> _Opened:
        if not (source.file and source.attribute):
            return _open_policy(source, scenario)
        try:
            return self._supervisor.call(partial(_open_policy, source, scenario))
        except Stopped as stop:
            fault = f'The policy "{source.name}" {stop} while it was loaded.'
            return _Opened(source.name, source.file.sha256, fault=fault)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._supervisor.close()
