"""Call functions in a child process, and end the child if a policy hangs in it."""

import math
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import cloudpickle

from evadebench.links.processes import (
    CHILD_ENVIRONMENT,
    ONE_THREAD,
    describe_status,
    kill_with_descendants,
)
from evadebench.supervision import child, pulse
from evadebench_configs.support.errors import BenchError

POLL = 0.1  # [s] between looks at the pulse
_SERVE = "import sys; from evadebench.supervision.child import serve; serve(sys.argv[1])"


class Stopped(Exception):
    """The child hung or died. The message says how, in words that follow a policy's name."""

    def __init__(self, how: str, job: int, hung: bool) -> None:
        """Say `how` it stopped, in which `job`, and whether it `hung` or died."""
        super().__init__(how)
        self.job = job  # as the child last gave it to its pulse; -1 if it gave none in this call
        self.hung = hung


class _Child:
    """One process, its pulse and its answers."""

    def __init__(self) -> None:
        descriptor, name = tempfile.mkstemp(prefix="evadebench-")
        with os.fdopen(descriptor, "wb") as file:
            file.write(bytes(pulse.SIZE))
        self._file = Path(name)
        self._pulse = pulse.Pulse(self._file)
        self._process = subprocess.Popen(
            (sys.executable, "-P", "-c", _SERVE, name),  # -P: no imports from the user's folder
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=CHILD_ENVIRONMENT | os.environ | ONE_THREAD,
            start_new_session=True,  # Ctrl-C misses it, and one signal ends all that it starts.
        )
        self._is_killed = False
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._answers.put(pickle.load(pipe))

    def call(self, work: Callable[[], Any]) -> Any:
        assert self._process.stdin
        self._pulse.begin(-1, math.inf)
        self._pulse.resting()
        with suppress(OSError, ValueError):  # It has ended, which the wait reports.
            pickle.dump(cloudpickle.dumps(work), self._process.stdin)
            self._process.stdin.flush()
        result, error = self._wait()
        if error:
            raise error
        return result

    def _wait(self) -> Any:
        """Count polls, and not the clock, so that a pause of the whole command is no hang."""
        values = self._pulse.values
        last_beat = -1.0
        silence = 0.0
        while True:
            with suppress(queue.Empty):
                return self._answers.get(timeout=POLL)
            job = int(values[pulse.JOB])
            if (status := self._process.poll()) is not None:
                raise Stopped(f"ended its process ({describe_status(status)})", job, hung=False)
            if values[pulse.BEATS] == last_beat:
                silence += POLL
            else:
                last_beat = values[pulse.BEATS]
                silence = 0.0
            if silence > (limit := values[pulse.LIMIT]):
                raise Stopped(f"gave no answer for {limit:g} s", job, hung=True)

    def kill(self) -> None:
        if self._is_killed:
            return  # Its number may be another's by now.
        self._is_killed = True
        kill_with_descendants(self._process.pid)
        self._process.wait()
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()
        with suppress(OSError):
            self._file.unlink()


class Supervisor:
    """A child that is started when it is first needed, and again after it hangs or dies."""

    def __init__(self, set_up: Callable[[], object] | None = None) -> None:
        """`set_up` is called in each new child, before any other work."""
        self._set_up = set_up
        self._is_set_up = False
        self._child: _Child | None = None
        self._is_closed = False
        self._starting = threading.Lock()  # Another thread may close this at any moment.

    def set_up_anew(self, set_up: Callable[[], object]) -> None:
        """Take another `set_up`, which the present child will call too, before its next work."""
        self._set_up = set_up
        self._is_set_up = False

    def call[ResultT](self, work: Callable[[], ResultT]) -> ResultT:
        """Return what some work returns in the child. Raise what it raises, or Stopped."""
        with self._starting:
            if self._is_closed:
                raise BenchError("The work was stopped.")
            is_new = self._child is None
            process = self._child or _Child()
            self._child = process
        try:
            if is_new:
                process.call(partial(child.adopt_path, sys.path))
                self._is_set_up = False
            if self._set_up and not self._is_set_up:
                process.call(self._set_up)
                self._is_set_up = True
            return process.call(work)  # type: ignore[no-any-return]
        except Stopped:
            process.kill()
            self._child = None
            raise

    def close(self) -> None:
        """End the child, and start no other."""
        with self._starting:
            self._is_closed = True
            process = self._child
        if process:
            process.kill()
