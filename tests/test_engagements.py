"""An engagement is a plug-in: the lander works everywhere, and the product names no engagement."""

import ast
import csv
import subprocess
import sys
import zipfile

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import evadebench
from support import ROOT, as_json, command

LANDER = ROOT / "examples/lander"
SOURCES = [
    path for top in ("bench", "configs", "modules", "proto") for path in (ROOT / top).rglob("*.py")
]
OWN_FILES = {
    "flares": (
        "modules/decision/evadebench_decision/flares/",
        "configs/evadebench_configs/flares",
        "bench/evadebench/training/flares/",
        "bench/evadebench/studies/",
    ),
    "orbit": (
        "modules/decision/evadebench_decision/orbit/",
        "configs/evadebench_configs/orbit",
        "bench/evadebench/studies/",
    ),
}
ALLOWED = (
    "FLARES_USED = ",  # The name of a difference between two rows, and not of the engagement.
    "DEFAULT_ENGAGEMENT = ",  # What the file format means by a scenario that names none.
    "from evadebench.training.flares.fitting import fit",  # A recipe's `method` chooses these two.
    "from evadebench_decision.flares.tuning import tune",
)


def test_the_lander_is_short_and_no_product_file_names_it():
    assert len((LANDER / "lander/__init__.py").read_text().splitlines()) < 200
    assert [path for path in SOURCES if "lander" in path.read_text().lower()] == []


def test_the_landers_wheel_has_its_entry_point_and_its_files(tmp_path):
    build = (sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path)
    subprocess.run(build, cwd=LANDER, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        declared = wheel.read("evadebench_lander-0.1.0.dist-info/entry_points.txt").decode()
        assert {"lander/scenarios/lander.toml", "lander/recipes/lander.toml"} < {*wheel.namelist()}
    assert declared.split() == ["[evadebench.engagements]", "lander", "=", "lander:LANDER"]


def test_a_free_fall_ends_at_the_closed_forms_speed(lander):
    result = evadebench.run("lander", policy="none", in_process=True)
    within_a_tick = pytest.approx(np.sqrt(2 * 1.62 * 60), abs=1.62 * 0.1)
    assert result.outcome == "crashed"
    assert result.figures == {"touchdown_m_s": within_a_tick, "fuel_m_s": 0}


def test_the_lander_is_run_recorded_verified_and_drawn(lander, tmp_path):
    result = as_json("run", "lander", "--record", "a.mcap", "--picture", "a.png", cwd=tmp_path)
    assert result["outcome"] == "landed"
    assert result["digest"] == evadebench.run("lander", in_process=True).digest
    assert "match" in command("replay", "a.mcap", "--verify", cwd=tmp_path).stdout
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_campaign_has_the_landers_own_columns_and_words(lander, tmp_path):
    rows = evadebench.campaign("lander", 5, tmp_path, policy=["autopilot", "none"], workers=1)
    assert [row.escaped for row in rows] == [5, 0]
    assert "outcome,touchdown_m_s,fuel_m_s,return,digest" in rows.runs_csv.read_text()
    assert "Landing rates" in rows.report.read_text()


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_the_lander_is_a_gymnasium_environment(lander):
    environment = gymnasium.make("evadebench/Lander-v0")
    check_env(environment.unwrapped, skip_render_check=True)
    observation, _ = environment.reset(seed=3)
    assert observation[1:].tolist() == [60, 0, 0]


def test_the_lander_learns_to_land(lander, tmp_path):
    command("train", "lander", "--out", "trained", cwd=tmp_path)
    policy = tmp_path / "trained/policy.onnx"
    (row,) = evadebench.campaign("lander", 20, tmp_path / "out", policy=policy, workers=1)
    assert row.escaped >= 16


def test_a_new_figure_breaks_neither_a_run_nor_an_old_campaign(install, tmp_path):
    plug_in = tmp_path / "grown.py"
    plug_in.write_text("from lander import *\n")
    install({}, LANDER)
    install({"lander": "grown:LANDER"}, tmp_path)
    campaign = ("campaign", "lander", "--workers", 1, "--out", "out", "--runs")
    command(*campaign, 2, cwd=tmp_path)
    plug_in.write_text(
        "import dataclasses\nfrom lander import *\n"
        "class Grown(Lander):\n"
        "    def figures(self, index):\n"
        "        return super().figures(index) | {'legs': 4}\n"
        "figures = (*LANDER.figures, Figure('legs', 'legs', is_count=True))\n"
        "LANDER = dataclasses.replace(LANDER, simulation=Grown, figures=figures)\n"
    )
    assert as_json("run", "lander")["figures"]["legs"] == 4
    command(*campaign, 3, cwd=tmp_path)
    with (tmp_path / "out/runs.csv").open(encoding="utf-8-sig") as file:
        runs = list(csv.DictReader(file))
    assert [run["outcome"] for run in runs] == ["landed"] * 3
    assert "legs" not in runs[0]


def test_a_broken_plug_in_is_named_and_stops_no_other(install, tmp_path):
    (tmp_path / "broken.py").write_text("1 / 0")
    install({"broken": "broken:GAME"}, tmp_path)
    done = command("run", "head-on", "--set", "seeker=ideal", "--in-process")
    assert '"broken" (broken:GAME) cannot be loaded: ZeroDivisionError' in done.stderr


def test_two_plug_ins_of_one_name_are_refused(lander, install, tmp_path):
    install({"lander": "rival:LANDER"}, tmp_path)
    (tmp_path / "own.toml").write_text('engagement = "lander"')
    with pytest.raises(evadebench.InputError, match='are the engagement "lander"'):
        evadebench.run(tmp_path / "own.toml")


def ties_to(name, source):
    """Return the lines that import an engagement's code, or hold its name as a whole string."""
    lines = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and node.value == name:
            lines.append(node.lineno)
        if isinstance(node, ast.Import | ast.ImportFrom):
            dotted = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
            if name in ".".join(dotted).split("."):
                lines.append(node.lineno)
    texts = source.splitlines()
    return [line for line in lines if not texts[line - 1].strip().startswith(ALLOWED)]


@pytest.mark.parametrize(
    "source",
    [
        'if scenario.engagement == "orbit": pass',
        'views = {"orbit": 1}',
        'match name:\n    case "orbit": pass',
        "from evadebench_configs.orbit import OrbitScenario",
        "from evadebench_decision import orbit",
    ],
)
def test_each_way_to_branch_on_an_engagement_is_found(source):
    assert ties_to("orbit", source)


@pytest.mark.parametrize("name", OWN_FILES)
def test_no_code_outside_an_engagements_own_files_branches_on_it(name):
    ties = []
    for path in SOURCES:
        relative = path.relative_to(ROOT).as_posix()
        if not relative.startswith(OWN_FILES[name]):
            ties += [f"{relative}:{line}" for line in ties_to(name, path.read_text())]
    assert ties == []
