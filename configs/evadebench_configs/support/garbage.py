"""Spare our own processes most of Python's search for garbage.

numba, matplotlib and torch make many objects that are never garbage. Searching them is much of a
short command's time, above all as it ends.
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
