"""An engagement unlike the lander works, and each usual slip in one gets an error that names it."""

import re
import sys

import gymnasium
import numpy as np
import pytest

import evadebench
from evadebench import BenchError, InputError
from evadebench.campaigns.report import table_of
from evadebench_configs.writing import scenario_text
from evadebench_decision.registry import find_engagement
from evadebench_decision.scenarios import load_scenario, scenario_from_json

pytestmark = pytest.mark.filterwarnings("ignore:.*infinity")

ID = "evadebench/StopCart-v0"
CART = """
from pathlib import Path
from typing import Literal

import numpy as np

from evadebench_configs.fields import Settings
from evadebench_configs.scenario import Scenario
from evadebench_decision.engagement import BodyKind, Engagement, Figure, Observation, Outcome
from evadebench_decision.simulation import TickedSimulation, vector
from evadebench_proto.bench_pb2 import Layout, Series, View

class Track(Settings):
    bumps: float = 0.1

class CartScenario(Scenario):
    engagement: Literal["stop-cart"]
    policy: str = "coast"
    speed: float = 3.0
    track: Track = Track()
    tick = property(lambda self: 0.1)
    seconds_per_decision = property(lambda self: 0.3)

class Cart(TickedSimulation):
    def __init__(self, scenario, size):
        super().__init__(scenario, [("x", "f8"), ("v", "f8"), ("push", "f8")], size, 2)
        self.scenario = scenario

    def place(self, run, generator):
        run["v"] = self.scenario.speed

    def act(self, runs, actions):
        runs["push"] = actions[:, 0]

    def advance(self, runs):
        assert len(runs) > 0
        runs["v"] += 0.1 * (runs["push"] - 2) + self.scenario.track.bumps * self.normal(runs)
        runs["x"] += 0.1 * runs["v"]
        runs["outcome"][runs["v"] <= 0] = 3
        runs["outcome"][(runs["v"] <= 0) & (runs["x"] < 2)] = 1

    def observe(self, runs):
        return np.column_stack((runs["x"], runs["v"] + self.uniform(runs)))

    def report(self, world, index=0):
        run = self.runs[index]
        world.tick = int(run["tick"])
        world.bodies.add(kind="cart", position=vector(run["x"], 0, 0))
        world.series.append(run["x"])

    def figures(self, index):
        return {"stop_m": self.runs["x"][index], "flares_used": 2}

CART = Engagement(
    name="stop-cart",
    schema=CartScenario,
    scenarios=Path(__file__).parent / "scenarios",
    default_scenario="cart",
    simulation=Cart,
    observations=(Observation("x"), Observation("v")),
    actions=("push",),
    outcomes=(Outcome("short", is_success=True), Outcome("near"), Outcome("far")),
    figures=(Figure("stop_m", "stop [m]"), Figure("flares_used", "sand [kg]")),
    bodies=(BodyKind("cart"),),
    layout=Layout(views=[View(across=0, up=1)], series=[Series(name="x_m", panel="x")]),
    baselines={"coast": lambda scenario, generator: lambda observation: [0]},
    rewards={"stop": lambda step: 1.0 * step.succeeded},
)
"""


@pytest.fixture
def cart(install, tmp_path):
    """Install the cart, with some of its text replaced."""

    def make(right="", wrong=""):
        assert right in CART
        (tmp_path / "scenarios").mkdir()
        (tmp_path / "scenarios/cart.toml").write_text('engagement = "stop-cart"')
        (tmp_path / "stop_cart.py").write_text(CART.replace(right, wrong))
        install({"stop-cart": "stop_cart:CART"}, tmp_path)

    yield make
    sys.modules.pop("stop_cart", None)
    scenario_from_json.cache_clear()  # It holds scenarios of this test's schema.


def on_the_bench(seed=0):
    return evadebench.run("cart", seed=seed, in_process=True)


def in_an_environment(seed=0):
    environment = gymnasium.make(ID)
    environment.reset(seed=seed)
    while True:
        _, _, terminated, _, info = environment.step([0])
        if terminated:
            return info


