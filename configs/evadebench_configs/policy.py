"""What a user can name as a policy, in a form that can be sent to a campaign's workers."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import cloudpickle

from evadebench_configs.errors import InputError, suggest
from evadebench_configs.models import ModelFile
from evadebench_configs.scenario import SCHEMAS

TRAINED = ("learned", "paper")

PolicyLike = str | os.PathLike[str] | Callable[..., Any]


def shipped_policies(engagement: str) -> tuple[str, ...]:
    """Return the names of an engagement's trained policies and baselines."""
    return get_args(SCHEMAS[engagement].model_fields["policy"].annotation)


@dataclass(frozen=True)
class PolicySource:
    """A shipped name, a file's bytes, or a Python object."""

    name: str
    file: ModelFile | None = None
    attribute: str = ""  # of a Python file
    folder: str = ""  # from which a Python file may import its neighbours
    function: Callable[..., Any] | None = None

    @property
    def is_shipped(self) -> bool:
        """Whether every installation has it."""
        return not (self.file or self.function)

    @property
    def sha256(self) -> str:
        """The hash of a Python object, as it would be sent to a worker."""
        return hashlib.sha256(cloudpickle.dumps(self.function)).hexdigest()


def find_policy(policy: PolicyLike) -> PolicySource:
    """Read a shipped name, FILE.onnx, FILE.py:NAME, or a callable."""
    if callable(policy):
        return PolicySource(getattr(policy, "__name__", type(policy).__name__), function=policy)
    text = os.fspath(policy)
    shipped = dict.fromkeys(name for engagement in SCHEMAS for name in shipped_policies(engagement))
    path, _, attribute = text.rpartition(":")
    if text in shipped:
        return PolicySource(text)
    if path.lower().endswith(".py") and attribute:
        file, folder = ModelFile.read(path), str(Path(path).resolve().parent)
        return PolicySource(f"{file.name}:{attribute}", file, attribute, folder)
    if text.lower().endswith(".onnx"):
        return PolicySource(Path(text).name, ModelFile.read(text))
    if ".py" in text.lower():
        raise InputError(f'Name the function or class too, as in "{text.rstrip(":")}:policy".')
    raise InputError(
        f'There is no policy "{text}". {suggest(text, shipped)} '
        "Your own is FILE.onnx or FILE.py:NAME."
    )
