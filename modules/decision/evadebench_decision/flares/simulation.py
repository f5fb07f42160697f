"""The flare engagement's runs, as the bench and the environments fly them."""

import math

import numpy as np

from evadebench_configs.flares import FlareScenario
from evadebench_decision import timing
from evadebench_decision.flares import dynamics, fitted, flight, state
from evadebench_decision.flares.dynamics import AIRCRAFT, MISSILE, MISSILE_VELOCITY, VELOCITY
from evadebench_decision.flares.engagement import OBSERVATIONS
from evadebench_decision.flares.lanes import LANES
from evadebench_decision.flares.observing import HISTORY_WIDTH, observe
from evadebench_decision.flares.placing import geometry_of
from evadebench_decision.pursuit import TIMEOUT
from evadebench_decision.simulation import (
    FLYING,
    GRAVITY,
    NO_ACTION,
    Doubles,
    Floats,
    Halt,
    Integers,
    Recogniser,
    Record,
    Records,
    Simulation,
    vector,
)
from evadebench_proto.bench_pb2 import Command, WorldState

_SEEKERS = {"image": state.IMAGE, "fitted": state.FITTED, "ideal": state.IDEAL}
_HASHED_NUMBERS = dynamics.STATE_SIZE + 1  # A record begins with `state`, and then `drawn`.


class Flares(Simulation):
    """So many runs of one flare scenario."""

    rewards_read_previous_state = False

    def __init__(self, scenario: FlareScenario, size: int = 1) -> None:
        """Make room for a batch of `size` runs of a `scenario`. None is started."""
        super().__init__(state.RUN, size, len(OBSERVATIONS))
        self.fingerprint_size = _HASHED_NUMBERS
        self.flares: Records = np.zeros((size, max(scenario.aircraft.flares, 1)), state.FLARE)
        sensor = scenario.sensor
        across = math.tan(sensor.field_of_view / 2)
        self.runs["half_view"] = (across, across * sensor.height / sensor.width)
        self.runs["seeker"] = _SEEKERS[scenario.seeker]
        self.runs["capacity"] = scenario.aircraft.flares
        self.runs["tick_limit"] = scenario.ticks_in(scenario.time_limit)
        noise = scenario.noise
        angles = (noise.los, noise.los)
        angle_rates = (noise.los_rate, noise.los_rate)
        self.runs["noise"] = (noise.range, *angles, noise.range_rate, *angle_rates)
        self.runs["is_noisy"] = self.runs["noise"].any()
        self.timings = self.runs
        timing.set_timing(self.runs, scenario)
        self.histories = timing.new_histories(scenario, size, HISTORY_WIDTH)
        self._geometry = geometry_of(scenario)
        weights = np.empty(0)
        if scenario.seeker == "fitted":
            weights = fitted.shipped_weights(scenario.fit)
        # As compiled code takes them:
        self.arrays = (self.runs, self.flares, self.histories, self.observations, weights)

    def rehearse(self, action_size: int) -> None:
        super().rehearse(action_size)
        self.command(Command(release=vector(0, 0, 0)))

    def start(self, which: Integers, seeds: Integers) -> None:
        flight.start(
            self.runs, self.flares, self.histories, self.observations, which, seeds, self._geometry
        )

    def fly(self, action: Doubles | None, until: int, recognition: float | None = None) -> Halt:
        return self._fly_one(0, action, until, recognition)

    def _fly_one(
        self, index: int, action: Doubles | None, until: int, recognition: float | None
    ) -> Halt:
        if action is None:
            action = NO_ACTION
        if recognition is None:
            recognition = flight.NO_RECOGNITION
        return Halt(*flight.fly(*self.arrays, index, action, until, recognition))

    def step(self, actions: Doubles) -> None:
        if self.recogniser:
            for index in np.flatnonzero(self.runs["outcome"] == FLYING).tolist():
                self._step_with_pictures(index, actions[index], self.recogniser)
        elif len(self.runs) > LANES and self.uses_every_core:
            flight.step_all(*self.arrays, actions)
        else:
            for first in range(0, len(self.runs), LANES):
                flight.step_lanes(*self.arrays, actions, first)

    def _step_with_pictures(
        self, index: int, action: Doubles | None, recogniser: Recogniser
    ) -> None:
        while True:
            world = WorldState()
            self.report(world, index)
            recognition = None
            if world.needs_recognition:
                recognition = recogniser(int(self.runs["seed"][index]), world)
            halt = self._fly_one(index, action, world.tick + 1, recognition)
            if halt.is_over or halt.decision_due:
                return
            action = None

    def command(self, command: Command) -> None:
        if command.HasField("release"):
            velocity = (command.release.x, command.release.y, command.release.z)
            flight.release_in_first(self.runs, self.flares, velocity)
        elif command.HasField("turn_rate"):
            self.runs["turn_rate"][0] = command.turn_rate
        else:
            super().command(command)

    def report(self, world: WorldState, index: int = 0) -> None:
        run = self.runs[index]
        values = run["state"].tolist()
        aircraft = values[AIRCRAFT : AIRCRAFT + 3]
        velocity = values[VELOCITY : VELOCITY + 3]
        missile = values[MISSILE : MISSILE + 3]
        world.tick = int(run["tick"])
        world.needs_recognition = bool(run["aircraft_in_view"] and run["brightest"] >= 0)
        world.boresight.x, world.boresight.y, world.boresight.z = run["boresight"].tolist()
        world.bodies.add(
            kind="aircraft",
            position=vector(*aircraft),
            velocity=vector(*velocity),
            bank=-math.atan(run["turn_rate"] * math.hypot(*velocity) / GRAVITY),
            chased=bool(run["chased"] == dynamics.THE_AIRCRAFT),
        )
        world.bodies.add(
            kind="missile", position=vector(*missile), velocity=vector(*values[MISSILE_VELOCITY:])
        )
        self._report_flares(world, run, self.flares[index])
        flares_left = run["capacity"] - run["released"]
        world.series.extend((math.dist(aircraft, missile), run["recognition"], flares_left))

    @staticmethod
    def _report_flares(world: WorldState, run: Record, flares: Records) -> None:
        for number in range(run["oldest"], run["released"]):
            position, velocity, age, brightness = state.snapshot_of(flares, number, world.tick)
            if brightness > 0:
                world.bodies.add(
                    kind="flare",
                    number=number,
                    position=vector(*position),
                    velocity=vector(*velocity),
                    age=age,
                    brightness=brightness,
                    chased=bool(run["chased"] == number),
                )

    def figures(self, index: int) -> dict[str, float]:
        runs = self.runs  # Reading a column's item is quicker than making one record.
        figures = {"flares_used": float(runs["released"].item(index))}
        if runs["outcome"].item(index) != TIMEOUT:
            figures["miss_distance_m"] = runs["miss"].item(index)
            figures["closest_approach_s"] = runs["closest_time"].item(index)
        return figures

    def true_states(self) -> Doubles:
        return np.array(self.runs["state"])

    def true_observation(self) -> Floats | None:
        (run,) = self.runs[:1].copy()
        if not (run["is_noisy"] or run["delay"]):
            return None
        run["is_noisy"] = False
        run["delay"] = 0
        truth = np.empty(len(OBSERVATIONS), np.float32)
        observe(run, self.flares[0], self.histories[0], truth)
        return truth
