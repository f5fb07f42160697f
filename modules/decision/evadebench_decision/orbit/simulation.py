"""The spacecraft game's runs, as the bench and the environments fly them."""

import numpy as np

from evadebench_configs.orbit import (
    END_TIME,
    INTERCEPTOR_SPEED,
    STEERING_ACTIONS,
    TARGET_SPEED,
    OrbitScenario,
)
from evadebench_decision import timing
from evadebench_decision.orbit import flight, opponents
from evadebench_decision.orbit.engagement import OBSERVATIONS
from evadebench_decision.orbit.players import DEFENDER, INTERCEPTOR, PLAYERS, TARGET
from evadebench_decision.simulation import (
    GRAVITY,
    NO_ACTION,
    Doubles,
    Floats,
    Halt,
    Integers,
    Simulation,
    vector,
)
from evadebench_proto.bench_pb2 import Command, WorldState

_OBSERVED_Y = [observation.name for observation in OBSERVATIONS].index("interceptor_y")
_HASHED_NUMBERS = 9  # A record begins with `motion`.


class Orbit(Simulation):
    """So many runs of one spacecraft scenario."""

    def __init__(self, scenario: OrbitScenario, size: int = 1) -> None:
        """Make room for a batch of `size` runs of a `scenario`. None is started."""
        super().__init__(flight.RUN, size, len(OBSERVATIONS))
        self.fingerprint_size = _HASHED_NUMBERS
        runs = self.runs
        target = scenario.target
        defender = scenario.defender
        interceptor = scenario.interceptor
        runs["limits"] = (GRAVITY * target.max_g, GRAVITY * defender.max_g, 0)  # The last is drawn.
        runs["lags"] = (target.time_constant, defender.time_constant, interceptor.time_constant)
        runs["noise"] = (scenario.noise.los, scenario.noise.velocity, scenario.noise.acceleration)
        runs["step"] = scenario.step
        runs["law"] = opponents.LAWS.index(interceptor.law)
        runs["switch_distance"] = interceptor.switch_distance
        runs["tie_is_hit"] = scenario.tie == "hit"
        runs["evasion_weight"] = opponents.evasion_weight(
            interceptor.time_constant, defender.time_constant
        )
        self.timings = runs
        timing.set_timing(runs, scenario)
        histories = timing.new_histories(scenario, size, width=3)  # of the interceptor's motion
        self.arrays = (runs, histories, self.observations)  # as compiled code takes them
        self._intervals = np.zeros(1, flight.INTERVALS)
        self._intervals["defender_distance"] = defender.distance
        self._intervals["defender_offset"] = (defender.offset, defender.offset)
        self._intervals["interceptor_offset"] = interceptor.offset
        self._intervals["interceptor_limit"] = np.multiply(GRAVITY, interceptor.max_g)

    def start(self, which: Integers, seeds: Integers) -> None:
        flight.start(*self.arrays, which, seeds, self._intervals)

    def fly(self, action: Doubles | None, until: int, recognition: float | None = None) -> Halt:
        if action is None:
            action = NO_ACTION
        is_over, decision_due = flight.fly(*self.arrays, 0, action, until)
        return Halt(is_over, decision_due, needs_picture=False)

    def step(self, actions: Doubles) -> None:
        flight.step(*self.arrays, actions)

    def command(self, command: Command) -> None:
        if command.named.name not in STEERING_ACTIONS:
            super().command(command)
        player = STEERING_ACTIONS.index(command.named.name)
        self.runs["commands"][0, player] = command.named.value * self.runs["limits"][0, player]

    def report(self, world: WorldState, index: int = 0) -> None:
        run = self.runs[index]
        world.tick = int(run["tick"])
        xs = flight.along_x(run)
        ys, velocities, accelerations = run["motion"].T.tolist()
        for player in (TARGET, INTERCEPTOR, DEFENDER):
            speed = INTERCEPTOR_SPEED if player == INTERCEPTOR else TARGET_SPEED
            world.bodies.add(
                kind=PLAYERS[player],
                position=vector(xs[player], ys[player], 0),
                velocity=vector(speed, velocities[player], 0),
                chased=player == TARGET,
            )
        error = float(self.observations[index, _OBSERVED_Y] - np.float32(ys[INTERCEPTOR]))
        distance = abs(xs[INTERCEPTOR] - xs[TARGET])
        world.series.extend((distance, *accelerations, *run["misses"].tolist(), error))

    def figures(self, index: int) -> dict[str, float]:
        run = self.runs[index]
        of_target, of_defender = np.abs(run["misses"]).tolist()
        figures = {"defender_miss_m": of_defender, "interceptor_killed": float(run["killed"])}
        if not run["killed"]:
            figures["miss_distance_m"] = of_target
            figures["closest_approach_s"] = END_TIME
        return figures

    def true_states(self) -> Doubles:
        return np.array(self.fingerprints)

    def true_observation(self) -> Floats | None:
        runs, histories, _ = self.arrays
        (run,) = runs[:1].copy()
        if not (run["noise"].any() or run["delay"]):
            return None
        run["noise"] = 0
        run["delay"] = 0
        truth = np.empty(len(OBSERVATIONS), np.float32)
        flight.observe(run, histories[0], truth)
        return truth
