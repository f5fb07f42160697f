"""Docks take turns only while redraws are late."""

from evadebench.console import turns

DUE = ["camera", "a", "b", "c"]


def drawn(monkeypatch, periods):
    now = [0.0]
    monkeypatch.setattr(turns.time, "perf_counter", lambda: now[0])
    docks = turns.Turns("abc")
    redraws = []
    for period in periods:
        now[0] += period
        docks.begin_redraw()
        redraws.append(docks.choose(DUE))
    return redraws


def test_on_a_slow_computer_each_has_its_turn_and_the_camera_never_waits(monkeypatch):
    assert drawn(monkeypatch, [0.1] * 4) == [["camera", title] for title in "abca"]


def test_all_are_drawn_again_once_redraws_are_on_time(monkeypatch):
    assert drawn(monkeypatch, [0.1, 0.025, 0.025, 0.025])[-2:] == [DUE, DUE]
