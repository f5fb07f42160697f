"""The connecting end of a link, which modules and consoles share."""

import os
import socket as sockets
from contextlib import suppress
from pathlib import Path

import zmq
from zmq.utils.monitor import recv_monitor_message

from evadebench_configs.errors import InputError
from evadebench_proto import wire
from evadebench_proto.bench_pb2 import PROTOCOL_VERSION, Envelope, Hello
from evadebench_proto.keys import use_client_key
from evadebench_proto.module import Packet

TOKEN_VARIABLE = "EVADEBENCH_TOKEN"
IDLE_MS = 200
FAILED_HANDSHAKES = 3  # in a row; a bench that is closing can cut one short
_REFUSALS = zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL


class Client:
    """Finds a bench, and finds it again, in one role."""

    def __init__(self, role: str, address: str, keys: Path | None, token: str = "") -> None:
        target = wire.endpoint(address)
        if not keys and not token:
            raise InputError(
                'Joining a bench needs --keys DIR. Make keys with "evadebench keys DIR", and give '
                "the bench the same option."
            )
        self.address, self.connected = address, False
        self._role, self._keys, self._failures = role, keys, 0
        self.hello = Hello(protocol=PROTOCOL_VERSION, role=role, token=token, pid=os.getpid())
        self.hello.host = sockets.gethostname()
        self.socket = wire.open_socket(zmq.DEALER)
        self.socket.setsockopt(zmq.IMMEDIATE, 1)  # Nothing is queued for a bench that is gone.
        self.socket.setsockopt(zmq.RCVTIMEO, IDLE_MS)
        self.socket.setsockopt(zmq.SNDTIMEO, IDLE_MS)
        self._monitor = self.socket.get_monitor_socket()
        try:
            if keys:
                use_client_key(self.socket, keys, role)
            self.socket.connect(target)
        except (InputError, zmq.ZMQError) as error:
            self.close()
            raise InputError(f"Cannot connect to {address}: {error}") from None

    def greet(self) -> None:
        """Say hello. Do so first, and whenever the bench has been silent: it may be a new one."""
        self.send(Packet(Envelope(hello=self.hello)))

    def check(self) -> None:
        """Bring `connected` up to date, and raise if the keys are wrong."""
        while self._monitor.poll(0):
            event = recv_monitor_message(self._monitor)["event"]
            if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
                raise InputError(
                    f"The bench at {self.address} does not know {self._role}.secret in "
                    f"{self._keys}. Copy it from the bench's own keys."
                )
            if event in (zmq.EVENT_HANDSHAKE_SUCCEEDED, zmq.EVENT_DISCONNECTED):
                self.connected = event == zmq.EVENT_HANDSHAKE_SUCCEEDED
            self._failures = 0 if self.connected else self._failures + bool(event & _REFUSALS)
            if self._failures >= FAILED_HANDSHAKES:
                raise InputError(
                    f"{self.address} answers, but not with the key bench.public in {self._keys}. "
                    "Copy that from the bench's own keys, and check the address."
                )

    def send(self, message: Packet | bytes) -> None:
        """Send to the bench, if it is there."""
        with suppress(zmq.Again):
            wire.send(self.socket, message)

    def receive(self) -> list[zmq.Frame] | None:
        """Return the next message's frames, or after a short wait, greet and return nothing."""
        try:
            return wire.receive(self.socket)
        except zmq.Again:
            self.greet()
            self.check()
            return None

    def close(self) -> None:
        """Leave."""
        self.socket.disable_monitor()
        self._monitor.close(0)
        self.socket.close()
