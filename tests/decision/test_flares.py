import hashlib
import json
import math
import re
from itertools import pairwise

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from scipy.integrate import solve_ivp

import evadebench
from evadebench.environment import ImageLoop
from evadebench_configs.fields import EVALUATION_SEEDS
from evadebench_configs.support.errors import InputError
from evadebench_decision import draws
from evadebench_decision.flares import dynamics, features, fitted
from evadebench_decision.flares.baselines import HOLD
from evadebench_decision.flares.engagement import FLARES
from evadebench_decision.flares.simulation import Flares
from evadebench_decision.pursuit import ESCAPED
from evadebench_decision.scenarios import load_scenario
from evadebench_decision.simulation import FLYING
from evadebench_proto.bench_pb2 import WorldState
from wild import wild_observations

EXACT = {"seeker": "ideal", "dispersion": 0}
DOWN = np.array((0, -1, 0, 1.0))
G = 9.80665


def started(name="head-on", settings=EXACT, size=1, seed=0):
    game = Flares(load_scenario(name, settings), size)
    game.start(np.arange(size), seed + np.arange(size))
    return game


def fly_to(game, tick, recognition=None):
    while game.runs["tick"][0] < tick and not game.fly(None, tick, recognition).is_over:
        pass
    world = WorldState()
    game.report(world)
    return world


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("tail-chase-far", 204.19),
        ("tail-chase", 21.82),
        ("head-on", 14.98),
        ("high-approach", 22.74),
    ],
)
def test_hit_times_without_flares_match_independent_models(name, seconds):
    result = evadebench.run(name, policy="none", settings=EXACT, in_process=True)
    assert (result.outcome, result.flares_used) == ("hit", 0)
    assert result.closest_approach_s == pytest.approx(seconds, abs=0.006)
    assert result.miss_distance_m < 0.01


def test_the_missile_follows_the_papers_equations_in_pitch_and_heading():
    def slopes(time, own):
        heading = math.pi / 2 + 0.05 * time
        aircraft = np.array(
            (1000 + 4200 * (math.sin(heading) - 1), 0, 12_000 + 4200 * math.cos(heading))
        )
        *place, pitch, course = own
        velocity = 400 * np.array(
            (
                math.cos(pitch) * math.cos(course),
                math.sin(pitch),
                -math.cos(pitch) * math.sin(course),
            )
        )
        aircraft_velocity = 210 * np.array((math.cos(heading), 0, -math.sin(heading)))
        x, y, z = aircraft - place
        u, v, w = aircraft_velocity - velocity
        level = math.hypot(x, z)
        distance = math.hypot(x, y, z)
        gain = 3 * abs(x * u + y * v + z * w) / distance / G
        elevation_rate = (v * level**2 - y * (x * u + z * w)) / distance**2 / level
        azimuth_rate = (u * z - x * w) / level**2
        up = np.clip(gain * elevation_rate + math.cos(pitch), -4, 4)
        side = np.clip(-gain * azimuth_rate, -4, 4)
        return [*velocity, G / 400 * (up - math.cos(pitch)), -G * side / 400 / math.cos(pitch)]

    solution = solve_ivp(slopes, (0, 20), [0, 3000, 0, 0, -math.pi / 2], rtol=1e-11, atol=1e-9)
    wanted = solution.y[:3, -1]
    missile = fly_to(started("high-approach"), 400).bodies[1].position
    assert (missile.x, missile.y, missile.z) == pytest.approx(wanted, abs=1e-3)


def test_thrust_burns_mass_and_is_limited():
    game = started("tail-chase")
    fly_to(game, 200)
    assert game.runs["state"][0, dynamics.MASS] == pytest.approx(
        600 * math.exp(-10 / 3000), rel=1e-5
    )
    game = started()
    game.runs["turn_rate"] = 0.5  # No scenario may ask for this, but old recordings did.
    hard = fly_to(game, 20).bodies[0]
    assert hard.velocity.y == pytest.approx(
        -9.82 * (1 - 20_000 / 600 / math.hypot(105, 9.82)), rel=0.03
    )


def test_a_flare_leaves_at_30_m_s_at_most_and_falls_freely():
    game = started("tail-chase")
    game.fly(np.array((5.0, 1, 0, 0.1)), 1)
    aircraft, _, flare = fly_to(game, 30).bodies
    part = 30 / math.sqrt(2) * 1.5
    assert (flare.position.x - aircraft.position.x, flare.position.y - 1500) == pytest.approx(
        (part, part - G * 1.5**2 / 2)
    )
    assert len(fly_to(game, 81).bodies) == 2


@given(*[st.floats(-100, 100)] * 6)
def test_the_closest_approach_is_no_farther_than_any_point_of_the_step(a, b, c, d, e, f):
    share, miss = dynamics.closest_approach((a, b, c), (d, e, f))
    path = np.linspace((a, b, c), (d, e, f), 2001)
    assert 0 <= share <= 1
    assert -1e-9 <= np.linalg.norm(path, axis=1).min() - miss < 0.1


