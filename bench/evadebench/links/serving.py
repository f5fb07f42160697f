"""`evadebench module`."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from evadebench.links import processes
from evadebench.links.local import Models
from evadebench.progress import tell
from evadebench_configs.support.errors import BenchError, InputError
from evadebench_decision.policies.sources import find_policy
from evadebench_proto import host
from evadebench_proto.client import Client
from evadebench_proto.module import Module

STANDING = "standing"  # in place of a token: the process ends with its parent, but joins by keys
CHECK_PERIOD = 0.2  # [s] between looks at whether each process is still there


def serve_one(
    role: str, models: Models, offers: Sequence[str], address: str, keys: Path | None, token: str
) -> None:
    """Serve a module in this process.

    Args:
        role: The module's.
        models: The user's own.
        offers: More policies, among which each set-up may choose.
        address: The bench's HOST:PORT.
        keys: The folder with this role's secret key and the bench's public one.
        token: What the process that started this one gave it, if any did.
    """
    module: Module
    if offers:
        from evadebench_decision.module import DecisionModule

        module = DecisionModule(offers=[find_policy(policy) for policy in offers])
    else:
        module = models.local_link().build(role)
    if token and role == "decision":
        from evadebench_decision.policies.python_file import expect_to_be_killed

        expect_to_be_killed()
    if token in ("", STANDING):
        host.serve(module, role, address, keys, notify=tell)
    else:  # The bench that started this process speaks for it.
        host.serve(module, role, address, keys, token, notify=lambda _: None)


def serve_several(roles: Sequence[str], models: Models, address: str, keys: Path | None) -> int:
    """Serve some `roles`, each in a process, until one ends. Return an exit status.

    They take the `models`, `address` and `keys` as `serve_one` does.
    """
    for role in roles:  # A bad address or a missing key is named once, and not by each.
        Client(role, address, keys).close()
    started = {}
    with ExitStack() as stack:
        for role in roles:
            options = (*models.options(role), f"--connect={address}", f"--keys={keys}")
            started[role] = processes.spawn(("module", role, *options), STANDING)
            stack.callback(processes.stop, started[role])
        while True:
            time.sleep(CHECK_PERIOD)
            for role, process in started.items():
                status = process.poll()
                if status == InputError.exit_status:  # It has said why.
                    return status
                if status is not None:
                    how = processes.describe_status(status)
                    raise BenchError(f"The {role} module ended ({how}), and so do the others.")
