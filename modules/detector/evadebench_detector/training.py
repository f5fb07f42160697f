"""Train the slim YOLOv5 from scratch with ultralytics, and export it as ONNX.

`offline.confine_ultralytics` must have run before this is imported.
"""

import io
import itertools
import os
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import onnx
import torch
from ultralytics import YOLO
from ultralytics.data import build_yolo_dataset
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils import LOGGER
from ultralytics.utils.loss import v8DetectionLoss
from ultralytics.utils.torch_utils import strip_optimizer

from evadebench_configs.recipe import DetectorRecipe
from evadebench_configs.support.errors import BenchError, InputError
from evadebench_configs.support.outputs import replacing, write_bytes
from evadebench_detector.scoring import read_truth

ARCHITECTURE = Path(__file__).with_name("yolov5-slim.yaml")
KEPT_METADATA = ("names", "stride", "task", "channels", "license")
IMAGE_SIZE = 256  # [pixels]; the side of the frames that it is trained on
MOST_OVERLAP = 0.45  # Boxes a few pixels wide on one object often overlap by less than 0.7.


class GradedLoss(v8DetectionLoss):
    """YOLO's loss, with each object's target score scaled by how well the picture shows it.

    A plain YOLO score only ranks boxes. The seeker uses it as a probability of recognition, which
    has to fall as the automatic gain takes an object's contrast away.

    Args:
        model: The network that is being trained.
        visibility: By an image's name: a share from 0 to 1 for each object, in its label file's
            order.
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
        """Return the loss of the network's outputs, `preds`, for a `batch` of labelled frames.

        Each frame's objects must be in the order of its label file.
        """
        rows = [
            torch.tensor([*self._visibility.get(Path(image).stem, ()), 0.0])
            for image in batch["im_file"]
        ]
        self._weights = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(self.device)
        return super().loss(preds, batch)


class PlainFrameTrainer(DetectionTrainer):
    """Shows the model frames as the bench will: neither padded nor augmented."""

    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> Any:
        """Return a split. Fresh frames are cheaper than augmenting old ones.

        Args:
            img_path: The folder of its images.
            mode: Ignored: each split is read as "val" is, without augmentation.
            batch: The number of frames in a batch.
        """
        settings: Any = self.args
        return build_yolo_dataset(settings, img_path, batch or 1, self.data, "val", rect=False)

    def save_model(self) -> Any:
        """Replace the last checkpoint only with a whole one. No other is used, or kept."""
        last = self.last
        with replacing(last) as draft:
            self.last = draft
            self.best = draft
            try:
                return super().save_model()  # type: ignore[no-untyped-call]
            finally:
                self.last = last

    def final_eval(self) -> None:
        """Mark the checkpoint as finished. The bench scores the exported model itself."""
        with replacing(self.last) as draft:
            try:
                strip_optimizer(self.last, str(draft))
            except RuntimeError:  # This is how torch reports a failed write.
                raise BenchError(f"{self.last}: cannot be written. Is the disk full?") from None


def _is_finished(checkpoint: Path, epochs: int) -> bool:
    """Return whether a checkpoint is of a training's last epoch. Refuse a damaged one."""
    try:
        with zipfile.ZipFile(checkpoint) as archive:  # torch does not check the checksums.
            if archive.testzip():
                raise ValueError("a checksum is wrong")
        epoch = int(YOLO(checkpoint).ckpt["epoch"])  # from 0; or -1 once it is marked as finished
    except Exception:  # Unpickling can raise anything.
        raise InputError(
            f"{checkpoint}: is damaged. Delete it, to train again from the first epoch."
        ) from None
    return epoch in (-1, epochs - 1)


@contextmanager
def _quietly_writing_in(folder: Path) -> Iterator[None]:
    """Hide ultralytics' own bars and log, and name the folder if a write fails."""
    was_disabled = LOGGER.disabled
    LOGGER.disabled = True
    try:
        with redirect_stdout(io.StringIO()):
            yield
    except OSError as error:
        where = error.filename or folder
        raise BenchError(f"{where}: cannot be written: {error.strerror or error}.") from None
    finally:
        LOGGER.disabled = was_disabled


def _settings(recipe: DetectorRecipe, frames: Path, out: Path, seed: int) -> dict[str, Any]:
    """Return ultralytics' settings for a training from scratch, given `train`'s arguments."""
    return {
        "model": str(ARCHITECTURE),
        "resume": False,
        "data": str(frames.resolve() / "data.yaml"),
        "project": str(out.resolve()),
        "name": "yolo",
        "exist_ok": True,
        "save_dir": str(out.resolve() / "yolo"),  # A copied checkpoint names its old one.
        "seed": seed % 2**32,
        "imgsz": IMAGE_SIZE,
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


def train(
    recipe: DetectorRecipe, frames: Path, out: Path, seed: int, report: Callable[[int, int], None]
) -> Path:
    """Train a detector, going on from the last epoch saved, and return its ONNX file.

    Args:
        recipe: How to train.
        frames: The data set's folder.
        out: The folder for the checkpoint and the ONNX file.
        seed: Of the first weights, and of the order of the frames.
        report: Called with the number of batches done, and the number in all.
    """
    last = out.resolve() / "yolo" / "weights" / "last.pt"
    visibility = {
        image: [min(truth.contrast / recipe.full_contrast, 1.0) for truth in objects]
        for image, objects in read_truth(frames, "train").items()
    }

    def start(trainer: Any) -> None:
        trainer.model.criterion = GradedLoss(trainer.model, visibility)
        # Muon alone, without its share of SGD: in 2 epochs, mAP50 0.77 against AdamW's 0.63.
        trainer.optimizer.muon = 1.0
        trainer.optimizer.sgd = 0.0
        trainer.model.to(memory_format=torch.channels_last)
        torch.set_num_threads(recipe.threads or os.cpu_count() or 1)

    batches = itertools.count(1)

    def advance(trainer: Any) -> None:
        each = len(trainer.train_loader)
        report(trainer.start_epoch * each + next(batches), recipe.epochs * each)

    def learn(resume: bool) -> None:
        settings = _settings(recipe, frames, out, seed)
        if resume:
            settings["model"] = str(last)
            settings["resume"] = str(last)
        trainer: Any = PlainFrameTrainer(overrides=settings)
        trainer.add_callback("on_train_start", start)
        trainer.add_callback("on_train_batch_end", advance)
        trainer.train()

    with _quietly_writing_in(out / "yolo"):
        if not last.exists():
            learn(resume=False)
        elif not _is_finished(last, recipe.epochs):
            learn(resume=True)
        return export(last, out / "detector.onnx")


def export(weights: Path, path: Path) -> Path:
    """Write ONNX for any frame size, without the training machine's paths or the date.

    Args:
        weights: An ultralytics checkpoint.
        path: The ONNX file to write.
    """
    with warnings.catch_warnings(action="ignore"):
        model = onnx.load(
            YOLO(weights).export(format="onnx", imgsz=IMAGE_SIZE, dynamic=True, simplify=False)
        )
    kept = {entry.key: entry.value for entry in model.metadata_props if entry.key in KEPT_METADATA}
    onnx.helper.set_model_props(model, kept | {"iou": str(MOST_OVERLAP)})
    write_bytes(path, model.SerializeToString())
    return path
