"""The base of every schema, and the typed quantities that schemas are made of."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, Strict

MAX_SEED = 2**63 - 1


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


def between(low: float, high: float, hint: str = "") -> AfterValidator:
    """Bound a number; the hint names the unit, which is the usual mistake."""

    def check(value: float) -> float:
        if not low <= value <= high:
            raise ValueError(f"must be from {low:.10g} to {high:.10g}{hint and ' '}{hint}")
        return value

    return AfterValidator(check)


def _ordered(pair: tuple[Any, Any]) -> tuple[Any, Any]:
    if pair[0] > pair[1]:
        raise ValueError("must be [low, high], the smaller first")
    return pair


RADIANS = "(angles are in radians)"
FROM_LIST = Strict(False)  # TOML has lists, and frozen settings need tuples.
ORDERED = AfterValidator(_ordered)

Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]
Fraction = Annotated[float, between(0, 1, "(a fraction, not a percentage)")]
