"""The ticks and frames that a console can go back to."""

import tempfile
from bisect import bisect_right
from contextlib import suppress
from operator import itemgetter
from typing import NamedTuple, Protocol

from evadebench.core.tick import Tick
from evadebench.core.trace import MOST_SAMPLES
from evadebench.recording.reader import LOOK_BACK
from evadebench_decision.thinned import Thinned
from evadebench_proto import wire
from evadebench_proto.bench_pb2 import Recognition
from evadebench_proto.journal_pb2 import TickNews

MOST_FRAME_BYTES = 500_000_000  # in the temporary file
MOST_FRAMES = 8192


class Past(Protocol):
    """A run's ticks from the first on. A recording's `Reader` is one."""

    last_tick: int

    def tick(self, number: int, pictures: bool = True) -> Tick:
        """Return the tick with this `number`, or the nearest before it, with any `pictures`."""

    def with_frame(self, tick: Tick) -> Tick | None:
        """Return a `tick`, or one shortly before it, that has a frame."""

    def close(self) -> None:
        """Let go."""


class _Frame(NamedTuple):
    """All of a frame but its pixels."""

    envelope: bytes
    recognition: bytes
    offset: int  # of its pixels, in the file
    size: int


class HeardPast:
    """What a bench has sent. Its ticks are thinned, and the oldest frames make room for new."""

    def __init__(self) -> None:
        self.last_tick = 0
        self._ticks = Thinned[tuple[int, bytes]](MOST_SAMPLES)  # A message would keep its news.
        self._frames: dict[int, _Frame] = {}  # by tick, in the order in which they came
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    def add(self, news: TickNews) -> None:
        """Keep the `news` of the next tick."""
        self.last_tick = news.world.tick
        self._ticks.add((self.last_tick, news.SerializeToString()))

    def add_frame(self, number: int, picture: Tick) -> None:
        """Keep the `picture` of the tick with this `number`, if the disk has room."""
        assert picture.seen
        assert picture.seen.pixels is not None
        assert picture.recognition is not None
        if number in self._frames:
            return
        pixels = picture.seen.pixels
        offset = len(self._frames) * pixels.size
        if offset > MOST_FRAME_BYTES or len(self._frames) == MOST_FRAMES:
            offset = self._frames.pop(next(iter(self._frames))).offset
        with suppress(OSError):
            self._file.seek(offset)
            if self._file.write(pixels.data) == pixels.size:
                envelope = picture.seen.envelope.SerializeToString()
                recognition = picture.recognition.SerializeToString()
                self._frames[number] = _Frame(envelope, recognition, offset, pixels.size)

    def tick(self, number: int, pictures: bool = True) -> Tick:
        place = bisect_right(self._ticks.items, number, key=itemgetter(0))
        _, data = self._ticks.items[max(place - 1, 0)]
        news = TickNews.FromString(data)
        return Tick(news.world, news.report)

    def with_frame(self, tick: Tick) -> Tick | None:
        for number in range(tick.world.tick, tick.world.tick - LOOK_BACK - 1, -1):
            frame = self._frames.get(number)
            if frame:
                self._file.seek(frame.offset)
                seen = wire.decode((frame.envelope, self._file.read(frame.size)))
                recognition = Recognition.FromString(frame.recognition)
                return Tick(tick.world, tick.report, seen, seen, recognition)
        return None

    def close(self) -> None:
        self._file.close()
