"""Notice a Ctrl-C that other code caught, or turned into an error of another kind."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType


@contextmanager
def heeding_interrupts() -> Iterator[Callable[[], None]]:
    """End a block with KeyboardInterrupt if one was raised in it, whatever became of that.

    A user's policy may catch everything, and a compiled library reports an interrupted import as
    an ImportError. The function that is yielded raises at once, for a block that never ends.
    """
    is_interrupted = False

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal is_interrupted
        is_interrupted = True
        raise KeyboardInterrupt

    def raise_if_interrupted() -> None:
        if is_interrupted:
            raise KeyboardInterrupt

    with ExitStack() as stack:
        stack.callback(raise_if_interrupted)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) is signal.default_int_handler:
                    stack.callback(signal.signal, number, signal.default_int_handler)
                    signal.signal(number, interrupt)
        yield raise_if_interrupted
