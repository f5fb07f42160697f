"""What the scenarios of every engagement share. An engagement's schema extends `Scenario`."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evadebench_configs.events import (
    BUILT_IN_ACTIONS,
    COMMON_ACTIONS,
    SENSOR_ACTIONS,
    Event,
    Line,
    Role,
)
from evadebench_configs.expect import Expect
from evadebench_configs.fields import FROM_LIST, Seed, Settings, between
from evadebench_configs.loader import Document
from evadebench_configs.sensor import Sensor
from evadebench_configs.support.errors import printable, suggest
from evadebench_configs.validation import KeyFault

MAX_EVENTS = 20_000
MAX_LATENCY = 60.0  # [s]
MEASURED = "measured"


def _as_latency(value: object) -> object:
    """Give all three forms one rule, where a union of types would give three errors."""
    if isinstance(value, str) and value == MEASURED:
        return value
    is_pair = isinstance(value, list | tuple) and len(value) == 2
    ends = value if is_pair else (value, value)
    assert isinstance(ends, list | tuple)
    if not all(type(end) in (int, float) for end in ends):
        raise ValueError(f'must be a number of seconds, [low, high] or "{MEASURED}"')
    low, high = ends
    if not (0 <= low <= MAX_LATENCY and 0 <= high <= MAX_LATENCY):
        raise ValueError(f"must be from 0 to {MAX_LATENCY:g} s (5 ms is 0.005)")
    if low > high:
        raise ValueError("must be [low, high], the smaller first")
    if is_pair:
        return float(low), float(high)
    return float(low)


Latency = Annotated[float | tuple[float, float] | Literal["measured"], BeforeValidator(_as_latency)]


class Scenario(Settings):
    """The keys of every scenario."""

    title: ClassVar[str] = "this engagement"  # as errors call it
    actions: ClassVar[tuple[str, ...]] = ()  # what its events can do, beside "control" and "marker"
    # Keys that came after the first release, with what that release flew. Every later release
    # writes all of its keys into a resolved scenario, so only the first one's can lack them.
    first_release: ClassVar[Mapping[str, object]] = {}

    format: Literal[1] = 1
    """The version of this file format."""
    engagement: str
    """The name of the engagement. Without it, "flares"."""
    description: Line = ""
    """One line on what the scenario is for."""
    policy: str
    """A shipped policy. The command line wins, and can name a file."""
    seed: Seed = 0
    """Keys every random draw of a run."""
    decision_latency: Latency = 0.0
    """From an observation to its action's effect [s]: a number, [low, high] or "measured"."""
    observation_delay: Annotated[float, between(0, 10, "s (5 ms is 0.005)")] = 0.0
    """What the policy sees of its opponent is this old [s]."""
    on_deadline: Literal["wait", "stale", "abort"] = "wait"
    """When a paced tick runs late: "wait", go on with a "stale" answer, or "abort"."""
    answer_limit: Annotated[float, between(0.1, 86_400, "s")] = 60.0
    """A module that is silent, or gone, for this long in wall time ends the run [s]."""
    events: Annotated[tuple[Event, ...], FROM_LIST, Field(max_length=MAX_EVENTS)] = ()
    """A file's events replace those of the file that it extends."""
    expect: Expect | None = None

    @property
    def tick(self) -> float:
        """How long a tick lasts [s]. Every schema defines it."""
        raise NotImplementedError

    @property
    def seconds_per_decision(self) -> float:
        """How long an action is held [s]: a whole number of ticks."""
        return self.tick

    @property
    def measures_latency(self) -> bool:
        """Whether each decision is charged the time that it really takes."""
        return self.decision_latency == MEASURED

    @property
    def latency_bounds(self) -> tuple[float, float]:
        """The least and the most latency [s] that it scripts. A measured one is not scripted."""
        if isinstance(self.decision_latency, str):
            return 0.0, 0.0
        if isinstance(self.decision_latency, tuple):
            return self.decision_latency
        return self.decision_latency, self.decision_latency

    @property
    def has_latency(self) -> bool:
        """Whether an action can take effect later than its observation."""
        return self.measures_latency or self.latency_bounds[1] > 0

    @property
    def counts_time(self) -> bool:
        """Whether its actions are late, or its observations old."""
        return self.has_latency or self.observation_delay > 0

    def bench_only(self) -> str:
        """Say what in it only the bench can fly, and no environment or training; or nothing."""
        if self.events:
            return "events fire on the bench only"
        if self.measures_latency:
            return f'decision_latency = "{MEASURED}" is timed on the bench only'
        return ""

    @property
    def camera(self) -> Sensor | None:
        """The pursuer's camera, if the infrared scene can draw this engagement's bodies."""
        return None

    @property
    def uses_images(self) -> bool:
        """Whether the scene and the detector take part."""
        return False

    @property
    def roles(self) -> tuple[Role, ...]:
        """The modules that take part."""
        return ("decision", "scene", "detector") if self.uses_images else ("decision",)

    @property
    def unused_keys(self) -> Collection[str]:
        """The dotted keys that its other keys make meaningless. A written file leaves them out."""
        return ()

    def ticks_in(self, seconds: float) -> int:
        """Return a time in `seconds` as whole ticks, rounded up."""
        return math.ceil(round(seconds / self.tick, 6))

    def check_whole_ticks(self, key: str, seconds: float, noun: str) -> None:
        """Raise ValueError unless a `key`'s `seconds` are whole ticks, which `noun` names."""
        if abs(self.ticks_in(seconds) * self.tick - seconds) > 1e-9:
            raise ValueError(f'"{key}" must be a whole number of {noun} of {self.tick} s')

    def deciding_every(self, seconds: float | None) -> Self:
        """Return it with a policy's own period in `seconds`, to the nearest tick, if there is one.

        A schema without the key `decision_period` has only one period, and keeps it.
        """
        if seconds is None or "decision_period" not in type(self).model_fields:
            return self
        ticks = max(round(seconds / self.tick), 1)
        if ticks == self.ticks_in(self.seconds_per_decision):
            return self
        return self.model_copy(update={"decision_period": ticks * self.tick})

    def without_images(self, name: str = "The scenario") -> Self:
        """Return it with a stand-in for the image loop, or as it is if it uses no images.

        Args:
            name: What to call it in the error, if the stand-in does not hold for it.
        """
        return self

    def effective_events(self, fired: Sequence[Event]) -> list[Event]:
        """Return those of the events that `fired` in a run which a script can hold too."""
        return list(fired)

    @classmethod
    def check_written_keys(cls, document: Document) -> None:
        """Raise InputError if a user's `document`, before validation, has a key to no effect."""

    def check_flyable(self, document: Document) -> None:
        """Raise InputError if it would not fly as `document`, which it came from, says."""

    @model_validator(mode="after")
    def _events_can_be_done(self) -> Self:
        self.check_events()
        return self

    def check_events(self) -> None:
        """Raise ValueError if this engagement, with these keys, cannot do one of the events."""
        for number, event in enumerate(self.events, start=1):
            try:
                self._check_action(event)
            except ValueError as error:
                raise KeyFault("events", f"event {number} {error}") from None
            if event.do in SENSOR_ACTIONS and not self.uses_images:
                raise ValueError(f'event {number} does "{event.do}", which needs seeker = "image"')

    def _check_action(self, event: Event) -> None:
        """Raise ValueError for an event that no scenario of this engagement could do."""
        known = (*COMMON_ACTIONS, *self.actions)
        if event.do in BUILT_IN_ACTIONS:  # Such an event has checked its own keys.
            if event.do not in known:
                raise ValueError(f'does "{event.do}", which {self.title} cannot do')
        elif event.do in known:
            event.check_keys()
        else:
            hint = suggest(event.do, known)
            raise ValueError(f'does "{printable(event.do)}", which is no action. {hint}')
