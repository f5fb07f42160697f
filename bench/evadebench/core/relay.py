"""Carry a tick from decision through scene and detector, with any scripted harm on the way."""

from collections import defaultdict

import numpy as np
import simpy

from evadebench.core.tick import Tick
from evadebench.links.link import Link
from evadebench_configs.events import Event
from evadebench_configs.scenario import Scenario
from evadebench_proto.bench_pb2 import Recognition
from evadebench_proto.module import Packet

# Each use of random numbers has a stream of its own. Recorded runs depend on these values.
_DROP_STREAMS = {"decision": 100, "scene": 101, "detector": 102}
_NOISE_STREAM = 103


class Relay:
    """Each link holds only its newest message. Of overlapping events of a kind, the last rules."""

    def __init__(self, clock: simpy.Environment, link: Link, scenario: Scenario, seed: int) -> None:
        self._clock, self._link, self._scenario, self._seed = clock, link, scenario, seed
        self._harms: dict[tuple[str, str | None], dict[object, Event]] = defaultdict(dict)
        self._arrived: dict[str, Packet] = {}
        self._newest_sent: dict[str, float] = {}
        self._last_frame: Packet | None = None
        self.recognition: Recognition | None = None  # The last to reach the decision module.

    def impair(self, event: Event) -> None:
        """Begin a sensor or link event, and lift it when its time is up."""
        harms, key = self._harms[event.do, event.link], object()
        harms[key] = event
        if event.duration is not None:
            lifted = self._clock.timeout(max(self._scenario.ticks_in(event.duration), 1))
            lifted.callbacks.append(lambda _: harms.pop(key))  # type: ignore[arg-type]

    def exchange(self, tick: Tick, world: Packet, deadline: float) -> None:
        """Fill in a tick's frame and recognition, as far as they come before the deadline."""
        latencies = tick.report.latency_s
        request = self._carry("scene", world)
        tick.frame = request and self._link.request("scene", request, deadline)
        if tick.frame:
            latencies["scene"] = tick.frame.envelope.compute_s
        tick.seen = self._carry("detector", tick.frame and self._spoil(tick.frame))
        reply = tick.seen and self._link.request("detector", tick.seen, deadline)
        if reply:
            latencies["detector"] = reply.envelope.compute_s
            tick.recognition = reply.envelope.recognition
        if delivered := self._carry("decision", reply):
            self.recognition = delivered.envelope.recognition
        tick.report.stale = not self.recognition or self.recognition.tick != tick.world.tick

    def _harm(self, kind: str, link: str | None = None) -> Event | None:
        harms = self._harms.get((kind, link))
        return next(reversed(harms.values())) if harms else None

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng((self._seed, stream, int(self._clock.now)))

    def _spoil(self, frame: Packet) -> Packet:
        if self._last_frame and self._harm("freeze"):
            frame = self._last_frame
        self._last_frame = frame
        pixels = frame.pixels
        assert pixels is not None
        if self._harm("blank"):
            pixels = np.zeros_like(pixels)
        if noise := self._harm("noise"):
            draws = self._random(_NOISE_STREAM).standard_normal(pixels.shape, np.float32)
            pixels = np.clip(np.rint(pixels + draws * (noise.level or 0)), 0, 255).astype(np.uint8)
        return frame if pixels is frame.pixels else Packet(frame.envelope, pixels)

    def _carry(self, role: str, packet: Packet | None) -> Packet | None:
        """Put a message on the link to a module, and return what reaches that module now."""
        if not self._harms:
            return packet
        drop, delay, sent = self._harm("drop", role), self._harm("delay", role), self._clock.now
        if packet and drop and self._random(_DROP_STREAMS[role]).random() < (drop.probability or 0):
            packet = None

        def arrive(_: object = None) -> None:
            if packet and sent >= self._newest_sent.get(role, 0):
                self._arrived[role], self._newest_sent[role] = packet, sent

        if delay and delay.by:
            self._clock.timeout(self._scenario.ticks_in(delay.by)).callbacks.append(arrive)
        else:
            arrive()
        return self._arrived.pop(role, None)
