"""Find a recording's messages by their time, however its file is laid out."""

import sqlite3
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import defaultdict
from functools import lru_cache
from itertools import pairwise
from typing import BinaryIO

from mcap.records import Channel, Message

from evadebench.recording import chunks, topics
from evadebench.recording.chunks import Block, Survey

FRAME_TOPICS = frozenset((topics.IMAGE, topics.SEEN))
NUMBER_TOPICS = frozenset(topics.NUMBERS)
MOST_COPIED_BYTES = 16 << 10  # of a message that is kept in a table; a larger is left in its file


class Index(ABC):
    """The messages of an MCAP `file` that is open for reading."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._topic_of: dict[int, str] = {}  # by channel
        self._unpacked = lru_cache(maxsize=4)(self._unpack)
        self.topics: set[str] = set()  # those that have a message

    @abstractmethod
    def _find(self, time: int, wanted: frozenset[str]) -> list[tuple[int, bytes]]:
        """Return the channel and data of at least the `wanted` topics' messages at a time [ns]."""

    @abstractmethod
    def last_report_time(self) -> int | None:
        """Return the time [ns] of the last tick's report, if there is one."""

    def messages(self, time: int, wanted: frozenset[str]) -> dict[str, bytes]:
        """Return the data of the wanted topics' messages at a log time [ns], by topic."""
        found: dict[str, bytes] = {}
        for channel, data in self._find(time, wanted):
            topic = self._topic_of[channel]
            if topic not in wanted:
                continue
            if topic in found and found[topic] != data:
                raise ValueError(f"{topic} has two messages at {time / 1e9:g} s, as from two runs")
            found[topic] = data
        return found

    def close(self) -> None:
        """Let go of all but the file."""
        self._unpacked.cache_clear()

    def _unpack(self, block: Block) -> dict[int, list[tuple[int, bytes]]]:
        """Return a block's messages by time, and note the channels that it declares."""
        found = defaultdict(list)
        for record in chunks.unpack(self._file, block):
            if isinstance(record, Message):
                found[record.log_time].append((record.channel_id, record.data))
            elif isinstance(record, Channel):
                known = self._topic_of.setdefault(record.id, record.topic)
                if known != record.topic:
                    raise ValueError(f"channel {record.id} has two topics")
        return dict(found)


class ChunkIndex(Index):
    """For a file as the recorder lays it out. Opening it unpacks only its first chunk.

    That chunk declares the channels and holds the header. Each other holds either numbers or
    pictures, of later ticks than the one of its kind before.

    Args:
        file: The open MCAP file.
        blocks: Those that `chunks.survey` found in it.
    """

    def __init__(self, file: BinaryIO, blocks: list[Block]) -> None:
        super().__init__(file)
        self._header = blocks[0]
        self._unpacked(self._header)
        self._numbers: list[Block] = []
        self._pictures: list[Block] = []
        self.fits = True  # whether the file is laid out like that
        for block in blocks:
            held = {self._topic_of.get(channel, "") for channel in block.channels}
            self.topics |= held
            if not block.is_chunk or not held:
                self.fits = False
            elif block is self._header:
                self.fits = held == {topics.HEADER}
            elif topics.REPORT in held and held <= NUMBER_TOPICS - {topics.HEADER}:
                self._numbers.append(block)
            elif held <= topics.PICTURES.keys():
                self._pictures.append(block)
            else:
                self.fits = False
        if not (_in_order(self._numbers) and _in_order(self._pictures)):
            self.fits = False

    def _find(self, time: int, wanted: frozenset[str]) -> list[tuple[int, bytes]]:
        blocks = self._pictures if wanted == FRAME_TOPICS else self._numbers
        found = []
        if time == 0:
            found += self._unpacked(self._header).get(time, [])
        position = bisect_left(blocks, time, key=lambda block: block.last)
        if position < len(blocks):
            found += self._unpacked(blocks[position]).get(time, [])
        return found

    def last_report_time(self) -> int | None:
        if not self._numbers:
            return None
        return max(
            time
            for time, messages in self._unpacked(self._numbers[-1]).items()
            if any(self._topic_of[channel] == topics.REPORT for channel, _ in messages)
        )


def _in_order(blocks: list[Block]) -> bool:
    return all(earlier.last < later.first for earlier, later in pairwise(blocks))


class TableIndex(Index):
    """For a file in any order. Opening it reads it once, into a temporary table on disk.

    Args:
        file: The open MCAP file.
        survey: What `chunks.survey` found in it.
    """

    def __init__(self, file: BinaryIO, survey: Survey) -> None:
        super().__init__(file)
        self._blocks = survey.blocks
        self._table = sqlite3.connect("", check_same_thread=False)  # Closing it deletes it.
        try:
            self._table.execute("CREATE TABLE messages (time, channel, block, data)")
            channels: set[int] = set()
            for number in range(len(self._blocks)):
                channels |= self._add(number)
            self._table.execute("CREATE INDEX by_time ON messages (time)")
            self._topic_of = survey.summary_topics | self._topic_of
            undeclared = channels - self._topic_of.keys()
            if undeclared:
                raise ValueError(f"channel {min(undeclared)} has no topic")
        except BaseException:
            self.close()
            raise
        self.topics = {self._topic_of[channel] for channel in channels}

    def _add(self, number: int) -> set[int]:
        """Enter the messages of a block that may be wanted, and return their channels."""
        rows = []
        for time, messages in self._unpack(self._blocks[number]).items():
            for channel, data in messages:
                topic = self._topic_of.get(channel)  # A later block may declare it.
                if topic is None or topic in NUMBER_TOPICS or topic in FRAME_TOPICS:
                    copy = data if len(data) <= MOST_COPIED_BYTES else None
                    rows.append((time, channel, number, copy))
        self._table.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        return {channel for _, channel, _, _ in rows}

    def _find(self, time: int, wanted: frozenset[str]) -> list[tuple[int, bytes]]:
        found = []
        rows = self._table.execute(
            "SELECT channel, block, data FROM messages WHERE time = ?", (time,)
        )
        for channel, number, data in rows:
            if data is not None:
                found.append((channel, data))
            elif self._topic_of[channel] in wanted:
                found += [
                    message
                    for message in self._unpacked(self._blocks[number])[time]
                    if message[0] == channel
                ]
        return found

    def last_report_time(self) -> int | None:
        latest = self._table.execute("SELECT channel, max(time) FROM messages GROUP BY channel")
        times = [time for channel, time in latest if self._topic_of[channel] == topics.REPORT]
        return max(times, default=None)

    def close(self) -> None:
        super().close()
        self._table.close()


def open_index(file: BinaryIO, survey: Survey) -> Index:
    """Return the quickest index that suits a `file`, given a `survey` with a block or more."""
    index = ChunkIndex(file, survey.blocks)
    return index if index.fits else TableIndex(file, survey)
