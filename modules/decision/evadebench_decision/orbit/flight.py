"""The compiled step that the bench, the environments and campaigns all fly."""

import math

import numpy as np

from evadebench_configs.orbit import (
    CLOSING_SPEED,
    END_TIME,
    INTERCEPTOR_SPEED,
    START_RANGE,
    TARGET_SPEED,
)
from evadebench_configs.support.compiled import compiled
from evadebench_decision import draws, timing
from evadebench_decision.orbit.dynamics import POSITION, Motion, propagate, zero_effort_miss
from evadebench_decision.orbit.observations import TIME_INDEX, motion_index, x_index
from evadebench_decision.orbit.opponents import guide
from evadebench_decision.orbit.players import (
    DEFENDER,
    HIT_DISTANCE,
    INTERCEPTOR,
    KILL_DISTANCE,
    TARGET,
)
from evadebench_decision.pursuit import ESCAPED, HIT
from evadebench_decision.simulation import FLYING, Doubles, Floats, Integers, Record, Records
from evadebench_proto.module import THE_END

RUN = np.dtype(
    [
        ("motion", "f8", (3, 3)),  # a row for each player
        ("commands", "f8", 3),  # [m/s2] by player
        ("misses", "f8", 2),  # [m] the interceptor's zero-effort misses of target and defender
        ("limits", "f8", 3),  # [m/s2] by player
        ("lags", "f8", 3),  # [s] by player
        ("noise", "f8", 3),  # deviations of the interceptor's observed motion [rad, m/s, m/s2]
        ("step", "f8"),  # [s] of a tick
        ("pass_time", "f8"),  # [s] at which the interceptor passes the defender
        ("lead", "f8"),  # [m] its zero-effort miss of the target then
        ("switch_distance", "f8"),  # [m] of miss, within which it evades the defender
        ("evasion_weight", "f8"),  # [s3] LQOGL's
        ("phase", "f8"),  # of the square wave, from 0 to 1
        ("law", "i8"),  # an index of `opponents.LAWS`
        ("seed", "i8"),
        ("tick", "i8"),
        ("outcome", "i8"),
        *timing.timing_fields(action_size=2),
        ("tie_is_hit", "?"),  # A kill within HIT_DISTANCE of the target does not save it.
        ("passed", "?"),  # The interceptor has passed the defender.
        ("killed", "?"),  # The defender has destroyed it.
    ],
    align=True,
)

# What each run draws at its start: a low and a high for each.
INTERVALS = np.dtype(
    [
        ("defender_distance", "f8", 2),  # [m] ahead of the target
        ("defender_offset", "f8", 2),  # [m] along y
        ("interceptor_offset", "f8", 2),  # [m] along y
        ("interceptor_limit", "f8", 2),  # [m/s2]
    ]
)
_ROUNDING = 1e-9  # [s]


@compiled
def _motion(run: Record, player: int) -> Motion:
    return run.motion[player, 0], run.motion[player, 1], run.motion[player, 2]


@compiled
def _command(run: Record, player: int, action: Doubles) -> float:
    """Return the acceleration [m/s2] that an action asks of the target or the defender."""
    return float(run.limits[player] * min(max(action[player], -1.0), 1.0))


@compiled
def _act(run: Record, action: Doubles) -> None:
    for player in (TARGET, DEFENDER):
        run.commands[player] = _command(run, player, action)


@compiled
def _motion_after(run: Record, player: int, time: float) -> Motion:
    """Return a player's motion some time [s] into this tick, in which an action may land."""
    motion = _motion(run, player)
    lag = run.lags[player]
    landing = timing.ticks_to_landing(run) * run.step  # [s] into the tick
    if player == INTERCEPTOR or time <= landing:
        return propagate(motion, run.commands[player], lag, time)
    motion = propagate(motion, run.commands[player], lag, landing)
    return propagate(motion, _command(run, player, run.sent), lag, time - landing)


