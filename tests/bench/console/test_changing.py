"""Changing a scenario in the panel, looking back in a run, and flying on differently."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

import evadebench
from evadebench.console import layouts, schema
from evadebench.console.sources import ReplaySource
from evadebench.links.local import Models
from evadebench.replay.replaying import verify
from evadebench_decision.scenarios import SCENARIOS, load_scenario

Key = Qt.Key


def test_the_panel_explains_checks_flies_and_saves_and_keeps_the_last_run(person, tmp_path):
    user = person()
    window = user.window
    panel = window.panel
    user.type_in("aircraft.speed", "5")
    assert panel.note.text() == '"aircraft.speed" is 5, but must be from 10 to 2000 m/s.'
    assert not panel.fly.isEnabled()
    panel.scenario.setCurrentText("tail-chase")
    panel.keys.editors["noise.los"].setFocus()
    assert panel.note.text().endswith("[rad]. From 0 to 0.5 rad (3 mrad is 0.003).")

    user.fly("head-on", "timer", paused=True, seeker="fitted")
    user.until(lambda: window.source.paused)
    assert user.tick == 0
    first = user.finish()
    user.type_in("aircraft.speed", "250")
    user.type_in("expect", "{ flares_used = { max = 1 } }")
    user.fly("head-on")
    second = user.finish()
    settings = {"seeker": "fitted", "aircraft.speed": 250}
    unwatched = evadebench.run("head-on", policy="timer", settings=settings, in_process=True)
    assert first.digest != second.digest == unwatched.digest
    assert window.overlay.result == first
    assert "head-on, policy timer, seed 0," in window.legend.text()
    assert "aircraft.speed = 210.0" in window.legend.text()
    own, overlaid = window.series.plots.panels[0].curves
    assert own.opts["pen"].color() != overlaid.opts["pen"].color()
    user.look_at(layouts.SERIES)
    assert (len(own.yData), len(overlaid.yData)) == (second.ticks + 1, first.ticks + 1)
    assert "Missed expectation: flares_used is 2: 1 over" in window.banner.text()

    user.monkeypatch.setattr(user.controls._files, "_ask_for", lambda *_, **__: tmp_path / "a.toml")
    panel.save.click()
    assert evadebench.run(tmp_path / "a.toml", in_process=True).digest == second.digest

    (tmp_path / "broken.py").write_text("def policy(:")
    panel.policy.setCurrentText(f"{tmp_path}/broken.py:policy")
    panel.fly.click()
    user.until(lambda: window.source.result == second)  # The last run is back.
    assert "broken.py" in user.warning()


def test_runs_of_both_engagements_in_turn_keep_their_docks_and_leave_no_plots(
    person, recorded, tmp_path
):
    settings = {"step": 0.1, "decision_period": 0.1}
    evadebench.run("orbit", settings=settings, in_process=True, record=tmp_path / "orbit.mcap")
    user = person()
    counts = []
    for path in (recorded[0], tmp_path / "orbit.mcap") * 3:
        user.choose_file("Open recording…", path)
        user.until(lambda: user.window.source.result)
        user.qtbot.wait(60)
        assert user.window.missile.isVisible() == (path == recorded[0])
        counts.append(len(QApplication.allWidgets()))
    assert counts[5] <= counts[3]


def test_every_key_of_every_shipped_scenario_reads_back_from_its_text(lander):
    for name in SCENARIOS.shipped:
        scenario = load_scenario(name)
        keys = schema.keys_in(scenario)
        assert all(key.help for key in keys), name
        typed = {key.dotted: key.value_of(key.text) for key in keys}
        assert schema.changed(scenario, typed) == scenario


def test_a_live_run_is_looked_back_in_and_taken_over_from_its_past(person, short, digest, tmp_path):
    user = person()
    window = user.window
    user.fly(short, paused=True)
    live = window.source
    live.seek(0)
    user.press(Key.Key_Space)
    user.until(lambda: user.tick >= 20)
    user.click_at_time(0.5)
    user.qtbot.wait(400)
    head = live.last_tick
    assert (user.tick, "Looking back" in window.banner.text()) == (10, True)
    assert not any(command.isEnabled() for command in user.controls.commands)
    frame = live.picture.seen
    user.qtbot.wait(300)
    assert live.last_tick == head  # The bench waits.
    assert user.finish().digest == digest  # It plays up to the present, and then flies on.

    user.until(lambda: live.past is not live._heard_past)
    with evadebench.load(live.recording) as recording:
        assert (recording.frame(frame.envelope.frame.tick) == frame.pixels).all()
        user.click_at_time(2.0)
        assert (window.missile.image.image == recording.frame(40)).all()
    assert window.slider.marks[0].text == "flare 1 burns"

    user.click_at_time(0.1)
    assert user.controls.actions["Take over"].text() == "Take over from here"
    user.press(Key.Key_T)
    user.until(lambda: window.source is not live and window.source.paused and user.tick == 2)
    assert user.controls.actions["Take over"].text() == "Hand back"
    user.press(Key.Key_A)
    branch = user.finish()
    assert branch.flares_used == 1
    assert not any("-0" in line.split() or "-0," in line for line in user.log())
    assert window.overlay is live

    user.click_at_time(1.0)  # The operator's own past is flown again too.
    user.press(Key.Key_T)
    user.until(lambda: not window.source.result and window.source.paused and user.tick == 20)
    assert user.finish().digest == branch.digest
    user.choose_file("Save recording…", tmp_path / "branch.mcap")
    with evadebench.load(tmp_path / "branch.mcap") as recording:
        assert verify(recording, Models()).first is None


def test_the_spacecraft_is_steered_by_keys_and_the_pass_is_logged(person):
    user = person()
    user.fly("orbit", "sogl", paused=True)
    user.until(lambda: user.window.source.paused)
    user.press(Key.Key_W)
    user.press(Key.Key_K)
    result = user.finish()
    assert user.log()[:4] == [
        "operator: take control from the policy",
        "operator: steer target: 1",
        "operator: steer defender: -1",
        f"the defender passes the interceptor, {result.defender_miss_m:.2f} m from it",
    ]
    assert user.window.events.moments[3].time == pytest.approx((100_000 - 10_000) / 5000)
    _, target, defender, *_ = user.window.source.tick.world.series
    assert (target, defender) == pytest.approx((2 * 9.80665, -6 * 9.80665))


@pytest.mark.parametrize(
    ("scenario", "row", "settings"),
    [
        ("head-on", 0, {"seeker": "fitted", "noise.range": 30}),
        ("orbit", 9, {"noise.velocity": 30}),
    ],
)
def test_what_the_policy_saw_is_shown_against_the_truth(person, tmp_path, scenario, row, settings):
    late = {"decision_latency": 0.2, "observation_delay": 0.1}
    runs = {}
    for name, changes in {"true": dict.fromkeys(list(settings)[-1:], 0), "seen": late}.items():
        record = tmp_path / f"{name}.mcap"
        options = {"policy": "none", "in_process": True, "record": record}
        result = evadebench.run(scenario, settings=settings | changes, **options)
        with evadebench.load(record) as recording:
            runs[name] = {tick.world.tick: tick.world.step for tick in recording.ticks(False)}
    user = person(ReplaySource(record))
    user.until(lambda: user.window.source.result)
    user.window.slider.setValue(120)
    user.look_at(layouts.POLICY)
    view = user.window.policy
    view.table.selectRow(row)
    user.qtbot.wait(150)
    shown = [float(view.table.item(row, column).text()) for column in (0, 1)]
    expected = [runs[name][120].observation[row] for name in ("seen", "true")]
    assert shown == pytest.approx(expected, rel=1e-5)
    assert shown[0] != shown[1]
    assert np.std(view.plots.panels[1].curves[0].yData) > 20

    user.press(Key.Key_End)
    user.look_at(layouts.MODULES)
    modules = user.window.modules
    assert result.missed_decisions > 0
    assert modules.missed.text().startswith(f"Missed decisions: {result.missed_decisions},")
    assert modules.table.verticalHeaderItem(1).text() == "link"
    header = modules.table.horizontalHeader()
    assert all(header.sectionSize(k) >= header.sectionSizeHint(k) for k in range(4))


def test_tracks_say_when_they_are_stretched_and_all_works_without_opengl(person, recorded):
    user = person(ReplaySource(recorded[0]))
    window = user.window
    user.until(lambda: window.source.result)
    side = window.tracks.plots[1]
    user.until(lambda: "up stretched" in side.heading.toPlainText())
    user.press(Key.Key_E)
    across, up = side.vb.viewPixelSize()
    assert (up, side.heading.toPlainText()) == (pytest.approx(across, rel=0.01), "From the side")

    user.monkeypatch.setattr("PySide6.QtGui.QOpenGLContext.create", lambda _: False)
    user.look_at(layouts.SPACE)
    assert "needs OpenGL" in window.space.note.text()
    plain = window.banner.fontInfo().pointSize()
    user.press(Key.Key_F5)
    user.press(Key.Key_End)
    assert window.banner.fontInfo().pointSize() > 1.3 * plain
    assert window.banner.text() == recorded[1].verdict
    assert window.screen().availableGeometry().contains(window.frameGeometry())
    enabled = {name for name, action in user.controls.actions.items() if action.isEnabled()}
    assert not enabled & {"Step", "Stop", "Take over", "Next event", "Remove the overlay"}
