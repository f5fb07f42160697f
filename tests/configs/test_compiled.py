"""Compiled code follows its source, needs no writable folder, and loses no Ctrl-C."""

import os
import subprocess
import sys

import pytest

CONSTANTS = "import numpy as np\nGAIN = 2.0\nTABLE = np.array([1.0, 2.0])\nPAIR = (0.0, 0.0)\n"
PHYSICS = """
import constants
from constants import GAIN
from evadebench_configs.support.compiled import inlined
@inlined
def force(x):
    return GAIN * x + constants.TABLE[1] + sum([constants.PAIR[k] for k in range(2)]) + 0.5
"""
FLIGHT = """
import physics
from evadebench_configs.support.compiled import compiled
@compiled
def fly(x):
    return physics.force(x)
"""
FLY = "import flight; print(flight.fly(10.0), sum(flight.fly.stats.cache_hits.values()))"
INTERRUPT = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt_a_callback(frame, event, argument):
    if event == "call" and frame.f_code.co_name.startswith("_raw_object_cache"):
        sys.setprofile(None)
        os.kill(os.getpid(), signal.SIGINT)
import flight
sys.setprofile(interrupt_a_callback)
try:
    flight.fly(10.0)
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.fixture
def project(tmp_path):
    for name, text in (("constants", CONSTANTS), ("physics", PHYSICS), ("flight", FLIGHT)):
        (tmp_path / f"{name}.py").write_text(text)
    return tmp_path


def python(folder, code, **variables):
    done = subprocess.run(
        (sys.executable, "-B", "-c", code),
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_an_edit_to_anything_that_is_compiled_in_flies_at_once(project):
    assert python(project, FLY) == ["22.5", "0"]
    assert python(project, FLY) == ["22.5", "1"]
    for name, old, new, wanted in (
        ("constants", "GAIN = 2.0", "GAIN = 3.0", "32.5"),
        ("constants", "[1.0, 2.0]", "[1.0, 4.0]", "34.5"),
        ("constants", "(0.0, 0.0)", "(0.0, 1.0)", "35.5"),
        ("physics", "+ 0.5", "+ 0.7", "35.7"),
    ):
        file = project / f"{name}.py"
        file.write_text(file.read_text().replace(old, new))
        assert python(project, FLY) == [wanted, "0"]


def test_a_damaged_cache_is_written_again(project):
    python(project, FLY)
    for file in project.glob("__pycache__/*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    assert python(project, FLY) == ["22.5", "0"]
    assert python(project, FLY) == ["22.5", "1"]


def test_code_compiles_where_no_cache_folder_can_be_made(project):
    (blocked := project / "__pycache__").write_text("a file, so no folder can have this name")
    assert python(project, FLY, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["22.5", "0"]


def test_ctrl_c_is_raised_while_code_compiles_and_while_it_loads(project):
    assert python(project, INTERRUPT) == ["interrupted"]
    assert python(project, FLY)[0] == "22.5"
    assert python(project, INTERRUPT) == ["interrupted"]
