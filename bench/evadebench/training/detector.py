"""Train the detector on frames that the scene renders."""

import hashlib
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from evadebench.progress import Report
from evadebench.training.folder import FRAMES_DIGEST
from evadebench_configs.recipe import DetectorRecipe
from evadebench_configs.sensor import Sensor
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.models import ModelFile
from evadebench_configs.support.outputs import write_text
from evadebench_scene.dataset import OUTPUTS, write_dataset


def train_detector(recipe: DetectorRecipe, seed: int, out: Path, report: Report) -> dict[str, Any]:
    """Render a data set, train on it, and return the scores on unseen frames.

    Args:
        recipe: How many frames, and how to learn.
        seed: Keys the frames and the training.
        out: The training's claimed folder.
        report: Is told the progress.
    """
    from evadebench_detector.offline import confine_ultralytics

    confine_ultralytics(out / "yolo")
    from evadebench_detector import scoring, training
    from evadebench_detector.inference import Detector

    started = time.perf_counter()
    frames = out / "frames"
    sensor = Sensor()
    counts = {"train": recipe.frames, "val": recipe.test_frames // 6, "test": recipe.test_frames}
    render_frames(out, counts, seed, partial(report, note="rendering"))
    model = training.train(recipe, frames, out, seed, partial(report, note="learning"))
    detector = Detector(ModelFile.read(model), sensor.width, sensor.height)
    scores = scoring.score(detector, frames, "test")
    return {"training_s": round(time.perf_counter() - started), "test": scores}


def render_frames(out: Path, counts: Mapping[str, int], seed: int, report: Report) -> None:
    """Render a detector's data set into a claimed folder, unless it is there and whole.

    Args:
        out: The training's folder. The data set is its `frames`.
        counts: The number of frames, by split.
        seed: Keys the frames.
        report: Called with the number of frames done, and the number in all.
    """
    frames = out / "frames"
    digest_file = out / FRAMES_DIGEST

    def files() -> list[Path]:
        return [path for pattern in OUTPUTS for path in sorted(frames.glob(pattern))]

    def digest() -> bytes:
        whole = hashlib.sha256()
        for path in files():
            whole.update(path.relative_to(frames).as_posix().encode())
            whole.update(hashlib.sha256(path.read_bytes()).digest())
        return whole.hexdigest().encode()

    for split in counts:
        own = {f"{index:06d}.png" for index in range(counts[split])}
        for path in (frames / "images" / split).glob("[!.]*"):
            if path.name not in own:  # The trainer would take it for one of the frames.
                raise InputError(f"{path}: is not one of this training's frames. Move it.")
    for path in files():
        if path.suffix == ".cache":  # The trainer makes these again, but fails on a cut one.
            path.unlink()
    if not digest_file.exists() or digest_file.read_bytes() != digest():
        write_dataset(frames, counts, Sensor(), seed, report)
        write_text(digest_file, digest().decode())
