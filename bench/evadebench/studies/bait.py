"""The bait paper, reproduced: what is flown, and the report's sections."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from evadebench.campaigns import figures
from evadebench.campaigns.report import results_table
from evadebench.campaigns.rows import Row
from evadebench.campaigns.summary import Summary
from evadebench.checks.timing import time_policy
from evadebench.drawing.page import Page
from evadebench.studies import bait_claims, bait_figures
from evadebench.studies.bait_claims import FAR, NEAR, PAPER_RECIPES, SITUATIONS, Results
from evadebench.studies.curves import CONVERGENCE, learning_curves
from evadebench.studies.study import Card, Job, Study, rate, rate_in_words, rows_of, shipped
from evadebench.studies.verdicts import Claim

# How many seeds each recipe is trained from, and the settings that shorten it in a quick study.
TRAININGS = {"flares-learned": 1, "scripts": 1} | dict.fromkeys(PAPER_RECIPES, 5)
QUICK_TRAININGS: dict[str, Any] = {
    "flares-learned": {"rounds": 20, "evaluation_runs": 100},
    "scripts": {"most_flares": 3, "flare_costs": [0.01], "generations": 1, "runs": 30},
} | {recipe: {"rounds": 40} for recipe in PAPER_RECIPES}
SHIPPED_FROM = {"paper": "bait-improved", "learned": "flares-learned"}  # recipes, by policy
BASELINES = ("random", "single", "timer", "feedback")
_FITTED = {"seeker": "fitted"}


def best_tunings(tunings: Mapping[str, Sequence[Mapping[str, Any]]]) -> dict[str, object]:
    """Return the settings of one situation's scripts, as the shipped scenario has them.

    Args:
        tunings: Those of "timer", from one flare upward, and those of "feedback".
    """
    timer = tunings["timer"]
    return {
        "single": {key: timer[0][key] for key in ("start_range", "velocity")},
        # Two flares are the timer's best point: more escape no more often.
        "timer": timer[1] if len(timer) > 1 else timer[0],
        "feedback": tunings["feedback"][0],
    }


def _tunings(study: Study) -> dict[str, Any]:
    """Return each script's tunings, by scenario."""
    if study.retrained:
        scripts = json.loads((study.training_folder("scripts", 0) / "scripts.json").read_text())
    else:
        scripts = shipped("bait-scripts.json")
    return dict(scripts["scenarios"])


def _jobs(tunings: Mapping[str, Any], users: Sequence[str]) -> dict[str, Job]:
    jobs = {
        "spread": Job(["spread"], ["none", "learned"], 2000),
        "spread-user": Job(["spread"], users, 2000),
    }
    for name in (*NEAR, FAR):
        runs = 200 if name == FAR else 2000
        script_runs = min(runs, 1000)
        best = best_tunings(tunings[name])
        jobs |= {
            f"image-{name}": Job([name], ["none", "paper", "learned"], runs),
            f"image-{name}-scripts": Job([name], BASELINES, script_runs, best),
            f"image-{name}-user": Job([name], users, runs),
            f"fitted-{name}": Job([name], ["none", *BASELINES], script_runs, best | _FITTED),
            f"fitted-{name}-learned": Job([name], ["learned"], 2000, _FITTED),
            f"fitted-{name}-paper": Job([name], ["paper"], runs, _FITTED),
        }
        for script in ("timer", "feedback"):
            sweep = {script: tunings[name][script]}
            jobs[f"curve-{name}-{script}"] = Job([name], [script], 2000, _FITTED, sweep)
    return jobs


def _results(
    study: Study, flown: Mapping[str, Summary], cards: Mapping[str, Sequence[Card]]
) -> Results:
    timings = {name: time_policy("head-on", study.policy(name), {}) for name in SHIPPED_FROM}
    spread_runs = flown["spread"].rows[0].runs
    return Results(
        image={(row.scenario, row.policy): row for row in rows_of(flown, "image")},
        fitted={(row.scenario, row.policy): row for row in rows_of(flown, "fitted")},
        curves=rows_of(flown, "curve"),
        spread=bait_claims.escapes_where_threatened(study.campaign_folder("spread"), spread_runs),
        cards=cards,
        decision_ms={name: timing["p50"] for name, timing in timings.items()},
    )


def _learning(page: Page, cards: Mapping[str, Sequence[Card]]) -> None:
    page.heading("Learning curves (Fig. 5)")
    page.text(f"{CONVERGENCE} Means are over the seeds that converged, with Student's margin.")
    page.table(*bait_claims.convergence_table(cards))
    caption = "The policy without exploration, on validation seeds. Pre-training is included."
    learning_curves(page, caption, {recipe: cards[recipe] for recipe in PAPER_RECIPES})


def _escapes(page: Page, results: Results, spread: Sequence[Row]) -> None:
    page.heading("Results through the image loop (Table 5)")
    results_table(page, [*results.image.values(), *spread])
    page.heading("Escape against flares used")
    trained = [row for row in results.fitted.values() if row.policy in SHIPPED_FROM]
    figures.escape_curves(
        page,
        "escape-against-flares",
        "With the fitted seeker. The timer's first point is the script single.",
        [*results.curves, *trained],
        ("mean flares used", lambda row: row.mean_flares),
    )


def _seekers(page: Page, results: Results) -> None:
    page.heading("The opponent's calibration, and the fitted seeker")
    page.text(
        "The opponent is calibrated if none escapes at most 1%, random 15 to 70%, and single "
        "75 to 92%. The fitted seeker stands if it is within 3 points of the image loop, or inside "
        "its interval."
    )
    rows = []
    for (scenario, policy), fitted in results.fitted.items():
        image = results.image[scenario, policy]
        points = 100 * (rate(fitted) - rate(image))
        rows.append((scenario, policy, rate_in_words(image), rate_in_words(fitted), points))
    page.table(("Scenario", "Policy", "Image loop", "Fitted", "Fitted less image [points]"), rows)


def _single_runs(page: Page, study: Study) -> None:
    in_the_paper = {"none": "Figs. 6 and 7", "paper": "Figs. 8 and 9", "learned": "ours"}
    for policy, numbers in in_the_paper.items():
        runs = [study.trace(name, policy, {"dispersion": 0}) for name in SITUATIONS]
        page.heading(f"One run of each situation, with the policy {policy} ({numbers})")
        bait_figures.tracks_and_ranges(page, policy, runs)
        if policy != "none":
            bait_figures.drop_table(page, policy, runs)


def report(
    study: Study, cards: Mapping[str, Sequence[Card]], users: Sequence[str]
) -> tuple[list[Claim], Page]:
    """Fly everything, judge the claims, and lay out the report.

    Args:
        study: Where and how to fly.
        cards: The card of each seed's training, by recipe.
        users: The user's own policies, which get rows beside ours.
    """
    flown = study.fly(_jobs(_tunings(study), users))
    results = _results(study, flown, cards)
    claims = bait_claims.papers(results)
    targets = bait_claims.targets(results)

    page = study.page("The bait paper, reproduced", claims, targets)
    page.text(
        f"The paper's situations I, II and III are {', '.join(SITUATIONS)}; tail-chase is I, "
        "shortened. The paper does not publish its seeker, so its rates and ours are against "
        f"different opponents. Ours is {results.image[FAR, 'none'].opponent}, which is calibrated."
    )
    _learning(page, cards)
    _escapes(page, results, rows_of(flown, "spread"))
    _seekers(page, results)
    _single_runs(page, study)
    return [*claims, *targets], page
