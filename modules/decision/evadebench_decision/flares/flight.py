"""The compiled step that the bench, the environments and campaigns all fly."""

import numba
import numpy as np

from evadebench_configs.fields import MAX_RELEASE_SPEED
from evadebench_configs.flares import TICK
from evadebench_configs.support.compiled import compiled, inlined, threaded
from evadebench_decision import draws, timing
from evadebench_decision.flares import fitted, lanes, seeker
from evadebench_decision.flares.dynamics import AIRCRAFT, STEP, THE_AIRCRAFT, VELOCITY
from evadebench_decision.flares.engagement import FLARES
from evadebench_decision.flares.lanes import LANES
from evadebench_decision.flares.observing import observe, relative_motion, remember
from evadebench_decision.flares.placing import place
from evadebench_decision.flares.state import (
    FITTED,
    IDEAL,
    IMAGE,
    LONGEST_BURN,
    SHORTEST_BURN,
    age_of,
)
from evadebench_decision.flares.vectors import Triple, clipped, dot, norm
from evadebench_decision.pursuit import ESCAPED, HIT, TIMEOUT
from evadebench_decision.simulation import FLYING, Doubles, Floats, Integers, Record, Records

STEPS_PER_TICK = round(TICK / STEP)
NO_RECOGNITION = -1.0  # Compiled code takes a number in place of None.
ESCAPE_DISTANCE = 50.0  # [m]
_GATE = FLARES.actions.index("gate")
_WORK_SIZE = lanes.SIZE + fitted.SCRATCH


@compiled
def start(
    runs: Records,
    flares: Records,
    histories: Doubles,
    observations: Floats,
    which: Integers,
    seeds: Integers,
    geometries: Records,
) -> None:
    """Begin some runs of a batch afresh.

    Args:
        runs: The batch's RUN records.
        flares: A row of FLARE records for each run.
        histories: Each run's, for delayed observations.
        observations: A row for each run, which is brought up to date.
        which: The indices of the runs to begin.
        seeds: The seed of each of those.
        geometries: What `placing.geometry_of` gives for the scenario.
    """
    for position, index in enumerate(which):
        run = runs[index]
        run.seed = seeds[position]
        place(run, geometries[0])
        run.tick = 0
        run.released = 0
        run.oldest = 0
        run.outcome = FLYING
        run.chased = THE_AIRCRAFT
        run.drawn = 0.0
        run.recognition = 0.0
        timing.restart(run)
        remember(run, histories[index])
        offset, velocity = relative_motion(run)
        run.closing = dot(offset, velocity) < 0
        seeker.look(run, flares[index])
        observe(run, flares[index], histories[index], observations[index])


@compiled
def release(run: Record, flares: Records, velocity: Triple, steps: int) -> None:
    """Drop a flare, if one is left.

    Args:
        run: A RUN record.
        flares: That run's FLARE records, of which the next is filled in.
        velocity: Relative to the aircraft [m/s]. A faster one is cut to MAX_RELEASE_SPEED.
        steps: How far into its tick the run's state is, in steps of the physics.
    """
    if run.released == run.capacity:
        return
    flare = flares[run.released]
    share = min(1.0, MAX_RELEASE_SPEED / max(norm(velocity), 1e-9))
    for axis in range(3):
        flare.position[axis] = run.state[AIRCRAFT + axis]
        flare.velocity[axis] = run.state[VELOCITY + axis] + share * velocity[axis]
    flare.release_tick = run.tick + steps // STEPS_PER_TICK
    flare.release_step = steps % STEPS_PER_TICK
    flare.burn_time = draws.uniform(run.seed, draws.BURN, run.released, SHORTEST_BURN, LONGEST_BURN)
    run.released += 1


@inlined
def _act(run: Record, flares: Records, action: Doubles, steps: int) -> None:
    if action[_GATE] > 0:
        north = MAX_RELEASE_SPEED * clipped(action[0], -1.0, 1.0)
        up = MAX_RELEASE_SPEED * clipped(action[1], -1.0, 1.0)
        east = MAX_RELEASE_SPEED * clipped(action[2], -1.0, 1.0)
        release(run, flares, (north, up, east), steps)


@inlined
def _decide(run: Record, flares: Records, action: Doubles) -> None:
    if timing.send(run, action):
        _act(run, flares, action, 0)


@compiled
def _land(runs: Records, flares: Records, group: Integers, work: Doubles, steps: int) -> None:
    """Apply each action whose latency is over, so many steps into the tick."""
    for lane, index in enumerate(group):
        run = runs[index]
        is_due = timing.ticks_to_landing(run) <= steps / STEPS_PER_TICK
        if is_due and not lanes.has_passed(work, lane):
            lanes.unload(work, lane, run)
            _act(run, flares[index], run.sent, steps)
            run.lands = timing.NEVER


@inlined
def _end_tick(run: Record, flares: Records, work: Doubles, lane: int) -> None:
    """Take a run out of its lane, judge it, and let the camera look."""
    lanes.unload(work, lane, run)
    if lanes.has_passed(work, lane):
        into_tick, miss = lanes.passage(work, lane)
        run.miss = miss
        run.closest_time = run.tick * TICK + into_tick
        run.outcome = ESCAPED if miss >= ESCAPE_DISTANCE else HIT
    run.tick += 1
    if run.outcome == FLYING and run.tick >= run.tick_limit:
        run.outcome = TIMEOUT
    while run.oldest < run.released:
        oldest = flares[run.oldest]
        if age_of(oldest, run.tick) <= oldest.burn_time:
            break
        run.oldest += 1
    seeker.look(run, flares)


