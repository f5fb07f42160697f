"""A disk cache of compiled code that cannot hand back code of another source.

numba compiles the functions that a function calls, and the constants that it reads, into it. Its
own cache watches only the function's file, so it misses a change to any of those. Here each entry
is named by a hash of all of them, as they are in memory.
"""

import hashlib
import pickle
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import is_jitted

from evadebench_configs.support.interrupts import keeping_interrupts

# A full disk, or a file that a power cut left unfinished. The function is then compiled afresh.
_UNUSABLE = (OSError, EOFError, pickle.UnpicklingError)


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    """Yield a function's code, and that of its comprehensions and inner functions."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)


def _describe_value(value: Any, names: list[str], seen: set[int]) -> Iterator[object]:
    """Yield what numba would compile in of a global, given the names that its reader uses."""
    if is_jitted(value):
        yield from _describe_function(value, seen)
    elif isinstance(value, ModuleType):
        for name in names:
            member = vars(value).get(name)
            if member is not None and not isinstance(member, ModuleType):
                yield from _describe_value(member, names, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", ())
        for item in value:
            yield from _describe_value(item, names, seen)
    elif callable(value):  # A library's function or a type, such as a named tuple.
        yield getattr(value, "__name__", ""), getattr(value, "_fields", ())
    else:
        yield value


def _describe_function(dispatcher: Any, seen: set[int]) -> Iterator[object]:
    """Yield a compiled function's code and options, and all that it reads or calls."""
    function = dispatcher.py_func
    yield function.__module__, function.__qualname__
    if id(dispatcher) in seen:
        return
    seen.add(id(dispatcher))
    yield sorted((key, bool(value)) for key, value in dispatcher.targetoptions.items())
    yield function.__defaults__
    names: list[str] = []
    for code in _with_inner_code(function.__code__):
        constants = [one for one in code.co_consts if not isinstance(one, CodeType)]
        yield code.co_code, code.co_names, code.co_varnames, constants
        names += code.co_names
    for name in names:
        if name in function.__globals__:
            yield from _describe_value(function.__globals__[name], names, seen)


class CodeCache(FunctionCache):
    """numba's cache, in numba's folders, with one file for each source, signature and processor."""

    def __init__(self, dispatcher: Any) -> None:
        """Cache the code of a `dispatcher`, which is what `numba.njit` returns.

        Raise RuntimeError if neither the package nor the user's cache folder is writable.
        """
        super().__init__(dispatcher.py_func)
        self._dispatcher = dispatcher

    def _choose_file(self, signature: Any, codegen: Any) -> None:
        source = list(_describe_function(self._dispatcher, set()))
        identity = repr((source, str(signature), codegen.magic_tuple()))
        key = hashlib.sha256(identity.encode()).hexdigest()[:20]
        name = f"{self._dispatcher.py_func.__name__}-{key}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, source_stamp=key)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return the code that was compiled from this very source, or None. numba calls this.

        Args:
            sig: The types of the function's arguments.
            target_context: numba's description of the processor.
        """
        self._choose_file(sig, target_context.codegen())
        with suppress(*_UNUSABLE), keeping_interrupts():
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        """Keep the `data` just compiled for the argument types `sig`, if the disk takes it."""
        self._choose_file(sig, data.codegen)
        with suppress(*_UNUSABLE):
            self.flush()  # The index has this one entry, and a damaged one must not stay.
            super().save_overload(sig, data)
