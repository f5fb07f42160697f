import json

import numpy as np
import onnx
import pytest
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st

from evadebench_configs.sensor import Sensor
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.models import ModelFile
from evadebench_detector import shipped_detector
from evadebench_detector.decoding import suppress
from evadebench_detector.inference import Detector
from evadebench_detector.scoring import Match, Truth, average_precision, match, score
from evadebench_proto.bench_pb2 import Box
from evadebench_scene.dataset import write_dataset
from support import ROOT


def truth(left, size=10.0):
    return Truth("aircraft", left, 0, left + 10, 10, size, 1000, 1)


def test_average_precision_by_hand():
    wanted = [truth(0), truth(20), truth(40), truth(60)]
    small = truth(80, size=2)
    ranked = [wanted[0], None, small, wanted[1], wanted[2]]
    matches = [Match("aircraft", 1 - rank / 10, one) for rank, one in enumerate(ranked)]
    assert average_precision(matches, wanted) == pytest.approx((1 + 3 / 4 + 3 / 4) / 4)


def test_an_object_is_found_once_and_needs_half_an_overlap():
    boxes = [
        Box(kind="aircraft", score=s, left=x, top=0, right=x + 10, bottom=10)
        for s, x in ((0.9, 4), (0.8, 3), (0.7, 0))
    ]
    assert [one.truth for one in match(boxes, [truth(0)])] == [None, truth(0), None]


@given(st.integers(0, 1000))
def test_suppression_agrees_with_torchvision(seed):
    random = np.random.default_rng(seed)
    low = random.uniform(0, 30, (2, 25))
    corners = np.vstack((low, low + random.uniform(5, 30, (2, 25)))).astype(np.float32)
    classes = random.integers(2, size=25)
    wanted = torchvision.ops.batched_nms(
        torch.tensor(corners.T), torch.arange(25.0, 0, -1), torch.tensor(classes), 0.45
    )
    assert suppress(corners, classes, 0.45) == wanted.tolist()


def test_the_shipped_detector_scores_as_its_card_says_on_fresh_frames(tmp_path):
    card = json.loads(
        (ROOT / "modules/detector/evadebench_detector/models/detector.json").read_text()
    )
    write_dataset(tmp_path, {"test": 1000}, Sensor(), seed=77)
    assert card["sha256"] == shipped_detector().sha256
    assert card["test"]["map50"] >= 0.9
    assert score(Detector(shipped_detector(), 256, 256), tmp_path, "test")[
        "map50"
    ] == pytest.approx(card["test"]["map50"], abs=0.025)


@pytest.mark.parametrize(("width", "height"), [(256, 256), (100, 70), (333, 200)])
def test_a_blank_frame_has_no_aircraft_at_any_size(width, height):
    assert (
        Detector(shipped_detector(), width, height)
        .recognise(np.zeros((height, width), np.uint8))
        .probability
        == 0
    )


def test_a_model_without_an_aircraft_class_is_refused_by_name():
    model = onnx.load_from_string(shipped_detector().data)
    onnx.helper.set_model_props(model, {"names": "{0: 'person', 1: 'cat', 2: 'dog'}"})
    with pytest.raises(
        InputError, match=r'pets\.onnx: has no class "aircraft", only person, cat, dog'
    ):
        Detector(ModelFile("pets.onnx", model.SerializeToString()), 256, 256)
    with pytest.raises(InputError, match=r"notes\.onnx: is not an ONNX model"):
        Detector(ModelFile("notes.onnx", b"some notes"), 256, 256)


def test_cuda_fails_rather_than_falls_back():
    if Detector(shipped_detector(), 64, 64, "auto").device == "cuda":
        pytest.skip("this machine has CUDA")
    with pytest.raises(InputError, match="no working CUDA"):
        Detector(shipped_detector(), 64, 64, "cuda")
