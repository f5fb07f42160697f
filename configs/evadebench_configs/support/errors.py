"""The two kinds of failure that a user is told about, each with its exit status."""

import importlib.util
from collections.abc import Iterable
from difflib import get_close_matches


class EvadebenchError(Exception):
    """A failure whose message is complete without a traceback."""

    exit_status = 3


class InputError(EvadebenchError):
    """A file, option or model that the user gave cannot be used."""

    exit_status = 2


class BenchError(EvadebenchError):
    """The bench, a module or a policy failed while it ran."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence with the one of the `known` words nearest to a wrong `word`, or all."""
    choices = list(known)
    near = get_close_matches(word.lower(), choices, n=1, cutoff=0.7)
    if near:
        return f'Did you mean "{near[0]}"?'
    return f"Choose from: {', '.join(choices)}."


def sentence(text: str) -> str:
    """Return a `text` with a full stop, unless it has ended its sentence already."""
    if text.endswith((".", "?")):
        return text
    return f"{text}."


def printable(text: str) -> str:
    """Return a user's `text` with escapes for control characters and stray bytes."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def require_extra(extra: str, *packages: str) -> None:
    """Refuse, with the command that mends it, unless an optional install is present.

    Args:
        extra: Its name in pyproject.toml.
        *packages: What it makes importable.
    """
    if not all(map(importlib.util.find_spec, packages)):
        raise InputError(
            f'This needs the "{extra}" extra. In the evadebench folder, run: '
            f'pip install ".[{extra}]"'
        )
