"""Fit the "fitted" seeker to what the image loop gives."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from evadebench.environment import ImageLoop
from evadebench.opponent import FLARES_VERSION
from evadebench.progress import Report
from evadebench_configs.errors import InputError
from evadebench_configs.flares import FlareScenario, Sensor
from evadebench_configs.outputs import write_text
from evadebench_configs.recipe import FitRecipe
from evadebench_configs.scenario import load_scenario
from evadebench_decision.engagement import FLYING, Doubles
from evadebench_decision.environments import training_seeds
from evadebench_decision.flares import fitted
from evadebench_decision.flares.engagement import Flares
from evadebench_proto.bench_pb2 import WorldState

# The seeker draws only while a flare competes. Other frames are fitted just for the plots.
CLEAR_FRAME_PERIOD, CLEAR_FRAME_WEIGHT = 40, 0.2
HELD_OUT = 0.1


def _sample(seed: int, random: np.random.Generator, loop: ImageLoop, game: Flares) -> list[Doubles]:
    """Fly one run under random flares; return rows of features, `p` and whether it was drawn on."""
    game.start(np.zeros(1, np.int64), np.array([seed]))
    rows, observation = [], game.observations[0]
    horizon, chance = random.uniform(1.5, 11), random.choice((0.015, 0.04, 0.15))
    while game.runs["outcome"][0] == FLYING:
        world, features = WorldState(), np.zeros(fitted.LAYER_SIZES[0])
        game.report(world)
        probability = -1.0
        if world.needs_recognition or (
            game.runs["aircraft_in_view"][0] and random.random() * CLEAR_FRAME_PERIOD < 1
        ):
            probability = loop(seed, world)
            fitted.describe_view(game.runs[0], game.flares[0], features)
            rows.append(np.append(features, (probability, world.needs_recognition)))
        direction = random.standard_normal(3)
        fire = observation[0] < -observation[3] * horizon and random.random() < chance
        game.fly(
            np.append(direction / np.linalg.norm(direction), fire), world.tick + 1, probability
        )
    return rows


def fit(recipe: FitRecipe, seed: int, path: Path, report: Report) -> dict[str, Any]:
    """Write the network's weights, and return its error on runs that it was not fitted to."""
    random, runs = np.random.default_rng(seed), []
    for name in recipe.scenarios:
        scenario = load_scenario(name)
        if not (
            isinstance(scenario, FlareScenario)
            and scenario.uses_images
            and scenario.sensor == Sensor()
        ):
            raise InputError(f"{name}: the fit needs the image seeker, with the default sensor.")
        loop, game = ImageLoop(scenario), Flares(scenario)
        for own in training_seeds(random, recipe.runs).tolist():
            runs.append(_sample(own, random, loop, game))
            report(len(runs), recipe.runs * len(recipe.scenarios), "flying")
    random.shuffle(runs)
    held = max(round(HELD_OUT * len(runs)), 1)
    test, train = (
        torch.tensor(np.array([row for run in part for row in run]), dtype=torch.float32)
        for part in (runs[:held], runs[held:] or runs)
    )

    torch.manual_seed(seed)
    layers = [nn.Linear(*sizes) for sizes in pairwise(fitted.LAYER_SIZES)]
    network = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    for epoch in range(recipe.epochs):
        optimiser.param_groups[0]["lr"] = 0.01 * (1 - epoch / recipe.epochs) ** 2
        for batch in train[torch.randperm(len(train))].split(512):
            weights = torch.where(batch[:, -1] > 0, 1.0, CLEAR_FRAME_WEIGHT)
            odds = network(batch[:, :-2])[:, 0]
            nn.functional.binary_cross_entropy_with_logits(odds, batch[:, -2], weights).backward()
            optimiser.step()
            optimiser.zero_grad()
        report(epoch + 1, recipe.epochs, "fitting")

    with torch.no_grad():
        drawn = test[test[:, -1] > 0]
        errors = network(drawn[:, :-2])[:, 0].sigmoid() - drawn[:, -2]
        flat = torch.cat([torch.vstack((one.bias, one.weight.T)).ravel() for one in layers])
    model = {
        "format": 1,
        "opponent": FLARES_VERSION,
        "weights": flat.double().round(decimals=5).tolist(),
    }
    write_text(path, json.dumps(model) + "\n")
    return {
        "frames": len(train),
        "held_out_frames": len(drawn),
        "mean_probability": round(drawn[:, -2].mean().item(), 4),
        "bias": round(errors.mean().item(), 4),
        "rms_error": round(errors.square().mean().sqrt().item(), 4),
    }
