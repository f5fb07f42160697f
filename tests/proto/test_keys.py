import errno
import itertools
import os
from pathlib import Path

import pytest

from evadebench_configs.support.errors import BenchError, InputError
from evadebench_proto.keys import make_keys


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def before_call(monkeypatch, owner, name, number, act):
    """Do something just before one call of a function."""
    real = getattr(owner, name)
    calls = itertools.count(1)

    def wrapper(*arguments):
        if next(calls) == number:
            act()
        return real(*arguments)

    monkeypatch.setattr(owner, name, wrapper)


@pytest.mark.parametrize("has_keys", [False, True])
@pytest.mark.parametrize("step", [(os, "fsync", 7), (Path, "replace", 7), (Path, "replace", 8)])
@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "No space"), BenchError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_keys_that_are_cut_short_change_nothing(
    tmp_path, monkeypatch, has_keys, step, fault, raised
):
    def fail():
        raise fault

    if has_keys:
        make_keys(tmp_path)
    before = contents(tmp_path)
    before_call(monkeypatch, *step, fail)
    with pytest.raises(raised):
        make_keys(tmp_path, force=True)
    assert contents(tmp_path) == before


def test_a_second_writer_is_kept_out_and_force_replaces_every_key(tmp_path, monkeypatch):
    refusals = []

    def intrude():
        with pytest.raises(InputError) as refusal:
            make_keys(tmp_path, force=True)
        refusals.append(refusal)

    make_keys(tmp_path)
    old = contents(tmp_path)
    before_call(monkeypatch, Path, "replace", 7, intrude)
    make_keys(tmp_path, force=True)
    new = contents(tmp_path)
    assert refusals[0].match("another evadebench")
    assert new.keys() == old.keys()
    assert not set(new.values()) & set(old.values())
