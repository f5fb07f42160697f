"""What a training changes in the process that runs it, and puts back."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from evadebench_configs.support.generators import keeping_generators


@contextmanager
def borrowing_the_process(threads: int) -> Iterator[None]:
    """Use so many `threads`, or every core for 0. Afterwards undo all that was set."""
    import numba
    import threadpoolctl
    import torch

    threads = threads or os.cpu_count() or 1
    with ExitStack() as undo:
        undo.enter_context(keeping_generators())
        undo.callback(
            torch.use_deterministic_algorithms,
            torch.are_deterministic_algorithms_enabled(),
            warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
        )
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(numba.set_num_threads, numba.get_num_threads())
        undo.enter_context(threadpoolctl.threadpool_limits(threads, "blas"))
        torch.set_num_threads(threads)
        numba.set_num_threads(min(threads, numba.get_num_threads()))
        yield
