"""One bench, an operator and watchers."""

import time

import pytest
from PySide6.QtCore import Qt

import evadebench
from evadebench.console.sources import LiveSource
from evadebench.console.sources.own_bench import OwnBench
from evadebench_proto.client import Client

Key = Qt.Key


@pytest.fixture(scope="module")
def lesson(short, tmp_path_factory):
    path = tmp_path_factory.mktemp("lesson") / "lesson.mcap"
    events = [{"at": 0.5, "do": "marker", "caption": "Look here"}]
    return path, evadebench.run(short, settings={"events": events}, record=path, in_process=True)


def test_a_replay_pauses_at_a_caption_and_its_operator_seeks_for_everyone(
    person, spawn, lesson, address, keys
):
    path, result = lesson
    replay = spawn("replay", path, "--listen", address, "--keys", keys)
    teacher = person(LiveSource(Client("operator", address, keys)))
    teacher.until(lambda: teacher.window.source.paused)
    pupil = person(LiveSource(Client("watcher", address, keys)))
    pupil.until(lambda: "Look here" in pupil.window.banner.text())
    assert (teacher.tick, pupil.tick) == (10, 10)

    with evadebench.load(path) as recording:
        for seconds, tick in ((2.0, 40), (0.2, 4)):
            teacher.click_at_time(seconds)
            pupil.until(lambda tick=tick: pupil.tick == tick)
            pupil.qtbot.wait(100)
            assert (pupil.window.missile.image.image == recording.frame(tick)).all()
    pupil.click_at_time(1.0)  # A watcher looks about alone.
    pupil.qtbot.wait(200)
    assert (teacher.tick, pupil.tick) == (4, 20)
    pupil.press(Key.Key_End)
    assert pupil.tick == 4

    pupil.answer_next("Stay")
    pupil.click("Run again")
    assert f"This leaves the bench at {address}" in pupil.question
    assert not isinstance(pupil.window.source, OwnBench)
    pupil.answer_next("Leave")
    pupil.click("Run again")
    assert isinstance(pupil.window.source, OwnBench)
    pupil.click("Rejoin the bench")

    teacher.press(Key.Key_End)
    pupil.until(lambda: pupil.window.banner.text() == result.verdict)
    teacher.press(Key.Key_Home)  # The replay stays while its operator does.
    pupil.until(lambda: pupil.tick == 0)
    teacher.click("Stop")
    assert result.digest in replay.communicate(timeout=60)[0]
    pupil.until(lambda: pupil.window.banner.text() == result.verdict)


def test_a_watcher_that_was_busy_until_the_bench_had_gone_has_the_outcome(spawn, address, keys):
    words = ("--listen", address, "--keys", keys, "--wait-for-console", "--pace", 20)
    bench = spawn("run", "orbit", "--policy", "sogl", *words)
    watcher = LiveSource(Client("watcher", address, keys))
    while not watcher.trace:
        watcher.poll()
        time.sleep(0.01)
    printed = bench.communicate(timeout=60)[0]
    time.sleep(0.3)
    watcher.poll()
    assert watcher.result.digest in printed
    assert (watcher.tick.world.tick, watcher.trouble) == (2000, "")
    watcher.close()
