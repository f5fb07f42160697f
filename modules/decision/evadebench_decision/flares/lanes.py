"""Integrate up to 64 runs side by side, laid out so that the compiler vectorises across them.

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
    Triple,
    dot,
    minus,
    runge_kutta,
)
from evadebench_decision.simulation import Doubles

LANES = 64
# A lane's fields, after its state. BEFORE is the aircraft's offset before the last step taken.
FLARE, BEFORE = STATE_SIZE, STATE_SIZE + 6
AGE, TURN_RATE, CHASED, STEPS, PHASE, FIELDS = range(BEFORE + 3, BEFORE + 9)
OPENING, CLOSING, PASSED = 0.0, 1.0, 2.0  # phases: the range has not yet fallen, falls, rose again


@inlined
def get(lanes: Doubles, field: int, lane: int) -> Triple:
    """Return three fields in a row."""
    at = field * LANES + lane
    return lanes[at], lanes[at + LANES], lanes[at + 2 * LANES]


@inlined
def _put(lanes: Doubles, field: int, lane: int, vector: Triple) -> None:
    at = field * LANES + lane
    lanes[at], lanes[at + LANES], lanes[at + 2 * LANES] = vector


@compiled
def take_step(lanes: Doubles, count: int) -> None:
    """Advance by one physics step each lane that has not passed its closest approach."""
    for lane in range(min(count, LANES)):
        position, missile = get(lanes, AIRCRAFT, lane), get(lanes, MISSILE, lane)
        mass, course = lanes[MASS * LANES + lane], get(lanes, MISSILE_VELOCITY, lane)
        age, turn_rate, chased = get(lanes, AGE, lane)
        steps, phase = lanes[STEPS * LANES + lane], lanes[PHASE * LANES + lane]
        state = (position, get(lanes, VELOCITY, lane), mass, missile, course)
        flare = (get(lanes, FLARE, lane), get(lanes, FLARE + 3, lane))
        new = runge_kutta(state, turn_rate, chased, flare, age + steps * STEP)
        if phase != PASSED:
            _put(lanes, BEFORE, lane, minus(position, missile))
            _put(lanes, AIRCRAFT, lane, new[0])
            _put(lanes, VELOCITY, lane, new[1])
            _put(lanes, MISSILE, lane, new[3])
            _put(lanes, MISSILE_VELOCITY, lane, new[4])
            lanes[MASS * LANES + lane], lanes[STEPS * LANES + lane] = new[2], steps + 1
            closes = dot(minus(new[0], new[3]), minus(new[1], new[4])) < 0
            lanes[PHASE * LANES + lane] = CLOSING if closes else 2 * phase
