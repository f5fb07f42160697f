import html
import json
import re
import resource
import shlex
import shutil
import signal
import sys

import numpy as np
import pandas
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evadebench
from evadebench import InputError
from evadebench.campaigns.statistics import paired_interval, student_quantile, wilson
from support import ROOT, all_gone, as_json, command, free_address, wait_until

FITTED = {"seeker": "fitted"}
LONG = (
    "campaign",
    "head-on",
    "--set",
    "seeker=fitted",
    "--policy",
    "single",
    "--policy",
    "random",
    "--runs",
    700,
)
OWN = "def policy(seen):\n    return [0, -1, 0, 1 if seen[0] < {} and seen[7] > 0.7 else -1]\n"


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    return folder, as_json(*LONG, "--out", folder, "--workers", 1)


def saved(folder, size=20_000):
    return wait_until(
        lambda: (folder / "runs.csv").exists() and (folder / "runs.csv").stat().st_size > size
    )


@given(st.integers(1, 5000), st.floats(0, 1))
def test_wilsons_interval_is_scipys(trials, share):
    successes = round(share * trials)
    assert wilson(successes, trials) == pytest.approx(
        tuple(stats.binomtest(successes, trials).proportion_ci(method="wilson")), abs=1e-9
    )


@pytest.mark.parametrize("freedom", [1, 2, 4, 30, 1000])
def test_students_quantile_is_scipys(freedom):
    assert student_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-4)


def test_the_paired_interval_covers_the_truth_95_times_in_100():
    counts = np.random.default_rng(0).multinomial(200, (0.1, 0.04, 0.86), 4000)
    intervals = np.array(
        [paired_interval(first - second, first + second, 200) for first, second, _ in counts]
    )
    assert np.mean((intervals[:, 0] < 0.06) & (intervals[:, 1] > 0.06)) == pytest.approx(
        0.95, abs=0.015
    )


def test_the_rows_are_what_pandas_makes_of_the_csv(unbroken):
    folder, rows = unbroken
    runs = pandas.read_csv(folder / "runs.csv")
    for row in rows:
        own = runs[runs.policy == row["policy"]]
        assert own.seed.tolist() == list(range(700))
        assert (row["runs"], row["escaped"], row["errors"], row["point"]) == (
            700,
            (own.outcome == "escaped").sum(),
            0,
            {},
        )
        assert (row["mean_flares"], row["mean_miss_m"]) == pytest.approx(
            (own.flares_used.mean(), own.miss_distance_m.mean())
        )
    (difference,) = pandas.read_csv(folder / "figures/paired-differences.csv").itertuples()
    assert (difference.pairs, difference.difference) == (
        700,
        pytest.approx(rows[0]["escape_rate"] - rows[1]["escape_rate"]),
    )
    assert {path.stem for path in folder.glob("figures/*.pdf")} == {
        path.stem for path in folder.glob("figures/*.csv")
    }
    assert not re.search(r'(src|href)="(?!data:)', (folder / "report.html").read_text())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_two_workers_go_on_after_an_interruption_to_the_same_file(unbroken, spawn, tmp_path, stop):
    process = spawn(*LONG, "--out", tmp_path, "--workers", 2)
    saved(tmp_path)
    workers = psutil.Process(process.pid).children()
    process.send_signal(stop)
    assert process.wait(20) != 0
    assert all_gone(workers, 20)
    assert as_json(*LONG, "--out", tmp_path, "--workers", 2) == unbroken[1]
    assert (tmp_path / "runs.csv").read_bytes() == (unbroken[0] / "runs.csv").read_bytes()


def test_it_goes_on_after_a_full_disk_and_a_larger_count_extends_it(unbroken, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_001, 30_001))

    assert (
        "The same command goes on"
        in command(*LONG, "--out", tmp_path, "--workers", 1, status=3, preexec_fn=small_disk).stderr
    )
    assert as_json(*LONG[:-1], 200, "--out", tmp_path, "--workers", 1)[0]["runs"] == 200
    assert (unbroken[0] / "runs.csv").read_bytes().startswith((tmp_path / "runs.csv").read_bytes())
    assert as_json(*LONG, "--out", tmp_path) == unbroken[1]


