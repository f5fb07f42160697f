"""Run a YOLO model, as ultralytics exports it to ONNX, from pixels to boxes."""

import ast
import math

import numpy as np
from numpy.typing import NDArray

from evadebench_configs.errors import InputError
from evadebench_configs.models import ModelFile, device_of, open_session
from evadebench_proto.bench_pb2 import Recognition

LEAST_SCORE = 0.02
MOST_OVERLAP = 0.7  # as in ultralytics' `predict`, unless a model's metadata has an "iou"
MOST_BOXES, MOST_CANDIDATES = 300, 1000
STRIDE = 32
PADDING_GREY = 114 / 255


class Detector:
    """One model, prepared for frames of one size."""

    def __init__(self, model: ModelFile, width: int, height: int, device: str = "cpu") -> None:
        padded = {"height": math.ceil(height / STRIDE) * STRIDE}
        padded["width"] = math.ceil(width / STRIDE) * STRIDE
        self._session = open_session(model, {"batch": 1, **padded}, device)
        self.device = device_of(self._session)
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.classes = _class_names(model, metadata)
        self._overlap = float(metadata.get("iou", MOST_OVERLAP))
        shape = inputs[0].shape
        if not (
            len(inputs) == len(outputs) == 1
            and inputs[0].type == "tensor(float)"
            and all(isinstance(size, int) for size in shape)
            and shape[:2] in ([1, 1], [1, 3])
            and len(shape) == 4
        ):
            raise InputError(f"{model.name}: a detector takes one float image of 1 or 3 channels.")

        # A model of fixed size gets the frame scaled to fit, and centred, as in `predict`.
        fixed = shape[2:] != list(padded.values())
        self._scale = min(shape[2] / height, shape[3] / width) if fixed else 1.0
        self._size = (round(width * self._scale), round(height * self._scale))
        left, top = (shape[3] - self._size[0]) // 2, (shape[2] - self._size[1]) // 2
        image = np.full(shape, PADDING_GREY, np.float32)
        self._window = image[0, :, top : top + self._size[1], left : left + self._size[0]]
        # Any other has its edges repeated up to the stride: a grey border can pass for an object.
        self._margins = None
        if not fixed and shape[2:] != [height, width]:
            self._margins = ((top, shape[2] - height - top), (left, shape[3] - width - left))
            self._window = image[0]
        self._feed = {inputs[0].name: image}
        self._corner, self._frame = np.array((left, top) * 2), np.array((width, height) * 2)
        if self._session.run(None, self._feed)[0].shape[:-1] != (1, 4 + len(self.classes)):
            raise InputError(
                f"{model.name}: a detector gives (1, 4 + classes, boxes). "
                "Export a detection model with nms=False and end2end=False."
            )

    def recognise(self, pixels: NDArray[np.uint8]) -> Recognition:
        """Return the boxes in a frame of grey levels, best first, and the best aircraft score."""
        if self._scale != 1:
            import cv2  # Only here, since it needs libGL; and its scaling is what `predict` uses.

            pixels = np.asarray(cv2.resize(pixels, self._size), np.uint8)
        if self._margins:
            pixels = np.pad(pixels, self._margins, "edge")
        np.multiply(pixels, np.float32(1 / 255), out=self._window)
        output = self._session.run(None, self._feed)[0][0]
        scores = output[4:].max(axis=0)
        likely = np.flatnonzero(scores > LEAST_SCORE)
        likely = likely[np.argsort(-scores[likely], kind="stable")[:MOST_CANDIDATES]]
        found = output[:, likely]
        corners = np.concatenate((found[:2] - found[2:4] / 2, found[:2] + found[2:4] / 2))
        classes = found[4:].argmax(axis=0)
        kept = suppress(corners, classes, self._overlap)[:MOST_BOXES]
        boxes = np.minimum(
            np.maximum((corners.T[kept] - self._corner) / self._scale, 0), self._frame
        )
        recognition = Recognition()
        for index, (left, top, right, bottom) in zip(kept, boxes.tolist(), strict=True):
            kind, score = self.classes[classes[index]], float(scores[likely[index]])
            recognition.boxes.add(
                kind=kind, score=score, left=left, top=top, right=right, bottom=bottom
            )
            if kind == "aircraft":
                recognition.probability = max(recognition.probability, score)
        return recognition


def suppress(corners: NDArray[np.float32], classes: NDArray[np.int64], most: float) -> list[int]:
    """Return which boxes, given best first as (4, n), overlap no better one of their class."""
    low, high = corners[:2], corners[2:]
    sides = np.minimum(high[:, None], high[..., None]) - np.maximum(low[:, None], low[..., None])
    width, height = np.maximum(sides, 0)
    shared, areas = width * height, np.multiply(*(high - low))
    clashes = (shared > most * (areas + areas[:, None] - shared)) & (classes == classes[:, None])
    kept, beaten = [], np.zeros(len(classes), bool)
    for index in range(len(classes)):
        if not beaten[index]:
            kept.append(index)
            beaten |= clashes[index]
    return kept


def _class_names(model: ModelFile, metadata: dict[str, str]) -> list[str]:
    try:
        names = ast.literal_eval(metadata["names"])
        classes = [str(names[index]).lower() for index in range(len(names))]
    except (LookupError, ValueError, SyntaxError, TypeError):
        raise InputError(
            f"{model.name}: has no class names, so it is no detector exported by ultralytics."
        ) from None
    if "aircraft" not in classes:
        raise InputError(f'{model.name}: has no class "aircraft", only {", ".join(classes):.200}.')
    return classes
