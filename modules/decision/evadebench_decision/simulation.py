"""The physics of an engagement, for a batch of runs. It knows no reward and no policy."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import BenchError
from evadebench_decision.slips import call
from evadebench_proto.bench_pb2 import Command, Vector, WorldState

if TYPE_CHECKING:
    from evadebench_decision.ticked_timing import TickedTiming

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Record = Any  # One element of a structured array, whose fields compiled code reads as attributes.
Records = Any  # An array of those.
Policy = Callable[[Floats], Any]  # from an observation to an action
# From a row of observations for each run, and which runs are flying, to a row of actions for each.
# A row depends on its own run alone. Those of the runs that are over are ignored.
BatchPolicy = Callable[[Floats, Flags], Doubles]
Recogniser = Callable[[int, WorldState], float]  # from a run's seed and its world, to `p`

GRAVITY = 9.80665  # [m/s2]
FLYING = 0  # the `outcome` of a run that has not ended
NO_ACTION = np.empty(0)  # Compiled code takes this in place of None.


class Halt(NamedTuple):
    """Why `Simulation.fly` returned. All are false if it only reached the tick it was given."""

    is_over: bool
    decision_due: bool
    needs_picture: bool  # The pursuer's next choice depends on this tick's picture.


def for_one_run(policy: BatchPolicy) -> Policy:
    """Return a `policy` that was built for a batch of one, as one run calls it."""
    is_flying = np.ones(1, bool)
    return lambda observation: policy(observation[np.newaxis], is_flying)[0]


def vector(x: float, y: float, z: float) -> Vector:
    """Return a message's vector, with the parts `x`, `y` and `z`."""
    return Vector(x=x, y=y, z=z)


class Simulation(ABC):
    """A batch of runs of one scenario. The bench flies the first alone; learners step them all.

    Attributes:
        runs: One record for each run, with at least the integer fields `tick` and `outcome`.
        observations: One row for each run, up to date whenever a decision is due.
        timings: For each run, a record with `timing.timing_fields`. A simulation that has none
            can fly no latency and no delay.
        recogniser: For a scenario that uses images, what `step` asks in place of the bench.
        checks_every_step: Whether its rewards and outcomes are checked as a learner steps it.
            That takes little time beside physics in plain NumPy, but much beside compiled code.
        fingerprint_size: How many floats at the start of a run's record the digest hashes; 0 is
            the whole record. Only a simulation whose `step` gives the very digits of `fly`, in a
            batch of any size, may set it. Campaigns then fly it in batches.
        uses_every_core: Whether `step` may. Whoever shares the cores out turns this off.
    """

    checks_every_step = False
    fingerprint_size = 0
    uses_every_core = True
    timings: Records = None
    recogniser: Recogniser | None = None
    rewards_read_previous_state = True  # False saves a copy, under the engagement's own rewards.

    def __init__(self, fields: np.dtype[np.void], size: int, observation_size: int) -> None:
        """Make room for `size` runs, with records of `fields` and `observation_size` numbers."""
        self.runs: Records = np.zeros(size, fields)
        self.observations: Floats = np.zeros((size, observation_size), np.float32)

    @property
    def fingerprints(self) -> Doubles:
        """A view of the first `fingerprint_size` floats of each run's record."""
        numbers: Doubles = self.runs.view(np.float64).reshape(len(self.runs), -1)
        return numbers[:, : self.fingerprint_size]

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
            action: The policy's, to send first; None leaves the last one in force.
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

    def true_states(self) -> Doubles:
        """Return a new row for each run, of what it really is. By default, its fields of floats."""
        runs = self.runs
        fields = [runs[name] for name in runs.dtype.names if runs[name].dtype.kind == "f"]
        columns = [field.reshape(len(runs), -1) for field in fields]
        return np.hstack([np.empty((len(runs), 0)), *columns])

    def true_observation(self) -> Floats | None:
        """Return what the first run would observe without noise or delay; None if it has none."""
        return None

    def missed_decisions(self, index: int) -> int:
        """Return how many the run with this `index` in the batch has missed, under a latency."""
        return int(self.timings["missed"].item(index))

    def fingerprint(self) -> NDArray[Any]:
        """Return what the digest hashes of the first run's state at each decision."""
        if self.fingerprint_size:
            return self.fingerprints[0]  # type: ignore[no-any-return]
        return self.runs[:1].view(np.uint8)  # type: ignore[no-any-return]


