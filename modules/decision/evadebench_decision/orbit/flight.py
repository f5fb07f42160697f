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
from evadebench_decision import draws
from evadebench_decision.orbit.dynamics import Motion, propagate, zero_effort_miss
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
        ("motion", "f8", (3, 3)),  # by player
        ("commands", "f8", 3),  # [m/s2]
        ("misses", "f8", 2),  # The interceptor's zero-effort misses of target and defender.
        ("limits", "f8", 3),  # [m/s2]
        ("lags", "f8", 3),
        ("noise", "f8", 3),
        ("step", "f8"),
        ("pass_time", "f8"),  # When the interceptor passes the defender.
        ("lead", "f8"),  # Its zero-effort miss of the target then.
        ("switch_distance", "f8"),
        ("evasion_weight", "f8"),
        ("phase", "f8"),
        ("law", "i8"),
        ("period", "i8"),  # [ticks] of a decision
        ("seed", "i8"),
        ("tick", "i8"),
        ("outcome", "i8"),
        ("tie_is_hit", "?"),
        ("passed", "?"),
        ("killed", "?"),
    ],
    align=True,
)
_ROUNDING = 1e-9  # [s]


@compiled
def _motion(run: Record, player: int) -> Motion:
    return run.motion[player, 0], run.motion[player, 1], run.motion[player, 2]


@compiled
def _miss(run: Record, player: int, time_to_go: float) -> float:
    own, other = _motion(run, INTERCEPTOR), _motion(run, player)
    return zero_effort_miss(own, run.lags[INTERCEPTOR], other, run.lags[player], time_to_go)


@compiled
def _offset_after(run: Record, player: int, time: float) -> float:
    """Return the interceptor's y less a player's, part of the way through this step."""
    own = propagate(
        _motion(run, INTERCEPTOR), run.commands[INTERCEPTOR], run.lags[INTERCEPTOR], time
    )
    return own[0] - propagate(_motion(run, player), run.commands[player], run.lags[player], time)[0]


@compiled
def along_x(run: Record) -> Motion:
    """Return the three players' x [m]."""
    time = run.tick * run.step
    lead = START_RANGE - run.pass_time * CLOSING_SPEED
    return TARGET_SPEED * time, lead + TARGET_SPEED * time, START_RANGE + INTERCEPTOR_SPEED * time


@compiled
def observe(run: Record, observation: Floats) -> None:
    """Write the paper's 13 observations: limits and lags are masked, and the interceptor noisy."""
    observation[0] = time = run.tick * run.step
    observation[1], observation[2], observation[3] = along_x(run)
    for order in range(3):
        for player in range(3):
            observation[4 + 3 * order + player] = run.motion[player, order]
        if run.noise[order]:
            deviation = run.noise[order] * (CLOSING_SPEED * (END_TIME - time) if order == 0 else 1)
            error = deviation * draws.normal(run.seed, draws.OBSERVATION, 3 * run.tick + order)
            observation[4 + 3 * order + INTERCEPTOR] = run.motion[INTERCEPTOR, order] + error


@compiled
def start(
    runs: Records, observations: Floats, which: Integers, seeds: Integers, intervals: Doubles
) -> None:
    """Begin some runs afresh, drawing from rows of [low, high] as `simulation.Orbit` lists them."""
    for position, index in enumerate(which):
        run = runs[index]
        run.seed = seeds[position]
        lead, defender, interceptor, run.limits[INTERCEPTOR], run.phase = [
            draws.uniform(run.seed, draws.START, row, intervals[row, 0], intervals[row, 1])
            for row in range(5)
        ]
        run.motion[:], run.commands[:] = 0.0, 0.0
        run.motion[DEFENDER, 0], run.motion[INTERCEPTOR, 0] = defender, interceptor
        run.misses[TARGET], run.misses[DEFENDER] = interceptor, interceptor - defender
        run.pass_time = (START_RANGE - lead) / CLOSING_SPEED
        run.tick, run.outcome, run.passed, run.killed = 0, FLYING, False, False
        observe(run, observations[index])


@compiled
def _fly_tick(run: Record) -> None:
    time = run.tick * run.step
    run.commands[INTERCEPTOR] = guide(run, time, run.misses[TARGET], run.misses[DEFENDER])
    # The passes are judged at their own instants, which need not fall on a step.
    if not run.passed and run.pass_time <= time + run.step + _ROUNDING:
        run.passed = True
        run.misses[DEFENDER] = _offset_after(run, DEFENDER, run.pass_time - time)
        run.lead = abs(run.misses[TARGET])
        ahead = CLOSING_SPEED * (END_TIME - run.pass_time)
        from_target = math.hypot(ahead, _offset_after(run, TARGET, run.pass_time - time))
        too_late = run.tie_is_hit and from_target <= HIT_DISTANCE
        if abs(run.misses[DEFENDER]) <= KILL_DISTANCE and not too_late:
            run.outcome = ESCAPED
            run.killed = True
    if not run.killed and time + run.step + _ROUNDING >= END_TIME:
        run.misses[TARGET] = _offset_after(run, TARGET, END_TIME - time)
        run.outcome = HIT if abs(run.misses[TARGET]) <= HIT_DISTANCE else ESCAPED
    for player in range(3):
        moved = propagate(_motion(run, player), run.commands[player], run.lags[player], run.step)
        run.motion[player, 0], run.motion[player, 1], run.motion[player, 2] = moved
    run.tick += 1
    time = run.tick * run.step
    if run.outcome == FLYING:
        run.misses[TARGET] = _miss(run, TARGET, END_TIME - time)
    if not run.passed:
        run.misses[DEFENDER] = _miss(run, DEFENDER, run.pass_time - time)


@compiled
def fly(
    runs: Records, observations: Floats, index: int, action: Doubles, until: int
) -> tuple[bool, bool]:
    """Fly one run to a tick or a reason to stop. Return whether it is over, or due a decision.

    Args:
        runs: The batch's records.
        observations: Its observations, of which the run's is brought up to date.
        index: Of the run, in the batch.
        action: The policy's, to apply first; an empty one leaves the last in force.
        until: The tick at which to stop at the latest.
    """
    run = runs[index]
    for player in range(len(action)):
        run.commands[player] = run.limits[player] * min(max(action[player], -1.0), 1.0)
    is_over = False
    decision_due = False
    while run.tick < until and not (is_over or decision_due):
        _fly_tick(run)
        is_over = run.outcome != FLYING
        decision_due = not is_over and run.tick % run.period == 0
    observe(run, observations[index])
    return is_over, decision_due


@compiled
def step(runs: Records, observations: Floats, actions: Doubles) -> None:
    """Fly every run that is not over to its next decision."""
    for index in range(len(runs)):
        if runs[index].outcome == FLYING:
            fly(runs, observations, index, actions[index], THE_END)
