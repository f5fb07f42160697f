"""The file from which a training goes on, in this release's form and in the first's."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from evadebench_configs.support.errors import InputError
from evadebench_configs.support.outputs import write_bytes
from evadebench_decision.learning.learner import Learner


@dataclass
class Progress:
    """How far training has come. With the learner's state, it is the checkpoint."""

    round: int = 0  # the rounds that are done
    episodes: int = 0
    steps: int = 0  # of the environment
    seconds: float = 0.0
    stage: int = 0  # of the curriculum
    stage_began: int = 0  # the round at which it did
    curve: list[dict[str, float]] = field(default_factory=list)  # one row for each evaluation
    best: dict[str, float] = field(default_factory=dict)  # the best of those rows
    best_actor: dict[str, Tensor] = field(default_factory=dict)  # and the weights that gave it


def save_checkpoint(path: Path, progress: Progress, learner: Learner) -> None:
    """Write a training's `progress` and its `learner`'s state to the file at `path`."""
    buffer = io.BytesIO()  # Writing to a full disk itself, torch would not say what failed.
    torch.save({"progress": asdict(progress), "learner": learner.state()}, buffer)
    write_bytes(path, buffer.getvalue())


def load_checkpoint(path: Path, learner: Learner, device: torch.device) -> Progress:
    """Restore a learner, and return how far its training had come.

    Args:
        path: The checkpoint's file.
        learner: A new one, of the recipe that wrote the file.
        device: Where its tensors are kept.
    """
    try:
        with zipfile.ZipFile(path) as archive:  # torch does not check the checksums.
            if archive.testzip():
                raise ValueError("a checksum is wrong")
        saved = torch.load(path, device, weights_only=True)
        learner.restore(saved["learner"])
        return Progress(**saved["progress"])
    except MemoryError, PermissionError, torch.OutOfMemoryError:
        raise  # The file may well be whole.
    except Exception:  # Unpickling can raise anything.
        raise InputError(
            f"{path}: is damaged, or another training's. Copy it again, or delete it to "
            "train again from the first round."
        ) from None


def split_flat_state(state: Mapping[str, Any], networks: Mapping[str, nn.Module]) -> dict[str, Any]:
    """Return the state of DDPG or TD3 in today's form, from that of the first release.

    That held each network's weights, and each of Adam's moments, as one flat vector.

    Args:
        state: As the first release saved it.
        networks: By name, the actor, the critics and then their targets, for their shapes.
    """
    vectors = dict(zip(networks, state["weights"], strict=True))
    actor_optimiser, critic_optimiser = state["optimisers"]
    return {
        "networks": {name: _split(vectors[name], networks[name]) for name in networks},
        "actor_optimiser": _split_adam(actor_optimiser, networks["actor"]),
        "critic_optimiser": _split_adam(critic_optimiser, networks["critics"]),
        "pools": state["pools"],
        "updates": state["updates"],
    }


def _split(vector: Tensor, network: nn.Module) -> dict[str, Tensor]:
    """Return a flat vector as one tensor for each of a network's parameters, by name."""
    parameters = dict(network.named_parameters())
    pieces = vector.split([parameter.numel() for parameter in parameters.values()])
    return {
        name: piece.view_as(parameters[name]).clone()
        for name, piece in zip(parameters, pieces, strict=True)
    }


def _split_adam(optimiser: Mapping[str, Any], network: nn.Module) -> dict[str, Any]:
    """Return the state of an Adam over one flat vector as that of one over a network."""
    names = [name for name, _ in network.named_parameters()]
    by_parameter = {}
    if optimiser["state"]:  # It is empty until the first step.
        flat = optimiser["state"][0]
        means = _split(flat["exp_avg"], network)
        squares = _split(flat["exp_avg_sq"], network)
        for index, name in enumerate(names):
            by_parameter[index] = {
                "step": flat["step"],
                "exp_avg": means[name],
                "exp_avg_sq": squares[name],
            }
    return {"state": by_parameter}
