"""Read a recording tick by tick, from any tick, in memory that does not grow with it."""

import struct
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import zstandard
from google.protobuf.message import DecodeError
from mcap.exceptions import McapError
from mcap.records import Channel, Message, Metadata

from evadebench.recording import chunks, topics
from evadebench.recording.chunks import ChunkPlace
from evadebench.tick import Tick
from evadebench_configs.errors import InputError
from evadebench_configs.outputs import PathLike
from evadebench_configs.scenario import scenario_from_json
from evadebench_proto import wire
from evadebench_proto.bench_pb2 import Envelope
from evadebench_proto.journal_pb2 import RunHeader
from evadebench_proto.module import Packet

Messages = dict[int, dict[str, bytes]]  # by tick and topic
_DAMAGE = (
    McapError,
    ValueError,
    LookupError,
    OverflowError,
    struct.error,
    DecodeError,
    zstandard.ZstdError,
)


class Reader:
    """An open recording. `last_tick` is the last that it holds whole."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        try:
            self._file = self.path.open("rb", buffering=0)
        except OSError as error:
            raise InputError(f"{self.path}: cannot be read: {error.strerror}.") from None
        self._unpacked = lru_cache(maxsize=4)(self._unpack)
        try:
            with self._explaining():
                self._index()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise InputError(f"{self.path}: is damaged: {error or type(error).__name__}.") from None

    def _index(self) -> None:
        if not chunks.is_mcap(self._file):
            raise InputError(f"{self.path}: is no evadebench recording: it is not an MCAP file.")
        records = list(chunks.survey(self._file))
        ours = [one for one in records if isinstance(one, Metadata) and one.name == topics.METADATA]
        places = [one for one in records if isinstance(one, ChunkPlace)]
        if not ours:
            raise InputError(f"{self.path}: is no evadebench recording, or was cut at its start.")
        if (version := int(ours[0].metadata["format"])) > topics.FORMAT:
            raise InputError(
                f"{self.path}: is a recording of format {version}, and this evadebench reads up to "
                f"{topics.FORMAT}. Upgrade it."
            )
        if not places:
            raise InputError(f"{self.path}: was cut short before its first tick.")
        self._topics: dict[int, str] = {}
        self._tick = 1
        self.header = RunHeader.FromString(self._unpack(*places[0][:2])[0][topics.HEADER])
        self.scenario = scenario_from_json(self.header.setup.scenario_json, str(self.path))
        wire.check(Envelope(ready=self.header.modules["decision"].ready))
        self._tick = topics.nanoseconds(self.scenario.tick)

        def holding(wanted: Any) -> list[ChunkPlace]:
            numbers = {number for number, topic in self._topics.items() if topic in wanted}
            return [place for place in places if not place.channels or place.channels & numbers]

        self._numbers = holding(topics.NUMBERS.keys() - {topics.HEADER})
        self._pictures = holding((topics.IMAGE, topics.SEEN))
        while self._numbers:  # The last may be of pictures whose numbers were never written.
            found: Messages = {}
            with suppress(
                *_DAMAGE
            ):  # Or a power cut may have left it its length, but not its bytes.
                found = self._unpacked(*self._numbers[-1][:2])
            if whole := [number for number, messages in found.items() if topics.REPORT in messages]:
                self.last_tick = max(whole)
                self._pictures = [
                    one
                    for one in self._pictures
                    if one.offset < self._numbers[-1].offset or one.channels
                ]
                return
            self._numbers.pop()
        raise InputError(f"{self.path}: was cut short before its first tick.")

    def _unpack(self, offset: int, length: int) -> Messages:
        found: Messages = defaultdict(dict)
        for record in chunks.unpack(self._file, offset, length):
            if isinstance(record, Message):
                found[record.log_time // self._tick][self._topics[record.channel_id]] = record.data
            elif isinstance(record, Channel):
                self._topics[record.id] = record.topic
        return dict(found)

    def _messages(self, places: list[ChunkPlace], number: int) -> dict[str, bytes]:
        time, messages = number * self._tick, dict[str, bytes]()
        index = bisect_left(places, time, key=lambda place: place.last)
        while index < len(places) and places[index].first <= time:
            messages |= self._unpacked(*places[index][:2]).get(number, {})
            index += 1
        return messages

    def tick(self, number: int, pictures: bool = True) -> Tick:
        """Return one tick. Without pictures it is far quicker, and its frames have no pixels."""
        if not 0 <= number <= self.last_tick:
            raise IndexError(f"{self.path} holds ticks 0 to {self.last_tick}, not {number}.")
        with self._explaining():
            found: dict[str, Any] = {
                topic: topics.NUMBERS[topic].FromString(data)
                for topic, data in self._messages(self._numbers, number).items()
                if topic in topics.NUMBERS
            }
            tick = Tick(found[topics.WORLD], found[topics.REPORT])
            tick.recognition, tick.advance = (
                found.get(topics.RECOGNITION),
                found.get(topics.ADVANCE),
            )
            wire.check_world(tick.world)
            images = self._messages(self._pictures, number) if pictures else {}
            if topics.FRAME in found:
                tick.frame = Packet(
                    Envelope(frame=found[topics.FRAME]), _pixels(images.get(topics.IMAGE))
                )
            if (seen := _pixels(images.get(topics.SEEN))) is not None:
                own = tick.frame.envelope if tick.frame else Packet.of_frame(number, seen).envelope
                tick.seen = Packet(own, seen)
            elif tick.recognition and pictures:
                tick.seen = tick.frame
            return tick

    def ticks(self, pictures: bool = True) -> Iterator[Tick]:
        """Yield every tick in order."""
        return (self.tick(number, pictures) for number in range(self.last_tick + 1))

    def close(self) -> None:
        """Let go of the file."""
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _pixels(data: bytes | None) -> Any:
    if data is None:
        return None
    image: Any = topics.PICTURES[topics.IMAGE].FromString(data)
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.width)
