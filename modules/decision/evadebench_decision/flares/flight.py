"""The compiled step that the bench, the environments and campaigns all fly."""

import math

import numba
import numpy as np

from evadebench_configs.fields import MAX_RELEASE_SPEED
from evadebench_configs.flares import TICK, TICKS_PER_DECISION
from evadebench_configs.support.compiled import compiled, inlined, threaded
from evadebench_decision import draws
from evadebench_decision.flares import dynamics, fitted, lanes, seeker
from evadebench_decision.flares.dynamics import (
    AIRCRAFT,
    MISSILE,
    MISSILE_VELOCITY,
    STATE_SIZE,
    STEP,
    THE_AIRCRAFT,
    VELOCITY,
    Triple,
    dot,
    minus,
    triple,
)
from evadebench_decision.flares.engagement import LONGEST_QUIET
from evadebench_decision.flares.lanes import LANES
from evadebench_decision.flares.placing import place
from evadebench_decision.flares.state import (
    BURN_TIME,
    BURN_TIMES,
    FITTED,
    IDEAL,
    IMAGE,
    RELEASE_TICK,
    age_of,
)
from evadebench_decision.pursuit import ESCAPED, HIT, TIMEOUT
from evadebench_decision.simulation import FLYING, Doubles, Floats, Integers, Record, Records

STEPS_PER_TICK = round(TICK / STEP)
NO_RECOGNITION = -1.0  # Compiled code takes a number in place of None.
ESCAPE_DISTANCE = 50.0  # [m]
_WORK_SIZE = lanes.FIELDS * LANES + fitted.SCRATCH


@inlined
def _relative_motion(state: Doubles) -> tuple[Triple, Triple]:
    return (
        minus(triple(state, AIRCRAFT), triple(state, MISSILE)),
        minus(triple(state, VELOCITY), triple(state, MISSILE_VELOCITY)),
    )


@inlined
def observe(run: Record, flares: Doubles, observation: Floats) -> None:
    """Write what the aircraft could know."""
    offset, velocity = _relative_motion(run.state)
    observation[0] = math.sqrt(dot(offset, offset))
    observation[1], observation[2] = dynamics.angles(offset)
    observation[3], observation[4], observation[5] = dynamics.sight_rates(offset, velocity)
    observation[6] = run.capacity - run.released
    quiet = age_of(flares, run.released - 1, run.tick) if run.released else LONGEST_QUIET
    observation[7] = min(quiet, LONGEST_QUIET)


@compiled
def start(
    runs: Records,
    flares: Doubles,
    observations: Floats,
    which: Integers,
    seeds: Integers,
    geometries: Records,
) -> None:
    """Begin afresh the runs `which` of a batch, with these seeds, from `geometry_of` a scenario."""
    for position, index in enumerate(which):
        run = runs[index]
        run.seed = seeds[position]
        place(run, geometries[0])
        run.tick = run.released = run.oldest = 0
        run.outcome, run.chased, run.drawn, run.recognition = FLYING, THE_AIRCRAFT, 0.0, 0.0
        run.closing = dot(*_relative_motion(run.state)) < 0
        seeker.look(run, flares[index])
        observe(run, flares[index], observations[index])


@compiled
def release(run: Record, flares: Doubles, velocity: Triple) -> None:
    """Drop a flare, if one is left, at a velocity relative to the aircraft [m/s]."""
    if run.released == run.capacity:
        return
    flare = flares[run.released]
    share = min(1.0, MAX_RELEASE_SPEED / max(math.sqrt(dot(velocity, velocity)), 1e-9))
    for axis in range(3):
        flare[axis] = run.state[AIRCRAFT + axis]
        flare[3 + axis] = run.state[VELOCITY + axis] + share * velocity[axis]
    flare[RELEASE_TICK] = run.tick
    flare[BURN_TIME] = draws.uniform(run.seed, draws.BURN, run.released, *BURN_TIMES)
    run.released += 1


@inlined
def _speed(share: float) -> float:
    return MAX_RELEASE_SPEED * min(max(share, -1.0), 1.0)


@inlined
def _act(run: Record, flares: Doubles, action: Doubles) -> None:
    if action[3] > 0:
        release(run, flares, (_speed(action[0]), _speed(action[1]), _speed(action[2])))


@inlined
def _begin_tick(run: Record, flares: Doubles, work: Doubles, lane: int) -> None:
    """Let the seeker choose, and put a run into a lane."""
    seeker.choose(run)
    chased = max(run.chased, 0)
    for field in range(STATE_SIZE):
        work[field * LANES + lane] = run.state[field]
    for field in range(6):
        work[(lanes.FLARE + field) * LANES + lane] = flares[chased, field]
    work[lanes.AGE * LANES + lane] = age_of(flares, chased, run.tick)
    work[lanes.TURN_RATE * LANES + lane], work[lanes.CHASED * LANES + lane] = (
        run.turn_rate,
        run.chased,
    )
    work[lanes.STEPS * LANES + lane], work[lanes.PHASE * LANES + lane] = 0, run.closing


