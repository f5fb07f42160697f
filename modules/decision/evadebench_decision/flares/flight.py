"""The compiled step that the bench, the environments and campaigns all fly."""

import numba
import numpy as np

from evadebench_configs.fields import MAX_RELEASE_SPEED
from evadebench_configs.flares import TICK
from evadebench_configs.support.compiled import compiled, inlined, threaded
from evadebench_decision import draws
from evadebench_decision.flares import dynamics, fitted, lanes, seeker
from evadebench_decision.flares.dynamics import (
    AIRCRAFT,
    MISSILE,
    MISSILE_VELOCITY,
    STEP,
    THE_AIRCRAFT,
    VELOCITY,
)
from evadebench_decision.flares.engagement import FLARES, LONGEST_QUIET
from evadebench_decision.flares.lanes import LANES
from evadebench_decision.flares.placing import place
from evadebench_decision.flares.state import (
    FITTED,
    IDEAL,
    IMAGE,
    LONGEST_BURN,
    SHORTEST_BURN,
    age_of,
)
from evadebench_decision.flares.vectors import Triple, clipped, dot, minus, norm, triple
from evadebench_decision.pursuit import ESCAPED, HIT, TIMEOUT
from evadebench_decision.simulation import FLYING, Doubles, Floats, Integers, Record, Records

STEPS_PER_TICK = round(TICK / STEP)
NO_RECOGNITION = -1.0  # Compiled code takes a number in place of None.
ESCAPE_DISTANCE = 50.0  # [m]
_GATE = FLARES.actions.index("gate")
_WORK_SIZE = lanes.SIZE + fitted.SCRATCH


@inlined
def _relative_motion(run: Record) -> tuple[Triple, Triple]:
    """Return the aircraft's offset [m] and velocity [m/s] from the missile."""
    offset = minus(triple(run.state, AIRCRAFT), triple(run.state, MISSILE))
    velocity = minus(triple(run.state, VELOCITY), triple(run.state, MISSILE_VELOCITY))
    return offset, velocity


@inlined
def observe(run: Record, flares: Records, observation: Floats) -> None:
    """Write into an `observation` what the aircraft could know of its `run` and its `flares`."""
    offset, velocity = _relative_motion(run)
    elevation, azimuth = dynamics.angles(offset)
    range_rate, elevation_rate, azimuth_rate = dynamics.sight_rates(offset, velocity)
    time_since_release = LONGEST_QUIET
    if run.released > 0:
        time_since_release = min(age_of(flares[run.released - 1], run.tick), LONGEST_QUIET)
    observation[0] = norm(offset)
    observation[1] = elevation
    observation[2] = azimuth
    observation[3] = range_rate
    observation[4] = elevation_rate
    observation[5] = azimuth_rate
    observation[6] = run.capacity - run.released
    observation[7] = time_since_release


