"""Integrate up to 64 runs side by side, laid out so that the compiler vectorises across them.

Each run has a lane. One flat array holds the first field of every lane, then the second, and so on.
Each lane does the same arithmetic in the same order, so a run's result does not depend on how many
are flown with it.
"""

from evadebench_configs.support.compiled import compiled, inlined
from evadebench_decision.flares.dynamics import (
    AIRCRAFT,
    MASS,
    MISSILE,
    MISSILE_VELOCITY,
    STATE_SIZE,
    STEP,
    VELOCITY,
    Motion,
    State,
    closest_approach,
    runge_kutta,
)
from evadebench_decision.flares.state import age_of
from evadebench_decision.flares.vectors import Triple, dot, minus, triple
from evadebench_decision.simulation import Doubles, Record

LANES = 64
_VECTOR = 8  # lanes in the widest vector instruction, which steps them as quickly as one

# A lane's fields, after those of its state. A vector takes three.
_FLARE_POSITION = STATE_SIZE  # [m] of the chased flare, at its release
_FLARE_VELOCITY = _FLARE_POSITION + 3  # [m/s]
_LAST_OFFSET = _FLARE_VELOCITY + 3  # [m] from missile to aircraft, before the last step taken
_FLARE_AGE = _LAST_OFFSET + 3  # [s] at the start of the tick
_TURN_RATE = _FLARE_AGE + 1  # [rad/s]
_CHASED = _TURN_RATE + 1
_STEPS = _CHASED + 1  # taken in this tick
_PHASE = _STEPS + 1
SIZE = (_PHASE + 1) * LANES  # of the whole array

# The phases of an approach.
_OPENING = 0.0  # The range has not yet fallen.
_CLOSING = 1.0  # It falls.
_PASSED = 2.0  # It has risen again, so the closest approach lies within the last step.


@inlined
def _get(lanes: Doubles, field: int, lane: int) -> float:
    return float(lanes[field * LANES + lane])


@inlined
def _put(lanes: Doubles, field: int, lane: int, value: float) -> None:
    lanes[field * LANES + lane] = value


@inlined
def _get_vector(lanes: Doubles, field: int, lane: int) -> Triple:
    return _get(lanes, field, lane), _get(lanes, field + 1, lane), _get(lanes, field + 2, lane)


@inlined
def _put_vector(lanes: Doubles, field: int, lane: int, vector: Triple) -> None:
    _put(lanes, field, lane, vector[0])
    _put(lanes, field + 1, lane, vector[1])
    _put(lanes, field + 2, lane, vector[2])


@inlined
def _get_state(lanes: Doubles, lane: int) -> State:
    return State(
        _get_vector(lanes, AIRCRAFT, lane),
        _get_vector(lanes, VELOCITY, lane),
        _get(lanes, MASS, lane),
        _get_vector(lanes, MISSILE, lane),
        _get_vector(lanes, MISSILE_VELOCITY, lane),
    )


@inlined
def _put_state(lanes: Doubles, lane: int, state: State) -> None:
    _put_vector(lanes, AIRCRAFT, lane, state.aircraft)
    _put_vector(lanes, VELOCITY, lane, state.velocity)
    _put(lanes, MASS, lane, state.mass)
    _put_vector(lanes, MISSILE, lane, state.missile)
    _put_vector(lanes, MISSILE_VELOCITY, lane, state.missile_velocity)


@inlined
def load(lanes: Doubles, lane: int, run: Record, flare: Record) -> None:
    """Put a run into a lane, at the start of a tick.

    Args:
        lanes: Room for SIZE numbers.
        lane: Which one, from 0.
        run: A RUN record.
        flare: The FLARE record that its missile chases; any, if it chases none.
    """
    for field in range(STATE_SIZE):
        _put(lanes, field, lane, run.state[field])
    _put_vector(lanes, _FLARE_POSITION, lane, triple(flare.position, 0))
    _put_vector(lanes, _FLARE_VELOCITY, lane, triple(flare.velocity, 0))
    _put(lanes, _FLARE_AGE, lane, age_of(flare, run.tick))
    _put(lanes, _TURN_RATE, lane, run.turn_rate)
    _put(lanes, _CHASED, lane, float(run.chased))
    _put(lanes, _STEPS, lane, 0.0)
    _put(lanes, _PHASE, lane, _CLOSING if run.closing else _OPENING)


@inlined
def _next_phase(phase: float, state: State) -> float:
    offset = minus(state.aircraft, state.missile)
    velocity = minus(state.velocity, state.missile_velocity)
    if dot(offset, velocity) < 0:
        return _CLOSING
    if phase == _CLOSING:
        return _PASSED
    return _OPENING


@compiled
def take_step(lanes: Doubles, count: int) -> None:
    """Advance by a physics step each of the first `count` `lanes`, until its closest approach."""
    if count > 1:  # Spare lanes fill the last vector. Nobody reads what becomes of them.
        count = (count + _VECTOR - 1) // _VECTOR * _VECTOR
    for lane in range(min(count, LANES)):
        state = _get_state(lanes, lane)
        turn_rate = _get(lanes, _TURN_RATE, lane)
        chased = _get(lanes, _CHASED, lane)
        steps = _get(lanes, _STEPS, lane)
        phase = _get(lanes, _PHASE, lane)
        release = Motion(
            _get_vector(lanes, _FLARE_POSITION, lane), _get_vector(lanes, _FLARE_VELOCITY, lane)
        )
        age = _get(lanes, _FLARE_AGE, lane) + steps * STEP
        next_state = runge_kutta(state, turn_rate, chased, release, age)
        if phase != _PASSED:
            _put_vector(lanes, _LAST_OFFSET, lane, minus(state.aircraft, state.missile))
            _put_state(lanes, lane, next_state)
            _put(lanes, _STEPS, lane, steps + 1)
            _put(lanes, _PHASE, lane, _next_phase(phase, next_state))


@inlined
def unload(lanes: Doubles, lane: int, run: Record) -> None:
    """Write one `lane` of the `lanes` back into its `run`, at the end of a tick."""
    for field in range(STATE_SIZE):
        run.state[field] = _get(lanes, field, lane)
    run.closing = _get(lanes, _PHASE, lane) != _OPENING


@inlined
def has_passed(lanes: Doubles, lane: int) -> bool:
    """Return whether one `lane` of the `lanes` has stopped just after its closest approach."""
    return _get(lanes, _PHASE, lane) == _PASSED


@inlined
def passage(lanes: Doubles, lane: int) -> tuple[float, float]:
    """Return how long into the tick [s], and how near [m], one `lane` of the `lanes` passed."""
    before = _get_vector(lanes, _LAST_OFFSET, lane)
    after = minus(_get_vector(lanes, AIRCRAFT, lane), _get_vector(lanes, MISSILE, lane))
    share, miss = closest_approach(before, after)
    whole_steps = _get(lanes, _STEPS, lane) - 1
    return (whole_steps + share) * STEP, miss
