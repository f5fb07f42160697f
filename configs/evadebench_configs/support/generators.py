"""The global random generators of Python, NumPy and torch."""

import importlib.abc
import importlib.util
import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType

import numpy as np


@contextmanager
def keeping_generators() -> Iterator[None]:
    """Leave the caller's generators where they stood, whatever is seeded or drawn inside."""
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        torch = sys.modules.get("torch")
        if torch:
            restore.callback(torch.set_rng_state, torch.get_rng_state())
        else:
            restore.callback(seed_torch, None)  # A policy may import it, and then it is seeded.
        if torch and torch.cuda.is_initialized():
            restore.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        yield


def seed_torch(seed: int | None) -> None:
    """Seed torch if it has been imported; with None, unpredictably, as an import does."""
    torch = sys.modules.get("torch")
    if not torch:
        return
    if seed is None:
        torch.default_generator.seed()
    elif torch.cuda.is_available():
        torch.manual_seed(seed)
    else:
        torch.default_generator.manual_seed(seed)  # The same, without queuing work for a GPU.


def seed_all(seed: int) -> None:
    """Seed each generator with a number under 2**32."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    seed_torch(seed)


class SeedTorchOnImport(importlib.abc.MetaPathFinder):
    """While in `sys.meta_path`, this seeds torch as soon as a policy imports it."""

    def __init__(self) -> None:
        self.seed = 0
        self._is_searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Find torch as Python would, and have its loader seed it."""
        if name != "torch" or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec and spec.loader:
            run_module = spec.loader.exec_module

            def run_and_seed(module: ModuleType) -> None:
                run_module(module)
                seed_torch(self.seed)

            spec.loader.exec_module = run_and_seed  # type: ignore[method-assign]
        return spec
