"""A user's policy flies as it is named, repeats for a seed, and leaves its caller as it was."""

import os
import random
import signal
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper

import evadebench
from evadebench import InputError
from support import as_json

IDEAL = {"seeker": "ideal", "time_limit": 2}


def fly(policy, seed=0):
    return evadebench.run("head-on", policy=policy, seed=seed, settings=IDEAL, in_process=True)


def save_network(path, nodes, weights, **options):
    graph = helper.make_graph(
        nodes,
        "policy",
        [helper.make_tensor_value_info("seen", TensorProto.FLOAT, [1, 8])],
        [helper.make_tensor_value_info("action", TensorProto.FLOAT, [1, 4])],
        [numpy_helper.from_array(np.float32(value), name) for name, value in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, str(path), **options)
    return path


def save_with_weights_beside(folder, gate):
    nodes = [helper.make_node("Gemm", ["seen", "weight", "bias"], ["action"])]
    weights = {"weight": np.zeros((8, 4)), "bias": [0, -1, 0, gate]}
    options = {"save_as_external_data": True, "location": "policy.onnx.data", "size_threshold": 0}
    return save_network(folder / "policy.onnx", nodes, weights, **options)


def test_weights_beside_a_model_are_its_own_and_are_in_its_hash(tmp_path, monkeypatch):
    holds = save_with_weights_beside(tmp_path / "holds", -1)
    drops = save_with_weights_beside(tmp_path / "drops", 1)
    monkeypatch.chdir(holds.parent)
    held = fly(holds)
    dropped = fly(drops)
    assert holds.read_bytes() == drops.read_bytes()
    assert (held.flares_used, dropped.flares_used) == (0, 10)
    assert held.modules["decision"]["sha256"] != dropped.modules["decision"]["sha256"]
    assert held.modules["decision"]["runtime"].startswith("onnxruntime 1.")


def test_missing_or_short_weights_are_refused_by_name(tmp_path):
    model = save_with_weights_beside(tmp_path / "own", 1)
    weights = model.with_name("policy.onnx.data")
    weights.write_bytes(weights.read_bytes()[:-4])
    with pytest.raises(InputError, match=r"policy\.onnx\.data is shorter"):
        fly(model)
    weights.unlink()
    with pytest.raises(InputError, match=r"policy\.onnx\.data: cannot be read"):
        fly(model)


def test_sampling_inside_onnx_follows_the_seed(tmp_path):
    nodes = [helper.make_node("RandomNormal", [], ["action"], shape=[1, 4])]
    model = save_network(tmp_path / "sampling.onnx", nodes, {})
    exact = IDEAL | {"dispersion": 0}
    rows = evadebench.campaign(
        "head-on", 3, tmp_path / "out", policy=model, settings=exact, workers=1
    )
    alone = [
        evadebench.run("head-on", policy=model, seed=seed, settings=exact, in_process=True).digest
        for seed in range(3)
    ]
    assert len(set(alone)) == 3
    assert all(digest in rows.runs_csv.read_text() for digest in alone)


def test_torch_is_seeded_even_if_the_policy_imports_it_in_mid_run(tmp_path):
    (tmp_path / "own.py").write_text(
        "def policy(seen):\n    import torch\n    return torch.randn(4).tolist()"
    )
    policy = f"{tmp_path}/own.py:policy"
    words = ("run", "head-on", "--policy", policy, "--set", "seeker=ideal", "--set", "time_limit=2")
    assert as_json(*words, "--seed", 3)["digest"] == fly(policy, 3).digest != fly(policy, 4).digest


def test_the_callers_generators_folder_and_imports_are_left_as_they_were(tmp_path):
    def next_draws():
        return random.random(), np.random.normal(), torch.rand(1).item()  # noqa: NPY002

    def seed_all():
        random.seed(1)
        np.random.seed(1)  # noqa: NPY002
        torch.manual_seed(1)
        next_draws()

    (tmp_path / "gate.txt").write_text("1")
    (tmp_path / "helper_of_own.py").write_text("import torch\nNOISE = torch.rand")
    (tmp_path / "own.py").write_text(
        "import os, helper_of_own\nos.chdir(os.path.dirname(__file__))\n"
        "def policy(seen):\n    return [*helper_of_own.NOISE(3), int(open('gate.txt').read())]"
    )
    seed_all()
    wanted = next_draws()
    seed_all()
    before = (Path.cwd(), list(sys.path), list(sys.argv), sys.modules["__main__"])
    assert fly(f"{tmp_path}/own.py:policy").flares_used == 10
    assert (Path.cwd(), sys.path, sys.argv, sys.modules["__main__"]) == before
    assert next_draws() == wanted
    assert "helper_of_own" not in sys.modules


def test_a_file_imports_as_it_does_under_python(tmp_path):
    """A neighbour wins over a library, even one that is imported already."""
    (tmp_path / "own").mkdir()
    (tmp_path / "own/pytest.py").write_text("GATE = 1")
    (tmp_path / "shared_code.py").write_text("DOWN = -1")
    (tmp_path / "own/policy.py").write_text(
        "import argparse, dataclasses, pathlib, pickle, sys\n"
        "argparse.ArgumentParser().parse_args()\n"
        "sys.path.append(str(pathlib.Path(__file__).parent.parent))\n"
        "import shared_code\n"
        "@dataclasses.dataclass\nclass Weights:\n    size: 'int' = 0\n"
        "assert pickle.loads(b'c__main__\\nWeights\\n.') is Weights\n"
        "def policy(seen):\n    from pytest import GATE\n"
        "    return [0, shared_code.DOWN, 0, GATE]\n"
        "if __name__ == '__main__':\n    raise SystemExit('only for python FILE')"
    )
    assert fly(f"{tmp_path}/own/policy.py:policy").flares_used == 10
    assert (sys.modules["pytest"], "shared_code" in sys.modules) == (pytest, False)


def test_a_policy_cannot_swallow_ctrl_c():
    calls = []

    def careless(seen):
        calls.append(seen)
        try:
            os.kill(os.getpid(), signal.SIGINT)
            sum(range(10))
        except BaseException:
            calls.append("caught")
        return [0, 0, 0, -1]

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            fly(careless)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert (len(calls), fly("none").outcome) == (2, "timeout")
