"""Time that counts: an action on its way, the decisions that it costs, and old observations.

Every simulation keeps these fields for each run, and these functions are their only rules. An
action *lands* when it takes effect.
"""

import math

import numpy as np

from evadebench_configs.scenario import Scenario
from evadebench_configs.support.compiled import compiled, inlined
from evadebench_decision import draws
from evadebench_decision.simulation import Doubles, Flags, Integers, Record, Records

NEVER = math.inf  # when an action lands, if none is on its way
_TICK_DIGITS = 6  # So that 0.15 s is 3 ticks of 0.05 s, and not a hair more.


def timing_fields(action_size: int) -> list[tuple[object, ...]]:
    """Return the fields that these functions need, beside `seed` and `tick`."""
    return [
        ("tick_length", "f8"),  # [s]
        ("period", "i8"),  # [ticks] of a decision
        ("latency_bounds", "f8", 2),  # [s] between which each decision's latency is drawn
        ("latency", "f8"),  # [s] of the last decision
        ("sent", "f8", (action_size,)),  # its action
        ("lands", "f8"),  # [ticks] since the start at which that lands, or NEVER
        ("missed", "i8"),  # decisions that fell due while an action was on its way
        ("delay", "f8"),  # [ticks] by which an observation is old
    ]


def set_timing(runs: Records, scenario: Scenario) -> None:
    """Write into some `runs` what a `scenario` says of time."""
    runs["tick_length"] = scenario.tick
    runs["period"] = scenario.ticks_in(scenario.seconds_per_decision)
    runs["latency_bounds"] = scenario.latency_bounds
    runs["lands"] = NEVER
    runs["delay"] = round(scenario.observation_delay / scenario.tick, _TICK_DIGITS)


def new_histories(scenario: Scenario, size: int, width: int) -> Doubles:
    """Return for each of `size` runs of a `scenario` a ring of its last ticks' `width` numbers."""
    return np.zeros((size, scenario.ticks_in(scenario.observation_delay) + 1, width))


@inlined
def restart(run: Record) -> None:
    """Make a `run` forget its last one's decisions."""
    run.lands = NEVER
    run.missed = 0


@inlined
def send(run: Record, action: Doubles) -> bool:
    """Send an `action` that a `run` decides on now. Return True if it is to be applied at once."""
    low = run.latency_bounds[0]
    high = run.latency_bounds[1]
    if high == 0:
        run.latency = 0.0
        return True
    run.latency = draws.uniform(run.seed, draws.LATENCY, run.tick, low, high)
    ticks = round(run.latency / run.tick_length, _TICK_DIGITS)
    if ticks == 0:
        return True
    for index in range(len(action)):
        run.sent[index] = action[index]
    run.lands = run.tick + ticks
    return False


@inlined
def ticks_to_landing(run: Record) -> float:
    """Return how far off a `run`'s action is. Up to 1, it lands in the tick that begins now."""
    if run.lands == NEVER:
        return NEVER
    return float(round(run.lands - run.tick, _TICK_DIGITS))


@inlined
def reach_decision(run: Record) -> bool:
    """Return whether a `run` that has just flown a tick decides now. Count one that it misses."""
    if run.tick % run.period != 0:
        return False
    if run.lands == NEVER:
        return True
    run.missed += 1
    return False


@inlined
def newest(history: Doubles, run: Record) -> Doubles:
    """Return the row of a `history` in which to note a `run`'s present tick."""
    return history[run.tick % len(history)]  # type: ignore[no-any-return]


@inlined
def delayed_tick(run: Record) -> float:
    """Return the moment [ticks] that a `run` now observes: until its delay is over, the start."""
    return float(max(run.tick - run.delay, 0.0))


@inlined
def recall(history: Doubles, run: Record, column: int) -> float:
    """Return a `column` of a `history` as a `run` now observes it, interpolated between ticks."""
    moment = delayed_tick(run)
    earlier = history[math.floor(moment) % len(history), column]
    later = history[math.ceil(moment) % len(history), column]
    return float(earlier + (moment - math.floor(moment)) * (later - earlier))


# The same rules for some runs of a batch, which `which` indexes, as Python calls them.


@compiled
def restart_each(runs: Records, which: Integers) -> None:
    """Do as `restart` does, for `which` of the `runs`."""
    for index in which:
        restart(runs[index])


@compiled
def send_each(runs: Records, which: Integers, actions: Doubles) -> Flags:
    """Do as `send` does, for `which` of the `runs` and a row of `actions` for each."""
    is_prompt = np.empty(len(which), np.bool_)
    for row, index in enumerate(which):
        is_prompt[row] = send(runs[index], actions[row])
    return is_prompt


@compiled
def ticks_to_each_landing(runs: Records, which: Integers) -> Doubles:
    """Do as `ticks_to_landing` does, for `which` of the `runs`."""
    return np.array([ticks_to_landing(runs[index]) for index in which])


@compiled
def reach_each_decision(runs: Records, which: Integers) -> Flags:
    """Do as `reach_decision` does, for `which` of the `runs`."""
    return np.array([reach_decision(runs[index]) for index in which])


@compiled
def delay_each(runs: Records, histories: Doubles, which: Integers, rows: Doubles) -> Doubles:
    """Note in their `histories` the present `rows` of `which` of the `runs`. Return the old."""
    old = np.empty_like(rows)
    for row, index in enumerate(which):
        newest(histories[index], runs[index])[:] = rows[row]
        for column in range(rows.shape[1]):
            old[row, column] = recall(histories[index], runs[index], column)
    return old
