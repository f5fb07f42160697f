"""Where legs are trained: in local processes, or on a Dask cluster. Both give the same."""

import queue
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from evadebench.campaigns.computers import connect, result_of
from evadebench.progress import tell
from evadebench.supervision.parent import Stopped, Supervisor
from evadebench.training.legs import Arrival, Leg, train_leg
from evadebench_configs.support.errors import BenchError

Trainer = Callable[[Leg], Arrival]  # It waits for the leg's end. Many threads may call it at once.

GO_ON = "The same command goes on from the checkpoints saved."


@contextmanager
def local_trainer(processes: int) -> Iterator[Trainer]:
    """Train in so many `processes`, which end with this one however it ends."""
    idle: queue.LifoQueue[Supervisor] = queue.LifoQueue()

    def train(leg: Leg) -> Arrival:
        process = idle.get()
        try:
            return process.call(partial(train_leg, leg))
        except Stopped as stop:
            raise BenchError(f"A worker {stop}. {GO_ON}") from None
        finally:
            idle.put(process)

    with ExitStack() as stack:
        for _ in range(processes):
            idle.put(stack.enter_context(closing(Supervisor())))
        yield train


@contextmanager
def cluster_trainer(address: str) -> Iterator[Trainer]:
    """Train on the Dask scheduler at an `address`, which gives a lost worker's leg to another."""
    with connect(address, tell) as client:
        yield lambda leg: result_of(client.submit(train_leg, leg, pure=False), GO_ON)
