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
# What each module is sent on a tick, and what it answers.
EXCHANGES = {
    "decision": ("advance", "world"),
    "scene": ("world", "frame"),
    "detector": ("frame", "recognition"),
}


class Packet(NamedTuple):
    """One message. Only a frame has pixels, of shape (height, width)."""

    envelope: Envelope
    pixels: Pixels | None = None

    @classmethod
    def of_frame(cls, tick: int, pixels: Pixels, black: float = 0, white: float = 0) -> "Packet":
        """Return the message that carries a picture."""
        height, width = pixels.shape
        frame = Frame(tick=tick, width=width, height=height, black_counts=black, white_counts=white)
        return cls(Envelope(frame=frame), pixels)


class Module(Protocol):
    """Any of the three modules."""

    def prepare(self, setup: Setup) -> Ready:
        """Get ready for a run. All slow work belongs here, and none in the first step."""

    def step(self, request: Packet) -> Packet:
        """Answer one message."""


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
    """Return a module's reply, timed and numbered. Whatever it raises becomes a Failure."""
    started = time.perf_counter()
    try:
        if request.envelope.HasField("setup"):
            ready = module.prepare(request.envelope.setup)
            ready.platform, ready.version = this_platform(), this_version()
            reply = Packet(Envelope(ready=ready))
        else:
            reply = module.step(request)
    except Exception as error:  # The bench must hear of it, and a host must outlive it.
        known = isinstance(error, EvadebenchError)
        message = str(error) if known else f"{type(error).__name__}: {error}"
        message = message.encode(errors="backslashreplace").decode()  # A path may be no UTF-8.
        failure = Failure(message=message[:10_000], bad_input=isinstance(error, InputError))
        reply = Packet(Envelope(failure=failure))
    reply.envelope.request = request.envelope.request
    reply.envelope.compute_s = time.perf_counter() - started
    return reply
