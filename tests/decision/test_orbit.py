import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.linalg import expm

from evadebench_decision.orbit import dynamics, tracking
from evadebench_decision.orbit.engagement import ORBIT
from evadebench_decision.orbit.players import INTERCEPTOR, TARGET
from evadebench_decision.orbit.simulation import Orbit
from evadebench_decision.pursuit import ESCAPED
from evadebench_decision.scenarios import load_scenario
from evadebench_decision.simulation import FLYING
from wild import wild_observations

NOISE = {"velocity": 0.2, "acceleration": 2}
motions = st.tuples(*[st.floats(-100, 100)] * 3)
lags = st.floats(0.005, 1)


def fly(policy, runs, settings, name="orbit"):
    scenario = load_scenario(name, settings)
    game = Orbit(scenario, runs)
    policies = [ORBIT.baselines[policy](scenario, None) for _ in range(runs)]
    game.start(np.arange(runs), np.arange(runs))
    while (game.runs["outcome"] == FLYING).any():
        pairs = zip(policies, game.observations, strict=True)
        game.step(np.array([decide(seen) for decide, seen in pairs]))
    return game


def escaped(game):
    return game.runs["outcome"] == ESCAPED


def exactly(motion, command, lag, time):
    system = np.array([[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, -1 / lag, 1 / lag], [0, 0, 0, 0]])
    return (expm(system * time) @ (*motion, command))[:3]


@given(motions, st.floats(-80, 80), lags, st.floats(0, 20))
def test_a_step_is_the_matrix_exponential(motion, command, lag, time):
    assert dynamics.propagate(motion, command, lag, time) == pytest.approx(
        exactly(motion, command, lag, time), rel=1e-9, abs=1e-8
    )


@given(motions, lags, motions, lags, st.floats(0, 20))
def test_the_zero_effort_miss_is_where_coasting_ends(own, lag, other, other_lag, time):
    wanted = exactly(own, 0, lag, time)[0] - exactly(other, 0, other_lag, time)[0]
    assert dynamics.zero_effort_miss(own, lag, other, other_lag, time) == pytest.approx(
        wanted, abs=1e-7
    )


@given(lags, st.floats(0.05, 20))
def test_lqogls_integral_has_the_right_closed_form(lag, time):
    wanted = quad(lambda t: (lag * (np.exp(-t / lag) + t / lag - 1)) ** 2, 0, time)[0]
    assert dynamics.reach_squared_integral(time, lag) == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize(
    ("settings", "escape", "miss"),
    [
        ({"defender.distance": 0}, 1.0, 24),
        ({"defender.distance": 5000}, 1.0, 55),
        ({"defender.distance": 10_000}, 0.99, 28),
        ({"defender.distance": 12_500}, 0.26, 2),
        ({"defender.distance": 15_000}, 0.0, 0),
        ({"defender.distance": [0, 15_000]}, 0.8, 34),
        ({"noise": NOISE | {"los": 0.00005}}, 0.45, None),
        ({"noise": NOISE | {"los": 0.00015}}, 0.0, None),
        ({"interceptor.switch_distance": 0.15}, 0.93, None),
    ],
)
def test_sogl_matches_independent_models(settings, escape, miss):
    game = fly("sogl", 300, settings)
    assert escaped(game).mean() == pytest.approx(
        escape, abs=0.015 + 3 * np.sqrt(escape * (1 - escape) * (1 / 300 + 1 / 500))
    )
    if miss is not None:
        assert np.abs(game.runs["misses"][:, TARGET]).mean() == pytest.approx(miss, abs=3)


@pytest.mark.parametrize(
    ("law", "hits"), [("none", False), ("square", False), ("sogl", True), ("lqogl", True)]
)
def test_only_a_guided_interceptor_hits_a_coasting_target(law, hits):
    game = fly("none", 5, {"interceptor": {"law": law, "offset": 150}})
    assert (escaped(game) != hits).all()


def test_a_kill_is_judged_between_steps_and_has_no_miss():
    game = fly(
        "none", 1, {"defender.distance": 10_012, "interceptor": {"law": "none", "offset": 50.1}}
    )
    assert escaped(game)[0]
    assert game.figures(0) == pytest.approx({"defender_miss_m": 0.1, "interceptor_killed": 1})
    assert game.runs["tick"][0] == 1800


@pytest.mark.parametrize(
    ("distance", "offset", "tie", "escapes"),
    [
        (0, 0, "hit", False),
        (0.25, 0.4, "hit", False),
        (0.35, 0.4, "hit", True),
        (0, 0.6, "hit", True),
        (0.6, 0, "hit", True),
        (0, 0, "kill", True),
    ],
)
def test_a_kill_within_half_a_metre_of_the_target_does_not_save_it(distance, offset, tie, escapes):
    defender = {"distance": distance, "offset": offset}
    interceptor = {"law": "none", "offset": offset}
    game = fly("none", 1, {"tie": tie, "defender": defender, "interceptor": interceptor})
    assert escaped(game)[0] == game.figures(0)["interceptor_killed"] == escapes


@pytest.mark.parametrize("noise", [{}, NOISE | {"los": 0.01}])
def test_the_filter_and_the_laws_stay_finite_on_any_finite_observations(noise):
    scenario = load_scenario("orbit", {"noise": noise})
    random = np.random.default_rng(0)
    for _ in range(300):
        observations = wild_observations(random, 30, 13)
        for build in ORBIT.baselines.values():
            decide = build(scenario, random)
            assert np.abs([decide(seen) for seen in observations]).max() <= 1
        for filtered in (True, False):
            (memory,) = tracking.new_filters(scenario, 1)
            tracks = np.empty((len(observations), len(tracking.TRACK_NAMES)), np.float32)
            for seen, track in zip(observations, tracks, strict=True):
                tracking.update(memory, seen, filtered, track)
            assert np.isfinite(tracks).all()


def test_noise_has_its_deviations_and_touches_only_the_interceptor():
    game = Orbit(load_scenario("orbit", {"noise": NOISE | {"los": 0.0001}}), 4000)
    game.start(np.arange(4000), np.arange(4000))
    errors = game.observations[:, 4:].reshape(-1, 3, 3) - game.runs["motion"].transpose(0, 2, 1)
    assert errors[..., 2].std(axis=0) == pytest.approx((10, 0.2, 2), rel=0.04)
    assert not errors[..., :2].any()


def test_the_filter_knows_its_own_error_and_restores_sogl_under_noise():
    settings = {"noise": NOISE | {"los": 0.00015}}
    scenario = load_scenario("orbit", settings)
    game = Orbit(scenario, 100)
    memories = tracking.new_filters(scenario, 100)
    track = np.zeros(len(tracking.TRACK_NAMES), np.float32)
    game.start(np.arange(100), np.arange(100))
    for _ in range(1000):
        game.step(np.zeros((100, 2)))
        for memory, seen in zip(memories, game.observations, strict=True):
            tracking.update(memory, seen, True, track)
    estimates = memories["estimate"]
    errors = (estimates - game.runs["motion"][:, INTERCEPTOR])[:, dynamics.POSITION]
    deviation = track[tracking.POSITION_DEVIATION]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(deviation, rel=0.25)
    assert deviation < 0.5  # [m], where one observation has 7.5
    assert escaped(fly("sogl-filtered", 100, settings)).mean() > 0.9
