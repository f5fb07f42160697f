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
from evadebench_decision.simulation import FLYING, Simulation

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


@torch.no_grad()
def export_policy(
    actor: Actor, engagement: Engagement, simulation: Simulation, path: Path
) -> float:
    """Write a policy's file, and return its largest difference from torch in any action.

    Args:
        actor: The trained network.
        engagement: What it is a policy for.
        simulation: The runs on which the two are compared. They fly validation seeds.
        path: The file.
    """
    every = np.arange(len(simulation.runs))
    simulation.start(every, VALIDATION_SEEDS.start + every)
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The tracing exporter needs no onnxscript.
        torch.onnx.export(
            actor,
            (torch.from_numpy(simulation.shown[:1]),),
            buffer,  # type: ignore[arg-type]
            input_names=["observation"],
            output_names=["action"],
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    guard_action(model, len(engagement.actions))
    onnx.helper.set_model_props(
        model,
        {
            "format": "1",
            "engagement": engagement.name,
            "observations": ",".join(engagement.observation_names),
            "adapter": actor.view.adapter,
        },
    )
    file = ModelFile(path.name, model.SerializeToString())
    network = Network(file, engagement)
    worst = 0.0
    while len(flying := np.flatnonzero(simulation.runs["outcome"] == FLYING)):
        actions = actor(torch.from_numpy(simulation.shown)).double().numpy()
        exported = [network(simulation.shown[index]) for index in flying]
        worst = float(np.max(np.abs(exported - actions[flying]), initial=worst))
        simulation.step(actions)
    if not worst < TOLERANCE:
        raise BenchError(f"The exported policy differs from the trained one by {worst:.3g}.")
    write_bytes(path, file.data)
    return worst
