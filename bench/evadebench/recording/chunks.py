"""Find and unpack the blocks of an MCAP file: its chunks, and any records outside them.

The index at the end of a file is missing after a crash, and the library reads such a file only from
its start. Hopping from record to record is quick, and works for whole and cut files alike.
"""

import io
import os
import struct
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import BinaryIO

import lz4.frame  # type: ignore[import-untyped]
import zstandard
from google.protobuf.message import DecodeError
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, McapRecord, Message, Metadata
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC

MOST_RECORD_BYTES = 64 << 20
LOOSE_BLOCK_BYTES = 1 << 20  # Records outside chunks are read in runs of about this length.

DAMAGE = (
    McapError,
    ValueError,
    LookupError,
    OverflowError,
    struct.error,
    DecodeError,
    zstandard.ZstdError,
)

_RECORD = struct.Struct("<BQ")  # opcode and length
_SPAN = struct.Struct("<QQ")  # A chunk starts with its first and last log times.
_CHANNEL = struct.Struct("<H")  # A message index starts with its channel's number.
_READ_RECORDS = (Opcode.CHUNK, Opcode.MESSAGE, Opcode.CHANNEL, Opcode.METADATA)
# A power cut leaves zeros. Nothing is needed of a summary beyond its channels.
_LAST_RECORDS = (0, Opcode.CHUNK_INDEX, Opcode.FOOTER)


class UnsupportedError(Exception):
    """A file may be sound MCAP, but is not read. The text follows the file's name."""


@dataclass(eq=False, slots=True)
class Block:
    """A chunk, or a run of records outside any chunk."""

    offset: int  # [bytes]
    length: int  # [bytes]
    is_chunk: bool
    first: int = 0  # [ns]; the earliest log time in a chunk
    last: int = 0  # [ns]
    channels: set[int] = field(default_factory=set)  # as a chunk's message indexes name them


@dataclass
class Survey:
    """What hopping through a file finds."""

    blocks: list[Block] = field(default_factory=list)
    metadata: dict[str, dict[str, str]] = field(default_factory=dict)  # by the record's name
    summary_topics: dict[int, str] = field(default_factory=dict)  # by channel
    finished: bool = False  # whether its data ends as it should, and was not cut


def is_mcap(file: BinaryIO) -> bool:
    """Return whether a file starts as MCAP does."""
    return file.read(len(MCAP0_MAGIC)) == MCAP0_MAGIC


def survey(file: BinaryIO) -> Survey:
    """Return the whole blocks and the metadata of an MCAP `file` that is open for reading."""
    found = Survey()
    offset = len(MCAP0_MAGIC)
    size = os.fstat(file.fileno()).st_size
    previous_opcode = Opcode.HEADER
    while offset + _RECORD.size <= size:
        head = _read(file, offset, _RECORD.size + _SPAN.size)
        opcode, length = _RECORD.unpack_from(head)
        body = offset + _RECORD.size
        if opcode in _LAST_RECORDS or body + length > size:
            break
        if opcode in _READ_RECORDS:
            _check_size(length)
        if opcode == Opcode.CHUNK:
            first, last = _SPAN.unpack_from(head, _RECORD.size)
            found.blocks.append(Block(body, length, is_chunk=True, first=first, last=last))
        elif opcode == Opcode.MESSAGE_INDEX:
            if previous_opcode not in (Opcode.CHUNK, Opcode.MESSAGE_INDEX):
                raise ValueError("an index follows no chunk")
            if length >= _CHANNEL.size:
                found.blocks[-1].channels.update(_CHANNEL.unpack_from(head, _RECORD.size))
        elif opcode == Opcode.CHANNEL and found.finished:
            with suppress(*DAMAGE):  # The data declares its channels too.
                channel = Channel.read(_stream(file, body, length))
                found.summary_topics[channel.id] = channel.topic
        elif opcode in (Opcode.MESSAGE, Opcode.CHANNEL):
            _add_loose_record(found.blocks, offset, _RECORD.size + length)
        elif opcode == Opcode.METADATA:
            record = Metadata.read(_stream(file, body, length))
            found.metadata[record.name] = record.metadata
        elif opcode == Opcode.DATA_END:
            found.finished = True
        previous_opcode = opcode
        offset = body + length
    if not found.finished:
        _mend_end(file, found.blocks)
    return found


def _add_loose_record(blocks: list[Block], offset: int, length: int) -> None:
    if blocks and not blocks[-1].is_chunk:
        run = blocks[-1]
        if run.offset + run.length == offset and run.length + length <= LOOSE_BLOCK_BYTES:
            run.length += length
            return
    blocks.append(Block(offset, length, is_chunk=False))


def _mend_end(file: BinaryIO, blocks: list[Block]) -> None:
    """A cut can take the last chunk's indexes, and a power cut its bytes though not its length."""
    while blocks:
        try:
            records = unpack(file, blocks[-1])
        except DAMAGE:
            records = []
        if records:
            blocks[-1].channels = {one.channel_id for one in records if isinstance(one, Message)}
            return
        blocks.pop()


def unpack(file: BinaryIO, block: Block) -> list[McapRecord]:
    """Return a block's records. A chunk's are checked against its checksum, if it has one.

    Args:
        file: An MCAP file, open for reading.
        block: One that `survey` found in it.
    """
    if block.is_chunk:
        chunk = Chunk.read(_stream(file, block.offset, block.length))
        chunk = replace(chunk, data=_decompress(chunk), compression="")
    else:
        chunk = Chunk(
            compression="",
            data=_read(file, block.offset, block.length),
            message_end_time=0,
            message_start_time=0,
            uncompressed_crc=0,
            uncompressed_size=block.length,
        )
    return breakup_chunk(chunk, validate_crc=True)


def _decompress(chunk: Chunk) -> bytes:
    """Return a chunk's bytes, and never take room for more than it says that it holds."""
    size = chunk.uncompressed_size
    _check_size(size)
    if chunk.compression == "zstd":
        with zstandard.ZstdDecompressor().stream_reader(
            chunk.data, read_across_frames=True
        ) as frames:
            data = frames.read(size + 1)
    elif chunk.compression == "lz4":
        try:
            with lz4.frame.open(io.BytesIO(chunk.data)) as frames:
                data = frames.read(size + 1)
        except (RuntimeError, EOFError) as error:
            raise ValueError(error) from None
    elif not chunk.compression:
        data = chunk.data
    elif chunk.compression.isalnum():
        raise UnsupportedError(f'is compressed with "{chunk.compression:.20}", not zstd or lz4')
    else:
        raise ValueError("a chunk names no compression")
    if len(data) != size:
        raise ValueError("a chunk is not of the size that it says")
    return data


def _check_size(size: int) -> None:
    if size > MOST_RECORD_BYTES:
        raise UnsupportedError(
            f"has a chunk or record of over {MOST_RECORD_BYTES >> 20} MiB. "
            "Write it again with smaller chunks"
        )


def _read(file: BinaryIO, offset: int, length: int) -> bytes:
    file.seek(offset)
    return file.read(length)


def _stream(file: BinaryIO, offset: int, length: int) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(_read(file, offset, length)))