def in_a_batch(size=3):
    """Return where each of the first seeds stops."""
    environments = gymnasium.make_vec(ID, size)
    environments.reset(seed=0)
    stops = {}
    while len(stops) < size:
        _, _, terminated, _, info = environments.step(np.zeros((size, 1)))
        for run in np.flatnonzero(terminated):
            stops.setdefault(run, info["stop_m"][run])
    return [stops[run] for run in range(size)]


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ('/ "scenarios"', '/ "gone"', "gone, which is no folder"),
        ('Path(__file__).parent / "scenarios"', '"scenarios"', "must be a pathlib.Path"),
        ("simulation=Cart,", 'simulation=Cart, recipes=Path("/gone"),', "`recipes` is /gone"),
        ('default_scenario="cart"', 'default_scenario="kart"', "kart.toml, which does not exist"),
        ('("push",)', '("push")', "`actions` must be a tuple of str"),
        ('(BodyKind("cart"),)', '(BodyKind("cart"))', "`bodies` must be a tuple of BodyKind"),
        ('{"stop": lambda step: 1.0 * step.succeeded}', "{}", "`rewards` is empty"),
        ("    tick = ", "    tock = ", "CartScenario needs a property `tick`"),
        (", is_success=True", "", "none with is_success=True"),
        ('Outcome("far")', 'Outcome("near")', '`outcomes` has "near" twice'),
        ('Outcome("far")', 'Outcome("error")', '`outcomes` has "error", a name that the bench'),
        ('Figure("stop_m"', 'Figure("seed"', '`figures` has "seed", a name that the bench'),
        ('Figure("stop_m"', 'Figure("outcome"', '`figures` has "outcome"'),
        ('name="x_m"', 'name="time_s"', '`layout.series` has "time_s"'),
        ('name="x_m"', 'name="cart_x_m"', '`layout.series` has "cart_x_m"'),
        ('name="x_m", ', "", "`layout.series` has one without a name"),
        ('Observation("v")', 'Observation("v", scale=0)', '"v" needs low <= high, and a scale'),
        ('BodyKind("cart")', 'BodyKind("cart", "#fff")', "not #RRGGBB"),
        ("up=1", "up=3", "`across` and `up` from 0 to 2"),
    ],
)
def test_a_slip_in_the_declaration_is_named_on_loading(cart, right, wrong, said):
    cart(right, wrong)
    with pytest.raises(InputError, match=re.escape(said)):
        find_engagement("stop-cart")


@pytest.mark.parametrize("fly", [on_the_bench, in_an_environment, in_a_batch])
@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("size, 2)", "size, 3)", 'room for 3 observations, but "stop-cart" declares 2: x, v'),
        (', Observation("v"))', ",)", "declares 1: x"),
        ("return np.column_stack(", 'return runs["x"]  # ', "Cart.observe gave the shape"),
        ('0.1 * runs["v"]', "np.nan", "Cart.observe gave nan in column 0"),
        ("<= 0] = 3", "<= 0] = 4", "has the outcome 4, but only these are declared: 1 is short"),
        ("<= 0] = 3", "<= 0] = -1", "has the outcome -1"),
        ('"flares_used": 2', '"flares_used": np.nan', 'Cart.figures gave nan for "flares_used"'),
        ('"flares_used": 2', '"flares_used": None', 'Cart.figures gave None for "flares_used"'),
        ('"flares_used": 2', '"flares_used": "two"', "not a dict of numbers"),
        ('"flares_used": 2', '"sand": 2', '"sand", which is not declared'),
        ("assert len(runs) > 0", "1 / 0", r"advance raised ZeroDivisionError.*cart.py, line 36"),
        ('run["v"] =', 'run["w"] =', "Cart.place raised"),
        ("def observe", "def see", "abstract method '?observe"),
        ("self: 0.3", "self: 0.25", "seconds_per_decision is 2.5 ticks"),
    ],
)
def test_a_slip_in_the_physics_is_named_wherever_it_flies(cart, fly, right, wrong, said):
    cart(right, wrong)
    too_fast = 'speed = 9.0\nengagement = "stop-cart"'
    (find_engagement("stop-cart").scenarios / "cart.toml").write_text(too_fast)
    with pytest.raises(BenchError, match=said):
        fly()


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ('append(run["x"])', "extend((1, 2))", "gave 2 series, but the layout declares 1: x_m"),
        ('append(run["x"])', 'extend([1] if run["tick"] < 5 else [])', "gave 0 series"),
        ('world.tick = int(run["tick"])', "", "must set world.tick"),
        ("world.bodies.add(", "dict(", "must add at least one body"),
        ("world.series.a", 'world.bodies.add(kind="cart"); world.series.a', "several bodies"),
        ("vector(run", "victor(run", "Cart.report raised NameError"),
    ],
)
def test_a_slip_in_the_report_is_named(cart, right, wrong, said):
    cart(right, wrong)
    with pytest.raises(BenchError, match=said):
        on_the_bench()


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ("np.where(step.ended, np.nan, 0)", "gave nan"),
        ("step.actions", "must give one number"),
        ("step.won", "raised AttributeError"),
    ],
)
def test_a_slip_in_an_engagements_reward_is_named(cart, wrong, said):
    cart("1.0 * step.succeeded", wrong)
    with pytest.raises(InputError, match=f'The reward "stop" {said}'):
        in_a_batch()


