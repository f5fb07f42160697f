"""The base of every schema, and the typed quantities that schemas are made of."""

import math
import numbers
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, Strict

from evadebench_configs.support.errors import InputError

MAX_SEED = 2**63 - 1
VALIDATION_SEEDS = range(500_000, 1_000_000)  # For choosing among checkpoints and tunings.
EVALUATION_SEEDS = range(1_000_000, 2_000_000)  # No training or tuning may use these.
MAX_RELEASE_SPEED = 30.0  # [m/s] of a flare, relative to the aircraft


class Settings(BaseModel):
    """A frozen table of a TOML file. A field's docstring is its entry in the manual."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        strict=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


@dataclass(frozen=True)
class Span:
    """The numbers that a key allows. Calling it checks one."""

    low: float
    high: float
    hint: str

    def __str__(self) -> str:
        return f"{self.low:.10g} to {self.high:.10g} {self.hint}".rstrip()

    def __call__(self, value: float) -> float:
        """Return a `value` that lies in it, or raise ValueError."""
        if not self.low <= value <= self.high:
            raise ValueError(f"must be from {self}")
        return value


def between(low: float, high: float, hint: str = "") -> AfterValidator:
    """Bound a number, as in `Annotated[float, between(0, 10, "s")]`.

    Args:
        low: The least that is allowed.
        high: The most that is allowed.
        hint: Follows them in the error. It names the unit, which is the usual mistake.
    """
    return AfterValidator(Span(low, high, hint))


def check_seed(seed: object) -> int:
    """Return a `seed` that came from outside a schema as an int, or raise InputError."""
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) <= MAX_SEED:
        raise InputError(f"The seed is {seed!r}, but must be a whole number from 0 to {MAX_SEED}.")
    return int(seed)


def _ordered(pair: tuple[Any, Any]) -> tuple[Any, Any]:
    low, high = pair
    if low > high:
        raise ValueError("must be [low, high], the smaller first")
    return pair


def _releasable(velocity: tuple[float, float, float]) -> tuple[float, float, float]:
    if math.hypot(*velocity) > MAX_RELEASE_SPEED * 1.01:
        raise ValueError(f"must be no longer than {MAX_RELEASE_SPEED:g} m/s")
    return velocity


RADIANS = "(angles are in radians)"
FROM_LIST = Strict(False)  # TOML has lists, and frozen settings need tuples.
ORDERED = AfterValidator(_ordered)

Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]
Fraction = Annotated[float, between(0, 1, "(a fraction, not a percentage)")]
Distance = Annotated[float, between(0, 1_000_000, "m")]
TurnRate = Annotated[float, between(-0.5, 0.5, f"rad/s {RADIANS}")]
Release = Annotated[tuple[float, float, float], FROM_LIST, AfterValidator(_releasable)]
