"""What campaigns and trainings spread their work over: this machine's cores, or a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from evadebench_configs.support.errors import BenchError, InputError, require_extra
from evadebench_proto.module import this_version

if TYPE_CHECKING:
    import distributed


MOST_WORKERS = 1024
CONNECT_LIMIT = 10  # [s]


def refuse_both(workers: int | None, cluster: str | None) -> None:
    """Refuse a number of local `workers` beside a `cluster`."""
    if cluster and workers:
        raise InputError("Give --workers or --cluster, not both: a cluster has its own workers.")


def count_workers(workers: int | None) -> int:
    """Return the number of local `workers` that was asked for; by default, one for each core."""
    import loky  # Unlike `os`, it heeds a container's limits.

    count: int = loky.cpu_count() if workers is None else workers
    if not 1 <= count <= MOST_WORKERS:
        raise InputError(f"--workers is {count}, but must be from 1 to {MOST_WORKERS}.")
    return count


@contextmanager
def connect(address: str, notify: Callable[[str], None]) -> Iterator[distributed.Client]:
    """Yield a client of the scheduler at an `address`, and `notify` if it has no worker yet."""
    require_extra("cluster", "distributed")
    import distributed

    try:
        client = distributed.Client(address, timeout=CONNECT_LIMIT, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(f"There is no Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            notify(f"Waiting for a worker to join the scheduler at {address}.")
        yield client


def result_of[ResultT](future: distributed.Future[ResultT], advice: str) -> ResultT:
    """Wait for a cluster's `future`. If the cluster fails, say so, and give the `advice`."""
    import distributed

    try:
        return future.result()
    except (distributed.KilledWorker, distributed.CancelledError, OSError, ImportError) as error:
        raise BenchError(f"The cluster failed: {error}. {advice}") from None


def check_version(version: str) -> None:
    """Refuse the work of a worker whose `version` of evadebench is not this machine's."""
    if version != this_version():
        raise BenchError(
            f"A worker has evadebench {version}, and this machine {this_version()}. "
            "Install the same versions on every machine."
        )