def test_a_cluster_gives_the_same_rows_without_a_shared_disk_though_a_worker_is_killed(
    spawn, tmp_path
):
    address = free_address()
    dask = (sys.executable, "-m", "dask")
    for name in ("client", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "client/own.py").write_text(OWN.format(1500))
    (tmp_path / "client/own.toml").write_text('extends = "head-on"\nseeker = "fitted"')
    spawn(
        "scheduler",
        "--host",
        address,
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        program=dask,
        stderr=-3,
    )
    options = (
        "--host",
        "127.0.0.1",
        "--nthreads",
        1,
        "--no-nanny",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    )
    workers = [
        spawn("worker", address, *options, program=dask, cwd=tmp_path / "elsewhere", stderr=-3)
        for _ in range(2)
    ]
    words = (
        "campaign",
        "own.toml",
        "--policy",
        "own.py:policy",
        "--policy",
        "single",
        "--runs",
        400,
    )
    client = spawn(*words, "--out", "far", "--cluster", address, "--json", cwd=tmp_path / "client")
    saved(tmp_path / "client/far", 15_000)
    workers[0].kill()
    assert client.poll() is None
    assert json.loads(client.communicate(timeout=200)[0]) == as_json(
        *words, "--out", "near", cwd=tmp_path / "client"
    )


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "first_seed"),
        ({"settings": FITTED | {"aircraft.speed": 211}}, "aircraft"),
        ({"policy": "single"}, "policies"),
        ({"settings": {}}, "opponent"),
    ],
)
def test_a_folder_with_another_campaign_is_refused_and_left_alone(
    unbroken, tmp_path, change, named
):
    folder = shutil.copytree(unbroken[0], tmp_path / "copy")
    with pytest.raises(InputError, match=f"holds a campaign with other .*{named}"):
        evadebench.campaign(
            "head-on", 1600, folder, **{"policy": ["single", "random"], "settings": FITTED} | change
        )
    assert all(
        (folder / name).read_bytes() == (unbroken[0] / name).read_bytes()
        for name in ("runs.csv", "manifest.json")
    )


def test_a_changed_model_or_a_sorted_csv_is_refused(tmp_path):
    def fly():
        return evadebench.campaign(
            "head-on",
            3,
            tmp_path / "out",
            policy=f"{tmp_path}/own.py:policy",
            settings=FITTED,
            workers=1,
        )

    (tmp_path / "own.py").write_text(OWN.format(1500))
    header, *lines = fly().runs_csv.read_bytes().splitlines(keepends=True)
    (tmp_path / "out/runs.csv").write_bytes(b"".join((header, *reversed(lines))))
    with pytest.raises(InputError, match="line 2 is not as the campaign wrote it"):
        fly()
    (tmp_path / "own.py").write_text(OWN.format(1400))
    with pytest.raises(InputError, match="other policy_sha256"):
        fly()


def test_a_run_of_the_image_loop_flies_again_alone_by_the_reports_command(short, tmp_path):
    words = (
        "--policy",
        "single",
        "--seed",
        40,
        "--sweep",
        "single.velocity=[0,-30,0],[0,0,30]",
        "--sweep",
        "sensor.noise=1,2.5",
    )
    rows = as_json("campaign", short, "--runs", 6, "--out", tmp_path, *words)
    assert [row["point"] for row in rows[1:3]] == [
        {"single.velocity": [0, -30, 0], "sensor.noise": 2.5},
        {"single.velocity": [0, 0, 30], "sensor.noise": 1},
    ]
    printed = html.unescape(
        re.findall(r"evadebench run .*", (tmp_path / "report.html").read_text())[-1]
    )
    again = as_json(*shlex.split(printed, comments=True)[1:])
    runs = pandas.read_csv(tmp_path / "runs.csv")
    assert runs[runs.digest == again["digest"]][["seed", "outcome"]].values.tolist()[0] == [
        again["seed"],
        "hit",
    ]
    assert (tmp_path / "figures/sweep-sensor-noise.pdf").exists()


