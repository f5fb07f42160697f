"""Equations 1 to 6 of the bait paper. Axes: x north, y up, z east.

A heading and a pitch give the direction (cos pitch cos heading, sin pitch, -cos pitch sin heading).
"""

import math

from evadebench_configs.flares import EARTH_GM, EARTH_RADIUS, MAX_THRUST
from evadebench_configs.support.compiled import compiled, inlined
from evadebench_decision.simulation import GRAVITY, Doubles

Triple = tuple[float, float, float]
State = tuple[Triple, Triple, float, Triple, Triple]

STEP = 0.005  # [s]
SPECIFIC_IMPULSE = 3000.0  # [s], notional
NAVIGATION_GAIN = 3.0
MAX_LOAD = 4.0  # [g] in each of pitch and yaw

# A state: the aircraft's position, velocity and mass, then the missile's position and velocity.
AIRCRAFT, VELOCITY, MASS, MISSILE, MISSILE_VELOCITY, STATE_SIZE = 0, 3, 6, 7, 10, 13
# What the missile chases, if not the flare of that number.
THE_AIRCRAFT, NOTHING = -1, -2


@inlined
def triple(values: Doubles, first: int) -> Triple:
    """Return three values in a row."""
    return values[first], values[first + 1], values[first + 2]


@inlined
def minus(a: Triple, b: Triple) -> Triple:
    """Return the difference of two vectors."""
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def moved(start: Triple, rate: Triple, time: float) -> Triple:
    """Return a vector after it has changed at a rate for a time."""
    return start[0] + rate[0] * time, start[1] + rate[1] * time, start[2] + rate[2] * time


@inlined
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
    return math.atan2(y, math.sqrt(x * x + z * z)), math.atan2(-z, x)


@inlined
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


@inlined
def ballistic(position: Triple, velocity: Triple, time: float) -> tuple[Triple, Triple]:
    """Return a flare's position and velocity some time later (Eq. 3, solved)."""
    down = (0.0, -GRAVITY, 0.0)
    return moved(position, moved(velocity, down, time / 2), time), moved(velocity, down, time)


@inlined
def _aircraft_slopes(
    position: Triple, velocity: Triple, mass: float, turn_rate: float
) -> tuple[Triple, float]:
    """Eq. 1. Thrust holds a level turn at constant speed, as far as its limit allows."""
    centre = (position[0], position[1] + EARTH_RADIUS, position[2])
    squared = dot(centre, centre)
    gravity = moved((0.0, 0.0, 0.0), centre, -EARTH_GM / (squared * math.sqrt(squared)))
    wanted = minus((turn_rate * velocity[2], 0.0, -turn_rate * velocity[0]), gravity)
    thrust = mass * math.sqrt(dot(wanted, wanted))
    share = min(1.0, MAX_THRUST / thrust)
    return moved(gravity, wanted, share), share * thrust * (-1 / (SPECIFIC_IMPULSE * GRAVITY))


@inlined
def _missile_acceleration(
    velocity: Triple, offset: Triple, relative: Triple, gain: float
) -> Triple:
    """Eq. 2 at constant speed, under the proportional navigation of Eq. 6.

    The paper integrates pitch and heading. Integrating the velocity is the same motion without a
    sine or a cosine, which lets many runs be flown in one instruction.
    """
    u, v, w = velocity
    level = math.sqrt(u * u + w * w + 1e-12)
    per_level, per_speed = 1 / level, 1 / math.sqrt(dot(velocity, velocity))
    range_rate, elevation_rate, azimuth_rate = sight_rates(offset, relative)
    demand, weight, most = gain * abs(range_rate), GRAVITY * level * per_speed, MAX_LOAD * GRAVITY
    up = (min(max(demand * elevation_rate + weight, -most), most) - weight) * per_speed
    right = min(max(-demand * azimuth_rate, -most), most)
    return (-up * v * u - right * w) * per_level, up * level, (right * u - up * v * w) * per_level


@inlined
def _slopes(state: State, turn_rate: float, chased: float, flare: tuple[Triple, Triple]) -> State:
    position, velocity, mass, missile, missile_velocity = state
    acceleration, flow = _aircraft_slopes(position, velocity, mass, turn_rate)
    place, motion = flare if chased >= 0 else (position, velocity)
    gain = NAVIGATION_GAIN if chased != NOTHING else 0.0
    offset, relative = minus(place, missile), minus(motion, missile_velocity)
    steering = _missile_acceleration(missile_velocity, offset, relative, gain)
    return velocity, acceleration, flow, missile_velocity, steering


@inlined
def _ahead(state: State, slopes: State, time: float) -> State:
    return (
        moved(state[0], slopes[0], time),
        moved(state[1], slopes[1], time),
        state[2] + slopes[2] * time,
        moved(state[3], slopes[3], time),
        moved(state[4], slopes[4], time),
    )


@inlined
def runge_kutta(
    state: State, turn_rate: float, chased: float, flare: tuple[Triple, Triple], age: float
) -> State:
    """Advance by one step. `flare` and `age` are the release and the age of any chased flare."""
    midway = ballistic(flare[0], flare[1], age + STEP / 2)
    first = _slopes(state, turn_rate, chased, ballistic(flare[0], flare[1], age))
    second = _slopes(_ahead(state, first, STEP / 2), turn_rate, chased, midway)
    third = _slopes(_ahead(state, second, STEP / 2), turn_rate, chased, midway)
    fourth = _slopes(
        _ahead(state, third, STEP), turn_rate, chased, ballistic(flare[0], flare[1], age + STEP)
    )
    return _ahead(
        state, _ahead(_ahead(first, fourth, 1.0), _ahead(second, third, 1.0), 2.0), STEP / 6
    )


@compiled
def closest_approach(before: Triple, after: Triple) -> tuple[float, float]:
    """Return at what share of a step, and how near [m], an offset passes the origin.

    At 700 m/s a step spans metres, so its end points would overstate the miss.
    """
    change = minus(after, before)
    share = min(max(-dot(before, change) / max(dot(change, change), 1e-300), 0.0), 1.0)
    nearest = moved(before, change, share)
    return share, math.sqrt(dot(nearest, nearest))