@compiled
def start(
    runs: Records,
    flares: Records,
    observations: Floats,
    which: Integers,
    seeds: Integers,
    geometries: Records,
) -> None:
    """Begin some runs of a batch afresh.

    Args:
        runs: The batch's RUN records.
        flares: A row of FLARE records for each run.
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
        offset, velocity = _relative_motion(run)
        run.closing = dot(offset, velocity) < 0
        seeker.look(run, flares[index])
        observe(run, flares[index], observations[index])


@compiled
def release(run: Record, flares: Records, velocity: Triple) -> None:
    """Drop a flare, if one is left.

    Args:
        run: A RUN record.
        flares: That run's FLARE records, of which the next is filled in.
        velocity: Relative to the aircraft [m/s]. A faster one is cut to MAX_RELEASE_SPEED.
    """
    if run.released == run.capacity:
        return
    flare = flares[run.released]
    share = min(1.0, MAX_RELEASE_SPEED / max(norm(velocity), 1e-9))
    for axis in range(3):
        flare.position[axis] = run.state[AIRCRAFT + axis]
        flare.velocity[axis] = run.state[VELOCITY + axis] + share * velocity[axis]
    flare.release_tick = run.tick
    flare.burn_time = draws.uniform(run.seed, draws.BURN, run.released, SHORTEST_BURN, LONGEST_BURN)
    run.released += 1


@inlined
def _act(run: Record, flares: Records, action: Doubles) -> None:
    if action[_GATE] > 0:
        north = MAX_RELEASE_SPEED * clipped(action[0], -1.0, 1.0)
        up = MAX_RELEASE_SPEED * clipped(action[1], -1.0, 1.0)
        east = MAX_RELEASE_SPEED * clipped(action[2], -1.0, 1.0)
        release(run, flares, (north, up, east))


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
    runs: Records, flares: Records, weights: Doubles, group: Integers, work: Doubles, shown: bool
) -> None:
    """Fly for one tick the runs whose indices are in `group`, each in a lane of `work`.

    Unless the tick is `shown`, the recognition probability is estimated only where it decides.
    """
    for lane, index in enumerate(group):
        run = runs[index]
        if run.seeker == IDEAL:
            run.recognition = 1.0
        elif run.seeker == FITTED and (shown or seeker.must_draw(run)):
            run.recognition = fitted.estimate(run, flares[index], weights, work[lanes.SIZE :])
        seeker.choose(run)
        lanes.load(work, lane, run, flares[index, max(run.chased, 0)])
    for _ in range(STEPS_PER_TICK):
        lanes.take_step(work, len(group))
    for lane, index in enumerate(group):
        _end_tick(runs[index], flares[index], work, lane)


@compiled
def fly(
    runs: Records,
    flares: Records,
    observations: Floats,
    weights: Doubles,
    index: int,
    action: Doubles,
    until: int,
    recognition: float,
) -> tuple[bool, bool, bool]:
    """Apply an action, then fly one run to a tick or a reason to stop. Return a `Halt`'s fields.

    Args:
        runs: The batch's RUN records.
        flares: A row of FLARE records for each run.
        observations: A row for each run, of which this run's is brought up to date.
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
            decision_due = run.tick % run.period == 0
            needs_picture = run.seeker == IMAGE and seeker.must_draw(run)
    observe(run, flares[index], observations[index])
    return is_over, decision_due, needs_picture


@inlined
def _keep_flying(runs: Records, group: Integers) -> Integers:
    """Move to the front of `group` the indices of the runs that still fly, and return those."""
    count = 0
    for index in group:
        if runs[index].outcome == FLYING:
            group[count] = index
            count += 1
    return group[:count]


@compiled
def step_lanes(
    runs: Records,
    flares: Records,
    observations: Floats,
    weights: Doubles,
    actions: Doubles,
    first: int,
) -> None:
    """Fly up to LANES runs to their next decision, without pictures. Finished ones stay put.

    Args:
        runs: The batch's RUN records.
        flares: A row of FLARE records for each run.
        observations: A row for each run, which is brought up to date.
        weights: The fitted seeker's, if it is in use.
        actions: A row for each run.
        first: The index in the batch at which these runs begin.
    """
    work = np.empty(_WORK_SIZE)
    group = _keep_flying(runs, np.arange(first, min(first + LANES, len(runs))))
    for index in group:
        _act(runs[index], flares[index], actions[index])
    period = runs[first].period
    for tick in range(period):
        _fly_tick(runs, flares, weights, group, work, shown=False)
        for index in group:
            if tick == period - 1 or runs[index].outcome != FLYING:
                observe(runs[index], flares[index], observations[index])
        group = _keep_flying(runs, group)


@threaded
def step_all(
    runs: Records, flares: Records, observations: Floats, weights: Doubles, actions: Doubles
) -> None:
    """Do as `step_lanes` does for a batch of any size, on every core.

    It takes the same `runs`, `flares`, `observations`, `weights` and `actions`.
    """
    groups = (len(runs) + LANES - 1) // LANES
    for group in numba.prange(groups):
        first = np.int64(group) * LANES
        step_lanes(runs, flares, observations, weights, actions, first)  # type: ignore[arg-type]


@compiled
def release_in_first(runs: Records, flares: Records, velocity: Triple) -> None:
    """Drop one of the `flares` of the first of the `runs`, at a `velocity` as `release` takes."""
    release(runs[0], flares[0], velocity)
