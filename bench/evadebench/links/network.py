"""Modules in other processes or on other machines: their seats, their replies, their absence."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from subprocess import Popen

import zmq

from evadebench.links.link import Link, ModuleFault, unless_failed
from evadebench.links.port import Notify, Peer, Port
from evadebench_proto import wire
from evadebench_proto.bench_pb2 import Envelope, Ready, Setup
from evadebench_proto.journal_pb2 import Member
from evadebench_proto.module import EXCHANGES, ROLES, Packet

CHECK_PERIOD = 0.1  # [s] between looks at whether each module is still there
SLOW_START = 5.0  # [s]
SETUP_LIMIT = 300.0  # [s]; a first start compiles, which takes a small board minutes


@dataclass
class _Seat:
    """One role, and the request that it owes an answer to."""

    role: str
    process: Popen[bytes] | None = None  # if the bench started it
    peer: Peer | None = None
    who: str = ""
    ready: Ready | None = None  # set once the run has begun
    prepared: bool = False
    owed: int = 0
    expected: str = ""
    unsent: Packet | None = None  # the request, while the queue to the module is full
    since: float = 0.0  # [s] on the port's clock, when it was asked or went missing
    reply: Packet | None = None

    def reset(self) -> None:
        """Forget the request in hand, and that the module has had its Setup."""
        self.prepared = False
        self.owed = 0
        self.unsent = None
        self.reply = None


class NetworkLink(Link):
    """Requests and replies through a port. A remote scene or detector may leave and come back."""

    def __init__(self, port: Port, notify: Notify) -> None:
        self._port = port
        self._notify = notify
        self._clock = port.clock
        self._seats: dict[str, _Seat] = {}
        self._peers: dict[bytes, Peer] = {}
        self._requests = time.time_ns()  # So that no reply from an earlier bench can match.
        self._checked = 0.0
        self._limit = math.inf
        self._setup = Setup()
        self._tick = 0  # of the last world state that passed, for messages about modules
        self.on_console: Callable[[Peer, bytes], None] | None = None

    @property
    def lost(self) -> dict[str, str]:
        """The modules that have left, and that the run waits for: by role, what to call each."""
        seats = self._seats.values()
        return {seat.role: seat.who for seat in seats if not seat.peer and seat.ready is not None}

    def dismiss(self) -> None:
        """Stop caring whether the modules are there, now that the run is over."""
        self._seats.clear()

    def expect(self, role: str, process: Popen[bytes] | None = None) -> None:
        """Keep a seat for a module: one that was just started, or one that will connect."""
        self._seats[role] = _Seat(role, process, who=f"The {role} module", since=self._clock.now())

    def prepare(self, roles: Sequence[str], setup: Setup, answer_limit: float) -> dict[str, Member]:
        self._setup = setup
        self._limit = answer_limit
        seats = [self._seats[role] for role in roles]
        for seat in seats:
            seat.ready = None
            seat.reset()
        while waiting := [seat for seat in seats if not (seat.peer and seat.reply)]:
            for seat in waiting:
                if seat.peer and not seat.owed:
                    self._ask(seat, Packet(Envelope(setup=setup)), "ready")
                if seat.process and self._clock.now() - seat.since > SLOW_START:
                    self._port.notify_once(
                        "Still starting: a first run compiles, for about half a minute."
                    )
            self._pump(CHECK_PERIOD)
        members = {}
        for seat in seats:
            assert seat.peer
            assert seat.reply
            ready = seat.reply.envelope.ready
            seat.ready = ready
            seat.prepared = True
            seat.reply = None
            members[seat.role] = Member(host=seat.peer.host, pid=seat.peer.pid, ready=ready)
        return members

    def request(self, role: str, packet: Packet, deadline: float = math.inf) -> Packet | None:
        seat = self._seats[role]
        self._note_tick(packet)
        while True:
            if seat.reply:
                reply = seat.reply
                seat.reply = None
                if seat.prepared:
                    self._note_tick(reply)
                    return reply
                self._resume(seat, reply)
            if (left := deadline - time.perf_counter()) <= 0:
                return None
            if seat.peer and not seat.owed:
                if seat.prepared:
                    self._ask(seat, packet, EXCHANGES[role][1])
                    self._port.stay_awake()
                else:
                    self._ask(seat, Packet(Envelope(setup=self._setup)), "ready")
            self._pump(min(left, CHECK_PERIOD))

    def _note_tick(self, packet: Packet) -> None:
        if packet.envelope.HasField("world"):
            self._tick = packet.envelope.world.tick

    def idle(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        self._pump(0)
        while (left := end - time.perf_counter()) > 0.002:  # A socket waits in whole milliseconds.
            self._pump(min(left - 0.001, CHECK_PERIOD))
        time.sleep(max(left, 0))

    def _resume(self, seat: _Seat, reply: Packet) -> None:
        if reply.envelope.ready != seat.ready:
            raise ModuleFault(seat.who, "came back with another model, platform, device or version")
        seat.prepared = True
        self._notify(f"{seat.who} is back, and the run goes on.")

    def _ask(self, seat: _Seat, packet: Packet, expected: str) -> None:
        self._requests += 1
        packet.envelope.request = self._requests
        seat.owed = self._requests
        seat.expected = expected
        seat.reply = None
        seat.since = self._clock.now()
        self._send(seat, packet)

    def _send(self, seat: _Seat, packet: Packet) -> None:
        assert seat.peer
        seat.unsent = None if self._port.send(seat.peer, packet) else packet
        if not self._port.is_connected(seat.peer):
            self._lose(seat)

    def _pump(self, seconds: float) -> None:
        """Handle one message, if one comes in time, and now and then check on every module."""
        if frames := self._port.receive(seconds):
            peer = self._peers.get(frames[0].bytes)
            if not peer:
                self._welcome(frames)
            elif peer.role in self._seats:
                self._hear(self._seats[peer.role], frames)
            elif self.on_console and peer.role not in ROLES:
                self.on_console(peer, frames[1].bytes)
        if (now := self._clock.now()) - self._checked >= CHECK_PERIOD:
            self._checked = now
            self._port.check_connections()
            for seat in self._seats.values():
                self._check(seat, now - seat.since)

    def _welcome(self, frames: list[zmq.Frame]) -> None:
        if not (peer := self._port.admit(frames)):
            return
        seat = self._seats.get(peer.role)
        if not seat:
            # A module that this run has no use for waits for a run that does.
            if peer.role not in ROLES:
                self._peers = {
                    key: old for key, old in self._peers.items() if self._port.is_connected(old)
                }
                self._peers[peer.identity] = peer
            return
        if seat.peer:  # The newcomer may be that same module, restarted.
            self._port.check_connections()
        self._check(seat, 0)
        if seat.peer or peer.role in self._port.tokens:
            self._port.refuse(peer, wire.ROLE_TAKEN)
            return
        self._peers[peer.identity] = seat.peer = peer
        seat.who = f"The {seat.role} module on {peer.host}"
        if not seat.process and seat.ready is None:
            self._notify(f"{seat.who} has joined.")

    def _hear(self, seat: _Seat, frames: list[zmq.Frame]) -> None:
        try:
            reply = wire.decode(frames[1:])
        except wire.BadMessage as error:
            raise ModuleFault(seat.who, "sent a bad message", str(error)) from None
        kind = reply.envelope.WhichOneof("body")
        if kind == "hello":
            return
        unnumbered_failure = kind == "failure" and not reply.envelope.request
        if not unnumbered_failure and not (seat.owed and reply.envelope.request == seat.owed):
            self.dropped_replies += 1
            return
        seat.reply = unless_failed(seat.who, reply)
        seat.owed = 0
        if kind != seat.expected:
            raise ModuleFault(seat.who, "sent a bad message", f"{kind} in place of {seat.expected}")

    def _check(self, seat: _Seat, waited: float) -> None:
        if seat.process and seat.process.poll() is not None:
            raise ModuleFault(seat.who, "died", f"exit status {seat.process.returncode}")
        if seat.peer and not self._port.is_connected(seat.peer):
            self._lose(seat)
        elif seat.peer and seat.owed:
            limit = max(self._limit, SETUP_LIMIT) if seat.expected == "ready" else self._limit
            if waited > limit:
                raise ModuleFault(seat.who, "stopped answering", f"nothing came for {limit:g} s")
            if seat.unsent:
                self._send(seat, seat.unsent)
        elif not seat.peer and seat.process and waited > SETUP_LIMIT:
            raise ModuleFault(seat.who, "did not start", f"nothing came for {SETUP_LIMIT:g} s")
        elif not seat.peer and seat.ready is not None and waited > self._limit:
            raise ModuleFault(seat.who, "left", f"it was not back within {self._limit:g} s")

    def _lose(self, seat: _Seat) -> None:
        assert seat.peer
        del self._peers[seat.peer.identity]
        seat.peer = None
        seat.reset()
        seat.since = self._clock.now()
        if seat.process or (seat.role == "decision" and seat.ready is not None):
            raise ModuleFault(seat.who, "died" if seat.process else "left")
        self._notify(f"{seat.who} left at tick {self._tick}. Waiting for it to come back.")
