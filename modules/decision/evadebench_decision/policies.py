"""Find a policy by what the user called it, and build it for a run."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evadebench_configs.errors import InputError, suggest
from evadebench_configs.models import ModelFile, open_session
from evadebench_configs.policy import TRAINED, PolicySource, shipped_policies
from evadebench_configs.scenario import Scenario
from evadebench_decision.engagement import Doubles, Engagement, Floats, Policy
from evadebench_decision.games import GAMES
from evadebench_decision.user_code import PolicyFile, build_for_run

MODELS = Path(__file__).parent / "models"


@dataclass(frozen=True)
class LoadedPolicy:
    """A policy that has been checked against an engagement."""

    name: str
    sha256: str
    build: Callable[[Scenario, np.random.Generator], Policy]
    is_ours: bool = False  # A baseline or a network, and no Python of the user's.
    neighbours_sha256: str = ""


def as_action(given: Any, engagement: Engagement) -> Doubles:
    """Return what a policy gave as an action, or raise ValueError."""
    names = engagement.action_names
    try:
        action = np.array(given, np.float64)
        if action.shape == (len(names),) and math.isfinite(sum(action.tolist())):
            return action
    except (TypeError, ValueError, RuntimeError, OverflowError):
        pass
    shown = " ".join(repr(given).split())
    raise ValueError(f"gave {shown:.100}, not {len(names)} finite numbers ({', '.join(names)})")


def _from_python(
    name: str, sha256: str, make: Callable[[], Any], neighbours: str = ""
) -> LoadedPolicy:
    return LoadedPolicy(
        name, sha256, lambda _, random: build_for_run(make(), random), neighbours_sha256=neighbours
    )


def load_policy(source: PolicySource, engagement: Engagement) -> LoadedPolicy:
    """Open a policy, and refuse it if it was made for something else."""
    name, file, game = source.name, source.file, GAMES[engagement.name]
    if source.make:
        return _from_python(name, source.sha256, source.make)
    if file and source.attribute:
        code = PolicyFile(file, source.folder)
        return _from_python(name, file.sha256, code.find(source.attribute), code.neighbours_sha256)
    if not file and name in game.baselines:
        return LoadedPolicy(name, "", game.baselines[name], is_ours=True)
    if not file and name not in TRAINED:
        hint = suggest(name, shipped_policies(engagement.name))
        raise InputError(f'The "{engagement.name}" engagement has no policy "{name}". {hint}')
    file = file or ModelFile.read(MODELS / f"{engagement.name}-{name}.onnx", name)
    network = Network(file, engagement)
    adapt: Callable[..., Policy] = game.adapters.get(network.adapter, lambda _, policy: policy)
    return LoadedPolicy(
        name, file.sha256, lambda scenario, _: adapt(scenario, network), is_ours=True
    )


class Network:
    """An ONNX policy: one float input of observations, and a first output of actions."""

    def __init__(self, file: ModelFile, engagement: Engagement) -> None:
        self._session = open_session(file)
        card = self._session.get_modelmeta().custom_metadata_map
        made_for, self.adapter = card.get("engagement", engagement.name), card.get("adapter", "")
        if made_for != engagement.name:
            raise InputError(f'{file.name}: is a policy for "{made_for}", not "{engagement.name}".')
        names = ",".join(engagement.observation_names)
        known = {"", *GAMES[engagement.name].adapters}
        if card.get("format", "1") != "1" or self.adapter not in known:
            raise InputError(f"{file.name}: was made by a newer evadebench. Upgrade this one.")
        if card.get("observations", names) != names:
            raise InputError(f"{file.name}: observes {card['observations']}, not {names}.")

        inputs, output = self._session.get_inputs(), self._session.get_outputs()[0]
        size, actions = len(engagement.observation_names), len(engagement.action_names)
        shape = inputs[0].shape if len(inputs) == 1 else []
        if len(shape) not in (1, 2) or inputs[0].type != "tensor(float)":
            raise InputError(f"{file.name}: a policy has one float32 input, of shape (1, {size}).")
        for side, found, wanted in (("takes", shape, size), ("gives", output.shape, actions)):
            if not self.adapter and found and isinstance(found[-1], int) and found[-1] != wanted:
                raise InputError(
                    f"{file.name}: {side} {found[-1]} numbers, but a policy for "
                    f'"{engagement.name}" {side} {wanted}.'
                )
        self._input, self._outputs = inputs[0].name, [output.name]
        self._shape = (1, -1)[-len(shape) :]

    def __call__(self, observation: Floats) -> Any:
        feed = {self._input: observation.reshape(self._shape)}
        return self._session.run(self._outputs, feed)[0].ravel()
