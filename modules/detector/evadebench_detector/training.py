"""Train the slim YOLOv5 from scratch with ultralytics, and export it as ONNX.

`offline.confine_ultralytics` must have run before this is imported.
"""

import io
import itertools
import os
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import onnx
import torch
from ultralytics import YOLO
from ultralytics.data import build_yolo_dataset
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.loss import v8DetectionLoss

from evadebench_configs.outputs import replacing
from evadebench_configs.recipe import DetectorRecipe
from evadebench_detector.scoring import read_truth

ARCHITECTURE = Path(__file__).with_name("yolov5-slim.yaml")
KEPT_METADATA = ("names", "stride", "task", "channels", "license")
MOST_OVERLAP = 0.45  # Boxes a few pixels wide on one object often overlap by less than 0.7.


class GradedLoss(v8DetectionLoss):
    """YOLO's loss, with each object's target score scaled by how well the picture shows it.

    A plain YOLO score only ranks boxes. The seeker uses it as a probability of recognition, which
    has to fall as the automatic gain takes an object's contrast away.
    """

    def __init__(self, model: DetectionModel, visibility: dict[str, list[float]]) -> None:
        super().__init__(model)
        self._visibility = visibility
        self._cross_entropy = self.bce
        self.bce = self._graded  # type: ignore[assignment]
        self.assigner.register_forward_hook(self._keep_assignment)

    def _keep_assignment(self, _module: object, _inputs: object, outputs: Any) -> None:
        self._object_of_anchor = outputs[4].long()

    def _graded(self, scores: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        weights = self._weights.gather(1, self._object_of_anchor)
        return self._cross_entropy(scores, targets * weights[..., None])  # type: ignore[no-any-return]

    def loss(self, preds: dict[str, Any], batch: dict[str, Any]) -> Any:
        """Return the loss of a batch whose objects are in the order of their label files."""
        rows = [
            torch.tensor([*self._visibility.get(Path(image).stem, ()), 0.0])
            for image in batch["im_file"]
        ]
        self._weights = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(self.device)
        return super().loss(preds, batch)


class PlainFrameTrainer(DetectionTrainer):
    """Shows the model frames as the bench will: neither padded nor augmented."""

    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> Any:
        """Return a split. Fresh frames are cheaper than augmenting old ones."""
        settings: Any = self.args
        return build_yolo_dataset(settings, img_path, batch or 1, self.data, "val", rect=False)


def train(
    recipe: DetectorRecipe, frames: Path, out: Path, seed: int, report: Callable[[int, int], None]
) -> Path:
    """Train on a data set folder, going on from the last epoch saved; return the ONNX file."""
    last = out.resolve() / "yolo" / "weights" / "last.pt"
    visibility = {
        image: [min(truth.contrast / recipe.full_contrast, 1.0) for truth in objects]
        for image, objects in read_truth(frames, "train").items()
    }

    def start(trainer: Any) -> None:
        trainer.model.criterion = GradedLoss(trainer.model, visibility)
        # Muon alone, without its share of SGD: in 2 epochs, mAP50 0.77 against AdamW's 0.63.
        trainer.optimizer.muon, trainer.optimizer.sgd = 1.0, 0.0
        trainer.model.to(memory_format=torch.channels_last)
        torch.set_num_threads(recipe.threads or os.cpu_count() or 1)

    batches = itertools.count(1)

    def advance(trainer: Any) -> None:
        each = len(trainer.train_loader)
        report(trainer.start_epoch * each + next(batches), recipe.epochs * each)

    # A finished run's checkpoint has lost its optimiser, and has epoch -1.
    saved = YOLO(last) if last.exists() else None
    if not saved or saved.ckpt["epoch"] >= 0:
        trainer: Any = PlainFrameTrainer(
            overrides={
                "model": str(last if saved else ARCHITECTURE),
                "resume": str(last) if saved else False,
                "data": str(frames.resolve() / "data.yaml"),
                "project": str(out.resolve()),
                "name": "yolo",
                "exist_ok": True,
                "seed": seed % 2**32,
                "imgsz": 256,
                "epochs": recipe.epochs,
                "batch": recipe.batch,
                "nbs": recipe.batch,
                "optimizer": "MuSGD",
                "lr0": recipe.learning_rate,
                "cos_lr": True,
                "warmup_epochs": 0.3,
                "warmup_bias_lr": 0.0,
                "cls": 2.0,
                "close_mosaic": 0,
                "pretrained": False,
                "amp": False,  # Its check downloads a model.
                "plots": False,
                "workers": 0,
                "cache": "ram",
            }
        )
        trainer.add_callback("on_train_start", start)
        trainer.add_callback("on_train_batch_end", advance)
        with redirect_stdout(io.StringIO()):  # Its own bars would break up ours.
            trainer.train()
    return export(last, out / "detector.onnx")


def export(weights: Path, path: Path) -> Path:
    """Write ONNX for any frame size, without the training machine's paths or the date."""
    with warnings.catch_warnings(action="ignore"):
        model = onnx.load(
            YOLO(weights).export(format="onnx", imgsz=256, dynamic=True, simplify=False)
        )
    kept = {entry.key: entry.value for entry in model.metadata_props if entry.key in KEPT_METADATA}
    onnx.helper.set_model_props(model, kept | {"iou": str(MOST_OVERLAP)})
    with replacing(path) as draft:
        draft.write_bytes(model.SerializeToString())
    return path