@compiled
def _offset_after(run: Record, player: int, time: float) -> float:
    """Return the interceptor's y less a player's [m], some time [s] into this tick."""
    interceptor = _motion_after(run, INTERCEPTOR, time)
    other = _motion_after(run, player, time)
    return interceptor[POSITION] - other[POSITION]


@compiled
def _miss(run: Record, player: int, time_to_go: float) -> float:
    interceptor = _motion(run, INTERCEPTOR)
    other = _motion(run, player)
    return zero_effort_miss(interceptor, run.lags[INTERCEPTOR], other, run.lags[player], time_to_go)


@compiled
def along_x(run: Record) -> tuple[float, float, float]:
    """Return the x [m] of target, defender and interceptor in a `run`."""
    time = run.tick * run.step
    target = TARGET_SPEED * time
    defender_distance = START_RANGE - run.pass_time * CLOSING_SPEED
    return target, defender_distance + target, START_RANGE + INTERCEPTOR_SPEED * time


@compiled
def observe(run: Record, history: Doubles, observation: Floats) -> None:
    """Write the paper's `observation` of a `run`, which has no limits or lags.

    The interceptor is seen through noise, and as it was in its `history` if there is a delay.
    """
    observation[TIME_INDEX] = run.tick * run.step
    xs = along_x(run)
    for player in (TARGET, DEFENDER):
        observation[x_index(player)] = xs[player]
        for order in range(3):
            observation[motion_index(player, order)] = run.motion[player, order]
    time = timing.delayed_tick(run) * run.step
    observation[x_index(INTERCEPTOR)] = START_RANGE + INTERCEPTOR_SPEED * time
    for order in range(3):
        seen = run.motion[INTERCEPTOR, order]
        if run.delay > 0:
            seen = timing.recall(history, run, order)
        deviation = run.noise[order]
        if deviation > 0:
            if order == POSITION:  # Its noise is an angle, so it shrinks with the range.
                deviation *= CLOSING_SPEED * (END_TIME - time)
            seen += deviation * draws.normal(run.seed, draws.OBSERVATION, 3 * run.tick + order)
        observation[motion_index(INTERCEPTOR, order)] = seen


@compiled
def _remember(run: Record, history: Doubles) -> None:
    row = timing.newest(history, run)
    for order in range(3):
        row[order] = run.motion[INTERCEPTOR, order]


@compiled
def _drawn(seed: int, index: int, bounds: Doubles) -> float:
    return draws.uniform(seed, draws.START, index, bounds[0], bounds[1])


@compiled
def _place(run: Record, intervals: Record) -> None:
    """Draw the start of a run that has its seed. The draws' indices are part of every digest."""
    defender_distance = _drawn(run.seed, 0, intervals.defender_distance)
    defender_y = _drawn(run.seed, 1, intervals.defender_offset)
    interceptor_y = _drawn(run.seed, 2, intervals.interceptor_offset)
    run.limits[INTERCEPTOR] = _drawn(run.seed, 3, intervals.interceptor_limit)
    run.phase = draws.uniform(run.seed, draws.START, 4, 0.0, 1.0)
    run.motion[:] = 0.0
    run.motion[DEFENDER, POSITION] = defender_y
    run.motion[INTERCEPTOR, POSITION] = interceptor_y
    run.misses[TARGET] = interceptor_y
    run.misses[DEFENDER] = interceptor_y - defender_y
    run.pass_time = (START_RANGE - defender_distance) / CLOSING_SPEED


@compiled
def start(
    runs: Records,
    histories: Doubles,
    observations: Floats,
    which: Integers,
    seeds: Integers,
    intervals: Records,
) -> None:
    """Begin some runs of a batch afresh.

    Args:
        runs: The batch's RUN records.
        histories: Each run's, for delayed observations.
        observations: A row for each run, which is brought up to date.
        which: The indices of the runs to begin.
        seeds: The seed of each of those.
        intervals: An array of one INTERVALS record.
    """
    for position, index in enumerate(which):
        run = runs[index]
        run.seed = seeds[position]
        _place(run, intervals[0])
        run.commands[:] = 0.0
        run.tick = 0
        run.outcome = FLYING
        run.passed = False
        run.killed = False
        timing.restart(run)
        _remember(run, histories[index])
        observe(run, histories[index], observations[index])


