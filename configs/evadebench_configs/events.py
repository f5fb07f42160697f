"""What the scenarios of every engagement share: a seed, timed events and expectations."""

import math
from collections.abc import Collection
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evadebench_configs.fields import (
    FROM_LIST,
    Distance,
    Fraction,
    Release,
    Seed,
    Settings,
    TurnRate,
    between,
)

MAX_EVENTS = 20_000
SENSOR_ACTIONS = ("blank", "freeze", "noise", "delay", "drop")
_NEEDS = {
    "release": ("velocity",),
    "turn": ("turn_rate",),
    "control": ("to",),
    "blank": (),
    "freeze": (),
    "noise": ("level",),
    "delay": ("link", "by"),
    "drop": ("link", "probability"),
    "marker": ("caption",),
}

Seconds = Annotated[float, between(0, 36_000, "s")]
Line = Annotated[str, Field(max_length=1000)]
Role = Literal["decision", "scene", "detector"]
Outcome = Literal["escaped", "hit", "timeout"]


class Event(Settings):
    """Something that happens once, at a time or on a condition."""

    at: Seconds | None = None
    """Fire at the first tick from this time on [s]."""
    range_below: Distance | None = None
    """Fire at the first tick whose range is under this [m]; with `at`, not before then."""
    do: Literal["release", "turn", "control", "blank", "freeze", "noise", "delay", "drop", "marker"]
    """What happens."""
    velocity: Release | None = None
    """For "release": north, up and east, relative to the aircraft [m/s]."""
    turn_rate: TurnRate | None = None
    """For "turn" [rad/s]."""
    to: Literal["script", "policy"] | None = None
    """For "control". Under "script" the policy still sees, but its actions are not applied."""
    level: Annotated[float, between(0, 255, "grey levels")] | None = None
    """For "noise": its deviation [grey levels]."""
    link: Role | None = None
    """For "delay" and "drop": the module whose incoming messages suffer."""
    by: Annotated[float, between(0, 10, "s")] | None = None
    """For "delay" [s], rounded up to whole ticks."""
    probability: Fraction | None = None
    """For "drop": of losing each message."""
    duration: Seconds | None = None
    """For "blank", "freeze", "noise", "delay" and "drop" [s]. Without it, to the end."""
    caption: Line | None = None
    """For "marker", or beside any other event."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.at is None and self.range_below is None:
            raise ValueError('needs "at" or "range_below", to say when it fires')
        given = self.model_dump(exclude_none=True, exclude={"at", "range_below", "do"})
        allowed = {*_NEEDS[self.do], "caption", "duration" if self.do in SENSOR_ACTIONS else ""}
        if missing := [key for key in _NEEDS[self.do] if key not in given]:
            raise ValueError(f'does "{self.do}", which needs "{missing[0]}"')
        if spare := [key for key in given if key not in allowed]:
            raise ValueError(f'does "{self.do}", which takes no "{spare[0]}"')
        return self

    def __str__(self) -> str:
        details = (f"{key} {getattr(self, key)}" for key in _NEEDS[self.do])
        return self.caption or " ".join((self.do, *details))


class Bounds(Settings):
    """Limits on a figure, both included. `[min, max]` or one exact number will also do."""

    min: float | None = None
    """The least that passes."""
    max: float | None = None
    """The most that passes."""

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError('needs "min" or "max"')
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError('has its "min" above its "max"')
        return self


def _as_bounds(value: object) -> object:
    pair = [value, value] if isinstance(value, int | float) else value
    if isinstance(pair, list) and len(pair) == 2:
        return {"min": pair[0], "max": pair[1]}
    return value


Bounded = Annotated[Bounds, BeforeValidator(_as_bounds)]
Timed = Literal["tick", "policy", "link", "jitter", "decision", "scene", "detector"]


class Expect(Settings):
    """What a run must show. A figure takes `{ min = 50, max = 900 }`, `[50, 900]` or a number."""

    outcome: Outcome | None = None
    """One of "escaped", "hit" and "timeout"."""
    miss_distance_m: Bounded | None = None
    """At the closest approach."""
    closest_approach_s: Bounded | None = None
    """When that was."""
    flares_used: Bounded | None = None
    """Flares only."""
    defender_miss_m: Bounded | None = None
    """Orbit only: how near the defender came to the interceptor."""
    interceptor_killed: Bounded | None = None
    """Orbit only: 1 or 0."""
    ticks: Bounded | None = None
    """Flown."""
    sim_time_s: Bounded | None = None
    """Flown."""
    loop_wall_s: Bounded | None = None
    """Without start-up."""
    overruns: Bounded | None = None
    """Ticks of a paced run that ended after their deadline."""
    stale_ticks: Bounded | None = None
    """Ticks that went on with an old recognition probability."""
    latency_ms: dict[Timed, dict[Literal["p50", "p99", "max"], Bounded]] | None = None
    """For example `latency_ms.policy.p99 = { max = 1 }`."""


class ScriptedScenario(Settings):
    """The keys of every scenario."""

    figures: ClassVar[tuple[str, ...]]  # that the engagement reports

    format: Literal[1] = 1
    """The version of this file format."""
    description: Line = ""
    """One line on what the scenario is for."""
    seed: Seed = 0
    """Keys every random draw of a run."""
    on_deadline: Literal["wait", "stale", "abort"] = "wait"
    """When a paced tick runs late: "wait", go on with a "stale" answer, or "abort"."""
    answer_limit: Annotated[float, between(0.1, 86_400, "s")] = 60.0
    """A module that is silent, or gone, for this long in wall time ends the run [s]."""
    events: Annotated[tuple[Event, ...], FROM_LIST, Field(max_length=MAX_EVENTS)] = ()
    """A file's events replace those of the file that it extends."""
    expect: Expect | None = None

    @model_validator(mode="after")
    def _events_can_be_done(self) -> Self:
        self.check_events()
        return self

    def check_events(self) -> None:
        """Raise ValueError if this engagement, with these keys, cannot do one of the events."""
        raise NotImplementedError

    @property
    def tick(self) -> float:
        """How long a tick lasts [s]."""
        raise NotImplementedError

    @property
    def uses_images(self) -> bool:
        """Whether the scene and the detector take part."""
        return False

    @property
    def roles(self) -> tuple[Role, ...]:
        """The modules that take part."""
        return ("decision", "scene", "detector") if self.uses_images else ("decision",)

    def ticks_in(self, seconds: float) -> int:
        """Return a time as whole ticks, rounded up."""
        return math.ceil(round(seconds / self.tick, 6))

    def refuse_events(self, actions: Collection[str], reason: str) -> None:
        """Raise if any event does one of these actions."""
        for number, event in enumerate(self.events, start=1):
            if event.do in actions:
                raise ValueError(f'event {number} does "{event.do}", which {reason}')
