"""Read TOML documents: shipped names, `extends`, and settings from the command line."""

import tomllib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from pydantic import ValidationError

from evadebench_configs.fields import Settings
from evadebench_configs.support.errors import InputError, suggest
from evadebench_configs.validation import complain, missing

MAX_FILE_BYTES = 2_000_000
MAX_EXTENDS = 16
MAX_KEY_DEPTH = 8
SETTINGS = "--set"  # What errors call the origin of a value that came from no file.

ChoiceT = TypeVar("ChoiceT")
SettingsT = TypeVar("SettingsT", bound=Settings)


@dataclass
class Document:
    """Merged TOML values, and where each came from, so that an error can name the right file."""

    name: str
    values: dict[str, Any] = field(default_factory=dict)
    origins: dict[tuple[str, ...], str] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)  # Each extends the one before it.

    @property
    def layers(self) -> list[str | None]:
        """The origins in the order of merging. None is a default, or an object loaded before."""
        return [None, *self.files, SETTINGS]

    def origin(self, *dotted: str) -> str | None:
        """Return the last of the layers that gave one of these dotted keys its value."""
        origins = (self.origins.get(tuple(key.split("."))) for key in dotted)
        return max(origins, key=self.layers.index)

    def assign(self, key: tuple[str, ...], value: object, origin: str) -> None:
        """Set one value. A table is merged key by key; anything else replaces what was there."""
        if len(key) > MAX_KEY_DEPTH:
            raise InputError(f'{origin}: "{key[0]}" nests more than {MAX_KEY_DEPTH} tables deep.')
        table = self.values
        for depth, part in enumerate(key if isinstance(value, Mapping) else key[:-1], start=1):
            if not isinstance(table.get(part), dict):
                table[part] = {}
                self.origins[key[:depth]] = origin
            table = table[part]
        if isinstance(value, Mapping):
            for part, inner in value.items():
                self.assign((*key, part), inner, origin)
        else:
            table[key[-1]] = value
            self.origins[key] = origin

    def changed(self, settings: Mapping[str, object]) -> "Document":
        """Return a copy with `settings`, which map dotted keys to values, merged over it."""
        document = Document(self.name, _copy_tables(self.values), dict(self.origins), self.files)
        for key, value in settings.items():
            document.assign(tuple(key.split(".")), plain(value), SETTINGS)
        return document

    def choose(self, key: str, schemas: Mapping[str, ChoiceT], default: str = "") -> ChoiceT:
        """Return the schema that a key's value names."""
        if key not in self.values and not default:
            raise InputError(f"{self.name}: {missing(key)}. {suggest('', schemas)}")
        name = str(self.values.get(key, default))
        if name not in schemas:
            origin = self.origins.get((key,), self.name)
            raise InputError(f'{origin}: "{key}" is "{name:.80}". {suggest(name, schemas)}')
        return schemas[name]

    def validate(self, schema: type[SettingsT]) -> SettingsT:
        """Return the typed settings, or raise an error with one line for each fault."""
        try:
            return schema.model_validate(self.values)
        except ValidationError as error:
            raise InputError(complain(error, schema, self.origins, self.name)) from None


@dataclass(frozen=True)
class Catalogue:
    """The shipped documents of one kind, and the way to read them or a user's own."""

    kind: str
    folders: Callable[[], Iterable[Path]]  # that hold the shipped files

    def _files(self) -> list[Path]:
        return [path for folder in self.folders() for path in folder.glob("*.toml")]

    @property
    def shipped(self) -> dict[str, Path]:
        """Shipped files by name."""
        return dict(sorted((path.stem, path) for path in self._files()))

    def read(
        self, source: str | PathLike[str] | Settings, settings: Mapping[str, object] | None = None
    ) -> Document:
        """Merge a document over those it extends, and dotted settings over that."""
        if isinstance(source, Settings):
            document = Document(f"The {self.kind}", source.model_dump())
        else:
            document = Document(str(source))
            for path, values in reversed(self._lineage(source).items()):
                document.assign((), values, str(path))
                document.files.append(str(path))
        return document.changed(settings or {})

    def files(self, source: str | PathLike[str] | Settings) -> list[Path]:
        """Return a document's file, and those that it extends."""
        if isinstance(source, Settings):
            return []
        return list(self._lineage(source))

    def _find(self, source: str | PathLike[str], child: Path | None = None) -> Path:
        named = [path for path in self._files() if path.stem == source]
        if len(named) > 1:
            raise InputError(f'Both {named[0]} and {named[1]} are "{source}". Give one\'s path.')
        if named:
            return named[0]
        path = child.parent / PureWindowsPath(source).as_posix() if child else Path(source)
        if path.exists():
            return path
        raise InputError(
            (f'{child}: "extends": there' if child else "There")
            + f' is no file or shipped {self.kind} "{source}". {suggest(str(source), self.shipped)}'
        )

    def _lineage(self, source: str | PathLike[str]) -> dict[Path, dict[str, Any]]:
        lineage: dict[Path, dict[str, Any]] = {}
        path = self._find(source)
        while True:
            if any(map(path.samefile, lineage)):
                raise InputError(f'{path}: "extends" leads back to this file.')
            if len(lineage) > MAX_EXTENDS:
                raise InputError(f'{source}: "extends" goes more than {MAX_EXTENDS} files deep.')
            lineage[path] = _parse(path)
            parent = lineage[path].pop("extends", None)
            if parent is None:
                return lineage
            if not isinstance(parent, str):
                raise InputError(f'{path}: "extends" must be one name or path, in quotes.')
            path = self._find(parent, path)


def _copy_tables(table: dict[str, Any]) -> dict[str, Any]:
    """Copy what `assign` changes. Lists are only ever replaced, so the copy shares them."""
    return {
        key: _copy_tables(value) if isinstance(value, dict) else value
        for key, value in table.items()
    }


def _parse(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"{path}: is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"{path}: is not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(f"{path}: nests lists or tables too deeply.") from None


def plain(value: Any) -> Any:
    """Return a value with NumPy's numbers and arrays, as a notebook passes them, as Python's."""
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(inner) for inner in value]
    return value.tolist() if hasattr(value, "tolist") else value


def parse_value(text: str) -> object:
    """Read one TOML value, or a number such as .5 that TOML lacks. A bare word is a string."""
    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(ValueError):
        return float(text)
    return text.strip()


def split_assignment(text: str, option: str) -> tuple[str, str]:
    """Split the KEY=VALUE of a command-line option."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f'{option} takes KEY=VALUE, such as aircraft.speed=250, not "{text}".')
    return key.strip(), value
