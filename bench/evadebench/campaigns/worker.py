"""Fly a batch of a campaign's runs, in whichever process is given it."""

import time
from collections.abc import Sequence
from functools import partial

from evadebench.campaigns.flown import Again, Batch, Flown, fly_run, this_maker
from evadebench.campaigns.identity import models_of, refuse_other_models
from evadebench.campaigns.plan import Cell, Plan
from evadebench.core.flight import Flight
from evadebench.links.local import LocalLink
from evadebench.supervision import child
from evadebench_configs.support.errors import BenchError, EvadebenchError
from evadebench_decision.module import DecisionModule
from evadebench_proto.bench_pb2 import Setup
from evadebench_proto.module import Module

SLOW_LOADING = 0.03  # [s]; copying the process for each run costs less than this


class Worker:
    """Holds one scene, one detector, and one decision module for each policy."""

    def __init__(self, plan: Plan) -> None:
        """Get ready to fly a `plan`. Modules are made when they are first needed."""
        self._plan = plan
        self._shared: dict[str, Module] = {}
        self._decisions: dict[tuple[object, ...], DecisionModule] = {}
        self._checked: set[int] = set()  # the identities of cells whose models are the plan's

    def fly(self, numbers: Sequence[int], again: Again) -> Batch:
        """Fly the runs with these `numbers`, of which some may be flown `again`."""
        started = time.perf_counter()
        flown = {}
        # Cell by cell, so that the modules seldom change their scenario.
        for number in sorted(numbers, key=lambda number: number % len(self._plan.cells)):
            cell, run = self._plan.locate(number)
            child.pulse.begin(number, cell.scenario.answer_limit)
            flown[number] = self._fly_afresh(cell, cell.seed + run, again.get(number, ()))
        runs = [flown[number] for number in numbers]
        return Batch(runs, time.perf_counter() - started, this_maker())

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
