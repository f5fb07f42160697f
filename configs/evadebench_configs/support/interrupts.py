"""Keep a Ctrl-C from being lost.

Python discards an exception that is raised in a finaliser or in a callback from C, and numba makes
many such callbacks. A user's policy can discard one too, with a bare `except:`.
"""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

RETRY_DELAY = 0.02  # [s], by when the callback has returned

_interrupted = False  # since the outermost `keeping_interrupts` began


def interrupt(*_: object) -> NoReturn:
    """Handle a signal as Python does Ctrl-C, and remember it."""
    global _interrupted
    _interrupted = True
    raise KeyboardInterrupt


def raise_if_interrupted() -> None:
    """Raise a Ctrl-C that came inside `keeping_interrupts`, although some code caught it."""
    if _interrupted:
        raise KeyboardInterrupt


def _forget() -> None:
    global _interrupted
    _interrupted = False


@contextmanager
def keeping_interrupts() -> Iterator[None]:
    """Raise again, within a moment or at the end of the block, a Ctrl-C that was discarded."""
    if threading.current_thread() is not threading.main_thread():
        yield  # Only the main thread is ever interrupted.
        return
    usual_hook = sys.unraisablehook
    with ExitStack() as undo:

        def hook(discarded: Any) -> None:
            if not isinstance(discarded.exc_value, KeyboardInterrupt):
                usual_hook(discarded)
                return
            retry = threading.Timer(RETRY_DELAY, _thread.interrupt_main)
            undo.callback(retry.cancel)
            retry.start()

        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            undo.callback(_forget)
            undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, interrupt))
        undo.callback(raise_if_interrupted)
        undo.callback(setattr, sys, "unraisablehook", usual_hook)
        sys.unraisablehook = hook
        yield
