"""Where batches are flown: here, in local processes, or on a Dask cluster. All give the same."""

import multiprocessing
import os
import signal
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from evadebench.campaigns.plan import Plan
from evadebench.campaigns.worker import Batch, Flown, Worker, adopt, fly_batch
from evadebench.links.launcher import ONE_THREAD
from evadebench_configs.errors import BenchError, InputError, require_extra

BATCH_SECONDS = 0.25
MOST_WORKERS = 1024
CONNECT_LIMIT = 10  # [s]


@dataclass(frozen=True)
class Engine:
    """Starts a batch, and returns a function that waits for it."""

    submit: Callable[[range], Callable[[], Batch]]
    width: Callable[[], int]  # how many batches it can fly at once


def fly_in_order(engine: Engine, numbers: range) -> Iterator[list[Flown]]:
    """Yield runs in order, whichever worker ends first, with a bounded number under way."""
    pending: deque[Callable[[], Batch]] = deque()
    size = 1
    while numbers or pending:
        width = engine.width()
        while numbers and len(pending) < 4 * width:
            count = min(size, len(numbers) // (2 * width) + 1)  # Small at the end, to end together.
            pending.append(engine.submit(numbers[:count]))
            numbers = numbers[count:]
        runs, seconds = pending.popleft()()
        size = max(1, min(2 * size, round(BATCH_SECONDS * len(runs) / max(seconds, 1e-6))))
        yield runs


def _enlist(key: str, plan: Plan, lifeline: Any) -> None:
    """Set up a local worker, which ends when the campaign's process does, however that ends."""

    def follow() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
    adopt(key, plan)


def _same(plan: Plan) -> Plan:
    return plan


@contextmanager
def local_engine(plan: Plan, workers: int | None) -> Iterator[Engine]:
    """Use so many processes, by default one for each core."""
    import loky  # Unlike multiprocessing, it does not run the user's script again in a worker.

    count = loky.cpu_count() if workers is None else workers
    if not 1 <= count <= MOST_WORKERS:
        raise InputError(f"--workers is {count}, but must be from 1 to {MOST_WORKERS}.")
    if count == 1:
        worker = Worker(plan)
        yield Engine(lambda numbers: lambda: worker.fly(numbers), lambda: 1)
        return
    key, (theirs, ours) = uuid.uuid4().hex, multiprocessing.Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(
        count, initializer=_enlist, initargs=(key, plan, theirs), env=ONE_THREAD
    )
    try:
        yield Engine(lambda numbers: pool.submit(fly_batch, key, numbers).result, lambda: count)
    except BrokenExecutor:
        raise BenchError("A worker died. The same command goes on from the runs saved.") from None
    finally:
        ours.close()
        pool.shutdown(wait=True)
        theirs.close()


@contextmanager
def cluster_engine(plan: Plan, address: str, notify: Callable[[str], None]) -> Iterator[Engine]:
    """Use a Dask scheduler, which gives a lost worker's batches to another."""
    require_extra("cluster", "distributed")
    import distributed

    try:
        client = distributed.Client(address, timeout=CONNECT_LIMIT, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(f"There is no Dask scheduler at {address}: {error}") from None
    key = uuid.uuid4().hex
    with client:
        if not client.nthreads():
            notify(f"Waiting for a worker to join the scheduler at {address}.")
        shared = client.submit(_same, plan, pure=False)  # A task, so that it outlives any worker.

        def submit(numbers: range) -> Callable[[], Batch]:
            return client.submit(fly_batch, key, numbers, shared, pure=False).result

        try:
            yield Engine(submit, lambda: max(len(client.nthreads()), 1))
        except (
            distributed.KilledWorker,
            distributed.CancelledError,
            OSError,
            ImportError,
        ) as error:
            raise BenchError(
                f"The cluster failed: {error}. The same command goes on from the runs saved."
            ) from None
