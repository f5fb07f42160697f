"""Find the policy and the detector that flew a run, of which it holds only a name and a hash.

A name is never taken for a path. A user's file comes from the user, and must have that hash.
"""

from contextlib import suppress
from typing import Literal, NamedTuple

from evadebench_configs.support.errors import InputError
from evadebench_configs.support.models import ModelFile
from evadebench_decision.engagement import Engagement
from evadebench_decision.policies.loading import load_policy
from evadebench_decision.policies.sources import HASH_DIGITS, find_policy
from evadebench_detector import shipped_detector


class Wanted(NamedTuple):
    """A model that flew a run."""

    kind: Literal["policy", "detector"]
    name: str
    sha256: str

    def __str__(self) -> str:
        return f"the {self.kind} {self.name:.200} (sha256 {self.sha256[:HASH_DIGITS]})"

    @property
    def attribute(self) -> str:
        """What flew of a Python file; nothing for any other model."""
        _, _, attribute = self.name.rpartition(".py:")
        return attribute if ".py:" in self.name else ""

    @property
    def has_file(self) -> bool:
        """Whether it came from a file, and was not a Python object."""
        return self.kind == "detector" or bool(self.attribute) or ".onnx" in self.name.lower()

    def is_given_by(self, option: str) -> bool:
        """Return whether an `option`, as `--policy` or `--detector` takes it, is this model."""
        with suppress(InputError):
            if self.kind == "detector":
                return self._is_file(ModelFile.read(option))
            source = find_policy(option)
            if source.file and source.attribute == self.attribute:
                return self._is_file(source.file)
        return False

    def _is_file(self, file: ModelFile) -> bool:
        return self.sha256 in (file.sha256, file.first_sha256)


class FileNeeded(InputError):
    """A run can be flown again once the user has given the file that is `wanted`."""

    def __init__(self, wanted: Wanted) -> None:
        super().__init__(f"This run needs {wanted}. Give its file with --{wanted.kind}.")
        self.wanted = wanted


def shipped_policy(engagement: Engagement, wanted: Wanted) -> str | None:
    """Return what `--policy` calls the policy of an `engagement` that is `wanted`, if it ships.

    A learned policy is known by its hash, since an earlier release had another under its name.
    """
    if not wanted.sha256:
        return wanted.name if wanted.name in engagement.baselines else None
    name, _, _ = wanted.name.partition("@")
    if name not in engagement.trained:
        return None
    try:
        return load_policy(find_policy(f"{name}@{wanted.sha256}"), engagement).name
    except InputError:
        return None


def is_standard(detector: Wanted) -> bool:
    """Return whether a `detector` is the shipped one, or none at all."""
    return detector.sha256 in ("", shipped_detector().sha256)


class OwnModels:
    """The models that the user has given this console, as `--policy` or `--detector` takes them."""

    def __init__(self) -> None:
        self._given: list[str] = []

    def add(self, option: str) -> None:
        """Remember one more `option`."""
        if option and option not in self._given:
            self._given.append(option)

    def add_file(self, wanted: Wanted, path: str) -> None:
        """Take the file at a `path` for the model that is `wanted`, or raise InputError."""
        option = f"{path}:{wanted.attribute}" if wanted.attribute else path
        if not wanted.is_given_by(option):
            found = ModelFile.read(path).sha256[:HASH_DIGITS]
            raise InputError(f"{path}: is not {wanted}. Its own hash is {found}.")
        self.add(option)

    def policy(self, engagement: Engagement, wanted: Wanted) -> str:
        """Return what `--policy` calls the policy of an `engagement` that is `wanted`."""
        return shipped_policy(engagement, wanted) or self._own(wanted)

    def detector(self, wanted: Wanted) -> str:
        """Return the file of the detector that is `wanted`; nothing for the standard one."""
        return "" if is_standard(wanted) else self._own(wanted)

    def _own(self, wanted: Wanted) -> str:
        for option in self._given:
            if wanted.is_given_by(option):
                return option
        if not wanted.has_file:
            raise InputError(
                f"This run used a policy {wanted.name} that is not shipped, and came from no file."
            )
        raise FileNeeded(wanted)
