"""Modules in other processes or on other machines: their seats, their replies, their absence."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from evadebench.links.link import Link, ModuleFault, ModuleLost, unless_failed
from evadebench.links.port import Notify, Peer, Port
from evadebench.links.processes import ModuleProcess
from evadebench_proto import wire
from evadebench_proto.bench_pb2 import Envelope, Ready, Setup
from evadebench_proto.journal_pb2 import Member
from evadebench_proto.module import EXCHANGES, ROLES, Packet
from evadebench_proto.shared_pixels import NO_SLOT, SharedPixels

CHECK_PERIOD = 0.1  # [s] between looks at whether each module is still there
SOCKET_RESOLUTION = 0.001  # [s]; a socket waits in whole milliseconds
SLOW_START = 5.0  # [s] after which the user is told why a module takes so long
SETUP_LIMIT = 300.0  # [s]; a first start compiles, which takes a small board minutes
LAST_WORDS = 2.0  # [s] for a process whose connection has closed to say how it ended


@dataclass
class _Seat:
    """One role, and the request that it owes an answer to."""

    role: str
    start: Callable[[], ModuleProcess] | None = None  # if the bench starts it
    process: ModuleProcess | None = None  # what that gave
    has_joined: bool = False  # at any time
    has_flown: bool = False  # in any run; until then, a standing module is waited for without end
    peer: Peer | None = None
    who: str = ""  # what messages call the module
    ready: Ready | None = None  # set once the run has begun
    prepared: bool = False  # whether this peer has answered the run's Setup
    owed: int = 0  # the number of the request that it has not answered; 0 for none
    expected: str = ""  # the kind of message that would answer it
    asked: Packet | None = None  # that request; to hold it keeps any slot of its pixels from reuse
    unsent: Packet | bytes | None = None  # the request, while the queue to the module is full
    since: float = 0.0  # [s] on the port's clock, when it was asked or went missing
    reply: Packet | None = None

    @property
    def shared(self) -> SharedPixels | None:
        """The memory through which its module passes pixels, if it does."""
        return self.process.shared if self.process else None

    def reset(self) -> None:
        """Forget the request in hand, and that the module has had its Setup."""
        self.prepared = False
        self.owed = 0
        self.unsent = None
        self.reply = None

    def loss(self, what: str, detail: str = "", is_final: bool = False) -> ModuleLost:
        """Return the error that says `what` became of the module, with any `detail`."""
        error = ModuleLost(self.who, what, detail)
        error.role = self.role
        error.is_final = is_final
        return error


class NetworkLink(Link):
    """Requests and replies through a port. A remote scene or detector may leave and come back.

    Args:
        port: Where the modules connect.
        notify: Takes a line for the user when a module joins, leaves or comes back.
    """

    def __init__(self, port: Port, notify: Notify) -> None:
        self._port = port
        self._notify = notify
        self._clock = port.clock
        self._seats: dict[str, _Seat] = {}
        self._processes: dict[str, ModuleProcess] = {}  # by role, even once their seats are gone
        self._peers: dict[bytes, Peer] = {}
        self._requests = time.time_ns()  # So that no reply from an earlier bench can match.
        self._last_check = 0.0  # [s] on the port's clock
        self._answer_limit = math.inf  # [s]
        self._setup = Setup()
        self._last_world = Packet(Envelope())  # that passed; its tick says when a module left
        self.on_console: Callable[[Peer, bytes], None] | None = None

    @property
    def lost(self) -> dict[str, str]:
        """The modules that have left, and that the run waits for: by role, what to call each."""
        seats = self._seats.values()
        return {seat.role: seat.who for seat in seats if not seat.peer and seat.ready is not None}

    def dismiss(self, *roles: str) -> None:
        """Stop caring whether the modules of some `roles` are there; by default, of all."""
        for role in roles or list(self._seats):
            self._seats.pop(role, None)

    def expect(self, role: str, start: Callable[[], ModuleProcess] | None = None) -> None:
        """Keep a seat for a module.

        Args:
            role: The one that it will claim.
            start: Starts it, now and in `replace`. Without that, it will connect with keys.
        """
        seat = _Seat(role, start, who=f"The {role} module", since=self._clock.now())
        self._seats[role] = seat
        if start:
            seat.process = start()
            self._processes[role] = seat.process
            if seat.process.place:
                seat.who += f" on {seat.process.place}"

    def replace(self, role: str) -> None:
        """Start a lost module of a `role` again. A standing one has to come back by itself."""
        seat = self._seats[role]
        if not seat.start:
            return
        if seat.peer:
            del self._peers[seat.peer.identity]
        self._processes.pop(role).stop()
        self.expect(role, seat.start)

    def close(self) -> None:
        """End the modules that were started."""
        with ExitStack() as stack:
            for process in self._processes.values():
                stack.callback(process.stop)

    def is_behind(self, role: str) -> bool:
        seat = self._seats[role]
        return bool(seat.owed or not seat.prepared)

    def prepare(self, roles: Sequence[str], setup: Setup, answer_limit: float) -> dict[str, Member]:
        self._setup = setup
        self._answer_limit = answer_limit
        seats = [self._seats[role] for role in roles]
        for seat in seats:
            seat.ready = None
            seat.reset()
        self._wait_until_ready(seats)
        members = {}
        for seat in seats:
            assert seat.peer
            assert seat.reply
            ready = seat.reply.envelope.ready
            seat.ready = ready
            seat.has_flown = True
            seat.prepared = True
            seat.reply = None
            members[seat.role] = Member(host=seat.peer.host, pid=seat.peer.pid, ready=ready)
        return members

    def _wait_until_ready(self, seats: Sequence[_Seat]) -> None:
        """Send each module the Setup as it joins, until all have answered."""
        while True:
            waiting = [seat for seat in seats if not (seat.peer and seat.reply)]
            if not waiting:
                return
            for seat in waiting:
                if seat.peer and not seat.owed:
                    self._ask(seat, Packet(Envelope(setup=self._setup)), "ready")
                if seat.process and seat.peer and self._clock.now() - seat.since > SLOW_START:
                    self._port.notify_once(
                        "Still starting: a first run compiles, for about half a minute."
                    )
            self._pump(CHECK_PERIOD)

    def request(self, role: str, packet: Packet, deadline: float = math.inf) -> Packet | None:
        seat = self._seats[role]
        if role == "scene":
            self._last_world = packet
        while True:
            if seat.reply:
                reply = seat.reply
                seat.reply = None
                if seat.prepared:
                    if role == "decision":
                        self._last_world = reply
                    return reply
                self._resume(seat, reply)
            left = deadline - time.perf_counter()
            if left <= 0:
                return None
            if seat.peer and not seat.owed:
                if seat.prepared:
                    self._ask(seat, packet, EXCHANGES[role].reply)
                    self._port.stay_awake()
                else:
                    self._ask(seat, Packet(Envelope(setup=self._setup)), "ready")
            self._pump(min(left, CHECK_PERIOD))

    def idle(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        self._pump(0)
        left = end - time.perf_counter()
        while left > 2 * SOCKET_RESOLUTION:
            self._pump(min(left - SOCKET_RESOLUTION, CHECK_PERIOD))
            left = end - time.perf_counter()
        time.sleep(max(left, 0))

    def _resume(self, seat: _Seat, reply: Packet) -> None:
        """Go on with a module that came back, if its Ready is the one that the run began with."""
        if reply.envelope.ready != seat.ready:
            what = "came back with another model, platform, device or version"
            raise seat.loss(what, is_final=True)
        seat.prepared = True
        self._notify(f"{seat.who} is back, and the run goes on.")

    def _ask(self, seat: _Seat, packet: Packet, expected: str) -> None:
        self._requests += 1
        packet.envelope.request = self._requests
        seat.owed = self._requests
        seat.expected = expected
        seat.reply = None
        seat.since = self._clock.now()
        seat.asked = packet
        slot = NO_SLOT
        if seat.shared and packet.pixels is not None:
            slot = seat.shared.slot_of(packet.pixels)
        elif seat.shared and expected == "frame":
            slot = seat.shared.free_slot()
        self._send(seat, wire.naming_slot(packet.envelope, slot) if slot else packet)

    def _send(self, seat: _Seat, packet: Packet | bytes) -> None:
        assert seat.peer
        if self._port.send(seat.peer, packet):
            seat.unsent = None
        else:
            seat.unsent = packet
        if not self._port.is_connected(seat.peer):
            self._lose(seat)

    def _pump(self, seconds: float) -> None:
        """Handle one message, if one comes in time, and now and then check on every module."""
        frames = self._port.receive(seconds)
        if frames:
            peer = self._peers.get(bytes(frames[0]))
            if not peer:
                self._welcome(frames)
            elif peer.role in self._seats:
                self._hear(self._seats[peer.role], frames)
            elif self.on_console and peer.role not in ROLES:
                self.on_console(peer, bytes(frames[1]))
        now = self._clock.now()
        if now - self._last_check >= CHECK_PERIOD:
            self._last_check = now
            self._port.check_connections()
            for seat in self._seats.values():
                self._check(seat, now - seat.since)

    def _welcome(self, frames: list[Any]) -> None:
        """Seat a new module, take in a new console, or turn the sender away."""
        peer = self._port.admit(frames)
        if not peer:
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
        self._peers[peer.identity] = peer
        seat.peer = peer
        seat.has_joined = True
        place = seat.process.place if seat.process else ""
        seat.who = f"The {seat.role} module on {place or peer.host}"
        if not seat.process and seat.ready is None:
            self._notify(f"{seat.who} has joined.")

    def _hear(self, seat: _Seat, frames: list[Any]) -> None:
        """Keep a module's reply, if it is to the request in hand."""
        try:
            reply = wire.decode(frames[1:], seat.shared)
        except wire.BadMessage as error:
            raise ModuleFault(seat.who, "sent a bad message", str(error)) from None
        reply.envelope.pixel_slot = NO_SLOT  # It must not reach whoever this is passed on to.
        kind = reply.envelope.WhichOneof("body")
        if kind == "hello":
            return
        if reply.envelope.request:
            is_wanted = reply.envelope.request == seat.owed
        else:  # A module that could not read a request cannot give its number.
            is_wanted = kind == "failure"
        if not is_wanted:
            self.dropped_replies += 1
            return
        seat.reply = unless_failed(seat.who, reply)
        seat.owed = 0
        if kind != seat.expected:
            raise ModuleFault(seat.who, "sent a bad message", f"{kind} in place of {seat.expected}")

    def _check(self, seat: _Seat, waited: float) -> None:
        """Raise if a module has died, or the time [s] that it has been `waited` for is too long."""
        if seat.process and not seat.has_joined:
            self._check_start(seat, seat.process, waited)
        elif seat.process and (ending := seat.process.ending()):
            raise seat.loss("died", ending)
        if seat.peer and not self._port.is_connected(seat.peer):
            self._lose(seat)
        elif seat.peer and seat.owed:
            limit = self._answer_limit
            if seat.expected == "ready":
                limit = max(limit, SETUP_LIMIT)
            if waited > limit:
                detail = f"nothing came for {limit:g} s"
                loss = seat.loss("stopped answering", detail, is_final=not seat.process)
                loss.hung = True
                raise loss
            if seat.unsent:
                self._send(seat, seat.unsent)
        elif not seat.peer and seat.has_flown and waited > self._answer_limit:
            detail = f"it was not back within {self._answer_limit:g} s"
            raise seat.loss("left", detail, is_final=True)

    @staticmethod
    def _check_start(seat: _Seat, process: ModuleProcess, waited: float) -> None:
        reason = process.ending() or process.obstacle(waited)
        if not reason and waited > SETUP_LIMIT:
            reason = f"nothing came for {SETUP_LIMIT:g} s"
        if reason:
            raise seat.loss("did not start", reason, is_final=True)

    def _lose(self, seat: _Seat) -> None:
        assert seat.peer
        del self._peers[seat.peer.identity]
        seat.peer = None
        seat.reset()
        seat.since = self._clock.now()
        if seat.process:
            raise seat.loss("died", seat.process.ending(LAST_WORDS) or "its connection closed")
        if seat.role == "decision" and seat.ready is not None:  # The run's state went with it.
            raise seat.loss("left")
        tick = self._last_world.envelope.world.tick
        self._notify(f"{seat.who} left at tick {tick}. Waiting for it to come back.")
