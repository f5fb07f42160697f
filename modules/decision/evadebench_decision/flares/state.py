"""The memory of one run and of its flares, as compiled code holds it."""

import numpy as np

from evadebench_configs.flares import TICK
from evadebench_configs.support.compiled import compiled, inlined
from evadebench_decision.flares.dynamics import STATE_SIZE, STEP, Motion, ballistic
from evadebench_decision.flares.vectors import Triple, triple
from evadebench_decision.simulation import Record, Records
from evadebench_decision.timing import timing_fields

SHORTEST_BURN = 2.0  # [s]
LONGEST_BURN = 4.0  # [s]
IGNITION = 0.1  # [s] to full brightness
BURN_OUT = 0.3  # [s] from it

# The kinds of seeker.
IMAGE = 0
FITTED = 1
IDEAL = 2

RUN = np.dtype(
    [
        ("state", "f8", STATE_SIZE),  # a `dynamics.State`, as a row
        ("drawn", "f8"),  # the sum of the probabilities with which the seeker has had to choose
        ("boresight", "f8", 3),  # the unit vector along which the camera looks
        ("half_view", "f8", 2),  # tangents of half the field of view: across, and up
        ("turn_rate", "f8"),  # [rad/s] of the aircraft
        ("recognition", "f8"),  # the probability that the seeker recognises the aircraft
        ("noise", "f8", 6),  # the deviation of each observation of the missile
        ("miss", "f8"),  # [m] at the closest approach
        ("closest_time", "f8"),  # [s]
        ("seed", "i8"),
        ("seeker", "i8"),  # IMAGE, FITTED or IDEAL
        ("tick", "i8"),
        ("tick_limit", "i8"),
        ("outcome", "i8"),
        ("capacity", "i8"),  # flares on board at the start
        ("released", "i8"),  # flares so far, which are numbered from 0
        ("oldest", "i8"),  # No flare before this one still burns.
        ("chased", "i8"),  # a flare's number, THE_AIRCRAFT or NOTHING
        ("brightest", "i8"),  # the brightest burning flare in view, or NOTHING
        *timing_fields(action_size=4),
        ("aircraft_in_view", "?"),
        ("is_noisy", "?"),
        ("closing", "?"),  # The range has fallen at some time.
    ],
    align=True,
)

FLARE = np.dtype(
    [
        ("position", "f8", 3),  # [m] at its release
        ("velocity", "f8", 3),  # [m/s] at its release
        ("release_tick", "i8"),
        ("release_step", "i8"),  # of the physics, into that tick
        ("burn_time", "f8"),  # [s]
    ],
    align=True,
)


@inlined
def age_of(flare: Record, tick: int) -> float:
    """Return the time [s] from the release of a `flare` to a `tick`."""
    return float((tick - flare.release_tick) * TICK - flare.release_step * STEP)


@inlined
def motion_of(flare: Record, tick: int) -> Motion:
    """Return the position and velocity of a `flare` at a `tick`."""
    release = Motion(triple(flare.position, 0), triple(flare.velocity, 0))
    return ballistic(release, age_of(flare, tick))


@inlined
def brightness_of(flare: Record, tick: int) -> float:
    """Return the intensity of a `flare` at a `tick`, from 1 at its peak to 0 when it is out."""
    age = age_of(flare, tick)
    rising = age / IGNITION
    fading = (flare.burn_time - age) / BURN_OUT
    return float(max(min(rising, fading, 1.0), 0.0))


@compiled
def snapshot_of(flares: Records, number: int, tick: int) -> tuple[Triple, Triple, float, float]:
    """Return position, velocity, age and brightness at a `tick`, for one `number` of the `flares`.

    It spares Python three calls into compiled code.
    """
    flare = flares[number]
    motion = motion_of(flare, tick)
    return motion.position, motion.velocity, age_of(flare, tick), brightness_of(flare, tick)
