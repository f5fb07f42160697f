import csv
import resource
import time

import av
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, message_factory
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import Writer
from PIL import Image

import evadebench
from evadebench import InputError
from evadebench.links.local import LocalLink, Models
from evadebench.recording import recorder, topics
from evadebench.replay.replaying import verify
from evadebench_proto.bench_pb2 import Envelope
from evadebench_proto.module import Packet
from support import ROOT, as_json, command

SMALL = {"sensor": {"width": 32, "height": 32}}


def rewritten(source, target, change=lambda topic, tick, message: None, version="1"):
    """Copy a recording with the mcap library alone, letting a function edit each message."""
    with source.open("rb") as old, target.open("wb") as new:
        reader = make_reader(old)
        writer = Writer(new, chunk_size=1 << 62)
        writer.start()
        writer.add_metadata("evadebench", {"format": version})
        channels = {
            one.topic: writer.register_channel(one.topic, "protobuf", 0)
            for one in reader.get_summary().channels.values()
        }
        for _, channel, record in reader.iter_messages():
            message = (topics.NUMBERS | topics.PICTURES)[channel.topic].FromString(record.data)
            change(channel.topic, record.sequence, message)
            writer.add_message(
                channels[channel.topic], record.log_time, message.SerializeToString(), 0
            )
        writer.finish()
    return target


def test_the_mcap_library_alone_decodes_every_message(recorded):
    path, result = recorded
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        counts = {}
        for schema, channel, record in reader.iter_messages():
            if channel.topic not in counts:
                files = descriptor_pb2.FileDescriptorSet.FromString(schema.data).file
                assert message_factory.GetMessages(files)[schema.name].FromString(
                    record.data
                ).ByteSize() == len(record.data)
            counts.setdefault(channel.topic, [schema.name, 0])[1] += 1
            assert record.log_time == record.sequence * 50_000_000
            assert abs(record.publish_time / 1e9 - time.time()) < 3600
    assert counts["/scene/image"] == ["foxglove.RawImage", result.ticks]
    assert counts["/detector/boxes"] == ["foxglove.ImageAnnotations", result.ticks]
    assert counts["/decision/tracks"] == ["foxglove.SceneUpdate", result.ticks + 1]


def test_a_replay_gives_the_runs_own_result(recorded):
    assert as_json("replay", recorded[0], "--pace", 50) == recorded[1].to_dict()


def test_load_gives_arrays_and_lossless_frames(recorded):
    with evadebench.load(recorded[0]) as recording:
        link = LocalLink()
        link.prepare(["scene"], recording.header.setup, 60)
        assert (
            link.request("scene", Packet(Envelope(world=recording.tick(33).world))).pixels
            == recording.frame(33)
        ).all()
        apart = recording.tracks["aircraft"] - recording.tracks["missile"]
        np.testing.assert_allclose(np.linalg.norm(apart, axis=1), recording.columns["range_m"])
        assert (
            max(box.score for box in recording.boxes(0))
            == recording.columns["detector_probability"][0]
        )


@pytest.fixture(scope="module")
def in_many_chunks(short, tmp_path_factory):
    path = tmp_path_factory.mktemp("cut") / "whole.mcap"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recorder, "CHUNK_TICKS", 7)
        evadebench.run(short, settings=SMALL, record=path, in_process=True)
    with evadebench.load(path) as whole:
        return path, list(whole.ticks())


def same_ticks(recording, wanted):
    return all(
        (tick.world, tick.recognition) == (old.world, old.recognition)
        and np.array_equal(tick.seen and tick.seen.pixels, old.seen and old.seen.pixels)
        for tick, old in zip(recording.ticks(), wanted, strict=False)
    )


@given(st.integers(0, 10**6), st.sampled_from((0, 50_000)))
def test_a_recording_cut_at_any_byte_gives_its_whole_ticks_or_is_refused(
    in_many_chunks, place, zeros
):
    whole, ticks = in_many_chunks
    data = whole.read_bytes()
    cut = whole.with_name("cut.mcap")
    size = place * 7919 % len(data)
    cut.write_bytes(data[:size] + bytes(zeros))
    try:
        recording = evadebench.load(cut)
    except InputError as error:
        refusal = str(error)
    else:
        with recording:
            assert same_ticks(recording, ticks)
            assert recording.result.complete == (len(recording) == len(ticks))
            assert len(recording) >= len(ticks) * size / len(data) - 20
        return
    assert size < len(data) / 4
    assert "cut.mcap" in refusal


@given(st.integers(0, 10**6))
def test_a_changed_byte_never_gives_wrong_numbers(in_many_chunks, place):
    whole, ticks = in_many_chunks
    data = bytearray(whole.read_bytes())
    spoilt = whole.with_name("spoilt.mcap")
    data[place * 7919 % len(data)] ^= 0x55
    spoilt.write_bytes(data)
    try:
        with evadebench.load(spoilt) as recording:
            right = same_ticks(recording, ticks)
    except InputError as error:
        right = "spoilt.mcap" in str(error)
    assert right


def test_other_files_and_newer_formats_are_refused_by_name(recorded, tmp_path):
    with (tmp_path / "robot.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        writer.finish()
    rewritten(recorded[0], tmp_path / "newer.mcap", version="2")
    (tmp_path / "notes.mcap").write_text("some notes")
    for name, message in (
        ("robot", "is no evadebench recording"),
        ("newer", "format 2"),
        ("notes", "not an MCAP file"),
    ):
        with pytest.raises(InputError, match=f"{name}.mcap: .*{message}"):
            evadebench.load(tmp_path / f"{name}.mcap")


def test_a_full_disk_ends_the_run_and_leaves_what_was_written(tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4_000_000, 4_000_000))

    done = command(
        "run",
        "head-on",
        "--in-process",
        "--record",
        tmp_path / "run.mcap",
        status=3,
        preexec_fn=small_disk,
    )
    assert "run.mcap: cannot be written: File too large" in done.stderr
    assert "Incomplete" in command("replay", tmp_path / "run.mcap", "--verify").stdout


