"""The flare engagement, as the bench and the environments use it."""

import math
from collections.abc import Callable

import numpy as np

from evadebench_configs.flares import FlareScenario
from evadebench_decision.engagement import (
    DECISION_DUE,
    ESCAPED,
    FLYING,
    GRAVITY,
    HIT,
    OVER,
    TIMEOUT,
    Doubles,
    Engagement,
    Integers,
    vector,
)
from evadebench_decision.flares import dynamics, fitted, flight, state
from evadebench_decision.flares.dynamics import MISSILE, MISSILE_VELOCITY, VELOCITY
from evadebench_decision.flares.lanes import LANES
from evadebench_decision.flares.placing import geometry_of
from evadebench_proto.bench_pb2 import Command, Layout, Series, View, WorldState

Recogniser = Callable[[int, WorldState], float]  # from a run's seed and its world, to p

FLARE_COST = 0.05  # of the reward "thrift", in escapes
_NO_ACTION = np.zeros(4)
_SEEKERS = {"image": state.IMAGE, "fitted": state.FITTED, "ideal": state.IDEAL}


class Flares(Engagement):
    """Runs of one flare scenario."""

    name = "flares"
    observation_names = (
        "range",
        "elevation",
        "azimuth",
        "range_rate",
        "elevation_rate",
        "azimuth_rate",
        "flares_left",
        "time_since_release",
    )
    action_names = ("north", "up", "east", "gate")
    reward_names = ("thrift", "paper", "escape")
    layout = Layout(
        views=[
            View(title="From above", across=2, up=0, across_label="east", up_label="north"),
            View(title="From the side", across=2, up=1, across_label="east", up_label="up"),
        ],
        series=[
            Series(name="range_m", label="range", panel="range [m]", logarithmic=True),
            Series(name="recognition", label="probability", panel="recognition probability"),
            Series(name="flares_left", label="flares left", panel="flares left"),
        ],
    )

    def __init__(
        self, scenario: FlareScenario, size: int = 1, recogniser: Recogniser | None = None
    ) -> None:
        super().__init__(state.RUN, size)
        self.flares = np.zeros((size, max(scenario.aircraft.flares, 1), state.FLARE_SIZE))
        across = math.tan(scenario.sensor.field_of_view / 2)
        self.runs["half_view"] = across, across * scenario.sensor.height / scenario.sensor.width
        self.runs["seeker"] = _SEEKERS[scenario.seeker]
        self.runs["capacity"] = scenario.aircraft.flares
        self.runs["tick_limit"] = scenario.ticks_in(scenario.time_limit)
        self._geometry = geometry_of(scenario)
        self._recogniser = recogniser
        weights = np.empty(0)
        if scenario.seeker == "fitted":
            weights = fitted.shipped_weights(scenario.fit)
        self._arrays = (self.runs, self.flares, self.observations, weights)
        self._fingerprint: Doubles = self.runs[:1].view(np.float64)[: dynamics.STATE_SIZE + 1]

    def rehearse(self) -> None:
        super().rehearse()
        self.command(Command(release=vector(0, 0, 0)))

    def start(self, which: Integers, seeds: Integers) -> None:
        flight.start(*self._arrays[:3], which, seeds, self._geometry)

    def fly(self, action: Doubles | None, until: int, recognition: float) -> int:
        chosen = _NO_ACTION if action is None else action
        return flight.fly(*self._arrays, 0, chosen, until, recognition)

    def step(self, actions: Doubles, reward: str) -> Doubles:
        runs = self.runs
        released, flying = runs["released"].copy(), runs["outcome"] == FLYING
        if self._recogniser:
            for index in np.flatnonzero(flying).tolist():
                self._step_with_pictures(index, actions[index], self._recogniser)
        elif len(runs) > LANES:
            flight.step_all(*self._arrays, actions)
        else:
            flight.step_lanes(*self._arrays, actions, 0)
        escaped = flying & (runs["outcome"] == ESCAPED)
        if reward == "thrift":
            return np.asarray(escaped - FLARE_COST * (runs["released"] - released))
        if reward == "escape":
            return np.asarray(100.0 * escaped)
        # Eq. 10 to 14, paid once at the closest approach.
        ended = escaped | (flying & (runs["outcome"] == HIT))
        angles = np.degrees(self.observations[:, 1] + self.observations[:, 2])
        by_outcome = np.where(escaped, 100 + 0.01 * np.minimum(runs["miss"], 1000), -10)
        saved = 2 * (runs["capacity"] - runs["released"])
        return np.asarray(ended * (by_outcome + saved + 100 * np.exp(angles / 180)))

    def _step_with_pictures(self, index: int, action: Doubles, recogniser: Recogniser) -> None:
        run, reasons = self.runs[index], 0
        while not reasons & (OVER | DECISION_DUE):
            world = WorldState()
            self.report(world, index)
            answer = recogniser(int(run["seed"]), world) if world.needs_recognition else -1.0
            reasons = flight.fly(*self._arrays, index, action, world.tick + 1, answer)
            action = _NO_ACTION

    def command(self, command: Command) -> None:
        if command.HasField("release"):
            velocity = (command.release.x, command.release.y, command.release.z)
            flight.release_in_first(self.runs, self.flares, velocity)
        else:
            self.runs["turn_rate"][0] = command.turn_rate

    def report(self, world: WorldState, index: int = 0) -> None:
        run = self.runs[index]
        values, chased = run["state"].tolist(), run["chased"]
        world.tick = tick = int(run["tick"])
        world.needs_recognition = bool(run["aircraft_in_view"] and run["brightest"] >= 0)
        world.boresight.x, world.boresight.y, world.boresight.z = run["boresight"].tolist()
        velocity = values[VELOCITY : VELOCITY + 3]
        world.bodies.add(
            kind="aircraft",
            position=vector(*values[:3]),
            velocity=vector(*velocity),
            bank=-math.atan(run["turn_rate"] * math.hypot(*velocity) / GRAVITY),
            chased=bool(chased == dynamics.THE_AIRCRAFT),
        )
        missile = values[MISSILE : MISSILE + 3]
        course = values[MISSILE_VELOCITY:]
        world.bodies.add(kind="missile", position=vector(*missile), velocity=vector(*course))
        for number in range(run["oldest"], run["released"]):
            flare = (self.flares[index], number, tick)
            if brightness := state.brightness_of(*flare):
                place, motion = state.motion_of(*flare)
                world.bodies.add(
                    kind="flare",
                    number=number,
                    position=vector(*place),
                    velocity=vector(*motion),
                    age=state.age_of(*flare),
                    brightness=brightness,
                    chased=bool(chased == number),
                )
        left = run["capacity"] - run["released"]
        world.series.extend((math.dist(values[:3], missile), run["recognition"], left))

    def figures(self, run: int) -> dict[str, float]:
        own = self.runs[run]
        figures = {"flares_used": float(own["released"])}
        if own["outcome"] != TIMEOUT:
            figures["miss_distance_m"] = float(own["miss"])
            figures["closest_approach_s"] = float(own["closest_time"])
        return figures

    def fingerprint(self) -> Doubles:
        return self._fingerprint
