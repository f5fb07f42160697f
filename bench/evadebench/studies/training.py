"""`evadebench train`: any recipe, into a folder that a killed training goes on from."""

import json
import os
import shutil
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from evadebench.progress import Report, progress_bar
from evadebench_configs.errors import InputError, require_extra
from evadebench_configs.fields import check_seed
from evadebench_configs.flares import Sensor
from evadebench_configs.models import ModelFile
from evadebench_configs.outputs import PathLike, claim_folder, write_text
from evadebench_configs.recipe import (
    AnyRecipe,
    DetectorRecipe,
    FitRecipe,
    TuningRecipe,
    load_recipe,
)
from evadebench_proto.module import this_platform, this_version

CARD_FORMAT = 1
_WORKINGS = {"policy.onnx": ("checkpoint.pt", "tensorboard"), "detector.onnx": ("frames", "yolo")}


def train(
    recipe: PathLike,
    out: PathLike,
    *,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    force: bool = False,
    progress: bool = False,
) -> dict[str, Any]:
    """Train by a recipe, and return the card that says what made the model and how it scores."""
    resolved = load_recipe(recipe, settings)
    require_extra("train", "torch", "onnx", "tensorboard", "threadpoolctl", "ultralytics")
    import numba
    import threadpoolctl
    import torch

    threads = resolved.threads or os.cpu_count() or 1
    torch.set_num_threads(threads)
    numba.set_num_threads(min(threads, numba.get_num_threads()))
    card: dict[str, Any] = {
        "format": CARD_FORMAT,
        "recipe": Path(recipe).stem,
        "seed": check_seed(seed),
        "settings": resolved.model_dump(mode="json"),
    }
    work, model = _plan(resolved, seed)
    folder = Path(out)
    with claim_folder(folder, (), force=False), threadpoolctl.threadpool_limits(threads, "blas"):
        _claim(folder, card, model, force)
        if not (folder / "card.json").exists():
            with progress_bar(f"Training {card['recipe']}", progress) as report:
                scores = work(folder, report)
            sha256 = ModelFile.read(folder / model).sha256
            made = {"file": model, "sha256": sha256, "version": this_version()}
            card |= made | {"platform": this_platform()} | scores
            write_text(folder / "card.json", json.dumps(card, indent=1) + "\n")
    return dict(json.loads((folder / "card.json").read_text("utf-8")))


def _plan(recipe: AnyRecipe, seed: int) -> tuple[Any, str]:
    """Return the work, which takes a folder and a report, and the name of the file it makes."""
    if isinstance(recipe, DetectorRecipe):
        return lambda out, report: _train_detector(recipe, seed, out, report), "detector.onnx"
    if isinstance(recipe, FitRecipe):
        from evadebench.studies.fitting import fit

        return lambda out, report: fit(recipe, seed, out / "fitted.json", report), "fitted.json"
    if isinstance(recipe, TuningRecipe):
        from evadebench_decision.flares.tuning import tune

        return lambda out, report: tune(recipe, seed, out / "scripts.json", report), "scripts.json"
    from evadebench_decision.learning.training import Training

    training = Training(recipe, seed)  # This checks the recipe before any folder is made.

    def work(out: Path, report: Report) -> dict[str, Any]:
        return training.run(out, lambda done, note: report(done, recipe.rounds, note))

    return work, "policy.onnx"


def _claim(folder: Path, card: Mapping[str, Any], model: str, force: bool) -> None:
    marker, identity = folder / "training.json", json.dumps(card, indent=1)
    outputs = [
        path
        for name in (model, "card.json", *_WORKINGS.get(model, ()))
        if (path := folder / name).exists()
    ]
    same = marker.exists() and marker.read_text("utf-8") == identity
    if not marker.exists() and (foreign := [path for path in outputs if path.is_dir()]):
        raise InputError(
            f"{foreign[0]}: is in the way, and no training made it. Choose another folder."
        )
    if force:
        for path in outputs:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
    elif outputs and not same:
        raise InputError(
            f"{folder}: holds a training with another recipe or seed. Choose another folder, "
            "or pass --force to replace it."
        )
    write_text(marker, identity)


def _train_detector(recipe: DetectorRecipe, seed: int, out: Path, report: Report) -> dict[str, Any]:
    from evadebench_detector.offline import confine_ultralytics
    from evadebench_scene.dataset import write_dataset

    confine_ultralytics(out / "yolo")
    from evadebench_detector import scoring, training
    from evadebench_detector.inference import Detector

    started, frames, sensor = time.perf_counter(), out / "frames", Sensor()
    if not (frames / "data.yaml").exists():
        counts = {
            "train": recipe.frames,
            "val": recipe.test_frames // 6,
            "test": recipe.test_frames,
        }
        write_dataset(frames, counts, sensor, seed, partial(report, note="rendering"))
    model = training.train(recipe, frames, out, seed, partial(report, note="learning"))
    detector = Detector(ModelFile.read(model), sensor.width, sensor.height)
    scores = scoring.score(detector, frames, "test")
    return {"training_s": round(time.perf_counter() - started), "test": scores}