def test_a_slow_recorder_slows_the_run_and_loses_nothing(short, tmp_path, monkeypatch):
    write = recorder.Recorder._write
    monkeypatch.setattr(recorder, "BACKLOG", 2)
    monkeypatch.setattr(recorder, "CHUNK_TICKS", 5)
    monkeypatch.setattr(
        recorder.Recorder, "_write", lambda *given: time.sleep(0.1) or write(*given)
    )
    result = evadebench.run(short, settings=SMALL, record=tmp_path / "run.mcap", in_process=True)
    with evadebench.load(tmp_path / "run.mcap") as recording:
        assert recording.columns["tick"].tolist() == list(range(result.ticks + 1))
    assert result.loop_wall_s > 0.8


def nudge(topic, number, edit):
    return lambda own, tick, message: (own, tick) == (topic, number) and edit(message)


@pytest.mark.parametrize(
    ("topic", "edit", "module", "field"),
    [
        (
            topics.WORLD,
            lambda m: setattr(m.bodies[1].position, "x", np.nextafter(m.bodies[1].position.x, 1e9)),
            "decision",
            "bodies[1].position.x",
        ),
        (
            topics.IMAGE,
            lambda m: setattr(m, "data", m.data[:258] + bytes([m.data[258] ^ 1]) + m.data[259:]),
            "scene",
            "pixels[1, 2]",
        ),
        (topics.RECOGNITION, lambda m: setattr(m, "probability", 0.123), "detector", "probability"),
        (topics.ADVANCE, lambda m: setattr(m, "recognition", 0.123), "bench", "recognition"),
    ],
)
def test_verify_names_the_one_value_that_was_changed(
    recorded, tmp_path, topic, edit, module, field
):
    with evadebench.load(
        rewritten(recorded[0], tmp_path / "changed.mcap", nudge(topic, 30, edit))
    ) as recording:
        first = verify(recording, Models()).first
    assert (first["tick"], first["module"], first["field"]) == (30, module, field)
    assert first["recorded"] != first["now"]


def test_verify_passes_the_same_modules_and_fails_another_policy(recorded):
    assert (
        "answers of decision, scene, detector match"
        in command("replay", recorded[0], "--verify").stdout
    )
    message = command("replay", recorded[0], "--verify", "--policy", "none", status=1).stderr
    assert "in place of the recorded timer" in message
    assert "The first difference is at tick" in message


@pytest.mark.parametrize(("shift", "passes"), [(1e-3, True), (0.05, False)])
def test_across_platforms_verify_has_a_tolerance_and_says_so(recorded, tmp_path, shift, passes):
    def elsewhere(topic, tick, message):
        if topic == topics.HEADER:
            message.modules["detector"].ready.platform = "linux-aarch64"
        if topic in (topics.RECOGNITION, topics.ADVANCE) and tick == 2:
            name = "probability" if topic == topics.RECOGNITION else "recognition"
            setattr(message, name, getattr(message, name) - shift)
        if (topic, tick) == (topics.WORLD, 3):
            message.series[1] -= shift

    with evadebench.load(rewritten(recorded[0], tmp_path / "arm.mcap", elsewhere)) as recording:
        comparison = verify(recording, Models())
    assert (comparison.first is None) == passes
    assert "recorded on linux-aarch64" in comparison.notes[0]


def test_a_users_policy_must_be_given_again_and_a_spacecraft_run_verifies(tmp_path):
    policy = f"{ROOT}/examples/orbit_policy.py:Policy"
    path = tmp_path / "orbit.mcap"
    evadebench.run("orbit", policy=policy, record=path, in_process=True)
    assert "Give that file with --policy" in command("replay", path, "--verify", status=2).stderr
    assert as_json("replay", path, "--verify", "--policy", policy)["comparison"]["answers"] == 2001


def test_a_live_module_is_compared_in_open_loop(recorded, puppet, address, keys):
    def dimmer(tick, reply):
        if reply.envelope.HasField("recognition") and (tick >= 40 or tick == 1):
            reply.envelope.recognition.probability *= 0.5
        return [reply]

    puppet("detector", dimmer)
    done = command("replay", recorded[0], "--live", "detector", "--listen", address, "--keys", keys)
    assert "This is open loop" in done.stdout
    assert "at tick 1, in the detector's probability" in done.stdout
    assert as_json("replay", recorded[0], "--live", "scene")["comparison"]["differing"] == 0


def test_exports_open_in_other_tools_and_captions_stay_text(short, tmp_path):
    path = tmp_path / "run.mcap"
    marker = {"at": 1, "do": "marker", "caption": '=HYPERLINK("x") $a^b$ é'}
    result = evadebench.run(short, settings={"events": [marker]}, record=path, in_process=True)
    for suffix in ("csv", "png", "mp4"):
        command("export", path, tmp_path / f"out.{suffix}")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert (len(rows), rows[20]["events"]) == (result.ticks + 1, "'" + marker["caption"])
    assert Image.open(tmp_path / "out.png").size == (1200, 840)
    with av.open(tmp_path / "out.mp4") as video:
        stream = video.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt, stream.frames) == (
            "h264",
            "yuv420p",
            result.ticks + 40 + 60,  # It holds the end for 2 s, and the caption for 3.
        )
    assert "--force" in command("export", path, tmp_path / "out.csv", status=2).stderr
