"""Every example, run as its own first lines say."""

import ast
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

import evadebench
from evadebench_configs.models import ModelFile
from evadebench_detector import inference, shipped_detector
from evadebench_detector.offline import confine_ultralytics
from support import ROOT, as_json, command

EXAMPLES = ROOT / "examples"


def python(folder, *words):
    done = subprocess.run(
        (sys.executable, *map(str, words)), cwd=folder, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("scenario", "policy"),
    [("head-on", "flare_policy.py:policy"), ("orbit", "orbit_policy.py:Policy")],
)
def test_a_ten_line_policy_escapes_through_run_module_and_campaign(
    spawn, address, keys, tmp_path, scenario, policy
):
    given = f"{EXAMPLES}/{policy}"
    spawn("module", "decision", "--connect", address, "--keys", keys, "--policy", given)
    remote = evadebench.run(scenario, listen=address, remote=["decision"], keys=keys)
    (row,) = rows = evadebench.campaign(scenario, 20, tmp_path, policy=given, workers=1)
    assert remote.digest == as_json("run", scenario, "--policy", given)["digest"]
    assert remote.digest in rows.runs_csv.read_text()
    assert row.escape_rate > 0.25  # Doing nothing escapes none.


@pytest.mark.parametrize(
    ("name", "scenario", "settings"),
    [("Flares", "head-on", {"seeker": "fitted"}), ("Orbit", "orbit", {})],
)
def test_an_sb3_policy_scores_on_the_bench_as_in_the_environment(
    tmp_path, name, scenario, settings
):
    lines = python(
        tmp_path, EXAMPLES / "train_sb3.py", f"evadebench/{name}-v0", 250, "sac.onnx"
    ).splitlines()
    assert len(lines) == 3
    for seed, outcome, miss in map(str.split, lines):
        result = evadebench.run(
            scenario,
            policy=tmp_path / "sac.onnx",
            seed=int(seed),
            settings=settings,
            in_process=True,
        )
        assert (result.outcome, result.miss_distance_m) == (
            outcome,
            pytest.approx(float(miss), abs=0.2),
        )


def test_a_stock_model_trains_on_our_frames_and_is_a_non_standard_opponent(short, tmp_path):
    command("dataset", "--out", tmp_path / "frames", "--frames", 16)
    python(tmp_path, EXAMPLES / "train_detector.py", "frames", 1, "mine.onnx")
    assert (
        evadebench.run(short, detector=tmp_path / "mine.onnx", in_process=True).opponent
        == "non-standard (detector mine.onnx)"
    )


@pytest.mark.parametrize(("size", "channels"), [((320, 320), 3), ((192, 256), 1)])
def test_another_models_boxes_are_those_of_ultralytics_predict(
    recorded, tmp_path, monkeypatch, size, channels
):
    """The model is ours, given another input size, channel count and class order."""
    monkeypatch.setattr(os, "environ", os.environ.copy())
    confine_ultralytics(tmp_path)
    from ultralytics import YOLO

    model = onnx.load_from_string(shipped_detector().data)
    graph, (given, made) = model.graph, (model.graph.input[0].name, model.graph.output[0].name)
    graph.initializer.append(onnx.numpy_helper.from_array(np.array([0, 1, 2, 3, 6, 5, 4]), "order"))
    graph.node.append(onnx.helper.make_node("Gather", [made, "order"], ["reordered"], axis=1))
    graph.initializer.append(onnx.numpy_helper.from_array(np.array([0]), "first"))
    graph.node.insert(0, onnx.helper.make_node("Gather", ["colour", "first"], [given], axis=1))
    graph.input[0].CopyFrom(
        onnx.helper.make_tensor_value_info("colour", onnx.TensorProto.FLOAT, (1, channels, *size))
    )
    graph.output[0].CopyFrom(
        onnx.helper.make_tensor_value_info("reordered", onnx.TensorProto.FLOAT, (1, 7, "boxes"))
    )
    names = {0: "missile", 1: "flare", 2: "Aircraft"}
    metadata = {
        "names": names,
        "task": "detect",
        "stride": 32,
        "batch": 1,
        "imgsz": list(size),
        "channels": channels,
    }
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, path := tmp_path / "other.onnx")
    ours, theirs, compared = inference.Detector(ModelFile.read(path), 256, 256), YOLO(path), 0
    with evadebench.load(recorded[0]) as recording:
        for frame in map(recording.frame, (2, 20, 35)):
            wanted = theirs.predict(
                np.dstack([frame] * channels), conf=inference.LEAST_SCORE, imgsz=size, verbose=False
            )[0].boxes
            boxes = ours.recognise(frame).boxes
            assert [box.kind for box in boxes] == [
                names[int(number)].lower() for number in wanted.cls
            ]
            np.testing.assert_allclose(
                [(b.left, b.top, b.right, b.bottom, b.score) for b in boxes],
                wanted.data[:, :5],
                atol=0.01,
            )
            compared += len(boxes)
    assert compared >= 4


def test_the_standalone_module_imports_nothing_of_ours_and_conforms(spawn, address, keys, tmp_path):
    source = EXAMPLES / "standalone_detector.py"
    imports = [
        node
        for node in ast.walk(ast.parse(source.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert "evadebench" not in "".join(map(ast.unparse, imports))
    python(
        tmp_path,
        "-m",
        "grpc_tools.protoc",
        "-I",
        ROOT / "proto/evadebench_proto",
        "--python_out=.",
        "bench.proto",
    )
    spawn(
        source,
        address,
        keys,
        program=(sys.executable,),
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
    )
    assert (
        "FAILED"
        not in command("check-module", "detector", "--listen", address, "--keys", keys).stdout
    )
    assert (
        evadebench.run("head-on", listen=address, remote=["detector"], keys=keys).opponent
        == "non-standard (detector white-counter)"
    )


def test_the_notebook_runs_without_a_main_guard(tmp_path):
    assert "eager" in python(tmp_path, EXAMPLES / "notebook.py")
    assert (tmp_path / "out/head-on.png").exists()
