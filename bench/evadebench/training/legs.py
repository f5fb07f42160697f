"""A leg is a stretch of one policy's training, from a checkpoint to a later one.

It travels with its checkpoint and comes back with its files, so a worker needs no shared disk.
"""

import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evadebench.campaigns.flown import this_maker
from evadebench.training.process import borrowing_the_process
from evadebench_configs.scenario import Scenario
from evadebench_decision.learning.training import CHECKPOINT, Recipe, Training
from evadebench_decision.task import Reward

_turn = threading.Lock()  # A cluster's process may have many threads, and torch one generator.


@dataclass(frozen=True)
class Leg:
    """What a worker is sent."""

    recipe: Recipe
    scenarios: list[Scenario]
    seed: int
    reward: Reward
    seconds: float  # It ends at the first checkpoint after so long.
    checkpoint: bytes = b""  # empty at the start of a training


@dataclass(frozen=True)
class Arrival:
    """What a worker sends back."""

    checkpoint: bytes  # empty if no round was flown
    files: dict[str, bytes]  # all others that the leg wrote, by their paths in the folder
    rounds: int  # that are done
    scores: dict[str, Any] | None  # if the training is finished
    maker: dict[str, str]


def train_leg(leg: Leg) -> Arrival:
    """Train for one `leg`, in a folder that is gone afterwards."""
    with _turn, tempfile.TemporaryDirectory(prefix="evadebench-") as scratch:
        folder = Path(scratch)
        if leg.checkpoint:
            (folder / CHECKPOINT).write_bytes(leg.checkpoint)
        with borrowing_the_process(leg.recipe.threads):
            training = Training(leg.recipe, leg.scenarios, leg.seed, leg.reward)
            scores = training.run(folder, lambda rounds, note: None, leg.seconds)
        files = {}
        for path in folder.rglob("*"):
            if path.is_file():
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    checkpoint = files.pop(CHECKPOINT, b"")
    return Arrival(checkpoint, files, training.progress.round, scores, this_maker())
