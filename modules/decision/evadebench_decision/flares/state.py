"""The memory of one run, as compiled code holds it."""

import numpy as np

from evadebench_configs.flares import TICK
from evadebench_configs.support.compiled import inlined
from evadebench_decision.flares.dynamics import STATE_SIZE, Triple, ballistic
from evadebench_decision.simulation import Doubles

BURN_TIMES = (2.0, 4.0)  # [s]
IGNITION, BURN_OUT = 0.1, 0.3  # [s] to full brightness, and from it

IMAGE, FITTED, IDEAL = range(3)

# A flare's row holds its position and velocity at release, and then these.
RELEASE_TICK, BURN_TIME, FLARE_SIZE = 6, 7, 8

RUN = np.dtype(
    [
        ("state", "f8", STATE_SIZE),
        ("drawn", "f8"),  # The sum of the probabilities that the seeker has drawn against.
        ("boresight", "f8", 3),
        ("half_view", "f8", 2),  # Tangents: across, and up.
        ("turn_rate", "f8"),
        ("recognition", "f8"),
        ("miss", "f8"),
        ("closest_time", "f8"),
        ("seed", "i8"),
        ("seeker", "i8"),
        ("tick", "i8"),
        ("tick_limit", "i8"),
        ("outcome", "i8"),
        ("capacity", "i8"),
        ("released", "i8"),
        ("oldest", "i8"),  # No flare before this one still burns.
        ("chased", "i8"),
        ("brightest", "i8"),  # The brightest burning flare in view, or NOTHING.
        ("aircraft_in_view", "?"),
        ("closing", "?"),  # The range has fallen at some time.
    ],
    align=True,
)


@inlined
def age_of(flares: Doubles, number: int, tick: int) -> float:
    """Return the time since a flare's release [s]."""
    return float((tick - flares[number, RELEASE_TICK]) * TICK)


@inlined
def motion_of(flares: Doubles, number: int, tick: int) -> tuple[Triple, Triple]:
    """Return a flare's position and velocity."""
    position = (flares[number, 0], flares[number, 1], flares[number, 2])
    velocity = (flares[number, 3], flares[number, 4], flares[number, 5])
    return ballistic(position, velocity, age_of(flares, number, tick))


@inlined
def brightness_of(flares: Doubles, number: int, tick: int) -> float:
    """Return a flare's intensity as a share of the most. It burns while this is above 0."""
    age = age_of(flares, number, tick)
    return float(max(min(age / IGNITION, (flares[number, BURN_TIME] - age) / BURN_OUT, 1.0), 0.0))
