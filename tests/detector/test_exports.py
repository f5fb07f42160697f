"""Models as others export them, against what their own inference finds."""

import json
import sys
import warnings

import cv2
import numpy as np
import onnx
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper

import evadebench
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.models import ModelFile, open_session
from evadebench_detector import inference, shipped_detector
from evadebench_detector.inference import Detector
from evadebench_detector.module import DetectorModule
from evadebench_detector.resizing import resize
from evadebench_proto.bench_pb2 import Setup
from evadebench_proto.module import Packet

NAMES = {0: "missile", 1: "flare", 2: "Aircraft"}
sides = st.integers(1, 700)


def rows_of(recognition, names=NAMES):
    numbers = {name.lower(): number for number, name in names.items()}
    rows = [(b.left, b.top, b.right, b.bottom, b.score, numbers[b.kind]) for b in recognition.boxes]
    return np.reshape(rows, (-1, 6))


def noise(height, width):
    return np.random.default_rng(0).integers(256, size=(height, width), dtype=np.uint8)


@given(sides, sides, sides, sides)
@example(256, 256, 128, 128)  # OpenCV has another method for halving.
@example(256, 256, 640, 640)
def test_scaling_gives_opencvs_pixels(height, width, new_height, new_width):
    frame = noise(height, width)
    wanted = cv2.resize(frame, (new_width, new_height), interpolation=cv2.INTER_LINEAR)
    np.testing.assert_array_equal(resize(frame, new_width, new_height), wanted)


def real_export(folder, task, options, channels=3, end2end=False, strides=(16, 32)):
    """Have ultralytics export a network of a few random layers under one of its own heads."""
    from ultralytics import YOLO
    from ultralytics.utils import YAML

    head, arguments = {
        "detect": ("Detect", ["nc"]),
        "segment": ("Segment", ["nc", 8, 16]),
        "pose": ("Pose", ["nc", [2, 3]]),
        "obb": ("OBB", ["nc", 1]),
    }[task]
    layers = [[-1, 1, "Conv", [8, 3, 2]] for _ in range(int(np.log2(strides[-1])))]
    sources = [int(np.log2(stride)) - 1 for stride in strides]
    architecture = {"nc": 3, "channels": channels, "end2end": end2end, "backbone": layers}
    YAML.save(
        folder / "net.yaml",
        architecture | {"kpt_shape": [2, 3], "head": [[sources, 1, head, arguments]]},
    )
    torch.manual_seed(0)
    model = YOLO(folder / "net.yaml", task=task)
    model.model.names = NAMES
    model.model.pt_path = str(folder / "net.pt")
    for layer in model.model.modules():  # A new network gives one low score everywhere.
        if isinstance(layer, torch.nn.Conv2d) and layer.weight.requires_grad:
            torch.nn.init.kaiming_normal_(layer.weight)
            if layer.bias is not None:
                torch.nn.init.constant_(layer.bias, -1)
    with warnings.catch_warnings(action="ignore"):
        return model.export(format="onnx", simplify=False, **options)


@pytest.mark.usefixtures("confined")
@pytest.mark.parametrize(
    ("task", "options", "network"),
    [
        ("detect", {"imgsz": 128}, {}),
        ("detect", {"imgsz": (96, 160)}, {"channels": 1}),
        ("detect", {"imgsz": 128, "batch": 3}, {}),
        ("detect", {"imgsz": 128, "half": True}, {}),
        ("detect", {"imgsz": 160, "dynamic": True}, {}),
        ("detect", {"imgsz": 192, "dynamic": True}, {"strides": (32, 64)}),
        ("detect", {"imgsz": 128, "nms": True}, {}),
        ("detect", {"imgsz": 128, "nms": True, "dynamic": True, "batch": 2}, {}),
        ("detect", {"imgsz": 128, "nms": True, "max_det": 7}, {}),  # as many as 4 + classes
        ("detect", {"imgsz": 128, "nms": False}, {"end2end": True}),
        ("segment", {"imgsz": 128}, {}),
        ("pose", {"imgsz": 128, "nms": True}, {}),
    ],
    ids=str,
)
def test_an_ultralytics_export_finds_what_its_predict_finds(tmp_path, task, options, network):
    from ultralytics import YOLO

    path = real_export(tmp_path, task, options, **network)
    ours = Detector(ModelFile.read(path), 32, 32)
    theirs = YOLO(path, task=task)
    if task == "segment":  # Its `predict` drops a box whose mask is empty, as a random one may be.
        from ultralytics.models.yolo.detect import DetectionPredictor

        theirs.predictor = DetectionPredictor(overrides={"task": task, "save": False})
        theirs.predictor.setup_model(path, verbose=False)
    for height, width in ((256, 256), (125, 125), (100, 333)):
        frame = cv2.resize(noise(12, 12), (width, height))
        batch = [np.dstack([frame] * network.get("channels", 3))] * options.get("batch", 1)
        found = theirs.predict(batch, conf=0.02, iou=0.7, imgsz=options["imgsz"], verbose=False)[0]
        ours.prepare(width, height)
        assert len(found.boxes) >= 3
        np.testing.assert_allclose(rows_of(ours.recognise(frame)), found.boxes.data, atol=0.01)


@pytest.mark.usefixtures("confined")
def test_oriented_boxes_are_refused(tmp_path):
    with pytest.raises(InputError, match=r'net\.onnx: is a model for the task "obb"'):
        Detector(ModelFile.read(real_export(tmp_path, "obb", {"imgsz": 64})), 256, 256)


