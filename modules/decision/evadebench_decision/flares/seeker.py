"""The fixed opponent's choice of what to chase. docs/models.md states its four rules."""

import math

from evadebench_configs.support.compiled import inlined
from evadebench_decision import draws
from evadebench_decision.flares.dynamics import (
    AIRCRAFT,
    MISSILE,
    NOTHING,
    THE_AIRCRAFT,
    Triple,
    dot,
    minus,
    moved,
    triple,
)
from evadebench_decision.flares.state import brightness_of, motion_of
from evadebench_decision.simulation import Doubles, Record

JITTER = 0.0015  # [rad] at most, sideways and upward


@inlined
def offset_of(run: Record, flares: Doubles, which: int) -> Triple:
    """Return the vector from the missile to the aircraft or to a flare."""
    place = triple(run.state, AIRCRAFT)
    if which >= 0:
        place = motion_of(flares, which, run.tick)[0]
    return minus(place, triple(run.state, MISSILE))


@inlined
def _across(forward: Triple) -> tuple[Triple, Triple]:
    """Return right and up for a level camera that looks along a unit vector."""
    x, y, z = forward
    level = math.sqrt(x * x + z * z + 1e-24)
    east, north = x / level, z / level
    return (-north, 0.0, east), (-east * y, level, -north * y)


@inlined
def _unit(vector: Triple) -> Triple:
    return moved((0.0, 0.0, 0.0), vector, 1 / math.sqrt(dot(vector, vector)))


@inlined
def in_frame(run: Record, offset: Triple) -> tuple[float, float]:
    """Return where a point shows, right and up, with the frame's edges at -1 and 1."""
    forward = triple(run.boresight, 0)
    depth, (right, up) = dot(offset, forward), _across(forward)
    if depth <= 0:
        return math.inf, math.inf
    return dot(offset, right) / (depth * run.half_view[0]), dot(offset, up) / (
        depth * run.half_view[1]
    )


@inlined
def _in_view(run: Record, offset: Triple) -> bool:
    right, up = in_frame(run, offset)
    return abs(right) <= 1 and abs(up) <= 1


@inlined
def look(run: Record, flares: Doubles) -> None:
    """Point the camera at what is chased, and note what is in view."""
    if run.chased != NOTHING:
        aim = _unit(offset_of(run, flares, run.chased))
        right, up = _across(aim)
        aim = moved(aim, up, draws.uniform(run.seed, draws.JITTER, 2 * run.tick, -JITTER, JITTER))
        aim = moved(
            aim, right, draws.uniform(run.seed, draws.JITTER, 2 * run.tick + 1, -JITTER, JITTER)
        )
        run.boresight[0], run.boresight[1], run.boresight[2] = _unit(aim)
    run.aircraft_in_view = _in_view(run, offset_of(run, flares, THE_AIRCRAFT))
    run.brightest, most = NOTHING, 0.0
    for number in range(run.oldest, run.released):
        offset = offset_of(run, flares, number)
        irradiance = brightness_of(flares, number, run.tick) / dot(offset, offset)
        if irradiance > most and _in_view(run, offset):
            run.brightest, most = number, irradiance


@inlined
def must_draw(run: Record) -> bool:
    """Return whether the choice hangs on the recognition probability."""
    return bool(run.aircraft_in_view and run.brightest != NOTHING)


@inlined
def choose(run: Record) -> None:
    """Choose what to chase until the next frame."""
    if must_draw(run):
        run.drawn += run.recognition
        recognised = draws.uniform(run.seed, draws.CHOICE, run.tick, 0.0, 1.0) < run.recognition
        run.chased = THE_AIRCRAFT if recognised else run.brightest
    else:
        run.chased = THE_AIRCRAFT if run.aircraft_in_view else run.brightest