def test_a_run_that_raises_is_reported_and_counts_as_not_escaped(tmp_path):
    (tmp_path / "frail.py").write_text(
        "def policy(seen):\n    assert seen[0] < 10200, '=boom\\n<b>'\n    return [0, 0, 0, -1]"
    )
    words = (
        "campaign",
        "head-on",
        "--set",
        "seeker=ideal",
        "--policy",
        f"{tmp_path}/frail.py:policy",
        "--runs",
        30,
    )
    done = command(*words, "--out", tmp_path / "out", "--workers", 1, "--json", status=3)
    (row,) = json.loads(done.stdout)
    assert (row["runs"], row["escaped"], 0 < row["errors"] < 30) == (30, 0, True)
    assert "at tick 0, raised AssertionError" in done.stderr
    assert (pandas.read_csv(tmp_path / "out/runs.csv").outcome == "error").sum() == row["errors"]


def test_a_group_has_an_interval_across_its_members_and_names_stay_text(tmp_path):
    for number, distance in enumerate((200, 1500, 2500)):
        (tmp_path / f"seed{number}").mkdir()
        (tmp_path / f"seed{number}/own.py").write_text(OWN.format(distance))
    (scenario := tmp_path / "=<script>$x^$.toml").write_text(
        'extends = "head-on"\nseeker = "fitted"'
    )
    rows = evadebench.campaign(
        scenario,
        50,
        tmp_path / "out",
        policy=[f"_@<i>={tmp_path}/seed*/own.py:policy", "none"],
        workers=1,
    )
    rates = [member.escape_rate for member in rows[0].members]
    assert (len(rates), rows[0].runs, rows[0].escape_rate) == (
        3,
        150,
        pytest.approx(np.mean(rates)),
    )
    assert rows[0].escape_ci95 == pytest.approx(
        np.clip(stats.t.interval(0.95, 2, np.mean(rates), stats.sem(rates)), 0, 1), abs=1e-3
    )
    assert not re.search("<script|<i>", rows.report.read_text())
    assert set(pandas.read_csv(rows.runs_csv).scenario) == {"'=<script>$x^$"}


def test_the_spacecraft_game_has_kills_and_no_flares(tmp_path):
    (row,) = evadebench.campaign(
        "orbit-literal", 20, tmp_path, policy=f"{ROOT}/examples/orbit_policy.py:Policy", workers=1
    )
    assert (row.mean_flares, row.kills) == (
        None,
        pandas.read_csv(tmp_path / "runs.csv").interceptor_killed.sum(),
    )


def test_policies_keep_their_own_neighbours_and_a_changed_one_is_refused(tmp_path):
    def fly(runs):
        policies = [f"{tmp_path}/{name}/own.py:policy" for name in "ab"]
        return evadebench.campaign(
            "head-on", runs, tmp_path / "out", policy=policies, settings=FITTED, workers=1
        )

    for name, gate in (("a", 1), ("b", -1)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "params.py").write_text(f"GATE = {gate}")
        (tmp_path / name / "own.py").write_text(
            "import params\ndef policy(seen):\n    from params import GATE\n"
            "    return [0, 0, 0, GATE]"
        )
    assert [row.mean_flares for row in fly(3)] == [10, 0]
    (tmp_path / "b/params.py").write_text("GATE = 0.5")
    with pytest.raises(InputError, match="other imports_sha256"):
        fly(4)


class Counting:
    def __init__(self, flares=2):
        self.left = flares

    def __call__(self, seen):
        self.left -= 1
        return [0, 0, 0, self.left + 0.5]


def test_each_run_gets_its_own_copy_of_an_object_and_numpy_values_will_do(tmp_path):
    policies = {"three": Counting(3), "default": Counting}
    sweep = {"aircraft.position": [(1000, 0, np.int64(9000))]}
    rows = evadebench.campaign(
        "head-on", np.int64(3), tmp_path, policy=policies, settings=FITTED, sweep=sweep, workers=1
    )
    assert [(row.policy, row.mean_flares) for row in rows] == [("three", 3), ("default", 2)]
