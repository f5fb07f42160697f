"""The way past ZeroMQ's threads, between a bench and a module that it starts on its own machine.

A shortcut is a pair of connected sockets, of which the module inherits one. It carries the same
Envelopes, in a quarter of the time. Greetings, and any message that is large, go by ZeroMQ.
"""

import os
import select
import socket as sockets
import sys
from collections import deque
from contextlib import suppress
from typing import Any

import zmq

from evadebench_proto import wire
from evadebench_proto.module import Packet

Shortcut = sockets.socket

SHORTCUT_VARIABLE = "EVADEBENCH_SHORTCUT"  # holds the inherited socket's descriptor
LARGEST = 32_000  # [bytes] of a message that takes it
# As plain integers, which are quicker than ZeroMQ's enumerations:
_EVENTS = int(zmq.EVENTS)
_READABLE = int(zmq.POLLIN)


def new_shortcut() -> tuple[Shortcut, Shortcut] | None:
    """Return the bench's end and the module's, or None on a system that has no such sockets."""
    if sys.platform != "linux":
        return None
    return sockets.socketpair(type=sockets.SOCK_SEQPACKET)


def inherited_shortcut() -> Shortcut | None:
    """Return the end that the bench gave this process, if it gave one."""
    descriptor = os.environ.pop(SHORTCUT_VARIABLE, "")
    if not descriptor:
        return None
    shortcut = Shortcut(fileno=int(descriptor))
    shortcut.set_inheritable(False)
    return shortcut


def takes(shortcut: Shortcut, message: Packet | bytes) -> bool:
    """Send a `message` by a `shortcut`, never waiting. Return False if it cannot go that way."""
    if not isinstance(message, bytes):
        if message.pixels is not None:
            return False
        message = message.envelope.SerializeToString()
    if not 0 < len(message) <= LARGEST:
        return False
    try:
        shortcut.send(message, sockets.MSG_DONTWAIT)
    except OSError:  # It is full, or the other end has gone.
        return False
    return True


class Inbox:
    """Waits for messages on a ZeroMQ `socket`, and on any shortcuts beside it."""

    def __init__(self, socket: wire.Socket) -> None:
        self._socket = socket
        self._timeout_ms = -1  # the socket's, which is set only when it changes
        # By its descriptor, each shortcut and the frames that go before its messages.
        self._shortcuts: dict[int, tuple[Shortcut, tuple[bytes, ...]]] = {}
        self._arrived: deque[list[Any]] = deque()

    def add(self, shortcut: Shortcut, *first_frames: bytes) -> None:
        """Listen to a `shortcut` too. Its messages get some `first_frames`, such as an identity."""
        if not self._shortcuts:
            self._poller = select.poll()
            self._poller.register(self._socket, select.POLLIN)
        self._shortcuts[shortcut.fileno()] = (shortcut, first_frames)
        self._poller.register(shortcut, select.POLLIN)

    def receive(self, timeout_ms: int) -> list[Any] | None:
        """Return the frames of the next message; or nothing, at the latest after `timeout_ms`."""
        if self._shortcuts and not self._arrived:
            self._gather(timeout_ms)
        elif not self._arrived:
            self._wait_for_zeromq(timeout_ms)
        return self._arrived.popleft() if self._arrived else None

    def has_message(self) -> bool:
        """Return whether `receive` would give one at once."""
        if not self._shortcuts:
            return bool(self._arrived or self._socket.get(_EVENTS) & _READABLE)  # type: ignore[operator]
        if not self._arrived:
            self._gather(0)
        return bool(self._arrived)

    def _wait_for_zeromq(self, timeout_ms: int) -> None:
        if timeout_ms != self._timeout_ms:
            self._socket.setsockopt(zmq.RCVTIMEO, timeout_ms)
            self._timeout_ms = timeout_ms
        with suppress(zmq.Again):
            self._arrived.append(wire.receive(self._socket))

    def _gather(self, timeout_ms: int) -> None:
        """Take a message from each way that has one, so that none can crowd out another."""
        # ZeroMQ's descriptor signals only a change, so it must be asked before each wait.
        has_zeromq = self._socket.get(_EVENTS) & _READABLE  # type: ignore[operator]
        for descriptor, _ in self._poller.poll(0 if has_zeromq else timeout_ms):
            if descriptor in self._shortcuts:
                self._read(descriptor)
        if has_zeromq:  # Last, since whatever was sent before it by a shortcut is there by now.
            self._wait_for_zeromq(0)

    def _read(self, descriptor: int) -> None:
        shortcut, first_frames = self._shortcuts[descriptor]
        try:
            message = shortcut.recv(LARGEST)
        except ConnectionResetError:
            message = b""
        if message:
            self._arrived.append([*first_frames, message])
        else:  # The other end has gone.
            self._poller.unregister(descriptor)
            del self._shortcuts[descriptor]
            shortcut.close()
