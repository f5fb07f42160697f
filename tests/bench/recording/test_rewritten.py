"""Recordings that the mcap library has written again."""

import random
import shutil

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, IndexType, Writer

import evadebench
from evadebench import InputError
from evadebench.cli import recordings as commands
from evadebench.links.local import Models
from evadebench.recording import chunks, recorder, topics
from evadebench.replay import exporting
from evadebench.replay.replaying import verify

EVENTS = [
    {"at": 0.5, "do": "noise", "level": 20, "duration": 0.2},
    {"at": 1.0, "do": "freeze", "duration": 0.2},
    {"at": 1.5, "do": "delay", "link": "detector", "by": 0.1, "duration": 0.3},
]
ORDERS = {
    "file": lambda messages: messages,
    "time": lambda messages: sorted(messages, key=lambda one: one[1].log_time),
    "topic": lambda messages: sorted(messages, key=lambda one: one[0]),
    "reversed": lambda messages: messages[::-1],
    "shuffled": lambda messages: random.Random(0).sample(messages, len(messages)),
}
LAYOUTS = {
    "zstd": {},
    "lz4": {"compression": CompressionType.LZ4, "chunk_size": 100_000},
    "plain": {"compression": CompressionType.NONE, "chunk_size": 1, "enable_crcs": False},
    "one chunk": {"chunk_size": 1 << 40},
    "unchunked": {"use_chunking": False},
    "no summary": {
        "index_types": IndexType.NONE,
        "chunk_size": 100_000,
        "repeat_channels": False,
        "repeat_schemas": False,
        "use_statistics": False,
        "use_summary_offsets": False,
    },
}


@pytest.fixture(scope="module")
def original(short, tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "run.mcap"
    settings = {"sensor": {"width": 160, "height": 128}, "events": EVENTS}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recorder, "CHUNK_TICKS", 7)
        evadebench.run(short, settings=settings, record=path, in_process=True)
    return path


def messages_of(path):
    with path.open("rb") as file:
        found = make_reader(file).iter_messages(log_time_order=False)
        return [(channel.topic, message) for _, channel, message in found]


def write(path, messages, metadata=True, **layout):
    """Declare each channel just before its first message, and so under a new number."""
    with path.open("wb") as file:
        writer = Writer(file, **layout)
        writer.start()
        channels = {"/other/tool": writer.register_channel("/other/tool", "json", 0)}
        writer.add_message(channels["/other/tool"], 1_800_000_000 * 10**9, b"{}", 0)
        for topic, message in messages:
            if topic not in channels:
                channels[topic] = writer.register_channel(topic, "protobuf", 0)
            writer.add_message(channels[topic], message.log_time, message.data, 0)
        if metadata:
            writer.add_metadata("evadebench", {"format": "1"})
        writer.finish()
    return path


def without(original, path, *dropped):
    return write(path, [one for one in messages_of(original) if one[0] not in dropped])


def contents(path, pictures=True):
    def pixels(packet):
        return packet and packet.pixels is not None and packet.pixels.tobytes()

    with evadebench.load(path) as recording:
        return [
            (
                one.world,
                one.report,
                one.recognition,
                one.advance,
                *map(pixels, (one.frame, one.seen)),
            )
            for one in recording.ticks(pictures)
        ]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("order", ORDERS)
def test_any_order_and_layout_reads_the_same(original, tmp_path, order, layout):
    copy = write(tmp_path / "copy.mcap", ORDERS[order](messages_of(original)), **LAYOUTS[layout])
    assert contents(copy) == contents(original)


def test_a_copy_without_metadata_or_viewer_topics_verifies(original, tmp_path):
    kept = [one for one in messages_of(original) if one[0] not in (topics.BOXES, topics.TRACKS)]
    with evadebench.load(write(tmp_path / "copy.mcap", kept, metadata=False)) as recording:
        comparison = verify(recording, Models())
        assert comparison.first is None
        assert comparison.answers > 2 * len(recording)