@pytest.mark.parametrize(
    "settings", [{"time_limit": 5}, {"aircraft": {"heading": -1.57, "speed": 600, "turn_rate": 0}}]
)
def test_a_run_without_a_closest_approach_is_a_timeout_and_no_escape(settings):
    result = evadebench.run("head-on", policy="none", settings=EXACT | settings, in_process=True)
    assert (result.outcome, result.miss_distance_m, result.closest_approach_s) == (
        "timeout",
        None,
        None,
    )


def test_dispersion_and_burn_times_are_uniform_within_their_bounds():
    game = started(settings={"seeker": "ideal"}, size=2000)
    north = game.runs["state"][:, dynamics.AIRCRAFT] / 1000
    east = game.runs["state"][:, dynamics.AIRCRAFT + 2] / 10_000
    game.step(np.tile(DOWN, (2000, 1)))
    for values, low, width in (
        (north, 0.95, 0.1),
        (east, 0.95, 0.1),
        (game.flares["burn_time"][:, 0], 2, 2),
    ):
        assert stats.kstest(values, "uniform", (low, width)).pvalue > 0.001
    assert abs(np.corrcoef(north, east)[0, 1]) < 0.08
    normals = [draws.normal(7, draws.OBSERVATION, index) for index in range(3000)]
    assert stats.kstest(normals, "norm").pvalue > 0.001


def starts(name, settings):
    """Return the aircraft's offsets from the missile, and both speeds, at 500 starts."""
    states = started(name, {"seeker": "ideal"} | settings, size=500).runs["state"]

    def vectors(first):
        return states[:, first : first + 3]

    offsets = vectors(dynamics.AIRCRAFT) - vectors(dynamics.MISSILE)
    speeds = np.linalg.norm(vectors(dynamics.VELOCITY), axis=1)
    missile_speeds = np.linalg.norm(vectors(dynamics.MISSILE_VELOCITY), axis=1)
    return offsets, speeds, missile_speeds


def test_moving_a_geometry_north_or_east_keeps_its_scatter():
    far = {"aircraft.position": [101_000, 0, -80_000], "missile.position": [100_000, 0, -90_000]}
    offsets = starts("head-on", {})[0]
    assert starts("head-on", far)[0] == pytest.approx(offsets, abs=1e-6)
    from_origin = starts("head-on", far | {"dispersion_from": "origin"})[0]
    # Two uniform factors of +-5%, on 101 km and on 100 km.
    assert from_origin[:, 0].std() == pytest.approx(0.05 * math.hypot(101e3, 1e5) / 3**0.5, rel=0.1)


def test_dispersion_leaves_what_spread_draws_within_its_bounds():
    spread = {"range": [1500, 1500], "aircraft_speed": [200, 200], "missile_speed": [500, 510]}
    settings = {"spread": spread, "dispersion": 0.3}
    offsets, speeds, missile_speeds = starts("tail-chase", settings)
    assert np.linalg.norm(offsets, axis=1) == pytest.approx(1500)
    assert speeds == pytest.approx(200)
    assert (missile_speeds.min(), missile_speeds.max()) == pytest.approx((500, 510), abs=0.2)
    assert starts("tail-chase", settings | {"dispersion_from": "origin"})[1].max() > 250


@pytest.mark.parametrize("position", [[1000, 0, 10_000], [190_000, -150_000, 10_000]])
def test_the_tightest_turn_that_is_accepted_stays_level(position):
    settings = EXACT | {"aircraft": {"position": position, "heading": 0}}
    with pytest.raises(InputError) as refusal:
        started(settings=settings | {"aircraft.turn_rate": 0.16})
    tightest = float(re.search(r"turn of (\S+) rad/s", str(refusal.value))[1])
    assert tightest == pytest.approx(math.sqrt((20_000 / 600) ** 2 - G**2) / 210, rel=0.02)
    for rate in (tightest, -tightest):
        aircraft = fly_to(started(settings=settings | {"aircraft.turn_rate": rate}), 200).bodies[0]
        assert aircraft.position.y == pytest.approx(position[1], abs=1e-6)


def test_the_seeker_chases_the_aircraft_as_often_as_it_recognises_it():
    chases = []
    for seed in range(60):
        game = started(settings={"dispersion": 0}, seed=seed)
        game.fly(DOWN, 1)
        chases += [fly_to(game, tick, 0.3).bodies[0].chased for tick in range(2, 35)]
    assert np.mean(chases) == pytest.approx(0.3, abs=0.03)


def test_with_nothing_in_view_the_missile_flies_straight_and_the_camera_holds():
    game = started(settings={"dispersion": 0})
    fly_to(game, 210)
    game.fly(DOWN, 211)
    burn = game.flares["burn_time"][0, 0]
    burnt_out = 213 + math.ceil(burn / 0.05)
    first = fly_to(game, burnt_out, recognition=0.0)
    second = fly_to(game, burnt_out + 4, recognition=0.0)
    assert not any(body.chased for body in first.bodies)
    assert first.boresight == second.boresight
    assert first.bodies[1].velocity == second.bodies[1].velocity


