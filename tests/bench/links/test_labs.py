"""Modules that the bench starts through a prefix. test_machines.py has them through a real sshd."""

import os
import shutil
import signal
import socket
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import evadebench
from evadebench import BenchError, InputError
from evadebench.links import lab_process
from evadebench.links.neighbours import neighbours_of
from evadebench.links.port import Port
from evadebench_detector import shipped_detector
from evadebench_proto.client import Client
from support import ELSEWHERE, all_gone, command, wait_until, write_lab

MINE = """
import sys
from parts.gate import GATE
print("loaded from", __file__, file=sys.stderr)
def policy(seen):
    return [0, -1, 0, 1 if seen[0] < GATE and seen[7] > 0.5 else -1]
"""
GATE = 'GATE = float(open("data/gate.txt").read()) + float(open("data/" + str(1)).read())'
STUCK = """
import pathlib, re, subprocess
def policy(seen):
    subprocess.Popen(["sleep", "600"])
    print("stuck in", pathlib.Path.cwd())
    re.match("(a*)*b", "a" * 100)  # No other thread gets a turn meanwhile.
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_a_lab_gets_the_users_files_and_flies_the_local_run(
    short, address, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"my code/a.py": MINE, "my code/parts/gate.py": GATE, "data/gate.txt": "1500"})
    write(tmp_path, {"data/1": "10"})
    shutil.copy(shipped_detector().paths[0], "own.onnx")
    models = {"policy": f"{tmp_path}/my code/a.py:policy", "detector": "own.onnx"}
    lab = write_lab(
        tmp_path, address, decision=ELSEWHERE | {"files": ["data/?"]}, detector=ELSEWHERE
    )
    result = evadebench.run(short, lab=lab, **models)
    (line,) = [line for line in capfd.readouterr().err.splitlines() if "loaded" in line]
    copy = Path(line.removeprefix("[decision] loaded from "))
    assert (copy.name, copy.exists()) == ("a.py", False)
    here = evadebench.run(short, in_process=True, **models)
    assert (result.digest, result.flares_used > 0) == (here.digest, True)
    for role, module in here.modules.items():
        assert result.modules[role] | {"pid": 0} == module | {"pid": 0}


def test_only_what_a_policy_refers_to_is_handed_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = f'import helper, os\nfiles = "w.npy", "../up.txt", "{tmp_path}/up.txt", "{"x" * 999}"'
    files = ("lib/deep.py", "w.npy", "private.py", "private.txt", "../up.txt")
    write(tmp_path / "p", dict.fromkeys(files, "") | {"a.py": code, "helper.py": "import lib, a"})
    monkeypatch.chdir(tmp_path / "p")
    found = {path.name for path in neighbours_of(tmp_path / "p/a.py")}
    assert found == {"helper.py", "deep.py", "w.npy"}


def test_a_killed_bench_leaves_no_process_and_no_file_and_no_secret_was_on_a_command_line(
    spawn, address, tmp_path
):
    write(tmp_path, {"stuck.py": STUCK})
    lab = write_lab(tmp_path, address, decision=ELSEWHERE)
    bench = spawn(
        "run",
        "orbit",
        "--policy",
        "stuck.py:policy",
        "--lab",
        lab,
        "--json",
        cwd=tmp_path,
        start_new_session=True,
    )
    line = next(line for line in bench.stderr if line.startswith("[decision] stuck in"))
    folder = Path(line.split(maxsplit=3)[3].partition("/files/")[0])
    started = psutil.Process(bench.pid).children(recursive=True)
    command_lines = " ".join(word for process in started for word in process.cmdline())
    assert "sleep 600" in command_lines
    assert (folder / "keys/decision.secret").read_text() not in command_lines
    assert folder.stat().st_mode & 0o077 == 0
    os.killpg(bench.pid, signal.SIGKILL)
    assert all_gone(started, 10)
    assert not folder.exists()


def test_a_key_that_is_issued_anew_voids_the_last(address, tmp_path):
    with closing(Port(print, lab_address=address)) as port:
        write(tmp_path / "old", port.issue_keys("scene"))
        write(tmp_path / "new", port.issue_keys("scene"))
        with closing(Client("scene", address, tmp_path / "new")) as client:
            wait_until(lambda: client.check() or client.connected)
        with (
            closing(Client("scene", address, tmp_path / "old")) as client,
            pytest.raises(InputError, match=r"does not know scene\.secret"),
        ):
            wait_until(client.check, 10)


OLD = 'test "$1" = --version && echo evadebench 0.1.0 || { echo No such command >&2; exit 2; }'


@pytest.mark.parametrize(
    ("machine", "said"),
    [
        ({"via": ["no-such-prefix"]}, '"no-such-prefix" cannot be run on this machine'),
        ({"via": "env", "command": "evadebenhc"}, 'evadebenhc.: No such file.*lab\'s "command"'),
        ({"via": ["sh", "-c", "echo evadebench 9.9; cat"]}, r"is evadebench 9\.9, and the bench"),
        ({"via": ["sh", "-c", OLD], "command": "old"}, r"is evadebench 0\.1\.0, and the bench"),
        ({"via": ["sh", "-c", "echo Password:; exec sleep 600"]}, "nothing came .* Password:"),
        (ELSEWHERE | {"via": ["sh", "-c", '"$@" </dev/null', "-"]}, "must pass standard input on"),
    ],
)
def test_a_machine_that_cannot_serve_is_named_with_the_cause(
    address, tmp_path, monkeypatch, machine, said
):
    if "Password" in said:
        monkeypatch.setattr(lab_process, "GREETING_LIMIT", 0.5)
    before = psutil.Process().children()
    with pytest.raises((BenchError, InputError), match=f"^The decision module .*{said}"):
        evadebench.run("orbit", lab=write_lab(tmp_path, address, decision=machine))
    assert set(psutil.Process().children()) <= set(before)


def test_a_machine_that_cannot_reach_the_bench_says_so(address, tmp_path):
    host, port = address.split(":")
    lab = write_lab(tmp_path, f"127.0.0.2:{port}", decision=ELSEWHERE)
    with pytest.raises(BenchError, match=rf"cannot reach the bench at 127\.0\.0\.2:{port}"):
        evadebench.run("orbit", lab=lab, listen=f"{host}:{port}")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[scene]\nssh = "a"', '"listen" is missing'),
        ('[scene]\nssh = "a"\nlisten = "a:1"', r'Move "listen" above the first \[table\]'),
        ('listen = "desk"', '"desk" is no address'),
        ('listen = "a:1"\n[detecter]\nssh = "a"', 'Did you mean "detector"'),
        ('listen = "a:1"\n[scene]', 'needs "ssh" or "via"'),
        ('listen = "a:1"\n[scene]\nssh = "a"\nvia = ["b"]', "not both"),
        ('listen = "a:1"\n[scene]\nssh = ""', "must not be empty"),
        ('listen = "a:1"\n[scene]\ncommand = "it\'s"', "a quotation mark"),
        ('listen = "a:1"\n[scene]\nssh = "a"\nfiles = ["*.npy"]', "no file matches"),
        ('format = 2\nlisten = "a:1"', "Upgrade it"),
    ],
)
def test_a_bad_lab_file_is_refused_by_its_name(tmp_path, text, said):
    (tmp_path / "lab.toml").write_text(text)
    with pytest.raises(InputError, match=rf"lab\.toml: .*{said}"):
        evadebench.run("orbit", lab=tmp_path / "lab.toml")


def test_a_scenario_cannot_name_a_lab():
    with pytest.raises(InputError, match='unknown key "lab"'):
        evadebench.run("orbit", settings={"lab": "lab.toml"})


def test_the_doctor_names_each_machine_that_fails_and_times_a_lab_that_works(address, tmp_path):
    from evadebench.checks.lab import check_lab
    from evadebench.links.placement import Placement
    from evadebench_decision.scenarios import load_scenario

    def findings(**machines):
        placement = Placement.of_options(None, (), None, write_lab(tmp_path, address, **machines))
        return list(check_lab(placement, load_scenario("orbit"), pace=1000))

    broken = findings(decision={"via": "false"}, scene={"via": "no-such-prefix"})
    assert [(one.passed, one.text.split()[1]) for one in broken] == [
        (False, "decision"),
        (False, "scene"),
    ]
    started, timed = findings(decision=ELSEWHERE)
    assert (started.passed, socket.gethostname() in started.text) == (True, True)
    assert (timed.passed, "ms of 0.01 " in timed.text) == (False, True)


def test_test_flies_in_a_lab_and_outlasts_a_policy_that_hangs(address, tmp_path):
    policy = "import time\ndef p(seen):\n    time.sleep(99 * (seen[6] == 1))\n    return [0] * 4"
    base = 'extends = "head-on"\nseeker = "ideal"\ntime_limit = 1\nanswer_limit = 1\n'
    files = {
        "p.py": policy,
        "cases/a.toml": base + "aircraft.flares = 1",
        "cases/b.toml": base + "decision_latency = 0.2\n[expect]\nmissed_decisions = 3",
    }
    write(tmp_path, files)
    lab = write_lab(tmp_path, address, decision=ELSEWHERE)
    done = command("test", "cases", "--policy", "p.py:p", "--lab", lab, status=3, cwd=tmp_path)
    assert "stopped answering at tick 0" in done.stdout
    assert "1 passed, 0 failed, 1 error" in done.stdout


def test_one_command_serves_all_roles_and_its_own_policy_is_reported(
    spawn, short, address, keys, digest, tmp_path, capfd
):
    modules = spawn("module", "all", "--connect", address, "--keys", keys, "--policy", "timer")
    joining = {"listen": address, "keys": keys, "remote": "all"}
    result = evadebench.run(short, policy="none", **joining)
    assert result.digest == digest
    assert 'flies its own policy "timer", in place of "none"' in capfd.readouterr().err
    (row,) = evadebench.campaign(short, 1, tmp_path / "one", policy="none", **joining)
    assert (row.policy, row.mean_flares) == ("timer", result.flares_used)
    assert 'in place of "none"' in capfd.readouterr().err
    with pytest.raises(InputError, match="start it without --policy"):
        evadebench.campaign(short, 1, tmp_path / "two", policy=["none", "timer"], **joining)
    started = psutil.Process(modules.pid).children()
    assert {process.pid for process in started} == {one["pid"] for one in result.modules.values()}
    modules.kill()
    assert all_gone(started, 10)
