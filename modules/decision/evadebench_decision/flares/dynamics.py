"""Equations 1 to 6 of the bait paper. Axes: x north, y up, z east.

A heading and a pitch give the direction (cos pitch cos heading, sin pitch, -cos pitch sin heading).
"""

import math

from evadebench_configs.compiled import compiled
from evadebench_decision.engagement import GRAVITY, Doubles

Triple = tuple[float, float, float]

STEP = 0.005  # [s]
EARTH_GM = 3.986004418e14  # [m3/s2]
EARTH_RADIUS = 6_371_000.0  # [m]
AIRCRAFT_MASS = 600.0  # [kg] at the start
MAX_THRUST = 20_000.0  # [N]
SPECIFIC_IMPULSE = 3000.0  # [s], notional
NAVIGATION_GAIN = 3.0
MAX_LOAD = 4.0  # [g] in each of pitch and yaw

# The state vector: the aircraft's position, velocity and mass, then the missile's.
AIRCRAFT, VELOCITY, MASS, MISSILE, SPEED, PITCH, HEADING, STATE_SIZE = 0, 3, 6, 7, 10, 11, 12, 13
# What the missile chases, if not the flare of that number.
THE_AIRCRAFT, NOTHING = -1, -2


@compiled
def triple(values: Doubles, first: int) -> Triple:
    """Return three values in a row."""
    return values[first], values[first + 1], values[first + 2]


@compiled
def minus(a: Triple, b: Triple) -> Triple:
    """Return the difference of two vectors."""
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@compiled
def dot(a: Triple, b: Triple) -> float:
    """Return the scalar product."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def along(length: float, heading: float, pitch: float) -> Triple:
    """Return the vector of a length that points along a heading and a pitch."""
    level = length * math.cos(pitch)
    return level * math.cos(heading), length * math.sin(pitch), -level * math.sin(heading)


@compiled
def angles(offset: Triple) -> tuple[float, float]:
    """Return a vector's elevation and azimuth [rad] (Eq. 4)."""
    x, y, z = offset
    return math.atan2(y, math.hypot(x, z)), math.atan2(-z, x)


@compiled
def sight_rates(offset: Triple, velocity: Triple) -> Triple:
    """Return the rates of range [m/s], elevation and azimuth [rad/s] (Eq. 5)."""
    (x, y, z), (u, v, w) = offset, velocity
    level_squared = x * x + z * z + 1e-12  # Straight overhead, there is no azimuth.
    range_squared = level_squared + y * y
    return (
        dot(offset, velocity) / math.sqrt(range_squared),
        (v * level_squared - y * (x * u + z * w)) / (range_squared * math.sqrt(level_squared)),
        (u * z - x * w) / level_squared,
    )


@compiled
def ballistic(release: Doubles, age: float) -> tuple[Triple, Triple]:
    """Return a flare's position and velocity, from those at its release (Eq. 3, solved)."""
    x, y, z = triple(release, 0)
    u, v, w = triple(release, 3)
    fall = GRAVITY * age
    return (x + u * age, y + (v - fall / 2) * age, z + w * age), (u, v - fall, w)


@compiled
def _aircraft_slopes(state: Doubles, turn_rate: float, slopes: Doubles) -> None:
    """Eq. 1. Thrust holds a level turn at constant speed, as far as its limit allows."""
    x, y, z = triple(state, AIRCRAFT)
    u, v, w = triple(state, VELOCITY)
    centre = (x, y + EARTH_RADIUS, z)
    squared = dot(centre, centre)
    pull = -EARTH_GM / (squared * math.sqrt(squared))
    gravity = (pull * centre[0], pull * centre[1], pull * centre[2])
    wanted = minus((turn_rate * w, 0.0, -turn_rate * u), gravity)
    thrust = state[MASS] * math.sqrt(dot(wanted, wanted))
    share = min(1.0, MAX_THRUST / thrust)
    slopes[AIRCRAFT], slopes[AIRCRAFT + 1], slopes[AIRCRAFT + 2] = u, v, w
    for axis in range(3):
        slopes[VELOCITY + axis] = share * wanted[axis] + gravity[axis]
    slopes[MASS] = -share * thrust / (SPECIFIC_IMPULSE * GRAVITY)


@compiled
def _missile_slopes(
    state: Doubles, guided: bool, quarry: tuple[Triple, Triple], slopes: Doubles
) -> None:
    """Eq. 2 at constant speed, under the proportional navigation of Eq. 6."""
    speed, level = state[SPEED], math.cos(state[PITCH])
    velocity = along(speed, state[HEADING], state[PITCH])
    pitch_load, yaw_load = level, 0.0
    if guided:
        offset = minus(quarry[0], triple(state, MISSILE))
        range_rate, elevation_rate, azimuth_rate = sight_rates(offset, minus(quarry[1], velocity))
        gain = NAVIGATION_GAIN * abs(range_rate) / GRAVITY
        pitch_load = min(max(gain * elevation_rate + level, -MAX_LOAD), MAX_LOAD)
        yaw_load = min(max(-gain * azimuth_rate, -MAX_LOAD), MAX_LOAD)
    slopes[MISSILE], slopes[MISSILE + 1], slopes[MISSILE + 2] = velocity
    slopes[SPEED] = 0.0
    slopes[PITCH] = GRAVITY / speed * (pitch_load - level)
    slopes[HEADING] = -GRAVITY * yaw_load / (speed * math.copysign(max(abs(level), 1e-3), level))


@compiled
def runge_kutta(
    state: Doubles, scratch: Doubles, turn_rate: float, chased: int, flare: Doubles, age: float
) -> None:
    """Advance aircraft and missile by one step. `flare` and `age` are of the chased one, if any."""
    trial, slopes, total = scratch[0], scratch[1], scratch[2]
    for index in range(STATE_SIZE):
        slopes[index] = total[index] = 0.0
    for ahead, weight in ((0.0, 1.0), (STEP / 2, 2.0), (STEP / 2, 2.0), (STEP, 1.0)):
        for index in range(STATE_SIZE):
            trial[index] = state[index] + ahead * slopes[index]
        quarry = (triple(trial, AIRCRAFT), triple(trial, VELOCITY))
        if chased >= 0:
            quarry = ballistic(flare, age + ahead)
        _aircraft_slopes(trial, turn_rate, slopes)
        _missile_slopes(trial, chased != NOTHING, quarry, slopes)
        for index in range(STATE_SIZE):
            total[index] += weight * slopes[index]
    for index in range(STATE_SIZE):
        state[index] += STEP / 6 * total[index]


@compiled
def closest_approach(before: Triple, after: Triple) -> tuple[float, float]:
    """Return at what share of a step, and how near [m], an offset passes the origin.

    At 700 m/s a step spans metres, so its end points would overstate the miss.
    """
    x, y, z = moved = minus(after, before)
    share = min(max(-dot(before, moved) / max(dot(moved, moved), 1e-300), 0.0), 1.0)
    nearest = (before[0] + share * x, before[1] + share * y, before[2] + share * z)
    return share, math.sqrt(dot(nearest, nearest))
