import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evadebench_configs.loader import MAX_FILE_BYTES, parse_value
from evadebench_configs.support.errors import InputError
from evadebench_configs.writing import as_toml, scenario_text
from evadebench_decision.recipes import RECIPES, load_recipe
from evadebench_decision.reference import reference
from evadebench_decision.scenarios import SCENARIOS, load_points, load_scenario, scenario_from_json
from support import ROOT

BASE = 'extends = "head-on"\n'
EVENT = BASE + "[[events]]\nat = 1\n"
SPREAD = 'extends = "spread"\n'
ORBIT = 'extends = "orbit"\n'
LANDER = 'extends = "lander"\n'
ALONE = "aircraft.position = [0, 0, 0]\n"


def marker(when):
    return f'[[events]]\n{when}\ndo = "marker"\ncaption = "here"'


def load_text(folder, text, name="mine.toml"):
    (folder / name).write_text(text, "utf-8")
    return load_scenario(folder / name)


def test_a_file_changes_only_the_keys_that_it_names(tmp_path):
    scenario = load_text(tmp_path, BASE + "[aircraft]\nspeed = 250")
    assert (scenario.aircraft.speed, scenario.aircraft.heading, scenario.time_limit) == (
        250,
        1.7705,
        30,
    )


def test_extends_is_relative_to_the_file_in_either_slash(tmp_path):
    (tmp_path / "base").mkdir()
    load_text(tmp_path / "base", BASE + "time_limit = 7")
    for path in ("base/mine.toml", r"base\mine.toml"):
        assert load_text(tmp_path, f"extends = '{path}'").time_limit == 7


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = BASE + 'description = "30° off"\n[aircraft]\nspeed = 250\n'
    (tmp_path / "windows.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_scenario(tmp_path / "windows.toml") == load_text(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "aircraft.sped = 1", 'unknown key "aircraft.sped". Did you mean "aircraft.speed"?'),
        (
            BASE + "aircraft.heading = 90",
            '"aircraft.heading" is 90, but must be from -6.3 to 6.3 (angles are in radians)',
        ),
        (BASE + 'aircraft.speed = "210"', '"aircraft.speed" is "210", but must be a number'),
        (BASE + "aircraft.speed = nan", "must be a finite number"),
        (BASE + "aircraft.flares = true", "must be a whole number"),
        (BASE + "aircraft.position = [1, 2]", "is [1, 2], but needs more numbers"),
        (BASE + "aircraft.position = [1, 2, 3, 4]", "has 4 items, but takes 3 at most"),
        (BASE + "aircraft.position = [0, 0, 0]", "must be 1 m apart"),
        (BASE + "dispersion = 5", "0.05 is 5%"),
        (BASE + "[missile]\ntime_limit = 5", 'Move "time_limit" above the first [table]'),
        (BASE + "speed = 5", 'Did you mean "aircraft.speed"?'),
        (BASE + 'seeker = "fitted"\nsensor.width = 64', "holds for the default [sensor] only"),
        (BASE + 'policy = "evil.py:run"', 'must be "learned"'),
        (BASE + "sensor.width = 5000", "from 32 to 1280"),
        (BASE + "format = 2", "Upgrade it"),
        (BASE + 'engagement = "orbits"', 'Did you mean "orbit"?'),
        (BASE + "a = [", "is not valid TOML"),
        (BASE + "a = " + "[" * 5000, "nests"),
        ("time_limit = 5", '"aircraft" is missing'),
        ('extends = "headon"', 'Did you mean "head-on"?'),
        ('extends = "mine.toml"', "leads back to this file"),
        (EVENT + 'do = "release"', 'event 1: it does "release", which needs "velocity"'),
        (EVENT + 'do = "blank"\nlevel = 3', 'takes no "level"'),
        (EVENT + 'do = "release"\nvelocity = [0, 50, 0]', "no longer than 30 m/s"),
        (EVENT + 'do = "blank"\nduraton = 3', 'Did you mean "events.duration"?'),
        ('seeker = "fitted"\n' + EVENT + 'do = "blank"', 'needs seeker = "image"'),
        (
            EVENT.replace("head-on", "orbit") + 'do = "turn"\nturn_rate = 0.1',
            "the spacecraft game cannot do",
        ),
        ('extends = "orbit"\nstep = 0.02', "whole number of steps"),
        ('extends = "orbit"\nnoise.los = 0.15', "0.15 mrad is 0.00015"),
        (SPREAD + "missile.speed = 400", '"missile.speed" would be ignored, since [spread]'),
        (BASE + "spread = {}\naircraft.turn_rate = 0", '"aircraft.turn_rate" would be ignored'),
        (ALONE + "aircraft.speed = 200\n[spread]", '"aircraft.speed" would be ignored'),
        (ALONE + "aircraft.speed = 200", '"aircraft.heading" is missing'),
        (ALONE + "aircraft.speed = 200\naircraft.heading = 0", '"missile" is missing'),
        (BASE + marker("at = 30"), 'event 1: "at" is 30 s, so it would never fire'),
        (BASE + marker("at = 29.96"), "the last tick starts at 29.95 s"),
        (BASE + marker("range_below = 0"), '"range_below" is 0 m, so it would never fire'),
        (ORBIT + marker("at = 19.995"), "the spacecraft game ends at 20 s"),
        (ORBIT + marker("range_below = 49"), "no tick starts at a range under 50 m"),
        (BASE + "aircraft.turn_rate = -0.15", "at up to 220.5 m/s the 20 kN of thrust"),
        (EVENT + 'do = "turn"\nturn_rate = 0.2', 'event 1: "turn_rate" asks for 0.2 rad/s'),
        (SPREAD + "spread.turn_rate = [-0.08, 0]", '"spread.turn_rate" asks for -0.08 rad/s'),
        (SPREAD + "spread.aircraft_speed = [200, 500]", "at up to 500 m/s"),
        (SPREAD + 'dispersion = 0.2\ndispersion_from = "origin"', "at up to 504 m/s"),
        (BASE + 'seeker = "ideal"\nsensor.blank = true', '"sensor.blank" would be ignored'),
        (BASE + "expect.ticks = [9, 3]", 'its "min" above its "max"'),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_is_refused_with_the_file_the_key_and_what_is_right(tmp_path, text, message):
    with pytest.raises(InputError) as caught:
        load_text(tmp_path, text)
    assert message in str(caught.value)
    assert "mine.toml" in str(caught.value)


def test_a_fault_names_the_file_that_holds_it(tmp_path):
    (tmp_path / "base.toml").write_text(BASE + "missile.speed = 1")
    with pytest.raises(InputError, match=r'base\.toml: "missile\.speed"'):
        load_text(tmp_path, 'extends = "base.toml"\nmissile.pitch = 0')
    with pytest.raises(InputError, match=r'--set: "missile\.speed"'):
        load_scenario("head-on", {"missile.speed": 1})
    with pytest.raises(InputError, match=r'^--set: event 1 does "jump"'):
        load_scenario("head-on", {"events": [{"at": 1, "do": "jump"}]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            EVENT + 'do = "relese"\nvelocity = [0, 0, 0]',
            'event 1 does "relese", which is no action. Did you mean "release"?',
        ),
        (
            ORBIT + '[[events]]\nat = 1\ndo = "a\\nb"',
            'event 1 does "a\\nb", which is no action. Choose from: control, marker, '
            "steer_target, steer_defender.",
        ),
        (
            ORBIT + '[[events]]\nat = 1\ndo = "blank"',
            'event 1 does "blank", which the spacecraft game cannot do.',
        ),
        (
            LANDER + '[[events]]\nat = 1\ndo = "push"\nlevel = 3',
            'event 1 does "push", which takes no "level".',
        ),
        (
            BASE + 'expect.outcom = "hit"',
            'unknown key "expect.outcom". Did you mean "expect.outcome"?',
        ),
        (
            LANDER + "expect.fuel_ms = [1, 2]",
            'unknown key "expect.fuel_ms". Did you mean "expect.fuel_m_s"?',
        ),
        (
            BASE + "expect.latency.policy.p99 = 1",
            'unknown key "expect.latency". Did you mean "expect.latency_ms"?',
        ),
        (
            BASE + "expect.latency_ms.polcy.p99 = 1",
            'unknown key "expect.latency_ms.polcy". Did you mean "expect.latency_ms.policy"?',
        ),
        (
            BASE + "expect.flares_used = { mx = 3 }",
            'unknown key "expect.flares_used.mx". Did you mean "expect.flares_used.max"?',
        ),
        (
            BASE + "[expect]\nseed = 3",
            'unknown key "expect.seed". Move "seed" above the first [table] of the file.',
        ),
        (BASE + "flares_used = 3", 'unknown key "flares_used". Did you mean "expect.flares_used"?'),
        (
            BASE + "expect.flares_used = true",
            '"expect.flares_used" is true, but must be a number, [min, max] or a table such as '
            "{ max = 900 }.",
        ),
        (
            BASE + "expect.defender_miss_m = 3",
            '"expect.defender_miss_m" is no figure of the flare engagement. Choose from: '
            "miss_distance_m, closest_approach_s, flares_used.",
        ),
        (
            BASE + 'expect.outcome = "escape"',
            '"expect.outcome" is "escape". Did you mean "escaped"?',
        ),
        (
            BASE + 'expect.outcome = ""',
            '"expect.outcome" is "". Choose from: escaped, hit, timeout.',
        ),
        ('engagement = "landr"', 'No engagement "landr" is installed. Did you mean "lander"?'),
    ],
    ids=lambda value: value[-30:],
)
def test_a_name_that_the_engagement_lacks_is_blamed_on_its_file(tmp_path, lander, text, message):
    (tmp_path / "base.toml").write_text(text)
    with pytest.raises(InputError) as caught:
        load_text(tmp_path, 'extends = "base.toml"')
    assert str(caught.value) == f"{tmp_path / 'base.toml'}: {message}"