@pytest.mark.parametrize("topic", topics.NUMBERS)
def test_a_dropped_topic_of_numbers_is_named(original, tmp_path, topic):
    with pytest.raises(InputError, match=f"copy.mcap: has lost the {topic}"):
        evadebench.load(without(original, tmp_path / "copy.mcap", topic))


@pytest.mark.parametrize("topic", [topics.WORLD, topics.RECOGNITION, topics.IMAGE])
def test_one_dropped_message_is_named(original, tmp_path, topic):
    kept = [one for one in messages_of(original) if (one[0], one[1].sequence) != (topic, 5)]
    with pytest.raises(InputError, match=f"has lost the {topic} message of tick 5"):
        contents(write(tmp_path / "copy.mcap", kept))


def test_the_scenes_frame_never_stands_in_for_another_that_the_detector_got(original, tmp_path):
    impaired = [one.sequence for topic, one in messages_of(original) if topic == topics.SEEN]
    refused = []
    with evadebench.load(without(original, tmp_path / "copy.mcap", topics.SEEN)) as recording:
        for number in range(len(recording)):
            try:
                recording.frame(number)
            except InputError:
                refused.append(number)
    assert len(impaired) >= 10
    assert refused == impaired


def test_without_frames_the_numbers_and_exports_work_and_verify_refuses(original, tmp_path):
    copy = without(original, tmp_path / "copy.mcap", *topics.PICTURES)
    assert contents(copy, pictures=False) == contents(original, pictures=False)
    for options in ({"verify": True}, {"live": "detector"}):
        with pytest.raises(InputError, match=r"copy\.mcap: has lost its frames"):
            commands.replay(copy, **options)
    with evadebench.load(copy) as recording:
        with pytest.raises(InputError, match="has lost its frames"):
            recording.frame(3)
        for name in ("out.png", "out.mp4"):
            exporting.export(recording, tmp_path / name, lambda *_: None)
            assert (tmp_path / name).stat().st_size > 10_000
            assert "shows none" in exporting.shortcomings(recording, tmp_path / name)[0]


def test_two_runs_merged_into_one_file_are_refused(original, recorded, tmp_path):
    merged = write(tmp_path / "both.mcap", messages_of(original) + messages_of(recorded[0]))
    with pytest.raises(InputError, match=r"both\.mcap: .*as from two runs"):
        evadebench.load(merged)


@pytest.mark.parametrize("layout", ["lz4", "unchunked"])
def test_a_cut_copy_gives_its_whole_ticks(original, tmp_path, layout):
    copy = write(tmp_path / "copy.mcap", ORDERS["time"](messages_of(original)), **LAYOUTS[layout])
    copy.write_bytes(copy.read_bytes()[: copy.stat().st_size // 2])
    ticks = contents(copy)
    whole = contents(original)
    assert len(whole) / 3 < len(ticks) < len(whole)
    assert ticks == whole[: len(ticks)]


@pytest.mark.parametrize("compression", list(CompressionType))
def test_too_large_a_chunk_is_refused_and_not_taken_for_a_cut(
    original, tmp_path, monkeypatch, compression
):
    copy = write(tmp_path / "copy.mcap", messages_of(original), compression=compression)
    monkeypatch.setattr(chunks, "MOST_RECORD_BYTES", 1 << 20)
    with pytest.raises(InputError, match=r"copy\.mcap: has a chunk or record of over 1 MiB"):
        evadebench.load(copy)


@pytest.mark.parametrize("share", [1, 0.6])
def test_our_own_file_opens_and_seeks_without_being_read_through(
    original, tmp_path, monkeypatch, share
):
    copy = shutil.copy(original, tmp_path / "copy.mcap")
    copy.write_bytes(copy.read_bytes()[: int(copy.stat().st_size * share)])
    unpacked = set()
    unpack = chunks.unpack
    monkeypatch.setattr(
        chunks, "unpack", lambda file, block: unpacked.add(block.offset) or unpack(file, block)
    )
    with evadebench.load(copy) as recording:
        assert np.ptp(recording.frame(17)) > 0
    # The header; the first, last and wanted numbers; the wanted pictures; and what a cut ends in.
    assert len(unpacked) <= 6
