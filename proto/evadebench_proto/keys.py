"""CURVE keys, one for each role, and the check that admits each in its own role only."""

import os
import secrets
import threading
from collections.abc import Callable
from pathlib import Path

import zmq
from zmq.utils import z85

from evadebench_configs.errors import InputError
from evadebench_proto.module import ROLES
from evadebench_proto.wire import Socket, open_socket

CLIENTS = (*ROLES, "operator", "watcher")
HOLDERS = ("bench", *CLIENTS)
_ZAP = "inproc://zeromq.zap.01"


def files_for(holder: str) -> list[str]:
    """Return the files that the machine of one role needs."""
    others = CLIENTS if holder == "bench" else ("bench",)
    return [f"{holder}.secret", *(f"{other}.public" for other in others)]


def key_files(folder: str | os.PathLike[str] | None) -> list[Path]:
    """Return the path of every key that a folder may hold."""
    if not folder:
        return []
    return [Path(folder, f"{holder}.{kind}") for holder in HOLDERS for kind in ("public", "secret")]


def make_keys(folder: Path) -> None:
    """Write a new pair for every role, readable by the owner only."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for holder in HOLDERS:
        for suffix, key in zip(("public", "secret"), zmq.curve_keypair(), strict=True):
            path = folder / f"{holder}.{suffix}"
            path.unlink(missing_ok=True)  # An old file would keep its permissions.
            with os.fdopen(
                os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb"
            ) as file:
                file.write(key + b"\n")


def read_key(folder: Path, name: str) -> bytes:
    """Return the 40 characters of one key file."""
    path = folder / name
    try:
        key = path.read_text("utf-8-sig").strip().encode()
        if len(key) != 40 or not set(key) <= set(z85.Z85CHARS):
            raise ValueError
    except OSError as error:
        raise InputError(f'{path}: {error.strerror}. "evadebench keys" makes it.') from None
    except ValueError:
        raise InputError(f'{path}: is no key. "evadebench keys" makes one.') from None
    return key


def use_client_key(socket: Socket, folder: Path, role: str) -> None:
    """Make a socket that has not yet connected prove a role, and trust this bench alone."""
    secret = read_key(folder, f"{role}.secret")
    socket.curve_secretkey, socket.curve_publickey = secret, zmq.curve_public(secret)
    socket.curve_serverkey = read_key(folder, "bench.public")


class Doorkeeper:
    """Answers ZeroMQ's question of whether to admit a key. CURVE alone would admit any."""

    def __init__(self, folder: Path, notify: Callable[[str], None]) -> None:
        self._secret, self._notify = read_key(folder, "bench.secret"), notify
        self._roles = {z85.decode(read_key(folder, f"{role}.public")): role for role in CLIENTS}
        self._stamp = secrets.token_hex(16)
        self._socket = open_socket(zmq.REP)
        try:
            self._socket.bind(_ZAP)
        except zmq.ZMQError:
            self._socket.close()
            raise InputError("One process can hold one bench with keys at a time.") from None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def guard(self, socket: Socket) -> None:
        """Make the addresses that a socket binds from now on need a known key."""
        socket.curve_secretkey, socket.curve_server = self._secret, True
        socket.zap_domain = b"evadebench"
        socket.setsockopt(zmq.ZAP_ENFORCE_DOMAIN, 1)  # With no doorkeeper, nobody gets in.

    def role_of(self, frame: zmq.Frame) -> str:
        """Return the role whose key a message came under, or nothing if it came without one.

        On an address without keys, a peer can name its own user. It cannot know our stamp.
        """
        try:
            stamp, _, role = str(frame.get("User-Id")).partition(":")
        except (zmq.ZMQError, UnicodeDecodeError):
            return ""
        return role if secrets.compare_digest(stamp.encode(), self._stamp.encode()) else ""

    def _serve(self) -> None:
        while not self._closing.is_set():
            if self._socket.poll(50):
                version, request, _, address, _, mechanism, *keys = self._socket.recv_multipart()
                role = self._roles.get(keys[0], "") if mechanism == b"CURVE" else ""
                if not role:
                    self._notify(f"Refused {address.decode()}: its key is none of this bench's.")
                status, user = b"200" if role else b"400", f"{self._stamp}:{role}".encode()
                self._socket.send_multipart((version, request, status, b"", user, b""))
        self._socket.unbind(_ZAP)
        self._socket.close()

    def close(self) -> None:
        """Stop answering."""
        self._closing.set()
        self._thread.join()
