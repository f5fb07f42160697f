"""Open the bench's port, and start the modules that do not come by themselves."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any

from evadebench.links.handover import Order, Parcel
from evadebench.links.lab_process import LabProcess
from evadebench.links.network import NetworkLink
from evadebench.links.placement import Placement, reachable
from evadebench.links.port import Notify, Port
from evadebench.links.processes import ModuleProcess, OwnProcess, Process, spawn
from evadebench_configs.support.errors import printable
from evadebench_configs.support.interrupts import keeping_interrupts
from evadebench_proto.shared_pixels import PIXELS_VARIABLE
from evadebench_proto.shortcut import SHORTCUT_VARIABLE

MOST_NAMES_SHOWN = 10  # of the files that are sent


def start(port: Port, role: str, *arguments: str, **options: Any) -> Process:
    """Start a command of ours that connects to the bench.

    Args:
        port: What it connects to.
        role: What its token admits it as: a module's role, or "operator".
        arguments: What follows "evadebench" on its command line, apart from --connect.
        **options: For `spawn`.
    """
    return spawn((*arguments, "--connect", port.local_address), port.issue_token(role), **options)


def start_here(port: Port, role: str, *arguments: str, **options: Any) -> OwnProcess:
    """Start a module with a shortcut to the bench, and with shared memory for any pixels.

    It takes a `port`, a `role`, `arguments` and `options` as `start` does.
    """
    files = {}
    shared = None if role == "decision" else port.shared_pixels
    if shared:
        files[PIXELS_VARIABLE] = shared.descriptor
    with ExitStack() as stack:
        if shortcut := port.issue_shortcut(role):
            files[SHORTCUT_VARIABLE] = stack.enter_context(shortcut).fileno()
        return OwnProcess(start(port, role, *arguments, files=files, **options), shared)


def _start_module(
    port: Port, role: str, placement: Placement, parcel: Parcel | None, notify: Notify
) -> ModuleProcess:
    if not placement.lab:
        return start_here(port, role, "module", role, *placement.options(role))
    token = port.issue_token(role)
    if not parcel:
        order = Order(role, placement.options(role), port.local_address, token)
    else:
        address = str(reachable(placement.lab.listen))
        keys = port.issue_keys(role)
        order = Order(role, parcel.options, address, token, keys, parcel.folder, parcel.archive)
    return LabProcess(placement.machine(role), order, notify)


def seat(link: NetworkLink, port: Port, role: str, placement: Placement, notify: Notify) -> None:
    """Start the module of one role, or say how to.

    Args:
        link: Is to expect it.
        port: Where it will connect.
        role: The module's.
        placement: Where it is to be.
        notify: Takes each line for the user.
    """
    if placement.is_standing(role):
        link.expect(role)
        command = placement.join_command("module", role)
        notify(f"Waiting for the {role} module. On its machine, run: {command}")
        return
    parcel = Parcel(role, placement) if placement.machine(role) else None
    if parcel and parcel.names:
        names = parcel.names[:MOST_NAMES_SHOWN]
        if len(parcel.names) > len(names):
            names.append(f"and {len(parcel.names) - len(names)} more")
        notify(printable(f"Sending to the {role} module: {', '.join(names)}"))
    link.expect(role, partial(_start_module, port, role, placement, parcel, notify))


@contextmanager
def connect(
    roles: Sequence[str], placement: Placement, notify: Notify
) -> Iterator[tuple[NetworkLink, Port]]:
    """Open the port, and seat some modules. Those that were started end with the block.

    Args:
        roles: Those of the modules.
        placement: Where each is to be.
        notify: Takes each line for the user.
    """
    placement.check(roles)
    lab_address = placement.lab.listen if placement.lab else None
    with (
        keeping_interrupts(),  # pyzmq looks for signals where Python discards what is raised.
        closing(Port(notify, placement.listen, placement.keys, lab_address)) as port,
        closing(NetworkLink(port, notify)) as link,
    ):
        for role in roles:
            seat(link, port, role, placement, notify)
        yield link, port
