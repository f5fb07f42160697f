"""The detector module: a slim YOLOv5 that sees pixels only."""

from functools import cache
from pathlib import Path

from evadebench_configs.support.models import ModelFile


@cache
def shipped_detector() -> ModelFile:
    """Return the standard opponent's detector."""
    return ModelFile.read(Path(__file__).parent / "models" / "detector.onnx", "standard")
