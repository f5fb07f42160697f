"""Files that commands write. None is overwritten unasked, shared, or left half written."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from evadebench_configs.support.errors import BenchError, InputError

PathLike = str | os.PathLike[str]

FOLDER_LOCK = ".evadebench.lock"
LONGEST_STEM = 200  # [bytes] of a hidden file's name; file systems take 255


@contextmanager
def claim(
    file: PathLike, force: bool, suffixes: Sequence[str] = (), inputs: Iterable[PathLike] = ()
) -> Iterator[Path]:
    """Check, before any work is done, that a file may be written, and keep other writers off it.

    Args:
        file: The file to write. Its folder is made if need be.
        force: Whether a plain file that is there may be replaced.
        suffixes: The endings that the name may have; any, if there are none.
        inputs: The files that the command reads. Not even `force` replaces one.
    """
    path = Path(file)
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: must end in {' or '.join(suffixes)}.")
    _refuse_irreplaceable([path], inputs)
    make_folder(path.parent)
    with _locking(_hidden_beside(path, "lock"), f"{path}: another evadebench is writing it."):
        if os.path.lexists(path) and not force:
            raise InputError(f"{path}: exists already. Choose another name, or pass --force.")
        yield path


@contextmanager
def claim_folder(
    folder: PathLike, patterns: Iterable[str], force: bool, inputs: Iterable[PathLike] = ()
) -> Iterator[list[Path]]:
    """Keep other writers out of a folder, and yield which of a command's files it holds already.

    Args:
        folder: The folder to write in. It is made if need be.
        patterns: Globs of exactly the files that the command writes. All others are the user's,
            and are left alone. They are read once the folder is locked.
        force: Whether to delete the matching files, and so yield none.
        inputs: The files that the command reads. One that matches is refused.
    """
    path = make_folder(folder)
    with _locking(path / FOLDER_LOCK, f"{path}: another evadebench is working in it."):
        present = [file for pattern in patterns for file in sorted(path.glob(pattern))]
        _refuse_irreplaceable(present, inputs)
        if force:
            for file in present:
                file.unlink(missing_ok=True)
            present = []
        yield present


def _refuse_irreplaceable(outputs: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    """Refuse to write over a command's own input, under any name, or over no plain file."""
    read = {_identity(Path(file)) for file in inputs if Path(file).exists()}
    for path in outputs:
        if not path.exists():
            continue
        if path.is_dir():
            raise InputError(f"{path}: is a folder, so it cannot be replaced.")
        if not path.is_file():
            raise InputError(f"{path}: is no plain file, so it cannot be replaced.")
        if _identity(path) in read:
            raise InputError(f"{path}: is an input of this command, so it cannot be an output too.")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _hidden_beside(path: Path, purpose: str) -> Path:
    """Return the same hidden name each time, so that the next writer clears what a kill left."""
    target = path.resolve()
    stem = os.fsdecode(os.fsencode(target.stem)[:LONGEST_STEM])
    return target.with_name(f".{stem}.{purpose}{target.suffix}")


@contextmanager
def _locking(path: Path, refusal: str) -> Iterator[None]:
    """Hold a lock file. The system lets go of it if this process is killed."""
    import filelock

    lock = filelock.FileLock(path, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(refusal) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes it on release instead.
            path.unlink()
        lock.release()


def make_folder(folder: PathLike) -> Path:
    """Make a `folder` if need be, check that it can be written to, and return it."""
    path = Path(folder)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be made a folder: {error.strerror}.") from None
    if not os.access(path, os.W_OK):
        raise InputError(f"{path}: cannot be written to.")
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to, which takes the place of a claimed `path` only once it is whole.

    A link is followed, so it goes on pointing at the file.
    """
    draft = _hidden_beside(path, "draft")
    try:
        draft.unlink(missing_ok=True)
        yield draft
        draft.replace(path.resolve())
    except OSError as error:
        raise BenchError(f"{path}: cannot be written: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    """Write all of the `data` to a claimed `path`, or leave the old file."""
    with replacing(path) as draft:
        draft.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    """Write all of the `text` to a claimed `path` as UTF-8, or leave the old file."""
    write_bytes(path, text.encode("utf-8", "backslashreplace"))
