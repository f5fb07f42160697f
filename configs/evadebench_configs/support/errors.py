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
    """Return a sentence with the known word nearest to a wrong one, or with all of them."""
    choices = list(known)
    if near := get_close_matches(word.lower(), choices, n=1, cutoff=0.7):
        return f'Did you mean "{near[0]}"?'
    return f"Choose from: {', '.join(choices)}."


def printable(text: str) -> str:
    """Return a user's name for something with escapes for control characters and stray bytes."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def require_extra(extra: str, *packages: str) -> None:
    """Refuse, with the command that mends it, unless an optional install is present."""
    if not all(map(importlib.util.find_spec, packages)):
        raise InputError(
            f'This needs the "{extra}" extra. In the evadebench folder, run: '
            f'pip install ".[{extra}]"'
        )
