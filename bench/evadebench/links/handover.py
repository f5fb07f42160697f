"""What the bench hands a lab's machine on standard input: a line of JSON, and then a zip file.

The user's files keep their places relative to each other and to the working folder, inside a
temporary folder there. So the module is started as it would be here.
"""

import io
import json
import os
import zipfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import IO

from evadebench.links.neighbours import neighbours_of
from evadebench.links.placement import Placement
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.models import MAX_MODEL_BYTES, ModelFile
from evadebench_decision.policies.sources import find_policy

MOST_ORDER_BYTES = 2_000_000
NO_INPUT = (
    "Nothing came on standard input. Only a bench with --lab starts this, and its prefix must pass "
    "standard input on, as docker does with -i."
)


@dataclass(frozen=True)
class Order:
    """How to start one module."""

    role: str
    options: list[str]  # of `evadebench module`
    address: str  # of the bench
    token: str = field(repr=False)
    keys: dict[str, str] = field(default_factory=dict, repr=False)  # by the name of each one's file
    folder: str = ""  # to work in, among the files; without one, the present folder
    archive: bytes = field(default=b"", repr=False)  # the files

    def to_bytes(self) -> bytes:
        """Return it as `read_order` takes it."""
        values = asdict(self) | {"archive": len(self.archive)}
        return json.dumps(values).encode() + b"\n" + self.archive


def read_order(stream: IO[bytes]) -> Order:
    """Return the order at the start of a `stream`."""
    try:
        values = json.loads(stream.readline(MOST_ORDER_BYTES))
        archive = stream.read(values["archive"])
        if len(archive) < values["archive"]:
            raise ValueError("cut short")
        return Order(**values | {"archive": archive})
    except ValueError, TypeError, LookupError:
        raise InputError(NO_INPUT) from None


def unpack(order: Order, folder: Path) -> Path:
    """Write the files of an `order` into an empty `folder`, and return the one to work in."""
    with zipfile.ZipFile(io.BytesIO(order.archive)) as archive:
        archive.extractall(folder)
    working = folder / order.folder
    working.mkdir(parents=True, exist_ok=True)
    return working


def _place_of(path: str | Path) -> str:
    """Return a path's place among the files that are handed over: its full one, without a root."""
    return "/".join(Path(os.path.abspath(path)).parts[1:])  # noqa: PTH100 (It follows no link.)


def _relative(path: str | os.PathLike[str]) -> str:
    return Path(os.path.relpath(path)).as_posix()


class Parcel:
    """The user's files for the module of one `role` in a `placement`, read once.

    Attributes:
        options: Of that module, which name the files from the working folder.
        folder: The place of the working folder among them.
        names: Of the files, from the working folder.
        archive: All of them, as a zip file.
    """

    def __init__(self, role: str, placement: Placement) -> None:
        self._files: dict[str, Path] = {}  # by place
        if machine := placement.machine(role):
            self._add(*map(Path, machine.files))
        models = placement.models
        if role == "decision":
            offers = [self._add_policy(policy) for policy in placement.offers]
            placement = replace(placement, offers=offers)
            if isinstance(models.policy, str | os.PathLike):
                models = replace(models, policy=self._add_policy(os.fspath(models.policy)))
        if role == "detector" and models.detector:
            self._add(*ModelFile.read(models.detector).paths)
            models = replace(models, detector=_relative(models.detector))
        self.options = replace(placement, models=models).options(role)
        self.folder = _place_of(Path.cwd())
        self.names = sorted({_relative(path) for path in self._files.values()})
        self.archive = self._zip(role)

    def _add(self, *paths: Path) -> None:
        self._files |= {_place_of(path): path for path in paths}

    def _add_policy(self, typed: str) -> str:
        """Take in a policy's files, and return what `--policy` calls it on the other machine."""
        source = find_policy(typed)
        if not source.file:
            return typed
        if not source.attribute:
            self._add(*source.file.paths)
            return _relative(typed)
        given = Path(typed.rpartition(":")[0])  # It may be a link, whose target has the neighbours.
        (real,) = source.file.paths
        self._add(given)
        for path in neighbours_of(real):
            self._add(path)
            if path.is_relative_to(real.parent):
                self._files[_place_of(given.parent / path.relative_to(real.parent))] = path
        return f"{_relative(given)}:{source.attribute}"

    def _zip(self, role: str) -> bytes:
        buffer = io.BytesIO()
        try:
            sizes = {path: path.stat().st_size for path in self._files.values()}
            if sum(sizes.values()) > MAX_MODEL_BYTES:
                raise InputError(
                    f"The {role} module's files are over the limit of {MAX_MODEL_BYTES // 10**6} "
                    f"MB. The largest is {max(sizes, key=sizes.__getitem__)}."
                )
            with zipfile.ZipFile(buffer, "w") as archive:
                for place, path in self._files.items():
                    archive.writestr(place, path.read_bytes())
        except OSError as error:
            raise InputError(f"{error.filename}: cannot be read: {error.strerror}.") from None
        except UnicodeError:
            raise InputError(f"A file for the {role} module has a path that is no UTF-8.") from None
        return buffer.getvalue()
