"""A lab's end of the line: start the module that the bench orders, and end it with the bench.

The module is a process of its own, so that even a policy that never lets go of Python is ended.
"""

import os
import socket
import sys
import tempfile
import threading
from pathlib import Path

from evadebench.links.handover import Order, read_order, unpack
from evadebench.links.processes import Process, describe_status, kill_with_descendants, spawn
from evadebench_configs.support.errors import BenchError, InputError
from evadebench_proto.addresses import Address

REACH_LIMIT = 4.0  # [s] for the bench's port to take a connection


def _check_reach(address: str) -> None:
    """A module would go on looking for a bench for ever."""
    try:
        socket.create_connection(Address.parse(address), REACH_LIMIT).close()
    except OSError as error:
        raise InputError(
            f"It cannot reach the bench at {address}: {error.strerror or error}. Check the lab's "
            '"listen", and the firewall.'
        ) from None


def _start(order: Order, folder: Path) -> Process:
    arguments = ["module", order.role, *order.options, f"--connect={order.address}"]
    if order.keys:
        (folder / "keys").mkdir()
        for name, key in order.keys.items():
            (folder / "keys" / name).write_text(key)
        arguments.append(f"--keys={folder / 'keys'}")
    working = unpack(order, folder / "files") if order.archive else None
    return spawn(arguments, order.token, cwd=working, start_new_session=True)


def keep_module() -> int:
    """Serve the order on standard input until that closes, and return an exit status."""
    order = read_order(sys.stdin.buffer)
    _check_reach(order.address)
    has_bench_left = threading.Event()
    with (
        tempfile.TemporaryDirectory(prefix="evadebench-", ignore_cleanup_errors=True) as folder,
        _start(order, Path(folder)) as process,
    ):

        def follow_bench() -> None:
            os.read(0, 1)  # The system closes our input, however the bench ends.
            has_bench_left.set()
            kill_with_descendants(process.pid)

        threading.Thread(target=follow_bench, daemon=True).start()
        try:
            status = process.wait()
        finally:
            kill_with_descendants(process.pid)
    if has_bench_left.is_set():
        return 0
    if status == InputError.exit_status:  # The module has said why.
        return status
    raise BenchError(f"Its process ended ({describe_status(status)}).")
