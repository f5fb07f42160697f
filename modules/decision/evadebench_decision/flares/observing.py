"""What the aircraft observes: the missile, late and through noise, and its own flares exactly."""

import math

from evadebench_configs.support.compiled import compiled, inlined
from evadebench_decision import draws, timing
from evadebench_decision.flares import dynamics
from evadebench_decision.flares.dynamics import AIRCRAFT, MISSILE, MISSILE_VELOCITY, VELOCITY
from evadebench_decision.flares.engagement import FASTEST, LONGEST_QUIET
from evadebench_decision.flares.state import age_of
from evadebench_decision.flares.vectors import Triple, clipped, minus, norm, put_triple, triple
from evadebench_decision.simulation import Doubles, Floats, Record, Records

HISTORY_WIDTH = 6  # the aircraft's offset from the missile, and then its velocity
LEAST_NOISY_RANGE = 0.001  # [m]; a policy may take the range's logarithm
Sight = tuple[float, float, float, float, float, float]  # the first six observations


@inlined
def relative_motion(run: Record) -> tuple[Triple, Triple]:
    """Return the aircraft's offset [m] and velocity [m/s] from the missile, in a `run`."""
    offset = minus(triple(run.state, AIRCRAFT), triple(run.state, MISSILE))
    velocity = minus(triple(run.state, VELOCITY), triple(run.state, MISSILE_VELOCITY))
    return offset, velocity


@compiled
def remember(run: Record, history: Doubles) -> None:
    """Note the present tick of a `run` in its `history`, for a delayed observation."""
    offset, velocity = relative_motion(run)
    row = timing.newest(history, run)
    put_triple(row, 0, offset)
    put_triple(row, 3, velocity)


@compiled
def _recalled(run: Record, history: Doubles, first: int) -> Triple:
    return (
        timing.recall(history, run, first),
        timing.recall(history, run, first + 1),
        timing.recall(history, run, first + 2),
    )


@compiled
def _error(run: Record, index: int) -> float:
    return float(run.noise[index] * draws.normal(run.seed, draws.OBSERVATION, 6 * run.tick + index))


@compiled
def _with_noise(run: Record, sight: Sight) -> Sight:
    """Add a run's noise, and keep each number within the bounds of its observation."""
    distance, elevation, azimuth, range_rate, elevation_rate, azimuth_rate = sight
    azimuth += _error(run, 2)
    if abs(azimuth) > math.pi:
        azimuth = (azimuth + math.pi) % (2 * math.pi) - math.pi
    return (
        max(distance + _error(run, 0), LEAST_NOISY_RANGE),
        clipped(elevation + _error(run, 1), -math.pi / 2, math.pi / 2),
        azimuth,
        clipped(range_rate + _error(run, 3), -FASTEST, FASTEST),
        elevation_rate + _error(run, 4),
        azimuth_rate + _error(run, 5),
    )


@inlined
def observe(run: Record, flares: Records, history: Doubles, observation: Floats) -> None:
    """Write the `observation` of a `run`, given its `flares` and its `history`."""
    offset, velocity = relative_motion(run)
    if run.delay > 0:
        offset = _recalled(run, history, 0)
        velocity = _recalled(run, history, 3)
    elevation, azimuth = dynamics.angles(offset)
    range_rate, elevation_rate, azimuth_rate = dynamics.sight_rates(offset, velocity)
    sight = (norm(offset), elevation, azimuth, range_rate, elevation_rate, azimuth_rate)
    if run.is_noisy:
        sight = _with_noise(run, sight)
    for index in range(len(sight)):
        observation[index] = sight[index]
    time_since_release = LONGEST_QUIET
    if run.released > 0:
        time_since_release = min(age_of(flares[run.released - 1], run.tick), LONGEST_QUIET)
    observation[6] = run.capacity - run.released
    observation[7] = time_since_release
