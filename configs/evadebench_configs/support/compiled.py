"""How the project compiles a function."""

import functools
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba

from evadebench_configs.support.code_cache import CodeCache
from evadebench_configs.support.interrupts import keeping_interrupts

_FIRST_PROCESS = os.getpid()


def compiled[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compile a `function` with numba, and cache it on disk for every other process.

    NumPy's error model drops the check on each division, which would keep loops from vectorising.
    There is no fast maths, so that results do not hang on the compiler's choices.
    """
    return _compile(function)


def inlined[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compile a `function` into each caller: a loop that makes calls is not vectorised."""
    return _compile(function, forceinline=True)


def threaded[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compile a `function`, and share each `numba.prange` loop among the cores.

    A forked process uses one core, because OpenMP ends a child that starts its threads again.
    Only Python can call the result, not other compiled code.
    """
    on_every_core = _compile(function, parallel=True)
    on_one_core = _compile(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if os.getpid() == _FIRST_PROCESS:
            return on_every_core(*arguments)
        return on_one_core(*arguments)

    return cast("FunctionT", call)


def _compile[FunctionT: Callable[..., Any]](function: FunctionT, **options: Any) -> FunctionT:
    dispatcher: Any = numba.njit(error_model="numpy", **options)(function)
    if dispatcher is function:  # NUMBA_DISABLE_JIT is set, for a debugger.
        return function
    with suppress(RuntimeError):  # No folder can be written to, so each process compiles.
        dispatcher._cache = CodeCache(dispatcher)
    dispatcher.compile = keeping_interrupts()(dispatcher.compile)
    return cast("FunctionT", dispatcher)