@compiled
def _fly_tick(
    runs: Records,
    flares: Records,
    histories: Doubles,
    weights: Doubles,
    group: Integers,
    work: Doubles,
    shown: bool,
) -> None:
    """Fly for one tick the runs whose indices are in `group`, each in a lane of `work`.

    Unless the tick is `shown`, the recognition probability is estimated only where it decides.
    """
    has_landing = False
    for lane, index in enumerate(group):
        run = runs[index]
        if timing.ticks_to_landing(run) <= 1:
            has_landing = True
        if run.seeker == IDEAL:
            run.recognition = 1.0
        elif run.seeker == FITTED and (shown or seeker.must_draw(run)):
            run.recognition = fitted.estimate(run, flares[index], weights, work[lanes.SIZE :])
        seeker.choose(run)
        lanes.load(work, lane, run, flares[index, max(run.chased, 0)])
    for steps in range(1, STEPS_PER_TICK + 1):
        lanes.take_step(work, len(group))
        if has_landing:
            _land(runs, flares, group, work, steps)
    for lane, index in enumerate(group):
        _end_tick(runs[index], flares[index], work, lane)
        if runs[index].delay > 0:
            remember(runs[index], histories[index])


@compiled
def fly(
    runs: Records,
    flares: Records,
    histories: Doubles,
    observations: Floats,
    weights: Doubles,
    index: int,
    action: Doubles,
    until: int,
    recognition: float,
) -> tuple[bool, bool, bool]:
    """Send an action, then fly one run to a tick or a reason to stop. Return a `Halt`'s fields.

    Args:
        runs: The batch's RUN records.
        flares: A row of FLARE records for each run.
        histories: Each run's, for delayed observations.
        observations: A row for each run, of which this run's is brought up to date.
        weights: The fitted seeker's, if it is in use.
        index: Of the run, in the batch.
        action: The policy's; an empty one if it has not decided.
        until: The tick at which to stop at the latest.
        recognition: The image loop's answer for the present tick, or NO_RECOGNITION.
    """
    run = runs[index]
    alone = np.full(1, index)
    work = np.empty(_WORK_SIZE)
    if len(action) > 0:
        _decide(run, flares[index], action)
    if recognition != NO_RECOGNITION:
        run.recognition = recognition
    is_over = False
    decision_due = False
    needs_picture = False
    while run.tick < until and not (is_over or decision_due or needs_picture):
        _fly_tick(runs, flares, histories, weights, alone, work, shown=run.tick + 1 == until)
        is_over = run.outcome != FLYING
        if not is_over:
            decision_due = timing.reach_decision(run)
            needs_picture = run.seeker == IMAGE and seeker.must_draw(run)
    observe(run, flares[index], histories[index], observations[index])
    return is_over, decision_due, needs_picture


@compiled
def step_lanes(
    runs: Records,
    flares: Records,
    histories: Doubles,
    observations: Floats,
    weights: Doubles,
    actions: Doubles,
    first: int,
) -> None:
    """Fly up to LANES runs to their next decision, without pictures. Finished ones stay put.

    Args:
        runs: The batch's RUN records.
        flares: A row of FLARE records for each run.
        histories: Each run's, for delayed observations.
        observations: A row for each run, which is brought up to date.
        weights: The fitted seeker's, if it is in use.
        actions: A row for each run.
        first: The index in the batch at which these runs begin.
    """
    work = np.zeros(_WORK_SIZE)
    group = np.empty(LANES, np.int64)  # Its first `count` are the runs that have yet to get there.
    count = 0
    for index in range(first, min(first + LANES, len(runs))):
        if runs[index].outcome == FLYING:
            _decide(runs[index], flares[index], actions[index])
            group[count] = index
            count += 1
    while count > 0:
        flown = group[:count]
        _fly_tick(runs, flares, histories, weights, flown, work, shown=False)
        count = 0
        for index in flown:
            run = runs[index]
            if run.outcome != FLYING or timing.reach_decision(run):
                observe(run, flares[index], histories[index], observations[index])
            else:
                group[count] = index
                count += 1


@threaded
def step_all(
    runs: Records,
    flares: Records,
    histories: Doubles,
    observations: Floats,
    weights: Doubles,
    actions: Doubles,
) -> None:
    """Do as `step_lanes` does for a batch of any size, on every core.

    It takes the same `runs`, `flares`, `histories`, `observations`, `weights` and `actions`.
    """
    groups = (len(runs) + LANES - 1) // LANES
    for group in numba.prange(groups):
        first = np.int64(group) * LANES
        step_lanes(runs, flares, histories, observations, weights, actions, first)  # type: ignore[arg-type]


@compiled
def release_in_first(runs: Records, flares: Records, velocity: Triple) -> None:
    """Drop one of the `flares` of the first of the `runs`, at a `velocity` as `release` takes."""
    release(runs[0], flares[0], velocity, 0)