@inlined
def _end_tick(run: Record, flares: Doubles, work: Doubles, lane: int) -> None:
    """Take a run out of its lane, judge it, and let the camera look."""
    for field in range(STATE_SIZE):
        run.state[field] = work[field * LANES + lane]
    phase = work[lanes.PHASE * LANES + lane]
    run.closing = phase != lanes.OPENING
    if phase == lanes.PASSED:
        before, after = lanes.get(work, lanes.BEFORE, lane), _relative_motion(run.state)[0]
        share, run.miss = dynamics.closest_approach(before, after)
        run.closest_time = run.tick * TICK + (work[lanes.STEPS * LANES + lane] - 1 + share) * STEP
        run.outcome = ESCAPED if run.miss >= ESCAPE_DISTANCE else HIT
    run.tick += 1
    if run.outcome == FLYING and run.tick >= run.tick_limit:
        run.outcome = TIMEOUT
    while (
        run.oldest < run.released
        and age_of(flares, run.oldest, run.tick) > flares[run.oldest, BURN_TIME]
    ):
        run.oldest += 1
    seeker.look(run, flares)


@compiled
def _fly_tick(
    runs: Records, flares: Doubles, weights: Doubles, group: Integers, work: Doubles, shown: bool
) -> None:
    """Fly some runs for one tick. Unless it is `shown`, `p` is estimated only where it decides."""
    for lane, index in enumerate(group):
        run = runs[index]
        if run.seeker == IDEAL:
            run.recognition = 1.0
        elif run.seeker == FITTED and (shown or seeker.must_draw(run)):
            run.recognition = fitted.estimate(run, flares[index], weights, work[-fitted.SCRATCH :])
        _begin_tick(run, flares[index], work, lane)
    for _ in range(STEPS_PER_TICK):
        lanes.take_step(work, len(group))
    for lane, index in enumerate(group):
        _end_tick(runs[index], flares[index], work, lane)


@compiled
def fly(
    runs: Records,
    flares: Doubles,
    observations: Floats,
    weights: Doubles,
    index: int,
    action: Doubles,
    until: int,
    recognition: float,
) -> tuple[bool, bool, bool]:
    """Apply an action, then fly one run to a tick or a reason to stop. Return a `Halt`'s fields.

    Args:
        runs: The batch's records.
        flares: Its flares.
        observations: Its observations, of which the run's is brought up to date.
        weights: The fitted seeker's, if it is in use.
        index: Of the run, in the batch.
        action: The policy's.
        until: The tick at which to stop at the latest.
        recognition: The image loop's answer for the present tick, or NO_RECOGNITION.
    """
    run = runs[index]
    alone = np.full(1, index)
    work = np.empty(_WORK_SIZE)
    _act(run, flares[index], action)
    if recognition != NO_RECOGNITION:
        run.recognition = recognition
    is_over = False
    decision_due = False
    needs_picture = False
    while run.tick < until and not (is_over or decision_due or needs_picture):
        _fly_tick(runs, flares, weights, alone, work, shown=run.tick + 1 == until)
        is_over = run.outcome != FLYING
        if not is_over:
            decision_due = run.tick % TICKS_PER_DECISION == 0
            needs_picture = run.seeker == IMAGE and seeker.must_draw(run)
    observe(run, flares[index], observations[index])
    return is_over, decision_due, needs_picture


@compiled
def step_lanes(
    runs: Records,
    flares: Doubles,
    observations: Floats,
    weights: Doubles,
    actions: Doubles,
    first: int,
) -> None:
    """Fly to its next decision, without pictures, each unfinished run of the 64 from `first` on."""
    group, work = np.arange(first, min(first + LANES, len(runs))), np.empty(_WORK_SIZE)
    for tick in range(TICKS_PER_DECISION):
        flying = 0
        for index in group:
            if runs[index].outcome == FLYING:
                group[flying], flying = index, flying + 1
                if tick == 0:
                    _act(runs[index], flares[index], actions[index])
        group = group[:flying]
        _fly_tick(runs, flares, weights, group, work, False)
        for index in group:
            if tick == TICKS_PER_DECISION - 1 or runs[index].outcome != FLYING:
                observe(runs[index], flares[index], observations[index])


@threaded
def step_all(
    runs: Records, flares: Doubles, observations: Floats, weights: Doubles, actions: Doubles
) -> None:
    """Do that for a batch of any size, on every core."""
    for group in numba.prange((len(runs) + LANES - 1) // LANES):
        step_lanes(runs, flares, observations, weights, actions, np.int64(group) * LANES)  # type: ignore[arg-type]


@compiled
def release_in_first(runs: Records, flares: Doubles, velocity: Triple) -> None:
    """Drop a scripted flare."""
    release(runs[0], flares[0], velocity)
