"""The physics of an engagement, for a batch of runs. It knows no reward and no policy."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import BenchError
from evadebench_decision.slips import call
from evadebench_proto.bench_pb2 import Command, Vector, WorldState

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Record = Any  # One element of a structured array, whose fields compiled code reads as attributes.
Records = Any  # An array of those.
Policy = Callable[[Floats], Any]  # from an observation to an action
Recogniser = Callable[[int, WorldState], float]  # from a run's seed and its world, to `p`

GRAVITY = 9.80665  # [m/s2]
FLYING = 0  # the `outcome` of a run that has not ended


class Halt(NamedTuple):
    """Why `Simulation.fly` returned. All are false if it only reached the tick it was given."""

    is_over: bool
    decision_due: bool
    needs_picture: bool  # The pursuer's next choice depends on this tick's picture.


def vector(x: float, y: float, z: float) -> Vector:
    """Return a message's vector, with the parts `x`, `y` and `z`."""
    return Vector(x=x, y=y, z=z)


class Simulation(ABC):
    """A batch of runs of one scenario. The bench flies the first alone; learners step them all.

    Attributes:
        runs: One record for each run, with at least the integer fields `tick` and `outcome`.
        observations: One row for each run, up to date whenever a decision is due.
        recogniser: For a scenario that uses images, what `step` asks in place of the bench.
        checks_every_step: Whether its rewards and outcomes are checked as a learner steps it.
            That takes little time beside physics in plain NumPy, but much beside compiled code.
    """

    checks_every_step = False
    recogniser: Recogniser | None = None
    rewards_read_previous_state = True  # False saves a copy, under the engagement's own rewards.

    def __init__(self, fields: np.dtype[np.void], size: int, observation_size: int) -> None:
        """Make room for `size` runs, with records of `fields` and `observation_size` numbers."""
        self.runs: Records = np.zeros(size, fields)
        self.observations: Floats = np.zeros((size, observation_size), np.float32)

    @property
    def shown(self) -> Floats:
        """What a learner's network is fed."""
        return self.observations

    def rehearse(self, action_size: int) -> None:
        """Fly a tick and throw it away, so that no real tick waits for compiled code to load.

        Args:
            action_size: How many numbers an action has.
        """
        first = np.zeros(1, np.int64)
        self.start(which=first, seeds=first)
        self.fly(np.ones(action_size), until=1)
        call(self.report, WorldState())

    @abstractmethod
    def start(self, which: Integers, seeds: Integers) -> None:
        """Begin some runs afresh.

        Args:
            which: Their indices in the batch.
            seeds: The seed of each. A run may depend on the scenario and its seed only.
        """

    @abstractmethod
    def step(self, actions: Doubles) -> None:
        """Fly each run that is not over to its next decision, under its row of `actions`."""

    @abstractmethod
    def fly(self, action: Doubles | None, until: int, recognition: float | None = None) -> Halt:
        """Fly the first run until a tick, or until there is a reason to stop sooner.

        Args:
            action: The policy's, to apply first; None leaves the last one in force.
            until: The tick at which to stop at the latest.
            recognition: The image loop's probability for the present tick, if it gave one.
        """

    def command(self, command: Command) -> None:
        """Apply to the first run a `command` from a scenario's event, or from an operator."""
        raise BenchError("this engagement takes no such command")

    @abstractmethod
    def report(self, world: WorldState, index: int = 0) -> None:
        """Write a run's tick, bodies and series into a message.

        Args:
            world: The empty message.
            index: Of the run, in the batch.
        """

    @abstractmethod
    def figures(self, index: int) -> dict[str, float]:
        """Return the figures that apply to the finished run with this `index` in the batch."""

    def fingerprint(self) -> NDArray[Any]:
        """Return what the digest hashes of the first run's state at each decision."""
        return self.runs[:1].view(np.uint8)  # type: ignore[no-any-return]


