"""Latency and delay for a `TickedSimulation`, kept apart from the records that its author sees."""

import numpy as np

from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_decision import timing
from evadebench_decision.registry import engagement_of
from evadebench_decision.simulation import Doubles, Flags, Integers, Records

MOST_ROUNDING = 0.005  # [s] by which a latency may be rounded up


def refuse_coarse_latency(scenario: Scenario, simulation: str) -> None:
    """Refuse a `scenario` whose latency a `simulation` of whole ticks would round too far."""
    low, high = scenario.latency_bounds
    rounding = scenario.tick
    if low == high and not scenario.measures_latency:
        rounding = scenario.ticks_in(high) * scenario.tick - high
    if round(rounding, 9) > MOST_ROUNDING:
        raise InputError(
            f'"decision_latency" must be a whole number of ticks of {scenario.tick:g} s, since '
            f"{simulation} has `advance`. With `advance_by`, it could fly any latency."
        )


class TickedTiming:
    """The timing of `size` runs of a `scenario`. Each `which` holds indices of some of them."""

    def __init__(self, scenario: Scenario, size: int) -> None:
        engagement = engagement_of(scenario)
        fields = [("seed", "i8"), ("tick", "i8"), *timing.timing_fields(len(engagement.actions))]
        self.records: Records = np.zeros(size, fields)
        timing.set_timing(self.records, scenario)
        self._histories = timing.new_histories(scenario, size, len(engagement.observations))

    def start(self, which: Integers, seeds: Integers) -> None:
        """Begin some runs afresh, from their `seeds`."""
        self.records["seed"][which] = seeds
        self.records["tick"][which] = 0
        timing.restart_each(self.records, which)

    def send(self, which: Integers, actions: Doubles) -> Flags:
        """Send a row of `actions` for each run, and return which are to be applied at once."""
        return timing.send_each(self.records, which, actions)

    def begin_tick(self, which: Integers) -> Doubles:
        """Count a tick, and return the share of it after which each run's action lands."""
        shares = timing.ticks_to_each_landing(self.records, which)
        self.records["tick"][which] += 1
        return shares

    def land(self, which: Integers) -> Doubles:
        """Return the actions that were on their way."""
        self.records["lands"][which] = timing.NEVER
        return np.asarray(self.records["sent"][which])

    def reach_decision(self, which: Integers) -> Flags:
        """Return which runs decide, at the end of a tick."""
        return timing.reach_each_decision(self.records, which)

    def delay(self, which: Integers, rows: Doubles) -> Doubles:
        """Note the `rows` that the runs would observe now, and return what they do observe."""
        return timing.delay_each(self.records, self._histories, which, rows)
