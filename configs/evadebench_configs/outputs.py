"""Files that commands write. None is overwritten unasked, or left half written."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from evadebench_configs.errors import BenchError, InputError

PathLike = str | os.PathLike[str]


def claim(file: PathLike, force: bool, suffixes: Sequence[str] = ()) -> Path:
    """Check, before any work is done, that a file may be written; make its folder."""
    path = Path(file)
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: must end in {' or '.join(suffixes)}.")
    if path.is_dir():
        raise InputError(f"{path}: is a folder.")
    if path.exists() and not force:
        raise InputError(f"{path}: exists already. Choose another name, or pass --force.")
    make_folder(path.parent)
    return path


def make_folder(folder: PathLike) -> Path:
    """Return a folder that exists and can be written to."""
    path = Path(folder)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be made a folder: {error.strerror}.") from None
    if not os.access(path, os.W_OK):
        raise InputError(f"{path}: cannot be written to.")
    return path


def remove(paths: Iterable[Path]) -> None:
    """Delete the files and folders that --force replaces."""
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to, which takes the place of a file only once it is whole."""
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise BenchError(f"{path}: cannot be written: {error.strerror}.") from None
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write a whole file as UTF-8, or leave the old one."""
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")


@contextmanager
def occupy(folder: Path) -> Iterator[None]:
    """Keep a second process out of a folder. The system lets go if this one is killed."""
    import filelock

    lock = filelock.FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"{folder}: another evadebench is working in it.") from None
    try:
        yield
    finally:
        lock.release()
