"""Find, without running it, the files that a Python policy needs on another machine."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath


def _mentions(file: Path) -> tuple[set[str], set[str]]:
    """Return the top-level names that a file of code imports, and the texts that it quotes."""
    imported = set()
    quoted = set()
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):  # Loading it says why.
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module:
                imported.add(node.module.partition(".")[0])
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                quoted.add(node.value)
    return imported, quoted


def _is_file_within(folder: Path, text: str) -> bool:
    if PurePath(text).is_absolute() or ".." in PurePath(text).parts:
        return False
    with suppress(OSError):  # The text is too long for a name.
        return (folder / text).is_file()
    return False


def _needed_by(file: Path, folder: Path) -> Iterator[Path]:
    """Yield what one file of a policy that lies in a folder imports, or names in quotes."""
    imported, quoted = _mentions(file)
    for name in imported:
        if (folder / f"{name}.py").is_file():
            yield folder / f"{name}.py"
        yield from (folder / name).rglob("*.py")
    for text in quoted:
        for place in (folder, file.parent, Path.cwd()):
            if _is_file_within(place, text):
                yield place / text


def neighbours_of(policy: Path) -> set[Path]:
    """Return the files beside a `policy`, or in the working folder, that its code refers to."""
    found = {policy}
    unread = [policy]
    while unread:
        new = set(_needed_by(unread.pop(), policy.parent)) - found
        found |= new
        unread += [path for path in new if path.suffix == ".py"]
    return found - {policy}
