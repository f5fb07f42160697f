"""Keep ultralytics from contacting any host."""

import json
import os
from pathlib import Path
from typing import Any

from evadebench_configs.support.outputs import make_folder

REPORTING_SETTINGS = ("sync", "clearml", "comet", "dvc", "mlflow", "raytune", "wandb")
FONTS = ("Arial.ttf", "Arial.Unicode.ttf")  # It fetches these unless they exist.


def confine_ultralytics(folder: Path) -> None:
    """Turn off all that ultralytics downloads or reports, in this process and those that it starts.

    Args:
        folder: Where to keep its settings. The user's own saved key and switches stay.
    """
    settings_folder = make_folder(folder.resolve() / "Ultralytics")
    for font in FONTS:
        (settings_folder / font).touch()
    (settings_folder / "settings.json").write_text(
        json.dumps(dict.fromkeys(REPORTING_SETTINGS, False))
    )
    os.environ.pop("ULTRALYTICS_API_KEY", None)  # With it, a training uploads even when offline.
    os.environ.update(
        YOLO_OFFLINE="1",
        YOLO_AUTOINSTALL="0",
        YOLO_VERBOSE="0",
        YOLO_CONFIG_DIR=str(settings_folder.parent),
        ULTRALYTICS_SAFE_LOAD="1",
        ORT_DISABLE_TELEMETRY="1",
    )
    _override_what_was_read(settings_folder)


def _override_what_was_read(settings_folder: Path) -> None:
    """It reads its environment and settings once, and may have been imported before."""
    from ultralytics.nn import tasks
    from ultralytics.utils import callbacks, checks, events

    overrides: list[tuple[Any, str, object]] = [
        (callbacks, "add_integration_callbacks", _add_no_callbacks),  # Every logger comes by this.
        (events.events, "enabled", False),  # for a predictor that has its callbacks already
        (checks, "AUTOINSTALL", False),
        (checks, "USER_CONFIG_DIR", settings_folder),
        (tasks, "SAFE_LOAD", True),
    ]
    for owner, name, value in overrides:
        getattr(owner, name)  # Should a later version rename it, fail rather than go online.
        setattr(owner, name, value)


def _add_no_callbacks(_instance: object) -> None:
    pass
