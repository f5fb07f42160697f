"""The real window, clicked and typed into, against a real bench."""

import json
import os
import time

import pytest
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QToolBar

import evadebench
from evadebench.console.application import open_window
from evadebench.console.files import Files
from evadebench.console.sources import LiveSource, ReplaySource
from evadebench.links.local import Models
from evadebench.replay.replaying import verify
from evadebench_proto.client import Client
from evadebench_proto.journal_pb2 import ConsoleMessage, Order
from support import command

Key = Qt.Key


class Person:
    def __init__(self, qtbot, monkeypatch, source=None):
        self.qtbot, self.monkeypatch = qtbot, monkeypatch
        self.window, self.controls = open_window(source)
        qtbot.addWidget(self.window)
        self.window.activateWindow()
        qtbot.waitUntil(self.window.isActiveWindow)

    @property
    def tick(self):
        source = self.window.source
        return source.tick.world.tick if source and source.tick else -1

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=90_000)

    def click(self, name):
        self.until(self.controls.actions[name].isEnabled)
        self.qtbot.mouseClick(
            self.window.findChild(QToolBar).widgetForAction(self.controls.actions[name]),
            Qt.MouseButton.LeftButton,
        )

    def press(self, key):
        self.qtbot.wait(80)
        self.qtbot.keyClick(self.window, key)
        self.qtbot.wait(80)

    def choose_file(self, name, path):
        self.monkeypatch.setattr(Files, "_ask_for", lambda *_, **__: path)
        self.until(self.controls.actions[name].isEnabled)
        self.controls.actions[name].trigger()


@pytest.fixture
def person(qtbot, monkeypatch):
    return lambda source=None: Person(qtbot, monkeypatch, source)


def test_a_person_starts_pauses_steps_and_takes_over_and_the_run_verifies(person, short, tmp_path):
    user = person()
    user.click("New…")
    dialog = user.controls.dialog
    dialog.scenario.setCurrentText("high-approach")
    dialog.seed.setText("x")
    dialog.start.click()
    assert '"seed" is "x"' in dialog.note.text()
    dialog.seed.setText("7")
    dialog.start.click()
    user.window.activateWindow()
    user.click("Pause")
    user.until(lambda: user.window.source.paused)
    user.qtbot.wait(400)
    held = user.tick
    user.click("Step")
    user.until(lambda: user.tick == held + 1)
    user.click("Take over")
    user.press(Key.Key_S)
    user.qtbot.wait(300)
    assert user.tick == held + 1
    for pace in (2, 5, 10):
        user.click("Faster")
        user.until(lambda pace=pace: user.window.source.pace == pace)
    user.press(Key.Key_Space)
    user.until(lambda: "1 flare used" in user.window.banner.text())
    result = user.window.source.result
    assert (result.seed, result.outcome) == (7, "hit")

    user.choose_file("Save recording…", tmp_path / "flown.mcap")
    user.choose_file("Save as scenario…", tmp_path / "flown.toml")
    with evadebench.load(tmp_path / "flown.mcap") as recording:
        assert (verify(recording, Models()).first, recording.result.digest) == (None, result.digest)
    assert evadebench.run(tmp_path / "flown.toml", in_process=True).digest == result.digest

    user.click("Run again")
    user.until(lambda: not user.window.source.result and user.tick > 0)
    user.click("Stop")
    user.until(lambda: "Incomplete" in user.window.banner.text())


def test_a_late_watcher_gets_the_history_and_cannot_control(
    person, spawn, short, address, keys, digest
):
    bench = spawn(
        "run",
        short,
        "--listen",
        address,
        "--keys",
        keys,
        "--pace",
        0.5,
        "--json",
        "--wait-for-console",
    )
    crowd = [LiveSource(Client("watcher", address, keys)) for _ in range(30)]
    while not all(one.tick and one.tick.world.tick > 10 for one in crowd):
        for one in crowd:
            one.poll()
        time.sleep(0.02)
    crowd[0]._client.send(ConsoleMessage(watch={"orders": [Order(stop=True)]}).SerializeToString())
    for one in crowd[15:]:  # These leave, and the rest freeze.
        one.close()
    user = person(LiveSource(Client("watcher", address, keys)))
    user.until(lambda: user.tick > 0)
    assert not user.controls.actions["Pause"].isEnabled()
    user.until(lambda: user.window.source.result)
    assert user.window.source.trace.series()[:, 0].tolist() == pytest.approx(
        [k / 20 for k in range(user.tick + 1)]
    )
    assert json.loads(bench.communicate(timeout=60)[0])["digest"] == digest
    for one in crowd[:15]:
        one.close()


