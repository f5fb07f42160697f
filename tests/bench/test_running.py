import asyncio
import json
import signal
import subprocess
import sys
import time

import psutil
import pytest
from PIL import Image

import evadebench
from evadebench.checks import timing
from evadebench.core.durations import Durations
from evadebench_decision.thinned import Thinned
from support import SHORT, all_gone, as_json, command, wait_until


def modules_of(process, count=3):
    def all_of_them():
        children = psutil.Process(process.pid).children()
        return children if len(children) == count else None

    return wait_until(all_of_them)


def flying(spawn, recording, *words):
    """Start a slow run, and return once it has recorded some ticks."""
    process = spawn("run", "head-on", "--pace", 1, "--record", recording, *words)
    wait_until(lambda: recording.exists() and recording.stat().st_size > 200_000)
    return process


def test_three_processes_give_the_result_of_one(short, recorded, tmp_path):
    result = as_json("run", short, "--picture", tmp_path / "run.png")
    assert {
        key: result[key] for key in ("digest", "outcome", "miss_distance_m", "ticks")
    }.items() <= recorded[1].to_dict().items()
    assert len({result["modules"][role]["pid"] for role in ("decision", "scene", "detector")}) == 3
    assert all(
        set(result["latency_ms"][name]) == {"p50", "p99", "max"}
        for name in ("tick", "policy", "scene")
    )
    assert (result["complete"], result["opponent"], result["sim_time_s"]) == (
        True,
        "flares-1",
        pytest.approx(result["ticks"] / 20),
    )
    assert Image.open(tmp_path / "run.png").size == (1200, 840)


def test_pace_and_time_limits_change_wall_time_only(short, digest):
    result = evadebench.run(short, pace=4, settings={"answer_limit": 5})
    assert result.digest == digest
    assert result.loop_wall_s >= result.sim_time_s / 4


