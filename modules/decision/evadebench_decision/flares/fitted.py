"""The "fitted" seeker: a small network that stands in for the scene and the detector.

`evadebench train fitted` fits it to the image loop's own output.
"""

import json
import math
from functools import cache
from pathlib import Path

import numpy as np

from evadebench_configs.compiled import compiled
from evadebench_decision.engagement import Doubles, Record
from evadebench_decision.flares.dynamics import THE_AIRCRAFT, VELOCITY, dot, triple
from evadebench_decision.flares.seeker import in_frame, offset_of
from evadebench_decision.flares.state import FEATURE_COUNT, FITTED_WIDTH, brightness_of

FILE = Path(__file__).parent.parent / "models" / "fitted.json"
LAYER_SIZES = (FEATURE_COUNT, FITTED_WIDTH, FITTED_WIDTH, 1)


@cache
def shipped_weights() -> Doubles:
    """Return, for each unit of each layer in turn, its weights and then its bias."""
    return np.array(json.loads(FILE.read_text())["weights"])


@compiled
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
            power = brightness_of(flares[number], run.tick) * 1e6 / dot(to_flare, to_flare)
            glare += power / (1 + 400 * ((x - right) ** 2 + (y - up) ** 2)) ** 1.5
            beyond = max(abs(x), abs(y)) - 1
            dazzle += power / (1 + 400 * max(beyond, 0.0) ** 2) ** 1.5
            inside += power * min(max(-10 * beyond, 0.0), 1.0)
    features[0] = math.log(distance / 1500)
    features[1] = dot(offset, velocity) / (distance * speed)
    features[2] = 1 - features[1] ** 2
    features[3], features[4] = abs(right), abs(up)
    features[5] = math.log(glare + 1e-4) / 3 + 2
    features[6], features[7] = math.log(dazzle + 3e-3) / 3, math.log(inside + 3e-3) / 3
    features[8] = 3 * offset[1] / distance
    features[9] = abs(run.turn_rate) * speed / 20


@compiled
def estimate(run: Record, flares: Doubles, weights: Doubles) -> float:
    """Return the recognition probability that the image loop gives on average in such a view."""
    if not run.aircraft_in_view:
        return 0.0
    layers, at, total = run.layers, 0, 0.0
    describe_view(run, flares, layers[0])
    for layer in range(3):
        inputs = LAYER_SIZES[layer]
        for unit in range(LAYER_SIZES[layer + 1]):
            total = weights[at + inputs]
            for index in range(inputs):
                total += weights[at + index] * layers[layer, index]
            at += inputs + 1
            if layer < 2:
                layers[layer + 1, unit] = max(total, 0.0)
    return 1 / (1 + math.exp(-total))
