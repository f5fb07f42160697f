"""Messages to ZeroMQ frames and back. Nothing from the network is used before it is checked."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import zmq
from google.protobuf.message import DecodeError

from evadebench_proto.bench_pb2 import Advance, Envelope, Recognition, Vector, WorldState
from evadebench_proto.module import MAX_FRAME_BYTES, Packet
from evadebench_proto.shared_pixels import SLOTS, SharedPixels

Socket = zmq.Socket[bytes]

MAX_BODIES = 2000
MAX_BOXES = 2000
MAX_MAGNITUDE = 1e12  # Far beyond any real value, and small enough to square safely.
ROLE_TAKEN = "that role is taken."  # The one refusal that holds for a single run only.
KEEPALIVE_PERIOD = 5  # [s]
# TCP doubles its wait between retries, so a cut of 15 s can keep a link silent for over 30.
SILENCE_LIMIT = 45  # [s]


class BadMessage(ValueError):
    """Bytes that are no valid message."""


def open_socket(kind: int) -> Socket:
    """Return a socket of a `kind`, such as `zmq.DEALER`, with the limits that every link has."""
    socket: Socket = zmq.Context.instance().socket(kind)
    socket.setsockopt(zmq.LINGER, 0)
    socket.setsockopt(zmq.MAXMSGSIZE, MAX_FRAME_BYTES)
    return socket


def detect_lost_machines(socket: Socket) -> None:
    """Make a socket's later connections close if the other machine stops answering.

    The test is TCP's, which the other machine's kernel answers even for a suspended process.
    ZeroMQ's heartbeats would call that process dead, and abort libzmq when a queue is full.
    """
    socket.setsockopt(zmq.TCP_KEEPALIVE, 1)
    socket.setsockopt(zmq.TCP_KEEPALIVE_IDLE, KEEPALIVE_PERIOD)
    socket.setsockopt(zmq.TCP_KEEPALIVE_INTVL, KEEPALIVE_PERIOD)
    socket.setsockopt(zmq.TCP_KEEPALIVE_CNT, SILENCE_LIMIT // KEEPALIVE_PERIOD)
    socket.setsockopt(zmq.TCP_MAXRT, 1000 * SILENCE_LIMIT)


def send(
    socket: Socket, message: Packet | bytes, peer: bytes | None = None, flags: int = 0
) -> None:
    """Send one message. Pixels leave uncopied, so never reuse them.

    Args:
        socket: From `open_socket`.
        message: A packet, or bytes to send as they are.
        peer: The receiver's identity, if the socket is a ROUTER.
        flags: ZeroMQ's, such as `zmq.NOBLOCK`.
    """
    more = flags | int(zmq.SNDMORE)
    if peer is not None:
        socket.send(peer, more)
    if isinstance(message, bytes):
        socket.send(message, flags)
    elif message.pixels is None:
        socket.send(message.envelope.SerializeToString(), flags)
    else:
        socket.send(message.envelope.SerializeToString(), more)
        socket.send(message.pixels.data, flags, copy=False)


def receive(socket: Socket) -> list[zmq.Frame]:
    """Return the frames of a socket's next message, uncopied."""
    frames = [socket.recv(copy=False)]
    while frames[-1].more:
        frames.append(socket.recv(copy=False))
    return frames


def naming_slot(envelope: Envelope, slot: int) -> bytes:
    """Return the bytes of an `envelope` with a `slot` in it, and leave the envelope as it is."""
    return envelope.SerializeToString() + Envelope(pixel_slot=slot).SerializeToString()


def decode(frames: Sequence[Any], shared: SharedPixels | None = None) -> Packet:
    """Return the checked message in some `frames`: an Envelope's bytes, and then any pixels.

    Those may be in the `shared` memory instead, if the sender has that too.
    """
    try:
        envelope = Envelope.FromString(bytes(frames[0]))
    except DecodeError, IndexError:
        raise BadMessage("it is not an Envelope") from None
    check(envelope)
    is_frame = envelope.HasField("frame")
    if is_frame and shared and envelope.pixel_slot:
        return _with_shared_pixels(envelope, shared)
    parts = 2 if is_frame else 1
    if len(frames) != parts:
        raise BadMessage(f"it has {len(frames)} parts, not {parts}")
    if not is_frame:
        return Packet(envelope)
    pixels = np.frombuffer(frames[1], np.uint8)
    frame = envelope.frame
    if not pixels.size or pixels.size != frame.width * frame.height:
        raise BadMessage(
            f"its {pixels.size} bytes of pixels are not {frame.width} x {frame.height}"
        )
    return Packet(envelope, pixels.reshape(frame.height, frame.width))


def _with_shared_pixels(envelope: Envelope, shared: SharedPixels) -> Packet:
    frame = envelope.frame
    slot = envelope.pixel_slot
    if slot not in SLOTS or not 0 < frame.width * frame.height <= MAX_FRAME_BYTES:
        raise BadMessage(f"slot {slot} holds no frame of {frame.width} x {frame.height}")
    return Packet(envelope, shared.pixels(slot, frame.height, frame.width))


def _check_finite(what: str, numbers: Iterable[float]) -> None:
    if not math.hypot(*numbers) < MAX_MAGNITUDE:
        raise BadMessage(f"{what} holds a number that is not finite, or is absurdly large")


def _check_probability(what: str, number: float) -> None:
    if not 0 <= number <= 1:
        raise BadMessage(f"{what} is {number}, outside 0 to 1")


def _parts(vector: Vector) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def check_world(world: WorldState) -> None:
    """Raise unless a world state can be drawn and summed."""
    if not 1 <= len(world.bodies) <= MAX_BODIES:
        raise BadMessage(f"it has {len(world.bodies)} bodies, not 1 to {MAX_BODIES}")
    numbers = [*_parts(world.boresight), *world.series, *world.policy_s, *world.charged_s]
    for body in world.bodies:
        numbers += (*_parts(body.position), *_parts(body.velocity), body.bank, body.age)
        _check_probability("a brightness", body.brightness)
    if world.HasField("ending"):
        numbers += (*world.ending.figures.values(), world.ending.total_reward)
    _check_finite("the world state", numbers)


def _check_recognition(recognition: Recognition) -> None:
    _check_probability("the probability", recognition.probability)
    if len(recognition.boxes) > MAX_BOXES:
        raise BadMessage(f"it has over {MAX_BOXES} boxes")
    for box in recognition.boxes:
        _check_probability("a score", box.score)
        _check_finite("a box", (box.left, box.top, box.right, box.bottom))


def _check_advance(advance: Advance) -> None:
    _check_probability("the probability", advance.recognition)
    for command in advance.commands:
        _check_finite(
            "a command", (*_parts(command.release), command.turn_rate, command.named.value)
        )


def check(envelope: Envelope) -> None:
    """Raise unless an envelope's numbers are finite, and its probabilities and sizes in range."""
    _check_finite("compute_s", (envelope.compute_s,))
    match envelope.WhichOneof("body"):
        case "world":
            check_world(envelope.world)
        case "recognition":
            _check_recognition(envelope.recognition)
        case "advance":
            _check_advance(envelope.advance)
        case "setup":
            if not all(0 <= seconds < MAX_MAGNITUDE for seconds in envelope.setup.latencies_s):
                raise BadMessage("a latency is negative, not finite, or absurdly large")
        case "frame":
            _check_finite("the frame", (envelope.frame.black_counts, envelope.frame.white_counts))
        case "ready":
            if any(max(view.across, view.up) > 2 for view in envelope.ready.layout.views):
                raise BadMessage("a view has an axis beyond 2")
