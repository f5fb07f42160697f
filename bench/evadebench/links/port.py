"""The bench's one socket: who may talk on it, and in which role."""

import hmac
import os
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zmq
from zmq.utils.monitor import recv_monitor_message

from evadebench.links.clock import ListeningClock
from evadebench_configs.support.errors import InputError
from evadebench_proto import wire
from evadebench_proto.addresses import Address
from evadebench_proto.bench_pb2 import PROTOCOL_VERSION, Envelope, Failure, Hello
from evadebench_proto.keys import CLIENTS, Doorkeeper
from evadebench_proto.module import Packet, this_version
from evadebench_proto.shared_pixels import SharedPixels
from evadebench_proto.shortcut import Inbox, Shortcut, new_shortcut, takes

Notify = Callable[[str], None]
AWAKE = 0.001  # [s] for which `stay_awake` looks for a reply
_give_way = getattr(os, "sched_yield", lambda: time.sleep(0))  # On Windows, the second does that.
MOST_NOTICES = 100  # different ones; a stranger must not be able to flood the terminal
QUEUE = 16  # [messages] held for, or from, one connection; this bounds what a flood can cost
# A peer with keys may use ZeroMQ's heartbeats, and leave a suspended bench after some 15 s.
# libzmq aborts if it then finds those heartbeats behind a full queue, so all that came must fit.
KEYED_QUEUE = 128  # [messages] from one connection
CLOSING_TIME = 2.0  # [s] within which a connection that closed stops taking messages
FREEING_TIME = 0.5  # [s]
LINGER_MS = 200  # for a last reply or refusal to leave a port that closes


@dataclass(frozen=True)
class Peer:
    """A connection that has proved its role."""

    identity: bytes
    role: str
    host: str
    pid: int


