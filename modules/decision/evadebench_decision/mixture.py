"""Several scenarios of one engagement as one batch. A run's seed chooses its scenario."""

from collections.abc import Sequence

import numpy as np

from evadebench_configs.support.errors import InputError
from evadebench_decision.simulation import Doubles, Halt, Integers, Simulation
from evadebench_proto.bench_pb2 import WorldState

_PARKED = 1  # Any outcome keeps a member from flying a run that is another's.


class Mixture(Simulation):
    """Each of some `members` has room for every run. Seed k flies in the k-th, counting round."""

    def __init__(self, members: Sequence[Simulation]) -> None:
        first = members[0]
        if any(member.runs.dtype != first.runs.dtype for member in members):
            raise InputError(
                "These scenarios' runs have different fields, so they cannot be mixed."
            )
        super().__init__(first.runs.dtype, *first.observations.shape)
        self.checks_every_step = first.checks_every_step
        self.rewards_read_previous_state = first.rewards_read_previous_state
        self._members = members
        self._choices = np.zeros(len(self.runs), np.int64)  # each run's member

    def start(self, which: Integers, seeds: Integers) -> None:
        self._choices[which] = seeds % len(self._members)
        for number, member in enumerate(self._members):
            is_chosen = self._choices[which] == number
            member.runs["outcome"][which] = _PARKED
            if is_chosen.any():
                member.start(which[is_chosen], seeds[is_chosen])
        self._gather()

    def step(self, actions: Doubles) -> None:
        for member in self._members:
            member.step(actions)
        self._gather()

    def _gather(self) -> None:
        records = self.runs.view(np.uint8).reshape(len(self.runs), -1)  # Bytes copy far quicker.
        for number, member in enumerate(self._members):
            is_chosen = self._choices == number
            records[is_chosen] = member.runs.view(np.uint8).reshape(records.shape)[is_chosen]
            self.observations[is_chosen] = member.observations[is_chosen]

    def _member(self, index: int) -> Simulation:
        return self._members[int(self._choices[index])]

    def true_states(self) -> Doubles:
        states = np.array([member.true_states() for member in self._members])
        return np.asarray(states[self._choices, np.arange(len(self.runs))])

    def report(self, world: WorldState, index: int = 0) -> None:
        self._member(index).report(world, index)

    def figures(self, index: int) -> dict[str, float]:
        return self._member(index).figures(index)

    def missed_decisions(self, index: int) -> int:
        member = self._member(index)
        return 0 if member.timings is None else member.missed_decisions(index)

    def fly(self, action: Doubles | None, until: int, recognition: float | None = None) -> Halt:
        raise NotImplementedError("The bench flies one scenario at a time.")
