"""Every example, run as its own first lines say. detector/test_offline.py runs the detector's."""

import ast
import os
import subprocess
import sys

import pytest

import evadebench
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
    rows = evadebench.campaign(scenario, 20, tmp_path, policy=given, workers=1)
    (row,) = rows
    assert remote.digest == as_json("run", scenario, "--policy", given)["digest"]
    assert remote.digest in rows.runs_csv.read_text()
    assert row.escape_rate > 0.25  # Doing nothing escapes none.


def test_an_sb3_policy_scores_on_the_bench_as_in_the_environment(tmp_path):
    *lines, scored = python(
        tmp_path, EXAMPLES / "train_sb3.py", "head-on", 1, "ppo.onnx"
    ).splitlines()
    assert len(lines) == 3
    assert "quick score on the suite flares is 0." in scored
    for seed, outcome, miss in map(str.split, lines):
        result = evadebench.run(
            "head-on",
            policy=tmp_path / "ppo.onnx",
            seed=int(seed),
            settings={"seeker": "fitted"},
            in_process=True,
        )
        assert (result.outcome, result.miss_distance_m) == (
            outcome,
            pytest.approx(float(miss), abs=0.2),
        )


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


def test_recordings_become_a_minari_data_set_that_an_environment_repeats(tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))
    settings = {"seeker": "fitted", "decision_latency": [0, 0.3], "noise.range": 30}
    for seed in (1, 2):
        record = tmp_path / f"{seed}.mcap"
        evadebench.run("head-on", seed=seed, settings=settings, record=record, in_process=True)
    python(tmp_path, EXAMPLES / "minari_dataset.py", "evadebench/two-v0", "1.mcap", "2.mcap")
    episodes = list(minari.load_dataset("evadebench/two-v0").iterate_episodes())
    env = evadebench.make_env("head-on", settings=settings)
    for seed, episode in zip((1, 2), episodes, strict=True):
        first, _ = env.reset(seed=seed)
        observations, rewards, terminations, _, _ = zip(
            *map(env.step, episode.actions), strict=True
        )
        assert episode.observations.tolist() == [one.tolist() for one in (first, *observations)]
        assert episode.rewards.tolist() == list(rewards)
        assert episode.terminations.tolist() == list(terminations)
        assert 0.7 < sum(rewards) < 1
