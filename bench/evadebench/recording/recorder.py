"""Write a run to an MCAP file, on a thread of its own."""

import os
import queue
import threading
import time
from contextlib import nullcontext, suppress
from pathlib import Path

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp
from mcap.writer import Writer

from evadebench.core.tick import Tick, Watcher
from evadebench.recording import foxglove, topics
from evadebench_configs.support.errors import BenchError
from evadebench_configs.support.outputs import replacing
from evadebench_decision.registry import engagement_of
from evadebench_decision.scenarios import scenario_from_json
from evadebench_proto.journal_pb2 import RunHeader

SYNC_PERIOD = 0.4  # [s] of wall time that a crash can lose
CHUNK_BYTES = 2 << 20  # This and the next bound the work of a seek.
CHUNK_TICKS = 500
BODY_BYTES = 200  # that one body adds to a tick, roughly
BACKLOG = 64  # [ticks]; beyond it the run waits, rather than lose any


def _schema(kind: type[Message]) -> bytes:
    """Return the descriptors of a message's file, after those that it imports."""
    files = FileDescriptorSet()
    added: set[str] = set()

    def add(file: FileDescriptor) -> None:
        if file.name not in added:
            added.add(file.name)
            for dependency in file.dependencies:
                add(dependency)
            file.CopyToProto(files.file.add())

    add(kind.DESCRIPTOR.file)  # type: ignore[arg-type]
    return files.SerializeToString()


def _size_of(tick: Tick) -> int:
    """Return about how many bytes a tick adds to a chunk."""
    size = BODY_BYTES * len(tick.world.bodies)
    if tick.frame and tick.frame.pixels is not None:
        size += tick.frame.pixels.size
    return size


class Recorder(Watcher):
    """Writes whole ticks, pictures before numbers, so a cut file ends in a tick that has both.

    No file is touched before the first tick. A new one is written in place, so that it outlives a
    crash. An old one is replaced only once all that was flown has been written beside it.
    """

    def __init__(self, path: Path, header: RunHeader) -> None:
        """Record the run that a `header` describes, to a `path` that has been claimed."""
        self._path = path
        self._replaces = path.exists()
        self._began = time.time_ns()
        scenario = scenario_from_json(header.setup.scenario_json)
        self._engagement = engagement_of(scenario)
        self._camera = scenario.camera
        self._tick_ns = topics.nanoseconds(scenario.tick)
        self._queue: queue.Queue[Tick | None] = queue.Queue(BACKLOG)
        self._open = True  # until the queue gives None
        self._has_ticks = False
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._work, args=(header,), daemon=True)
        self._thread.start()

    def tick(self, tick: Tick) -> None:
        self._raise_any_failure()
        self._queue.put(tick)

    def close(self) -> None:
        """Write what is waiting, and finish the file."""
        self._queue.put(None)
        self._thread.join()
        self._raise_any_failure()

    def _raise_any_failure(self) -> None:
        if not self._failure:
            return
        if isinstance(self._failure, BenchError):
            message = str(self._failure)
        else:
            reason = getattr(self._failure, "strerror", None) or self._failure
            message = f"{self._path}: cannot be written: {reason}."
        if self._replaces:
            message += " The file that was there is kept."
        elif self._has_ticks:
            message += " What it holds can be replayed."
        raise BenchError(message)

    def _work(self, header: RunHeader) -> None:
        first = self._queue.get()
        if first is None:
            return
        destination = replacing(self._path) if self._replaces else nullcontext(self._path)
        try:
            with destination as path, path.open("wb") as self._file:
                self._start(header)
                self._body_size = foxglove.body_size(first.world)
                self._write([first])
                self._has_ticks = True
                while self._open:
                    self._write(self._gather())
                self._writer.finish()
                self._sync()
        except Exception as error:  # The run's thread reports it.
            self._failure = error
            while self._open and self._queue.get():
                pass

    def _sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())
        self._synced = time.monotonic()

    def _start(self, header: RunHeader) -> None:
        writer = Writer(self._file, chunk_size=1 << 62)  # We end the chunks.
        self._writer = writer
        writer.start(library=f"evadebench {header.version}")
        writer.add_metadata(topics.METADATA, {"format": str(topics.FORMAT)})
        kinds = topics.NUMBERS | topics.PICTURES
        schemas = {
            kind: writer.register_schema(kind.DESCRIPTOR.full_name, "protobuf", _schema(kind))
            for kind in dict.fromkeys(kinds.values())
        }
        self._channels = {
            topic: writer.register_channel(topic, "protobuf", schemas[kind])
            for topic, kind in kinds.items()
        }
        writer.add_message(
            self._channels[topics.HEADER], 0, header.SerializeToString(), self._began
        )
        writer.flush()
        self._synced = time.monotonic()

    def _gather(self) -> list[Tick]:
        """Wait for a chunk's worth of ticks, or until those in hand have waited long enough."""
        ticks: list[Tick] = []
        size = 0
        deadline = time.monotonic() + SYNC_PERIOD
        with suppress(queue.Empty):
            while size < CHUNK_BYTES and len(ticks) < CHUNK_TICKS:
                tick = self._queue.get(timeout=max(deadline - time.monotonic(), 0))
                if tick is None:
                    self._open = False
                    break
                ticks.append(tick)
                size += _size_of(tick)
        return ticks

    def _write(self, ticks: list[Tick]) -> None:
        for messages_of in (self._pictures, self._numbers):
            for tick in ticks:
                self._add(tick, messages_of(tick))
            self._writer.flush()
        if ticks and time.monotonic() - self._synced > SYNC_PERIOD / 2:
            self._sync()

    def _add(self, tick: Tick, messages: dict[str, Message | None]) -> None:
        """Add those of a tick's messages, by topic, that there are."""
        number = tick.world.tick
        simulated = number * self._tick_ns
        wall = self._began + topics.nanoseconds(tick.report.wall_s)
        for topic, message in messages.items():
            if message is not None:
                self._writer.add_message(
                    self._channels[topic],
                    log_time=simulated,
                    data=message.SerializeToString(),
                    publish_time=wall,
                    sequence=number % 2**32,
                )

    def _pictures(self, tick: Tick) -> dict[str, Message | None]:
        seconds, nanos = divmod(tick.world.tick * self._tick_ns, 10**9)
        stamp = Timestamp(seconds=seconds, nanos=nanos)
        frames = {topics.IMAGE: tick.frame}
        if tick.seen is not tick.frame:
            frames[topics.SEEN] = tick.seen
        messages: dict[str, Message | None] = {}
        for topic, frame in frames.items():
            if frame and frame.pixels is not None:
                messages[topic] = foxglove.as_image(frame.pixels, stamp)
        if tick.recognition and self._camera:
            shape = (self._camera.height, self._camera.width)
            messages[topics.BOXES] = foxglove.as_boxes(
                tick.recognition, self._engagement, shape, stamp
            )
        messages[topics.TRACKS] = foxglove.as_tracks(
            tick.world, self._engagement, self._body_size, stamp
        )
        return messages

    @staticmethod
    def _numbers(tick: Tick) -> dict[str, Message | None]:
        return {
            topics.WORLD: tick.world,
            topics.FRAME: tick.frame.envelope.frame if tick.frame else None,
            topics.RECOGNITION: tick.recognition,
            topics.ADVANCE: tick.advance,
            topics.REPORT: tick.report,
        }
