import math
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evadebench_proto import wire
from evadebench_proto.bench_pb2 import Envelope
from support import ROOT

FRAME = Envelope(frame={"width": 3, "height": 2}).SerializeToString()


def test_pixels_arrive_row_by_row():
    assert wire.decode([FRAME, bytes(range(6))]).pixels.tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    "frames", [[FRAME], [FRAME, bytes(5)], [FRAME, bytes(6), b""], [b"\xff"], []]
)
def test_a_message_whose_parts_do_not_fit_is_refused(frames):
    with pytest.raises(wire.BadMessage):
        wire.decode(frames)


@pytest.mark.parametrize(
    "fields",
    [
        {"recognition": {"probability": 1.01}},
        {"recognition": {"probability": math.nan}},
        {"recognition": {"boxes": [{"left": math.inf}]}},
        {"advance": {"recognition": -0.1}},
        {"advance": {"commands": [{"turn_rate": math.nan}]}},
        {"world": {"tick": 1}},
        {"world": {"bodies": [{}, {"position": {"y": math.nan}}]}},
        {"compute_s": math.inf},
    ],
)
def test_numbers_are_checked_before_use(fields):
    with pytest.raises(wire.BadMessage):
        wire.decode([Envelope(**fields).SerializeToString()])


@given(st.lists(st.binary(max_size=40), max_size=3))
def test_any_bytes_are_a_valid_message_or_are_refused(frames):
    with suppress(wire.BadMessage):
        packet = wire.decode(frames)
        assert len(frames) == (1 if packet.pixels is None else 2)


@pytest.mark.parametrize("folder", ["proto", "configs"])
def test_the_generated_code_is_current(tmp_path, folder):
    sources = sorted(path.relative_to(ROOT) for path in ROOT.glob(f"{folder}/**/*.proto"))
    outputs = (f"--python_out={tmp_path}", f"--pyi_out={tmp_path}")
    subprocess.run(
        (sys.executable, "-m", "grpc_tools.protoc", f"-I{folder}", *outputs, *sources),
        cwd=ROOT,
        check=True,
    )
    made = list(tmp_path.rglob("*_pb2.*"))
    assert len(made) == 2 * len(sources)
    for path in made:
        committed = ROOT / folder / path.relative_to(tmp_path)
        assert path.read_text() == committed.read_text(), "run make proto"
