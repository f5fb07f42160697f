"""Training sends nothing, and loses nothing. These tests need root, `unshare` and `ip`."""

import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evadebench
from evadebench_configs.sensor import Sensor
from evadebench_scene.dataset import write_dataset
from support import EVADEBENCH, ROOT

SILENCE = {"packets": 0, "unroutable": 0, "requests": []}
TINY = {"frames": 32, "test_frames": 16, "epochs": 1}
TRAIN = ["train", "detector", "--out", "out", *(f"--set={key}={n}" for key, n in TINY.items())]

IMPORTED_BEFORE = """
import os
from ultralytics.utils import events
assert events.events.enabled
events.events.url = "http://127.0.0.1:3000/analytics"
"""
UNCONFINED = """
from pathlib import Path
from ultralytics.models.yolo.detect import DetectionTrainer
Path("user/Ultralytics/Arial.ttf").touch()
out = os.path.abspath("project")
DetectionTrainer(overrides={"model": "yolov5n.yaml", "data": "frames/data.yaml", "project": out})
"""


def isolated(folder, *command):
    """Return what a command sent, in a namespace from which nothing can leave."""
    if not shutil.which("unshare") or subprocess.run(("unshare", "--net", "true")).returncode:
        pytest.skip("no network namespace can be made")
    script = Path(__file__).with_name("isolated.py")
    done = subprocess.run(
        ("unshare", "--net", sys.executable, script, "report.json", *map(str, command)),
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "report.json").read_text())


def write_frames(folder):
    write_dataset(folder / "frames", {"train": 4, "val": 2, "test": 2}, Sensor(), seed=1)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A training's folder, and what the training sent."""
    folder = tmp_path_factory.mktemp("trained")
    sent = isolated(folder, *EVADEBENCH, *TRAIN)
    return folder / "out", sent


def test_the_namespace_does_see_ultralytics_report_when_it_is_let(tmp_path):
    write_frames(tmp_path)
    sent = isolated(tmp_path, sys.executable, "-c", IMPORTED_BEFORE + UNCONFINED)
    assert {"/clearml", "/comet_ml", "/dvclive", "/mlflow", "/wandb"} <= set(sent["requests"])
    assert any("training" in path for path in sent["requests"])


def test_the_namespace_does_see_a_socket_that_c_opens(tmp_path):
    sent = isolated(tmp_path, "bash", "-c", "echo > /dev/tcp/127.0.0.1/3000")
    assert sent["packets"] > 0


def test_training_sends_nothing_and_its_model_names_no_path(trained):
    out, sent = trained
    assert sent == SILENCE
    assert str(out.parent).encode() not in (out / "detector.onnx").read_bytes()


def test_training_sends_nothing_though_ultralytics_was_imported_before(tmp_path):
    train = f"""
from evadebench.cli import app
app({TRAIN}, standalone_mode=False)
assert os.path.exists("out/detector.onnx")
assert '"api_key": "ul_0' in open("user/Ultralytics/settings.json").read()
"""
    assert isolated(tmp_path, sys.executable, "-c", IMPORTED_BEFORE + train) == SILENCE


def test_a_run_in_three_processes_keeps_to_loopback(trained, tmp_path):
    options = ("--detector", trained[0] / "detector.onnx", "--set", "time_limit=1")
    sent = isolated(tmp_path, *EVADEBENCH, "run", "head-on", *options)
    assert (sent["unroutable"], sent["requests"]) == (0, [])


def test_the_example_sends_nothing_and_makes_a_non_standard_opponent(short, tmp_path):
    write_frames(tmp_path)
    example = ROOT / "examples" / "train_detector.py"
    assert isolated(tmp_path, sys.executable, example, "frames", 1, "mine.onnx") == SILENCE
    result = evadebench.run(short, detector=tmp_path / "mine.onnx", in_process=True)
    assert result.opponent == "non-standard (detector mine.onnx)"


@pytest.fixture
def train_again(trained, tmp_path, confined):
    """Train, in this process and a new folder, on the frames of the training before."""
    import torch

    from evadebench_configs.recipe import DetectorRecipe
    from evadebench_detector import training

    rates = {"batch": 16, "learning_rate": 0.01, "full_contrast": 0.2}
    recipe = DetectorRecipe(method="yolo", **TINY | rates | {"epochs": 2, "threads": 1})
    (tmp_path / "yolo/weights").mkdir(parents=True)
    threads = torch.get_num_threads()
    yield lambda report=lambda *_: None: training.train(
        recipe, trained[0] / "frames", tmp_path, 0, report
    )
    torch.set_num_threads(threads)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[: len(data) // 2] + bytes(5000) + data[len(data) // 2 + 5000 :],
    ],
)
def test_a_damaged_checkpoint_is_refused_by_name(trained, train_again, tmp_path, damage):
    checkpoint = "yolo/weights/last.pt"
    (tmp_path / checkpoint).write_bytes(damage((trained[0] / checkpoint).read_bytes()))
    with pytest.raises(evadebench.InputError, match=r"last\.pt: is damaged\. Delete it"):
        train_again()


def test_a_full_disk_keeps_the_epoch_before_and_training_goes_on_from_it(train_again, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk_in_second_epoch(done, total):
        if done == total:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))

    try:
        with pytest.raises(evadebench.BenchError, match=r"last\.pt: cannot be written: File too"):
            train_again(fill_disk_in_second_epoch)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    batches = []
    assert train_again(lambda *counts: batches.append(counts)).exists()
    assert batches == [(3, 4), (4, 4)]
