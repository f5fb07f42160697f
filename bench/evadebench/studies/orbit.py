"""The active-defence paper, reproduced: what is flown, and the report's sections."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from evadebench.campaigns import figures
from evadebench.checks.timing import time_policy
from evadebench.drawing.page import Page, percent
from evadebench.drawing.picture import draw_series, draw_tracks
from evadebench.studies import orbit_claims
from evadebench.studies.curves import learning_curves
from evadebench.studies.orbit_claims import (
    HEADLINES,
    NOISE,
    PAPER_RECIPES,
    SWEEPS,
    VARIANTS,
    Results,
)
from evadebench.studies.study import Card, Claim, Job, Study, rows_of
from evadebench_decision.palette import ORANGE

TRAININGS = {"orbit-learned": 1} | dict.fromkeys(PAPER_RECIPES, 3)
QUICK_TRAININGS: dict[str, Any] = {"orbit-learned": {"rounds": 50}} | {
    recipe: {"rounds": 10, "evaluate_every": 5} for recipe in PAPER_RECIPES
}
SHIPPED_FROM = {"paper": "orbit-paper", "learned": "orbit-learned"}
BASELINES = ("sogl", "sogl-filtered")
PAPER_RUNS = 100  # Its network makes a run five times as costly as any other policy's.


def _jobs(users: Sequence[str]) -> dict[str, Job]:
    base = {
        f"sweep-{name}": Job(
            ["orbit"],
            [*BASELINES, "learned"],
            500 if name == "distance" else 250,
            fixed,
            {key: values},
        )
        for name, (key, values, fixed, _) in SWEEPS.items()
    }
    for case, (settings, _) in HEADLINES.items():
        for variant, changes in VARIANTS.items():
            name = f"headline-{case}-{variant}"
            base[name] = Job(["orbit"], BASELINES, 500, settings | changes)
    jobs = {"literal": Job(["orbit-literal"], [*BASELINES, "learned"], 500)}
    for name, job in base.items():
        jobs |= {name: job, f"{name}.paper": replace(job, policies=["paper"], runs=PAPER_RUNS)}
        if name.startswith("headline"):
            jobs[f"{name}.learned"] = replace(job, policies=["learned"], runs=2000)
        jobs[f"{name}.user"] = replace(
            job, policies=users, runs=2000 if name.startswith("headline") else job.runs
        )
    return jobs


def _one_engagement(page: Page, study: Study, policy: str) -> None:
    trace, result = study.trace("orbit", policy, {"noise": NOISE | {"los": 5e-5}})
    series, interceptor = trace.series(), trace.tracks()["interceptor", 0]
    figure: Any = Figure((10.5, 4.6))
    left, right = figure.subfigures(1, 2)
    axes = left.subplots()
    observed = interceptor[:, 2] + np.interp(interceptor[:, 0], series[:, 0], series[:, -1])
    axes.plot(
        interceptor[:, 1], observed, color=ORANGE, linewidth=0.5, label="interceptor, observed"
    )
    draw_tracks(axes, trace, trace.layout.views[0])
    axes.legend()
    shown = list(right.subplots(len(trace.panels), sharex=True, height_ratios=(1, 3, 3, 1)))
    draw_series(shown, trace)
    columns = ("time_s", *(one.name for one in trace.layout.series))
    page.figure(
        f"engagement-{policy}",
        f"The policy {policy}, under 0.05 mrad. {result.verdict}",
        figure,
        columns,
        series.tolist(),
    )


def _headlines(page: Page, results: Results) -> None:
    page.heading("Headline cases, at half the step and against LQOGL")
    page.text(
        "An escape is a kill if the defender destroyed the interceptor, and otherwise a miss."
    )
    page.table(
        ("Case", "Variant", "Policy", "Runs", "Escape", "By a kill", "By a miss", "Mean miss [m]"),
        [
            (
                case,
                variant,
                row.policy,
                row.runs,
                percent(row.escape_rate, row.escape_ci95),
                row.kills,
                row.escaped - (row.kills or 0),
                row.mean_miss_m,
            )
            for (case, variant, _), row in {
                **results.headlines,
                **{("orbit-literal", "standard", row.policy): row for row in results.literal},
            }.items()
        ],
    )


def report(
    study: Study, cards: Mapping[str, Sequence[Card]], users: Sequence[str]
) -> tuple[list[Claim], Page]:
    """Fly everything, judge the claims, and lay out the report."""
    flown = study.fly(_jobs(users))
    timings = {
        name: time_policy("orbit", study.policy(name), {}) for name in (*BASELINES, *SHIPPED_FROM)
    }
    results = Results(
        headlines={
            (case, variant, row.policy): row
            for case in HEADLINES
            for variant in VARIANTS
            for row in rows_of(flown, f"headline-{case}-{variant}")
        },
        sweeps={name: rows_of(flown, f"sweep-{name}") for name in SWEEPS},
        literal=flown["literal"].rows,
        cards=cards,
        decisions_per_second={name: 1000 / timing["mean"] for name, timing in timings.items()},
    )
    claims, targets = orbit_claims.papers(results), orbit_claims.targets(results)
    page = study.page("The active-defence paper, reproduced", claims, targets)
    page.text(
        "The scenario is orbit, whose switching distance of 1 m is calibrated: with it the paper's "
        "SOGL figures come out. With the printed 0.15 m (orbit-literal) the step size decides."
    )
    _headlines(page, results)

    page.heading("Experiment 1: time for a decision (Table 4)")
    page.text("The learned policy filters every observation, and runs its network on every tenth.")
    page.table(
        ("Policy", "Mean [ms]", "Median [ms]", "p99 [ms]", "Decisions a second"),
        [
            (name, one["mean"], one["p50"], one["p99"], 1000 / one["mean"])
            for name, one in timings.items()
        ],
    )
    page.heading("Experiment 2: learning (Figs. 2, 6 and 7)")
    episodes = cards["orbit-paper"][0]["episodes"]
    learning_curves(
        page,
        f"{episodes} episodes a seed, where the paper has 20,000.",
        {recipe: cards[recipe] for recipe in PAPER_RECIPES},
    )
    page.heading("One engagement (Figs. 8 to 10)")
    for policy in SHIPPED_FROM:
        _one_engagement(page, study, policy)
    for name, (key, _, _, title) in SWEEPS.items():
        page.heading(title)
        across = (key, lambda row, key=key: row.point[key])
        figures.escape_curves(
            page, f"sweep-{name}", f"Escape against {key}.", results.sweeps[name], across
        )
        if name == "distance":
            misses = [(row.point[key], row.policy, row.mean_miss_m) for row in results.sweeps[name]]
            page.table(
                ("Mean miss [m] at", *(str(value) for value in SWEEPS[name][1])),
                [
                    (policy, *(miss for _, own, miss in misses if own == policy))
                    for policy in dict.fromkeys(m[1] for m in misses)
                ],
            )
    return [*claims, *targets], page
