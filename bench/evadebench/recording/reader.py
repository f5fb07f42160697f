"""Read a recording tick by tick, from any tick, in memory that does not grow with it."""

import math
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from evadebench.core.tick import Tick
from evadebench.recording import chunks, topics
from evadebench.recording.indexes import FRAME_TOPICS, NUMBER_TOPICS, TableIndex, open_index
from evadebench_configs.events import Event
from evadebench_configs.support.errors import BenchError, InputError
from evadebench_configs.support.outputs import PathLike
from evadebench_decision.scenarios import scenario_from_json
from evadebench_proto import wire
from evadebench_proto.bench_pb2 import Envelope
from evadebench_proto.journal_pb2 import RunHeader, TickReport
from evadebench_proto.module import Packet

LOOK_BACK = 20  # [ticks] in which a tick without a frame finds one
# A report has a latency for each module that answered, and so says what else its tick must hold.
_TOPIC_OF_LATENCY = {
    "scene": topics.FRAME,
    "detector": topics.RECOGNITION,
    "decision": topics.ADVANCE,
}


class Reader:
    """The open recording in the file at `path`. `last_tick` is the last that it holds whole."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        with ExitStack() as stack, self._explaining():
            file = stack.enter_context(self.path.open("rb", buffering=0))
            survey = self._survey(file)
            self._index = open_index(file, survey)
            stack.callback(self._index.close)
            self._read_header(survey)
            self.last_tick = self._find_last_tick(survey.finished)
            self.tick(0, pictures=False)  # Most that lack a topic are refused here, and not later.
            self._resources = stack.pop_all()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except chunks.UnsupportedError as error:
            raise InputError(f"{self.path}: {error}.") from None
        except chunks.DAMAGE as error:
            reason = str(error) or type(error).__name__
            raise InputError(f"{self.path}: is damaged: {reason}.") from None
        except OSError as error:
            raise InputError(f"{self.path}: cannot be read: {error.strerror}.") from None
        except sqlite3.OperationalError as error:
            raise BenchError(
                f"{self.path}: cannot be indexed in a temporary file: {error}."
            ) from None

    def _survey(self, file: BinaryIO) -> chunks.Survey:
        if not chunks.is_mcap(file):
            raise InputError(f"{self.path}: is no evadebench recording: it is not an MCAP file.")
        survey = chunks.survey(file)
        # Many tools copy only the messages, and leave the metadata behind.
        version = int(survey.metadata.get(topics.METADATA, {"format": "1"})["format"])
        if version > topics.FORMAT:
            raise InputError(
                f"{self.path}: is a recording of format {version}, and this evadebench reads up to "
                f"{topics.FORMAT}. Upgrade it."
            )
        if not survey.blocks:
            raise self._no_header(survey)
        return survey

    def _no_header(self, survey: chunks.Survey) -> InputError:
        if topics.METADATA not in survey.metadata:
            return InputError(
                f"{self.path}: is no evadebench recording, or has lost its {topics.HEADER}."
            )
        if not survey.finished:
            return InputError(f"{self.path}: was cut short before its first tick.")
        return self._lacks(topics.HEADER, 0)

    def _lacks(self, topic: str, number: int) -> InputError:
        return InputError(
            f"{self.path}: has lost the {topic} message of tick {number}. Use a copy that keeps it."
        )

    def _read_header(self, survey: chunks.Survey) -> None:
        data = self._index.messages(0, NUMBER_TOPICS).get(topics.HEADER)
        if data is None:
            raise self._no_header(survey)
        self.header = RunHeader.FromString(data)
        self.scenario = scenario_from_json(self.header.setup.scenario_json, str(self.path))
        wire.check(Envelope(ready=self.header.modules["decision"].ready))
        self._tick_ns = topics.nanoseconds(self.scenario.tick)

    def _find_last_tick(self, finished: bool) -> int:
        time = self._index.last_report_time()
        if time is None and finished:
            raise self._lacks(topics.REPORT, 0)
        last = -1
        if time is not None:
            last = time // self._tick_ns
            if not finished and _missing(self._numbers(last)):
                last -= 1  # Another tool's chunks can end in the middle of a tick.
        if last < 0:
            raise InputError(f"{self.path}: was cut short before its first tick.")
        return last

    @property
    def lost_frames(self) -> bool:
        """Whether the run had frames, and another tool has dropped their pixels from the file."""
        return topics.FRAME in self._index.topics and topics.IMAGE not in self._index.topics

    def require_frames(self) -> None:
        """Refuse a recording whose frames were dropped."""
        if self.lost_frames:
            raise InputError(
                f"{self.path}: has lost its frames ({topics.IMAGE}), and this needs them. "
                "Use a copy that keeps them."
            )

    def _numbers(self, number: int) -> dict[str, Any]:
        found = self._index.messages(number * self._tick_ns, NUMBER_TOPICS)
        return {topic: topics.NUMBERS[topic].FromString(data) for topic, data in found.items()}

    def tick(self, number: int, pictures: bool = True) -> Tick:
        """Return one tick.

        Args:
            number: From 0 to `last_tick`.
            pictures: Whether to read its frames' pixels, which takes far longer. Without them, or
                with `lost_frames`, its `frame` has no pixels, and its `seen` is None.
        """
        if not 0 <= number <= self.last_tick:
            raise IndexError(f"{self.path} holds ticks 0 to {self.last_tick}, not {number}.")
        with self._explaining():
            found = self._numbers(number)
            topic = _missing(found)
            if topic:
                raise self._lacks(topic, number)
            tick = Tick(
                world=found[topics.WORLD],
                report=found[topics.REPORT],
                recognition=found.get(topics.RECOGNITION),
                advance=found.get(topics.ADVANCE),
            )
            wire.check_world(tick.world)
            if tick.world.tick != number:
                raise ValueError(f"tick {tick.world.tick} is logged at the time of tick {number}")
            if topics.FRAME in found:
                tick.frame = Packet(Envelope(frame=found[topics.FRAME]))
            if pictures and self.scenario.uses_images and not self.lost_frames:
                self._add_pixels(tick)
            return tick

    def _add_pixels(self, tick: Tick) -> None:
        number = tick.world.tick
        images = self._index.messages(number * self._tick_ns, FRAME_TOPICS)
        if tick.frame:
            if topics.IMAGE not in images:
                raise self._lacks(topics.IMAGE, number)
            tick.frame = Packet(tick.frame.envelope, _pixels(images[topics.IMAGE]))
        if topics.SEEN in images:
            seen = _pixels(images[topics.SEEN])
            own = tick.frame or Packet.of_frame(number, seen)
            tick.seen = Packet(own.envelope, seen)
        elif tick.recognition:
            if self._saw_another_picture(tick):
                raise self._lacks(topics.SEEN, number)
            tick.seen = tick.frame

    def _saw_another_picture(self, tick: Tick) -> bool:
        """Return whether an event made what the detector got differ from the scene's frame."""
        assert tick.recognition
        if not tick.frame:
            return True
        is_of_older_frame = tick.recognition.tick != tick.frame.envelope.frame.tick
        return any(
            action in ("blank", "noise") or is_of_older_frame
            for action, start, end in self._impairments
            if start <= tick.world.tick < end
        )

    @cached_property
    def _impairments(self) -> list[tuple[str, int, float]]:
        """Each event that changed the detector's pictures: its action, start and end [ticks].

        Finding them means reading every tick, so a file that cannot have lost one gives none.
        """
        is_rewritten = isinstance(self._index, TableIndex)
        lacks_topic = topics.SEEN not in self._index.topics
        has_scripted_impairment = any(map(_impairs, self.scenario.events))
        if not (is_rewritten or (lacks_topic and has_scripted_impairment)):
            return []
        found: list[tuple[str, int, float]] = []
        for tick in self.ticks(pictures=False):
            events = (Event.model_validate_json(fired.event_json) for fired in tick.report.events)
            for event in filter(_impairs, events):
                length = math.inf
                if event.duration is not None:
                    length = max(self.scenario.ticks_in(event.duration), 1)
                found.append((event.do, tick.world.tick, tick.world.tick + length))
        return found

    def with_frame(self, tick: Tick) -> Tick | None:
        """Return a `tick` if it has a frame, or else the last one shortly before it that has."""
        if tick.seen:
            return tick
        if not self.scenario.uses_images:
            return None
        number = tick.world.tick
        earlier = map(self.tick, reversed(range(max(number - LOOK_BACK, 0), number)))
        return next((one for one in earlier if one.seen), None)

    def ticks(self, pictures: bool = True) -> Iterator[Tick]:
        """Yield every tick in order, with or without its pictures."""
        return (self.tick(number, pictures) for number in range(self.last_tick + 1))

    def close(self) -> None:
        """Let go of the file."""
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _impairs(event: Event) -> bool:
    if event.do == "delay":
        return event.link == "detector"
    return event.do in ("blank", "noise", "freeze")


def _missing(found: dict[str, Any]) -> str | None:
    """Return a topic of numbers that one tick's messages should have, and do not."""
    report = found.get(topics.REPORT, TickReport())
    answered = [topic for role, topic in _TOPIC_OF_LATENCY.items() if role in report.latency_s]
    needed = (topics.REPORT, topics.WORLD, *answered)
    return next((topic for topic in needed if topic not in found), None)


def _pixels(data: bytes) -> Any:
    image: Any = topics.PICTURES[topics.IMAGE].FromString(data)
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.width)