@compiled
def _pass_defender(run: Record, into_tick: float) -> None:
    """Judge whether the defender destroys the interceptor, some time [s] into this tick."""
    run.passed = True
    run.misses[DEFENDER] = _offset_after(run, DEFENDER, into_tick)
    run.lead = abs(run.misses[TARGET])
    ahead = CLOSING_SPEED * (END_TIME - run.pass_time)
    from_target = math.hypot(ahead, _offset_after(run, TARGET, into_tick))
    too_late = run.tie_is_hit and from_target <= HIT_DISTANCE
    if abs(run.misses[DEFENDER]) <= KILL_DISTANCE and not too_late:
        run.outcome = ESCAPED
        run.killed = True


@compiled
def _pass_target(run: Record, into_tick: float) -> None:
    """Judge whether the interceptor hits the target, some time [s] into this tick."""
    run.misses[TARGET] = _offset_after(run, TARGET, into_tick)
    run.outcome = HIT if abs(run.misses[TARGET]) <= HIT_DISTANCE else ESCAPED


@compiled
def _fly_tick(run: Record) -> None:
    time = run.tick * run.step
    run.commands[INTERCEPTOR] = guide(run, time)
    # The passes are judged at their own instants, which need not fall on a step.
    end_of_tick = time + run.step + _ROUNDING
    if not run.passed and end_of_tick >= run.pass_time:
        _pass_defender(run, run.pass_time - time)
    if not run.killed and end_of_tick >= END_TIME:
        _pass_target(run, END_TIME - time)
    for player in range(3):
        moved = _motion_after(run, player, run.step)
        for order in range(3):
            run.motion[player, order] = moved[order]
    if timing.ticks_to_landing(run) <= 1:
        _act(run, run.sent)
        run.lands = timing.NEVER
    run.tick += 1
    time = run.tick * run.step
    if run.outcome == FLYING:
        run.misses[TARGET] = _miss(run, TARGET, END_TIME - time)
    if not run.passed:
        run.misses[DEFENDER] = _miss(run, DEFENDER, run.pass_time - time)


@compiled
def fly(
    runs: Records, histories: Doubles, observations: Floats, index: int, action: Doubles, until: int
) -> tuple[bool, bool]:
    """Fly one run to a tick or a reason to stop. Return whether it is over, or due a decision.

    Args:
        runs: The batch's RUN records.
        histories: Each run's, for delayed observations.
        observations: A row for each run, of which this run's is brought up to date.
        index: Of the run, in the batch.
        action: The policy's, to send first; an empty one leaves the last in force.
        until: The tick at which to stop at the latest.
    """
    run = runs[index]
    if len(action) > 0 and timing.send(run, action):
        _act(run, action)
    is_over = False
    decision_due = False
    while run.tick < until and not (is_over or decision_due):
        _fly_tick(run)
        if run.delay > 0:
            _remember(run, histories[index])
        is_over = run.outcome != FLYING
        decision_due = not is_over and timing.reach_decision(run)
    observe(run, histories[index], observations[index])
    return is_over, decision_due


@compiled
def step(runs: Records, histories: Doubles, observations: Floats, actions: Doubles) -> None:
    """Fly every run that is not over to its next decision.

    Args:
        runs: The batch's RUN records.
        histories: Each run's, for delayed observations.
        observations: A row for each run, which is brought up to date.
        actions: A row for each run: the target's and the defender's share of its limit.
    """
    for index in range(len(runs)):
        if runs[index].outcome == FLYING:
            fly(runs, histories, observations, index, actions[index], THE_END)
