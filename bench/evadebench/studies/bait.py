"""The bait paper, reproduced: what is flown, and the report's sections."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from evadebench.campaigns import figures
from evadebench.campaigns.report import results_table
from evadebench.checks.timing import time_policy
from evadebench.drawing.page import Page, percent
from evadebench.studies import bait_claims, bait_figures
from evadebench.studies.bait_claims import FAR, NEAR, PAPER_RECIPES, SITUATIONS, Results
from evadebench.studies.curves import CONVERGENCE, learning_curves
from evadebench.studies.study import Card, Claim, Job, Study, rate, rows_of, shipped

TRAININGS = {"flares-learned": 1, "scripts": 1} | dict.fromkeys(PAPER_RECIPES, 5)
QUICK_TRAININGS: dict[str, Any] = {
    "flares-learned": {"rounds": 20, "evaluation_runs": 100},
    "scripts": {"most_flares": 3, "flare_costs": [0.01], "generations": 1, "runs": 30},
} | {recipe: {"rounds": 40} for recipe in PAPER_RECIPES}
SHIPPED_FROM = {"paper": "bait-improved", "learned": "flares-learned"}
BASELINES = ("random", "single", "timer", "feedback")
_FITTED = {"seeker": "fitted"}


def best_tunings(tunings: Mapping[str, Sequence[Mapping[str, Any]]]) -> dict[str, object]:
    """Return one situation's scripts, as the shipped scenario has them.

    Two flares are the timer's best point: more escape no more often.
    """
    single = {key: tunings["timer"][0][key] for key in ("start_range", "velocity")}
    return {"single": single, "timer": tunings["timer"][:2][-1], "feedback": tunings["feedback"][0]}


def _jobs(tunings: Mapping[str, Any], users: Sequence[str]) -> dict[str, Job]:
    jobs = {
        "spread": Job(["spread"], ["none", "learned"], 2000),
        "spread-user": Job(["spread"], users, 2000),
    }
    for name in (*NEAR, FAR):
        runs, best = (200 if name == FAR else 2000), best_tunings(tunings[name])
        jobs |= {
            f"image-{name}": Job([name], ["none", "paper", "learned"], runs),
            f"image-{name}-scripts": Job([name], BASELINES, min(runs, 1000), best),
            f"image-{name}-user": Job([name], users, runs),
            f"fitted-{name}": Job([name], ["none", *BASELINES], min(runs, 1000), best | _FITTED),
            f"fitted-{name}-learned": Job([name], ["learned"], 2000, _FITTED),
            f"fitted-{name}-paper": Job([name], ["paper"], runs, _FITTED),
        }
        for script in ("timer", "feedback"):
            jobs[f"curve-{name}-{script}"] = Job(
                [name], [script], 2000, _FITTED, {script: tunings[name][script]}
            )
    return jobs


def _seekers(page: Page, results: Results) -> None:
    page.heading("The opponent's calibration, and the fitted seeker")
    page.text(
        "The opponent is calibrated if none escapes at most 1%, random 15 to 70%, and single "
        "75 to 92%. The fitted seeker stands if it is within 3 points of the image loop, or inside "
        "its interval."
    )
    pairs = [(results.image[key], row) for key, row in results.fitted.items()]
    page.table(
        ("Scenario", "Policy", "Image loop", "Fitted", "Fitted less image [points]"),
        [
            (
                a.scenario,
                a.policy,
                *(percent(r.escape_rate, r.escape_ci95) for r in (a, b)),
                100 * (rate(b) - rate(a)),
            )
            for a, b in pairs
        ],
    )


def report(
    study: Study, cards: Mapping[str, Sequence[Card]], users: Sequence[str]
) -> tuple[list[Claim], Page]:
    """Fly everything, judge the claims, and lay out the report."""
    retuned = study.training_folder("scripts", 0) / "scripts.json"
    tunings = json.loads(retuned.read_text()) if study.retrained else shipped("bait-scripts.json")
    flown = study.fly(_jobs(tunings["scenarios"], users))
    timings = {name: time_policy("head-on", study.policy(name), {}) for name in SHIPPED_FROM}
    results = Results(
        image={(row.scenario, row.policy): row for row in rows_of(flown, "image")},
        fitted={(row.scenario, row.policy): row for row in rows_of(flown, "fitted")},
        curves=rows_of(flown, "curve"),
        spread=bait_claims.escapes_where_threatened(
            study.folder / "campaigns" / "spread", flown["spread"].rows[0].runs
        ),
        cards=cards,
        decision_ms={name: timing["p50"] for name, timing in timings.items()},
    )
    claims, targets = bait_claims.papers(results), bait_claims.targets(results)
    page = study.page("The bait paper, reproduced", claims, targets)
    page.text(
        f"The paper's situations I, II and III are {', '.join(SITUATIONS)}; tail-chase is I, "
        "shortened. The paper does not publish its seeker, so its rates and ours are against "
        f"different opponents. Ours is {results.image[FAR, 'none'].opponent}, which is calibrated."
    )

    page.heading("Learning curves (Fig. 5)")
    page.text(f"{CONVERGENCE} Means are over the seeds that converged, with Student's margin.")
    page.table(*bait_claims.convergence_table(cards))
    paper_cards = {recipe: cards[recipe] for recipe in PAPER_RECIPES}
    learning_curves(
        page,
        "The policy without exploration, on validation seeds. Pre-training is included.",
        paper_cards,
    )

    page.heading("Results through the image loop (Table 5)")
    results_table(page, [*results.image.values(), *rows_of(flown, "spread")])
    page.heading("Escape against flares used")
    lines = [
        *results.curves,
        *(row for row in results.fitted.values() if row.policy in SHIPPED_FROM),
    ]
    caption = "With the fitted seeker. The timer's first point is the script single."
    figures.escape_curves(
        page,
        "escape-against-flares",
        caption,
        lines,
        ("mean flares used", lambda row: row.mean_flares),
    )
    _seekers(page, results)

    runs = {
        policy: [study.trace(name, policy, {"dispersion": 0}) for name in SITUATIONS]
        for policy in ("none", *SHIPPED_FROM)
    }
    for policy, numbers in (
        ("none", "Figs. 6 and 7"),
        ("paper", "Figs. 8 and 9"),
        ("learned", "ours"),
    ):
        page.heading(f"One run of each situation, with the policy {policy} ({numbers})")
        bait_figures.tracks_and_ranges(page, policy, runs[policy])
        if policy != "none":
            bait_figures.drop_table(page, policy, runs[policy])
    return [*claims, *targets], page
