"""Train a stock ultralytics model on the bench's frames, and export it.

evadebench dataset --out frames --frames 5000
python examples/train_detector.py frames 30 mine.onnx
evadebench run head-on --detector mine.onnx
"""

import shutil
import sys
from pathlib import Path

from evadebench_detector.offline import confine_ultralytics

frames, epochs, file = Path(sys.argv[1]).resolve(), int(sys.argv[2]), sys.argv[3]
confine_ultralytics(frames / "settings")  # Optional: it keeps ultralytics off the network.

from ultralytics import YOLO  # noqa: E402

model = YOLO("yolov5n.yaml")
model.train(
    data=frames / "data.yaml",
    epochs=epochs,
    imgsz=256,
    project=frames / "runs",
    amp=False,
    plots=False,
)
shutil.copy(model.export(format="onnx", imgsz=256, simplify=False), file)
