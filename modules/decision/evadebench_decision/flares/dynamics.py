"""Equations 1 to 6 of the bait paper. Axes: x north, y up, z east.

A heading and a pitch give the direction (cos pitch cos heading, sin pitch, -cos pitch sin heading).
"""

import math
from typing import NamedTuple

from evadebench_configs.flares import EARTH_GM, EARTH_RADIUS, MAX_THRUST
from evadebench_configs.support.compiled import compiled, inlined
from evadebench_decision.flares.vectors import Triple, clipped, dot, minus, moved, norm, scaled
from evadebench_decision.simulation import GRAVITY

STEP = 0.005  # [s]
SPECIFIC_IMPULSE = 3000.0  # [s], notional
NAVIGATION_GAIN = 3.0
MAX_LOAD = 4.0  # [g] in each of pitch and yaw

# What the missile chases is the number of a flare, from 0, or one of these.
THE_AIRCRAFT = -1
NOTHING = -2


class Motion(NamedTuple):
    """Where a body is, and how it moves."""

    position: Triple  # [m]
    velocity: Triple  # [m/s]


class State(NamedTuple):
    """All that is integrated; or, as slopes, how fast each of these changes."""

    aircraft: Triple  # [m]
    velocity: Triple  # [m/s] of the aircraft
    mass: float  # [kg] of the aircraft
    missile: Triple  # [m]
    missile_velocity: Triple  # [m/s]


# Where each of those begins, when a state is held as a row of numbers.
AIRCRAFT = 0
VELOCITY = 3
MASS = 6
MISSILE = 7
MISSILE_VELOCITY = 10
STATE_SIZE = 13


@compiled
def along(length: float, heading: float, pitch: float) -> Triple:
    """Return the vector of a `length` that points along a `heading` and a `pitch` [rad]."""
    level = length * math.cos(pitch)
    return level * math.cos(heading), length * math.sin(pitch), -level * math.sin(heading)


@compiled
def angles(offset: Triple) -> tuple[float, float]:
    """Return the elevation and azimuth [rad] of an `offset` from the missile (Eq. 4)."""
    x, y, z = offset
    elevation = math.atan2(y, math.sqrt(x * x + z * z))
    azimuth = math.atan2(-z, x)
    return elevation, azimuth


@inlined
def sight_rates(offset: Triple, velocity: Triple) -> Triple:
    """Return the rates of a body's range [m/s], elevation and azimuth [rad/s] (Eq. 5).

    Args:
        offset: From the missile to the body [m].
        velocity: Of the body, relative to the missile [m/s].
    """
    x, y, z = offset
    u, v, w = velocity
    level_squared = x * x + z * z + 1e-12  # Straight overhead, there is no azimuth.
    range_squared = level_squared + y * y
    range_rate = dot(offset, velocity) / math.sqrt(range_squared)
    rise = v * level_squared - y * (x * u + z * w)
    elevation_rate = rise / (range_squared * math.sqrt(level_squared))
    azimuth_rate = (u * z - x * w) / level_squared
    return range_rate, elevation_rate, azimuth_rate


@inlined
def ballistic(release: Motion, age: float) -> Motion:
    """Return a flare's motion at an `age` [s], given that at its `release` (Eq. 3, solved)."""
    gravity = (0.0, -GRAVITY, 0.0)
    mean_velocity = moved(release.velocity, gravity, age / 2)
    position = moved(release.position, mean_velocity, age)
    return Motion(position, moved(release.velocity, gravity, age))


@inlined
def _aircraft_slopes(state: State, turn_rate: float) -> tuple[Triple, float]:
    """Return the aircraft's acceleration [m/s2], and the rate of its mass [kg/s] (Eq. 1).

    Thrust holds a level turn at constant speed, as far as its limit allows.
    """
    x, y, z = state.aircraft
    from_centre = (x, y + EARTH_RADIUS, z)
    radius_squared = dot(from_centre, from_centre)
    gravity = scaled(from_centre, -EARTH_GM / (radius_squared * math.sqrt(radius_squared)))
    turning = (turn_rate * state.velocity[2], 0.0, -turn_rate * state.velocity[0])
    wanted_acceleration = minus(turning, gravity)
    wanted_thrust = state.mass * norm(wanted_acceleration)
    share_given = min(1.0, MAX_THRUST / wanted_thrust)
    acceleration = moved(gravity, wanted_acceleration, share_given)
    mass_rate = share_given * wanted_thrust * (-1 / (SPECIFIC_IMPULSE * GRAVITY))
    return acceleration, mass_rate