def test_a_run_goes_on_when_the_operator_who_paused_it_leaves(
    person, spawn, short, address, keys, digest
):
    bench = spawn(
        "run", short, "--listen", address, "--keys", keys, "--pace", 0.5, "--wait-for-console"
    )
    user = person(LiveSource(Client("operator", address, keys)))
    user.click("Pause")
    user.until(lambda: user.window.source.paused)
    user.window.close()
    assert digest in bench.communicate(timeout=60)[0]


def test_a_lost_module_and_a_lost_bench_are_shown_and_a_new_bench_is_found(
    person, spawn, puppet, short, address, keys
):
    words = ("--listen", address, "--keys", keys, "--wait-for-console")
    bench = spawn("run", short, *words, "--remote", "scene")
    puppet("scene", lambda tick, reply: None if tick == 20 else [reply])
    user = person(LiveSource(Client("operator", address, keys)))
    user.until(
        lambda: (
            "scene module" in user.window.banner.text()
            and user.window.modules.item(1, 1).text() == "lost"
        )
    )
    bench.kill()
    user.until(lambda: "is lost" in user.window.banner.text())
    spawn("run", "orbit", *words, "--policy", "sogl")
    user.until(lambda: "Escaped" in user.window.banner.text())
    assert not user.window.missile.isVisible()
    assert (user.tick, user.window.redraws < 500) == (
        2000,
        True,
    )  # Thousands of ticks a second, few redraws.


def test_a_replay_pauses_at_markers_seeks_and_takes_an_overlay(person, short, recorded, tmp_path):
    marker = {"at": 0.2, "do": "marker", "caption": "<b>look</b>"}
    evadebench.run(
        short,
        seed=1,
        settings={"events": [marker]},
        record=tmp_path / "marked.mcap",
        in_process=True,
    )
    user = person(ReplaySource(tmp_path / "marked.mcap"))
    window = user.window
    user.until(lambda: window.source.paused and window.source.result)
    assert (user.tick, "<b>look</b>" in window.banner.text()) == (4, True)
    for key, tick in (
        (Key.Key_Right, 5),
        (Key.Key_Left, 4),
        (Key.Key_Left, 3),
        (Key.Key_PageDown, 4),
        (Key.Key_PageUp, 0),
    ):
        user.press(key)
        assert user.tick == tick
    window.slider.setValue(30)
    with evadebench.load(tmp_path / "marked.mcap") as recording:
        assert (window.missile.image.image == recording.frame(30)).all()
        window.missile.point_at(window.missile.image.mapToScene(QPointF(10.5, 200.5)))
        assert (
            f"(10, 200)  grey {recording.frame(30)[200, 10]}, about"
            in window.missile.readout.text()
        )
    user.press(Key.Key_C)
    assert window.missile.image.lut[0].tolist()[:3] == [255, 255, 255]
    user.choose_file("Lay another over it…", recorded[0])
    assert window.overlay.trace.header.setup.seed == 0
    user.choose_file("Save picture…", tmp_path / "window.png")
    assert all(
        side <= most
        for side, most in zip(Image.open(tmp_path / "window.png").size, (1366, 730), strict=True)
    )
    user.choose_file("Save video…", tmp_path / "run.mp4")
    user.until((tmp_path / "run.mp4").exists)


def test_the_docks_remember_their_layout(person, recorded):
    first = person(ReplaySource(recorded[0]))
    first.until(lambda: first.window.redraws)
    first.window.docks[-1].hide()
    first.window.close()
    second = person(ReplaySource(recorded[0]))
    second.until(lambda: second.window.redraws)
    assert not second.window.events.isVisible()
    second.controls.actions["Reset layout"].trigger()
    assert second.window.events.isVisible()


def test_a_replay_can_be_watched_from_elsewhere_and_a_screenshot_ends_it(
    spawn, recorded, address, keys, tmp_path
):
    replay = spawn("replay", recorded[0], "--listen", address, "--keys", keys, "--pace", 5)
    command("console", "--connect", address, "--keys", keys, "--screenshot", tmp_path / "end.png")
    assert len(Image.open(tmp_path / "end.png").getcolors(1 << 24)) > 200
    assert replay.wait(30) == 0


def test_run_starts_a_console_which_changes_nothing(short, digest):
    assert digest in command("run", short, "--console", "--pace", 5).stdout


def test_no_display_is_one_line(short):
    bare = {
        key: value
        for key, value in os.environ.items()
        if "DISPLAY" not in key and key != "QT_QPA_PLATFORM"
    }
    for words in (("console",), ("run", short, "--console")):
        assert (
            command(*words, env=bare, status=2).stderr
            == "There is no display to open the console on. Try --picture, or export.\n"
        )
