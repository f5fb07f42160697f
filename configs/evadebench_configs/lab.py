"""A lab file: the machines on which the bench starts its modules. It runs commands."""

import glob
import shlex
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from evadebench_configs.fields import FROM_LIST, Settings
from evadebench_configs.loader import Document, read_toml
from evadebench_configs.support.errors import InputError, printable
from evadebench_configs.support.outputs import PathLike


def _as_words(value: object) -> object:
    """Take a text for its words, as a shell would split it."""
    if not isinstance(value, str):
        return value
    try:
        return shlex.split(value)
    except ValueError:
        raise ValueError("has a quotation mark or a backslash too many") from None


def _runnable(words: tuple[str, ...]) -> tuple[str, ...]:
    if not words or not all(word and "\0" not in word for word in words):
        raise ValueError("must not be empty, or have an empty word")
    return words


def _command_line(text: str) -> str:
    _runnable(tuple(_as_words(text)))  # type: ignore[arg-type]
    return text


Words = Annotated[tuple[str, ...], FROM_LIST, BeforeValidator(_as_words), AfterValidator(_runnable)]


class Machine(Settings):
    """How to reach the machine of one module."""

    ssh: Words | None = None
    """What follows `ssh` on its command line, such as "lab@board"."""
    via: Words | None = None
    """Any other prefix of a command that passes standard input on."""
    command: Annotated[str, AfterValidator(_command_line)] = "evadebench"
    """What evadebench is called there."""
    files: Annotated[tuple[str, ...], FROM_LIST] = ()
    """More files to send, as globs from the lab file's folder."""

    @property
    def place(self) -> str:
        """What messages call it."""
        if self.ssh:
            return printable(self.ssh[-1])
        return printable(f'"{shlex.join(self.via or [self.command])}"')

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if self.ssh and self.via:
            raise ValueError('takes "ssh" or "via", not both. Put the inner one into "command"')
        if not self.model_fields_set - {"files"}:
            raise ValueError('needs "ssh" or "via". Without the table, the module runs here')
        return self


class Lab(Settings):
    """The bench starts a module that has no table on its own machine."""

    format: Literal[1] = 1
    """The version of this file format."""
    listen: str
    """The HOST:PORT at which the others reach the bench."""
    decision: Machine | None = None
    scene: Machine | None = None
    detector: Machine | None = None

    @property
    def machines(self) -> dict[str, Machine]:
        """Those that it lists, by their module's role."""
        return {role: machine for role, machine in self if isinstance(machine, Machine)}


def load_lab(file: PathLike) -> Lab:
    """Read a lab `file`, or raise InputError."""
    values = read_toml(Path(file))
    if "extends" in values:
        raise InputError(f'{file}: a lab file takes no "extends".')
    if "listen" not in values and not any("listen" in str(table) for table in values.values()):
        raise InputError(
            f'{file}: "listen" is missing. Give the address at which the other machines reach '
            'this one, as in: listen = "10.0.0.1:7400"'
        )
    document = Document(str(file))
    document.assign((), values, str(file))
    lab = document.validate(Lab)
    found = {
        role: machine.model_copy(update={"files": _find_files(machine.files, Path(file))})
        for role, machine in lab.machines.items()
    }
    return lab.model_copy(update=found)


def _find_files(globs: tuple[str, ...], lab: Path) -> tuple[str, ...]:
    files: list[str] = []
    for pattern in globs:
        names = glob.glob(pattern, root_dir=lab.parent, recursive=True)  # noqa: PTH207
        paths = [lab.parent / name for name in sorted(names)]
        if not any(path.is_file() for path in paths):
            raise InputError(f'{lab}: "files": no file matches "{printable(pattern)}".')
        files += [str(path) for path in paths if path.is_file()]
    return tuple(files)
