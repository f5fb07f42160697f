"""The spacecraft game as the learned policy meets it: filtered, and at a longer period."""

import numpy as np

from evadebench_configs.orbit import OrbitScenario
from evadebench_configs.support.compiled import compiled
from evadebench_decision.orbit import flight, tracking
from evadebench_decision.orbit.observations import TIME_INDEX
from evadebench_decision.orbit.simulation import Orbit
from evadebench_decision.simulation import FLYING, Doubles, Floats, Integers, Policy, Records
from evadebench_proto.module import THE_END

HOLD = 0.1  # [s] between the decisions of a network that is fed the track


def ticks_held(scenario: OrbitScenario) -> int:
    """Return for how many ticks of a `scenario` the network's action holds: whole decisions."""
    decisions = max(round(HOLD / scenario.decision_period), 1)
    return decisions * scenario.ticks_in(scenario.decision_period)


class Tracked:
    """Filters every observation, and every 0.1 s asks a network what to do about the track."""

    def __init__(self, scenario: OrbitScenario, network: Policy) -> None:
        """Put a filter for a `scenario` before a `network`, which takes tracks."""
        self._network = network
        self._filter = tracking.new_filter(scenario)
        self._track = np.empty(len(tracking.TRACK_NAMES), np.float32)
        self._held = ticks_held(scenario)
        self._step = scenario.step
        self._next_tick = 0  # at which to ask, by the clock, since decisions can be missed

    def __call__(self, observation: Floats) -> Doubles:
        tracking.update(self._filter, observation, True, self._track)
        tick = round(observation.item(TIME_INDEX) / self._step)
        if tick >= self._next_tick:
            self._action = np.asarray(self._network(self._track), np.float64)
            self._next_tick = tick + self._held
        return self._action


@compiled
def _fly_tracked(
    runs: Records,
    histories: Doubles,
    observations: Floats,
    filters: Records,
    tracks: Floats,
    actions: Doubles,
    held: int,
) -> None:
    """Hold each run's action for so many ticks, and filter the observation of each decision."""
    for index in range(len(runs)):
        run = runs[index]
        end = run.tick + held
        while run.outcome == FLYING and run.tick < end:
            flight.fly(runs, histories, observations, index, actions[index], THE_END)
            tracking.update(filters[index], observations[index], True, tracks[index])


class TrackedOrbit(Orbit):
    """Runs as `Tracked` shows them to a network, for training it."""

    def __init__(self, scenario: OrbitScenario, size: int = 1) -> None:
        """Make room for a batch of `size` runs of a `scenario`, each with its own filter."""
        super().__init__(scenario, size)
        self._held = ticks_held(scenario)
        self._fresh = tracking.new_filter(scenario)
        self._filters = np.tile(self._fresh, (size, 1))
        self._tracks = np.empty((size, len(tracking.TRACK_NAMES)), np.float32)

    @property
    def shown(self) -> Floats:
        return self._tracks

    def start(self, which: Integers, seeds: Integers) -> None:
        super().start(which, seeds)
        self._filters[which] = self._fresh
        for index in which:
            tracking.update(
                self._filters[index], self.observations[index], True, self._tracks[index]
            )

    def step(self, actions: Doubles) -> None:
        _fly_tracked(*self.arrays, self._filters, self._tracks, actions, self._held)
