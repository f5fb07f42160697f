"""Write a trained actor as ONNX, and check the file against the network."""

import io
import math
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from evadebench_configs.fields import VALIDATION_SEEDS
from evadebench_configs.support.errors import BenchError
from evadebench_configs.support.models import ModelFile
from evadebench_configs.support.outputs import write_bytes
from evadebench_decision.engagement import Engagement
from evadebench_decision.learning.networks import Actor
from evadebench_decision.policies.network import EXACT_BATCHES, Network
from evadebench_decision.simulation import FLYING, Floats, Simulation

TOLERANCE = 1e-3  # of an action's range; float32 sums in another order differ far less
PADDING = 15  # [rows]; one less than the floats in the widest vector instruction


def _padded(rows: Tensor, width: int) -> Tensor:
    return torch.cat((rows, torch.ones(PADDING, width)))


class Exported(nn.Module):
    """An actor as its file has it: for any number of rows, and with no action that is not finite.

    onnxruntime takes a logarithm or a sine of a vector of numbers at a time. It does the few that
    are left over in another way, with other last digits. So a view is given more rows than there
    are, and only those are left over. A row's action is then the same in a batch of any size.

    Args:
        actor: The trained network.
        width: How many numbers it is shown.
    """

    def __init__(self, actor: Actor, width: int) -> None:
        super().__init__()
        self.view = actor.view
        self.network = actor.network
        self._width = width

    def forward(self, observations: Tensor) -> Tensor:
        """Return actions for rows of `observations`. Zeros release no flare, and do not thrust."""
        observations = _padded(observations, self._width)
        features = self.view.encode(observations)[:-PADDING]
        outputs = _padded(self.network(features), self.view.outputs)
        actions = self.view.decode(observations, outputs)[:-PADDING]
        # A sum keeps any NaN or infinity, and neither is less than infinity.
        is_finite = actions.abs().sum(dim=1, keepdim=True) < math.inf
        return torch.where(is_finite, actions, 0.0)


def export_policy(
    actor: Actor,
    engagement: Engagement,
    simulation: Simulation,
    path: Path,
    decision_period: float | None = None,
) -> float:
    """Write a policy's file, and return its largest difference from torch in any action.

    Args:
        actor: The trained network.
        engagement: What it is a policy for.
        simulation: The runs on which the two are compared. They fly validation seeds.
        path: The file.
        decision_period: At which it was trained [s], for the file to carry.
    """
    every_run = np.arange(len(simulation.runs))
    simulation.start(every_run, VALIDATION_SEEDS.start + every_run)
    model = _trace(actor, example=simulation.shown[:1])
    properties = {
        "format": "1",
        "engagement": engagement.name,
        "observations": ",".join(engagement.observation_names),
        "adapter": actor.view.adapter,
    }
    if decision_period is not None:
        properties["decision_period"] = repr(decision_period)
    onnx.helper.set_model_props(model, properties | dict([EXACT_BATCHES]))
    file = ModelFile(path.name, model.SerializeToString())
    difference = _largest_difference(actor, Network(file, engagement), simulation)
    if not difference < TOLERANCE:  # A NaN is refused too.
        raise BenchError(f"The exported policy differs from the trained one by {difference:.3g}.")
    write_bytes(path, file.data)
    return difference


@torch.no_grad()
def _trace(actor: Actor, example: Floats) -> onnx.ModelProto:
    """Return the graph of what an actor does to any number of observations."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The tracing exporter needs no onnxscript.
        torch.onnx.export(
            Exported(actor, example.shape[1]),
            (torch.from_numpy(example),),
            buffer,  # type: ignore[arg-type]
            input_names=["observation"],
            output_names=["action"],
            dynamic_axes={"observation": {0: "batch"}, "action": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


@torch.no_grad()
def _largest_difference(actor: Actor, network: Network, simulation: Simulation) -> float:
    """Fly started runs to their ends, and return the most by which two policies' actions differ."""
    largest = 0.0
    while True:
        flying = np.flatnonzero(simulation.runs["outcome"] == FLYING)
        if len(flying) == 0:
            return largest
        actions = actor(torch.from_numpy(simulation.shown)).double().numpy()
        exported = [network(simulation.shown[index]) for index in flying]
        largest = float(np.max(np.abs(exported - actions[flying]), initial=largest))
        simulation.step(actions)
