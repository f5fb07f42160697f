"""A scenario's [expect]: what a run of it must show."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, ConfigDict, model_validator

from evadebench_configs.fields import Settings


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
    if isinstance(value, dict | Bounds):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        return {"min": value, "max": value}
    if isinstance(value, list) and len(value) == 2:
        return {"min": value[0], "max": value[1]}
    raise ValueError("must be a number, [min, max] or a table such as { max = 900 }")


Bounded = Annotated[Bounds, BeforeValidator(_as_bounds)]
Timed = Literal["tick", "policy", "link", "jitter", "decision", "scene", "detector"]
Statistic = Literal["p50", "p99", "max"]


class Expect(Settings):
    """What a run must show. Any of its engagement's figures is a key here too.

    A figure takes `{ min = 50, max = 900 }`, `[50, 900]` or a number.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Bounded]  # the engagement's figures

    outcome: str | None = None
    """One of the engagement's outcomes, such as "escaped", "hit" or "timeout"."""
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
    missed_decisions: Bounded | None = None
    """Decisions that fell due while an action was on its way."""
    latency_ms: dict[Timed, dict[Statistic, Bounded]] | None = None
    """For example `latency_ms.policy.p99 = { max = 1 }`."""

    @model_validator(mode="before")
    @classmethod
    def _without_unset_keys(cls, values: object) -> object:
        """A resolved scenario of the first release has a null for each figure that it leaves."""
        if not isinstance(values, dict):
            return values
        return {key: value for key, value in values.items() if value is not None}


def expect_keys(figures: Iterable[str]) -> list[str]:
    """Return every dotted key below [expect], for an engagement with these `figures`."""
    unbounded = ["outcome", "latency_ms"]
    bounded = [*figures, *(key for key in Expect.model_fields if key not in unbounded)]
    for timed in get_args(Timed):
        unbounded.append(f"latency_ms.{timed}")
        bounded += [f"latency_ms.{timed}.{statistic}" for statistic in get_args(Statistic)]
    limits = [f"{key}.{limit}" for key in bounded for limit in Bounds.model_fields]
    return [f"expect.{key}" for key in (*unbounded, *bounded, *limits)]