def test_a_key_that_spread_draws_may_come_only_from_before_it(tmp_path):
    load_text(tmp_path, BASE + "missile.speed = 400", "base.toml")
    later = load_text(tmp_path, 'extends = "base.toml"\n[spread]')
    assert (later.missile, later.aircraft.speed) == (None, None)
    assert load_scenario(tmp_path / "base.toml", {"spread": {}}) == later
    assert load_scenario(later, {"aircraft.flares": 2}).aircraft.flares == 2
    for source in ("spread", later, ROOT / "tests/released/f6290eb/spread.toml"):
        with pytest.raises(InputError, match=r'--set: "missile\.pitch" would be ignored'):
            load_points(source, {}, [{}, {"missile": {"pitch": 0}}])


def test_a_new_file_holds_only_the_geometry_that_flies(tmp_path):
    written = tomllib.loads(scenario_text(load_scenario("spread")))
    assert (list(written["aircraft"]), "missile" in written) == (["position", "flares"], False)
    with pytest.raises(InputError, match=r'"aircraft\.speed", .* "missile\.pitch" would be'):
        load_text(tmp_path, scenario_text(load_scenario("head-on")) + "[spread]")


def test_a_time_limit_before_an_inherited_event_names_both():
    message = r'table5-ii\.toml: event 3: .* "time_limit" \(--set\) ends the run at 5 s'
    with pytest.raises(InputError, match=message):
        load_scenario("table5-ii", {"time_limit": 5})
    assert not load_scenario("table5-ii", {"time_limit": 5, "events": []}).events


