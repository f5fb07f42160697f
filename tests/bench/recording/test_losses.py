"""Cut recordings, failed runs and full disks."""

import resource
from contextlib import contextmanager

import av
import numpy as np
import pytest
from matplotlib.figure import Figure

import evadebench
from evadebench import BenchError
from evadebench.cli import recordings as commands
from evadebench.replay import exporting


@contextmanager
def disk_with_room_for(size):
    old = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, old[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, old)


@pytest.fixture
def cut(recorded, tmp_path):
    data = recorded[0].read_bytes()
    (tmp_path / "cut.mcap").write_bytes(data[: len(data) * 3 // 4])
    return tmp_path / "cut.mcap"


def test_only_a_cut_recordings_export_is_called_incomplete(recorded, cut, tmp_path, capsys):
    commands.export(recorded[0], tmp_path / "whole.csv")
    assert not capsys.readouterr().err
    commands.export(cut, tmp_path / "cut.csv")
    last_tick = len((tmp_path / "cut.csv").read_text().splitlines()) - 2
    assert f"cut.mcap was cut short at tick {last_tick} " in capsys.readouterr().err


def test_a_cut_recordings_picture_says_so(cut, tmp_path, monkeypatch):
    titles = []
    monkeypatch.setattr(Figure, "suptitle", lambda _, text, **style: titles.append(text))
    commands.export(cut, tmp_path / "cut.png")
    assert "Incomplete: the run was cut short" in titles[0]


def test_a_cut_recordings_video_has_a_red_line_throughout(cut, tmp_path):
    commands.export(cut, tmp_path / "cut.mp4")
    with av.open(tmp_path / "cut.mp4") as video:
        for frame in video.decode():
            red, _, blue = frame.to_ndarray(format="rgb24")[-55:].T.astype(int)
            assert np.count_nonzero(red - blue > 50) > 500


@pytest.mark.parametrize("suffix", exporting.SUFFIXES)
def test_an_export_to_a_full_disk_keeps_the_old_file(recorded, tmp_path, suffix):
    out = tmp_path / f"out{suffix}"
    out.write_text("old")
    with (
        pytest.raises(BenchError, match=f"out{suffix}: cannot be written: File too large"),
        disk_with_room_for(2000),
    ):
        commands.export(recorded[0], out, force=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_recording_to_a_full_disk_keeps_the_old_one(short, recorded, tmp_path):
    path = tmp_path / "run.mcap"
    path.write_text("old")
    with pytest.raises(BenchError, match="was there is kept"), disk_with_room_for(10**6):
        evadebench.run(short, record=path, force=True, in_process=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    evadebench.run(short, record=path, force=True, in_process=True)
    with evadebench.load(path) as recording:
        assert recording.result.digest == recorded[1].digest


@pytest.mark.parametrize("old", [[], ["old"]])
def test_a_run_that_fails_before_its_first_tick_touches_no_file(short, tmp_path, old):
    def policy(observation):
        raise RuntimeError("not today")

    for text in old:
        (tmp_path / "run.mcap").write_text(text)
    with pytest.raises(BenchError, match="not today"):
        evadebench.run(short, policy=policy, record=tmp_path / "run.mcap", force=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == old
