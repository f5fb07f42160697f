"""Write a run to an MCAP file, on a thread of its own."""

import os
import queue
import threading
import time
from contextlib import suppress
from pathlib import Path

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp
from mcap.writer import Writer

from evadebench.recording import foxglove, topics
from evadebench.tick import Tick, Watcher
from evadebench_configs.errors import BenchError, InputError
from evadebench_configs.scenario import scenario_from_json
from evadebench_proto.journal_pb2 import RunHeader

SYNC_PERIOD = 0.4  # [s] of wall time that a crash can lose
CHUNK_BYTES, CHUNK_TICKS = 2 << 20, 500  # They bound the work of a seek.
BACKLOG = 64  # [ticks]; beyond it the run waits, rather than lose any


def _schema(kind: type[Message]) -> bytes:
    """Return the descriptors of a message's file, after those that it imports."""
    files, added = FileDescriptorSet(), set[str]()

    def add(file: FileDescriptor) -> None:
        if file.name not in added:
            added.add(file.name)
            for dependency in file.dependencies:
                add(dependency)
            file.CopyToProto(files.file.add())

    add(kind.DESCRIPTOR.file)  # type: ignore[arg-type]
    return files.SerializeToString()


class Recorder(Watcher):
    """Writes whole ticks, pictures before numbers, so a cut file ends in a tick that has both."""

    def __init__(self, path: Path, header: RunHeader) -> None:
        self._path, self._began = path, time.time_ns()
        self._tick = topics.nanoseconds(scenario_from_json(header.setup.scenario_json).tick)
        try:
            self._file = path.open("wb")
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}.") from None
        self._queue: queue.Queue[Tick | None] = queue.Queue(BACKLOG)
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
        if self._failure:
            reason = getattr(self._failure, "strerror", None) or self._failure
            raise BenchError(
                f"{self._path}: cannot be written: {reason}. What it holds can be replayed."
            )

    def _work(self, header: RunHeader) -> None:
        self._open = True
        try:
            with self._file:
                self._start(header)
                while self._open:
                    self._write(self._gather())
                self._writer.finish()
        except Exception as error:  # The run's thread reports it.
            self._failure = error
            while self._open and self._queue.get():
                pass

    def _start(self, header: RunHeader) -> None:
        self._writer = writer = Writer(self._file, chunk_size=1 << 62)  # We end the chunks.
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
        size, deadline = 0, time.monotonic() + SYNC_PERIOD
        with suppress(queue.Empty):
            while size < CHUNK_BYTES and len(ticks) < CHUNK_TICKS:
                if not (tick := self._queue.get(timeout=max(deadline - time.monotonic(), 0))):
                    self._open = False
                    break
                ticks.append(tick)
                size += 200 * len(tick.world.bodies)
                size += (
                    tick.frame.pixels.size if tick.frame and tick.frame.pixels is not None else 0
                )
        return ticks

    def _write(self, ticks: list[Tick]) -> None:
        for messages_of in (self._pictures, self._numbers):
            for tick in ticks:
                number = tick.world.tick
                simulated, wall = (
                    number * self._tick,
                    self._began + topics.nanoseconds(tick.report.wall_s),
                )
                for topic, message in messages_of(tick).items():
                    if message is not None:
                        data = message.SerializeToString()
                        self._writer.add_message(
                            self._channels[topic], simulated, data, wall, number % 2**32
                        )
            self._writer.flush()
        if ticks and time.monotonic() - self._synced > SYNC_PERIOD / 2:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()

    def _pictures(self, tick: Tick) -> dict[str, Message | None]:
        seconds, nanos = divmod(tick.world.tick * self._tick, 10**9)
        stamp = Timestamp(seconds=seconds, nanos=nanos)
        frames = {
            topics.IMAGE: tick.frame,
            topics.SEEN: None if tick.seen is tick.frame else tick.seen,
        }
        return {
            **{
                topic: foxglove.as_image(frame.pixels, stamp)
                for topic, frame in frames.items()
                if frame and frame.pixels is not None
            },
            topics.BOXES: tick.recognition and foxglove.as_boxes(tick.recognition, stamp),
            topics.TRACKS: foxglove.as_tracks(tick.world, stamp),
        }

    @staticmethod
    def _numbers(tick: Tick) -> dict[str, Message | None]:
        return {
            topics.WORLD: tick.world,
            topics.FRAME: tick.frame and tick.frame.envelope.frame,
            topics.RECOGNITION: tick.recognition,
            topics.ADVANCE: tick.advance,
            topics.REPORT: tick.report,
        }
