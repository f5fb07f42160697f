"""Write labelled frames of random poses, in the layout that YOLO trainers read."""

import csv
import json
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from evadebench_configs.sensor import Sensor
from evadebench_scene.labels import Label, label
from evadebench_scene.poses import random_scene
from evadebench_scene.renderer import Exposure, Renderer
from evadebench_scene.shapes import KINDS

SPLITS = ("train", "val", "test")
_NUMBER = "[0-9]" * 6
# Globs of a data set's own files. The caches are what a YOLO trainer keeps of its labels.
OUTPUTS = (
    "data.yaml",
    *(f"images/{split}/{_NUMBER}.png" for split in SPLITS),
    *(f"labels/{split}/{_NUMBER}.txt" for split in SPLITS),
    *(f"labels/{split}.cache" for split in SPLITS),
    *(f"truth/{split}.csv" for split in SPLITS),
)
MOST_CROWD = 9  # bodies added to a training frame
TRUTH_COLUMNS = ("image", "kind", "left", "top", "right", "bottom", "size", "range", "contrast")

Row = tuple[str | float, ...]


def labelled_frame(
    sensor: Sensor, seed: int, split: str, index: int
) -> tuple[Exposure, list[Label]]:
    """Return one frame of a data set, and what it shows. No two splits or seeds share a frame.

    Args:
        sensor: The camera to draw for.
        seed: The data set's.
        split: One of SPLITS. Training frames are crowded, since a frame costs a learner the same
            however little it holds.
        index: Of the frame within its split, from 0.
    """
    random = np.random.default_rng((seed, SPLITS.index(split), index))
    crowd = 0
    if split == "train":
        crowd = int(random.integers(MOST_CROWD + 1))
    renderer = Renderer(sensor, seed=int(random.integers(2**62)))
    bodies, camera = random_scene(random, sensor, crowd)
    exposure = renderer.render(bodies, camera)
    return exposure, label(exposure, sensor.band)


def _yolo_line(found: Label, sensor: Sensor) -> str:
    """Return a label as its class, and its box's centre and size in shares of the frame."""
    frame = (sensor.width, sensor.height, sensor.width, sensor.height)
    left, top, right, bottom = np.array(found.box) / frame
    numbers = ((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
    box = " ".join(f"{number:.6f}" for number in numbers)
    return f"{KINDS.index(found.kind)} {box}\n"


def _write_frame(folder: Path, split: str, index: int, sensor: Sensor, seed: int) -> list[Row]:
    """Write one frame's image and labels, and return its rows of TRUTH_COLUMNS."""
    exposure, labels = labelled_frame(sensor, seed, split, index)
    name = f"{index:06d}"
    image = Image.fromarray(exposure.pixels)
    image.save(folder / "images" / split / f"{name}.png", compress_level=1)
    lines = [_yolo_line(found, sensor) for found in labels]
    (folder / "labels" / split / f"{name}.txt").write_text("".join(lines))
    return [
        (name, found.kind, *np.round((*found.box, found.size, found.range, found.contrast), 4))
        for found in labels
    ]


def write_dataset(
    folder: Path,
    frames: Mapping[str, int],
    sensor: Sensor,
    seed: int,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Write each split, and last of all `data.yaml`, which names them.

    Beside YOLO's labels, `truth/SPLIT.csv` gives each object's size, range and contrast.

    Args:
        folder: Where to write. It is made if need be.
        frames: How many frames to write, by split.
        sensor: The camera to draw for.
        seed: The same seed gives the same frames.
        report: Is told how many frames are done, and how many there are.
    """
    (folder / "truth").mkdir(parents=True, exist_ok=True)
    total = sum(frames.values())
    done = 0
    for split, count in frames.items():
        (folder / "images" / split).mkdir(parents=True, exist_ok=True)
        (folder / "labels" / split).mkdir(parents=True, exist_ok=True)
        with (folder / "truth" / f"{split}.csv").open("w", newline="") as file:
            truth = csv.writer(file)
            truth.writerow(TRUTH_COLUMNS)
            for index in range(count):
                truth.writerows(_write_frame(folder, split, index, sensor, seed))
                done += 1
                report(done, total)
    description = {split: f"images/{split}" for split in frames} | {"channels": 1, "names": KINDS}
    (folder / "data.yaml").write_text(json.dumps(description, indent=2))  # JSON is YAML.
