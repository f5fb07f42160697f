"""What a view shows the fitted seeker's network: numbers of order 1 that govern the detector.

Places are in the frame's own units, with its edges at -1 and 1. A shipped fit depends on the very
arithmetic of its features, so a new fit adds features after the old ones.
"""

import math

from evadebench_configs.support.compiled import compiled, inlined
from evadebench_decision.flares.dynamics import NOTHING, THE_AIRCRAFT, VELOCITY
from evadebench_decision.flares.seeker import in_frame, offset_of
from evadebench_decision.flares.state import brightness_of
from evadebench_decision.flares.vectors import clipped, dot, norm, triple
from evadebench_decision.simulation import GRAVITY, Doubles, Record, Records

OUTLINE = 10  # features, which are all that fitted-1 takes
AIRCRAFT_DETAILS = 11
FLARE_DETAILS = 11
FEATURES = OUTLINE + AIRCRAFT_DETAILS + FLARE_DETAILS
AIRCRAFT_RADIUS = 7.0  # [m]
_ASPECT_COSINE = 1  # the index of the one feature of the outline that the details use


@inlined
def _falloff(distance_squared: float) -> float:
    """Return the share of a flare's glare that reaches so far across the frame."""
    spread = 1 + 400 * distance_squared
    return 1 / (spread * math.sqrt(spread))


@inlined
def describe_outline(run: Record, flares: Records, features: Doubles) -> None:
    """Write the first OUTLINE `features` of a `run` with these `flares`, its aircraft in view."""
    offset = offset_of(run, flares, THE_AIRCRAFT)
    velocity = triple(run.state, VELOCITY)
    distance = norm(offset)
    speed = norm(velocity)
    right, up = in_frame(run, offset)
    glare = 0.0  # on the aircraft
    dazzle = 0.0  # on the nearest part of the frame
    inside = 0.0  # of the flares that are well within the frame
    for number in range(run.oldest, run.released):
        to_flare = offset_of(run, flares, number)
        x, y = in_frame(run, to_flare)
        if math.isfinite(x):
            power = brightness_of(flares[number], run.tick) * 1e6 / dot(to_flare, to_flare)
            glare += power * _falloff((x - right) ** 2 + (y - up) ** 2)
            beyond = max(abs(x), abs(y)) - 1
            dazzle += power * _falloff(max(beyond, 0.0) ** 2)
            inside += power * clipped(-10 * beyond, 0.0, 1.0)
    aspect_cosine = dot(offset, velocity) / (distance * speed)  # 1 from behind, -1 from ahead
    features[0] = math.log(distance / 1500)
    features[_ASPECT_COSINE] = aspect_cosine
    features[2] = 1 - aspect_cosine**2
    features[3] = abs(right)
    features[4] = abs(up)
    features[5] = math.log(glare + 1e-4) / 3 + 2
    features[6] = math.log(dazzle + 3e-3) / 3
    features[7] = math.log(inside + 3e-3) / 3
    features[8] = 3 * offset[1] / distance  # The elevation.
    features[9] = abs(run.turn_rate) * speed / 20  # The bank.


@inlined
def _nearness(gap: float, scale: float) -> float:
    """Return 2 for no gap, 1 for a gap of `scale`, and towards 0 beyond."""
    return 2 / (1 + (gap / scale) ** 2)


@compiled
def describe_view(run: Record, flares: Records, features: Doubles) -> None:
    """Write all the `features` of a `run` with these `flares`, whose aircraft is in view.

    The details say how the frame's edge cuts the aircraft or the brightest flare, which changes the
    detector's score within a few pixels, and in the very frames that settle a run.
    """
    describe_outline(run, flares, features)
    offset = offset_of(run, flares, THE_AIRCRAFT)
    velocity = triple(run.state, VELOCITY)
    distance = norm(offset)
    speed = norm(velocity)
    right, up = in_frame(run, offset)
    radius = AIRCRAFT_RADIUS / (distance * run.half_view[0])
    elevation = offset[1] / distance  # Its sine.
    aspect_cosine = features[_ASPECT_COSINE]
    # The aircraft's heading, as it shows in the frame.
    nose_right = (offset[0] * velocity[2] - offset[2] * velocity[0]) / (distance * speed)
    nose_up = -aspect_cosine * elevation
    bank = run.turn_rate * speed / GRAVITY  # Its tangent.

    aircraft = features[OUTLINE:]
    aircraft[0] = right
    aircraft[1] = up
    aircraft[2] = _nearness(1 - abs(right), radius)
    aircraft[3] = _nearness(1 - abs(up), radius / 2)
    aircraft[4] = _nearness(1 - max(abs(right), abs(up)), 0.02)
    aircraft[5] = nose_right
    aircraft[6] = nose_right * right
    aircraft[7] = 2 * abs(elevation - bank * nose_right) / math.sqrt(1 + bank * bank)  # The wings.
    aircraft[8] = _nearness(1 - aspect_cosine, 0.1)  # The nozzle.
    aircraft[9] = elevation / (abs(elevation) + 0.03)  # Sky or ground behind it.
    aircraft[10] = bank * nose_right

    flare = features[OUTLINE + AIRCRAFT_DETAILS : FEATURES]
    if run.brightest == NOTHING:
        flare[:] = 0.0
        return
    to_flare = offset_of(run, flares, run.brightest)
    x, y = in_frame(run, to_flare)
    apart = math.sqrt((x - right) ** 2 + (y - up) ** 2) + 1e-3
    rightward = (x - right) / apart
    upward = (y - up) / apart
    margin = 1 - max(abs(x), abs(y))  # to the nearest edge
    flare[0] = x
    flare[1] = y
    flare[2] = _nearness(margin, 0.03)
    flare[3] = _nearness(margin, 0.12)
    flare[4] = math.log(apart + 0.01) / 1.5 + 1
    flare[5] = _nearness(apart, radius)
    flare[6] = rightward
    flare[7] = upward
    flare[8] = rightward * nose_right + upward * nose_up  # Its trail may cross the aircraft.
    flare[9] = 2 * (1 - brightness_of(flares[run.brightest], run.tick))
    flare[10] = clipped(10 * (norm(to_flare) / distance - 1), -3.0, 3.0)  # Before it, or behind.
