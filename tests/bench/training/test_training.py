"""A training's folder: what it is handed back for, what is mended, and what is never lost."""

import json
import random
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from evadebench.training.detector import render_frames
from evadebench.training.running import train
from evadebench_configs.fields import VALIDATION_SEEDS
from evadebench_configs.support.errors import BenchError, InputError
from evadebench_decision.flares.simulation import Flares
from evadebench_decision.recipes import load_recipe, load_scenarios
from support import ROOT

SCENARIO = 'extends = "head-on"\naircraft.position = [0, 0, 1500]\n'
RECIPE = """extends = "flares-learned"
hidden = [8]
rounds = 2
episodes_per_round = 2
evaluation_runs = 2
evaluate_every = 1
scenarios = [{ extends = "near.toml" }]
"""
MINE = b'{"my": "only copy"}'


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    put(folder / "near.toml", SCENARIO.encode())
    return folder, train(put(folder / "recipe.toml", RECIPE.encode()), folder / "out")


@pytest.fixture
def card(first, tmp_path, monkeypatch):
    """The card of a finished training, of which the working folder has a copy in `out`."""
    shutil.copytree(first[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return first[1]


def refused(message, recipe="recipe.toml", out="out", **options):
    before = contents(Path(out))
    with pytest.raises(InputError, match=message):
        train(recipe, out, **options)
    assert contents(Path(out)) == before


def test_a_finished_training_is_handed_back_from_any_folder(card):
    append(Path("near.toml"), 'description = "Words change no flight."\n')
    before = contents(Path("out"))
    assert train("recipe.toml", "out") == card
    assert contents(Path("out")) == before


@pytest.mark.parametrize("lost", [(), ("card.json", "policy.onnx"), ("training.json",)])
def test_a_changed_scenario_file_is_refused_until_forced(card, lost):
    for name in lost:
        Path("out", name).unlink()
    append(Path("near.toml"), "aircraft.flares = 1\n")
    refused('scenario 1 has changed since: "aircraft.flares"')
    forced = train("recipe.toml", "out", force=True)
    assert forced["resolved_scenarios"][0]["aircraft"]["flares"] == 1


@pytest.mark.parametrize(
    ("recipe", "work"),
    [
        ("fitted", "evadebench.training.flares.fitting.fit"),
        ("scripts", "evadebench_decision.flares.tuning.tune"),
    ],
)
def test_a_fit_and_a_tuning_notice_a_changed_scenario_too(card, monkeypatch, recipe, work):
    def write_at_once(recipe, seed, path, report):
        path.write_text("{}")
        return {}

    monkeypatch.setattr(work, write_at_once)
    settings = {"scenarios": ["near.toml"]}
    train(recipe, "other", settings=settings)
    append(Path("near.toml"), "missile.speed = 400\n")
    refused('"missile.speed" differs', recipe, "other", settings=settings)


def test_keys_that_a_later_release_added_do_not_make_another_training(card):
    for path in (Path("out/training.json"), Path("out/card.json")):
        record = json.loads(path.read_text())
        del record["settings"]["gae_lambda"]
        for key in ("fit", "dispersion_from", "seed"):
            del record["resolved_scenarios"][0][key]
        path.write_text(json.dumps(record))
    assert train("recipe.toml", "out")["sha256"] == card["sha256"]
    append(Path("near.toml"), "seed = 30\n")
    refused('since: "seed" differs')


def test_a_folder_of_the_first_release_goes_on_as_that_release_flew(tmp_path):
    samples = ROOT / "tests/released/f6290eb"
    out = shutil.copytree(samples / "training", tmp_path / "out")
    (out / "card.json").unlink()
    (scenario,) = train(samples / "recipe.toml", out)["resolved_scenarios"]
    assert scenario["aircraft"]["flares"] == 2
    assert not {"fit", "dispersion_from"} & set(scenario)  # So they are read as they were then.
    assert train(samples / "recipe.toml", out)["resolved_scenarios"] == [scenario]


@pytest.mark.parametrize(
    ("base", "scenarios"), [("flares-learned", [{"extends": "s.toml"}]), ("scripts", ["s.toml"])]
)
def test_a_path_is_relative_to_the_recipe_that_holds_it(tmp_path, monkeypatch, base, scenarios):
    def flares(*arguments):
        return load_scenarios(load_recipe(*arguments))[0].aircraft.flares

    monkeypatch.chdir(tmp_path)
    for count, folder in enumerate((".", "parent", "child"), start=1):
        put(Path(folder, "s.toml"), f"{SCENARIO}aircraft.flares = {count}".encode())
    listed = json.dumps(scenarios).replace(":", " =")
    put(Path("parent/r.toml"), f'extends = "{base}"\nscenarios = {listed}'.encode())
    put(Path("child/r.toml"), b'extends = "../parent/r.toml"')
    assert flares("child/r.toml") == 2
    assert flares("child/r.toml", {"scenarios": scenarios}) == 1
    Path("parent/s.toml").unlink()
    assert flares("child/r.toml") == 1  # As the first release read it.
    Path("s.toml").unlink()
    with pytest.raises(InputError, match=r"parent.s\.toml"):
        flares("child/r.toml")


def test_no_training_flies_a_users_seed_or_a_reserved_one(card, monkeypatch):
    flown = set()
    start = Flares.start

    def spy(self, which, seeds):
        flown.update(seeds.tolist())
        start(self, which, seeds)

    monkeypatch.setattr(Flares, "start", spy)
    train("recipe.toml", "new")
    assert {seed for seed in flown if seed < 2_000_000} == set(VALIDATION_SEEDS[:16])
    with pytest.raises(InputError, match=r'"evaluation_runs" is 35715.*35714 at the most'):
        train("flares-learned", "never", settings={"evaluation_runs": 35_715})  # 14 scenarios
    assert not Path("never").exists()


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize(
    ("recipe", "name"),
    [
        ("recipe.toml", "training.json"),
        ("recipe.toml", "card.json"),
        ("recipe.toml", "policy.onnx"),
        ("recipe.toml", "checkpoint.pt"),
        ("scripts", "scripts.json"),
        ("detector", "frames/images/train/000003.png"),
        ("detector", "yolo/weights/best.pt"),
    ],
)
def test_a_users_file_with_an_outputs_name_is_refused(card, recipe, name, force):
    put(Path("mine", name), MINE)
    refused(f"{Path(name).name}: is in the way", recipe, "mine", force=force)


def test_force_deletes_the_trainings_own_files_and_no_others(card):
    names = ("notes.txt", "tensorboard/events.out.tfevents.1.mine", "frames/data.yaml", "yolo/a.pt")
    mine = [put(Path("out", name), MINE) for name in names]
    (events,) = Path("out/tensorboard").glob("*.evadebench")
    assert train("recipe.toml", "out", seed=1, force=True)["sha256"] != card["sha256"]
    assert not events.exists()
    assert [path.read_bytes() for path in mine] == [MINE] * 4
    refused("data.yaml: is in the way", "detector", force=True)
    put(Path("out/card.json"), MINE)
    refused("card.json: is in the way", force=True)


def test_force_never_deletes_an_input(card):
    shutil.copy("near.toml", "out/checkpoint.pt")
    refused("is an input", settings={"scenarios": [{"extends": "out/checkpoint.pt"}]}, force=True)


@pytest.mark.parametrize(
    ("missing", "halved"),
    [
        (["policy.onnx"], []),
        (["policy.onnx", "checkpoint.pt"], []),
        (["card.json"], ["policy.onnx"]),
        (["training.json"], []),
        ([], ["card.json"]),
        ([], ["training.json"]),
    ],
)
def test_a_half_copied_folder_is_mended(card, missing, halved):
    policy = Path("out/policy.onnx").read_bytes()
    for name in missing:
        Path("out", name).unlink()
    for name in halved:
        cut(Path("out", name))
    assert train("recipe.toml", "out")["curve"] == card["curve"]
    assert Path("out/policy.onnx").read_bytes() == policy
    for name in ("card.json", "training.json"):
        assert json.loads(Path("out", name).read_text())["settings"] == card["settings"]


@pytest.mark.parametrize("name", ["policy.onnx", "checkpoint.pt", "training.json"])
def test_a_cut_file_that_cannot_be_mended_is_refused_by_name(card, name):
    if name != "policy.onnx":
        Path("out/card.json").unlink()
    cut(Path("out", name))
    refused(f"{name}:? is (cut|damaged)")
    assert train("recipe.toml", "out", force=True)["sha256"] == card["sha256"]


def test_frames_are_rendered_again_only_if_one_is_missing_or_cut(tmp_path):
    def rendered():
        reports = []
        render_frames(tmp_path, {"train": 2}, 0, lambda *done: reports.append(done))
        return len(reports)

    assert rendered() == 2
    whole = contents(tmp_path)
    put(tmp_path / "frames/labels/train.cache", b"cut")
    assert rendered() == 0
    for harm in (cut, Path.unlink):
        harm(tmp_path / "frames/images/train/000001.png")
        assert rendered() == 2
        assert contents(tmp_path) == whole
    put(tmp_path / "frames/images/train/mine.png", MINE)
    with pytest.raises(InputError, match=r"mine\.png: is not one of"):
        rendered()


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize(("room", "file"), [(100, "training.json"), (8000, "checkpoint.pt")])
def test_a_write_that_fails_is_one_error_and_the_training_goes_on(card, room, file):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(BenchError, match=f"{file}: cannot be written: File too large"):
            train("recipe.toml", "full")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert train("recipe.toml", "full")["sha256"] == card["sha256"]
    curves = EventAccumulator("full/tensorboard").Reload()
    points = [(point.step, point.value) for point in curves.Scalars("escape_rate")]
    assert points == [(row["episodes"], row["escape_rate"]) for row in card["curve"][1:]]


def test_the_callers_threads_and_generators_are_left_as_they_were(card):
    def state():
        legacy = np.random.get_state()  # noqa: NPY002
        generators = (torch.get_rng_state().tolist(), random.getstate(), legacy[1].tolist())
        return torch.get_num_threads(), generators

    torch.manual_seed(77)
    before = state()
    train("recipe.toml", "new", settings={"threads": before[0] + 1})
    assert state() == before
