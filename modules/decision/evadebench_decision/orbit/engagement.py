"""The declaration of the spacecraft game. x is along the approach, and y across it."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from evadebench_configs.orbit import (
    END_TIME,
    INTERCEPTOR_SPEED,
    START_RANGE,
    TARGET_SPEED,
    Interceptor,
    OrbitScenario,
)
from evadebench_configs.writing import as_toml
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
from evadebench_decision.orbit import rewards
from evadebench_decision.orbit.players import PLAYERS
from evadebench_decision.simulation import GRAVITY
from evadebench_proto.bench_pb2 import Layout, Series, View, WorldState

OPPONENT = "orbit-1"  # Any change to the interceptor's guidance makes a new version.

_FOLDER = Path(__file__).parent
_MODELS = _FOLDER.parent / "models"

# The observations' bounds hold for every scenario that the schema allows.
_TIME = END_TIME + 0.5  # [s]; the longest step may reach past the end
_ACCELERATION = 100 * GRAVITY  # [m/s2]
_VELOCITY = _ACCELERATION * _TIME  # [m/s]
_REACH = _VELOCITY * _TIME / 2  # [m]
_LEAD = 90_000.0  # [m] of the defender
_OFFSET = 10_000.0  # [m] of the defender

# The interceptor's y, velocity and acceleration come through Gaussian noise, so have no bounds.
OBSERVATIONS = (
    Observation("time", 0, _TIME, scale=20),
    Observation("target_x", 0, TARGET_SPEED * _TIME, scale=50_000),
    Observation("defender_x", 0, _LEAD + TARGET_SPEED * _TIME, scale=50_000),
    Observation("interceptor_x", START_RANGE + INTERCEPTOR_SPEED * _TIME, START_RANGE, 50_000),
    Observation("target_y", -_REACH, _REACH, scale=500),
    Observation("defender_y", -_REACH - _OFFSET, _REACH + _OFFSET, scale=500),
    Observation("interceptor_y", scale=500),
    Observation("target_velocity", -_VELOCITY, _VELOCITY, scale=100),
    Observation("defender_velocity", -_VELOCITY, _VELOCITY, scale=100),
    Observation("interceptor_velocity", scale=100),
    Observation("target_acceleration", -_ACCELERATION, _ACCELERATION, scale=50),
    Observation("defender_acceleration", -_ACCELERATION, _ACCELERATION, scale=50),
    Observation("interceptor_acceleration", scale=50),
)

_SERIES = (
    Series(name="range_m", label="range", panel="range [m]"),
    *(
        Series(name=f"{player}_acceleration", label=player, panel="acceleration [m/s²]")
        for player in PLAYERS
    ),
    *(
        Series(
            name=f"{player}_zero_effort_miss_m",
            label=player,
            panel="zero-effort miss [m]",
            logarithmic=True,
        )
        for player in ("target", "defender")
    ),
    Series(name="observation_error_m", label="observed y", panel="observed less true y [m]"),
)
_DEFENDER_MISS = [series.name for series in _SERIES].index("defender_zero_effort_miss_m")
_ROUNDING = 1e-5  # [m]


def _opponent(scenario: OrbitScenario) -> Opponent:
    changes = []
    if scenario.step != OrbitScenario.model_fields["step"].default:  # It steers once a step.
        changes.append(f"step={scenario.step:g}")
    standard = Interceptor()
    for key in ("max_g", "time_constant", "switch_distance"):
        value = getattr(scenario.interceptor, key)
        if value != getattr(standard, key):
            if isinstance(value, tuple) and value[0] == value[1]:
                value = value[0]
            changes.append(f"interceptor.{key}={as_toml(value).replace(' ', '')}")
    return Opponent(f"{OPPONENT} {scenario.interceptor.law}", changes)


def _verdict(figures: Figures, seconds: float) -> str:
    if figures.get("interceptor_killed"):
        return f"the defender destroyed the interceptor at {seconds:.2f} s"
    return pursuit.describe_approach(figures, seconds)


def _milestones(before: WorldState, after: WorldState) -> Iterator[str]:
    has_passed = _is_defender_ahead(before) and not _is_defender_ahead(after)
    if has_passed and len(after.series) == len(_SERIES):
        miss = abs(after.series[_DEFENDER_MISS])
        yield f"the defender passes the interceptor, {miss:.2f} m from it"


def _is_defender_ahead(world: WorldState) -> bool:
    xs = {body.kind: body.position.x for body in world.bodies}
    return xs.get("interceptor", 0) - xs.get("defender", 0) > _ROUNDING


def _steering(player: str, share: float, _: WorldState) -> Mapping[str, object]:
    return {"do": f"steer_{player}", "value": share}


def _steering_commands(player: str, up: str, down: str, coast: str) -> list[OperatorCommand]:
    """Return the commands that steer a `player`, under the keys for `up`, `down` and `coast`."""
    choices = (
        (f"Steer the {player} up", up, 1),
        (f"Steer the {player} down", down, -1),
        (f"Let the {player} coast", coast, 0),
    )
    return [
        OperatorCommand(label, key, partial(_steering, player, share), needs_control=True)
        for label, key, share in choices
    ]


ORBIT = Engagement(
    name="orbit",
    schema=OrbitScenario,
    scenarios=_FOLDER / "scenarios",
    default_scenario="orbit",
    simulation=deferred(f"{__package__}.simulation:Orbit"),
    observations=OBSERVATIONS,
    actions=("target", "defender"),
    outcomes=pursuit.OUTCOMES,
    success="escape",
    figures=(
        pursuit.MISS_DISTANCE,
        pursuit.CLOSEST_APPROACH,
        Figure(
            "defender_miss_m",
            "defender's miss [m]",
            "How near the defender came to the interceptor.",
            in_tables=False,
        ),
        Figure("interceptor_killed", "share killed", "1 or 0.", is_count=True),
    ),
    bodies=(
        BodyKind("target", palette.BLUE),
        BodyKind("interceptor", palette.VERMILION),
        BodyKind("defender", palette.GREEN),
    ),
    layout=Layout(
        views=[View(title="Tracks", across=0, up=1, across_label="x", up_label="y")],
        series=_SERIES,
    ),
    baselines={
        "none": Batched(deferred(f"{__package__}.baselines:coast")),
        "sogl": Batched(deferred(f"{__package__}.baselines:sogl")),
        "sogl-filtered": Batched(deferred(f"{__package__}.baselines:filtered_sogl")),
    },
    rewards={
        "margin": rewards.margin,
        "shaped": rewards.shaped,
        "paper": rewards.paper,
        "sparse": rewards.sparse,
    },
    return_is_one_step=True,
    trained={name: _MODELS / f"orbit-{name}.onnx" for name in ("learned", "paper", "untrained")},
    adapters={"track": deferred(f"{__package__}.tracked:Tracked")},
    views={
        "paper": deferred(f"{__package__}.views:RelativeView"),
        "misses": deferred(f"{__package__}.views:MissView"),
        "ours": deferred(f"{__package__}.views:TrackView"),
    },
    recipes=_FOLDER / "recipes",
    suites=_FOLDER / "suites",
    commands=(
        *_steering_commands("target", up="W", down="S", coast="X"),
        *_steering_commands("defender", up="I", down="K", coast="M"),
    ),
    opponent=_opponent,
    verdict=_verdict,
    status=pursuit.describe_chase,
    milestones=_milestones,
)
