"""What the bench, the environments and the learners need of a game."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from evadebench_proto.bench_pb2 import Command, Layout, Vector, WorldState

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Record = Any  # One element of a structured array, whose fields compiled code reads as attributes.
Records = Any  # An array of those.
Policy = Callable[[Floats], Any]

GRAVITY = 9.80665  # [m/s2]
FLYING, ESCAPED, HIT, TIMEOUT = range(4)
OUTCOMES = {ESCAPED: "escaped", HIT: "hit", TIMEOUT: "timeout"}

# Why `fly` returned, as bits. None is set when it only reached the tick that it was given.
OVER, DECISION_DUE, PICTURE_NEEDED = 1, 2, 4


def vector(x: float, y: float, z: float) -> Vector:
    """Return a message's vector."""
    return Vector(x=x, y=y, z=z)


class Engagement(ABC):
    """A batch of runs of one scenario. The bench flies the first alone; learners step them all.

    `runs` has at least the fields tick and outcome.
    """

    name: ClassVar[str]
    observation_names: ClassVar[tuple[str, ...]]
    action_names: ClassVar[tuple[str, ...]]
    reward_names: ClassVar[tuple[str, ...]]  # the default first
    layout: ClassVar[Layout]

    runs: Records
    ticks: Integers  # A view of the field, which is quicker to read.
    observations: Floats  # (runs, observation); up to date whenever a decision is due
    _fingerprint: Doubles  # A view of the numbers with which the first run's record begins.

    def __init__(self, fields: np.dtype[np.void], size: int) -> None:
        self.runs = np.zeros(size, fields)
        self.ticks = self.runs["tick"]
        self.observations = np.zeros((size, len(self.observation_names)), np.float32)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Take up a pickled or copied state, in which each view has become an array of its own."""
        vars(self).update(state)
        self.ticks = self.runs["tick"]
        self._fingerprint = self.runs[:1].view(np.float64)[: len(self._fingerprint)]

    @property
    def shown(self) -> Floats:
        """What a learner's network is fed."""
        return self.observations

    def escaped(self) -> Flags:
        """Return which runs have ended in an escape."""
        return np.asarray(self.runs["outcome"] == ESCAPED)

    def world_of(self, run: int) -> WorldState:
        """Return the bodies and series of the run with this index in the batch."""
        # `report` reads the first run, so it is given a twin whose arrays begin at this one.
        twin = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray) and len(value) == len(self.runs):
                setattr(twin, name, value[run:])
        world = WorldState()
        twin.report(world)
        return world

    def rehearse(self) -> None:
        """Fly a tick and throw it away, so that no real tick waits for compiled code to load."""
        first = np.zeros(1, np.int64)
        self.start(first, first)
        self.fly(np.ones(len(self.action_names)), 1, -1.0)
        self.report(WorldState())

    @abstractmethod
    def start(self, which: Integers, seeds: Integers) -> None:
        """Begin some of the runs afresh."""

    @abstractmethod
    def step(self, actions: Doubles, reward: str) -> Doubles:
        """Apply each flying run's action, fly it to its next decision, and return its reward."""

    @abstractmethod
    def fly(self, action: Doubles | None, until: int, recognition: float) -> int:
        """Apply any action to the first run, and fly it until a tick or a reason to stop."""

    @abstractmethod
    def command(self, command: Command) -> None:
        """Apply a scripted command to the first run."""

    @abstractmethod
    def report(self, world: WorldState) -> None:
        """Write the first run's bodies and series into a message."""

    @abstractmethod
    def figures(self, run: int) -> dict[str, float]:
        """Return a finished run's summary, without the figures that do not apply."""

    @abstractmethod
    def fingerprint(self) -> Doubles:
        """Return what the digest hashes of the first run's state."""
