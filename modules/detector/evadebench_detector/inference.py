"""Run a YOLO model in ONNX, from pixels to boxes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evadebench_configs.support.errors import InputError
from evadebench_configs.support.models import ModelFile, device_of, open_session
from evadebench_detector.decoding import choose_decoder
from evadebench_detector.exports import describe
from evadebench_detector.letterbox import Letterbox
from evadebench_proto.bench_pb2 import Recognition


class Detector:
    """One model, prepared for frames of one size at a time. One session serves every size."""

    def __init__(self, model: ModelFile, width: int, height: int, device: str = "cpu") -> None:
        """Open a model, and prepare it.

        Args:
            model: A YOLO detector's ONNX file.
            width: Of the frames [pixels].
            height: Of the frames [pixels].
            device: Where it runs: "cpu", "cuda" or "auto".
        """
        self._model = model
        self._session = open_session(model, device=device)
        self.device = device_of(self._session)
        self._export = describe(model.name, self._session)
        self.classes = self._export.classes
        self._frame_size: tuple[int, int] | None = None
        self.prepare(width, height)

    def prepare(self, width: int, height: int) -> None:
        """Get ready for frames of a width and height [pixels]."""
        if (width, height) == self._frame_size:
            return
        self._frame_size = None  # until this has worked
        self._letterbox = Letterbox(self._export, width, height)
        self._output, self._decode = choose_decoder(self._model.name, self._export, self._run())
        self._frame_size = (width, height)

    def _run(self) -> Any:
        image = self._letterbox.image
        try:
            return self._session.run(None, {self._export.input_name: image})
        except Exception as error:  # onnxruntime's errors share no narrower base.
            reason = " ".join(str(error).rpartition(" : ")[2].split())
            raise InputError(
                f"{self._model.name}: fails on an input of shape {image.shape}: {reason:.300}"
            ) from None

    def recognise(self, pixels: NDArray[np.uint8]) -> Recognition:
        """Return the boxes in a frame of grey levels, best first, and the best aircraft score.

        Args:
            pixels: The frame, of shape (height, width) as it was prepared for.
        """
        self._letterbox.fill(pixels)
        found = self._decode(np.asarray(self._run()[self._output][0], np.float32))
        boxes = self._letterbox.in_frame(found.corners)
        recognition = Recognition()
        for (left, top, right, bottom), score, number in zip(
            boxes.tolist(), found.scores.tolist(), found.classes.tolist(), strict=True
        ):
            kind = self.classes[number]
            recognition.boxes.add(
                kind=kind, score=score, left=left, top=top, right=right, bottom=bottom
            )
            if kind == "aircraft":
                recognition.probability = max(recognition.probability, score)
        return recognition
