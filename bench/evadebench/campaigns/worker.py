"""Fly a batch of a campaign's runs, in whichever process is given it."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from evadebench.campaigns.fleet import LARGEST_FLEET, fly_fleet
from evadebench.campaigns.flown import Again, Batch, Flown, fly_run, this_maker
from evadebench.campaigns.identity import models_of, refuse_other_models
from evadebench.campaigns.plan import Cell, Plan
from evadebench.core.flight import Flight
from evadebench.links.local import LocalLink
from evadebench.supervision import child
from evadebench_configs.support.errors import BenchError, EvadebenchError
from evadebench_decision.module import DecisionModule
from evadebench_decision.policies.loading import LoadedPolicy
from evadebench_proto.bench_pb2 import Setup
from evadebench_proto.module import Module

SLOW_LOADING = 0.03  # [s]; copying the process for each run costs less than this
SMALLEST_FLEET = 4  # [runs]; fewer are as quick one by one


class Worker:
    """Holds one scene, one detector, and one decision module for each policy."""

    def __init__(self, plan: Plan) -> None:
        """Get ready to fly a `plan`. Modules are made when they are first needed."""
        self._plan = plan
        self._shared: dict[str, Module] = {}
        self._decisions: dict[tuple[object, ...], DecisionModule] = {}
        self._checked: set[int] = set()  # the identities of cells whose models are the plan's
        # By a cell's identity, the policy that its fleets fly; None if it can have no fleets.
        self._fleet_policies: dict[int, LoadedPolicy | None] = {}

    def fly(self, numbers: Sequence[int], again: Again) -> Batch:
        """Fly the runs with these `numbers`, of which some may be flown `again`."""
        started = time.perf_counter()
        by_cell = defaultdict(list)  # So that the modules seldom change their scenario.
        for number in numbers:
            by_cell[number % len(self._plan.cells)].append(number)
        flown: dict[int, Flown] = {}
        for index, own in sorted(by_cell.items()):
            cell = self._plan.cells[index]
            if cell.may_be_fleet and len(own) >= SMALLEST_FLEET:
                flown |= self._fly_fleets(cell, own)
            for number in own:
                if number not in flown:
                    flown[number] = self._fly_alone(number, again.get(number, ()))
        runs = [flown[number] for number in numbers]
        return Batch(runs, time.perf_counter() - started, this_maker())

    def _fly_fleets(self, cell: Cell, numbers: Sequence[int]) -> dict[int, Flown]:
        """Return, by their numbers, those of some runs of a cell that fleets can fly.

        A cell's very first run is flown alone as well. That checks the models, and that this
        machine's libraries round alike in a batch of any size.
        """
        flown = {}
        if id(cell) not in self._fleet_policies:
            alone = self._fly_alone(numbers[0])
            flown[numbers[0]] = alone
            loaded = self._decisions[cell.policy.key].loaded
            self._fleet_policies[id(cell)] = None if alone.error else loaded
        policy = self._fleet_policies[id(cell)]
        if not policy:
            return flown
        fleets = math.ceil(len(numbers) / LARGEST_FLEET)
        for first in range(fleets):
            fleet = numbers[first::fleets]
            seeds = [cell.seed + number // len(self._plan.cells) for number in fleet]
            child.pulse.begin(fleet[0], math.inf)
            runs = fly_fleet(cell.scenario, policy, seeds)
            if not runs or flown.get(fleet[0], runs[0]) != runs[0]:
                self._fleet_policies[id(cell)] = None
                break
            flown.update(zip(fleet, runs, strict=True))
        return flown

    def _fly_alone(self, number: int, latencies: Sequence[float] = ()) -> Flown:
        cell, run = self._plan.locate(number)
        child.pulse.begin(number, cell.scenario.answer_limit)
        return self._fly_afresh(cell, cell.seed + run, latencies)

    def _fly_afresh(self, cell: Cell, seed: int, latencies: Sequence[float]) -> Flown:
        """A policy's file is loaded for each run. If that is slow, a copy of the process flies."""
        if cell.policy.key not in self._decisions:
            self._decisions[cell.policy.key] = DecisionModule(cell.policy, child.pulse)
        decision = self._decisions[cell.policy.key]
        file = decision.loaded.file if decision.loaded else None
        if not file or file.reload_seconds < SLOW_LOADING:
            return self._fly(decision, cell, seed, latencies)
        child.pulse.loading()
        try:
            file.preload()
        except EvadebenchError as error:
            return Flown.failure(str(error))
        child.pulse.resting()
        # The copy's modules end with it, so those that it needs are made ready here.
        setup = Setup(scenario_json=cell.setup_json, seed=seed)
        others = [role for role in cell.scenario.roles if role != "decision"]
        self._link(decision).prepare(others, setup, cell.scenario.answer_limit)
        if child.can_fork():
            return child.in_fork(partial(self._fly, decision, cell, seed, latencies))
        return self._fly(decision, cell, seed, latencies)

    def _link(self, decision: DecisionModule) -> LocalLink:
        link = LocalLink(None, self._plan.detector, self._plan.device, self._shared)
        link.modules["decision"] = decision
        return link

    def _fly(
        self, decision: DecisionModule, cell: Cell, seed: int, latencies: Sequence[float]
    ) -> Flown:
        try:
            link = self._link(decision)
            flight = Flight(
                link,
                cell.name,
                cell.scenario,
                seed,
                cell.setup_json,
                latencies_s=latencies,
                wants_return=True,
            )
        except EvadebenchError as error:
            return Flown.failure(str(error))
        flown = fly_run(flight, is_timed=cell.scenario.measures_latency)
        file = decision.loaded.file if decision.loaded else None
        if file and file.neighbours_sha256 != cell.identity.imports_sha256:
            raise BenchError(
                f'A file that the policy "{cell.policy.name}" imports has changed since the '
                "campaign began. Put it back, and the same command goes on from the runs saved."
            )
        if id(cell) not in self._checked:
            own = models_of(cell.scenario, flight.modules)
            advice = "Install the same versions on every machine."
            refuse_other_models("A worker", own, cell.identity.models, advice)
            self._checked.add(id(cell))
        return flown


_worker: Worker | None = None  # of a supervised process


def adopt(plan: Plan) -> None:
    """Make this process a worker of a plan."""
    global _worker
    _worker = Worker(plan)


def fly_adopted(numbers: Sequence[int], again: Again) -> Batch:
    """Fly the runs with these `numbers`, some `again`, of the plan that this process adopted."""
    assert _worker
    return _worker.fly(numbers, again)
