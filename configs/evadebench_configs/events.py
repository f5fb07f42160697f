"""A scenario's events: things that happen once, at a time or on a condition."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evadebench_configs.fields import Distance, Fraction, Release, Settings, TurnRate, between

COMMON_ACTIONS = ("control", "marker")  # Every engagement can do these.
SENSOR_ACTIONS = ("blank", "freeze", "noise", "delay", "drop")  # These act on the image loop.
# The keys that each action needs. Any other action is an engagement's own, and may take a value.
BUILT_IN_ACTIONS = {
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
_HANDOVERS = {"script": "take control from the policy", "policy": "hand control to the policy"}

Seconds = Annotated[float, between(0, 36_000, "s")]
Line = Annotated[str, Field(max_length=1000)]
Role = Literal["decision", "scene", "detector"]


class Event(Settings):
    """Something that happens once, at a time or on a condition."""

    at: Seconds | None = None
    """Fire at the first tick from this time on [s]."""
    range_below: Distance | None = None
    """Fire at the first tick whose range is under this [m]; with `at`, not before then."""
    do: Annotated[str, Field(max_length=100)]
    """What happens: one of the [actions](scenarios.md#events) that the engagement can do."""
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
    value: Annotated[float, between(-1e9, 1e9)] | None = None
    """For an action of an engagement's own, such as "steer_target". Without it, 0."""
    caption: Line | None = None
    """For "marker", or beside any other event."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.at is None and self.range_below is None:
            raise ValueError('needs "at" or "range_below", to say when it fires')
        if self.do in BUILT_IN_ACTIONS:  # Only the scenario knows whether there is any other.
            self.check_keys()
        return self

    def check_keys(self) -> None:
        """Raise ValueError unless it has the keys that its action needs, and no others."""
        needed = BUILT_IN_ACTIONS.get(self.do, ())
        allowed = {*needed, "at", "range_below", "do", "caption"}
        if self.do in SENSOR_ACTIONS:
            allowed.add("duration")
        if self.do not in BUILT_IN_ACTIONS:
            allowed.add("value")
        given = self.model_dump(exclude_none=True)
        for key in needed:
            if key not in given:
                raise ValueError(f'does "{self.do}", which needs "{key}"')
        for key in given:
            if key not in allowed:
                raise ValueError(f'does "{self.do}", which takes no "{key}"')

    def __str__(self) -> str:
        if self.caption:
            return self.caption
        if self.duration is None:
            return self._action_in_words()
        return f"{self._action_in_words()}, for {self.duration:g} s"

    def _action_in_words(self) -> str:
        if self.velocity is not None:
            north, up, east = map(_plain, self.velocity)
            return f"release a flare: north {north}, up {up}, east {east} m/s"
        if self.turn_rate is not None:
            return f"turn at {_plain(self.turn_rate)} rad/s"
        if self.to is not None:
            return _HANDOVERS[self.to]
        if self.level is not None:
            return f"add noise of {self.level:g} grey levels to the picture"
        if self.by is not None:
            return f"delay messages to the {self.link} module by {self.by:g} s"
        if self.probability is not None:
            return f"drop {100 * self.probability:g}% of messages to the {self.link} module"
        if self.do in ("blank", "freeze"):
            return f"{self.do} the picture"
        action = self.do.replace("_", " ")
        if self.value is None:
            return action
        return f"{action}: {_plain(self.value)}"


def _plain(number: float) -> str:
    return f"{number:zg}"  # "z" drops the sign of -0.
