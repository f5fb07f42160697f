"""Where batches are flown: here, in local processes, or on a Dask cluster. All give the same."""

import queue
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from evadebench.campaigns.computers import connect, count_workers, result_of
from evadebench.campaigns.flown import Again, Batch, Flown, this_maker
from evadebench.campaigns.plan import Plan
from evadebench.campaigns.worker import Worker, adopt, fly_adopted
from evadebench.supervision.parent import Stopped, Supervisor
from evadebench_configs.support.errors import BenchError

CAMPAIGNS_KEPT = 3  # ready in a cluster's process, since several users may share it
GO_ON = "The same command goes on from the runs saved."


@dataclass(frozen=True)
class Engine:
    """Flies runs, given by their numbers."""

    submit: Callable[[Sequence[int], Again], Callable[[], Batch]]  # returns what waits for them
    width: Callable[[], int]  # how many batches it can fly at once
    flies_fleets: bool = True  # where a cell allows it


class SupervisedWorker:
    """A worker in a process of its own. A policy that hangs or dies there costs only its run."""

    def __init__(self, plan: Plan) -> None:
        """Get ready to fly a `plan`. The process starts with the first batch."""
        self._supervisor = Supervisor()
        self.turn_to(plan)

    def turn_to(self, plan: Plan) -> None:
        """Fly another `plan` from now on, in the same process."""
        self._plan = plan
        self._supervisor.set_up_anew(partial(adopt, plan))

    def fly(self, numbers: Sequence[int], again: Again) -> Batch:
        """Fly the runs with these `numbers`, of which some may be flown `again`."""
        started = time.perf_counter()
        flown: dict[int, Flown] = {}
        suspects: set[int] = set()  # A process can be killed from outside, so a run gets two tries.
        while left := [number for number in numbers if number not in flown]:
            try:
                batch = self._supervisor.call(partial(fly_adopted, left, again))
            except Stopped as stop:
                if stop.hung or stop.job in suspects:
                    flown[stop.job] = self._blame(stop)
                suspects.add(stop.job)
                continue
            flown.update(zip(left, batch.runs, strict=True))
            if not suspects:
                return batch
        runs = [flown[number] for number in numbers]
        return Batch(runs, time.perf_counter() - started, this_maker())

    def _blame(self, stop: Stopped) -> Flown:
        cell, run = self._plan.locate(stop.job)
        if stop.job < 0 or cell.policy.is_shipped:
            raise BenchError(f"A worker {stop}. {GO_ON}")
        error = f'The policy "{cell.policy.name}", on seed {cell.seed + run}, {stop}.'
        return Flown.failure(error, stopped=True)

    def close(self) -> None:
        """End the process."""
        self._supervisor.close()


class Crew:
    """Workers that stay from one campaign to the next, since each takes seconds to start."""

    def __init__(self) -> None:
        self._workers: list[SupervisedWorker] = []

    def turn_to(self, plan: Plan, count: int) -> list[SupervisedWorker]:
        """Return a `count` of workers that fly a `plan`."""
        for worker in self._workers:
            worker.turn_to(plan)
        while len(self._workers) < count:
            self._workers.append(SupervisedWorker(plan))
        return self._workers[:count]

    def close(self) -> None:
        """End their processes. Another campaign would start new ones."""
        while self._workers:
            self._workers.pop().close()


@contextmanager
def local_engine(plan: Plan, workers: int | None, crew: Crew | None = None) -> Iterator[Engine]:
    """Fly a `plan` in so many `workers`, which are processes; by default, one for each core.

    Those of a `crew` go on afterwards, unless a policy of the user's has run in them.
    """
    count = count_workers(workers)
    if count == 1 and not plan.has_own_policy:
        worker = Worker(plan)
        yield Engine(lambda *work: partial(worker.fly, *work), lambda: 1)
        return
    idle: queue.LifoQueue[SupervisedWorker] = queue.LifoQueue()

    def fly(numbers: Sequence[int], again: Again) -> Batch:
        worker = idle.get()
        try:
            return worker.fly(numbers, again)
        finally:
            idle.put(worker)

    is_kept = crew is not None and not plan.has_own_policy
    crew = crew or Crew()
    # They end in reverse: the end of the processes frees the threads that wait for them.
    with ExitStack() as stack:
        threads = ThreadPoolExecutor(count)
        stack.callback(threads.shutdown, cancel_futures=True)
        dismissal = stack.enter_context(ExitStack())
        dismissal.callback(crew.close)
        for supervised in crew.turn_to(plan, count):
            idle.put(supervised)
        yield Engine(lambda *work: threads.submit(fly, *work).result, lambda: count)
        if is_kept:
            dismissal.pop_all()


_adopted: dict[str, Worker | SupervisedWorker] = {}  # in a cluster's process, the latest used last
_turn = threading.Lock()  # Such a process may have many threads, and flies one batch at a time.


def _fly_on_cluster(key: str, numbers: Sequence[int], again: Again, plan: Plan) -> Batch:
    with _turn:
        worker = _adopted.pop(key, None)
        if worker is None:
            worker = SupervisedWorker(plan) if plan.has_own_policy else Worker(plan)
        _adopted[key] = worker
        if len(_adopted) > CAMPAIGNS_KEPT:
            oldest = _adopted.pop(next(iter(_adopted)))
            if isinstance(oldest, SupervisedWorker):
                oldest.close()
        return worker.fly(numbers, again)


def _same(plan: Plan) -> Plan:
    return plan


@contextmanager
def cluster_engine(plan: Plan, address: str, notify: Callable[[str], None]) -> Iterator[Engine]:
    """Use a Dask scheduler, which gives a lost worker's batches to another.

    Args:
        plan: What to fly.
        address: Of the scheduler.
        notify: Is told if there is no worker yet.
    """
    key = uuid.uuid4().hex
    with connect(address, notify) as client:
        shared = client.submit(_same, plan, pure=False)  # A task, so that it outlives any worker.

        def submit(numbers: Sequence[int], again: Again) -> Callable[[], Batch]:
            future = client.submit(_fly_on_cluster, key, tuple(numbers), again, shared, pure=False)
            return partial(result_of, future, GO_ON)

        yield Engine(submit, lambda: max(len(client.nthreads()), 1))