def test_a_run_is_the_same_alone_and_in_a_batch():
    def fly_all(game):
        while (game.runs["outcome"] == FLYING).any():
            near = (game.observations[:, :1] < 2500) & (game.observations[:, 7:] > 0.5)
            game.step(np.where(near, DOWN, HOLD))
        return game.runs["state"]

    together = fly_all(started("spread", {"seeker": "fitted"}, size=100))
    for seed in (0, 63, 64, 99):
        alone = fly_all(started("spread", {"seeker": "fitted"}, seed=seed))[0]
        assert (alone == together[seed]).all()


@pytest.mark.parametrize(
    ("version", "sha256", "sizes"),
    [
        ("fitted-1", "6692ad39adef5507", (10, 24, 24, 1)),
        ("fitted-2", "ac6f30e67d93f908", (32, 32, 32, 1)),
    ],
)
def test_each_fit_keeps_its_bytes_and_is_a_plain_network(version, sha256, sizes):
    file = fitted.fit_file(version)
    card = json.loads(file.with_stem(f"{version}-card").read_text())
    assert hashlib.sha256(file.read_bytes()).hexdigest()[:16] == card["sha256"][:16] == sha256
    game = started(settings={"seeker": "fitted", "fit": version})
    fly_to(game, 215)
    game.fly(DOWN, 216)
    fly_to(game, 235)
    values = np.empty(features.FEATURES)
    features.describe_view(game.runs[0], game.flares[0], values)
    values = values[: sizes[0]]
    weights = fitted.shipped_weights(version)
    for inputs, outputs in pairwise(sizes):
        layer, weights = np.split(weights, [(inputs + 1) * outputs])
        logits = layer[:outputs] + values @ layer[outputs:].reshape(inputs, outputs)
        values = np.maximum(logits, 0)
    fly_to(game, 236)
    assert game.runs["recognition"][0] == pytest.approx(special.expit(logits[0]), rel=1e-12)


def test_the_fitted_seeker_follows_the_image_loop_after_an_early_release():
    """Such a run is settled at the frame's edge, where fitted-1 was 8 points off."""
    script = {"start_range": 3000, "velocity": [0, -30, 0]}
    scenario = load_scenario("head-on", {"single": script})
    loop = ImageLoop(scenario)
    games = Flares(scenario, 60), Flares(scenario.without_images(), 60)
    games[0].recogniser = loop
    for game in games:
        game.start(np.arange(60), EVALUATION_SEEDS.start + np.arange(60))
        policies = [FLARES.baselines["single"](scenario, None) for _ in range(60)]
        while (game.runs["outcome"] == FLYING).any():
            pairs = zip(policies, game.observations, strict=True)
            game.step(np.array([decide(seen) for decide, seen in pairs]))
    image, fit = ((game.runs["outcome"] == ESCAPED).sum() for game in games)
    assert abs(fit - image) <= 2


def releases(policy, settings):
    environment = gymnasium.make("evadebench/Flares-v0", settings=settings)
    decide = FLARES.baselines[policy](environment.unwrapped.scenario, np.random.default_rng(0))
    observation, _ = environment.reset(seed=0)
    over = False
    found = []
    while not over:
        action = decide(observation)
        if action[3] > 0:
            found.append((observation, action.copy()))
        observation, _, over, _, _ = environment.step(action)
    return found


def test_the_timer_keeps_its_range_interval_count_and_direction():
    timer = {"start_range": 5000, "interval": 0.9, "count": 3, "velocity": [0, 0, 30]}
    (first, action), *later = releases("timer", EXACT | {"timer": timer})
    assert 4890 < first[0] < 5000
    assert [observation[7] for observation, _ in later] == pytest.approx([0.9, 0.9])
    azimuth = first[2]
    missiles_right = (math.sin(azimuth), 0, math.cos(azimuth))
    assert action[:3] == pytest.approx(missiles_right, abs=1e-6)


def test_feedback_holds_its_flares_while_the_missile_is_set_to_miss():
    script = {"start_range": 2500, "interval": 0.3, "count": 10, "velocity": [0, -30, 0]}
    counts = [
        len(releases("feedback", {"feedback": script | {"safe_miss": miss}}))
        for miss in (1, 10_000)
    ]
    assert counts[0] < 4 < counts[1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("policy", FLARES.baselines)
def test_a_script_acts_finitely_on_any_finite_observations(policy):
    scenario = load_scenario("head-on")
    random = np.random.default_rng(0)
    for _ in range(300):
        decide = FLARES.baselines[policy](scenario, random)
        actions = [decide(seen).copy() for seen in wild_observations(random, 20, 8)]
        assert np.isfinite(actions).all()


def test_the_papers_reward_is_paid_once_at_the_end():
    environment = gymnasium.make("evadebench/Flares-v0", settings=EXACT, reward="paper")
    environment.reset(seed=0)
    steps = [environment.step(DOWN if number < 2 else HOLD) for number in range(100)]
    observation, reward, terminated, _, info = steps[-1]
    assert terminated
    assert (info["outcome"], sum(step[1] for step in steps[:-1])) == ("hit", 0)
    assert reward == pytest.approx(
        2 * 8 + 100 * math.exp(math.degrees(observation[1] + observation[2]) / 180) - 10
    )
