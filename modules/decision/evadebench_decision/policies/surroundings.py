"""Keep a user's Python and its caller out of each other's global state."""

import os
import sys
from typing import Any, NamedTuple, Self

import numpy as np

from evadebench_configs.support import generators
from evadebench_decision.policies.imports import FileImports


class _Settings(NamedTuple):
    """What a policy may set for its whole process, and other code would feel."""

    folder: str
    environment: dict[str, str]
    numpy_errors: Any
    torch: tuple[Any, bool] | None  # its default type, and whether it records gradients

    @classmethod
    def read(cls) -> Self:
        torch_settings = None
        if torch := sys.modules.get("torch"):
            torch_settings = (torch.get_default_dtype(), torch.is_grad_enabled())
        return cls(os.getcwd(), os.environ.copy(), np.geterr(), torch_settings)  # noqa: PTH109

    def replace(self, present: _Settings) -> None:
        """Put these in place of the `present` ones."""
        if self.folder != present.folder:
            os.chdir(self.folder)
        if self.environment != present.environment:
            for name in present.environment.keys() - self.environment.keys():
                del os.environ[name]
            os.environ.update(self.environment)
        np.seterr(**self.numpy_errors)
        if torch := sys.modules.get("torch"):
            dtype, records_gradients = self.torch or (torch.float32, True)
            torch.set_default_dtype(dtype)
            torch.set_grad_enabled(records_gradients)


class Surroundings:
    """A policy's own imports, working folder and settings. They hold inside `with` only."""

    def __init__(self) -> None:
        self._torch_seeder = generators.SeedTorchOnImport()
        self._settings: _Settings | None = None
        self._imports: FileImports | None = None

    def start_afresh(self, imports: FileImports | None = None) -> None:
        """Begin again from the caller's settings, with a file's `imports`. Call it outside."""
        self._settings = None
        self._imports = imports

    def seed(self, seed: int) -> None:
        """Seed the global generators with a number under 2**32. Call it inside."""
        self._torch_seeder.seed = seed
        generators.seed_all(seed)

    def __enter__(self) -> None:
        self._callers_settings = _Settings.read()
        if self._settings:
            self._settings.replace(self._callers_settings)
        if self._imports:
            self._imports.enter()
        sys.meta_path.insert(0, self._torch_seeder)

    def __exit__(self, *_: object) -> None:
        sys.meta_path.remove(self._torch_seeder)
        if self._imports:
            self._imports.leave()
        self._settings = _Settings.read()
        self._callers_settings.replace(self._settings)
