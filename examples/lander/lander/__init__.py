"""A toy lunar lander: a point mass in a plane, with x along the ground and y up."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np

from evadebench_configs.fields import between
from evadebench_configs.scenario import Scenario
from evadebench_decision import engagement
from evadebench_decision.engagement import BodyKind, Figure, Observation, OperatorCommand, Outcome
from evadebench_decision.simulation import TickedSimulation, vector
from evadebench_proto.bench_pb2 import Layout, Series, View

TICK = 0.1  # [s]
GRAVITY = 1.62  # [m/s2]
SIDE_THRUST = 1.0  # [m/s2] at the most
MAIN_THRUST = 4.0  # [m/s2] at the most
SAFE_SPEED = 3.0  # [m/s]
PAD_RADIUS = 10.0  # [m]

OUTCOMES = (
    Outcome("landed", is_success=True),
    Outcome("crashed"),
    Outcome("timeout", truncates=True),
)
LANDED = 1  # A run's `outcome` counts from 1, and 0 is still flying.
CRASHED = 2
TIMEOUT = 3

OBSERVATIONS = (
    Observation("x", scale=25),
    Observation("y", low=0, scale=50),
    Observation("x_speed", scale=5),
    Observation("y_speed", scale=5),
)


class LanderScenario(Scenario):
    """A lander above the ground, and a pad at the origin."""

    actions: ClassVar = ("push",)  # An event adds its `value` to the speed along the ground [m/s].

    engagement: Literal["lander"]
    policy: str = "autopilot"
    altitude: Annotated[float, between(1, 1000, "m")] = 60.0
    """At the start [m]."""
    offset: Annotated[float, between(0, 1000, "m")] = 25.0
    """Each run starts up to this far to either side of the pad [m]."""
    time_limit: Annotated[float, between(1, 600, "s")] = 40.0
    """A run that is still aloft then is a timeout [s]."""

    @property
    def tick(self):
        return TICK

    @property
    def seconds_per_decision(self):
        return 5 * TICK


class Lander(TickedSimulation):
    """The physics, for a batch of runs."""

    def __init__(self, scenario, size):
        fields = [("position", "f8", 2), ("velocity", "f8", 2), ("thrust", "f8", 2), ("fuel", "f8")]
        super().__init__(scenario, fields, size, len(OBSERVATIONS))
        self.scenario = scenario

    def place(self, run, generator):
        x = generator.uniform(-self.scenario.offset, self.scenario.offset)
        run["position"] = (x, self.scenario.altitude)

    def act(self, runs, actions):
        runs["thrust"][:, 0] = SIDE_THRUST * actions[:, 0]
        runs["thrust"][:, 1] = MAIN_THRUST * (actions[:, 1] + 1) / 2

    def advance_by(self, runs, seconds):
        time = seconds[:, np.newaxis]
        acceleration = runs["thrust"] - (0, GRAVITY)
        runs["position"] += runs["velocity"] * time + acceleration * time**2 / 2
        runs["velocity"] += acceleration * time
        runs["fuel"] += np.abs(runs["thrust"]).sum(axis=1) * seconds
        is_down = runs["position"][:, 1] <= 0
        is_slow = np.linalg.norm(runs["velocity"], axis=1) < SAFE_SPEED
        is_on_pad = np.abs(runs["position"][:, 0]) < PAD_RADIUS
        runs["position"][is_down, 1] = 0
        runs["outcome"][runs["tick"] >= self.scenario.ticks_in(self.scenario.time_limit)] = TIMEOUT
        runs["outcome"][is_down] = CRASHED
        runs["outcome"][is_down & is_slow & is_on_pad] = LANDED

    def observe(self, runs):
        return np.hstack((runs["position"], runs["velocity"]))

    def command(self, command):
        self.runs["velocity"][0, 0] += command.named.value

    def report(self, world, index=0):
        run = self.runs[index]
        world.tick = int(run["tick"])
        position = vector(*run["position"], 0)
        world.bodies.add(kind="lander", position=position, velocity=vector(*run["velocity"], 0))
        world.bodies.add(kind="pad")
        world.series.extend((np.hypot(*run["position"]), np.hypot(*run["velocity"]), run["fuel"]))

    def figures(self, index):
        run = self.runs[index]
        figures = {"fuel_m_s": float(run["fuel"])}
        if run["outcome"] != TIMEOUT:
            figures["touchdown_m_s"] = float(np.hypot(*run["velocity"]))
        return figures


def autopilot(scenario, generator):
    """Return a policy that steers for the pad, and sinks the more slowly the lower it is."""

    def policy(observation):
        x, y, x_speed, y_speed = observation
        wanted_y_speed = -1 - y / 10
        lift = GRAVITY + (wanted_y_speed - y_speed)
        return [-0.06 * x - 0.45 * x_speed, 2 * lift / MAIN_THRUST - 1]

    return policy


def engines_off(scenario, generator):
    """Return a policy that falls."""
    return lambda observation: [0, -1]


def landing(step):
    """Pay 1 in the step that ends in a landing."""
    return np.where(step.succeeded, 1.0, 0.0)


def shaped(step):
    """Also pay for getting nearer to the pad, and slower."""

    def cost(runs):
        distance = np.linalg.norm(runs["position"], axis=1)
        return distance / 30 + np.linalg.norm(runs["velocity"], axis=1) / 10

    return landing(step) + cost(step.previous_state) - cost(step.state)


LANDER = engagement.Engagement(
    name="lander",
    schema=LanderScenario,
    scenarios=Path(__file__).parent / "scenarios",
    default_scenario="lander",
    recipes=Path(__file__).parent / "recipes",
    simulation=Lander,
    observations=OBSERVATIONS,
    actions=("side", "main"),
    outcomes=OUTCOMES,
    success="landing",
    figures=(
        Figure("touchdown_m_s", "touchdown [m/s]", "The speed at the ground."),
        Figure("fuel_m_s", "fuel [m/s]", "The change of speed that the engines gave."),
    ),
    bodies=(BodyKind("lander", "#0072B2"), BodyKind("pad", "#009E73")),
    layout=Layout(
        views=[View(title="From the side", across=0, up=1, across_label="x", up_label="height")],
        series=[
            Series(name="range_m", label="range", panel="range to the pad [m]"),
            Series(name="speed_m_s", label="speed", panel="speed [m/s]"),
            Series(name="fuel_m_s", label="fuel", panel="fuel used [m/s]"),
        ],
    ),
    baselines={"autopilot": autopilot, "none": engines_off},
    rewards={"shaped": shaped, "landing": landing},
    commands=(
        OperatorCommand("Push left", "A", lambda world: {"do": "push", "value": -2}),
        OperatorCommand("Push right", "D", lambda world: {"do": "push", "value": 2}),
    ),
)
