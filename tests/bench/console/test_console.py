"""The real window, clicked and typed into, against a real bench."""

import json
import os
import shlex
import shutil
import time
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image
from PySide6.QtCore import QPointF, Qt

import evadebench
from evadebench.console import layouts
from evadebench.console.models import OwnModels
from evadebench.console.repeating import run_again
from evadebench.console.sources import LiveSource, ReplaySource
from evadebench.links.local import Models
from evadebench.replay.replaying import verify
from evadebench_configs.support.outputs import claim
from evadebench_decision.engagement import OperatorCommand
from evadebench_decision.palette import GREEN
from evadebench_decision.scenarios import load_scenario
from evadebench_proto.client import Client
from evadebench_proto.journal_pb2 import ConsoleMessage, Order
from support import EVADEBENCH, command, write_lab

Key = Qt.Key
RELEASED = Path(__file__).parents[2] / "released/f6290eb"


def test_a_person_starts_pauses_steps_and_takes_over_and_the_run_verifies(person, short, tmp_path):
    user = person()
    user.fly("high-approach", seed="7")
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
    assert user.log()[0] == "operator: take control from the policy"
    assert user.log()[2] == "flare 1 burns"

    user.choose_file("Save recording…", tmp_path / "flown.mcap")
    user.choose_file("Save as scenario…", tmp_path / "flown.toml")
    with evadebench.load(tmp_path / "flown.mcap") as recording:
        assert (verify(recording, Models()).first, recording.result.digest) == (None, result.digest)
    assert evadebench.run(tmp_path / "flown.toml", in_process=True).digest == result.digest

    user.click("Run again")
    user.until(lambda: not user.window.source.result and user.tick > 0)
    user.click("Stop")
    user.until(lambda: "Incomplete" in user.window.banner.text())


def test_a_plug_in_is_steered_by_its_own_key_and_the_run_verifies(
    lander, person, recorded, tmp_path
):
    user = person(ReplaySource(recorded[0]))
    user.until(lambda: user.window.redraws)
    assert user.commands()["Release a flare right"] == "D"
    user.fly("lander", paused=True)
    user.until(lambda: user.window.source.paused)
    assert (user.window.panel.policy.currentText(), user.tick) == ("autopilot", 0)
    assert user.window.overlay is None  # It was of another engagement.
    assert user.commands() == {"Push left": "A", "Push right": "D"}
    assert not user.window.observer.isVisible()
    user.press(Key.Key_D)
    user.window.source.order(Order(pace=0))
    user.press(Key.Key_Space)
    user.until(lambda: user.window.banner.text().startswith("Landed"))
    assert GREEN in user.window.banner.styleSheet()
    assert user.log() == ["operator: push: 2", user.window.source.result.verdict]

    digest = user.window.source.result.digest
    assert digest != evadebench.run("lander", in_process=True).digest
    user.choose_file("Save recording…", tmp_path / "flown.mcap")
    user.choose_file("Save as scenario…", tmp_path / "flown.toml")
    with evadebench.load(tmp_path / "flown.mcap") as recording:
        assert verify(recording, Models()).first is None
    assert evadebench.run(tmp_path / "flown.toml", in_process=True).digest == digest


def test_one_body_with_no_layout_is_shown_and_a_command_takes_no_key_of_ours(
    lander, person, monkeypatch, tmp_path
):
    report = lander.simulation.report

    def report_one_body(simulation, world, index=0):
        report(simulation, world, index)
        del world.bodies[1:]
        del world.series[:]
        world.bodies[0].chased = True

    monkeypatch.setattr(lander.simulation, "report", report_one_body)
    monkeypatch.setitem(vars(lander), "layout", type(lander.layout)())
    monkeypatch.setitem(vars(lander), "commands", [OperatorCommand("Pause", "Space", dict)])
    evadebench.run("lander", in_process=True, record=tmp_path / "alone.mcap")
    user = person(ReplaySource(tmp_path / "alone.mcap"))
    user.until(lambda: user.window.source.result)
    assert user.commands() == {"Pause": ""}
    user.press(Key.Key_Space)
    assert user.window.source.paused
    user.press(Key.Key_End)
    assert user.window.banner.text().startswith("Landed")
    user.look_at(layouts.MODULES)
    assert user.window.modules.table.item(0, 2).text().endswith(" of 100")