def constant_model(*outputs, takes=(1, 3, 64, 64), kind=TensorProto.FLOAT, names=NAMES, **metadata):
    """Return a model that gives the same outputs whatever it sees."""
    dtype = helper.tensor_dtype_to_np_dtype(kind)
    nodes = [
        helper.make_node(
            "Constant", [], [f"out{n}"], value=numpy_helper.from_array(np.array(o, dtype))
        )
        for n, o in enumerate(outputs)
    ]
    gives = [helper.make_tensor_value_info(node.output[0], kind, None) for node in nodes]
    graph = helper.make_graph(nodes, "", [helper.make_tensor_value_info("x", kind, takes)], gives)
    graph.name = "constant"
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {k: str(v) for k, v in (metadata | {"names": names}).items()})
    return ModelFile("mine.onnx", model.SerializeToString())


# The first two overlap by 15 / 25, which is over yolov5's 0.45 and under ultralytics' 0.7.
YOLOV5_ROWS = [
    [20, 20, 20, 20, 0.5, 0, 0, 0.75],
    [25, 20, 20, 20, 0.5, 0, 0, 0.5],
    [50, 50, 10, 10, 0.25, 0, 1, 0],
    [50, 10, 10, 10, 0.01, 0, 0, 1],
]


@pytest.mark.parametrize("kind", [TensorProto.FLOAT, TensorProto.FLOAT16])
@pytest.mark.parametrize("others", [[], [np.zeros((1, 3, 8, 8, 8))] * 3])
def test_the_yolov5_repositorys_layout_by_hand(kind, others):
    model = constant_model(*others, [YOLOV5_ROWS], kind=kind, names=list(NAMES.values()), stride=32)
    found = Detector(model, 128, 128).recognise(noise(128, 128))
    assert rows_of(found).tolist() == [[20, 20, 60, 60, 0.375, 2], [90, 90, 110, 110, 0.25, 1]]
    assert found.probability == 0.375


def test_a_models_own_iou_is_used():
    model = constant_model([YOLOV5_ROWS], iou=0.7)
    assert len(Detector(model, 64, 64).recognise(noise(64, 64)).boxes) == 3


@pytest.mark.parametrize(
    ("row", "metadata", "wanted"),
    [
        ([20, 20, 10, 10, 0.5, 0.5], {}, [15, 15, 25, 25, 0.25, 0]),  # yolov5
        ([20, 20, 30, 30, 0.5, 0], {}, [20, 20, 30, 30, 0.5, 0]),  # final, and not said to be
        ([0.5, 0.5, 0.25, 0.25, 0.5, 0], {"head": "RTDETRDecoder"}, [24, 24, 40, 40, 0.5, 0]),
    ],
)
def test_with_one_class_the_layouts_of_six_columns_are_told_apart(row, metadata, wanted):
    model = constant_model([[row]], names={0: "aircraft"}, **metadata)
    found = Detector(model, 64, 64).recognise(noise(64, 64))
    assert rows_of(found, {0: "aircraft"}).tolist() == [wanted]


@pytest.mark.parametrize(
    ("output", "options", "reason"),
    [
        ((1, 3), {"task": "classify"}, 'the task "classify"'),
        ((1, 3), {}, r"is no detector: it gives \(1, 3\)"),
        ((1, 9, 50), {}, r"a detector gives \(1, 7, boxes\)"),
        ((1, 7, 50), {"takes": (1, 64, 64, 3)}, "1 or 3 channels, not 64"),
        ((1, 7, 50), {"kind": TensorProto.UINT8}, "float32 or float16"),
        ((1, 7, 50), {"iou": "high"}, "metadata cannot be read"),
        ((1, 7, 50), {"stride": 0}, "its stride is 0"),
        ((1, 7, 50), {"takes": (1, 3, "h", "w"), "imgsz": 10**6}, "too large"),
    ],
)
def test_what_is_no_detector_is_refused_by_name(output, options, reason):
    with pytest.raises(InputError, match=rf"mine\.onnx: .*{reason}"):
        Detector(constant_model(np.zeros(output), **options), 256, 256)


@pytest.mark.parametrize(("height", "width"), [(256, 256), (64, 96), (512, 640)])
def test_the_shipped_model_gives_the_same_bits_with_its_size_free_or_fixed(height, width):
    """The opponent `flares-1` was defined with the size fixed."""
    image = {"images": noise(height, width)[None, None] * np.float32(1 / 255)}
    fixed = open_session(shipped_detector(), {"batch": 1, "height": height, "width": width})
    free = open_session(shipped_detector())
    np.testing.assert_array_equal(free.run(None, image), fixed.run(None, image))


def test_a_sweep_of_sizes_scales_without_opencv_in_one_session(recorded, monkeypatch):
    with evadebench.load(recorded[0]) as recording:
        scenario_json = recording.header.setup.scenario_json
    model = onnx.load_from_string(shipped_detector().data)
    model.metadata_props.add(key="imgsz", value="[128, 128]")
    opened = []
    monkeypatch.setitem(sys.modules, "cv2", None)
    monkeypatch.setattr(
        inference, "open_session", lambda *a, **k: opened.append(a) or open_session(*a, **k)
    )
    module = DetectorModule(ModelFile("scaled.onnx", model.SerializeToString()))
    for width in (64, 100, 200, 64):
        scenario = json.loads(scenario_json)
        scenario["sensor"]["width"] = width
        module.prepare(Setup(scenario_json=json.dumps(scenario)))
        module.step(Packet.of_frame(0, noise(256, width)))
    assert len(opened) == 1


def test_a_detector_that_has_seen_other_sizes_answers_as_a_new_one():
    used = Detector(shipped_detector(), 640, 512)
    for height, width in ((70, 100), (256, 256), (70, 100)):
        frame = cv2.resize(noise(12, 12), (width, height))
        used.prepare(width, height)
        assert used.recognise(frame).boxes
        assert used.recognise(frame) == Detector(shipped_detector(), width, height).recognise(frame)
