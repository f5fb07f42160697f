"""A few numbers in shared memory, by which a child shows its parent what it is doing."""

import math
import mmap
from pathlib import Path

from evadebench_decision.module import PolicyWatch

SIZE = 24  # [bytes]
BEATS = 0  # the index of a count that rises whenever a policy's code starts or stops
LIMIT = 1  # of how long that code may run [s]
JOB = 2  # of the job's number
LOADING_FACTOR = 5  # A policy may load for so many times its `answer_limit`,
LEAST_LOADING_LIMIT = 20.0  # and for at least this long [s], since importing torch is slow.


class Pulse(PolicyWatch):
    """The child writes, and the parent reads. It needs no help from a child that is stuck."""

    def __init__(self, file: Path | None = None) -> None:
        """Map a file of SIZE bytes. Without one, nobody reads the pulse."""
        memory: mmap.mmap | bytearray = bytearray(SIZE)
        if file:
            with file.open("r+b") as opened:
                memory = mmap.mmap(opened.fileno(), SIZE)
        self.values = memoryview(memory).cast("d")
        self._answer_limit = math.inf

    def begin(self, job: int, answer_limit: float) -> None:
        """Say which `job` starts, and the `answer_limit` [s] of each of its policy's decisions."""
        self.values[JOB] = job
        self._answer_limit = answer_limit

    def _beat(self, limit: float) -> None:
        self.values[LIMIT] = limit
        self.values[BEATS] += 1

    def loading(self) -> None:
        self._beat(max(LOADING_FACTOR * self._answer_limit, LEAST_LOADING_LIMIT))

    def deciding(self) -> None:
        self._beat(self._answer_limit)

    def resting(self) -> None:
        self._beat(math.inf)
