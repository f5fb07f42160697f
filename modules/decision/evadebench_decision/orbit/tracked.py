"""The spacecraft game as the learned policy meets it: filtered, and at a longer period."""

import numpy as np

from evadebench_configs.orbit import OrbitScenario
from evadebench_configs.support.compiled import compiled
from evadebench_decision.orbit import flight, tracking
from evadebench_decision.orbit.observations import TIME_INDEX
from evadebench_decision.orbit.simulation import Orbit
from evadebench_decision.simulation import (
    FLYING,
    BatchPolicy,
    Doubles,
    Flags,
    Floats,
    Integers,
    Records,
)
from evadebench_proto.module import THE_END

HOLD = 0.1  # [s] between the decisions of a network that is fed the track


def ticks_held(scenario: OrbitScenario) -> int:
    """Return for how many ticks of a `scenario` the network's action holds: whole decisions."""
    decisions = max(round(HOLD / scenario.decision_period), 1)
    return decisions * scenario.ticks_in(scenario.decision_period)


@compiled
def _track_each(
    filters: Records,
    observations: Floats,
    flying: Flags,
    tracks: Floats,
    next_ticks: Doubles,
    is_due: Flags,
    step: float,
    held: int,
) -> bool:
    """Filter each run's observation, and mark those that are due an action. Return if any is."""
    is_due[:] = False
    for run in range(len(filters)):
        if not flying[run]:
            continue
        tracking.update(filters[run], observations[run], True, tracks[run])
        tick = np.rint(np.float64(observations[run, TIME_INDEX]) / step)
        if tick >= next_ticks[run]:
            is_due[run] = True
            next_ticks[run] = tick + held
    return bool(is_due.any())


class Tracked:
    """Filters every observation, and every 0.1 s asks a network what to do about the track."""

    def __init__(self, scenario: OrbitScenario, size: int, network: BatchPolicy) -> None:
        """Put filters for `size` runs of a `scenario` before a `network`, which takes tracks."""
        self._network = network
        self._filters = tracking.new_filters(scenario, size)
        self._tracks = np.empty((size, len(tracking.TRACK_NAMES)), np.float32)
        self._is_due = np.zeros(size, bool)
        self._actions = np.zeros((size, 2))
        # When to ask goes by the clock, since decisions can be missed.
        next_ticks = np.full(size, -np.inf)
        self._state = (self._tracks, next_ticks, self._is_due, scenario.step, ticks_held(scenario))

    def __call__(self, observations: Floats, flying: Flags) -> Doubles:
        if _track_each(self._filters, observations, flying, *self._state):
            actions = self._network(self._tracks, self._is_due)
            self._actions = np.where(self._is_due[:, np.newaxis], actions, self._actions)
        return self._actions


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


@compiled
def _track_starts(filters: Records, observations: Floats, tracks: Floats, which: Integers) -> None:
    for index in which:
        tracking.update(filters[index], observations[index], True, tracks[index])


class TrackedOrbit(Orbit):
    """Runs as `Tracked` shows them to a network, for training it."""

    def __init__(self, scenario: OrbitScenario, size: int = 1) -> None:
        """Make room for a batch of `size` runs of a `scenario`, each with its own filter."""
        super().__init__(scenario, size)
        self._held = ticks_held(scenario)
        self._filters = tracking.new_filters(scenario, size)
        self._fresh = self._filters[:1].copy()
        self._tracks = np.empty((size, len(tracking.TRACK_NAMES)), np.float32)

    @property
    def shown(self) -> Floats:
        return self._tracks

    def start(self, which: Integers, seeds: Integers) -> None:
        super().start(which, seeds)
        self._filters[which] = self._fresh
        _track_starts(self._filters, self.observations, self._tracks, which)

    def step(self, actions: Doubles) -> None:
        _fly_tracked(*self.arrays, self._filters, self._tracks, actions, self._held)
