"""The scene, the detector and the whole tick, beside NumPy's normal draw and stock YOLOv5n."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import evadebench
from benchmarks.timers import median_timer
from evadebench.core.flight import Flight
from evadebench.core.tick import Watcher
from evadebench.links.local import Models
from evadebench_decision.scenarios import load_scenario
from evadebench_detector import shipped_detector
from evadebench_detector.inference import Detector
from evadebench_detector.offline import confine_ultralytics
from evadebench_proto.bench_pb2 import Envelope
from evadebench_proto.module import Packet


class Ticks(Watcher, list):
    tick = list.append


def flown(width, height, settings=None):
    """Return a link whose modules are ready, and the ticks of a run of head-on."""
    scenario = load_scenario(
        "head-on", {"sensor": {"width": width, "height": height}} | (settings or {})
    )
    link = Models().local_link()
    Flight(link, "head-on", scenario).fly([ticks := Ticks()])
    return link, ticks[:-1]


def stock_predict(stack, frames):
    """An untrained model finds no boxes, so the peer is spared their suppression."""
    confine_ultralytics(Path(stack.enter_context(tempfile.TemporaryDirectory())))
    import torch
    from ultralytics import YOLO

    model = YOLO("yolov5n.yaml")
    coloured = [np.dstack([frame] * 3) for frame in frames]
    predict = partial(model.predict, imgsz=frames[0].shape, device="cpu", verbose=False)
    predict(coloured[0])
    torch.set_num_threads(1)  # After its first call, which sets its own number.
    return median_timer(predict, coloured, len(frames) // 2)


def detector(width, height, stack):
    frames = [tick.frame.pixels for tick in flown(width, height)[1][::-5]]
    ours = median_timer(
        Detector(shipped_detector(), width, height).recognise, frames, 3 * len(frames)
    )
    return {"ours": ours, "predict": stock_predict(stack, frames)}


def whole_tick(width, height, stack):
    def ours():
        result = evadebench.run("head-on", settings={"sensor": {"width": width, "height": height}})
        return result.latency_ms["tick"]["p50"] / 1000

    frames = [tick.frame.pixels for tick in flown(width, height)[1][::-5]]
    return {"ours": ours, "predict": stock_predict(stack, frames)}


def scene(stack):
    burst = [
        {"at": 11 + k / 20, "do": "release", "velocity": [4 * k - 18, 10, 0]} for k in range(10)
    ]
    link, ticks = flown(640, 512, {"policy": "none", "events": burst})
    requests = [
        Packet(Envelope(world=tick.world)) for tick in ticks if len(tick.world.bodies) == 12
    ]
    draw = np.random.default_rng(0).normal
    return {
        "ours": median_timer(link.modules["scene"].step, requests, 100),
        "normal": median_timer(lambda size: draw(size=size), [(512, 640)], 100),
    }


ROWS = {
    "detector-256": (partial(detector, 256, 256), 5, 10, 5),
    "detector-640": (partial(detector, 640, 512), 5, 10, 5),
    "tick-256": (partial(whole_tick, 256, 256), 3, 5, 5),
    "tick-640": (partial(whole_tick, 640, 512), 3, 5, 5),
    "scene-640": (scene, 1.5, 4, 7),
}
