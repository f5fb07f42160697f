"""No command loses a file."""

import os
import shlex
import signal
import subprocess

import pytest

import evadebench
from evadebench import InputError
from evadebench_configs.support.outputs import claim, write_text
from support import EVADEBENCH, command, wait_until

QUICK = {"settings": {"seeker": "ideal", "time_limit": 1}, "in_process": True}


def test_a_second_writer_of_a_file_is_refused_even_with_force(tmp_path):
    (tmp_path / "link.mcap").symlink_to(tmp_path / "run.mcap")
    with claim(tmp_path / "run.mcap", force=False):
        for name in ("run.mcap", "link.mcap"):
            with pytest.raises(InputError, match="another evadebench is writing it"):
                evadebench.run("head-on", record=tmp_path / name, force=True, **QUICK)
    assert [path.name for path in tmp_path.iterdir()] == ["link.mcap"]


@pytest.mark.parametrize("name", ["mine.toml", "base.toml", "own.py", "params.py", "same.toml"])
def test_force_never_replaces_an_input(tmp_path, name):
    (tmp_path / "base.toml").write_text('extends = "head-on"')
    (tmp_path / "mine.toml").write_text('extends = "base.toml"')
    (tmp_path / "own.py").write_text("from params import policy")
    (tmp_path / "params.py").write_text("def policy(seen): return [0, 0, 0, -1]")
    os.link(tmp_path / "mine.toml", tmp_path / "same.toml")
    before = (tmp_path / name).read_text()
    with pytest.raises(InputError, match=f"{name}: is an input of this command"):
        evadebench.run(
            tmp_path / "mine.toml",
            policy=f"{tmp_path}/own.py:policy",
            record=tmp_path / name,
            force=True,
            **QUICK,
        )
    assert (tmp_path / name).read_text() == before


def test_nor_do_test_and_new(tmp_path):
    (file := tmp_path / "mine.toml").write_text('extends = "head-on"')
    for words in (("test", tmp_path, "--junit", file), ("new", file, "--from", file)):
        assert "is an input" in command(*words, "--force", status=2).stderr
    assert file.read_text() == 'extends = "head-on"'


def test_force_replaces_only_a_plain_file_and_keeps_a_link(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    with pytest.raises(InputError, match="is no plain file"):
        evadebench.run("head-on", picture=tmp_path / "pipe.png", force=True, **QUICK)
    (tmp_path / "latest.txt").symlink_to(tmp_path / "real.txt")
    write_text(tmp_path / "latest.txt", "new")
    assert (tmp_path / "latest.txt").is_symlink()
    assert (tmp_path / "real.txt").read_text() == "new"


def test_a_data_set_replaces_only_its_own_files(tmp_path):
    command("dataset", "--out", tmp_path, "--frames", 3)
    (mine := tmp_path / "images/train/mine.png").write_text("mine")
    command("dataset", "--out", tmp_path, "--frames", 1, "--force")
    assert sorted(path.name for path in mine.parent.iterdir()) == ["000000.png", "mine.png"]


def test_files_are_written_though_nobody_reads_the_output(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    words = ("campaign", "orbit", "--policy", "none", "--runs", "1", "--workers", "1", "--out", "c")
    for arguments in (("test", "late-guidance", "--junit", "junit.xml"), words):
        done = subprocess.run(
            (*EVADEBENCH, *arguments), cwd=tmp_path, stdout=writing, stderr=writing
        )
        assert done.returncode == 0
    os.close(writing)
    assert (tmp_path / "junit.xml").exists()
    assert (tmp_path / "c/report.html").exists()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this needs /dev/full")  # noqa: PTH110
def test_output_that_a_full_disk_lost_is_a_failure():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run((*EVADEBENCH, "list"), stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)


def test_a_hang_up_leaves_no_hidden_file(spawn, tmp_path):
    process = spawn("run", "orbit", "--pace", 1, "--in-process", "--picture", tmp_path / "run.png")
    wait_until(lambda: list(tmp_path.iterdir()))
    process.send_signal(signal.SIGHUP)
    assert (process.wait(60), list(tmp_path.iterdir())) == (130, [])


def test_a_printed_command_pastes_and_a_name_in_another_encoding_flies(tmp_path):
    said = command("new", "my file.toml", "--from", "orbit", cwd=tmp_path).stdout
    assert shlex.split(said.partition("then: ")[2]) == ["evadebench", "run", "my file.toml"]
    latin = (tmp_path / "my file.toml").rename(tmp_path / os.fsdecode(b"caf\xe9.toml"))
    assert evadebench.run(latin, policy="none", in_process=True).scenario == "caf\\udce9"
