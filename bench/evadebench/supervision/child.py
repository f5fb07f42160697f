"""The supervised process. It answers pickled calls from its parent, and ends when that does."""

import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from evadebench.links.processes import kill_with_descendants
from evadebench.supervision.pulse import Pulse
from evadebench_configs.support.errors import BenchError, EvadebenchError
from evadebench_configs.support.garbage import search_seldom
from evadebench_decision.policies.python_file import release_finished

pulse = Pulse()  # In a supervised process, `serve` puts the shared one here.
_own_holdings: tuple[int, int] | None = None  # of that process, before any policy has run


def _count_holdings() -> tuple[int, int] | None:
    """Return how many threads and open files this process has."""
    process = Path("/proc/self")  # Only Linux has it, and only there is a fork safe enough.
    if not process.exists():
        return None
    threads = list((process / "task").iterdir())
    files = list((process / "fd").iterdir())
    return len(threads), len(files)


def can_fork() -> bool:
    """Return whether this is a supervised process to which no thread or open file was added.

    A fork has none of the threads, and moves each file's position for the original too.
    """
    return _own_holdings is not None and _count_holdings() == _own_holdings


def in_fork[ResultT](work: Callable[[], ResultT]) -> ResultT:
    """Do some work in a copy of this process, which leaves this one's memory as it was."""
    reading, writing = os.pipe()
    _flush()
    fork = os.fork()
    if fork == 0:
        with os.fdopen(writing, "wb") as pipe:
            _answer(work, pipe)
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        try:
            result, error = pickle.load(pipe)
        except EOFError:
            _, status = os.waitpid(fork, 0)
            _end_as(os.waitstatus_to_exitcode(status))
    os.waitpid(fork, 0)
    if error:
        raise error
    return result  # type: ignore[no-any-return]


def _end_as(status: int) -> NoReturn:
    """End as a fork did, so that the parent sees the same with and without one."""
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


def _flush() -> None:
    with suppress(OSError, ValueError):
        sys.stdout.flush()
        sys.stderr.flush()


def _answer(work: Callable[[], Any], pipe: BinaryIO) -> None:
    """Send what some work returns, or what it raises."""
    answer: tuple[Any, Exception | None]
    try:
        answer = (work(), None)
    except EvadebenchError as error:
        # A subclass may have arguments that pickle would not pass.
        kind = type(error) if error.exit_status != BenchError.exit_status else BenchError
        answer = (None, kind(str(error)))
    except Exception:
        answer = (None, RuntimeError(f"A worker failed:\n{traceback.format_exc()}"))
    release_finished()
    _flush()
    pickle.dump(answer, pipe)
    pipe.flush()


def _listen(requests: BinaryIO, calls: queue.SimpleQueue[bytes]) -> None:
    """Pass calls on. The system closes the pipe however the parent ends, and then so do we."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            calls.put(pickle.load(requests))
    kill_with_descendants(os.getpid())
    os._exit(0)


def serve(pulse_file: str) -> NoReturn:
    """Take calls from standard input and answer on standard output, out of a policy's reach.

    Args:
        pulse_file: The file that the parent has mapped for the pulse.
    """
    global pulse, _own_holdings
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    search_seldom()
    pulse = Pulse(Path(pulse_file))
    with suppress(OSError):  # On Windows, the parent removes it later.
        Path(pulse_file).unlink()
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, calls), daemon=True).start()
    _own_holdings = _count_holdings()
    while True:
        _answer(lambda: pickle.loads(calls.get())(), replies)


def adopt_path(path: list[str]) -> None:
    """Import from the parent's search `path`, so that its pickles can be read."""
    sys.path[:] = path
