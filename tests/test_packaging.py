"""What is installed."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from support import ROOT

EXTRAS = ("torch", "ultralytics", "cv2", "PySide6", "distributed", "onnx", "av", "scipy", "pandas")
BLOCK = f"import sys\nsys.modules.update(dict.fromkeys({EXTRAS}))\n"


def run_with(folder, prelude, *words, path=(), status=0):
    """Run the command line in a clean process. It and its children start with the prelude."""
    (folder / "sitecustomize.py").write_text(prelude)
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith(("PYTEST", "YOLO"))
    }
    environment["NUMBA_OPT"] = "0"  # It compiles sooner.
    environment["PYTHONPATH"] = os.pathsep.join(map(str, (folder, *path)))
    done = subprocess.run(
        (sys.executable, "-m", "evadebench", *map(str, words)),
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    return done


def lend_compiled_code(site):
    """Compiling the physics again would take a minute. The scene is left to compile."""
    decision = ROOT / "modules/decision"
    for file in decision.glob("**/__pycache__/*.nb?"):
        copy = site / file.relative_to(decision)
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(file, copy)


def test_the_wheel_flies_outside_the_checkout_with_none_of_the_extras(tmp_path):
    subprocess.run(
        (sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path),
        cwd=ROOT,
        check=True,
        capture_output=True,
    )
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert len(list(site.glob("*/py.typed"))) == 6
    assert not list(site.rglob("*.nbi"))
    lend_compiled_code(site)
    prelude = BLOCK + f"import evadebench\nassert evadebench.__file__.startswith({str(site)!r})\n"
    done = run_with(
        tmp_path,
        prelude,
        "run",
        "head-on",
        "--json",
        "--picture",
        "run.png",
        "--record",
        "run.mcap",
        path=[site],
    )
    assert json.loads(done.stdout)["opponent"] == "flares-1"
    assert "sitecustomize" not in done.stderr  # Python reports a failed prelude there.
    assert list(site.glob("evadebench_scene/__pycache__/*.nbi"))
    assert "torch" not in str(
        tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    )


@pytest.mark.parametrize(
    ("words", "extra"),
    [
        (("train", "detector", "--out", "x"), "train"),
        (("console",), "console"),
        (("campaign", "orbit", "--runs", 1, "--out", "x", "--cluster", "127.0.0.1:1"), "cluster"),
    ],
)
def test_a_missing_extra_is_one_line_with_its_command(tmp_path, words, extra):
    assert run_with(tmp_path, BLOCK, *words, status=2).stderr.endswith(
        f'pip install ".[{extra}]"\n'
    )


def test_help_needs_none_of_the_slow_imports(tmp_path):
    prelude = "import sys\nsys.modules.update(numpy=None, pydantic=None, gymnasium=None)\n"
    done = run_with(tmp_path, prelude, "--help")
    assert "Usage: evadebench" in done.stdout
    assert not done.stderr