class TickedSimulation(Simulation):
    """The easy way to write a simulation in plain NumPy: say what an action and one tick do.

    Attributes:
        own_observations: The indices of those that `observation_delay` leaves fresh.
    """

    checks_every_step = True
    own_observations: Sequence[int] = ()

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
        self._tick_length = scenario.tick
        self._splits_ticks = type(self).advance_by is not TickedSimulation.advance_by
        if not self._splits_ticks and type(self).advance is TickedSimulation.advance:
            raise BenchError(f"{type(self).__name__} needs the method `advance_by`, or `advance`.")
        self._has_delay = scenario.observation_delay > 0
        self._timing: TickedTiming | None = None
        if scenario.counts_time:
            from evadebench_decision import ticked_timing  # It is slow to import.

            if not self._splits_ticks:
                ticked_timing.refuse_coarse_latency(scenario, type(self).__name__)
            self._timing = ticked_timing.TickedTiming(scenario, size)
            self.timings = self._timing.records

    @abstractmethod
    def place(self, run: Record, generator: np.random.Generator) -> None:
        """Fill in a new `run`, whose fields are all 0, with draws from its own `generator`."""

    @abstractmethod
    def act(self, runs: Records, actions: Doubles) -> None:
        """Apply to some `runs` their rows of `actions`, each number from -1 to 1."""

    def advance_by(self, runs: Records, seconds: Doubles) -> None:
        """Move each of some flying `runs` on by its `seconds`; set the `outcome` of any that ends.

        That is a tick, or a part of one in which an action takes effect. Their `tick` is already
        that at the end of the whole tick.
        """
        raise NotImplementedError

    def advance(self, runs: Records) -> None:
        """In place of `advance_by`, for physics that can move some `runs` by a whole tick only."""
        raise NotImplementedError

    @abstractmethod
    def observe(self, runs: Records) -> Doubles:
        """Return one row of observations for each of some `runs`."""

    def normal(self, runs: Records, source: int = 0) -> Doubles:
        """Return a standard normal number for each run, which only its seed and tick decide.

        Args:
            runs: As `act`, `advance_by` or `observe` got them, or some of those.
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
        if self._timing:
            self._timing.start(which, seeds)
        self._observe(which)

    def _send(self, which: Integers, actions: Doubles) -> None:
        if not self._timing:
            self._act(which, actions)
            return
        is_prompt = self._timing.send(which, actions)
        if is_prompt.any():
            self._act(which[is_prompt], actions[is_prompt])

    def _act(self, which: Integers, actions: Doubles) -> None:
        runs = self.runs.take(which)
        call(self.act, runs, actions.clip(-1, 1))
        self.runs[which] = runs

    def _move(self, which: Integers, shares: Doubles) -> None:
        """Move each of some runs on by its share of a tick."""
        runs = self.runs.take(which)
        if self._splits_ticks:
            call(self.advance_by, runs, shares * self._tick_length)
        else:
            call(self.advance, runs)
        self.runs[which] = runs

    def _flying(self, which: Integers) -> Integers:
        return which[self.runs["outcome"][which] == FLYING]  # type: ignore[no-any-return]

    def _fly_tick(self, which: Integers) -> Integers:
        """Fly some runs for a tick, and return those that are neither over nor due a decision."""
        self.runs["tick"][which] += 1
        if not self._timing:
            self._move(which, np.ones(len(which)))
            flying = self._flying(which)
            is_due = self.runs["tick"][flying] % self._ticks_per_decision == 0
        else:
            self._fly_through_landings(which, self._timing)
            flying = self._flying(which)
            is_due = self._timing.reach_decision(flying)
        if self._has_delay:
            self._observe(which)
        return flying[~is_due]  # type: ignore[no-any-return]

    def _fly_through_landings(self, which: Integers, timing: TickedTiming) -> None:
        """Move some runs up to where an action lands, apply it, and move on to the tick's end."""
        shares = timing.begin_tick(which)
        self._move(which, np.minimum(shares, 1))
        lands = (shares <= 1) & (self.runs["outcome"][which] == FLYING)
        if lands.any():
            self._act(which[lands], timing.land(which[lands]))
        has_rest = lands & (shares < 1)
        if self._splits_ticks and has_rest.any():
            self._move(which[has_rest], 1 - shares[has_rest])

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
        if self._timing and self._has_delay:
            own = list(self.own_observations)
            old = self._timing.delay(which, np.ascontiguousarray(rows, np.float64))
            old[:, own] = rows[:, own]
            rows = old
        self.observations[which] = rows

    def true_observation(self) -> Floats | None:
        if not self._has_delay:
            return None
        return np.asarray(call(self.observe, self.runs[:1].copy()), np.float32)[0]  # type: ignore[no-any-return]

    def step(self, actions: Doubles) -> None:
        acting = np.flatnonzero(self.runs["outcome"] == FLYING)
        if len(acting) == 0:
            return
        self._send(acting, actions[acting])
        flying = acting
        while len(flying) > 0:
            flying = self._fly_tick(flying)
        self._observe(acting)

    def fly(self, action: Doubles | None, until: int, recognition: float | None = None) -> Halt:
        first = np.zeros(1, np.int64)
        if action is not None:
            self._send(first, action[np.newaxis])
        run = self.runs[0]
        has_halted = False
        while run["tick"] < until and not has_halted:
            has_halted = len(self._fly_tick(first)) == 0
        self._observe(first)
        is_over = bool(run["outcome"] != FLYING)
        return Halt(is_over, decision_due=has_halted and not is_over, needs_picture=False)
