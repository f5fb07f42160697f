"""What the two papers' engagements share: something flees, and a pursuer tries to hit it."""

from collections.abc import Iterator

from evadebench_decision.engagement import Figure, Figures, Outcome
from evadebench_proto.bench_pb2 import WorldState

OUTCOMES = (Outcome("escaped", is_success=True), Outcome("hit"), Outcome("timeout", truncates=True))
ESCAPED = 1
HIT = 2
TIMEOUT = 3

MISS_DISTANCE = Figure("miss_distance_m", "miss [m]", "At the closest approach.")
CLOSEST_APPROACH = Figure(
    "closest_approach_s", "closest approach [s]", "When that was.", in_tables=False
)


def describe_approach(figures: Figures, seconds: float) -> str:
    """Say how near the pursuer came, given a run's `figures` and its length in `seconds`."""
    if MISS_DISTANCE.name not in figures or CLOSEST_APPROACH.name not in figures:
        return f"no closest approach in {seconds:.2f} s"
    miss = figures[MISS_DISTANCE.name]
    return f"closest approach {miss:.1f} m at {figures[CLOSEST_APPROACH.name]:.2f} s"


def _chase(world: WorldState) -> str:
    pursuer = world.bodies[1].kind if len(world.bodies) > 1 else "pursuer"
    for place, body in enumerate(world.bodies):
        if body.chased and place == 0:
            return f"{pursuer} chases the {body.kind}"
        if body.chased:
            return f"{pursuer} chases {body.kind} {body.number + 1}"
    return f"{pursuer} chases nothing"


def describe_chase(world: WorldState) -> str:
    """Say what the pursuer, which is the second body of the `world`, chases."""
    return f"The {_chase(world)}."


def changes_of_chase(before: WorldState, after: WorldState) -> Iterator[str]:
    """Say what the pursuer chases in the world `after`, if that is not what it did `before`."""
    chase = _chase(after)
    if chase != _chase(before):
        yield f"the {chase}"