@inlined
def _missile_acceleration(state: State, target: Motion, gain: float) -> Triple:
    """Eq. 2 at constant speed, under the proportional navigation of Eq. 6.

    The paper integrates pitch and heading. Integrating the velocity is the same motion without a
    sine or a cosine, which lets many runs be flown in one instruction.
    """
    offset = minus(target.position, state.missile)
    relative_velocity = minus(target.velocity, state.missile_velocity)
    range_rate, elevation_rate, azimuth_rate = sight_rates(offset, relative_velocity)

    u, v, w = state.missile_velocity
    level_speed = math.sqrt(u * u + w * w + 1e-12)
    per_level_speed = 1 / level_speed
    per_speed = 1 / norm(state.missile_velocity)

    demand = gain * abs(range_rate)  # [m/s2] for each rad/s at which the line of sight turns
    weight = GRAVITY * level_speed * per_speed  # [m/s2] of gravity, across the path
    limit = MAX_LOAD * GRAVITY
    lift = clipped(demand * elevation_rate + weight, -limit, limit)
    pitch_rate = (lift - weight) * per_speed
    rightward = clipped(-demand * azimuth_rate, -limit, limit)
    return (
        (-pitch_rate * v * u - rightward * w) * per_level_speed,
        pitch_rate * level_speed,
        (rightward * u - pitch_rate * v * w) * per_level_speed,
    )


@inlined
def _slopes(state: State, turn_rate: float, chased: float, flare: Motion) -> State:
    acceleration, mass_rate = _aircraft_slopes(state, turn_rate)
    target = flare if chased >= 0 else Motion(state.aircraft, state.velocity)
    gain = NAVIGATION_GAIN if chased != NOTHING else 0.0
    steering = _missile_acceleration(state, target, gain)
    return State(state.velocity, acceleration, mass_rate, state.missile_velocity, steering)


@inlined
def _added(state: State, slopes: State, factor: float) -> State:
    """Return `state + slopes * factor`."""
    return State(
        moved(state.aircraft, slopes.aircraft, factor),
        moved(state.velocity, slopes.velocity, factor),
        state.mass + slopes.mass * factor,
        moved(state.missile, slopes.missile, factor),
        moved(state.missile_velocity, slopes.missile_velocity, factor),
    )


@inlined
def runge_kutta(
    state: State, turn_rate: float, chased: float, release: Motion, age: float
) -> State:
    """Return the state one STEP later, by the classical method of the fourth order.

    Args:
        state: At the start of the step.
        turn_rate: Of the aircraft [rad/s].
        chased: The number of a flare, THE_AIRCRAFT or NOTHING.
        release: The motion of the chased flare when it left the aircraft. Unused if none is chased.
        age: Of that flare, at the start of the step [s].
    """
    flare_at_start = ballistic(release, age)
    flare_midway = ballistic(release, age + STEP / 2)
    flare_at_end = ballistic(release, age + STEP)
    first = _slopes(state, turn_rate, chased, flare_at_start)
    second = _slopes(_added(state, first, STEP / 2), turn_rate, chased, flare_midway)
    third = _slopes(_added(state, second, STEP / 2), turn_rate, chased, flare_midway)
    fourth = _slopes(_added(state, third, STEP), turn_rate, chased, flare_at_end)
    outer = _added(first, fourth, 1.0)
    inner = _added(second, third, 1.0)
    return _added(state, _added(outer, inner, 2.0), STEP / 6)


@compiled
def closest_approach(before: Triple, after: Triple) -> tuple[float, float]:
    """Return at what share of a step, and how near [m], two bodies pass.

    At 700 m/s a step spans metres, so its end points would overstate the miss.

    Args:
        before: The offset from one body to the other at the start of the step [m].
        after: That at its end [m].
    """
    change = minus(after, before)
    share = clipped(-dot(before, change) / max(dot(change, change), 1e-300), 0.0, 1.0)
    return share, norm(moved(before, change, share))
