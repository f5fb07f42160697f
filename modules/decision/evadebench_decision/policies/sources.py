"""What a user can name as a policy, in a form that can be sent to a campaign's workers."""

import hashlib
import inspect
import os
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from evadebench_configs.support.errors import InputError, printable, suggest
from evadebench_configs.support.models import ModelFile
from evadebench_decision.policies.copying import copier, pickled
from evadebench_decision.registry import engagements

HASH_DIGITS = 12  # that name an earlier release's model, as in learned@0123456789ab
OWN_MARK = " (own)"  # after a user's name for a policy, if a shipped one has that name

PolicyLike = str | os.PathLike[str] | Callable[..., Any]


def _shipped_names() -> list[str]:
    return list(dict.fromkeys(name for one in engagements() for name in one.policies))


def own_name(name: str) -> str:
    """Return a user's name for a policy, marked if it could be taken for a shipped one."""
    if name.strip() in _shipped_names():
        return name.strip() + OWN_MARK
    return printable(name)


@dataclass(frozen=True)
class PolicySource:
    """A shipped name, a file's bytes, or a Python object."""

    name: str
    file: ModelFile | None = None
    attribute: str = ""  # of a Python file
    make: Callable[[], Any] | None = None  # gives a Python object for each run
    sha256: str = ""  # of such an object, once it is frozen; or of the shipped model that is meant

    @property
    def is_shipped(self) -> bool:
        """Whether every installation has it."""
        return not (self.file or self.make)

    @property
    def key(self) -> tuple[object, ...]:
        """What tells it from the other policies in this process, even from one of its name."""
        return self.name, self.sha256, id(self.file), id(self.make)

    @property
    def is_python(self) -> bool:
        """Whether it is a user's code, which can do anything."""
        return bool(self.attribute or self.make)

    def files(self) -> list[Path]:
        """Return the policy's files, and for a Python file the neighbours that it could import."""
        if not self.file:
            return []
        if not self.attribute:
            return list(self.file.paths)
        return [*self.file.paths, *self.file.paths[0].parent.glob("*.py")]

    def frozen(self) -> PolicySource:
        """Return a source that gives each run its own copy of a Python object, as it is now."""
        if not self.make:
            return self
        policy = self.make()
        try:
            data = pickled(policy)
        except Exception as error:
            raise InputError(
                f'The policy "{self.name}" cannot be copied for each run: {error}. '
                "Put it in a file, and give it as FILE.py:NAME."
            ) from None
        # The pickle may hold its name alone, so its file is hashed too.
        digest = hashlib.sha256(data)
        home = inspect.getmodule(policy)
        file = getattr(home, "__file__", None)
        if home and file and home.__name__ != "__main__":
            digest.update(Path(file).read_bytes())
        with suppress(Exception):  # Globals that hold a session or an open file have to be shared.
            return replace(self, make=copier(policy), sha256=digest.hexdigest())
        return replace(self, make=partial(pickle.loads, data), sha256=digest.hexdigest())


def read_python_file(text: str) -> PolicySource | None:
    """Read the file that a `text` of the form FILE.py:NAME names; for any other text, nothing."""
    path, _, attribute = text.rpartition(":")
    if not (path.lower().endswith(".py") and attribute):
        return None
    file = replace(ModelFile.read(path), paths=(Path(path).resolve(),))
    return PolicySource(f"{file.name}:{printable(attribute)}", file, attribute)


def find_policy(policy: PolicyLike) -> PolicySource:
    """Read a `policy`: a shipped name, NAME@HASH, FILE.onnx, FILE.py:NAME, or a callable."""
    if callable(policy):
        name = getattr(policy, "__name__", type(policy).__name__)
        return PolicySource(own_name(name), make=lambda: policy)
    text = os.fspath(policy)
    if text in _shipped_names():
        return PolicySource(text)
    name, _, digits = text.partition("@")
    if name in _shipped_names() and re.fullmatch(f"[0-9a-f]{{{HASH_DIGITS},64}}", digits):
        return PolicySource(name, sha256=digits)
    if source := read_python_file(text):
        return source
    if text.lower().endswith(".onnx"):
        file = ModelFile.read(text)
        return PolicySource(file.name, file)
    if ".py" in text.lower():
        raise InputError(f'Name the function or class too, as in "{text.rstrip(":")}:policy".')
    raise InputError(
        f'There is no policy "{text}". {suggest(text, _shipped_names())} '
        "Your own is FILE.onnx or FILE.py:NAME."
    )
