"""Read TOML documents: shipped names, `extends`, and settings from the command line."""

import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import ValidationError

from evadebench_configs.fields import Settings
from evadebench_configs.support.errors import InputError, suggest
from evadebench_configs.validation import Key, describe_faults, keys_of, missing

MAX_FILE_BYTES = 2_000_000
MAX_EXTENDS = 16
MAX_KEY_DEPTH = 8
SETTINGS = "--set"  # What errors call the origin of a value that came from no file.


@dataclass
class Document:
    """Merged TOML values, and where each came from, so that an error can name the right file.

    Attributes:
        name: What errors call it as a whole.
        values: Nested tables, as TOML gives them.
        origins: By key, the file that gave it its value, or SETTINGS.
        files: Those that were merged. Each extends the one before it.
    """

    name: str
    values: dict[str, Any] = field(default_factory=dict)
    origins: dict[Key, str] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)

    @property
    def layers(self) -> list[str | None]:
        """The origins in the order of merging. None is a default, or an object loaded before."""
        return [None, *self.files, SETTINGS]

    def origin(self, *dotted: str) -> str | None:
        """Return the last of the layers that gave one of these `dotted` keys its value."""
        origins = (self.origins.get(tuple(key.split("."))) for key in dotted)
        return max(origins, key=self.layers.index)

    def assign(self, key: Key, value: object, origin: str) -> None:
        """Set one value. A table is merged key by key; anything else replaces what was there.

        Args:
            key: Where to put it. The empty key is the whole document.
            value: A table, or any other value of TOML.
            origin: The file that it came from, or SETTINGS.
        """
        if len(key) > MAX_KEY_DEPTH:
            raise InputError(f'{origin}: "{key[0]}" nests more than {MAX_KEY_DEPTH} tables deep.')
        if isinstance(value, Mapping):
            self._table_at(key, origin)
            for part, inner in value.items():
                self.assign((*key, part), inner, origin)
        else:
            table = self._table_at(key[:-1], origin)
            table[key[-1]] = value
            self.origins[key] = origin

    def _table_at(self, key: Key, origin: str) -> dict[str, Any]:
        """Return the table at a key, making it, and those on the way to it, if need be."""
        table = self.values
        for depth, part in enumerate(key, start=1):
            if not isinstance(table.get(part), dict):
                table[part] = {}
                self.origins[key[:depth]] = origin
            table = table[part]
        return table

    def changed(self, settings: Mapping[str, object]) -> Document:
        """Return a copy with `settings`, which map dotted keys to values, merged over it."""
        document = Document(self.name, _copy_tables(self.values), dict(self.origins), self.files)
        for key, value in settings.items():
            document.assign(tuple(key.split(".")), plain(value), SETTINGS)
        return document

    def choose[ChoiceT](self, key: str, schemas: Mapping[str, ChoiceT]) -> ChoiceT:
        """Return the one of the `schemas` that the value of a top-level `key` names."""
        if key not in self.values:
            raise InputError(f"{self.name}: {missing(key)}. {suggest('', schemas)}")
        name = str(self.values[key])
        if name not in schemas:
            origin = self.origins.get((key,), self.name)
            raise InputError(f'{origin}: "{key}" is "{name:.80}". {suggest(name, schemas)}')
        return schemas[name]

    def validate[SettingsT: Settings](
        self, schema: type[SettingsT], known: Sequence[str] = ()
    ) -> SettingsT:
        """Return the typed settings, or raise an error with one line for each fault.

        Args:
            schema: Their type.
            known: The dotted keys to suggest in place of an unknown one; by default, the schema's.
        """
        try:
            return schema.model_validate(self.values)
        except ValidationError as error:
            message = describe_faults(error, known or keys_of(schema), self.origins, self.name)
            raise InputError(message) from None


@dataclass(frozen=True)
class Catalogue:
    """The shipped documents of one kind, and the way to read them or a user's own."""

    kind: str  # as errors call one, such as "scenario"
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
        """Merge a document over those it extends, and settings over that.

        Args:
            source: A shipped name, a file, or settings that were loaded before.
            settings: Values by dotted key.
        """
        if isinstance(source, Settings):
            document = Document(f"The {self.kind}", source.model_dump())
        else:
            document = Document(str(source))
            for path, values in reversed(self._lineage(source).items()):
                document.assign((), values, str(path))
                document.files.append(str(path))
        return document.changed(settings or {})

    def files(self, source: str | PathLike[str] | Settings) -> list[Path]:
        """Return the file of a `source`, as `read` takes it, and those that it extends."""
        if isinstance(source, Settings):
            return []
        return list(self._lineage(source))

    def _find(self, source: str | PathLike[str], child: Path | None = None) -> Path:
        """Return the file of a name or a path. `child` is the file that extends it, if any."""
        named = [path for path in self._files() if path.stem == source]
        if len(named) > 1:
            raise InputError(f'Both {named[0]} and {named[1]} are "{source}". Give one\'s path.')
        if named:
            return named[0]
        path = Path(source)
        if child:
            path = child.parent / PureWindowsPath(source).as_posix()
        if path.exists():
            return path
        hint = suggest(str(source), self.shipped)
        fault = f'is no file or shipped {self.kind} "{source}". {hint}'
        if child:
            raise InputError(f'{child}: "extends": there {fault}')
        raise InputError(f"There {fault}")

    def _lineage(self, source: str | PathLike[str]) -> dict[Path, dict[str, Any]]:
        """Return the values of a document's file, then of the one that it extends, and so on."""
        lineage: dict[Path, dict[str, Any]] = {}
        path = self._find(source)
        while True:
            if any(map(path.samefile, lineage)):
                raise InputError(f'{path}: "extends" leads back to this file.')
            if len(lineage) > MAX_EXTENDS:
                raise InputError(f'{source}: "extends" goes more than {MAX_EXTENDS} files deep.')
            lineage[path] = read_toml(path)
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


def read_toml(path: Path) -> dict[str, Any]:
    """Return the values in the file at a `path`, or raise InputError."""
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
    """Return a `value` with NumPy's numbers and arrays, as a notebook passes them, as Python's."""
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(inner) for inner in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    return value


def parse_value(text: str) -> object:
    """Read `text` as a TOML value, a number such as .5 that TOML lacks, or else a bare word."""
    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(ValueError):
        return float(text)
    return text.strip()


def split_assignment(text: str, option: str) -> tuple[str, str]:
    """Split the `text` KEY=VALUE that was given to a command-line `option`, such as "--set"."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f'{option} takes KEY=VALUE, such as aircraft.speed=250, not "{text}".')
    return key.strip(), value
