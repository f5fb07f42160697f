"""A networked hardware-in-the-loop bench for research and teaching on learned evasion."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import evadebench_decision  # noqa: F401 (It registers the Gymnasium environments.)

if TYPE_CHECKING:
    from evadebench.campaigns.running import campaign
    from evadebench.core.result import RunResult
    from evadebench.environment import make_env
    from evadebench.recording.loading import load
    from evadebench.running import run
    from evadebench.scoring.running import score
    from evadebench_configs.support.errors import BenchError, InputError
    from evadebench_decision.policies.in_environment import load_policy

__all__ = [
    "BenchError",
    "InputError",
    "RunResult",
    "campaign",
    "load",
    "load_policy",
    "make_env",
    "run",
    "score",
]

# Imported on first use, so that `--help` and each module's process load only what they need.
_HOMES = {
    "BenchError": "evadebench_configs.support.errors",
    "InputError": "evadebench_configs.support.errors",
    "RunResult": "evadebench.core.result",
    "campaign": "evadebench.campaigns.running",
    "load": "evadebench.recording.loading",
    "load_policy": "evadebench_decision.policies.in_environment",
    "make_env": "evadebench.environment",
    "run": "evadebench.running",
    "score": "evadebench.scoring.running",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evadebench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
