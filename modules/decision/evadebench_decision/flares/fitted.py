"""The "fitted" seeker: a small network that stands in for the scene and the detector.

`evadebench train fitted` fits it to the image loop's own output.
"""

import json
import math
from functools import cache
from pathlib import Path

import numpy as np

from evadebench_configs.compiled import compiled, inlined
from evadebench_configs.errors import InputError
from evadebench_configs.flares import Fit, FlareScenario
from evadebench_configs.scenario import load_scenario, without_images
from evadebench_decision.engagement import Doubles, Record
from evadebench_decision.flares.dynamics import THE_AIRCRAFT, VELOCITY, dot, triple
from evadebench_decision.flares.seeker import in_frame, offset_of
from evadebench_decision.flares.state import brightness_of

FILE = Path(__file__).parent.parent / "models" / "fitted.json"
FEATURES, WIDTH = 10, 24
LAYER_SIZES = (FEATURES, WIDTH, WIDTH, 1)
SCRATCH = FEATURES + 2 * WIDTH


def fit_file(version: Fit) -> Path:
    """Return the shipped file of a version of the fitted seeker, as a scenario's `fit` names it."""
    return FILE if version == "fitted-1" else FILE.with_name(f"{version}.json")


def scenario_for_fit(source: str) -> FlareScenario:
    """Load a recipe's scenario, by name or path, with the fitted seeker for its image seeker."""
    scenario = load_scenario(source)
    if not isinstance(scenario, FlareScenario):
        raise InputError(f"{source}: is no flare scenario, which this recipe needs.")
    if scenario.events:
        raise InputError(f"{source}: events fire on the bench only, not in a fit or a tuning.")
    if scenario.seeker == "ideal":
        raise InputError(f'{source}: "seeker" is "ideal", but this recipe flies the fitted seeker.')
    return without_images(scenario, source)


@cache
def shipped_weights(version: Fit) -> Doubles:
    """Return, for each layer in turn, its biases and then the weights of each input."""
    return np.array(json.loads(fit_file(version).read_text())["weights"])


@inlined
def _falloff(distance_squared: float) -> float:
    spread = 1 + 400 * distance_squared
    return 1 / (spread * math.sqrt(spread))


@inlined
def describe_view(run: Record, flares: Doubles, features: Doubles) -> None:
    """Write what governs the detector's score for an aircraft in view, each of order 1."""
    offset, velocity = offset_of(run, flares, THE_AIRCRAFT), triple(run.state, VELOCITY)
    distance, speed = math.sqrt(dot(offset, offset)), math.sqrt(dot(velocity, velocity))
    right, up = in_frame(run, offset)
    glare, dazzle, inside = 0.0, 0.0, 0.0
    for number in range(run.oldest, run.released):
        to_flare = offset_of(run, flares, number)
        x, y = in_frame(run, to_flare)
        if math.isfinite(x):
            power = brightness_of(flares, number, run.tick) * 1e6 / dot(to_flare, to_flare)
            glare += power * _falloff((x - right) ** 2 + (y - up) ** 2)
            beyond = max(abs(x), abs(y)) - 1
            dazzle += power * _falloff(max(beyond, 0.0) ** 2)
            inside += power * min(max(-10 * beyond, 0.0), 1.0)
    features[0] = math.log(distance / 1500)
    features[1] = dot(offset, velocity) / (distance * speed)
    features[2] = 1 - features[1] ** 2
    features[3], features[4] = abs(right), abs(up)
    features[5] = math.log(glare + 1e-4) / 3 + 2
    features[6], features[7] = math.log(dazzle + 3e-3) / 3, math.log(inside + 3e-3) / 3
    features[8] = 3 * offset[1] / distance
    features[9] = abs(run.turn_rate) * speed / 20


@inlined
def _hidden_layer(weights: Doubles, at: int, scratch: Doubles, inputs: int, outputs: int) -> None:
    """Fill the scratch from `outputs` on from its values between `inputs` and `outputs`."""
    for unit in range(WIDTH):
        total = weights[at + unit]
        for index in range(outputs - inputs):
            total += weights[at + (index + 1) * WIDTH + unit] * scratch[inputs + index]
        scratch[outputs + unit] = max(total, 0.0)


@compiled
def estimate(run: Record, flares: Doubles, weights: Doubles, scratch: Doubles) -> float:
    """Return the recognition probability that the image loop gives on average in such a view."""
    if not run.aircraft_in_view:
        return 0.0
    describe_view(run, flares, scratch)
    second, third = (FEATURES + 1) * WIDTH, (FEATURES + WIDTH + 2) * WIDTH
    _hidden_layer(weights, 0, scratch, 0, FEATURES)
    _hidden_layer(weights, second, scratch, FEATURES, FEATURES + WIDTH)
    total = weights[third]
    for index in range(WIDTH):
        total += weights[third + 1 + index] * scratch[FEATURES + WIDTH + index]
    return 1 / (1 + math.exp(-total))
