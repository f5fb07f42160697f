"""Keep a user's Python and its caller out of each other's global state."""

import os
import sys

from evadebench_configs.support import generators
from evadebench_decision.policies.imports import FileImports


class Surroundings:
    """A policy's own working folder and imports. They hold inside `with` only."""

    def __init__(self) -> None:
        self._torch_seeder = generators.SeedTorchOnImport()
        self._folder: str | None = None
        self._imports: FileImports | None = None

    def start_afresh(self, imports: FileImports) -> None:
        """Begin again in the caller's working folder, with a file's imports. Call it outside."""
        self._folder = None
        self._imports = imports

    def seed(self, seed: int) -> None:
        """Seed the global generators with a number under 2**32. Call it inside."""
        self._torch_seeder.seed = seed
        generators.seed_all(seed)

    def __enter__(self) -> None:
        self._callers_folder = os.getcwd()  # noqa: PTH109
        if self._folder:
            os.chdir(self._folder)
        if self._imports:
            self._imports.enter()
        sys.meta_path.insert(0, self._torch_seeder)

    def __exit__(self, *_: object) -> None:
        sys.meta_path.remove(self._torch_seeder)
        if self._imports:
            self._imports.leave()
        folder = os.getcwd()  # noqa: PTH109
        if folder != self._callers_folder:
            self._folder = folder
            os.chdir(self._callers_folder)
