"""Where two messages differ."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import Message

from evadebench_proto.module import Packet

_WALL_TIMES = ("policy_s",)


class Tolerance(NamedTuple):
    """How far apart two values may be and still count as the same."""

    state: float = 0.0  # relative, and absolute near 0
    grey_levels: int = 0  # of a pixel
    counts: float = 0.0  # of the sensor's readings for black and white
    probability: float = 0.0  # of recognition
    ignored: tuple[str, ...] = ()  # fields that are not compared


EXACT = Tolerance()
# Another processor sums in another order. That can move a box across a threshold, and it changes
# any hash, so there neither is compared.
ACROSS_PLATFORMS = Tolerance(
    state=1e-4, grey_levels=2, counts=4.0, probability=0.02, ignored=("boxes", "digest")
)


class Mismatch(NamedTuple):
    """One field that differs."""

    field: str
    recorded: Any
    now: Any


def _slack(name: str, tolerance: Tolerance) -> float:
    """Return by how much a field of some name may differ, however small its value."""
    if name == "probability":
        return tolerance.probability
    if name.endswith("_counts"):
        return tolerance.counts
    return tolerance.state


def _fields(name: str, old: Any, new: Any, tolerance: Tolerance) -> Iterator[Mismatch]:
    """Yield each difference within two values of the field `name`, at any depth."""
    if old == new:
        return
    if isinstance(old, Message):
        for field in old.DESCRIPTOR.fields:
            if field.name not in (*_WALL_TIMES, *tolerance.ignored):
                inner = f"{name}.{field.name}".lstrip(".")
                yield from _fields(
                    inner, getattr(old, field.name), getattr(new, field.name), tolerance
                )
    elif isinstance(old, float) and isinstance(new, float):
        if not math.isclose(old, new, rel_tol=tolerance.state, abs_tol=_slack(name, tolerance)):
            yield Mismatch(name, old, new)
    elif hasattr(old, "keys"):  # a map
        for key in sorted({*old, *new}):
            yield from _fields(f"{name}[{key}]", old.get(key), new.get(key), tolerance)
    elif isinstance(old, str) or not hasattr(old, "__len__"):  # a single value
        yield Mismatch(name, old, new)
    elif len(old) != len(new):
        yield Mismatch(f"number of {name}", len(old), len(new))
    else:
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _fields(f"{name}[{index}]", *pair, tolerance)


def mismatches(recorded: Packet, now: Packet, tolerance: Tolerance) -> Iterator[Mismatch]:
    """Yield each field in which two messages of one kind differ, and the worst pixel.

    Args:
        recorded: The message as it was.
        now: The same message, made again.
        tolerance: What is too small a difference to count.
    """
    body = str(recorded.envelope.WhichOneof("body"))
    yield from _fields("", getattr(recorded.envelope, body), getattr(now.envelope, body), tolerance)
    old = recorded.pixels
    new = now.pixels
    if old is not None and new is not None and old.shape == new.shape:
        gaps = np.maximum(old, new) - np.minimum(old, new)
        row, column = np.unravel_index(gaps.argmax(), gaps.shape)
        if gaps[row, column] > tolerance.grey_levels:
            yield Mismatch(f"pixels[{row}, {column}]", int(old[row, column]), int(new[row, column]))
