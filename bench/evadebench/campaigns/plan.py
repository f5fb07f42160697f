"""What a campaign will fly, with every file read and checked, so that workers need no disk."""

import glob
import itertools
import math
import os
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from evadebench.links.local import LocalLink, Models
from evadebench.loop import prepare
from evadebench_configs.errors import InputError
from evadebench_configs.fields import check_seed
from evadebench_configs.loader import plain
from evadebench_configs.models import ModelFile
from evadebench_configs.outputs import PathLike
from evadebench_configs.policy import PolicyLike, PolicySource, find_policy
from evadebench_configs.scenario import Scenario, ScenarioSource, load_scenario, scenario_name
from evadebench_configs.writing import as_toml
from evadebench_proto.bench_pb2 import Setup
from evadebench_proto.journal_pb2 import RunHeader

if TYPE_CHECKING:
    from evadebench_decision.module import DecisionModule

Policies = Sequence[PolicyLike] | Mapping[str, PolicyLike]

MAX_CELLS = 2000
MAX_RUNS = 100_000_000  # in all


@dataclass(frozen=True)
class Cell:
    """One scenario, at one sweep point, under one policy."""

    name: str
    point: dict[str, Any]
    label: str  # of its row: the policy's name, or its group's
    policy: PolicySource
    scenario_json: str
    seed: int  # of its first run
    command: str  # that flies one of its runs, but for the seed
    models: dict[str, str]  # the opponent's name and each model's hash, which workers must match
    neighbours: str  # a hash of what a Python policy imports from beside it


@dataclass(frozen=True)
class Plan:
    """Run k of cell c has the number k * len(cells) + c, so a longer campaign extends a shorter."""

    cells: tuple[Cell, ...]
    detector: ModelFile | None
    device: str


def models_of(header: RunHeader, scenario: Scenario) -> dict[str, str]:
    """Return what decides a run's result, beside its scenario and its seed."""
    models = {"opponent": header.opponent}
    for role, name in (("decision", "policy"), ("detector", "detector")):
        if role in header.modules:
            models[name] = header.modules[role].ready.model.sha256
    if getattr(scenario, "seeker", "") == "fitted":
        from evadebench_decision.flares.fitted import FILE

        models["fitted"] = ModelFile.read(FILE).sha256
    return models


class Links:
    """A link for each cell. They share the scene and the detector, which keep nothing of a run."""

    def __init__(self, detector: ModelFile | None, device: str) -> None:
        self._detector, self._device = detector, device
        self._shared: dict[str, Any] = {}

    def new(self, policy: PolicySource) -> LocalLink:
        """Return a link with a decision module of its own."""
        return LocalLink(policy, self._detector, self._device, self._shared)


def _expand(policy: PolicyLike) -> list[tuple[str, PolicySource, str]]:
    """Return a label, a source and the command-line form for each policy that one names."""
    text = "" if callable(policy) else os.fspath(policy)
    label, equals, pattern = text.partition("=")
    if (
        not equals or Path(re.sub(r"(?<=\.py):\w+$", "", text)).is_file()
    ):  # As in lr=0.1/policy.onnx
        return [("", find_policy(policy).frozen(), text or "FILE.py:NAME")]
    files, python, attribute = pattern.partition(".py:")
    found = sorted(glob.glob(os.path.expanduser(files + python[:3]), recursive=True))  # noqa: PTH207, PTH111
    if not found:
        raise InputError(f'--policy {text}: no file matches "{files + python[:3]}".')
    paths = [f"{path}:{attribute}" if python else path for path in found]
    return [(label, replace(find_policy(path), name=path), path) for path in paths]


def _policies(policies: Policies) -> list[tuple[str, PolicySource, str]]:
    if isinstance(policies, Mapping):
        given = [(name, _expand(policy)[0]) for name, policy in policies.items()]
        return [(name, source, typed) for name, (_, source, typed) in given]
    expanded = [one for policy in policies for one in _expand(policy)]
    names = Counter(source.name for _, source, _ in expanded)
    named = [
        (
            label,
            replace(source, name=typed) if names[source.name] > 1 and source.file else source,
            typed,
        )
        for label, source, typed in expanded
    ]
    _refuse_twins("policy", [source.name for _, source, _ in named])
    groups = dict.fromkeys(label for label, _, _ in named if label)
    _refuse_twins("policy", [*groups, *(source.name for label, source, _ in named if not label)])
    return [(label or source.name, source, typed) for label, source, typed in named]


def _refuse_twins(what: str, names: Sequence[str]) -> None:
    hint = " From Python, a dictionary names each." * (what == "policy")
    if twins := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f'The {what} "{twins[0]}" is given twice.{hint}')


def _points(sweep: Mapping[str, Sequence[Any]], others: int) -> list[dict[str, Any]]:
    values = plain(sweep)
    for key, listed in values.items():
        if key in ("seed", "policy"):
            raise InputError(f'"{key}" cannot be swept. Use --{"runs" if key == "seed" else key}.')
        if not (listed and isinstance(listed, list)):
            raise InputError(f'The sweep of "{key}" needs a list of values.')
        _refuse_twins(f"value of {key}", [as_toml(value) for value in listed])
    if (cells := others * math.prod(map(len, values.values()))) > MAX_CELLS:
        raise InputError(f"That is {cells} combinations, and a campaign takes {MAX_CELLS} at most.")
    return [dict(zip(values, point, strict=True)) for point in itertools.product(*values.values())]


def make_plan(
    scenarios: Sequence[ScenarioSource],
    policies: Policies,
    seed: int | None,
    settings: Mapping[str, object],
    sweep: Mapping[str, Sequence[Any]],
    detector: PathLike | None = None,
    device: str = "auto",
) -> Plan:
    """Resolve and check everything, down to opening each model, before any run is flown."""
    if not scenarios:
        raise InputError("A campaign needs a scenario.")
    names = [scenario_name(source) for source in scenarios]
    typed = [os.fspath(s) if isinstance(s, str | os.PathLike) else "SCENARIO" for s in scenarios]
    names = names if len(set(names)) == len(names) else typed
    _refuse_twins("scenario", names)
    chosen, model = _policies(policies), ModelFile.read(detector) if detector else None
    points, links, cells = (
        _points(sweep, len(scenarios) * max(len(chosen), 1)),
        Links(model, device),
        [],
    )
    for (source, name, word), point in itertools.product(
        zip(scenarios, names, typed, strict=True), points
    ):
        changes = {**settings, **point}
        scenario = load_scenario(source, changes)
        Models(None, detector, device).check(scenario)
        first = scenario.seed if seed is None else check_seed(seed)
        setup = Setup(scenario_json=scenario.model_dump_json(), seed=first)
        options = [
            part for key, value in changes.items() for part in ("--set", f"{key}={as_toml(value)}")
        ]
        options += ["--detector", os.fspath(detector)] if detector else []
        for label, policy, given in chosen or _policies([scenario.policy]):
            link = links.new(policy)
            models = models_of(prepare(link, name, scenario, setup), scenario)
            neighbours = cast("DecisionModule", link.modules["decision"]).loaded.neighbours_sha256
            command = shlex.join(("evadebench", "run", word, "--policy", given, *options))
            cells.append(
                Cell(
                    name,
                    point,
                    label,
                    policy,
                    setup.scenario_json,
                    first,
                    command,
                    models,
                    neighbours,
                )
            )
    return Plan(tuple(cells), model, device)
