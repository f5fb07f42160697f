"""Write labelled frames of random poses, in the layout that YOLO trainers read."""

import csv
import itertools
import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from evadebench_configs.sensor import Sensor
from evadebench_proto.bench_pb2 import Body, Vector
from evadebench_scene.camera import Camera, as_array
from evadebench_scene.labels import Label, label
from evadebench_scene.radiometry import Doubles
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
RANGES = (110.0, 14_000.0)  # [m], drawn evenly in the logarithm
FARTHEST_MISSILE = 1200.0  # [m]; beyond, it is a dot like any other
CROWD_RANGE = 700.0  # [m] at the nearest
MOST_CROWD = 9
TRUTH_COLUMNS = ("image", "kind", "left", "top", "right", "bottom", "size", "range", "contrast")


def _direction(heading: float, pitch: float) -> Doubles:
    level = math.cos(pitch)
    return np.array((level * math.cos(heading), math.sin(pitch), -level * math.sin(heading)))


def _body(kind: str, position: Doubles, velocity: Doubles, **state: float) -> Body:
    place, motion = (Vector(x=x, y=y, z=z) for x, y, z in (position, velocity))
    return Body(kind=kind, position=place, velocity=motion, **state)  # type: ignore[arg-type]


def random_scene(
    random: np.random.Generator, sensor: Sensor, crowd: int = 0
) -> tuple[list[Body], Camera]:
    """Return an engagement's bodies at any range and aspect, a crowd of others, and a camera."""
    heading = random.uniform(-math.pi, math.pi)
    position = random.uniform((-20_000, -500, -20_000), (20_000, 3500, 20_000))
    pitch = np.clip(random.normal(0, random.choice((0.04, 0.35))), -1.2, 1.2)
    camera = Camera.looking(position, _direction(heading, pitch), sensor)

    def draw_range(nearest: float, farthest: float) -> float:
        return math.exp(random.uniform(math.log(nearest), math.log(farthest)))

    def place(distance: float, reach: float) -> Doubles:
        offset = random.uniform(-reach, reach, 2) * (sensor.height, sensor.width) / 2
        ray = np.array((1, *offset / camera.focal_length)) @ camera.axes
        return np.asarray(position + distance * ray)

    def aircraft(distance: float, reach: float) -> Body:
        # Pursuit is mostly seen from ahead or behind, where an aircraft shows the least.
        aspect = random.choice((0, math.pi)) + random.normal(0, random.choice((0.2, 1.0)))
        velocity = random.uniform(150, 420) * _direction(heading + aspect, 0)
        return _body("aircraft", place(distance, reach), velocity, bank=random.uniform(-1.2, 1.2))

    def missile(distance: float) -> Body:
        course = _direction(random.uniform(-math.pi, math.pi), random.uniform(-0.6, 0.6))
        return _body("missile", place(distance, 1.0), 500 * course)

    flares = random.choice(4, p=(0.4, 0.42, 0.12, 0.06))
    distance = draw_range(RANGES[0], RANGES[1] / (2 if flares and random.random() < 0.7 else 1))
    quarry = aircraft(distance, 0.08 if random.random() < 0.3 else 1.05)
    bodies = [quarry] if random.random() < 0.88 else []
    for flare in range(flares):
        reach = 0.08 if flare == 0 and random.random() < 0.35 else 1.1
        bodies.append(
            _body(
                "flare",
                place(distance * random.uniform(0.85, 1.15), reach),
                as_array(quarry.velocity) + random.normal(0, 20, 3),
                age=random.uniform(0.05, 3),
                brightness=min(random.uniform(0.02, 4), 1),
            )
        )
    if random.random() < 0.25:
        bodies.append(missile(draw_range(RANGES[0], FARTHEST_MISSILE)))
    for other in range(crowd if distance > CROWD_RANGE / 2 else 0):
        if other % 3 == 2:
            bodies.append(missile(draw_range(CROWD_RANGE / 3, FARTHEST_MISSILE)))
        else:
            bodies.append(aircraft(draw_range(CROWD_RANGE, RANGES[1] / 1.4), 1.02))
    return bodies, camera


def labelled_frame(
    sensor: Sensor, seed: int, split: str, index: int
) -> tuple[Exposure, list[Label]]:
    """Return one frame of a data set. No two splits or seeds share a frame.

    Training frames are crowded, since a frame costs a learner the same however little it holds.
    """
    random = np.random.default_rng((seed, SPLITS.index(split), index))
    crowd = int(random.integers(MOST_CROWD + 1)) if split == "train" else 0
    renderer = Renderer(sensor, int(random.integers(2**62)))
    exposure = renderer.render(*random_scene(random, sensor, crowd))
    return exposure, label(exposure, sensor.band)


def _yolo_line(found: Label, sensor: Sensor) -> str:
    left, top, right, bottom = np.array(found.box) / ((sensor.width, sensor.height) * 2)
    numbers = ((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
    return f"{KINDS.index(found.kind)} {' '.join(f'{number:.6f}' for number in numbers)}\n"


def write_dataset(
    folder: Path,
    frames: Mapping[str, int],
    sensor: Sensor,
    seed: int,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Write so many frames for each split, and last of all `data.yaml`, which names them.

    Beside YOLO's labels, `truth/SPLIT.csv` gives each object's size, range and contrast.
    """
    done = itertools.count(1)
    (folder / "truth").mkdir(parents=True, exist_ok=True)
    for split, count in frames.items():
        images, labels = folder / "images" / split, folder / "labels" / split
        images.mkdir(parents=True, exist_ok=True)
        labels.mkdir(parents=True, exist_ok=True)
        with (folder / "truth" / f"{split}.csv").open("w", newline="") as file:
            truth = csv.writer(file)
            truth.writerow(TRUTH_COLUMNS)
            for index in range(count):
                exposure, found = labelled_frame(sensor, seed, split, index)
                name = f"{index:06d}"
                Image.fromarray(exposure.pixels).save(images / f"{name}.png", compress_level=1)
                (labels / f"{name}.txt").write_text("".join(_yolo_line(f, sensor) for f in found))
                truth.writerows(
                    (name, f.kind, *np.round((*f.box, f.size, f.range, f.contrast), 4))
                    for f in found
                )
                report(next(done), sum(frames.values()))
    description = {split: f"images/{split}" for split in frames} | {"channels": 1, "names": KINDS}
    (folder / "data.yaml").write_text(json.dumps(description, indent=2))  # JSON is YAML.
