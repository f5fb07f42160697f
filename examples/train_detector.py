"""Train a stock ultralytics model on the bench's frames, and export it.

evadebench dataset --out frames --frames 5000
python examples/train_detector.py frames 30 mine.onnx
evadebench run head-on --detector mine.onnx
"""

import shutil
import sys
from pathlib import Path

from evadebench_detector.offline import confine_ultralytics

frames = Path(sys.argv[1]).resolve()
epochs = int(sys.argv[2])
file = sys.argv[3]
confine_ultralytics(frames / "settings")  # Or ultralytics reports, and may upload the model.

from ultralytics import YOLO  # noqa: E402

model = YOLO("yolov5n.yaml")
model.train(
    data=frames / "data.yaml",
    epochs=epochs,
    imgsz=256,
    project=frames / "runs",
    amp=False,  # Its check downloads a model.
    plots=False,
)
shutil.copy(model.export(format="onnx", imgsz=256, simplify=False), file)
