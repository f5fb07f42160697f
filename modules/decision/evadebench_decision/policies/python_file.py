"""A user's Python as a policy: loading its file, and building it, afresh for each run."""

import atexit
import hashlib
import inspect
import time
import traceback
from annotationlib import Format
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from evadebench_configs.support.errors import InputError, suggest
from evadebench_configs.support.garbage import search_at_exit
from evadebench_configs.support.models import ModelFile
from evadebench_decision.policies.imports import FileImports, is_installed
from evadebench_decision.policies.surroundings import Surroundings

_GENERATOR_NAMES = ("random", "rng", "generator")
_LOADING_SEED = 0  # What the top of a file draws is the same in every run.

_finished: list[ModuleType] = []  # of the latest run to end, for any exit handler of its policy
_waits_for_exit_handlers = True


@atexit.register
def release_finished() -> None:
    """Empty a finished run's globals, which closes its files and frees its memory.

    The garbage collector would do so late, and in an order that loses what a file has buffered.
    """
    while _finished:
        vars(_finished.pop()).clear()


def expect_to_be_killed() -> None:
    """Release each run as soon as it ends, in a process that will run no exit handler."""
    global _waits_for_exit_handlers
    _waits_for_exit_handlers = False


def describe_error(error: BaseException) -> str:
    """Return the `error` that a user's code raised, and the innermost line of theirs in it."""
    ours = (str(Path(__file__).parent.parent), "<")
    place = ""
    for frame in traceback.extract_tb(error.__traceback__):
        if not frame.filename.startswith(ours) and not is_installed(frame.filename):
            place = f" ({Path(frame.filename).name}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{place}"


class PolicyFile:
    """One function or class of a file. Each run gets the file's globals as loading leaves them."""

    def __init__(self, file: ModelFile, attribute: str) -> None:
        """Load the file, and raise InputError if it gives no policy.

        Args:
            file: The source code, and its full path, beside which are its neighbours.
            attribute: The name of the function or class.
        """
        self._file = file
        self._path = str(file.paths[0])
        self._attribute = attribute
        self._code: Any = None
        self._unused: Any = None  # the policy of a loading that no run has had yet
        self.surroundings = Surroundings()
        self.reload_seconds = 0.0  # how long loading takes once the libraries are imported
        self._taken: FileImports | None = None  # of the run under way
        search_at_exit()
        self._load()

    def _load(self) -> None:
        module = ModuleType(f"evadebench_policy_{self._file.sha256[:16]}")
        module.__file__ = self._path
        imports = FileImports(module)
        self.surroundings.start_afresh(imports)
        with self.surroundings:
            self.surroundings.seed(_LOADING_SEED)
            try:
                if self._code is None:
                    self._code = compile(self._file.data, self._path, "exec")
                exec(self._code, vars(module))
            except (Exception, SystemExit) as error:
                fault = describe_error(error)
                raise InputError(f"{self._file.name}: cannot be loaded: {fault}") from None
        self._unused = self._find(vars(module))
        self._imports = imports
        self.neighbours_sha256 = _hash_files(imports.neighbours)

    def _find(self, members: dict[str, Any]) -> Any:
        if callable(members.get(self._attribute)):
            return members[self._attribute]
        others = [name for name, value in members.items() if callable(value) and name[0] != "_"]
        hint = suggest(self._attribute, others) if others else ""
        raise InputError(f'{self._file.name}: has no function or class "{self._attribute}". {hint}')

    def preload(self) -> None:
        """Load the file for the next run, unless that is done."""
        if self._unused is None:
            started = time.perf_counter()
            self._load()
            self.reload_seconds = time.perf_counter() - started

    def take(self) -> Any:
        """Return the function or class, with globals that no run has touched."""
        self.finish()
        self.preload()
        policy = self._unused
        self._unused = None
        self._taken = self._imports
        return policy

    def finish(self) -> None:
        """Say that the run that took the policy is over."""
        if self._taken:
            release_finished()
            _finished.extend(self._taken.modules)
            self._taken = None
            if not _waits_for_exit_handlers:
                release_finished()


def _hash_files(modules: dict[str, ModuleType]) -> str:
    """Return a hash of some modules' files, or nothing if there are none."""
    files = [vars(modules[name]).get("__file__") for name in sorted(modules)]
    contents = [Path(file).read_bytes() for file in files if file and Path(file).is_file()]
    if not contents:
        return ""
    return hashlib.sha256(b"".join(contents)).hexdigest()


def build_for_run(policy: Any, generator: np.random.Generator, surroundings: Surroundings) -> Any:
    """Seed the global generators; return a function as it is, or a new object of a class.

    Args:
        policy: The user's function, callable object or class.
        generator: The run's own. A class that asks for one is given it.
        surroundings: In which the policy will be called.
    """
    with surroundings:
        surroundings.seed(int(generator.integers(2**32)))
        if not inspect.isclass(policy):
            return policy
        # An annotation may name what was imported for type checkers alone.
        signature = inspect.signature(policy, annotation_format=Format.FORWARDREF)
        for name in _GENERATOR_NAMES:
            if name in signature.parameters:
                return policy(**{name: generator})
        try:
            signature.bind()
        except TypeError:
            return policy(generator)  # type: ignore[call-arg]
        return policy()
