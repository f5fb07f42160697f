"""A user's Python as a policy: importing it, and building it afresh for each run."""

import copy
import hashlib
import inspect
import random
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from evadebench_configs.errors import InputError, suggest
from evadebench_configs.models import ModelFile

_GENERATOR_NAMES = ("random", "rng", "generator")


def describe_error(error: BaseException) -> str:
    """Return what a user's code raised, and the innermost place of theirs where it did."""
    ours = (str(Path(__file__).parent), sys.prefix, sys.base_prefix, "<")
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"


class PolicyFile:
    """One file, and the neighbours that it imports.

    Two policies in one campaign may each have a `params.py` beside them. Python has one table of
    modules, so whichever is about to fly puts its own into that table.
    """

    _active: ClassVar["PolicyFile | None"] = None

    def __init__(self, file: ModelFile, folder: str) -> None:
        self._file, self._folder = file, folder
        self._neighbours: dict[str, ModuleType] = {}
        self._module = ModuleType(f"evadebench_policy_{file.sha256[:16]}")
        self._module.__file__ = str(Path(folder, file.name))
        self.activate()
        try:
            exec(compile(file.data, self._module.__file__, "exec"), self._module.__dict__)
        except (Exception, SystemExit) as error:
            raise InputError(f"{file.name}: cannot be loaded: {describe_error(error)}") from None

    def _imported(self) -> dict[str, ModuleType]:
        """Return the modules that were imported from the folder since this became active."""
        new = {name: sys.modules[name] for name in sorted(sys.modules.keys() - self._others)}
        return {
            name: module
            for name, module in new.items()
            if str(getattr(module, "__file__", "")).startswith(
                str(Path(self._folder, name.partition(".")[0]))
            )
        }

    def activate(self) -> None:
        """Make this file's neighbours, and no other policy's, the ones that imports find."""
        if (last := PolicyFile._active) is self:
            return
        if last:
            last._neighbours = {name: sys.modules.pop(name) for name in last._imported()}
            with suppress(ValueError):
                sys.path.remove(last._folder + "/")
        PolicyFile._active, self._others = self, set(sys.modules)
        # Dataclasses and pickle look the file's own module up too.
        sys.modules.update({self._module.__name__: self._module, **self._neighbours})
        sys.path.append(self._folder + "/")  # The slash tells our entry from one of the user's.

    @property
    def neighbours_sha256(self) -> str:
        """A hash of the neighbours that the file imported on loading; empty if there are none."""
        self.activate()
        files = [Path(str(module.__file__)).read_bytes() for module in self._imported().values()]
        return hashlib.sha256(b"".join(files)).hexdigest() if files else ""

    def find(self, name: str) -> Callable[[], Any]:
        """Return a function that gives the named policy, as the file left it."""
        members = vars(self._module)
        if not callable(members.get(name)):
            own = [key for key, value in members.items() if callable(value) and key[0] != "_"]
            hint = suggest(name, own) if own else ""
            raise InputError(f'{self._file.name}: has no function or class "{name}". {hint}')

        def fresh() -> Any:
            self.activate()
            with suppress(TypeError):  # An object that holds a session or a file has to be shared.
                return copy.deepcopy(members[name])
            return members[name]

        return fresh


def build_for_run(policy: Any, generator: np.random.Generator) -> Any:
    """Return a function as it is, or a new object of a class."""
    # A policy that draws from a global generator is then repeatable too.
    seed = int(generator.integers(2**32))
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if not inspect.isclass(policy):
        return policy
    parameters = inspect.signature(policy).parameters
    if named := [name for name in _GENERATOR_NAMES if name in parameters]:
        return policy(**{named[0]: generator})
    try:
        inspect.signature(policy).bind()
    except TypeError:
        return policy(generator)  # type: ignore[call-arg]
    return policy()
