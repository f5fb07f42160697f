"""What release f6290eb wrote still opens whole, and what it flew still flies the same."""

import csv
import json
import shutil
from pathlib import Path

import onnxruntime
import pytest

import evadebench
from evadebench.core.flight import Flight
from evadebench.links.local import Models
from evadebench_decision.recipes import load_recipe
from evadebench_decision.scenarios import load_scenario
from evadebench_proto.module import this_platform
from support import as_json, command

SAMPLES = Path(__file__).parent / "f6290eb"
REFERENCE = json.loads((SAMPLES / "reference.json").read_text())
RECORDINGS = ("flares-image", "flares-fitted", "orbit")
# These are flown as a campaign flies them, which renders few of their frames.
SKIPPING_FRAMES = ("high-approach", "spread", "tail-chase", "tail-chase-far")
RELEASED_POLICIES = {
    ("flares", "paper"): "paper@15e5ba0194ac",
    ("flares", "learned"): "learned@7cde403892c3",
    ("orbit", "paper"): "paper@4e5266da47f0",
    ("orbit", "learned"): "learned@ed31f06d8224",
}
# Another processor or onnxruntime rounds differently, and then only outcomes can be compared.
SAME_ARITHMETIC = (this_platform(), onnxruntime.__version__) == (
    REFERENCE["platform"],
    REFERENCE["onnxruntime"],
)


@pytest.fixture
def samples(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "samples")


def holds(whole, part):
    """Later releases add fields, but keep each old one."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], part[key]) for key in part)
    return whole == part


def as_released(scenario, policy):
    """The networks have been trained anew since, so the released ones go by their hashes."""
    resolved = load_scenario(scenario)
    return RELEASED_POLICIES.get((resolved.engagement, policy or resolved.policy), policy)


def rows_of(path):
    columns = ["cell", "policy", "seed", "outcome"]
    if SAME_ARITHMETIC:
        columns += ["miss_distance_m", "flares_used", "digest"]
    with path.open(encoding="utf-8-sig") as file:
        return [[row[column] for column in columns] for row in csv.DictReader(file)]


@pytest.mark.parametrize(
    "run", REFERENCE["runs"], ids=lambda run: f"{run['scenario']}-{run['policy']}-{run['seed']}"
)
def test_both_opponents_give_the_released_results(run):
    name = run["scenario"]
    link = Models(as_released(name, run["policy"])).local_link()
    flight = Flight(link, name, load_scenario(name, run["settings"]), run["seed"])
    if name in SKIPPING_FRAMES:
        world = flight.fly_quickly([])
        outcome, ticks, digest = world.ending.outcome, world.tick, world.ending.digest
    else:
        result = flight.fly()
        assert result.missed_expectations == []
        outcome, ticks, digest = result.outcome, result.ticks, result.digest
    assert outcome == run["outcome"]
    if SAME_ARITHMETIC:
        assert (ticks, digest) == (run["ticks"], run["digest"])


def test_scenarios_and_recipes_open():
    moved = load_scenario(SAMPLES / "moved.toml")
    assert (moved.missile.position, moved.timer.start_range) == ((3000, 200, 4000), 2301)
    assert load_scenario(SAMPLES / "orbit.toml") == load_scenario("late-guidance")
    written, shipped = (
        evadebench.run(scenario, policy="none", in_process=True)
        for scenario in (SAMPLES / "spread.toml", "spread")
    )
    assert written.digest == shipped.digest
    recipe = load_recipe(SAMPLES / "recipe.toml")
    assert (recipe.hidden, recipe.rounds, len(recipe.scenarios)) == ((8,), 2, 1)


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_gives_its_result_and_verifies(name):
    reported = json.loads((SAMPLES / f"{name}.json").read_text())
    replayed = as_json("replay", SAMPLES / f"{name}.mcap", "--verify")
    assert holds(replayed, reported)
    assert replayed["comparison"]["first"] is None
    assert replayed["comparison"]["answers"] > reported["ticks"]


def test_a_recording_has_every_tick_frame_and_event():
    with evadebench.load(SAMPLES / "flares-image.mcap") as recording:
        assert recording.columns["tick"].tolist() == list(range(recording.result.ticks + 1))
        assert recording.frame(0).shape == (32, 48)
        assert [time for time, _ in recording.events] == [0.5, 1.0]


def test_a_campaign_extends_to_the_runs_that_its_release_would_have_flown(samples):
    command(
        *("campaign", "moved.toml", "--policy", "learned", "--policy", "paper"),
        *("--policy", "own.py:policy", "--set", "seeker=fitted", "--sweep", "aircraft.flares=1,4"),
        *("--runs", 6, "--workers", 1, "--out", "campaign"),
        cwd=samples,
    )
    extended = samples / "campaign/runs.csv"
    assert extended.read_bytes().startswith((SAMPLES / "campaign/runs.csv").read_bytes())
    assert rows_of(extended) == rows_of(SAMPLES / "campaign-of-6-runs.csv")


def test_a_key_that_is_set_is_not_overruled_by_a_stored_campaign(samples):
    settings = {"step": 0.005, "tie": load_scenario("orbit").tie}
    with pytest.raises(evadebench.InputError, match="holds a campaign with other tie"):
        evadebench.campaign(
            "orbit", 2, samples / "campaign-orbit", policy=["learned", "sogl"], settings=settings
        )


def test_a_campaign_against_a_varied_opponent_extends(samples):
    rows = evadebench.campaign(
        "orbit",
        3,
        samples / "campaign-orbit",
        policy=["learned", "sogl"],
        settings={"step": 0.005},
        workers=1,
    )
    assert [row.runs for row in rows] == [3, 3]
    assert rows_of(rows.runs_csv)[:4] == rows_of(SAMPLES / "campaign-orbit/runs.csv")


def test_a_finished_training_is_kept_and_its_policy_flies(samples):
    command("train", "recipe.toml", "--out", "training", cwd=samples)
    policy = samples / "training/policy.onnx"
    assert policy.read_bytes() == (SAMPLES / "training/policy.onnx").read_bytes()
    result = evadebench.run("head-on", policy=policy, settings={"seeker": "ideal"}, in_process=True)
    assert (result.outcome, result.flares_used) == ("hit", 0)


def test_an_unfinished_training_goes_on_from_its_checkpoint(samples):
    for name in ("card.json", "policy.onnx"):
        (samples / "training" / name).unlink()
    command("train", "recipe.toml", "--out", "training", cwd=samples)
    old, new = (
        json.loads((folder / "training/card.json").read_text()) for folder in (SAMPLES, samples)
    )
    assert (new["curve"], new["training_s"]) == (old["curve"], old["training_s"])