def test_a_default_policy_that_does_not_exist_is_named(cart):
    cart('policy: str = "coast"', 'policy: str = "cost"')
    with pytest.raises(InputError, match='Did you mean "coast"'):
        on_the_bench()


def test_a_scenario_with_a_shipped_ones_name_hides_neither(cart, tmp_path):
    cart()
    (tmp_path / "scenarios/head-on.toml").write_text('engagement = "stop-cart"')
    with pytest.raises(InputError, match=r'Both .* are "head-on"'):
        load_scenario("head-on")


def test_a_noisy_run_depends_on_its_seed_only(cart):
    cart()
    alone = [on_the_bench(seed).figures["stop_m"] for seed in range(3)]
    assert len(set(alone)) == 3
    assert [in_an_environment(seed)["stop_m"] for seed in range(3)] == alone
    assert in_a_batch() == alone


def test_each_source_of_noise_has_its_distribution_and_is_independent(cart):
    cart()
    size = 20_000
    simulation = find_engagement("stop-cart").simulation(load_scenario("cart"), size)
    runs = simulation.runs
    runs["seed"] = np.arange(size)
    draws = [simulation.normal(runs), simulation.normal(runs, source=1), simulation.uniform(runs)]
    runs["tick"] = 1
    draws.append(simulation.normal(runs))
    assert np.mean(draws, axis=1) == pytest.approx([0, 0, 1 / 2, 0], abs=0.03)
    assert np.var(draws, axis=1) == pytest.approx([1, 1, 1 / 12, 1], rel=0.05)
    assert np.corrcoef(draws) == pytest.approx(np.eye(4), abs=0.03)


def test_a_batch_keeps_the_fraction_of_a_figure_that_began_whole(cart):
    cart('self.runs["x"][index]', "index / 2 if index else 0")
    (find_engagement("stop-cart").scenarios / "cart.toml").write_text(
        'engagement = "stop-cart"\ntrack.bumps = 0'  # So all end in the same step.
    )
    assert in_a_batch() == [0, 0.5, 1]


def test_two_engagements_figures_of_one_name_keep_their_own_columns(cart, tmp_path):
    cart()
    ideal = load_scenario("head-on", {"seeker": "ideal", "policy": "none"})
    rows = evadebench.campaign(["cart", ideal], 1, tmp_path / "out", workers=1)
    headings, lines = table_of(rows)
    assert [line[headings.index("sand [kg]")] for line in lines] == [2, None]
    assert [line[headings.index("flares")] for line in lines] == [None, 0]


def test_a_key_with_a_figures_name_is_not_swept_into_a_second_column(cart, tmp_path):
    cart("stop_m", "speed")
    with pytest.raises(InputError, match='"speed" cannot be swept'):
        evadebench.campaign("cart", 1, tmp_path / "out", sweep={"speed": [1.0, 2.0]}, workers=1)


def test_a_table_without_a_docstring_is_written_without_a_comment(cart):
    cart()
    assert "\n\n[track]\nbumps = 0.1\n" in scenario_text(load_scenario("cart"))


def test_physics_of_whole_ticks_takes_only_the_latencies_that_it_can_keep(cart):
    cart()
    result = evadebench.run("cart", settings={"decision_latency": 0.397}, in_process=True)
    assert result.missed_decisions == (result.ticks + 2) // 6
    for latency in (0.35, [0.1, 0.2], "measured"):
        with pytest.raises(InputError, match=r"whole number of ticks of 0\.1 s, since Cart"):
            evadebench.run("cart", settings={"decision_latency": latency}, in_process=True)