class Port:
    """A ROUTER on a free loopback port for processes with a token, and on any address for keys.

    Args:
        notify: Takes each line for the user.
        listen: The HOST:PORT for peers with keys, if any may come.
        keys: The folder with the bench's secret key and each role's public one.
        lab_address: The HOST:PORT for peers with the keys that this port issues. If `listen` has
            the same port, that is opened in its place.
    """

    def __init__(
        self,
        notify: Notify,
        listen: str | None = None,
        keys: Path | None = None,
        lab_address: str | None = None,
    ) -> None:
        if listen and not (keys or lab_address):
            raise InputError('--listen needs --keys DIR. Make keys with "evadebench keys DIR".')
        self.tokens: dict[str, str] = {}  # by role; each admits one connection, once
        self.clock = ListeningClock()
        self._notify = notify
        self._said: set[str] = set()
        self._connected: set[bytes] = set()  # the identities of admitted peers
        self._in_doubt_until = 0.0  # [s] on the clock
        self._doorkeeper: Doorkeeper | None = None
        self._socket = wire.open_socket(zmq.ROUTER)
        self._socket.setsockopt(zmq.ROUTER_MANDATORY, 1)
        self._socket.setsockopt(zmq.RCVHWM, QUEUE)
        self._socket.setsockopt(zmq.SNDHWM, QUEUE)
        self._monitor = self._socket.get_monitor_socket(
            zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_DISCONNECTED
        )
        self.shared_pixels = SharedPixels.create()  # for the modules that the bench starts here
        self._inbox = Inbox(self._socket)
        self._issued: dict[str, Shortcut] = {}  # by role, until its module has shown its token
        self._shortcuts: dict[bytes, Shortcut] = {}  # by identity
        try:
            # Each address keeps the options that the socket had when it was bound.
            self.local_address = f"127.0.0.1:{self._socket.bind_to_random_port('tcp://127.0.0.1')}"
            addresses = map(Address.parse, filter(None, (lab_address, listen)))
            for address in {address.port: address for address in addresses}.values():
                self._listen(address, keys)
        except BaseException:
            self.close()
            raise

    def _listen(self, address: Address, keys: Path | None) -> None:
        resolved = address.resolve_for_listening()
        self._doorkeeper = self._doorkeeper or Doorkeeper(keys, self.notify_once)
        self._doorkeeper.guard(self._socket)
        wire.detect_lost_machines(self._socket)
        self._socket.setsockopt(zmq.RCVHWM, KEYED_QUEUE)
        self._socket.setsockopt(zmq.IPV6, resolved.is_ipv6)
        # ZeroMQ frees the address of a bench that has just closed only a moment later.
        patience = time.perf_counter() + FREEING_TIME
        while True:
            try:
                self._socket.bind(resolved.endpoint)
                return
            except zmq.ZMQError as error:
                if error.errno != zmq.EADDRINUSE or time.perf_counter() > patience:
                    raise InputError(f"Cannot listen on {address}: {error.strerror}.") from None
            time.sleep(FREEING_TIME / 50)

    def issue_token(self, role: str) -> str:
        """Return a secret by which a process that the bench starts proves its role."""
        self.tokens[role] = secrets.token_hex(16)
        return self.tokens[role]

    def issue_shortcut(self, role: str) -> Shortcut | None:
        """Return the end of a shortcut for whoever gets the token of a `role` to inherit."""
        ends = new_shortcut()
        if not ends:
            return None
        if role in self._issued:  # The last such process never joined.
            self._issued[role].close()
        self._issued[role], theirs = ends
        return theirs

    def issue_keys(self, role: str) -> dict[str, str]:
        """Return one-time keys, by their files' names, for the module of a `role` in a lab."""
        assert self._doorkeeper
        return self._doorkeeper.issue(role)

    def notify_once(self, message: str) -> None:
        """Show the user a `message`, unless a peer that keeps retrying has caused it already."""
        if message not in self._said and len(self._said) < MOST_NOTICES:
            self._said.add(message)
            self._notify(message)

    def receive(self, seconds: float) -> list[Any] | None:
        """Return the next message, its sender's identity first, or nothing after some `seconds`."""
        return self._inbox.receive(int(seconds * 1000))

    def stay_awake(self) -> None:
        """Stay awake for a moment, or until a message is there.

        Most replies come within it, and waking a sleeping core takes longer than their journey.
        """
        end = time.perf_counter() + AWAKE
        while not self._inbox.has_message() and time.perf_counter() < end:
            _give_way()

    def check_connections(self) -> None:
        """Find the peers that have left, and report connections that failed to name a key.

        ZeroMQ says that a connection closed, but not whose. So for a while after that, each peer
        is sent a message that asks for nothing. At other times none is, since they would pile up
        at a peer that is suspended.
        """
        while self._monitor.poll(0):
            if recv_monitor_message(self._monitor)["event"] == zmq.EVENT_DISCONNECTED:
                self._in_doubt_until = self.clock.now() + CLOSING_TIME
            else:
                self.notify_once("Refused a connection that did not use this bench's bench.public.")
        if self.clock.now() < self._in_doubt_until:
            for identity in list(self._connected):
                self._send(identity, b"")

    def admit(self, frames: list[Any]) -> Peer | None:
        """Return the sender of a valid Hello. A key's probe is echoed, and all else ignored.

        Args:
            frames: A message from a connection that is not yet a peer, as `receive` gives it.
        """
        identity = bytes(frames[0])
        if identity in self._shortcuts:  # It is the last word of a module that was replaced.
            return None
        role_of_key = self._doorkeeper.role_of(frames[-1]) if self._doorkeeper else ""
        has_key = role_of_key in CLIENTS
        try:
            envelope = wire.decode(frames[1:]).envelope
        except wire.BadMessage:
            return None
        if has_key and envelope.HasField("probe"):
            envelope.probe.protocol = PROTOCOL_VERSION
            envelope.probe.version = this_version()
            self._send(identity, Packet(envelope))
        hello = envelope.hello
        has_token = self._has_token(hello)
        if hello == Hello() or not (has_token or has_key):
            return None
        peer = Peer(identity, _printable(hello.role), _printable(hello.host), hello.pid)
        if not has_token and role_of_key != hello.role:
            self.refuse(peer, f'its key is for the role "{role_of_key}".')
            return None
        if hello.protocol != PROTOCOL_VERSION:
            reason = f"it speaks protocol {hello.protocol}, and the bench {PROTOCOL_VERSION}."
            self.refuse(peer, reason)
            return None
        if has_token:
            del self.tokens[hello.role]
            if shortcut := self._issued.pop(hello.role, None):
                self._shortcuts[identity] = shortcut
                self._inbox.add(shortcut, identity)
        self._connected.add(identity)
        return peer

    def _has_token(self, hello: Hello) -> bool:
        token = self.tokens.get(hello.role)
        if not token:
            return False
        return hmac.compare_digest(token.encode(), hello.token.encode())

    def refuse(self, peer: Peer, reason: str) -> None:
        """Turn a `peer` away, and give the `reason`, a clause with its full stop, on both sides."""
        self._connected.discard(peer.identity)
        self.notify_once(f"Refused a {peer.role} on {peer.host}: {reason}")
        self.send(peer, Packet(Envelope(failure=Failure(message=reason))))

    def send(self, peer: Peer, message: Packet | bytes) -> bool:
        """Send a peer a message, never waiting. Return False if it left, or its queue is full."""
        shortcut = self._shortcuts.get(peer.identity)
        if shortcut and takes(shortcut, message):
            return True
        return self._send(peer.identity, message)

    def _send(self, identity: bytes, message: Packet | bytes) -> bool:
        try:
            wire.send(self._socket, message, identity, int(zmq.NOBLOCK))
        except zmq.ZMQError as error:
            if error.errno != zmq.EAGAIN:
                self._connected.discard(identity)
            return False
        return True

    def is_connected(self, peer: Peer) -> bool:
        """Return whether an admitted peer was still there at the last send or check."""
        return peer.identity in self._connected

    def close(self) -> None:
        """Free the addresses."""
        self._socket.disable_monitor()
        self._monitor.close(0)
        self._socket.close(LINGER_MS)
        for shortcut in (*self._issued.values(), *self._shortcuts.values()):
            shortcut.close()
        if self.shared_pixels:
            self.shared_pixels.close()
        if self._doorkeeper:
            self._doorkeeper.close()


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text[:100]))
