"""How the project compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def compiled(function: FunctionT) -> FunctionT:
    """Compile with numba, and cache on disk so that each module process need not do it again.

    The cache watches only the function's own file: after editing a function that another file
    calls, run `make clean`. NumPy's error model drops the check on each division, which would
    keep loops from vectorising. There is no fast maths, so that results do not hang on the
    compiler's choices.
    """
    return _compile(function)


def inlined(function: FunctionT) -> FunctionT:
    """Compile likewise, and into each caller: a loop that makes calls is not vectorised."""
    return _compile(function, forceinline=True)


def threaded(function: FunctionT) -> FunctionT:
    """Compile likewise, and share each `numba.prange` loop among the cores."""
    return _compile(function, parallel=True)


def _compile(function: FunctionT, **options: Any) -> FunctionT:
    return cast("FunctionT", numba.njit(cache=True, error_model="numpy", **options)(function))