def test_a_seed_gives_one_digest_a_hundred_times_and_another_seed_another():
    settings = SHORT | {"sensor": {"width": 32, "height": 32}}
    digests = [
        evadebench.run("head-on", settings=settings, seed=k // 100, in_process=True).digest
        for k in range(101)
    ]
    assert (len(set(digests[:100])), len(set(digests))) == (1, 2)


@pytest.mark.parametrize(("users", "effective"), [(None, "0"), ("7", "7")])
def test_a_module_hashes_strings_alike_in_every_run(tmp_path, monkeypatch, users, effective):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    if users:
        monkeypatch.setenv("PYTHONHASHSEED", users)
    found = tmp_path / "hash.txt"
    (tmp_path / "own.py").write_text(
        f"import pathlib\npathlib.Path({str(found)!r}).write_text(str(hash('left')))\n"
        "def policy(seen):\n    return [0, 0]"
    )
    settings = {"step": 0.5, "decision_period": 0.5}
    evadebench.run("orbit", policy=f"{tmp_path}/own.py:policy", settings=settings)
    monkeypatch.setenv("PYTHONHASHSEED", effective)
    wanted = subprocess.check_output((sys.executable, "-c", "print(hash('left'))"))
    assert int(found.read_text()) == int(wanted)


def test_run_works_inside_an_event_loop(short, digest):
    async def cell():
        return evadebench.run(short)

    assert asyncio.run(cell()).digest == digest


def test_json_holds_nothing_that_a_policy_prints(tmp_path):
    (tmp_path / "random.py").write_text(
        "raise SystemExit('a file in the folder shadowed a library')"
    )
    (tmp_path / "own").mkdir()
    (tmp_path / "own/loud.py").write_text(
        "print('hello')\n"
        "def policy(seen):\n    import os; os.system('echo deciding')\n    return [0, 0]"
    )
    for words in ((), ("--in-process",)):
        arguments = (
            "run",
            "orbit",
            "--policy",
            "own/loud.py:policy",
            "--set",
            "step=0.5",
            "--set",
            "decision_period=0.5",
        )
        done = command(*arguments, "--json", *words, cwd=tmp_path)
        assert json.loads(done.stdout)["flares_used"] is None
        assert "deciding" in done.stderr


@pytest.mark.parametrize("role", ["decision", "detector"])
def test_a_killed_module_is_named_with_the_tick_and_the_recording_stays_whole(
    spawn, tmp_path, role
):
    process = flying(spawn, tmp_path / "run.mcap")
    children = modules_of(process)
    next(child for child in children if role in child.cmdline()).kill()
    assert process.wait(10) == 3
    message = process.stderr.read()
    with evadebench.load(tmp_path / "run.mcap") as recording:
        assert not recording.result.complete
        assert any(f"died at tick {recording.last_tick + more} (" in message for more in (0, 1))
    assert f"The {role} module" in message
    assert all_gone(children, 5)


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_however_the_bench_ends_no_module_outlives_it_and_the_recording_reads(
    spawn, tmp_path, stop, status
):
    process = flying(spawn, tmp_path / "run.mcap")
    children = modules_of(process)
    process.send_signal(stop)
    assert process.wait(10) == status
    assert all_gone(children, 5)
    assert "Traceback" not in process.stderr.read()
    replayed = as_json("replay", tmp_path / "run.mcap")
    assert (replayed["complete"], replayed["outcome"], replayed["ticks"] > 0) == (False, None, True)


def test_a_run_that_falls_behind_counts_overruns_and_does_not_race(tmp_path):
    calls = []

    def stumbling(seen):
        calls.append(time.perf_counter())
        if len(calls) == 3:
            time.sleep(0.6)
        return [0, 0, 0, -1]

    result = evadebench.run(
        "head-on", policy=stumbling, pace=2, settings={"seeker": "ideal", "time_limit": 2}
    )
    assert result.overruns >= 1
    assert calls[-1] - calls[3] > 0.9 * (len(calls) - 4) * 0.075  # A race would take no time.
    with pytest.raises(evadebench.BenchError, match="missed its deadline at tick"):
        evadebench.run(
            "head-on",
            policy=lambda seen: time.sleep(0.1) or [0] * 4,
            pace=1,
            settings={"seeker": "ideal", "on_deadline": "abort"},
        )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("run", "hed-on"), 'Did you mean "head-on"?'),
        (("run", "head-on", "--set", "speed"), "KEY=VALUE"),
        (("run", "head-on", "--pace", "0"), "The pace is 0"),
        (("run", "head-on", "--seed", "-1"), "The seed is -1"),
        (("run", "head-on", "--policy", "mine.py"), "mine.py:policy"),
        (("run", "head-on", "--detector", "none.onnx"), "none.onnx: cannot be read"),
        (("run", "head-on", "--listen", "127.0.0.1:7400"), "needs --keys"),
        (("run", "head-on", "--remote", "scene"), "needs --listen"),
        (("module", "scene", "--connect", "127.0.0.1:7400"), "needs --keys"),
    ],
)
def test_bad_input_is_one_line_and_status_2(words, message):
    done = command(*words, status=2)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_new_writes_a_scenario_that_flies_and_overwrites_nothing_unasked(tmp_path, short, digest):
    file = tmp_path / "mine.toml"
    command("new", file, "--from", short)
    assert evadebench.run(file, in_process=True).digest == digest
    text = file.read_text()
    assert "--force" in command("new", file, status=2).stderr
    assert "--force" in command("run", short, "--record", file, status=2).stderr
    assert file.read_text() == text
    assert all(name in command("list").stdout for name in ("tail-chase-far", "sogl-filtered"))


def test_time_reports_the_first_call_apart(tmp_path):
    (tmp_path / "cold.py").write_text(
        "import time\nwait = [0.3]\n"
        "def policy(seen):\n    wait and time.sleep(wait.pop())\n    return [0, 0]"
    )
    times = as_json("time", "orbit", "--policy", f"{tmp_path}/cold.py:policy")
    assert times["first_ms"] >= 300 > times["max"] >= times["p99"] >= times["p50"] > 0


def test_time_ends_though_each_run_has_one_decision(monkeypatch):
    monkeypatch.setattr(timing, "DECISIONS", 5)
    times = timing.time_policy("head-on", "none", {"time_limit": 0.05})
    assert times["decisions"] == 5


def test_percentiles_are_right_to_one_percent():
    durations = Durations()
    for milliseconds in range(1, 1001):
        durations.add(milliseconds / 1000)
    assert durations.in_milliseconds() == pytest.approx(
        {"p50": 500, "p99": 990, "max": 1000}, rel=0.01
    )


def test_a_thinned_history_is_bounded_even_and_ends_with_the_newest():
    history = Thinned(8)
    for number in range(1000):
        history.add(number)
        assert len(history.items) <= 10
        assert history.items[-1] == number
    assert history.items == [*range(0, 1000, 128), 999]
