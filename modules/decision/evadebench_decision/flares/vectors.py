"""Vectors as tuples of three numbers, which compiled code holds without allocating memory."""

import math

from evadebench_configs.support.compiled import inlined
from evadebench_decision.simulation import Doubles

Triple = tuple[float, float, float]


@inlined
def triple(values: Doubles, first: int) -> Triple:
    """Return as a vector three of an array's `values`, from the index `first` on."""
    return values[first], values[first + 1], values[first + 2]


@inlined
def put_triple(values: Doubles, first: int, vector: Triple) -> None:
    """Write a `vector` over three of an array's `values`, from the index `first` on."""
    for axis in range(3):
        values[first + axis] = vector[axis]


@inlined
def minus(a: Triple, b: Triple) -> Triple:
    """Return the vector `a` less the vector `b`."""
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def moved(start: Triple, rate: Triple, time: float) -> Triple:
    """Return `start + rate * time`: a vector after it has changed steadily for a while."""
    return start[0] + rate[0] * time, start[1] + rate[1] * time, start[2] + rate[2] * time


@inlined
def scaled(vector: Triple, factor: float) -> Triple:
    """Return a `vector` times a `factor`."""
    return moved((0.0, 0.0, 0.0), vector, factor)


@inlined
def dot(a: Triple, b: Triple) -> float:
    """Return the scalar product of `a` and `b`."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def norm(vector: Triple) -> float:
    """Return the length of a `vector`."""
    return math.sqrt(dot(vector, vector))


@inlined
def clipped(value: float, low: float, high: float) -> float:
    """Return the number from `low` to `high` that is nearest to a `value`."""
    return min(max(value, low), high)