@pytest.mark.parametrize(
    ("name", "settings", "later"),
    [
        ("head-on", {"aircraft.turn_rate": 0.5}, {"fit": "fitted-1", "dispersion_from": "origin"}),
        (
            "late-guidance",
            {"events": [{"at": 99, "do": "control", "to": "script"}]},
            {"tie": "kill"},
        ),
    ],
)
def test_what_the_first_release_resolved_opens_as_it_flew(name, settings, later):
    (scenario,) = load_points(name, settings, [{}], check=False)
    opened = scenario_from_json(scenario.model_dump_json(exclude=set(later)))
    assert opened == scenario.model_copy(update=later) != scenario


def test_the_points_of_a_sweep_share_their_events_and_each_is_checked_against_them():
    release = {"at": 2, "do": "release", "velocity": [0, 0, 0]}
    points = [{"aircraft.speed": 100}, {"seed": 1}, {"events": [release] * 2}, {"events": []}]
    settings = {"events": [release] * 2, "seed": 5}
    scenarios = load_points("head-on", settings, points)
    assert scenarios == [load_scenario("head-on", settings | point) for point in points]
    assert [one.aircraft.speed for one in scenarios] == [100, 210, 210, 210]
    assert [one.events is scenarios[0].events for one in scenarios] == [True, True, True, False]
    for point, fault in ({"aircraft.flares": 1}, "on board"), ({"time_limit": 1}, "never fire"):
        with pytest.raises(InputError, match=fault):
            load_points("head-on", settings, [{}, point])


