"""The flare scenario's schema. Axes are north, up and east."""

import math
from collections.abc import Collection, Sequence
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from evadebench_configs.events import SENSOR_ACTIONS, Event
from evadebench_configs.fields import (
    FROM_LIST,
    ORDERED,
    RADIANS,
    Distance,
    Release,
    Settings,
    TurnRate,
    between,
)
from evadebench_configs.loader import Document
from evadebench_configs.scenario import Scenario
from evadebench_configs.sensor import Sensor
from evadebench_configs.validation import missing

TICK = 0.05  # [s] one frame
AIRCRAFT_MASS = 600.0  # [kg] at the start
MAX_THRUST = 20_000.0  # [N]
EARTH_GM = 3.986004418e14  # [m3/s2]
EARTH_RADIUS = 6_371_000.0  # [m]

# The keys that have no default, unless [spread] draws them, and all the keys that it draws.
NEEDED_WITHOUT_SPREAD = ("aircraft.speed", "aircraft.heading", "missile.position", "missile.speed")
DRAWN_BY_SPREAD = (*NEEDED_WITHOUT_SPREAD, "aircraft.turn_rate", "missile.heading", "missile.pitch")

Coordinate = Annotated[float, between(-200_000, 200_000, "m")]
Position = Annotated[tuple[Coordinate, Coordinate, Coordinate], FROM_LIST]
Speed = Annotated[float, between(10, 2000, "m/s")]
Heading = Annotated[float, between(-6.3, 6.3, RADIANS)]
Pitch = Annotated[float, between(-1.5, 1.5, RADIANS)]
ShippedPolicy = Literal[
    "learned", "paper", "untrained", "none", "random", "timer", "single", "feedback"
]
Duration = Annotated[float, between(TICK, 36_000, "s")]
StartRange = Annotated[float, between(100, 200_000, "m")]
FlareCount = Annotated[int, between(0, 1000)]
Seeker = Literal["image", "fitted", "ideal"]
Fit = Literal["fitted-1", "fitted-2"]


class Aircraft(Settings):
    """The aircraft, in a level turn at constant speed."""

    position: Position
    """North, up, east [m]. Altitude 0 is a reference level, not the ground."""
    speed: Speed | None = None
    """[m/s]. Needed without [spread]."""
    heading: Heading | None = None
    """0 is north, pi/2 is west, -pi/2 is east [rad]. Needed without [spread]."""
    turn_rate: TurnRate = 0.0
    """Positive turns left [rad/s]. Thrust holds about 31 m/s2 of speed times turn rate."""
    flares: FlareCount = 10
    """Flares on board."""


class Missile(Settings):
    """Where the fixed opponent starts. Needed without [spread]."""

    position: Position
    """North, up, east [m]."""
    speed: Speed
    """Constant [m/s]."""
    heading: Heading = -math.pi / 2
    """As for the aircraft [rad]."""
    pitch: Pitch = 0.0
    """Positive climbs [rad]."""


class Spread(Settings):
    """Draw each run's geometry uniformly from [low, high], around the aircraft's position.

    This replaces the aircraft's heading, speed and turn rate, and all of [missile]. Dispersion then
    scales only the aircraft's altitude.
    """

    range: Annotated[tuple[StartRange, StartRange], FROM_LIST, ORDERED] = (1500.0, 12000.0)
    """From the missile to the aircraft [m]."""
    elevation: Annotated[tuple[Pitch, Pitch], FROM_LIST, ORDERED] = (-0.4, 0.4)
    """Of the aircraft, seen from the missile [rad]."""
    azimuth: Annotated[tuple[Heading, Heading], FROM_LIST, ORDERED] = (-3.1416, 3.1416)
    """Of the aircraft, seen from the missile [rad]."""
    aspect: Annotated[tuple[Heading, Heading], FROM_LIST, ORDERED] = (-3.1416, 3.1416)
    """The aircraft's heading less the azimuth [rad]; 0 is a tail chase."""
    aircraft_speed: Annotated[tuple[Speed, Speed], FROM_LIST, ORDERED] = (150.0, 420.0)
    """[m/s]"""
    turn_rate: Annotated[tuple[TurnRate, TurnRate], FROM_LIST, ORDERED] = (-0.07, 0.07)
    """[rad/s]"""
    missile_speed: Annotated[tuple[Speed, Speed], FROM_LIST, ORDERED] = (380.0, 650.0)
    """[m/s]"""
    aim_error: Annotated[tuple[Pitch, Pitch], FROM_LIST, ORDERED] = (-0.3, 0.3)
    """Of the missile's heading, and of its pitch, from the line of sight [rad]."""


class Noise(Settings):
    """Deviations of Gaussian noise on what the aircraft observes of the missile."""

    range: Annotated[float, between(0, 10_000, "m")] = 0.0
    """[m]"""
    los: Annotated[float, between(0, 0.5, "rad (3 mrad is 0.003)")] = 0.0
    """On each angle of the line of sight [rad]."""
    range_rate: Annotated[float, between(0, 1000, "m/s")] = 0.0
    """[m/s]"""
    los_rate: Annotated[float, between(0, 0.5, "rad/s (3 mrad/s is 0.003)")] = 0.0
    """On the rate of each of those angles [rad/s]."""


