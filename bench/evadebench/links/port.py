"""The bench's one socket: who may talk on it, and in which role."""

import hmac
import os
import secrets
import socket as sockets
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import zmq
from zmq.utils.monitor import recv_monitor_message

from evadebench_configs.errors import InputError
from evadebench_proto import wire
from evadebench_proto.bench_pb2 import PROTOCOL_VERSION, Envelope, Failure, Hello
from evadebench_proto.keys import CLIENTS, Doorkeeper
from evadebench_proto.module import Packet, this_version

Notify = Callable[[str], None]
AWAKE = 0.001  # [s]
_EVENTS, _READABLE = int(zmq.EVENTS), int(zmq.POLLIN)
_give_way = getattr(os, "sched_yield", lambda: time.sleep(0))  # On Windows, the second does that.
MOST_NOTICES = 100  # different ones; a stranger must not be able to flood the terminal


@dataclass(frozen=True)
class Peer:
    """A connection that has proved its role."""

    identity: bytes
    role: str
    host: str
    pid: int


class Port:
    """A ROUTER on a free loopback port for processes with a token, and on any address for keys."""

    def __init__(self, notify: Notify, listen: str | None = None, keys: Path | None = None) -> None:
        if listen and not keys:
            raise InputError('--listen needs --keys DIR. Make keys with "evadebench keys DIR".')
        self.tokens: dict[str, str] = {}  # by role; each admits one connection, once
        self._notify, self._said = notify, set[str]()
        self._doorkeeper: Doorkeeper | None = None
        self._socket = wire.open_socket(zmq.ROUTER)
        self._socket.setsockopt(zmq.ROUTER_MANDATORY, 1)
        self._socket.setsockopt(zmq.RCVHWM, 16)
        self._monitor = self._socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL)
        self._patience = -1
        try:
            # Each address keeps the options that the socket had when it was bound.
            self.local_address = f"127.0.0.1:{self._socket.bind_to_random_port('tcp://127.0.0.1')}"
            if listen and keys:
                self._listen(listen, keys)
        except BaseException:
            self.close()
            raise

    def _listen(self, address: str, keys: Path) -> None:
        host, _, number = wire.endpoint(address).removeprefix("tcp://").rpartition(":")
        self._doorkeeper = Doorkeeper(keys, self.notify_once)
        self._doorkeeper.guard(self._socket)
        try:
            self._socket.bind(
                f"tcp://{host if host == '*' else sockets.gethostbyname(host)}:{number}"
            )
        except (OSError, zmq.ZMQError) as error:
            raise InputError(f"Cannot listen on {address}: {error.strerror}.") from None

    def issue_token(self, role: str) -> str:
        """Return a secret by which a process that the bench starts proves its role."""
        self.tokens[role] = secrets.token_hex(16)
        return self.tokens[role]

    def notify_once(self, message: str) -> None:
        """Tell the user, unless a peer that keeps retrying has made us say it already."""
        if message not in self._said and len(self._said) < MOST_NOTICES:
            self._said.add(message)
            self._notify(message)

    def receive(self, seconds: float) -> list[zmq.Frame] | None:
        """Return the next message, its sender's identity first, or nothing after a wait."""
        patience = int(seconds * 1000)
        if patience != self._patience:
            self._socket.setsockopt(zmq.RCVTIMEO, patience)
            self._patience = patience
        try:
            return wire.receive(self._socket)
        except zmq.Again:
            return None

    def stay_awake(self) -> None:
        """Stay awake for a moment, or until a message is there.

        Most replies come within it, and waking a sleeping core takes longer than their journey.
        """
        end = time.perf_counter() + AWAKE
        while not self._socket.getsockopt(_EVENTS) & _READABLE and time.perf_counter() < end:  # type: ignore[operator]
            _give_way()

    def report_handshakes(self) -> None:
        """Tell the user of connections that failed before they could name a key."""
        while self._monitor.poll(0):
            recv_monitor_message(self._monitor)
            self.notify_once("Refused a connection that did not use this bench's bench.public.")

    def admit(self, frames: list[zmq.Frame]) -> Peer | None:
        """Return the sender of a valid Hello. A key's probe is echoed, and all else ignored."""
        identity = frames[0].bytes
        keyed = self._doorkeeper.role_of(frames[-1]) if self._doorkeeper else ""
        try:
            envelope = wire.decode(frames[1:]).envelope
        except wire.BadMessage:
            return None
        if keyed in CLIENTS and envelope.HasField("probe"):
            envelope.probe.protocol, envelope.probe.version = PROTOCOL_VERSION, this_version()
            self.send(Peer(identity, keyed, "", 0), Packet(envelope))
        hello = envelope.hello
        token = self.tokens.get(hello.role, "")
        has_token = bool(token) and hmac.compare_digest(token.encode(), hello.token.encode())
        if hello == Hello() or not (has_token or keyed in CLIENTS):
            return None
        peer = Peer(identity, _printable(hello.role), _printable(hello.host), hello.pid)
        if not has_token and keyed != hello.role:
            self.refuse(peer, f'its key is for the role "{keyed}"')
        elif hello.protocol != PROTOCOL_VERSION:
            self.refuse(
                peer, f"it speaks protocol {hello.protocol}, and the bench {PROTOCOL_VERSION}"
            )
        else:
            if has_token:
                del self.tokens[hello.role]
            return peer
        return None

    def refuse(self, peer: Peer, reason: str) -> None:
        """Turn a peer away, and say why on both sides."""
        self.notify_once(f"Refused a {peer.role} on {peer.host}: {reason}.")
        self.send(peer, Packet(Envelope(failure=Failure(message=f"{reason}."))))

    def send(self, peer: Peer, message: Packet | bytes) -> bool:
        """Send, never waiting, and return whether the peer is still connected."""
        try:
            wire.send(self._socket, message, peer.identity, int(zmq.NOBLOCK))
        except zmq.ZMQError as error:
            return error.errno == zmq.EAGAIN
        return True

    def is_connected(self, peer: Peer) -> bool:
        """Find out by sending a message that asks for nothing."""
        return self.send(peer, b"")

    def close(self) -> None:
        """Free the addresses."""
        self._socket.disable_monitor()
        self._monitor.close(0)
        self._socket.close(200)  # A last reply or refusal may still be on its way out.
        if self._doorkeeper:
            self._doorkeeper.close()


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text[:100]))
