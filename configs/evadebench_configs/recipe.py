"""The schemas of training recipes."""

from typing import Annotated, Literal

from evadebench_configs.fields import Settings, between

Count = Annotated[int, between(1, 10**10)]
LearningRate = Annotated[float, between(1e-7, 1)]


class Recipe(Settings):
    """What every recipe has."""

    format: Literal[1] = 1
    """The version of this file format."""
    description: str = ""
    """One line on what the recipe makes."""
    threads: Annotated[int, between(0, 1024)] = 1
    """For torch; 0 takes every core."""


class DetectorRecipe(Recipe):
    """Render frames, and train the slim YOLOv5 on them from scratch."""

    method: Literal["yolo"]
    frames: Annotated[int, between(32, 10**6)]
    """To train on."""
    test_frames: Annotated[int, between(16, 10**6)]
    """Unseen ones, for the scores on the card."""
    epochs: Count
    batch: Annotated[int, between(2, 1024)]
    learning_rate: LearningRate
    full_contrast: Annotated[float, between(1, 255)]
    """An object's target score is its contrast over this, at most 1 [grey levels]."""