class Single(Settings):
    """The policy "single": one flare."""

    start_range: Distance = 2000.0
    """The first flare leaves once the range is under this [m]."""
    velocity: Release = (0.0, -30.0, 0.0)
    """Along the line of sight (away from the missile), up, and to the missile's right [m/s]."""


class Timer(Single):
    """The policy "timer": flares at a fixed interval."""

    interval: Duration = 1.0
    """Between flares [s], rounded up to whole decisions."""
    count: FlareCount = 10
    """The most flares to release."""


class Feedback(Timer):
    """The policy "feedback": a timer that holds its flares while the missile is set to miss."""

    safe_miss: Distance = 30.0
    """Hold while the line-of-sight rate shows a miss of more than this [m]."""


class FlareScenario(Scenario):
    """An aircraft that drops flares, and a missile."""

    title: ClassVar = "the flare engagement"
    actions: ClassVar = ("release", "turn", *SENSOR_ACTIONS)
    first_release: ClassVar = {"fit": "fitted-1", "dispersion_from": "origin"}

    engagement: Literal["flares"] = "flares"
    policy: ShippedPolicy = "learned"
    """A shipped policy. The command line wins, and can name a file."""
    time_limit: Duration = 60.0
    """A run that is still going then is a timeout [s]."""
    decision_period: Annotated[float, between(TICK, 60, "s")] = 0.15
    """Between decisions [s]: a whole number of ticks of 0.05 s. A trained policy's own wins."""
    dispersion: Annotated[float, between(0, 0.5, "(a fraction: 0.05 is 5%)")] = 0.05
    """Scales each initial coordinate and speed by its own factor within 1 +- this."""
    dispersion_from: Literal["missile", "origin"] = "missile"
    """North and east scale from the "missile", or from the "origin", which scales [spread] too."""
    seeker: Seeker = "image"
    """What recognises the aircraft: "image" (scene and detector), "fitted" or "ideal"."""
    fit: Fit = "fitted-2"
    """The version of the "fitted" seeker."""
    aircraft: Aircraft
    missile: Missile | None = None
    sensor: Sensor = Field(default_factory=Sensor)
    noise: Noise = Field(default_factory=Noise)
    spread: Spread | None = None
    single: Single = Field(default_factory=Single)
    timer: Timer = Field(default_factory=Timer)
    feedback: Feedback = Field(default_factory=Feedback)

    @model_validator(mode="after")
    def _has_one_geometry(self) -> Self:
        if self.spread:  # What it replaces is dropped, so that a scenario holds only what flies.
            aircraft = Aircraft(position=self.aircraft.position, flares=self.aircraft.flares)
            return self.model_copy(update={"aircraft": aircraft, "missile": None})
        if self.aircraft.speed is None:
            raise ValueError(missing("aircraft.speed"))
        if self.aircraft.heading is None:
            raise ValueError(missing("aircraft.heading"))
        if self.missile is None:
            raise ValueError(missing("missile"))
        if math.dist(self.aircraft.position, self.missile.position) < 1:
            raise ValueError('"aircraft.position" and "missile.position" must be 1 m apart or more')
        return self

    @model_validator(mode="after")
    def _decides_on_a_tick(self) -> Self:
        self.check_whole_ticks("decision_period", self.decision_period, "ticks")
        return self

    @model_validator(mode="after")
    def _fit_stands_for_the_sensor(self) -> Self:
        if self.seeker == "fitted" and self.sensor != Sensor():
            raise ValueError(
                'the "fitted" seeker holds for the default [sensor] only. Use seeker = "image"'
            )
        return self

    def check_events(self) -> None:
        super().check_events()
        releases = [event for event in self.events if event.do == "release"]
        if len(releases) > self.aircraft.flares:
            raise ValueError(
                f"the events release more than the {self.aircraft.flares} flares on board"
            )

    @classmethod
    def check_written_keys(cls, document: Document) -> None:
        from evadebench_configs.flares_refusals import refuse_what_spread_overrides

        refuse_what_spread_overrides(document, cls.first_release)

    def check_flyable(self, document: Document) -> None:
        from evadebench_configs.flares_refusals import refuse_what_cannot_fly

        refuse_what_cannot_fly(self, document)

    def without_images(self, name: str = "The scenario") -> Self:
        if not self.uses_images:
            return self
        return Document(name, dict(self) | {"seeker": "fitted"}).validate(type(self))

    def effective_events(self, fired: Sequence[Event]) -> list[Event]:
        """Leave out the releases that `fired` after the last flare, and so did nothing."""
        events = []
        flares_left = self.aircraft.flares
        for event in fired:
            if event.do != "release":
                events.append(event)
            elif flares_left > 0:
                events.append(event)
                flares_left -= 1
        return events

    @property
    def tick(self) -> float:
        return TICK

    @property
    def seconds_per_decision(self) -> float:
        return self.decision_period

    @property
    def camera(self) -> Sensor:
        return self.sensor

    @property
    def uses_images(self) -> bool:
        return self.seeker == "image"

    @property
    def unused_keys(self) -> Collection[str]:
        return DRAWN_BY_SPREAD if self.spread else ()
