"""CURVE keys, one for each role, and the check that admits each in its own role only."""

import os
import secrets
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import zmq
from zmq.utils import z85

from evadebench_configs.support.errors import BenchError, InputError
from evadebench_configs.support.outputs import claim_folder
from evadebench_proto.module import ROLES
from evadebench_proto.wire import Socket, open_socket

CLIENTS = (*ROLES, "operator", "watcher")
HOLDERS = ("bench", *CLIENTS)
KEY_LENGTH = 40  # [characters] of Z85, which is how ZeroMQ writes a key as text
_ZAP = "inproc://zeromq.zap.01"  # where ZeroMQ asks whether to admit a key
_ADMITTED = b"200"
_REFUSED = b"400"
_POLL_MS = 50


def files_for(holder: str) -> list[str]:
    """Return the key files that the machine of a `holder`, one of `HOLDERS`, needs."""
    others = CLIENTS if holder == "bench" else ("bench",)
    return [f"{holder}.secret", *(f"{other}.public" for other in others)]


def key_files(folder: str | os.PathLike[str] | None) -> list[Path]:
    """Return the path of every key that a folder may hold."""
    if not folder:
        return []
    return [Path(folder, f"{holder}.{kind}") for holder in HOLDERS for kind in ("public", "secret")]


def make_keys(folder: Path, force: bool = True) -> None:
    """Write a new pair for every role, readable by the owner only: all of them, or none.

    Args:
        folder: Where to write them. It is made if need be.
        force: Whether keys that are there may be replaced.
    """
    with suppress(OSError):  # `claim_folder` says why not.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    names = [path.name for path in key_files(folder)]
    try:
        with claim_folder(folder, names, force=False) as present:
            if present and not force:
                raise InputError(
                    f"{folder}: holds keys already. Pass --force to replace them on every machine."
                )
            with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as drafts:
                _write_keys(Path(drafts))
                _move_all_or_none(names, Path(drafts), folder)
    except OSError as error:
        raise BenchError(
            f"{folder}: the keys cannot be written: {error.strerror}. Nothing was changed."
        ) from None


def _write_keys(folder: Path) -> None:
    for holder in HOLDERS:
        for kind, key in zip(("public", "secret"), zmq.curve_keypair(), strict=True):
            path = folder / f"{holder}.{kind}"
            path.touch(0o600)
            with path.open("wb") as file:
                file.write(key + b"\n")
                file.flush()
                os.fsync(file.fileno())  # Some file systems report a full disk no sooner.


def _move_all_or_none(names: list[str], drafts: Path, folder: Path) -> None:
    """Move files from `drafts` to `folder`. If that is cut short, put back what was there."""

    def put_back(name: str) -> None:
        with suppress(FileNotFoundError):
            (drafts / f"{name}.old").replace(folder / name)

    with ExitStack() as undo:
        for name in names:
            if os.path.lexists(folder / name):
                undo.callback(put_back, name)
                (folder / name).replace(drafts / f"{name}.old")
            else:
                undo.callback((folder / name).unlink, missing_ok=True)
            (drafts / name).replace(folder / name)
        undo.pop_all()


def read_key(folder: Path, name: str) -> bytes:
    """Return one key, as text.

    Args:
        folder: Where the keys are.
        name: Of the key's file, such as "bench.public".
    """
    path = folder / name
    try:
        key = path.read_text("utf-8-sig").strip().encode()
        if len(key) != KEY_LENGTH or not set(key) <= set(z85.Z85CHARS):
            raise ValueError
    except OSError as error:
        raise InputError(f'{path}: {error.strerror}. "evadebench keys" makes it.') from None
    except ValueError:
        raise InputError(f'{path}: is no key. "evadebench keys" makes one.') from None
    return key


def use_client_key(socket: Socket, folder: Path, role: str) -> None:
    """Make a socket prove a role, and trust this bench alone.

    Args:
        socket: One that has not yet connected.
        folder: Holds the role's secret key and the bench's public one.
        role: One of `CLIENTS`.
    """
    secret = read_key(folder, f"{role}.secret")
    socket.curve_secretkey = secret
    socket.curve_publickey = zmq.curve_public(secret)
    socket.curve_serverkey = read_key(folder, "bench.public")


class Doorkeeper:
    """Answers ZeroMQ's question of whether to admit a key. CURVE alone would admit any.

    Args:
        folder: Holds the bench's secret key and each role's public one. Without it, the bench
            has a new key, and knows only those that it issues.
        notify: Takes a line for the user about each key that is refused.
    """

    def __init__(self, folder: Path | None, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._roles: dict[bytes, str] = {}  # by public key
        self._issued: dict[str, bytes] = {}  # the last public key of each role
        _, self._secret = zmq.curve_keypair()
        if folder:
            self._secret = read_key(folder, "bench.secret")
            for role in CLIENTS:
                self._roles[z85.decode(read_key(folder, f"{role}.public"))] = role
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
        socket.curve_secretkey = self._secret
        socket.curve_server = True
        socket.zap_domain = b"evadebench"
        socket.setsockopt(zmq.ZAP_ENFORCE_DOMAIN, 1)  # With no doorkeeper, nobody gets in.

    def issue(self, role: str) -> dict[str, str]:
        """Return, by their files' names, new keys for a `role`. Any issued before is now void."""
        public, secret = zmq.curve_keypair()
        self._roles.pop(self._issued.get(role, b""), None)
        self._issued[role] = z85.decode(public)
        self._roles[self._issued[role]] = role
        keys = (secret, zmq.curve_public(self._secret))
        return {name: key.decode() for name, key in zip(files_for(role), keys, strict=True)}

    def role_of(self, frame: zmq.Frame) -> str:
        """Return the role whose key a message came under, given its last `frame`; or "" for no key.

        On an address without keys, a peer can name its own user. It cannot know our stamp.
        """
        try:
            stamp, _, role = str(frame.get("User-Id")).partition(":")
        except zmq.ZMQError, UnicodeDecodeError:
            return ""
        if not secrets.compare_digest(stamp.encode(), self._stamp.encode()):
            return ""
        return role

    def _serve(self) -> None:
        while not self._closing.is_set():
            if self._socket.poll(_POLL_MS):
                self._answer()
        self._socket.unbind(_ZAP)
        self._socket.close()

    def _answer(self) -> None:
        """Admit or refuse one connection. Its user is our stamp and its role, for `role_of`."""
        version, request, _, address, _, mechanism, *keys = self._socket.recv_multipart()
        role = ""
        if mechanism == b"CURVE":
            role = self._roles.get(keys[0], "")
        if role:
            status = _ADMITTED
        else:
            status = _REFUSED
            self._notify(f"Refused {address.decode()}: its key is none of this bench's.")
        user = f"{self._stamp}:{role}".encode()
        self._socket.send_multipart((version, request, status, b"", user, b""))

    def close(self) -> None:
        """Stop answering."""
        self._closing.set()
        self._thread.join()
