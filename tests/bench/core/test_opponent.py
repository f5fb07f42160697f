"""The frozen opponent. If one of these fails by design, give the opponent a new version."""

import json

import numpy as np
import pytest

import evadebench
from evadebench.core.result import Tally
from evadebench.core.tick import Tick
from evadebench.studies.bait import best_tunings
from evadebench.studies.study import shipped
from evadebench_configs.fields import EVALUATION_SEEDS
from evadebench_configs.sensor import Sensor
from evadebench_decision.flares.engagement import OPPONENT
from evadebench_decision.flares.fitted import fit_file
from evadebench_decision.scenarios import load_scenario
from evadebench_detector import shipped_detector
from evadebench_proto.journal_pb2 import TickReport
from evadebench_scene.dataset import labelled_frame


def rates(folder, runs, policies, **settings):
    rows = evadebench.campaign(
        "head-on", runs, folder, policy=policies, seed=EVALUATION_SEEDS.start, settings=settings
    )
    return [row.escape_rate for row in rows]


def test_the_version_stands_for_these_pixels_and_this_detector():
    frames = np.array([labelled_frame(Sensor(), 0, "test", index)[0].pixels for index in range(40)])
    assert OPPONENT == json.loads(fit_file("fitted-2").read_text())["opponent"] == "flares-1"
    assert shipped_detector().sha256[:16] == "b1871093240f5993"
    assert (
        frames.mean(),
        frames.std(),
        np.abs(np.diff(frames.astype(int))).mean(),
    ) == pytest.approx((83.7938, 57.3984, 2.2232), rel=1e-4)


def test_the_opponent_is_calibrated_and_the_shipped_policy_escapes_it(tmp_path):
    policies = ["none", "random", "single", "learned"]
    none, random, single, learned = rates(tmp_path / "seeing", 100, policies)
    assert none <= 0.01
    assert 0.15 <= random <= 0.7
    assert 0.75 <= single <= 0.92
    assert learned >= 0.96

    # The images matter.
    assert rates(tmp_path / "blank", 100, "single", **{"sensor.blank": True})[0] > single + 0.08
    assert rates(tmp_path / "ideal", 100, "single", seeker="ideal")[0] < 0.05


@pytest.mark.parametrize(
    ("scenario", "settings", "name"),
    [
        ("head-on", {}, "flares-1"),
        ("head-on", {"events": [{"at": 0, "do": "marker", "caption": "x"}]}, "flares-1"),
        ("head-on", {"seeker": "fitted", "fit": "fitted-1"}, "flares-1 fitted-1"),
        ("head-on", {"seeker": "ideal"}, "non-standard (ideal seeker)"),
        ("head-on", {"sensor.width": 128}, "non-standard (sensor.width)"),
        ("head-on", {"missile.speed": 100}, "non-standard (missile.speed)"),
        ("head-on", {"events": [{"at": 0, "do": "blank"}]}, "non-standard (blank event)"),
        ("slow-detector", {}, "non-standard (delay event)"),
        ("orbit", {"interceptor.law": "lqogl", "noise.los": 1e-4}, "orbit-1 lqogl"),
        ("orbit", {"step": 0.005}, "non-standard (sogl, step=0.005)"),
        ("orbit", {"interceptor.max_g": 0}, "non-standard (sogl, interceptor.max_g=0.0)"),
        ("orbit-literal", {}, "non-standard (sogl, interceptor.switch_distance=0.15)"),
    ],
)
def test_only_the_frozen_opponent_has_its_name(scenario, settings, name):
    if "orbit" not in scenario:
        settings = settings | {"time_limit": 0.2}
    result = evadebench.run(scenario, policy="none", settings=settings, in_process=True)
    assert result.opponent == name


def test_what_befalls_the_opponent_during_a_run_changes_its_name(recorded):
    with evadebench.load(recorded[0]) as recording:
        header = recording.header
        world = recording.tick(0).world
    scenario = load_scenario(recording.scenario, {"on_deadline": "stale"})
    header.setup.scenario_json = scenario.model_dump_json()
    tally = Tally(header)
    freeze = {"event_json": '{"at": 0, "do": "freeze"}', "by_operator": True}
    tally.tick(Tick(world, TickReport(stale=True, events=[freeze])))
    assert tally.result().opponent == "non-standard (stale ticks, freeze event)"


def test_the_shipped_scenarios_have_the_tuned_scripts():
    for name, tunings in shipped("bait-scripts.json")["scenarios"].items():
        assert load_scenario(name, best_tunings(tunings)) == load_scenario(name)
