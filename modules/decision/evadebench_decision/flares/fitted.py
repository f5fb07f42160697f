"""The "fitted" seeker: a small network that stands in for the scene and the detector.

`evadebench train fitted` fits it to the image loop's own output. Each version that was ever shipped
stays, to the bit, because recordings and campaigns name it.
"""

import json
import math
from functools import cache
from pathlib import Path

import numpy as np

from evadebench_configs.flares import Fit, FlareScenario
from evadebench_configs.support.compiled import compiled, inlined
from evadebench_configs.support.errors import InputError
from evadebench_decision.flares.features import FEATURES, OUTLINE, describe_outline, describe_view
from evadebench_decision.scenarios import load_scenario
from evadebench_decision.simulation import Doubles, Record, Records

WIDTH = 32  # of both hidden layers
LAYER_SIZES = (FEATURES, WIDTH, WIDTH, 1)
SCRATCH = FEATURES + 2 * WIDTH
# fitted-1 is narrower, and compiled code knows it by its count of weights.
_FIRST_WIDTH = 24
_FIRST_WEIGHTS = (OUTLINE + 1) * _FIRST_WIDTH + (_FIRST_WIDTH + 1) * _FIRST_WIDTH + _FIRST_WIDTH + 1


def fit_file(version: Fit) -> Path:
    """Return the shipped file of a version of the fitted seeker, as a scenario's `fit` names it."""
    return Path(__file__).parent.parent / "models" / f"{version}.json"


def scenario_for_fit(source: str) -> FlareScenario:
    """Load the scenario whose name or path is `source`, with the fitted seeker in it."""
    scenario = load_scenario(source)
    if not isinstance(scenario, FlareScenario):
        raise InputError(f"{source}: is no flare scenario, which this recipe needs.")
    if reason := scenario.bench_only():
        raise InputError(f"{source}: {reason}, not in a fit or a tuning.")
    if scenario.seeker == "ideal":
        raise InputError(f'{source}: "seeker" is "ideal", but this recipe flies the fitted seeker.')
    return scenario.without_images(source)


@cache
def shipped_weights(version: Fit) -> Doubles:
    """Return, for each layer of a version, its biases and then the weights of each input."""
    return np.array(json.loads(fit_file(version).read_text())["weights"])


@inlined
def _hidden_layer(weights: Doubles, inputs: Doubles, outputs: Doubles) -> Doubles:
    """Fill `outputs` from the first of `weights`, and return the rest.

    The inner loop runs over units, which vectorises and leaves the order of each unit's sum alone.
    The number of `inputs` is even.
    """
    width = len(outputs)
    for unit in range(width):
        outputs[unit] = weights[unit]
    for index in range(0, len(inputs), 2):  # Two inputs for each trip of a sum through memory.
        first = inputs[index]
        second = inputs[index + 1]
        if first == 0 and second == 0:  # Many of a hidden layer's outputs are, and add nothing.
            continue
        first_row = weights[(index + 1) * width :]
        second_row = weights[(index + 2) * width :]
        for unit in range(width):
            outputs[unit] = outputs[unit] + first_row[unit] * first + second_row[unit] * second
    for unit in range(width):
        outputs[unit] = max(outputs[unit], 0.0)
    return weights[(len(inputs) + 1) * width :]


@inlined
def _network(weights: Doubles, scratch: Doubles, features: int, width: int) -> float:
    """Return the probability for the features that the scratch starts with."""
    first = scratch[features : features + width]
    second = scratch[features + width : features + 2 * width]
    weights = _hidden_layer(weights, scratch[:features], first)
    weights = _hidden_layer(weights, first, second)
    logit = weights[0]
    for unit in range(width):
        logit += weights[1 + unit] * second[unit]
    return 1 / (1 + math.exp(-logit))


@compiled
def estimate(run: Record, flares: Records, weights: Doubles, scratch: Doubles) -> float:
    """Return the recognition probability that the image loop gives on average in such a view.

    Args:
        run: One RUN record.
        flares: That run's FLARE records.
        weights: From `shipped_weights`.
        scratch: Room for SCRATCH numbers, which are overwritten.
    """
    if not run.aircraft_in_view:
        return 0.0
    if len(weights) == _FIRST_WEIGHTS:
        describe_outline(run, flares, scratch)
        return _network(weights, scratch, OUTLINE, _FIRST_WIDTH)
    describe_view(run, flares, scratch)
    return _network(weights, scratch, FEATURES, WIDTH)
