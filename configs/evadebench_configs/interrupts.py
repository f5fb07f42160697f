"""Keep a Ctrl-C from being lost.

Python discards an exception that is raised in a finaliser or in a callback from C, and numba makes
many such callbacks. A Ctrl-C that lands in one would only print a traceback.
"""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

RETRY_DELAY = 0.02  # [s], by when the callback has returned


@contextmanager
def keeping_interrupts() -> Iterator[None]:
    """Raise again, within a moment or at the end of the block, a Ctrl-C that Python discarded."""
    if threading.current_thread() is not threading.main_thread():
        yield  # Only the main thread is ever interrupted.
        return
    usual_hook = sys.unraisablehook
    retries: list[threading.Timer] = []

    def hook(discarded: Any) -> None:
        if not isinstance(discarded.exc_value, KeyboardInterrupt):
            usual_hook(discarded)
            return
        retry = threading.Timer(RETRY_DELAY, _thread.interrupt_main, (signal.SIGINT,))
        retries.append(retry)
        retry.start()

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook
        for retry in retries:
            retry.cancel()
        if retries:
            raise KeyboardInterrupt
