"""Carry a tick from decision through scene and detector, with any impairment on the way."""

import math
import time
from collections import defaultdict
from typing import NamedTuple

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


class Deadlines(NamedTuple):
    """When to stop waiting for the image loop [s], on the clock of `time.perf_counter`."""

    fresh: float = math.inf  # for a module that is asked in this tick
    behind: float = math.inf  # for one that is late already


class Relay:
    """The links between the modules, as a scenario's events impair them.

    An impairment blanks or freezes the frames, adds noise to them, or drops or delays the messages
    to one module. Of overlapping ones of a kind, the last rules. Each link holds only its newest
    message.

    Args:
        clock: The run's, which counts ticks.
        link: Reaches the scene and the detector.
        scenario: Gives the length of a tick.
        seed: The run's. With the tick, it decides each loss and all noise.
    """

    def __init__(self, clock: simpy.Environment, link: Link, scenario: Scenario, seed: int) -> None:
        self._clock = clock
        self._link = link
        self._scenario = scenario
        self._seed = seed
        # The events in force, oldest first, by their action and the module whose link they impair.
        self._impairments: dict[tuple[str, str | None], dict[object, Event]] = defaultdict(dict)
        self._arrived: dict[str, Packet] = {}  # by role; at the end of its link, and not yet taken
        self._newest_sent: dict[str, float] = {}  # by role; the tick in which the newest one left
        self._last_frame: Packet | None = None
        self.recognition: Recognition | None = None  # The last to reach the decision module.
        self.waited: dict[str, float] = {}  # [s] in vain, in the last exchange; by role

    def impair(self, event: Event) -> None:
        """Begin a sensor or link event, and lift it when its time is up."""
        in_force = self._impairments[event.do, event.link]
        key = object()  # Two equal events are lifted apart.
        in_force[key] = event
        if event.duration is not None:
            lifted = self._clock.timeout(max(self._scenario.ticks_in(event.duration), 1))
            lifted.callbacks.append(lambda _: in_force.pop(key))  # type: ignore[arg-type]

    def exchange(self, tick: Tick, world: Packet, deadlines: Deadlines) -> None:
        """Pass a world state to the scene, its frame to the detector, and the recognition back.

        Args:
            tick: Gets the frames, the recognition and their latencies, as far as they come in time.
            world: The decision module's last reply.
            deadlines: When to stop waiting.
        """
        self.waited = {}
        latencies = tick.report.latency_s
        request = self._carry("scene", world)
        if request:
            tick.frame = self._ask("scene", request, deadlines)

        impaired = None
        if tick.frame:
            latencies["scene"] = tick.frame.envelope.compute_s
            impaired = self._impair_frame(tick.frame)
        tick.seen = self._carry("detector", impaired)

        reply = None
        if tick.seen:
            reply = self._ask("detector", tick.seen, deadlines)
        if reply:
            latencies["detector"] = reply.envelope.compute_s
            tick.recognition = reply.envelope.recognition

        delivered = self._carry("decision", reply)
        if delivered:
            self.recognition = delivered.envelope.recognition
        tick.report.stale = not self.recognition or self.recognition.tick != tick.world.tick

    def _ask(self, role: str, request: Packet, deadlines: Deadlines) -> Packet | None:
        deadline = deadlines.behind if self._link.is_behind(role) else deadlines.fresh
        asked = time.perf_counter()
        reply = self._link.request(role, request, deadline)
        if not reply:
            self.waited[role] = time.perf_counter() - asked
        return reply

    def _impairment(self, action: str, role: str | None = None) -> Event | None:
        """Return the newest event in force with an action: on a module's link, or on the sensor."""
        in_force = self._impairments.get((action, role))
        if not in_force:
            return None
        return next(reversed(in_force.values()))

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng((self._seed, stream, int(self._clock.now)))

    def _impair_frame(self, frame: Packet) -> Packet:
        """Return a frame as the sensor events in force leave it: the same object, if untouched."""
        if self._last_frame and self._impairment("freeze"):
            frame = self._last_frame
        self._last_frame = frame
        pixels = frame.pixels
        assert pixels is not None
        if self._impairment("blank"):
            pixels = np.zeros_like(pixels)
        noise = self._impairment("noise")
        if noise:
            draws = self._random(_NOISE_STREAM).standard_normal(pixels.shape, np.float32)
            noisy = np.rint(pixels + draws * (noise.level or 0))
            pixels = np.clip(noisy, 0, 255).astype(np.uint8)
        if pixels is frame.pixels:
            return frame
        return Packet(frame.envelope, pixels)

    def _carry(self, role: str, packet: Packet | None) -> Packet | None:
        """Put any message on the link to a module, and return what reaches that module now."""
        if not self._impairments:
            return packet
        if packet and not self._is_dropped(role):
            sent = self._clock.now
            delay = self._impairment("delay", role)
            if delay and delay.by:
                journey = self._clock.timeout(self._scenario.ticks_in(delay.by))
                journey.callbacks.append(lambda _: self._arrive(role, packet, sent))
            else:
                self._arrive(role, packet, sent)
        return self._arrived.pop(role, None)

    def _is_dropped(self, role: str) -> bool:
        drop = self._impairment("drop", role)
        if not drop:
            return False
        return self._random(_DROP_STREAMS[role]).random() < (drop.probability or 0)

    def _arrive(self, role: str, packet: Packet, sent: float) -> None:
        """End a message's journey. One that a later message has overtaken is lost."""
        if sent >= self._newest_sent.get(role, 0):
            self._arrived[role] = packet
            self._newest_sent[role] = sent
