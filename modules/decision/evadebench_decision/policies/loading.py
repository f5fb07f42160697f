"""Find a policy by what the user called it, and build it for a run."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError, suggest
from evadebench_configs.support.models import ModelFile, this_runtime
from evadebench_decision.engagement import Batched, Engagement
from evadebench_decision.policies.network import Network
from evadebench_decision.policies.python_file import PolicyFile, build_for_run
from evadebench_decision.policies.sources import HASH_DIGITS, PolicySource
from evadebench_decision.policies.surroundings import Surroundings
from evadebench_decision.simulation import BatchPolicy, Doubles, Policy, for_one_run

RETIRED = "retired"  # a folder beside a shipped model, with those that earlier releases shipped


@dataclass(frozen=True)
class LoadedPolicy:
    """A policy that has been checked against an engagement."""

    name: str
    sha256: str  # of its file; empty for a shipped script
    build: Callable[[Scenario, np.random.Generator], Policy]  # for one run, from that run's draws
    runtime: str = ""  # the library that runs it
    surroundings: AbstractContextManager[None] = field(default_factory=nullcontext)  # of its calls
    file: PolicyFile | None = None  # if it is a Python file
    decision_period: float | None = None  # [s]; if it has one, it wins over the scenario's
    # For many runs at once, from each one's draws, if the policy allows that:
    build_batch: Callable[[Scenario, Sequence[np.random.Generator]], BatchPolicy] | None = None


def as_action(given: Any, engagement: Engagement) -> Doubles:
    """Return what a policy has `given` as an action of an `engagement`, or raise ValueError."""
    names = engagement.actions
    try:
        action = np.array(given, np.float64)
        if action.shape == (len(names),) and math.isfinite(sum(action.tolist())):
            return action
    except TypeError, ValueError, RuntimeError, OverflowError:
        pass
    shown = " ".join(repr(given).split())
    raise ValueError(f"gave {shown:.100}, not {len(names)} finite numbers ({', '.join(names)})")


def load_policy(source: PolicySource, engagement: Engagement) -> LoadedPolicy:
    """Open a policy's `source`, and raise InputError unless it suits the `engagement`."""
    if source.make:
        return _from_object(source, source.make)
    if source.file and source.attribute:
        return _from_python_file(source, source.file)
    if source.file:
        return _from_network(source.name, source.file, engagement)
    if source.name in engagement.baselines:
        script = engagement.baselines[source.name]
        build_batch = script.build if isinstance(script, Batched) else None
        return LoadedPolicy(source.name, "", script, build_batch=build_batch)
    if source.name not in engagement.trained:
        hint = suggest(source.name, engagement.policies)
        raise InputError(
            f'The "{engagement.name}" engagement has no policy "{source.name}". {hint}'
        )
    return _from_shipped_network(source, engagement)


def _from_object(source: PolicySource, make: Callable[[], Any]) -> LoadedPolicy:
    surroundings = Surroundings()

    def build(_: Scenario, generator: np.random.Generator) -> Any:
        surroundings.start_afresh()
        with surroundings:  # Unpickling may import the user's modules.
            policy = make()
        return build_for_run(policy, generator, surroundings)

    return LoadedPolicy(source.name, source.sha256, build, surroundings=surroundings)


def _from_python_file(source: PolicySource, file: ModelFile) -> LoadedPolicy:
    code = PolicyFile(file, source.attribute)

    def build(_: Scenario, generator: np.random.Generator) -> Any:
        return build_for_run(code.take(), generator, code.surroundings)

    return LoadedPolicy(source.name, file.sha256, build, surroundings=code.surroundings, file=code)


def _from_network(name: str, file: ModelFile, engagement: Engagement) -> LoadedPolicy:
    network = Network(file, engagement)
    adapter = engagement.adapters.get(network.adapter)

    def build_batch(scenario: Scenario, generators: Sequence[np.random.Generator]) -> BatchPolicy:
        if adapter:
            return adapter(scenario, len(generators), network.of_batch)
        return network.of_batch

    def build(scenario: Scenario, generator: np.random.Generator) -> Policy:
        network.begin_run(generator)
        if adapter:
            return for_one_run(build_batch(scenario, [generator]))
        return network

    return LoadedPolicy(
        name,
        file.sha256,
        build,
        runtime=this_runtime(),
        decision_period=network.decision_period,
        build_batch=build_batch if network.can_be_shared else None,
    )


def _from_shipped_network(source: PolicySource, engagement: Engagement) -> LoadedPolicy:
    """Open today's model of a name, or the earlier one whose hash the source gives."""
    path = engagement.trained[source.name]
    current = ModelFile.read(path, source.name)
    if current.sha256.startswith(source.sha256):
        return _from_network(source.name, current, engagement)
    digits = source.sha256[:HASH_DIGITS]
    retired = path.parent / RETIRED / f"{path.stem}-{digits}.onnx"
    if not retired.exists():
        raise InputError(
            f'No release up to this one shipped a policy "{source.name}" with the hash {digits}.'
        )
    return _from_network(f"{source.name}@{digits}", ModelFile.read(retired), engagement)
