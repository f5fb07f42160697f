"""Copy a policy that was given as a Python object, with its globals as they now are."""

import io
import marshal
import pickle
import sys
from annotationlib import Format, ForwardRef, get_annotations
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from evadebench_decision.policies.imports import is_installed


def _is_users(name: str, module: ModuleType) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__")
    if not isinstance(file, str) or not file.endswith(".py") or name != module.__name__:
        return False
    return not name.startswith(("evadebench", "__")) and not is_installed(file)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Also takes annotations that name what was imported for type checkers alone."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ForwardRef):  # It would take along all of its module's globals.
            return str, (value.__forward_arg__,)
        try:
            return super().reducer_override(value)
        except NameError:
            if not isinstance(value, FunctionType):
                raise
        value.__annotations__ = get_annotations(value, format=Format.STRING)
        return super().reducer_override(value)


def pickled(policy: Any) -> bytes:
    """Return a `policy` as bytes. What can be imported is pickled by its name alone."""
    file = io.BytesIO()
    _Pickler(file).dump(policy)
    return file.getvalue()


class _ClassNotingPickler(_Pickler):
    """Notes the top-level classes of some modules as it meets them."""

    def __init__(self, file: io.BytesIO, modules: dict[str, ModuleType]) -> None:
        super().__init__(file)
        self._modules = modules
        self.classes: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, which errors give.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, type):
            module = self._modules.get(value.__module__)
            if module and value is vars(module).get(value.__name__):
                self.classes.append(value)
        return super().reducer_override(value)


def copier(policy: Any) -> Callable[[], Any]:
    """Return a function that makes a new copy of a `policy`, in this process or another.

    The user's own functions and classes are pickled whole, so each copy has globals of its own.
    """
    modules = {name: one for name, one in list(sys.modules.items()) if _is_users(name, one)}
    file = io.BytesIO()
    with ExitStack() as stack:
        for name in modules.keys() - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, modules[name])
        pickler = _ClassNotingPickler(file, modules)
        pickler.dump(policy)
        pickler.dump(tuple(pickler.classes))
    return partial(_load, file.getvalue())


def _load(data: bytes) -> Any:
    unpickler = pickle.Unpickler(io.BytesIO(data))
    policy = unpickler.load()
    # What the policy unpickles or imports later must be of its own classes, and not of twins.
    for kind in unpickler.load():
        with suppress(ImportError):  # A cluster's machine need not have the user's files.
            setattr(import_module(kind.__module__), kind.__name__, kind)
    return policy
