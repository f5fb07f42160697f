"""The declaration of the flare engagement. Axes: north, up, east."""

import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from evadebench_configs.fields import MAX_RELEASE_SPEED
from evadebench_configs.flares import FlareScenario
from evadebench_configs.sensor import Sensor
from evadebench_decision import palette, pursuit
from evadebench_decision.engagement import (
    Batched,
    BodyKind,
    Engagement,
    Figure,
    Figures,
    Observation,
    OperatorCommand,
    Opponent,
    deferred,
)
from evadebench_decision.flares import rewards
from evadebench_proto.bench_pb2 import Layout, Series, View, WorldState

# Any change to the seeker's rules, to the default sensor's pixels or to the shipped detector's
# scores makes a new version. A test holds them to this one.
OPPONENT = "flares-1"
MISSILE_SPEEDS = (380.0, 650.0)  # [m/s] that the shipped scenarios span
LONGEST_QUIET = 60.0  # [s]; the time since the last release starts and stops here

_FOLDER = Path(__file__).parent
_MODELS = _FOLDER.parent / "models"

# The observations' bounds hold for every scenario that the schema allows. Were they each
# scenario's own, Gymnasium would refuse to batch two scenarios.
_MOST_SCALE = 1.5  # of a position or a speed, by dispersion
_SPEED_DRIFT = 1.01  # Constant speeds are integrated, and so hold only to within this factor.
FASTEST = 2 * 2000.0 * _MOST_SCALE * _SPEED_DRIFT  # [m/s] of one body past the other
_FARTHEST = math.sqrt(3) * 2 * 200_000.0 * _MOST_SCALE + FASTEST * 36_000.0  # [m]

OBSERVATIONS = (
    Observation("range", 0, _FARTHEST, scale=5000),
    Observation("elevation", -math.pi / 2, math.pi / 2),
    Observation("azimuth", -math.pi, math.pi, scale=3),
    Observation("range_rate", -FASTEST, FASTEST, scale=500),
    Observation("elevation_rate", scale=0.1),  # The rates grow without limit as the range falls.
    Observation("azimuth_rate", scale=0.1),
    Observation("flares_left", 0, 1000, scale=10),
    Observation("time_since_release", 0, LONGEST_QUIET, scale=10),
)


def _opponent(scenario: FlareScenario) -> Opponent:
    changes = []
    if scenario.seeker == "ideal":
        changes.append("ideal seeker")
    for key, standard in Sensor():
        if getattr(scenario.sensor, key) != standard:
            changes.append(f"sensor.{key}")
    slowest, fastest = MISSILE_SPEEDS
    if scenario.missile and not slowest <= scenario.missile.speed <= fastest:
        changes.append("missile.speed")
    if scenario.spread:
        low, high = scenario.spread.missile_speed
        if low < slowest or high > fastest:
            changes.append("spread.missile_speed")
    if scenario.seeker == "fitted":
        return Opponent(f"{OPPONENT} {scenario.fit}", changes)
    return Opponent(OPPONENT, changes)


def _model_files(scenario: FlareScenario) -> Mapping[str, Path]:
    if scenario.seeker != "fitted":
        return {}
    from evadebench_decision.flares.fitted import fit_file

    return {"fitted": fit_file(scenario.fit)}


def _verdict(figures: Figures, seconds: float) -> str:
    approach = pursuit.describe_approach(figures, seconds)
    if "flares_used" not in figures:
        return approach
    used = figures["flares_used"]
    return f"{approach}, {used} {'flare' if used == 1 else 'flares'} used"


def _release(upward: float, rightward: float, world: WorldState) -> Mapping[str, object]:
    """Return the event that releases a flare in a direction of the missile's picture."""
    sight = world.boresight
    heading = math.atan2(-sight.z, sight.x)
    pitch = math.atan2(sight.y, math.hypot(sight.x, sight.z))
    backward = -math.sin(pitch)
    up = (backward * math.cos(heading), math.cos(pitch), -backward * math.sin(heading))
    right = (math.sin(heading), 0.0, math.cos(heading))
    velocity = [
        round(MAX_RELEASE_SPEED * (upward * up[axis] + rightward * right[axis]), 1)
        for axis in range(3)
    ]
    return {"do": "release", "velocity": velocity}


FLARES = Engagement(
    name="flares",
    schema=FlareScenario,
    scenarios=_FOLDER / "scenarios",
    default_scenario="head-on",
    simulation=deferred(f"{__package__}.simulation:Flares"),
    observations=OBSERVATIONS,
    actions=("north", "up", "east", "gate"),
    outcomes=pursuit.OUTCOMES,
    success="escape",
    figures=(
        pursuit.MISS_DISTANCE,
        pursuit.CLOSEST_APPROACH,
        Figure("flares_used", "flares", "Released by the policy and by events.", is_count=True),
    ),
    bodies=(
        BodyKind("aircraft", palette.BLUE),
        BodyKind("missile", palette.VERMILION),
        BodyKind("flare", palette.ORANGE, arrival="burns"),
    ),
    layout=Layout(
        views=[
            View(title="From above", across=2, up=0, across_label="east", up_label="north"),
            View(title="From the side", across=2, up=1, across_label="east", up_label="up"),
        ],
        series=[
            Series(name="range_m", label="range", panel="range [m]", logarithmic=True),
            Series(name="recognition", label="probability", panel="recognition probability"),
            Series(name="flares_left", label="flares left", panel="flares left"),
        ],
    ),
    baselines={
        "none": Batched(deferred(f"{__package__}.baselines:no_flares")),
        "random": Batched(deferred(f"{__package__}.baselines:RandomFlare")),
        "single": Batched(deferred(f"{__package__}.baselines:single")),
        "timer": Batched(deferred(f"{__package__}.baselines:timer")),
        "feedback": Batched(deferred(f"{__package__}.baselines:feedback")),
    },
    rewards={
        "thrift": rewards.thrift,
        "paper": rewards.paper,
        "stepwise": rewards.stepwise,
        "ending": rewards.ending,
        "escape": rewards.escape,
    },
    return_is_one_step=True,
    held=deferred(f"{__package__}.baselines:held"),
    trained={name: _MODELS / f"flares-{name}.onnx" for name in ("learned", "paper", "untrained")},
    views={
        "paper": deferred(f"{__package__}.views:RangeView"),
        "bearing": deferred(f"{__package__}.views:BearingView"),
        "ours": deferred(f"{__package__}.views:SightView"),
    },
    recipes=_FOLDER / "recipes",
    suites=_FOLDER / "suites",
    commands=(
        OperatorCommand("Release a flare up", "W", partial(_release, 1, 0)),
        OperatorCommand("Release a flare down", "S", partial(_release, -1, 0)),
        OperatorCommand("Release a flare left", "A", partial(_release, 0, -1)),
        OperatorCommand("Release a flare right", "D", partial(_release, 0, 1)),
    ),
    opponent=_opponent,
    model_files=_model_files,
    verdict=_verdict,
    status=pursuit.describe_chase,
    milestones=pursuit.changes_of_chase,
)
