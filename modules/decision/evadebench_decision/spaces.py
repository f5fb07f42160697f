"""What Gymnasium is told of each engagement: its observations' bounds, and how long a step is.

The bounds hold for every scenario that the schema allows. Were they each scenario's own, Gymnasium
would refuse to batch two scenarios, and Stable-Baselines3 to load a model into another.
"""

import math
from collections.abc import Callable
from typing import Any

from evadebench_configs.flares import TICK, FlareScenario
from evadebench_configs.orbit import (
    END_TIME,
    INTERCEPTOR_SPEED,
    START_RANGE,
    TARGET_SPEED,
    OrbitScenario,
)
from evadebench_decision.engagement import GRAVITY
from evadebench_decision.flares.flight import LONGEST_QUIET, TICKS_PER_DECISION

Bounds = dict[str, tuple[float, float]]  # the least and the most, by observation

UNBOUNDED = (-math.inf, math.inf)

# The most that a flare scenario may ask for.
MOST_COORDINATE = 200_000.0  # [m]
MOST_SPEED = 2000.0  # [m/s]
MOST_DISPERSION = 0.5
MOST_TIME = 36_000.0  # [s]
MOST_FLARES = 1000
SPEED_DRIFT = 0.01  # Constant speeds are integrated, and so hold only to within this share.

# The most that a spacecraft scenario may ask for.
MOST_STEP = 0.5  # [s]
MOST_LOAD = 100.0  # [g]
MOST_LEAD = 90_000.0  # [m]
MOST_OFFSET = 10_000.0  # [m]


def flares_bounds() -> Bounds:
    """Return the bounds of the flare engagement's observations, in their own units."""
    scale = 1 + MOST_DISPERSION
    fastest = 2 * MOST_SPEED * scale * (1 + SPEED_DRIFT)
    farthest_start = math.sqrt(3) * 2 * MOST_COORDINATE * scale
    return {
        "range": (0, farthest_start + fastest * MOST_TIME),
        "elevation": (-math.pi / 2, math.pi / 2),
        "azimuth": (-math.pi, math.pi),
        "range_rate": (-fastest, fastest),
        # The line of sight swings without limit as the range falls to 0.
        "elevation_rate": UNBOUNDED,
        "azimuth_rate": UNBOUNDED,
        "flares_left": (0, MOST_FLARES),
        "time_since_release": (0, LONGEST_QUIET),
    }


def flares_period(scenario: FlareScenario) -> float:
    """Return the time between two decisions of a flare scenario [s]."""
    return TICK * TICKS_PER_DECISION


def orbit_bounds() -> Bounds:
    """Return the bounds of the spacecraft game's observations, in their own units."""
    time = END_TIME + MOST_STEP  # The last step may reach past the end.
    acceleration = MOST_LOAD * GRAVITY
    velocity = acceleration * time
    reach = velocity * time / 2
    return {
        "time": (0, time),
        "target_x": (0, TARGET_SPEED * time),
        "defender_x": (0, MOST_LEAD + TARGET_SPEED * time),
        "interceptor_x": (START_RANGE + INTERCEPTOR_SPEED * time, START_RANGE),
        "target_y": (-reach, reach),
        "defender_y": (-reach - MOST_OFFSET, reach + MOST_OFFSET),
        "target_velocity": (-velocity, velocity),
        "defender_velocity": (-velocity, velocity),
        "target_acceleration": (-acceleration, acceleration),
        "defender_acceleration": (-acceleration, acceleration),
        # These are observed through Gaussian noise.
        "interceptor_y": UNBOUNDED,
        "interceptor_velocity": UNBOUNDED,
        "interceptor_acceleration": UNBOUNDED,
    }


def orbit_period(scenario: OrbitScenario) -> float:
    """Return the time between two decisions of a spacecraft scenario [s]."""
    return scenario.decision_period


BOUNDS: dict[str, Callable[[], Bounds]] = {"flares": flares_bounds, "orbit": orbit_bounds}
PERIODS: dict[str, Callable[[Any], float]] = {"flares": flares_period, "orbit": orbit_period}
