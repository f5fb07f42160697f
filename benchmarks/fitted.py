"""Each fit's escape rate beside the image loop's: python -m benchmarks.fitted [--runs N] --out DIR

All seekers fly the same evaluation seeds, so a margin comes from the runs on which two disagree.
"""

import argparse
import csv
import math
from pathlib import Path
from typing import get_args

import numpy as np

import evadebench
from evadebench_configs.fields import EVALUATION_SEEDS
from evadebench_configs.flares import Fit

FITS = get_args(Fit)
DIRECTIONS = {"down": [0, -30, 0], "up": [0, 30, 0], "right": [0, 0, 30], "slow": [-10, -5, -10]}
# Situation, start range [m], direction and count. Each situation has an early, a middle and a
# late release, in three directions, and one of them is of three flares.
SCRIPTS = (
    ("head-on", 3000, "down", 1),
    ("head-on", 2000, "slow", 1),
    ("head-on", 1000, "right", 3),
    ("high-approach", 4000, "up", 3),
    ("high-approach", 2000, "right", 1),
    ("high-approach", 1000, "down", 1),
    ("tail-chase", 2400, "right", 1),
    ("tail-chase", 1400, "down", 3),
    ("tail-chase", 700, "up", 1),
    ("spread", 3000, "right", 1),
    ("spread", 2000, "up", 1),
    ("spread", 1000, "slow", 3),
)


def cells():
    """Yield each row's situation, label and settings."""
    for situation, start_range, direction, count in SCRIPTS:
        timer = {"start_range": start_range, "velocity": DIRECTIONS[direction], "count": count}
        settings = {"policy": "timer", "timer": timer | {"interval": 0.45}}
        yield situation, f"{count} {direction} from {start_range} m", settings
    for situation in dict.fromkeys(script[0] for script in SCRIPTS):
        yield situation, "learned", {"policy": "learned"}


def escapes(situation, settings, runs, folder):
    """Return 100 for each seed that escaped, and 0 for each other."""
    rows = evadebench.campaign(
        situation, runs, folder, seed=EVALUATION_SEEDS.start, settings=settings, workers=1
    )
    with rows.runs_csv.open(encoding="utf-8-sig") as file:
        outcomes = [row["outcome"] for row in csv.DictReader(file)]
    return np.where(np.array(outcomes[:runs]) == "escaped", 100, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=250, help="of each row and seeker")
    parser.add_argument("--out", type=Path, required=True, help="campaigns there are extended")
    arguments = parser.parse_args()
    runs = arguments.runs
    headings = (f"`{fit}`'s gap [points] | Margin |" for fit in FITS)
    print("| Scenario | Policy | Image loop [%] |", *headings)
    print("|---" * (3 + 2 * len(FITS)) + "|")
    gaps = {fit: [] for fit in FITS}
    for situation, label, settings in cells():
        folder = arguments.out / f"{situation} {label}"
        image = escapes(situation, settings, runs, folder / "image")
        line = f"| `{situation}` | {label} | {image.mean():.1f} |"
        for fit in FITS:
            own = settings | {"seeker": "fitted", "fit": fit}
            differences = escapes(situation, own, runs, folder / fit) - image
            margin = 1.96 * differences.std(ddof=1) / math.sqrt(runs)
            gaps[fit].append(differences.mean())
            line += f" {differences.mean():+.1f} | {margin:.1f} |"
        print(line, flush=True)
    for fit, own in gaps.items():
        typical = math.sqrt(np.mean(np.square(own)))
        print(f"{fit}: worst {max(own, key=abs):+.1f} points, root mean square {typical:.1f}")


if __name__ == "__main__":
    main()
