"""The fixed opponent's choice of what to chase. docs/models.md states its four rules."""

import math

from evadebench_configs.support.compiled import inlined
from evadebench_decision import draws
from evadebench_decision.flares.dynamics import AIRCRAFT, MISSILE, NOTHING, THE_AIRCRAFT
from evadebench_decision.flares.state import brightness_of, motion_of
from evadebench_decision.flares.vectors import (
    Triple,
    dot,
    minus,
    moved,
    norm,
    put_triple,
    scaled,
    triple,
)
from evadebench_decision.simulation import Record, Records

JITTER = 0.0015  # [rad] at most, sideways and upward


@inlined
def offset_of(run: Record, flares: Records, which: int) -> Triple:
    """Return the vector [m] from the missile to a body.

    Args:
        run: A RUN record.
        flares: That run's FLARE records.
        which: A flare's number, or THE_AIRCRAFT.
    """
    position = triple(run.state, AIRCRAFT)
    if which >= 0:
        position = motion_of(flares[which], run.tick).position
    return minus(position, triple(run.state, MISSILE))


@inlined
def _right_and_up(forward: Triple) -> tuple[Triple, Triple]:
    """Return the other two axes of a level camera that looks along a unit vector."""
    x, y, z = forward
    level = math.sqrt(x * x + z * z + 1e-24)
    north = x / level
    east = z / level
    right = (-east, 0.0, north)
    up = (-north * y, level, -east * y)
    return right, up


@inlined
def _unit(vector: Triple) -> Triple:
    return scaled(vector, 1 / norm(vector))


@inlined
def in_frame(run: Record, offset: Triple) -> tuple[float, float]:
    """Return how far right and up a point shows, with the frame's edges at -1 and 1.

    Args:
        run: The RUN record whose camera looks.
        offset: From the missile to the point [m]. One behind the camera shows infinitely far out.
    """
    forward = triple(run.boresight, 0)
    depth = dot(offset, forward)
    right, up = _right_and_up(forward)
    if depth <= 0:
        return math.inf, math.inf
    half_width = depth * run.half_view[0]
    half_height = depth * run.half_view[1]
    return dot(offset, right) / half_width, dot(offset, up) / half_height


@inlined
def _in_view(run: Record, offset: Triple) -> bool:
    right, up = in_frame(run, offset)
    return abs(right) <= 1 and abs(up) <= 1


@inlined
def _point_camera(run: Record, offset: Triple) -> None:
    aim = _unit(offset)
    right, up = _right_and_up(aim)
    upward = draws.uniform(run.seed, draws.JITTER, 2 * run.tick, -JITTER, JITTER)
    rightward = draws.uniform(run.seed, draws.JITTER, 2 * run.tick + 1, -JITTER, JITTER)
    aim = moved(aim, up, upward)
    aim = moved(aim, right, rightward)
    put_triple(run.boresight, 0, _unit(aim))


@inlined
def look(run: Record, flares: Records) -> None:
    """Point a `run`'s camera at what is chased, and note what it sees of aircraft and `flares`."""
    if run.chased != NOTHING:
        _point_camera(run, offset_of(run, flares, run.chased))
    run.aircraft_in_view = _in_view(run, offset_of(run, flares, THE_AIRCRAFT))
    run.brightest = NOTHING
    most_irradiance = 0.0
    for number in range(run.oldest, run.released):
        offset = offset_of(run, flares, number)
        irradiance = brightness_of(flares[number], run.tick) / dot(offset, offset)
        if irradiance > most_irradiance and _in_view(run, offset):
            run.brightest = number
            most_irradiance = irradiance


@inlined
def must_draw(run: Record) -> bool:
    """Return whether a `run`'s seeker sees both the aircraft and a flare, and so must choose."""
    return bool(run.aircraft_in_view and run.brightest != NOTHING)


@inlined
def choose(run: Record) -> None:
    """Choose what a `run`'s missile chases until the next frame."""
    if must_draw(run):
        run.drawn += run.recognition
        recognised = draws.uniform(run.seed, draws.CHOICE, run.tick, 0.0, 1.0) < run.recognition
        run.chased = THE_AIRCRAFT if recognised else run.brightest
    elif run.aircraft_in_view:
        run.chased = THE_AIRCRAFT
    else:
        run.chased = run.brightest
