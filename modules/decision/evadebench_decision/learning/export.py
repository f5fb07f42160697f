"""Write a trained actor as ONNX, and check the file against the network."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from evadebench_configs.errors import BenchError
from evadebench_configs.fields import VALIDATION_SEEDS
from evadebench_configs.models import ModelFile
from evadebench_configs.outputs import write_bytes
from evadebench_decision.engagement import FLYING, Engagement
from evadebench_decision.learning.networks import Actor
from evadebench_decision.policies import Network

TOLERANCE = 1e-3  # of an action's range; float32 sums in another order differ far less


@torch.no_grad()
def export_policy(actor: Actor, game: Engagement, path: Path) -> float:
    """Write a policy's file, and return its largest difference from torch in any action.

    Args:
        actor: The trained network.
        game: The runs on which the two are compared. They fly validation seeds.
        path: The file.
    """
    every = np.arange(len(game.runs))
    game.start(every, VALIDATION_SEEDS.start + every)
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The tracing exporter needs no onnxscript.
        torch.onnx.export(
            actor,
            (torch.from_numpy(game.shown[:1]),),
            buffer,  # type: ignore[arg-type]
            input_names=["observation"],
            output_names=["action"],
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(
        model,
        {
            "format": "1",
            "engagement": game.name,
            "observations": ",".join(game.observation_names),
            "adapter": actor.view.adapter,
        },
    )
    file = ModelFile(path.name, model.SerializeToString())
    network = Network(file, game)
    worst = 0.0
    while len(flying := np.flatnonzero(game.runs["outcome"] == FLYING)):
        actions = actor(torch.from_numpy(game.shown)).double().numpy()
        exported = [network(game.shown[index]) for index in flying]
        worst = float(np.max(np.abs(exported - actions[flying]), initial=worst))
        game.step(actions, game.reward_names[0])
    if not worst < TOLERANCE:
        raise BenchError(f"The exported policy differs from the trained one by {worst:.3g}.")
    write_bytes(path, file.data)
    return worst