def test_an_earlier_releases_policy_is_flown_again_and_saved_by_its_hash(person, tmp_path):
    user = person(ReplaySource(RELEASED / "orbit.mcap"))
    user.until(lambda: user.window.source.result)
    released = user.window.source.result
    policy = f"learned@{released.modules['decision']['sha256'][:12]}"
    user.choose_file("Save as scenario…", tmp_path / "old.toml")
    assert user.warning().endswith(f"--policy {policy}")
    assert load_scenario(tmp_path / "old.toml").description == f"Fly this with --policy {policy}"
    user.click("Run again")
    user.until(lambda: user.tick >= 0)
    again = user.finish()
    assert again.policy == policy
    assert again.miss_distance_m == pytest.approx(released.miss_distance_m, rel=1e-3)
    assert run_again(user.window.source.trace, OwnModels()).policy == policy


def test_todays_policy_is_flown_again_by_its_name_and_a_users_is_asked_for(
    person, recorded, tmp_path
):
    with closing(ReplaySource(recorded[0])) as source:
        assert run_again(source.trace, OwnModels()).policy == recorded[1].policy

    def learned(observation):
        return [0, 0]

    path = tmp_path / "own.mcap"
    evadebench.run("orbit", policy=learned, record=path)
    user = person(ReplaySource(path))
    user.click("Run again")
    assert "learned (own) that is not shipped" in user.warning()
    assert user.window.source.recording == path
    user.choose_file("Save as scenario…", tmp_path / "own.toml")
    assert "--policy set to your own learned (own)" in user.warning()


@pytest.mark.parametrize(
    "entry", ["Save recording…", "Save as scenario…", "Save picture…", "Save video…"]
)
def test_saving_spares_the_recordings_on_show_and_anothers_file(person, recorded, tmp_path, entry):
    shown = Path(shutil.copy(recorded[0], tmp_path / "shown.mp4"))
    overlay = Path(shutil.copy(recorded[0], tmp_path / "overlay.mp4"))
    link = tmp_path / "link.mp4"
    link.symlink_to(shown)
    user = person(ReplaySource(shown))
    user.until(lambda: user.window.redraws)
    user.choose_file("Overlay another recording…", overlay)
    for path in (shown, link, overlay):
        user.choose_file(entry, path)
        assert "is an input" in user.warning()
        assert path.read_bytes() == recorded[0].read_bytes()
    with claim(tmp_path / "busy.mp4", force=False) as busy:
        user.choose_file(entry, busy)
    assert "another evadebench is writing it" in user.warning()
    assert not busy.exists()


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
    crowd[0].client.send(ConsoleMessage(watch={"orders": [Order(stop=True)]}).SerializeToString())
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
    user.until(lambda: user.tick > 0)
    user.look_at(layouts.MODULES)
    user.until(
        lambda: (
            "scene module" in user.window.banner.text()
            and user.window.modules.table.item(1, 1).text() == "lost"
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
    user.choose_file("Overlay another recording…", recorded[0])
    assert window.overlay.trace.header.setup.seed == 0
    user.choose_file("Save picture…", tmp_path / "window.png")
    assert Image.open(tmp_path / "window.png").size == window.size().toTuple()
    assert window.screen().availableGeometry().contains(window.frameGeometry())
    user.choose_file("Save video…", tmp_path / "run.mp4")
    user.until((tmp_path / "run.mp4").exists)


def test_the_docks_remember_their_layout(person, recorded):
    first = person(ReplaySource(recorded[0]))
    first.until(lambda: first.window.redraws)
    first.window.docking.docks[layouts.EVENTS].hide()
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


def test_a_console_with_a_lab_flies_its_runs_there(person, address, tmp_path):
    marker = tmp_path / "started"
    lab = {
        "via": ["sh", "-c", f'touch {marker}; exec "$@"', "-"],
        "command": shlex.join(EVADEBENCH),
    }
    user = person()
    user.window.panel.lab.setText(str(write_lab(tmp_path, address, decision=lab)))
    user.fly("orbit")
    assert marker.exists()
