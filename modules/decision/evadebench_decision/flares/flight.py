"""The compiled step that the bench, the environments and campaigns all fly."""

import math

import numpy as np

from evadebench_configs.compiled import compiled
from evadebench_configs.fields import MAX_RELEASE_SPEED
from evadebench_configs.flares import TICK
from evadebench_decision import draws
from evadebench_decision.engagement import (
    DECISION_DUE,
    ESCAPED,
    FLYING,
    HIT,
    OVER,
    PICTURE_NEEDED,
    TIMEOUT,
    Doubles,
    Floats,
    Integers,
    Record,
    Records,
)
from evadebench_decision.flares import dynamics, fitted, seeker
from evadebench_decision.flares.dynamics import (
    AIRCRAFT,
    HEADING,
    MISSILE,
    PITCH,
    SPEED,
    STEP,
    THE_AIRCRAFT,
    VELOCITY,
    Triple,
    along,
    dot,
    minus,
    triple,
)
from evadebench_decision.flares.state import (
    BURN_TIME,
    BURN_TIMES,
    FITTED,
    IDEAL,
    IMAGE,
    RELEASE_TICK,
    age_of,
)

STEPS_PER_TICK = round(TICK / STEP)
TICKS_PER_DECISION = 3
ESCAPE_DISTANCE = 50.0  # [m]
LONGEST_QUIET = 60.0  # [s]; the time since the last release starts and stops here


@compiled
def _relative_motion(state: Doubles) -> tuple[Triple, Triple]:
    missile_velocity = along(state[SPEED], state[HEADING], state[PITCH])
    return (
        minus(triple(state, AIRCRAFT), triple(state, MISSILE)),
        minus(triple(state, VELOCITY), missile_velocity),
    )


@compiled
def observe(run: Record, flares: Doubles, observation: Floats) -> None:
    """Write what the aircraft could know."""
    offset, velocity = _relative_motion(run.state)
    observation[0] = math.sqrt(dot(offset, offset))
    observation[1], observation[2] = dynamics.angles(offset)
    observation[3], observation[4], observation[5] = dynamics.sight_rates(offset, velocity)
    observation[6] = run.capacity - run.released
    quiet = age_of(flares[run.released - 1], run.tick) if run.released else LONGEST_QUIET
    observation[7] = min(quiet, LONGEST_QUIET)


@compiled
def _place(run: Record, nominal: Doubles, dispersion: float, spread: Doubles) -> None:
    """`nominal` is position, speed, heading and turn rate, then position, speed, heading, pitch."""
    values = nominal.copy()
    if len(spread):
        drawn = [
            draws.uniform(run.seed, draws.START, 100 + row, spread[row, 0], spread[row, 1])
            for row in range(len(spread))
        ]
        distance, elevation, azimuth, aspect, speed, turn_rate, missile_speed, yaw, pitch = drawn
        values[3], values[4], values[5] = speed, azimuth + aspect, turn_rate
        values[6], values[7], values[8] = minus(
            triple(values, 0), along(distance, azimuth, elevation)
        )
        values[9], values[10], values[11] = missile_speed, azimuth + yaw, elevation + pitch
    for index in (0, 1, 2, 3, 6, 7, 8, 9):
        values[index] *= 1 + draws.uniform(run.seed, draws.START, index, -dispersion, dispersion)
    state = run.state
    state[AIRCRAFT : AIRCRAFT + 3], state[MISSILE : MISSILE + 3] = values[:3], values[6:9]
    state[VELOCITY], state[VELOCITY + 1], state[VELOCITY + 2] = along(values[3], values[4], 0.0)
    state[dynamics.MASS], run.turn_rate = dynamics.AIRCRAFT_MASS, values[5]
    state[SPEED], state[HEADING], state[PITCH] = triple(values, 9)


@compiled
def start(
    runs: Records,
    flares: Doubles,
    observations: Floats,
    which: Integers,
    seeds: Integers,
    geometry: tuple[Doubles, float, Doubles],
) -> None:
    """Begin some runs of a batch afresh."""
    for position, index in enumerate(which):
        run = runs[index]
        run.seed = seeds[position]
        _place(run, *geometry)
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


@compiled
def _act(run: Record, flares: Doubles, action: Doubles) -> None:
    if action[3] > 0:
        most = MAX_RELEASE_SPEED
        x, y, z = np.clip(action[:3], -1.0, 1.0)
        release(run, flares, (most * x, most * y, most * z))


@compiled
def _fly_tick(run: Record, flares: Doubles) -> None:
    seeker.choose(run)
    state, flare = run.state, flares[max(run.chased, 0)]
    age = age_of(flare, run.tick)
    before = minus(triple(state, AIRCRAFT), triple(state, MISSILE))
    for step in range(STEPS_PER_TICK):
        dynamics.runge_kutta(
            state, run.scratch, run.turn_rate, run.chased, flare, age + step * STEP
        )
        after, velocity = _relative_motion(state)
        if dot(after, velocity) < 0:
            run.closing = True
        elif run.closing:
            share, run.miss = dynamics.closest_approach(before, after)
            run.closest_time = run.tick * TICK + (step + share) * STEP
            run.outcome = ESCAPED if run.miss >= ESCAPE_DISTANCE else HIT
            break
        before = after
    run.tick += 1
    if run.outcome == FLYING and run.tick >= run.tick_limit:
        run.outcome = TIMEOUT
    while run.oldest < run.released and age_of(flares[run.oldest], run.tick) > BURN_TIMES[1]:
        run.oldest += 1
    seeker.look(run, flares)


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
) -> int:
    """Apply an action, then fly one run to a tick or a reason to stop, and return the reasons.

    `recognition` is the image loop's answer for the present tick, or negative if there is none.
    """
    run, own = runs[index], flares[index]
    _act(run, own, action)
    if recognition >= 0:
        run.recognition = recognition
    reasons = 0
    while run.tick < until and not reasons:
        if run.seeker == IDEAL:
            run.recognition = 1.0
        elif run.seeker == FITTED and (seeker.must_draw(run) or run.tick + 1 == until):
            run.recognition = fitted.estimate(run, own, weights)
        _fly_tick(run, own)
        if run.outcome != FLYING:
            reasons = OVER
        else:
            reasons = DECISION_DUE * (run.tick % TICKS_PER_DECISION == 0)
            reasons |= PICTURE_NEEDED * (run.seeker == IMAGE and seeker.must_draw(run))
    observe(run, own, observations[index])
    return reasons


@compiled
def step(
    runs: Records, flares: Doubles, observations: Floats, weights: Doubles, actions: Doubles
) -> None:
    """Fly every run that is not over to its next decision, without pictures."""
    for index in range(len(runs)):
        if runs[index].outcome == FLYING:
            never = runs[index].tick_limit + 1
            fly(runs, flares, observations, weights, index, actions[index], never, -1.0)


@compiled
def release_in_first(runs: Records, flares: Doubles, velocity: Triple) -> None:
    """Drop a scripted flare."""
    release(runs[0], flares[0], velocity)
