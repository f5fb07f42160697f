"""Spare our own processes most of Python's search for garbage.

numba, matplotlib and torch make a million objects that are never garbage. Searching them took a
third of a short command, half of that as it ended.
"""

import atexit
import gc

OBJECTS_BETWEEN_SEARCHES = 20_000


def search_seldom() -> None:
    """Search less often, and not at all as the process ends. No library call may use this."""
    gc.set_threshold(OBJECTS_BETWEEN_SEARCHES)
    atexit.register(gc.freeze)


def search_at_exit() -> None:
    """Search at the end after all, since that closes any file that a user's code left open."""
    atexit.unregister(gc.freeze)
