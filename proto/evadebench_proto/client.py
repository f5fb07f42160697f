"""The connecting end of a link, which modules and consoles share."""

import os
import socket as sockets
from contextlib import suppress
from pathlib import Path

import zmq
from zmq.utils.monitor import recv_monitor_message

from evadebench_configs.support.errors import InputError
from evadebench_proto import wire
from evadebench_proto.addresses import Address
from evadebench_proto.bench_pb2 import PROTOCOL_VERSION, Envelope, Hello
from evadebench_proto.keys import use_client_key
from evadebench_proto.module import ROLES, Packet
from evadebench_proto.shortcut import Inbox, inherited_shortcut, takes

TOKEN_VARIABLE = "EVADEBENCH_TOKEN"
IDLE_MS = 200
CONNECT_LIMIT_MS = 5000  # for one try, so that TCP's backoff does not delay the next
FAILED_HANDSHAKES = 3  # in a row; a bench that is closing can cut one short
PROBE_LIMIT = 2.0  # [s]
_REFUSALS = zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
_CHANGES = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED


def _is_served(address: Address) -> bool:
    """Return whether a program is behind an address, and not just a forwarded port.

    A tunnel with no bench behind it yet takes a connection and closes it. To ZeroMQ, that looks
    like a bench with another key; but a bench greets first.
    """
    try:
        with sockets.create_connection(address, PROBE_LIMIT) as probe:
            return probe.recv(1) != b""
    except TimeoutError:
        return True  # Some other server waits for us to speak.
    except OSError:
        return False


class Client:
    """Finds a bench, and finds it again, in one role.

    Args:
        role: A module's role, "operator" or "watcher".
        address: The bench's HOST:PORT.
        keys: The folder with this role's secret key and the bench's public one.
        token: What a process that the bench started has in place of keys.
    """

    def __init__(self, role: str, address: str, keys: Path | None, token: str = "") -> None:
        target = Address.parse(address)
        if not keys and not token:
            raise InputError(
                'Joining a bench needs --keys DIR. Make keys with "evadebench keys DIR", and give '
                "the bench the same option."
            )
        is_ipv6 = target.resolve().is_ipv6
        self._target = target
        self.address = address
        self.connected = False
        self.connections = 0  # so far; each may be to a new bench
        # The owner sets this once the bench has taken it in. A change of connection clears it.
        self.admitted = False
        self._role = role
        self.keys = keys
        self._failures = 0
        self.hello = Hello(protocol=PROTOCOL_VERSION, role=role, token=token, pid=os.getpid())
        self.hello.host = sockets.gethostname()
        self.socket = wire.open_socket(zmq.DEALER)
        # A module queues nothing for a bench that is gone. That drops what it has not read too,
        # so a console, whose last news may wait for a busy window, does without it.
        self.socket.setsockopt(zmq.IMMEDIATE, role in ROLES)
        self.socket.setsockopt(zmq.RCVTIMEO, IDLE_MS)
        self.socket.setsockopt(zmq.SNDTIMEO, IDLE_MS)
        self.socket.setsockopt(zmq.IPV6, is_ipv6)
        self.socket.setsockopt(zmq.CONNECT_TIMEOUT, CONNECT_LIMIT_MS)
        self.socket.setsockopt(zmq.HANDSHAKE_IVL, 0)  # A suspended bench is no wrong key.
        self._inbox = Inbox(self.socket)
        self._shortcut = inherited_shortcut()
        if self._shortcut:
            self._inbox.add(self._shortcut)
        self._monitor = self.socket.get_monitor_socket(
            _CHANGES | _REFUSALS | zmq.EVENT_HANDSHAKE_FAILED_AUTH
        )
        try:
            if keys:
                use_client_key(self.socket, keys, role)
                wire.detect_lost_machines(self.socket)
            self.socket.connect(target.endpoint)
        except (InputError, zmq.ZMQError) as error:
            self.close()
            raise InputError(f"Cannot connect to {address}: {error}") from None

    def greet(self) -> None:
        """Say hello. Do so first, and again until the bench has taken this connection in."""
        self.send(Packet(Envelope(hello=self.hello)))

    def check(self) -> None:
        """Bring `connected` up to date, and raise if the keys are wrong."""
        was_refused = False
        while self._monitor.poll(0):
            event = recv_monitor_message(self._monitor)["event"]
            if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
                raise InputError(
                    f"The bench at {self.address} does not know {self._role}.secret in "
                    f"{self.keys}. Copy it from the bench's own keys."
                )
            if event & _CHANGES:
                self.connected = event == zmq.EVENT_HANDSHAKE_SUCCEEDED
                self.admitted = False
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self.connections += 1
                self._failures = 0
            elif event & _REFUSALS:
                was_refused = True
        if was_refused and not self.connected and _is_served(self._target):
            self._failures += 1
        if self._failures >= FAILED_HANDSHAKES:
            raise InputError(
                f"{self.address} answers, but not with the key bench.public in {self.keys}. "
                "Copy that from the bench's own keys, and check the address."
            )

    def send(self, message: Packet | bytes) -> None:
        """Send a `message`, or the bytes of one, to the bench, if it is there."""
        if self.admitted and self._shortcut and takes(self._shortcut, message):
            return
        with suppress(zmq.Again):
            wire.send(self.socket, message)

    def receive(self) -> list[zmq.Frame] | None:
        """Return the next message's frames, or nothing after a short wait.

        It greets a bench that has not admitted it. Once admitted it waits in silence, so that
        nothing piles up at a bench that is suspended.
        """
        if self.connected:
            if frames := self._inbox.receive(IDLE_MS):
                return frames
        else:
            self._monitor.poll(IDLE_MS)
        self.check()
        if self.connected and not self.admitted:
            self.greet()
        return None

    def close(self) -> None:
        """Leave."""
        self.socket.disable_monitor()
        self._monitor.close(0)
        self.socket.close()
        if self._shortcut:
            self._shortcut.close()
