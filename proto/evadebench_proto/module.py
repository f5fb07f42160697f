"""What a module is: a plain object, message in and message out, that knows no socket."""

import platform
import sys
import time
from functools import cache
from importlib.metadata import version
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from evadebench_configs.support.errors import EvadebenchError, InputError
from evadebench_proto.bench_pb2 import Envelope, Failure, Frame, Ready, Setup

Pixels = NDArray[np.uint8]

ROLES = ("decision", "scene", "detector")
THE_END = 2**62  # [ticks]; an Advance until then flies as far as it can
MICROSECONDS = 1e6  # in a second; a measured latency is a whole number of them
MAX_FRAME_BYTES = 8 << 20
MOST_FAILURE_CHARACTERS = 10_000


class Exchange(NamedTuple):
    """What a module is sent on a tick, and what it answers, as fields of an Envelope."""

    request: str
    reply: str


EXCHANGES = {
    "decision": Exchange(request="advance", reply="world"),
    "scene": Exchange(request="world", reply="frame"),
    "detector": Exchange(request="frame", reply="recognition"),
}


class Packet(NamedTuple):
    """One message. Only a frame has pixels, of shape (height, width)."""

    envelope: Envelope
    pixels: Pixels | None = None

    @classmethod
    def of_frame(cls, tick: int, pixels: Pixels, black: float = 0, white: float = 0) -> Packet:
        """Return the message that carries a picture.

        Args:
            tick: That of the world state which it shows.
            pixels: Grey levels, of shape (height, width).
            black: The sensor's reading [counts] that grey level 0 stands for.
            white: The reading [counts] that 255 stands for.
        """
        height, width = pixels.shape
        frame = Frame(tick=tick, width=width, height=height, black_counts=black, white_counts=white)
        return cls(Envelope(frame=frame), pixels)

    @property
    def tick(self) -> int:
        """The tick of a world state, a frame or a recognition. Other messages have none."""
        body = getattr(self.envelope, str(self.envelope.WhichOneof("body")))
        return int(body.tick)


class Module(Protocol):
    """Any of the three modules."""

    def prepare(self, setup: Setup) -> Ready:
        """Get ready for a run, whose scenario and seed are in `setup`.

        All slow work belongs here, and none in the first step.
        """

    def step(self, request: Packet) -> Packet:
        """Answer one tick's `request`. `EXCHANGES` gives the kinds of both, for each role."""


@cache
def this_platform() -> str:
    """Name what decides the last digit of a result: system, processor and instruction sets."""
    from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

    widest = [name for name in ("AVX512F", "AVX2", "SVE", "ASIMD") if __cpu_features__.get(name)]
    return "-".join((sys.platform, platform.machine(), *widest[:1]))


@cache
def this_version() -> str:
    """Return the version of evadebench."""
    return version("evadebench")


def answer(module: Module, request: Packet) -> Packet:
    """Return a module's reply, timed and numbered. Whatever it raises becomes a Failure.

    Args:
        module: One of the three.
        request: A Setup, which goes to its `prepare`, or a tick's message, for its `step`.
    """
    started = time.perf_counter()
    try:
        if request.envelope.HasField("setup"):
            ready = module.prepare(request.envelope.setup)
            ready.platform = this_platform()
            ready.version = this_version()
            reply = Packet(Envelope(ready=ready))
        else:
            reply = module.step(request)
    except Exception as error:  # The bench must hear of it, and a host must outlive it.
        reply = Packet(Envelope(failure=_as_failure(error)))
    reply.envelope.request = request.envelope.request
    reply.envelope.compute_s = time.perf_counter() - started
    return reply


def _as_failure(error: Exception) -> Failure:
    message = str(error)
    if not isinstance(error, EvadebenchError):
        message = f"{type(error).__name__}: {message}"
    message = message.encode(errors="backslashreplace").decode()  # A path may be no UTF-8.
    return Failure(
        message=message[:MOST_FAILURE_CHARACTERS], bad_input=isinstance(error, InputError)
    )
