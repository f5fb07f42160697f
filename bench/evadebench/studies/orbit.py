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
from evadebench.studies import orbit_claims, orbit_targets
from evadebench.studies.orbit_results import (
    HEADLINES,
    MILD_NOISE,
    OTHER_STEPS,
    PAPER_RECIPES,
    SWEEPS,
    VARIANTS,
    Results,
)
from evadebench.studies.orbit_rules import LEAST_SEEDS
from evadebench.studies.study import Job, Study, rate_in_words, rows_of
from evadebench.studies.trainings import Cards
from evadebench.studies.verdicts import Claim
from evadebench.training.curves import learning_curves
from evadebench_decision.palette import ORANGE

# How many seeds each recipe is trained from, and the settings that shorten it in a quick study.
TRAININGS = dict.fromkeys(PAPER_RECIPES, LEAST_SEEDS) | {"orbit-learned": 1, "orbit-untrained": 1}
QUICK_TRAININGS: dict[str, Any] = {"orbit-learned": {"rounds": 50}} | {
    recipe: {"rounds": 30} for recipe in PAPER_RECIPES
}
SHIPPED_FROM = {  # recipes, by policy
    "paper": "orbit-paper",
    "learned": "orbit-learned",
    "untrained": "orbit-untrained",
}
TRAINED = ("paper", "learned")
POLICIES = ("sogl", "sogl-filtered", "untrained", *TRAINED)

Timings = Mapping[str, Mapping[str, Any]]  # what `time_policy` returns, by policy


def retrain(study: Study) -> Cards:
    """Train all that the report flies, for a `study` to fly in place of what ships."""
    cards = study.train(TRAININGS, QUICK_TRAININGS)
    for name, recipe in SHIPPED_FROM.items():
        study.adopt(name, cards[recipe])
    hold_out(study, cards)
    return cards


def hold_out(study: Study, cards: Cards) -> None:
    """Fly each compared training of a `study` on evaluation seeds, and add that to the `cards`."""
    compared = {}
    jobs = {}
    for recipe in PAPER_RECIPES:
        for card in cards[recipe]:
            name = f"{recipe}-{card['seed']}"
            compared[name] = card
            jobs[name] = Job(["orbit"], [study.file_of(card)], 500, HEADLINES["0-15km"])
    for name, summary in study.fly(jobs).items():
        (row,) = summary.rows
        compared[name]["held_out"] = {"escaped": row.escaped, "runs": row.runs}


def _jobs(users: Sequence[str]) -> dict[str, Job]:
    jobs = {"literal": Job(["orbit-literal"], POLICIES, 100)}
    for name, sweep in SWEEPS.items():
        job = Job(["orbit"], POLICIES, 100, sweep.settings, {sweep.key: sweep.values})
        jobs[f"sweep-{name}"] = replace(job, policies=[one for one in POLICIES if one != "paper"])
        jobs[f"sweep-{name}.paper"] = replace(job, policies=["paper"], runs=300)
        jobs[f"sweep-{name}.user"] = replace(job, policies=users)
    for case, settings in HEADLINES.items():
        for variant, changes in VARIANTS.items():
            runs = 100 if variant in OTHER_STEPS else 200
            if variant == "standard":
                runs = 1000 if case == "0-15km" else 400
            job = Job(["orbit"], POLICIES, runs, settings | changes)
            jobs[f"headline-{case}-{variant}"] = job
            jobs[f"headline-{case}-{variant}.user"] = replace(job, policies=users)
    return jobs


def _results(flown: Mapping[str, Summary], cards: Cards, timings: Timings) -> Results:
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
    page.heading("Headline cases, on both sides of the step and against LQOGL")
    page.text(
        "An escape is a kill if the defender destroyed the interceptor, and otherwise a miss. "
        "The interceptor steers once in each step, so another step is another opponent. The "
        "policy untrained is learned before its training: its filter and its two built-in laws."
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
    page.text("The policy learned filters every observation, and runs its network on every tenth.")
    rows = []
    for policy, timing in timings.items():
        rows.append((policy, timing["mean"], timing["p50"], timing["p99"], 1000 / timing["mean"]))
    page.table(("Policy", "Mean [ms]", "Median [ms]", "p99 [ms]", "Decisions a second"), rows)


def _learning(page: Page, results: Results) -> None:
    page.heading("Experiment 2: learning (Figs. 2, 6 and 7)")
    cards = {recipe: results.cards[recipe] for recipe in PAPER_RECIPES}
    page.text(
        f"Each seed had {cards['orbit-paper'][0]['episodes']:,} episodes, where the paper has "
        "20,000. Beyond what the paper states: decisions are 0.1 s apart, and the network sees the "
        "13 observations as relative motion, on logarithmic scales and mirrored to one side. Each "
        "seed's best checkpoint was flown over 0 to 15 km, on evaluation seeds. Times are by "
        "the clock, and grow where a training shared its core."
    )
    rows = []
    for recipe, seeds in cards.items():
        flights = [card["held_out"] for card in seeds]
        by_seed = ", ".join(f"{one['escaped'] / one['runs']:.1%}" for one in flights)
        untrained = np.mean([card["curve"][0]["escape_rate"] for card in seeds])
        minutes = max(card["training_s"] for card in seeds) / 60
        mean = orbit_claims.recipe_in_words(results, recipe)
        rows.append((recipe, by_seed, mean, f"{untrained:.1%}", minutes))
    page.table(("Recipe", "Each seed", "Their mean", "Untrained", "Slowest seed [min]"), rows)
    caption = (
        "Without exploration, on validation seeds. All returns are by the shaped reward, whose "
        "undiscounted sum can be high without an escape, if the defender stays far off."
    )
    learning_curves(page, caption, cards, "escape")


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


def report(study: Study, cards: Cards, users: Sequence[str]) -> tuple[list[Claim], Page]:
    """Fly everything, judge the claims, and lay out the report.

    Args:
        study: Where and how to fly.
        cards: The card of each seed's training, by recipe.
        users: The user's own policies, which get rows beside ours.
    """
    flown = study.fly(_jobs(users))
    timed = ("sogl", "sogl-filtered", *TRAINED)
    timings = {name: time_policy("orbit", study.policy(name), {}) for name in timed}
    results = _results(flown, cards, timings)
    claims = orbit_claims.judge(results)
    targets = orbit_targets.judge(results)

    page = study.page("The active-defence paper, reproduced", claims, targets)
    page.text(
        "The scenario is orbit, whose switching distance of 1 m is calibrated: with it the paper's "
        "SOGL figures come out. With the printed 0.15 m (orbit-literal) the step size decides."
    )
    _headlines(page, results)
    _decision_times(page, timings)
    _learning(page, results)
    page.heading("One engagement (Figs. 8 to 10)")
    for policy in TRAINED:
        _one_engagement(page, study, policy)
    for name, rows in results.sweeps.items():
        _sweep(page, name, rows)
    return [*claims, *targets], page
