"""What an exported model says of itself, in its metadata and the shape of its input."""

import ast
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evadebench_configs.support.errors import InputError

TASKS_WITH_UPRIGHT_BOXES = ("detect", "segment", "pose")
INPUT_TYPES = {"tensor(float)": "float32", "tensor(float16)": "float16"}
MOST_INPUT_VALUES = 2**28  # in a whole batch


@dataclass(frozen=True)
class Export:
    """How a model was exported."""

    classes: list[str]  # in lower case, by number
    input_name: str
    input_type: str  # as NumPy names it
    batch: int
    channels: int
    size: tuple[int, int] | None  # height and width [pixels] that it was made for, if it says
    dynamic: bool  # whether it takes other sizes too
    stride: int  # [pixels]; of its coarsest head
    iou: float | None  # the overlap above which the worse of two boxes is dropped, if it says
    end_to_end: bool  # whether it says that it gives final boxes, which need no suppression
    transformer: bool  # whether it is an RT-DETR
    keypoint_values: int  # that follow each box of a pose model


def describe(name: str, session: Any) -> Export:
    """Return how a model was exported, or refuse one that is no detector.

    Args:
        name: What to call the model in a refusal.
        session: Its onnxruntime session.
    """
    metadata = session.get_modelmeta().custom_metadata_map
    task = metadata.get("task", "detect")
    if task not in TASKS_WITH_UPRIGHT_BOXES:
        raise InputError(
            f'{name}: is a model for the task "{task:.40}", which gives no upright boxes. '
            "Export a detection model."
        )
    classes = _class_names(name, metadata)
    inputs = session.get_inputs()
    if len(inputs) != 1 or inputs[0].type not in INPUT_TYPES or len(inputs[0].shape) != 4:
        raise InputError(f"{name}: a detector takes one image, of float32 or float16.")
    # A free dimension has a name, or nothing, in place of a number.
    batch, channels, height, width = (
        size if isinstance(size, int) else None for size in inputs[0].shape
    )
    try:
        export = Export(
            classes=classes,
            input_name=inputs[0].name,
            input_type=INPUT_TYPES[inputs[0].type],
            batch=batch or 1,
            channels=channels or int(metadata.get("channels", 3)),
            size=(height, width) if height and width else _image_size(metadata),
            dynamic=not (height and width),
            stride=int(float(metadata.get("stride", 32))),
            iou=float(metadata["iou"]) if "iou" in metadata else None,
            end_to_end=_is_end_to_end(metadata),
            transformer=metadata.get("head") == "RTDETRDecoder",
            keypoint_values=math.prod(map(int, ast.literal_eval(metadata.get("kpt_shape", "[0]")))),
        )
    except (ValueError, SyntaxError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{name}: its metadata cannot be read: {error!s:.200}.") from None
    _check(name, export)
    return export


def _class_names(name: str, metadata: Mapping[str, str]) -> list[str]:
    try:
        names = ast.literal_eval(metadata["names"])
        classes = [str(names[index]).lower() for index in range(len(names))]
    except LookupError, ValueError, SyntaxError, TypeError:
        raise InputError(
            f'{name}: has no class "names" in its metadata. '
            "Export it with ultralytics, or with today's yolov5 repository."
        ) from None
    if "aircraft" not in classes:
        raise InputError(f'{name}: has no class "aircraft", only {", ".join(classes):.200}.')
    return classes


def _image_size(metadata: Mapping[str, str]) -> tuple[int, int] | None:
    if "imgsz" not in metadata:
        return None
    size = ast.literal_eval(metadata["imgsz"])
    if isinstance(size, int):
        return size, size
    height, width = size
    return int(height), int(width)


def _is_end_to_end(metadata: Mapping[str, str]) -> bool:
    options = ast.literal_eval(metadata.get("args", "{}"))
    return metadata.get("end2end") == "True" or bool(options.get("nms"))


def _check(name: str, export: Export) -> None:
    if export.channels not in (1, 3):
        raise InputError(f"{name}: a detector takes 1 or 3 channels, not {export.channels}.")
    if not 1 <= export.stride <= 1024:
        raise InputError(f"{name}: its stride is {export.stride}, and must be from 1 to 1024.")
    if export.iou is not None and not 0 <= export.iou <= 1:
        raise InputError(f"{name}: its iou is {export.iou}, and must be from 0 to 1.")
    shape = (export.batch, export.channels, *(export.size or ()))
    if min(shape) < 1 or math.prod(shape) > MOST_INPUT_VALUES:
        raise InputError(f"{name}: its input of shape {shape} is empty or too large.")
