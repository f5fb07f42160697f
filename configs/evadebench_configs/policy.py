"""What a user can name as a policy, in a form that can be sent to a campaign's workers."""

import hashlib
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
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
    make: Callable[[], Any] | None = None  # gives a Python object for each run
    sha256: str = ""  # of such an object, once it is frozen

    @property
    def is_shipped(self) -> bool:
        """Whether every installation has it."""
        return not (self.file or self.make)

    def files(self) -> list[Path]:
        """Return the policy's files, and for a Python file the neighbours that it could import."""
        if not self.file:
            return []
        if not self.attribute:
            return list(self.file.paths)
        return [*self.file.paths, *Path(self.folder).glob("*.py")]

    def frozen(self) -> "PolicySource":
        """Return a source that gives each run its own copy of a Python object, as it is now."""
        if not self.make:
            return self
        policy = self.make()
        try:
            data = cloudpickle.dumps(policy)
        except Exception as error:
            raise InputError(
                f'The policy "{self.name}" cannot be copied for each run: {error}. '
                "Put it in a file, and give it as FILE.py:NAME."
            ) from None
        # What can be imported is pickled by its name alone, so its file is hashed too.
        home = inspect.getmodule(policy)
        file = getattr(home, "__file__", None) if home and home.__name__ != "__main__" else None
        sha256 = hashlib.sha256(data + (Path(file).read_bytes() if file else b"")).hexdigest()
        return replace(self, make=partial(cloudpickle.loads, data), sha256=sha256)


def find_policy(policy: PolicyLike) -> PolicySource:
    """Read a shipped name, FILE.onnx, FILE.py:NAME, or a callable."""
    if callable(policy):
        return PolicySource(getattr(policy, "__name__", type(policy).__name__), make=lambda: policy)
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
