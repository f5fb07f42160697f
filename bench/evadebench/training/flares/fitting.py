"""Fit the "fitted" seeker to what the image loop gives."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import TensorDataset

from evadebench.environment import ImageLoop
from evadebench.progress import Report
from evadebench.training.flares.views import views_of_run
from evadebench_configs.recipe import FitRecipe
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.outputs import write_text
from evadebench_decision.flares import fitted
from evadebench_decision.flares.engagement import OPPONENT
from evadebench_decision.flares.features import FEATURES, describe_view
from evadebench_decision.flares.simulation import Flares
from evadebench_decision.scenarios import load_scenario
from evadebench_decision.seeds import training_seed

# It steers the sampled runs. Naming it keeps the fit from depending on its own shipped result.
STEERING_FIT = "fitted-1"
HELD_OUT_PERIOD = 10  # One run in this many, of each scenario, is kept for the card's errors.
BATCH = 512
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.05


def _sample(recipe: FitRecipe, seed: int, report: Report) -> tuple[TensorDataset, TensorDataset]:
    """Return features and the image loop's `p`: of frames to fit to, and of other runs' frames."""
    scenarios = [fitted.scenario_for_fit(name) for name in recipe.scenarios]
    games = [Flares(one.model_copy(update={"fit": STEERING_FIT})) for one in scenarios]
    loop = ImageLoop(load_scenario(scenarios[0], {"seeker": "image"}))  # All have the one sensor.
    random = np.random.default_rng(seed)
    training = []
    held_out = []
    for number in range(recipe.runs):
        for game in games:
            run_seed = training_seed(random)
            for probability in views_of_run(game, loop, run_seed, random):
                features = np.empty(FEATURES)
                describe_view(game.runs[0], game.flares[0], features)
                row = np.append(features, probability)
                if number % HELD_OUT_PERIOD != 0:
                    training.append(row)
                elif game.runs["brightest"][0] >= 0:  # A flare is in view.
                    held_out.append(row)
        report(number + 1, recipe.runs, "flying")
    if not training or not held_out:
        raise InputError(
            'The runs gave too few frames with a flare to fit to and to test on. Raise "runs", '
            "and give the aircraft flares and time to drop them."
        )
    return _dataset(np.array(training)), _dataset(np.array(held_out))


def _dataset(rows: np.ndarray) -> TensorDataset:
    table = torch.tensor(rows, dtype=torch.float32)
    return TensorDataset(table[:, :-1], table[:, -1])


def fit(recipe: FitRecipe, seed: int, path: Path, report: Report) -> dict[str, Any]:
    """Write the network's weights, and return its error on runs that it was not fitted to.

    Args:
        recipe: The scenarios, and how long to fly and to fit.
        seed: Of the runs, their scripts and the first weights.
        path: The file to write.
        report: Is told the progress.
    """
    training, held_out = _sample(recipe, seed, report)

    torch.manual_seed(seed)
    layers = [nn.Linear(*sizes) for sizes in pairwise(fitted.LAYER_SIZES)]
    network = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2], nn.Flatten(0))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    for epoch in range(recipe.epochs):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - epoch / recipe.epochs) ** 2
        for batch in torch.randperm(len(training)).split(BATCH):
            features, probabilities = training[batch]
            loss = nn.functional.binary_cross_entropy_with_logits(network(features), probabilities)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        report(epoch + 1, recipe.epochs, "fitting")

    with torch.no_grad():
        features, probabilities = held_out.tensors
        errors = network(features).sigmoid() - probabilities
        # The file holds each layer in turn: its biases, and then its weights input by input.
        tables = [torch.vstack((layer.bias, layer.weight.T)) for layer in layers]
        flat = torch.cat([table.ravel() for table in tables])
    model = {
        "format": 1,
        "opponent": OPPONENT,
        "weights": flat.double().round(decimals=5).tolist(),
    }
    write_text(path, json.dumps(model) + "\n")
    return {
        "frames": len(training),
        "held_out_frames": len(held_out),
        "mean_probability": round(probabilities.mean().item(), 4),
        "bias": round(errors.mean().item(), 4),
        "rms_error": round(errors.square().mean().sqrt().item(), 4),
    }
