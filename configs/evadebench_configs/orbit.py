"""The spacecraft scenario's schema. x runs from the target toward the interceptor; y is across."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evadebench_configs.fields import FROM_LIST, ORDERED, Settings, between
from evadebench_configs.loader import Document
from evadebench_configs.refusals import refuse_unreachable_events
from evadebench_configs.scenario import Scenario
from evadebench_configs.validation import KeyFault

START_RANGE = 100_000.0  # [m] from target to interceptor
TARGET_SPEED = 2000.0  # [m/s] along x
INTERCEPTOR_SPEED = -3000.0  # [m/s] along x
CLOSING_SPEED = TARGET_SPEED - INTERCEPTOR_SPEED
END_TIME = START_RANGE / CLOSING_SPEED  # [s]
STEERING_ACTIONS = ("steer_target", "steer_defender")  # in the order of a policy's action


def _as_interval(value: object) -> object:
    return (value, value) if isinstance(value, int | float) else value


EITHER = BeforeValidator(_as_interval)
Load = Annotated[float, between(0, 100, "g")]
Lag = Annotated[float, between(0.001, 10, "s")]
Lead = Annotated[float, between(0, 90_000, "m")]
Offset = Annotated[float, between(-10_000, 10_000, "m")]
Law = Literal["none", "square", "sogl", "lqogl"]


class Target(Settings):
    """The spacecraft that has to survive. It starts at the origin, at 2 km/s along x."""

    max_g: Load = 2.0
    """[g]"""
    time_constant: Lag = 0.1
    """Of its acceleration [s]."""


class Defender(Settings):
    """The target's helper. It flies ahead at the same speed, and kills within 0.15 m."""

    distance: Annotated[tuple[Lead, Lead], FROM_LIST, ORDERED, EITHER] = (10_000.0, 10_000.0)
    """Ahead of the target [m]: a number, or [low, high] to draw from."""
    offset: Offset = 50.0
    """Along y [m]."""
    max_g: Load = 6.0
    """[g]"""
    time_constant: Lag = 0.05
    """Of its acceleration [s]."""


class Interceptor(Settings):
    """The fixed opponent. It starts 100 km ahead, at 3 km/s, and hits within 0.5 m."""

    law: Law = "sogl"
    """Its guidance: "none", "square", "sogl" or "lqogl"."""
    offset: Annotated[tuple[Offset, Offset], FROM_LIST, ORDERED, EITHER] = (-200.0, 200.0)
    """Along y [m]: a number, or [low, high] to draw from."""
    max_g: Annotated[tuple[Load, Load], FROM_LIST, ORDERED, EITHER] = (8.0, 8.0)
    """[g]: a number, or [low, high] to draw from."""
    time_constant: Lag = 0.02
    """Of its acceleration [s]."""
    switch_distance: Annotated[float, between(0, 100, "m")] = 1.0
    """It evades while its zero-effort miss of the defender is under this [m]."""


class Noise(Settings):
    """Deviations of Gaussian noise on what target and defender observe of the interceptor."""

    los: Annotated[float, between(0, 0.01, "rad (0.15 mrad is 0.00015)")] = 0.0
    """On the line of sight [rad]."""
    velocity: Annotated[float, between(0, 100, "m/s")] = 0.0
    """[m/s]"""
    acceleration: Annotated[float, between(0, 100, "m/s2")] = 0.0
    """[m/s2]"""


class OrbitScenario(Scenario):
    """A target and its defender against an interceptor, in a plane, for 20 s."""

    title: ClassVar = "the spacecraft game"
    actions: ClassVar = STEERING_ACTIONS
    first_release: ClassVar = {"tie": "kill"}

    engagement: Literal["orbit"]
    policy: Literal["learned", "paper", "untrained", "none", "sogl", "sogl-filtered"] = "learned"
    """A shipped policy. The command line wins, and can name a file."""
    step: Annotated[float, between(0.0005, 0.5, "s")] = 0.01
    """Of the physics and of the interceptor's guidance; also one tick [s]."""
    decision_period: Annotated[float, between(0.0005, 5, "s")] = 0.01
    """How long commands are held [s]: a whole number of steps. A trained policy's own wins."""
    tie: Literal["hit", "kill"] = "hit"
    """What counts when the defender meets an interceptor that is within 0.5 m of the target."""
    target: Target = Field(default_factory=Target)
    defender: Defender = Field(default_factory=Defender)
    interceptor: Interceptor = Field(default_factory=Interceptor)
    noise: Noise = Field(default_factory=Noise)

    @model_validator(mode="after")
    def _can_be_flown(self) -> Self:
        self.check_whole_ticks("decision_period", self.decision_period, "steps")
        return self

    def check_events(self) -> None:
        super().check_events()
        for number, event in enumerate(self.events, start=1):
            if event.do in STEERING_ACTIONS and abs(event.value or 0) > 1:
                rule = 'needs a "value" from -1 to 1, as a share of the limit'
                raise KeyFault("events", f'event {number} does "{event.do}", which {rule}')

    def check_flyable(self, document: Document) -> None:
        last_tick = self.ticks_in(END_TIME) - 1
        least_range = START_RANGE - CLOSING_SPEED * (last_tick * self.step)
        end = f"the spacecraft game ends at {END_TIME:g} s"
        refuse_unreachable_events(self, document, END_TIME, end, least_range)

    @property
    def tick(self) -> float:
        return self.step

    @property
    def seconds_per_decision(self) -> float:
        return self.decision_period