def test_points_that_are_made_one_at_a_time_each_keep_their_own_events():
    points = ({"events": [{"at": at, "do": "marker", "caption": "x"}]} for at in range(20))
    assert [one.events[0].at for one in load_points("head-on", {}, points)] == list(range(20))


def test_the_fitted_seeker_replaces_only_an_image_loop_that_it_stands_for():
    assert load_scenario("head-on").without_images() == load_scenario(
        "head-on", {"seeker": "fitted"}
    )
    for scenario in (load_scenario("orbit"), load_scenario("head-on", {"seeker": "ideal"})):
        assert scenario.without_images() is scenario
    with pytest.raises(InputError, match=r"default \[sensor\] only"):
        load_scenario("head-on", {"sensor.noise": 2}).without_images()
    with pytest.raises(InputError, match='event 1 does "blank"'):
        load_scenario("blinded").without_images()


def test_other_encodings_and_huge_files_are_refused_by_cause(tmp_path):
    (tmp_path / "wide.toml").write_bytes(BASE.encode("utf-16"))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load_scenario(tmp_path / "wide.toml")
    with pytest.raises(InputError, match="over the limit"):
        load_text(tmp_path, BASE + "#" * MAX_FILE_BYTES)


@pytest.mark.parametrize("name", SCENARIOS.shipped)
def test_a_scenario_survives_being_written_and_sent(tmp_path, name):
    scenario = load_scenario(name)
    assert load_text(tmp_path, scenario_text(scenario)) == scenario
    assert scenario_from_json(scenario.model_dump_json()) == scenario


def test_a_plug_ins_scenario_survives_being_written(tmp_path, lander):
    settings = {"events": [{"at": 1, "do": "push", "value": 2}], "expect.fuel_m_s": [1, 50]}
    scenario = load_scenario("lander", settings)
    assert load_text(tmp_path, scenario_text(scenario)) == scenario


def test_a_scenario_in_a_message_can_name_no_file():
    with pytest.raises(InputError, match="only in a file"):
        scenario_from_json('{"extends": "head-on"}')


@given(
    st.recursive(
        st.text()
        | st.integers(-(2**63), 2**63 - 1)
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.booleans(),
        st.lists,
    )
)
def test_any_value_comes_back_from_its_command_line_form(value):
    assert parse_value(as_toml(value)) == value


def test_the_paper_recipes_hold_the_papers_tables():
    recipes = {name: load_recipe(name) for name in RECIPES.shipped}
    bait = recipes["bait-improved"]
    orbit = recipes["orbit-paper"]
    assert (bait.learning_rate, bait.discount, bait.buffer, bait.failure_share, bait.batch) == (
        3e-4,
        0.99,
        10**7,
        0.05,
        256,
    )
    assert (orbit.learning_rate, orbit.buffer, orbit.batch, orbit.hidden) == (
        3e-4,
        5120,
        128,
        (64, 256, 512),
    )


def test_a_recipe_without_a_method_is_told_the_methods(tmp_path):
    (tmp_path / "empty.toml").touch()
    with pytest.raises(InputError, match=r'"method" is missing\..* ppo'):
        load_recipe(tmp_path / "empty.toml")


def test_the_reference_in_the_manual_is_current():
    assert (ROOT / "docs/scenario-reference.md").read_text("utf-8") == reference(), "run make docs"
