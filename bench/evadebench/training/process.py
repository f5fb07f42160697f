"""What a training changes in the process that runs it, and puts back."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from evadebench_configs.support.generators import keeping_generators


def _determinism() -> tuple[bool, bool]:
    """Return whether torch demands deterministic algorithms, and whether it only warns."""
    import torch

    is_demanded = torch.are_deterministic_algorithms_enabled()
    return is_demanded, torch.is_deterministic_algorithms_warn_only_enabled()


def _set_determinism(is_demanded: bool, only_warns: bool) -> None:
    import torch

    if _determinism() != (is_demanded, only_warns):  # Setting it imports torch's compiler.
        torch.use_deterministic_algorithms(is_demanded, warn_only=only_warns)


@contextmanager
def borrowing_the_process(threads: int) -> Iterator[None]:
    """Use so many `threads`, or every core for 0. Afterwards undo all that was set."""
    import numba
    import threadpoolctl
    import torch

    threads = threads or os.cpu_count() or 1
    with ExitStack() as undo:
        undo.enter_context(keeping_generators())
        undo.callback(_set_determinism, *_determinism())
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(numba.set_num_threads, numba.get_num_threads())
        undo.enter_context(threadpoolctl.threadpool_limits(threads, "blas"))
        torch.set_num_threads(threads)
        numba.set_num_threads(min(threads, numba.get_num_threads()))
        yield
