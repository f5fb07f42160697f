"""Serve any module over ZeroMQ, run after run."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from evadebench_configs.support.errors import InputError
from evadebench_proto import wire
from evadebench_proto.bench_pb2 import Envelope, Failure
from evadebench_proto.client import TOKEN_VARIABLE, Client
from evadebench_proto.interruption import heeding_interrupts
from evadebench_proto.module import EXCHANGES, Module, Packet, answer
from evadebench_proto.shared_pixels import SharedPixels


def take_token(end: Callable[[], None] = lambda: os._exit(0)) -> str:
    """Return the launcher's token, if one started this process, and then `end` along with it.

    The launcher holds our standard input open, and the system closes it however the launcher ends.
    """
    token = os.environ.pop(TOKEN_VARIABLE, "")
    if token:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the bench's to handle.
        lifeline = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

        def follow() -> None:
            os.read(lifeline, 1)
            end()

        threading.Thread(target=follow, daemon=True).start()
    return token


def serve(
    module: Module,
    role: str,
    address: str,
    keys: Path | None,
    token: str = "",
    notify: Callable[[str], None] = print,
) -> None:
    """Answer a bench's requests until the process is stopped, or the bench refuses it for good.

    A token admits one connection, so a module that has one also ends when that is lost.

    Args:
        module: What answers the requests.
        role: "decision", "scene" or "detector".
        address: The bench's HOST:PORT.
        keys: The folder with this role's secret key and the bench's public one.
        token: What a module that the bench started has in place of keys.
        notify: Takes each line for the user.
    """
    shared = SharedPixels.inherited()
    with (
        heeding_interrupts() as raise_if_interrupted,
        closing(Client(role, address, keys, token)) as client,
    ):
        notify(f"The {role} module is looking for the bench at {address}. Ctrl-C stops it.")
        refused_connection = None
        joined_connection = None
        while True:
            raise_if_interrupted()
            request = _next_request(client, shared)
            if token and client.connections and not client.connected:
                return
            if request is None:
                continue
            kind = request.envelope.WhichOneof("body")
            if kind == "failure":
                reason = request.envelope.failure.message
                refusal = f"The bench at {address} refused: {reason}"
                if reason != wire.ROLE_TAKEN:
                    raise InputError(refusal)
                if refused_connection != client.connections:
                    notify(f"{refusal} Waiting for a run that needs it.")
                refused_connection = client.connections
            if kind == "setup" and joined_connection != client.connections:
                notify(f"Joined a run of the bench at {address}.")
                joined_connection = client.connections
            if kind in ("setup", EXCHANGES[role].request):
                client.admitted = True
                reply = answer(module, request)
                raise_if_interrupted()
                _send_reply(client, reply, shared, request.envelope.pixel_slot)


def _send_reply(client: Client, reply: Packet, shared: SharedPixels | None, slot: int) -> None:
    """Send a reply. Its pixels go into the slot that the request named, if it named one."""
    if shared and slot and reply.pixels is not None:
        shared.pixels(slot, *reply.pixels.shape)[:] = reply.pixels
        client.send(wire.naming_slot(reply.envelope, slot))
    else:
        client.send(reply)


def _next_request(client: Client, shared: SharedPixels | None) -> Packet | None:
    """Return a valid message, if one comes soon. The bench is told of a bad one."""
    frames = client.receive()
    if not frames:
        return None
    try:
        return wire.decode(frames, shared)
    except wire.BadMessage as error:
        failure = Failure(message=f"it was sent a bad message: {error}")
        client.send(Packet(Envelope(failure=failure)))
        return None
