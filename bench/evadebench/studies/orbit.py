"""The active-defence paper, reproduced: what is flown, and the report's sections."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from evadebench.campaigns import figures
from evadebench.campaigns.rows import Row
from evadebench.campaigns.summary import Summary
from evadebench.checks.timing import time_policy
from evadebench.drawing.page import Page
from evadebench.drawing.picture import draw_series, draw_tracks
from evadebench.studies import orbit_claims
from evadebench.studies.curves import learning_curves
from evadebench.studies.orbit_claims import (
    HEADLINES,
    MILD_NOISE,
    PAPER_RECIPES,
    SWEEPS,
    VARIANTS,
    Results,
)
from evadebench.studies.study import Card, Job, Study, rate_in_words, rows_of
from evadebench.studies.verdicts import Claim
from evadebench_decision.palette import ORANGE

# How many seeds each recipe is trained from, and the settings that shorten it in a quick study.
TRAININGS = {"orbit-learned": 1} | dict.fromkeys(PAPER_RECIPES, 3)
QUICK_TRAININGS: dict[str, Any] = {"orbit-learned": {"rounds": 50}} | {
    recipe: {"rounds": 10, "evaluate_every": 5} for recipe in PAPER_RECIPES
}
SHIPPED_FROM = {"paper": "orbit-paper", "learned": "orbit-learned"}  # recipes, by policy
BASELINES = ("sogl", "sogl-filtered")
PAPER_RUNS = 100  # Its network makes a run five times as costly as any other policy's.

Timings = Mapping[str, Mapping[str, Any]]  # what `time_policy` returns, by policy


def _jobs(users: Sequence[str]) -> dict[str, Job]:
    jobs = {"literal": Job(["orbit-literal"], [*BASELINES, "learned"], 500)}
    for name, sweep in SWEEPS.items():
        runs = 500 if name == "distance" else 250
        points = {sweep.key: sweep.values}
        job = Job(["orbit"], [*BASELINES, "learned"], runs, sweep.settings, points)
        jobs[f"sweep-{name}"] = job
        jobs[f"sweep-{name}.paper"] = replace(job, policies=["paper"], runs=PAPER_RUNS)
        jobs[f"sweep-{name}.user"] = replace(job, policies=users)
    for case, settings in HEADLINES.items():
        for variant, changes in VARIANTS.items():
            name = f"headline-{case}-{variant}"
            job = Job(["orbit"], BASELINES, 500, settings | changes)
            jobs[name] = job
            jobs[f"{name}.paper"] = replace(job, policies=["paper"], runs=PAPER_RUNS)
            jobs[f"{name}.learned"] = replace(job, policies=["learned"], runs=2000)
            jobs[f"{name}.user"] = replace(job, policies=users, runs=2000)
    return jobs


def _results(
    flown: Mapping[str, Summary], cards: Mapping[str, Sequence[Card]], timings: Timings
) -> Results:
    headlines = {}
    for case in HEADLINES:
        for variant in VARIANTS:
            for row in rows_of(flown, f"headline-{case}-{variant}"):
                headlines[case, variant, row.policy] = row
    return Results(
        headlines=headlines,
        sweeps={name: rows_of(flown, f"sweep-{name}") for name in SWEEPS},
        literal=flown["literal"].rows,
        cards=cards,
        decisions_per_second={name: 1000 / timing["mean"] for name, timing in timings.items()},
    )


def _headlines(page: Page, results: Results) -> None:
    page.heading("Headline cases, at half the step and against LQOGL")
    page.text(
        "An escape is a kill if the defender destroyed the interceptor, and otherwise a miss."
    )
    literal = {("orbit-literal", "standard", row.policy): row for row in results.literal}
    rows = []
    for (case, variant, policy), row in (results.headlines | literal).items():
        by_a_miss = row.escaped - (row.kills or 0)
        measured = (row.runs, rate_in_words(row), row.kills, by_a_miss, row.mean_miss_m)
        rows.append((case, variant, policy, *measured))
    page.table(
        ("Case", "Variant", "Policy", "Runs", "Escape", "By a kill", "By a miss", "Mean miss [m]"),
        rows,
    )


def _decision_times(page: Page, timings: Timings) -> None:
    page.heading("Experiment 1: time for a decision (Table 4)")
    page.text("The learned policy filters every observation, and runs its network on every tenth.")
    rows = []
    for policy, timing in timings.items():
        rows.append((policy, timing["mean"], timing["p50"], timing["p99"], 1000 / timing["mean"]))
    page.table(("Policy", "Mean [ms]", "Median [ms]", "p99 [ms]", "Decisions a second"), rows)


def _learning(page: Page, cards: Mapping[str, Sequence[Card]]) -> None:
    page.heading("Experiment 2: learning (Figs. 2, 6 and 7)")
    episodes = cards["orbit-paper"][0]["episodes"]
    caption = f"{episodes} episodes a seed, where the paper has 20,000."
    learning_curves(page, caption, {recipe: cards[recipe] for recipe in PAPER_RECIPES})


def _one_engagement(page: Page, study: Study, policy: str) -> None:
    trace, result = study.trace("orbit", policy, MILD_NOISE)
    figure: Any = Figure((10.5, 4.6))
    left, right = figure.subfigures(1, 2)

    series = trace.series()
    series_times = series[:, 0]
    observation_error = series[:, -1]  # [m] along y
    times, x, y = trace.tracks()["interceptor", 0].T[:3]
    observed_y = y + np.interp(times, series_times, observation_error)
    axes = left.subplots()
    axes.plot(x, observed_y, color=ORANGE, linewidth=0.5, label="interceptor, observed")
    draw_tracks(axes, trace, trace.layout.views[0])
    axes.legend()

    panels = right.subplots(len(trace.panels), sharex=True, height_ratios=(1, 3, 3, 1))
    draw_series(list(panels), trace)
    caption = f"The policy {policy}, under 0.05 mrad. {result.verdict}"
    columns = ("time_s", *(one.name for one in trace.layout.series))
    page.figure(f"engagement-{policy}", caption, figure, columns, series.tolist())


def _sweep(page: Page, name: str, rows: list[Row]) -> None:
    sweep = SWEEPS[name]
    page.heading(sweep.heading)
    across = (sweep.key, lambda row: row.point[sweep.key])
    figures.escape_curves(page, f"sweep-{name}", f"Escape against {sweep.key}.", rows, across)
    if name == "distance":
        misses: dict[str, list[float | None]] = {}
        for row in rows:
            misses.setdefault(row.policy, []).append(row.mean_miss_m)
        columns = ("Mean miss [m] at", *map(str, sweep.values))
        page.table(columns, [(policy, *by_distance) for policy, by_distance in misses.items()])


def report(
    study: Study, cards: Mapping[str, Sequence[Card]], users: Sequence[str]
) -> tuple[list[Claim], Page]:
    """Fly everything, judge the claims, and lay out the report.

    Args:
        study: Where and how to fly.
        cards: The card of each seed's training, by recipe.
        users: The user's own policies, which get rows beside ours.
    """
    flown = study.fly(_jobs(users))
    timed = (*BASELINES, *SHIPPED_FROM)
    timings = {name: time_policy("orbit", study.policy(name), {}) for name in timed}
    results = _results(flown, cards, timings)
    claims = orbit_claims.papers(results)
    targets = orbit_claims.targets(results)

    page = study.page("The active-defence paper, reproduced", claims, targets)
    page.text(
        "The scenario is orbit, whose switching distance of 1 m is calibrated: with it the paper's "
        "SOGL figures come out. With the printed 0.15 m (orbit-literal) the step size decides."
    )
    _headlines(page, results)
    _decision_times(page, timings)
    _learning(page, cards)
    page.heading("One engagement (Figs. 8 to 10)")
    for policy in SHIPPED_FROM:
        _one_engagement(page, study, policy)
    for name, rows in results.sweeps.items():
        _sweep(page, name, rows)
    return [*claims, *targets], page
