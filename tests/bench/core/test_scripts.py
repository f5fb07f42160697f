from xml.etree import ElementTree

import numpy as np
import pytest

import evadebench
from evadebench.core.flight import Flight
from evadebench.links.local import LocalLink
from evadebench_decision.scenarios import SCENARIOS, load_scenario
from support import SHORT_TOML, command

SCRIPTED = [name for name in SCENARIOS.shipped if load_scenario(name).expect]


@pytest.fixture
def flown(short, tmp_path):
    def fly(*events, **settings):
        evadebench.run(
            short,
            settings={"events": list(events), **settings},
            record=tmp_path / "run.mcap",
            in_process=True,
            force=True,
        )
        return evadebench.load(tmp_path / "run.mcap")

    return fly


def test_events_fire_once_at_their_time_or_range_and_in_order(flown):
    marks = (
        {"at": 1.01},
        {"range_below": 1000},
        {"at": 1.05},
        {"at": 2, "range_below": 1900},
        {"at": 20},
    )
    with flown(
        *({"do": "marker", "caption": str(k), **when} for k, when in enumerate(marks))
    ) as recording:
        crossing = recording.columns["time_s"][np.argmax(recording.columns["range_m"] < 1000)]
        assert recording.events == [(1.05, "0"), (1.05, "2"), (crossing, "1"), (2.0, "3")]


def test_the_script_releases_and_turns_while_the_policy_is_locked_out(flown):
    release = {"at": 0.5, "do": "release", "velocity": [0, 20, 0]}
    turn = {"at": 1, "do": "turn", "turn_rate": 0}
    with flown({"at": 0, "do": "control", "to": "script"}, release, turn) as recording:
        assert recording.result.flares_used == 1
        assert recording.tracks["flare 0"][0, [0, 2]] == pytest.approx(
            (0.55, 1 - 9.80665 * 0.05**2 / 2)
        )
        assert (
            recording.tick(21).world.bodies[0].velocity
            == recording.tick(40).world.bodies[0].velocity
        )
    with flown(
        {"at": 0, "do": "control", "to": "script"}, {"at": 1.5, "do": "control", "to": "policy"}
    ) as recording:
        assert recording.tracks["flare 0"][0, 0] > 1.5


@pytest.mark.parametrize("link", ["scene", "detector", "decision"])
def test_a_delay_hands_the_seeker_the_answer_of_four_ticks_before(flown, recorded, link):
    settings = {"policy": "none"}
    with flown(**settings) as plain:
        wanted = [plain.tick(number).advance.recognition for number in range(30)]
    with flown(
        {"at": 0.5, "do": "delay", "link": link, "by": 0.2, "duration": 0.5}, **settings
    ) as recording:
        given = [recording.tick(number).advance.recognition for number in range(30)]
        assert given == wanted[:10] + [wanted[9]] * 4 + wanted[10:16] + wanted[20:]
        assert np.flatnonzero(recording.columns["stale"]).tolist() == list(range(10, 20))


def test_time_goes_on_through_dropped_frames_by_a_seeded_rule(flown):
    drop = {"at": 0, "do": "drop", "link": "detector", "probability": 0.5}
    patterns = []
    for seed in (1, 1, 2):
        with flown(drop, seed=seed) as recording:
            assert recording.result.complete
            patterns.append(recording.columns["stale"][:50].tolist())
            assert patterns[-1] == np.isnan(recording.columns["detector_probability"][:50]).tolist()
    assert patterns[0] == patterns[1] != patterns[2]
    assert 12 < sum(patterns[0]) < 38


@pytest.mark.parametrize(("link", "stream"), [("decision", 100), ("scene", 101), ("detector", 102)])
def test_each_links_losses_come_from_the_stream_that_recordings_depend_on(flown, link, stream):
    drop = {"at": 0, "do": "drop", "link": link, "probability": 0.5}
    wanted = [np.random.default_rng((3, stream, tick)).random() < 0.5 for tick in range(30)]
    with flown(drop, seed=3, sensor={"width": 32, "height": 32}) as recording:
        assert recording.columns["stale"][:30].tolist() == wanted


def test_blank_freeze_and_noise_change_what_the_detector_sees_for_their_duration(flown):
    events = (
        {"at": 0.05, "do": "blank"},
        {"at": 0.15, "do": "freeze"},
        {"at": 0.25, "do": "noise", "level": 6},
    )
    with flown(*(event | {"duration": 0.05} for event in events), policy="none") as recording:
        made = [recording.tick(number).frame.pixels for number in range(7)]
        assert not recording.frame(1).any()
        assert (recording.frame(3) == made[2]).all()
        assert (recording.frame(5) - made[5].astype(float)).std() == pytest.approx(6, rel=0.05)
        assert all((recording.frame(number) == made[number]).all() for number in (0, 2, 4, 6))


def test_test_says_by_how_much_each_scenario_misses(tmp_path):
    files = {
        "good": "expect.flares_used = 3",
        "bad <&>": "expect.flares_used = { max = 1 }",
        "broken": "x = 1",
        "plain": "",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.toml").write_text(SHORT_TOML + text)
    miss = "flares_used is 3: 2 over the expected 1."
    assert miss in command("run", tmp_path / "bad <&>.toml", "--in-process", status=1).stderr
    assert (
        "1 passed, 1 failed"
        in command("test", tmp_path, "--junit", tmp_path / "junit.xml", status=2).stdout
    )
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == [
        "4",
        "1",
        "1",
        "1",
    ]
    assert suite.find("testcase/failure").get("message") == miss


class OtherProcessor(LocalLink):
    """Shifts every probability by far more than another processor's rounding would."""

    def __init__(self, shift):
        super().__init__()
        self.shift = shift

    def request(self, role, packet, deadline=None):
        reply = super().request(role, packet)
        if reply.envelope.HasField("recognition"):
            reply.envelope.recognition.probability = max(
                reply.envelope.recognition.probability + self.shift, 0
            )
        return reply


# The flares of `table5-i` burn out minutes before the missile comes, so no score can save it.
@pytest.mark.parametrize("name", [name for name in SCRIPTED if name != "table5-i"])
def test_each_scripted_scenario_meets_its_expectations_with_room_to_spare(name):
    scenario = load_scenario(name)
    for shift in (0.02, -0.02):  # The tests of the release fly each without a shift.
        assert Flight(OtherProcessor(shift), name, scenario).fly().missed_expectations == []
    assert len(SCRIPTED) >= 6
