"""What a latency costs each shipped policy: python -m benchmarks.latency OUT

It writes into the folder OUT two campaigns, and their pictures for docs/results.md.
"""

import sys
from pathlib import Path

import evadebench
from evadebench.campaigns.latency_figures import against_latency, first_falls
from evadebench.drawing.looks import Looks
from evadebench.drawing.style import styled
from evadebench_configs.fields import EVALUATION_SEEDS

RUNS = 100
PAPERS = (0.0009, 0.0025, 0.0125)  # [s] that the papers' policies take over a decision
SWEEPS = {
    "head-on": (("learned", "paper", "untrained", "feedback"), (0.1, 0.3, 0.5, 1, 2)),
    "orbit": (("learned", "paper", "untrained", "sogl-filtered"), (0.005, 0.025, 0.05, 0.1, 0.3)),
}


def mark_papers(figure):
    for axes in figure.axes:
        for seconds in PAPERS:
            axes.axvline(1000 * seconds, color="grey", linewidth=0.8, linestyle=":")
            axes.annotate(
                f"{1000 * seconds:g} ms",
                (1000 * seconds, 0.12),
                xycoords=("data", "axes fraction"),
                xytext=(-9, 0),
                textcoords="offset points",
                rotation=90,
                color="dimgrey",
                fontsize=8,
            )


def main(out):
    for scenario, (policies, latencies) in SWEEPS.items():
        rows = evadebench.campaign(
            scenario,
            RUNS,
            out / scenario,
            policy=policies,
            seed=EVALUATION_SEEDS.start,
            sweep={"decision_latency": sorted((0, *PAPERS, *latencies))},
            progress=True,
        )
        with styled():
            figure = against_latency(rows, rows.losses, Looks())
            mark_papers(figure)
            figure.savefig(out / f"latency-{scenario}.png", dpi=110)
        for fall in first_falls(rows.losses):
            print(
                f"{fall.first.place}: {fall.first.policy} falls from "
                f"{fall.second.escape_rate:.1%} to {fall.first.escape_rate:.1%}"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
