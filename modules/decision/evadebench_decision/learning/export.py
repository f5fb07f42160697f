"""Write a trained actor as ONNX, and check the file against the network."""

import io
import math
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from evadebench_configs.fields import VALIDATION_SEEDS
from evadebench_configs.support.errors import BenchError
from evadebench_configs.support.models import ModelFile
from evadebench_configs.support.outputs import write_bytes
from evadebench_decision.engagement import Engagement
from evadebench_decision.learning.networks import Actor
from evadebench_decision.policies.network import Network
from evadebench_decision.simulation import FLYING, Floats, Simulation

TOLERANCE = 1e-3  # of an action's range; float32 sums in another order differ far less


def guard_action(model: onnx.ModelProto, size: int) -> None:
    """Make a policy's graph give all zeros in place of an action that is not wholly finite.

    Zeros release no flare and command no thrust. A finite action passes unchanged, to the bit.

    Args:
        model: Its output is "action", of shape (1, size). It is changed in place.
        size: How many numbers an action has.
    """
    graph = model.graph
    for node in graph.node:
        if node.output == ["action"]:
            node.output[0] = "guard/raw"
    constants = {
        "guard/infinity": np.array(math.inf, np.float32),
        "guard/safe": np.zeros((1, size), np.float32),
    }
    for name, value in constants.items():
        graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    make_node = onnx.helper.make_node
    graph.node.extend(
        (
            # A sum keeps any NaN or infinity, and neither is less than infinity.
            make_node("ReduceL1", ["guard/raw"], ["guard/sum"], axes=[1], keepdims=0),
            make_node("Less", ["guard/sum", "guard/infinity"], ["guard/is_finite"]),
            make_node("Cast", ["guard/is_finite"], ["guard/row"], to=onnx.TensorProto.INT64),
            # onnxruntime's Where would turn -0 into 0, so the row is picked by its index.
            make_node("Concat", ["guard/safe", "guard/raw"], ["guard/rows"], axis=0),
            make_node("Gather", ["guard/rows", "guard/row"], ["action"], axis=0),
        )
    )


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
    guard_action(model, len(engagement.actions))
    properties = {
        "format": "1",
        "engagement": engagement.name,
        "observations": ",".join(engagement.observation_names),
        "adapter": actor.view.adapter,
    }
    if decision_period is not None:
        properties["decision_period"] = repr(decision_period)
    onnx.helper.set_model_props(model, properties)
    file = ModelFile(path.name, model.SerializeToString())
    difference = _largest_difference(actor, Network(file, engagement), simulation)
    if not difference < TOLERANCE:  # A NaN is refused too.
        raise BenchError(f"The exported policy differs from the trained one by {difference:.3g}.")
    write_bytes(path, file.data)
    return difference


@torch.no_grad()
def _trace(actor: Actor, example: Floats) -> onnx.ModelProto:
    """Return the graph of what an actor does to a batch of one observation."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The tracing exporter needs no onnxscript.
        torch.onnx.export(
            actor,
            (torch.from_numpy(example),),
            buffer,  # type: ignore[arg-type]
            input_names=["observation"],
            output_names=["action"],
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