class TickedSimulation(Simulation):
    """The easy way to write a simulation in plain NumPy: say what an action and one tick do."""

    checks_every_step = True

    def __init__(
        self, scenario: Scenario, fields: list[tuple[Any, ...]], size: int, observation_size: int
    ) -> None:
        """Make room for some runs.

        Args:
            scenario: Gives the length of a tick, and of a decision.
            fields: Of a run's record, as NumPy takes them. `seed`, `tick` and `outcome` are added.
            size: How many runs there are.
            observation_size: How many numbers a policy sees.
        """
        record = np.dtype([*fields, ("seed", "i8"), ("tick", "i8"), ("outcome", "i8")])
        super().__init__(record, size, observation_size)
        self._ticks_per_decision = scenario.ticks_in(scenario.seconds_per_decision)
        ticks = scenario.seconds_per_decision / scenario.tick
        if self._ticks_per_decision < 1 or not math.isclose(ticks, self._ticks_per_decision):
            raise BenchError(
                f"{type(scenario).__name__}.seconds_per_decision is {ticks:g} ticks, "
                "but must be a whole number of them, from 1 up."
            )

    @abstractmethod
    def place(self, run: Record, generator: np.random.Generator) -> None:
        """Fill in a new `run`, whose fields are all 0, with draws from its own `generator`."""

    @abstractmethod
    def act(self, runs: Records, actions: Doubles) -> None:
        """Apply to some `runs` their rows of `actions`, each number from -1 to 1."""

    @abstractmethod
    def advance(self, runs: Records) -> None:
        """Move some flying `runs` on by one tick, and set the `outcome` of each that ends.

        Their `tick` is already that at the end of the move.
        """

    @abstractmethod
    def observe(self, runs: Records) -> Doubles:
        """Return one row of observations for each of some `runs`."""

    def normal(self, runs: Records, source: int = 0) -> Doubles:
        """Return a standard normal number for each run, which only its seed and tick decide.

        Args:
            runs: As `act`, `advance` or `observe` got them, or some of those.
            source: Give each independent noise its own number, from 0 up.
        """
        from evadebench_decision.noise import normals  # It is slow to import.

        return normals(runs["seed"].copy(), runs["tick"].copy(), source)

    def uniform(self, runs: Records, source: int = 0) -> Doubles:
        """Return a number from 0 to 1 for each of some `runs` and a `source`, as `normal` does."""
        from evadebench_decision.noise import uniforms

        return uniforms(runs["seed"].copy(), runs["tick"].copy(), source)

    def start(self, which: Integers, seeds: Integers) -> None:
        self.runs[which] = np.zeros(1, self.runs.dtype)
        self.runs["seed"][which] = seeds
        for index, seed in zip(which, seeds, strict=True):
            call(self.place, self.runs[index], np.random.default_rng(seed))
        self._observe(which)

    def _act(self, which: Integers, actions: Doubles) -> None:
        runs = self.runs.take(which)
        call(self.act, runs, actions.clip(-1, 1))
        self.runs[which] = runs

    def _advance(self, which: Integers) -> None:
        runs = self.runs.take(which)
        runs["tick"] += 1
        call(self.advance, runs)
        self.runs[which] = runs

    def _observe(self, which: Integers) -> None:
        rows = np.asarray(call(self.observe, self.runs.take(which)))
        wanted = (len(which), self.observations.shape[1])
        if rows.shape != wanted:
            raise BenchError(
                f"{type(self).__name__}.observe gave the shape {rows.shape}, not {wanted}: "
                "a row for each run, and a column for each observation."
            )
        is_finite = np.isfinite(rows)
        if np.count_nonzero(is_finite) < rows.size:  # Counting is quicker than `all`.
            row, column = np.argwhere(~is_finite)[0]
            run = self.runs[which[row]]
            raise BenchError(
                f"{type(self).__name__}.observe gave {rows[row, column]} in column {column}, "
                f"at tick {run['tick']} of the run with seed {run['seed']}."
            )
        self.observations[which] = rows

    def step(self, actions: Doubles) -> None:
        acting = np.flatnonzero(self.runs["outcome"] == FLYING)
        if len(acting) == 0:
            return
        self._act(acting, actions[acting])
        flying = acting
        for _ in range(self._ticks_per_decision):
            self._advance(flying)
            flying = flying[self.runs["outcome"][flying] == FLYING]
            if len(flying) == 0:
                break
        self._observe(acting)

    def fly(self, action: Doubles | None, until: int, recognition: float | None = None) -> Halt:
        first = np.zeros(1, np.int64)
        if action is not None:
            self._act(first, action[np.newaxis])
        run = self.runs[0]
        halt = Halt(is_over=False, decision_due=False, needs_picture=False)
        while run["tick"] < until and not any(halt):
            self._advance(first)
            is_over = bool(run["outcome"] != FLYING)
            decision_due = bool(run["tick"] % self._ticks_per_decision == 0)
            halt = Halt(is_over, decision_due and not is_over, needs_picture=False)
        self._observe(first)
        return halt
