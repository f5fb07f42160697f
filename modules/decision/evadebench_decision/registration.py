"""Register the environments with Gymnasium, whether it is imported before this package or after.

Importing Gymnasium here would triple the time that `evadebench --help` takes, and slow the start of
every module's process. So where it is not loaded yet, the registration waits for its import.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def register_environments() -> None:
    """Register them now if Gymnasium is loaded, and otherwise as soon as it is."""
    gymnasium = sys.modules.get("gymnasium")
    if gymnasium:
        _register(gymnasium)
    else:
        sys.meta_path.insert(0, _GymnasiumFinder())


def _register(gymnasium: ModuleType) -> None:
    from evadebench_decision.registry import engagement_names, environment_id

    for name in engagement_names():
        if environment_id(name) in gymnasium.registry:
            continue
        gymnasium.register(
            environment_id(name),
            entry_point="evadebench_decision.environments:EngagementEnv",
            vector_entry_point="evadebench_decision.environments:EngagementVectorEnv",
            kwargs={"engagement": name},
        )


class _GymnasiumFinder:
    """Finds Gymnasium as Python's other finders would, and has it register once it has loaded."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "gymnasium":
            return None
        later_finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        for finder in later_finders:
            spec = finder.find_spec(name, path, target)
            if spec:
                spec.loader = _RegisteringLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _RegisteringLoader:
    """Gymnasium's own loader, with the registration as its last step."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = self._loader
        module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _register(module)
