"""Keep ultralytics from contacting any host. Call this before importing it."""

import os
from pathlib import Path


def confine_ultralytics(folder: Path) -> None:
    """Give ultralytics a settings folder of its own, and no reason to download or report."""
    font = folder / "Ultralytics" / "Arial.ttf"  # It fetches this unless it exists.
    font.parent.mkdir(parents=True, exist_ok=True)
    font.touch()
    os.environ.update(
        YOLO_OFFLINE="1",
        YOLO_AUTOINSTALL="0",
        YOLO_VERBOSE="0",
        ULTRALYTICS_SAFE_LOAD="1",
        YOLO_CONFIG_DIR=str(folder.resolve()),
    )
