"""The shared memory and the shortcut of the modules that a bench starts on its own machine."""

import os
import signal
from pathlib import Path

import numpy as np
import psutil
import pytest
import zmq

import evadebench
from evadebench_proto import shortcut, wire
from evadebench_proto.bench_pb2 import Envelope, Frame
from evadebench_proto.module import Packet
from evadebench_proto.shared_pixels import NO_SLOT, SLOTS, SharedPixels
from support import all_gone, wait_until


@pytest.fixture
def shared():
    memory = SharedPixels.create()
    yield memory
    memory.close()


def frame_in(slot, width=3, height=2):
    return [wire.naming_slot(Envelope(frame=Frame(width=width, height=height)), slot)]


def test_a_slot_is_not_given_again_while_any_part_of_its_frame_is_held(shared):
    held = [shared.pixels(shared.free_slot(), 2, 3) for _ in SLOTS]
    assert shared.free_slot() == NO_SLOT
    row = held[4][1]
    del held[4]
    assert shared.free_slot() == NO_SLOT
    del row
    assert shared.free_slot() == SLOTS[4]


def test_what_one_view_writes_another_reads_and_no_other_slot_changes(shared):
    other = SharedPixels(os.dup(shared.descriptor))
    other.pixels(2, 2, 3)[:] = [[1, 2, 3], [4, 5, 6]]
    other.close()
    assert wire.decode(frame_in(2), shared).pixels.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert not wire.decode(frame_in(3), shared).pixels.any()


@pytest.mark.parametrize("frames", [frame_in(9), frame_in(1, 0, 5), frame_in(1, 10**5, 10**5)])
def test_a_frame_outside_the_memory_is_refused(shared, frames):
    with pytest.raises(wire.BadMessage, match="holds no frame"):
        wire.decode(frames, shared)


def test_a_module_elsewhere_cannot_name_a_slot():
    with pytest.raises(wire.BadMessage, match="1 parts, not 2"):
        wire.decode(frame_in(1))


def test_a_shortcut_takes_small_messages_in_order_and_never_waits():
    ours, theirs = shortcut.new_shortcut()
    with ours, theirs, zmq.Context() as context, context.socket(zmq.DEALER) as beside:
        assert not shortcut.takes(ours, bytes(shortcut.LARGEST + 1))
        assert not shortcut.takes(ours, Packet.of_frame(0, np.zeros((2, 2), np.uint8)))
        sent = 0
        while shortcut.takes(ours, b"%d" % sent):
            sent += 1
        inbox = shortcut.Inbox(beside)
        inbox.add(theirs, b"who")
        assert sent > 16
        assert [inbox.receive(0) for _ in range(sent)] == [[b"who", b"%d" % k] for k in range(sent)]
        assert inbox.receive(0) is None


def test_frames_that_a_watcher_keeps_stay_as_they_were(short, tmp_path):
    evadebench.run(short, record=tmp_path / "apart.mcap")
    evadebench.run(short, record=tmp_path / "together.mcap", in_process=True)
    with (
        evadebench.load(tmp_path / "apart.mcap") as apart,
        evadebench.load(tmp_path / "together.mcap") as together,
    ):
        assert len(apart) > 2 * len(SLOTS)
        for tick in range(len(apart) - 1):
            assert np.array_equal(apart.frame(tick), together.frame(tick))


def test_a_killed_bench_leaves_no_process_and_no_memory(spawn):
    def holders():
        found = []
        for process in psutil.Process(bench.pid).children():
            if "evadebench-pixels" in Path(f"/proc/{process.pid}/maps").read_text():
                found.append(process)
        return found

    named_before = set(Path("/dev/shm").glob("*evadebench*"))
    bench = spawn("run", "head-on", "--pace", "0.1")
    wait_until(lambda: len(holders()) >= 2)
    modules = psutil.Process(bench.pid).children()
    bench.send_signal(signal.SIGKILL)
    bench.wait()
    assert all_gone(modules, 20)
    assert set(Path("/dev/shm").glob("*evadebench*")) == named_before
