"""The scenario schema. Units are metres, seconds and radians; axes are north, up, east."""

import math
from collections.abc import Mapping
from os import PathLike
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from evadebench_configs.fields import FROM_LIST, ORDERED, RADIANS, Seed, Settings, between
from evadebench_configs.loader import Shelf

TICK = 0.05  # [s] one frame
MAX_RELEASE_SPEED = 30.0  # [m/s] of a flare, relative to the aircraft
EVALUATION_SEEDS = range(1_000_000, 2_000_000)  # No training or tuning may use these.


def _releasable(velocity: tuple[float, float, float]) -> tuple[float, float, float]:
    if math.hypot(*velocity) > MAX_RELEASE_SPEED * 1.01:
        raise ValueError(f"must be no longer than {MAX_RELEASE_SPEED:g} m/s")
    return velocity


Coordinate = Annotated[float, between(-200_000, 200_000, "m")]
Position = Annotated[tuple[Coordinate, Coordinate, Coordinate], FROM_LIST]
Distance = Annotated[float, between(0, 1_000_000, "m")]
Speed = Annotated[float, between(10, 2000, "m/s")]
Heading = Annotated[float, between(-6.3, 6.3, RADIANS)]
Pitch = Annotated[float, between(-1.5, 1.5, RADIANS)]
TurnRate = Annotated[float, between(-0.5, 0.5, f"rad/s {RADIANS}")]
Duration = Annotated[float, between(TICK, 36_000, "s")]
Wavelength = Annotated[float, between(1, 20, "micrometres")]
StartRange = Annotated[float, between(100, 200_000, "m")]
FlareCount = Annotated[int, between(0, 1000)]
Release = Annotated[tuple[float, float, float], FROM_LIST, AfterValidator(_releasable)]
Seeker = Literal["image", "fitted", "ideal"]
ShippedPolicy = Literal["learned", "paper", "none", "random", "timer", "single", "feedback"]


class Aircraft(Settings):
    """The aircraft, in a level turn at constant speed."""

    position: Position
    """North, up, east [m]. Altitude 0 is a reference level, not the ground."""
    speed: Speed
    """[m/s]"""
    heading: Heading
    """0 is north, pi/2 is west, -pi/2 is east [rad]."""
    turn_rate: TurnRate = 0.0
    """Positive turns left [rad/s]. Thrust is limited to 20 kN."""
    flares: FlareCount = 10
    """Flares on board."""


class Missile(Settings):
    """Where the fixed opponent starts."""

    position: Position
    """North, up, east [m]."""
    speed: Speed
    """Constant [m/s]."""
    heading: Heading = -math.pi / 2
    """As for the aircraft [rad]."""
    pitch: Pitch = 0.0
    """Positive climbs [rad]."""


class Sensor(Settings):
    """The missile's camera. With any change, the opponent is no longer the standard one."""

    width: Annotated[int, between(32, 1280, "pixels")] = 256
    """[pixels]"""
    height: Annotated[int, between(32, 1024, "pixels")] = 256
    """[pixels]"""
    field_of_view: Annotated[float, between(0.01, 1.5, RADIANS)] = 0.07
    """Across the width [rad]; 0.07 is 4 degrees. Pixels are square."""
    band: Annotated[tuple[Wavelength, Wavelength], FROM_LIST, ORDERED] = (3.0, 5.0)
    """Shortest and longest wavelength [micrometres]."""
    noise: Annotated[float, between(0, 1000)] = 1.0
    """Multiplies the temporal noise and the fixed pattern; 0 removes both."""
    blank: bool = False
    """Cover the lens."""

    @model_validator(mode="after")
    def _band_has_width(self) -> Self:
        if self.band[1] - self.band[0] < 0.01:
            raise ValueError("needs a band at least 0.01 micrometres wide")
        return self


class Spread(Settings):
    """Draw each run's geometry uniformly from [low, high], around the aircraft's position.

    This replaces the aircraft's heading, speed and turn rate, and all of [missile].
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


class Single(Settings):
    """The policy "single": one flare."""

    start_range: Distance = 2000.0
    """The first flare leaves once the range is under this [m]."""
    velocity: Release = (0.0, -30.0, 0.0)
    """Along the line of sight (away from the missile), up, and to the missile's right [m/s]."""


class Timer(Single):
    """The policy "timer": flares at a fixed interval."""

    interval: Duration = 1.0
    """Between flares [s]."""
    count: FlareCount = 10
    """The most flares to release."""


class Feedback(Timer):
    """The policy "feedback": a timer that holds its flares while the missile is set to miss."""

    safe_miss: Distance = 30.0
    """Hold while the line-of-sight rate shows a miss of more than this [m]."""


class Scenario(Settings):
    """One engagement of an aircraft and a missile."""

    format: Literal[1] = 1
    """The version of this file format."""
    description: Annotated[str, Field(max_length=1000)] = ""
    """One line on what the scenario is for."""
    seed: Seed = 0
    """Keys every random draw of a run."""
    policy: ShippedPolicy = "learned"
    """A shipped policy. The command line wins, and can name a file."""
    time_limit: Duration = 60.0
    """A run that is still going then is a timeout [s]."""
    dispersion: Annotated[float, between(0, 0.5, "(a fraction: 0.05 is 5%)")] = 0.05
    """Scales each initial coordinate and speed by its own factor within 1 +- this."""
    seeker: Seeker = "image"
    """What recognises the aircraft: "image" (scene and detector), "fitted" or "ideal"."""
    aircraft: Aircraft
    missile: Missile
    sensor: Sensor = Field(default_factory=Sensor)
    spread: Spread | None = None
    single: Single = Field(default_factory=Single)
    timer: Timer = Field(default_factory=Timer)
    feedback: Feedback = Field(default_factory=Feedback)

    @model_validator(mode="after")
    def _can_be_flown(self) -> Self:
        if not self.spread and math.dist(self.aircraft.position, self.missile.position) < 1:
            raise ValueError('"aircraft.position" and "missile.position" must be 1 m apart or more')
        if self.seeker == "fitted" and self.sensor != Sensor():
            raise ValueError(
                'the "fitted" seeker holds for the default [sensor] only. Use seeker = "image"'
            )
        return self

    @property
    def tick_limit(self) -> int:
        """The ticks after which a run is a timeout."""
        return math.ceil(round(self.time_limit / TICK, 6))


SCENARIOS = Shelf("scenario")
ScenarioSource = str | PathLike[str] | Scenario


def load_scenario(source: ScenarioSource, settings: Mapping[str, object] | None = None) -> Scenario:
    """Read a shipped scenario or a file, and apply settings such as {"aircraft.speed": 250}."""
    return SCENARIOS.read(source, settings).validate(Scenario)
