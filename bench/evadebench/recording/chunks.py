"""Find and unpack an MCAP file's chunks.

The index at the end of a file is missing after a crash, and the library reads such a file only from
its start. Hopping from record to record is quick, and works for whole and cut files alike.
"""

import io
import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Chunk, McapRecord, Metadata
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC

MOST_RECORD_BYTES = 64 << 20
_RECORD, _SPAN, _CHANNEL = struct.Struct("<BQ"), struct.Struct("<QQ"), struct.Struct("<H")


class ChunkPlace(NamedTuple):
    """Where a chunk lies, and what it holds."""

    offset: int
    length: int
    first: int  # [ns] of its messages
    last: int  # [ns]
    channels: set[int]  # empty if the file ends before it says


def is_mcap(file: BinaryIO) -> bool:
    """Return whether a file starts as MCAP does."""
    return file.read(len(MCAP0_MAGIC)) == MCAP0_MAGIC


def survey(file: BinaryIO) -> Iterator[ChunkPlace | Metadata]:
    """Yield each whole chunk and each metadata record. A chunk's channels fill in after it."""
    offset, size, channels = len(MCAP0_MAGIC), os.fstat(file.fileno()).st_size, set[int]()
    while offset + _RECORD.size <= size:
        file.seek(offset)
        head = file.read(_RECORD.size + _SPAN.size)
        opcode, length = _RECORD.unpack_from(head)
        offset += _RECORD.size
        if opcode in (0, Opcode.DATA_END) or length > min(size - offset, MOST_RECORD_BYTES):
            return
        if opcode == Opcode.CHUNK and length >= _SPAN.size:
            channels = set()
            first, last = _SPAN.unpack_from(head, _RECORD.size)
            yield ChunkPlace(offset, length, first, last, channels)
        elif opcode == Opcode.MESSAGE_INDEX and length >= _CHANNEL.size:
            channels.update(_CHANNEL.unpack_from(head, _RECORD.size))
        elif opcode == Opcode.METADATA:
            yield Metadata.read(_stream(file, offset, length))
        offset += length


def _stream(file: BinaryIO, offset: int, length: int) -> ReadDataStream:
    file.seek(offset)
    return ReadDataStream(io.BytesIO(file.read(length)))


def unpack(file: BinaryIO, offset: int, length: int) -> list[McapRecord]:
    """Return a chunk's records, checked against its checksum."""
    chunk = Chunk.read(_stream(file, offset, length))
    claimed = zstandard.frame_content_size(chunk.data) if chunk.compression == "zstd" else 0
    if max(claimed, chunk.uncompressed_size) > MOST_RECORD_BYTES or chunk.compression == "lz4":
        raise ValueError("a chunk is too large, or is not compressed as ours are")
    return breakup_chunk(chunk, validate_crc=True)
