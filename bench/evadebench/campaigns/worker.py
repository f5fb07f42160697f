"""Fly a batch of a campaign's runs, in whichever process is given it."""

import threading
import time
from typing import Any, NamedTuple

from evadebench.campaigns.plan import Links, Plan, models_of
from evadebench.links.local import LocalLink
from evadebench.loop import Loop, prepare
from evadebench.result import figures_of
from evadebench_configs.errors import BenchError
from evadebench_configs.scenario import scenario_from_json
from evadebench_proto.bench_pb2 import Ending, Setup

ERROR = "error"  # in place of an outcome


class Flown(NamedTuple):
    """One run."""

    outcome: str
    figures: dict[str, Any]
    digest: str = ""
    error: str = ""


class Batch(NamedTuple):
    """Consecutive runs, and how long they took [s]."""

    runs: list[Flown]
    seconds: float


class Worker:
    """Keeps each cell's modules open from one batch to the next."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._source = plan, Links(plan.detector, plan.device)
        self._links: dict[int, LocalLink] = {}

    def fly(self, numbers: range) -> Batch:
        """Fly the runs with these numbers."""
        started = time.perf_counter()
        runs = [self._fly(*divmod(number, len(self._plan.cells))) for number in numbers]
        return Batch(runs, time.perf_counter() - started)

    def _fly(self, run: int, index: int) -> Flown:
        cell = self._plan.cells[index]
        scenario = scenario_from_json(cell.scenario_json)
        setup = Setup(scenario_json=cell.scenario_json, seed=cell.seed + run)
        link = self._links.get(index) or self._source.new(cell.policy)
        try:
            header = prepare(link, cell.name, scenario, setup)
            ending = Loop(link, scenario, setup.seed).fly().ending
        except BenchError as error:
            return Flown(ERROR, figures_of(Ending()), error=str(error))
        if index not in self._links:
            if (own := models_of(header, scenario)) != cell.models:
                differing = ", ".join(key for key in own if own[key] != cell.models.get(key))
                raise BenchError(
                    f"A worker has another {differing}. Install one evadebench on all."
                )
            self._links[index] = link
        return Flown(ending.outcome, figures_of(ending), ending.digest)


_workers: dict[str, Worker] = {}
_turn = threading.Lock()  # Policies may use global generators, so a process flies one at a time.


def adopt(key: str, plan: Plan) -> None:
    """Make this process a worker of a plan, unless it is one already."""
    if key not in _workers:
        _workers.clear()
        _workers[key] = Worker(plan)


def fly_batch(key: str, numbers: range, plan: Plan | None = None) -> Batch:
    """Fly runs of the plan that is given, or that this process has adopted."""
    with _turn:
        if plan:
            adopt(key, plan)
        return _workers[key].fly(numbers)
