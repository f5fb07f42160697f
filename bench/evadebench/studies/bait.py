"""The bait paper, reproduced: what is flown, and the report's sections."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evadebench.campaigns import figures
from evadebench.campaigns.report import results_table
from evadebench.campaigns.rows import Row
from evadebench.campaigns.statistics import wilson
from evadebench.campaigns.summary import Summary
from evadebench.checks.timing import time_policy
from evadebench.drawing.page import Page, percent
from evadebench.studies import bait_claims, bait_figures, bait_targets
from evadebench.studies.bait_results import (
    FAR,
    PAPER_RECIPES,
    SCENARIOS,
    SITUATIONS,
    Measured,
    Results,
)
from evadebench.studies.bait_rules import FLARES_ON_BOARD, LEAST_SEEDS, TARGETS
from evadebench.studies.study import Job, Study, rate, rate_in_words, rows_of, shipped
from evadebench.studies.trainings import CONVERGENCE, Card, Cards
from evadebench.studies.verdicts import Claim
from evadebench.training.curves import learning_curves
from evadebench.training.running import train
from evadebench_configs.fields import VALIDATION_SEEDS

# How many seeds each recipe is trained from, and the settings that shorten it in a quick study.
TRAININGS = dict.fromkeys(PAPER_RECIPES, LEAST_SEEDS) | {
    "bait-noisy": 2 * LEAST_SEEDS,  # Ten leave its claim inconclusive.
    "bait-untrained": 1,
    "flares-learned": 1,
}
QUICK_TRAININGS: dict[str, Any] = {
    "flares-learned": {"rounds": 20, "evaluation_runs": 100},
    "scripts": {"most_flares": 3, "flare_costs": [0.01], "generations": 1, "runs": 30},
} | {recipe: {"rounds": 30} for recipe in PAPER_RECIPES}
TRAINED = ("paper", "learned")
SCRIPTS = ("timer", "feedback")
PAPER_PERIOD = 1.5  # [s] between decisions, as in the recipes
# The control that releases a flare downward at every one of the `paper` policy's decisions.
EVERY_DECISION = {
    "decision_period": PAPER_PERIOD,
    "timer": {
        "start_range": 100_000,
        "velocity": [0, -30, 0],
        "count": FLARES_ON_BOARD,
        "interval": PAPER_PERIOD,
    },
}
_FITTED = {"seeker": "fitted"}


def retrain(study: Study) -> Cards:
    """Train all that the report flies, for a `study` to fly in place of what ships."""
    cards = study.train(TRAININGS, QUICK_TRAININGS)
    study.adopt("paper", [steadiest(study, cards["bait-improved"])])
    study.adopt("learned", cards["flares-learned"])
    study.adopt("untrained", cards["bait-untrained"])
    settings = QUICK_TRAININGS["scripts"] if study.quick else None
    folder = study.training_folder("scripts")
    train("scripts", folder, settings=settings, force=study.force, progress=True)
    return cards


def steadiest(study: Study, cards: Sequence[Card]) -> Card:
    """Return the one of some `cards` whose policy escapes most in its worst situation.

    The `study` flies them on validation seeds. Those that keep to our target's flares come first.
    """
    _, most_flares = TARGETS["paper"]
    merits = []
    jobs = {}
    for card in cards:
        job = Job(SCENARIOS, [study.file_of(card)], 500, _FITTED, first_seed=VALIDATION_SEEDS.start)
        jobs[f"choice-{card['seed']}"] = job
    for summary in study.fly(jobs).values():
        is_thrifty = all((row.mean_flares or 0) <= most_flares for row in summary.rows)
        merits.append((is_thrifty, min(rate(row) for row in summary.rows)))
    return cards[merits.index(max(merits))]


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
        scripts = json.loads((study.training_folder("scripts") / "scripts.json").read_text())
    else:
        scripts = shipped("bait-scripts.json")
    return dict(scripts["scenarios"])


def _jobs(tunings: Mapping[str, Any], users: Sequence[str]) -> dict[str, Job]:
    jobs = {
        "user": Job([*SCENARIOS, "spread"], users, 500),
        "control": Job(SCENARIOS, ["timer"], 100, EVERY_DECISION),
        "image-untrained": Job(SCENARIOS, ["untrained"], 200),
        "image-trained": Job([*SCENARIOS, "spread"], ["none", *TRAINED], 500),
        "image-spread": Job(["spread"], ["single", *SCRIPTS], 300),
        "fitted-trained": Job([*SCENARIOS, "spread"], TRAINED, 1000, _FITTED),
    }
    for name in SCENARIOS:
        best = best_tunings(tunings[name])
        jobs |= {
            f"image-{name}-single": Job([name], ["single"], 800, best),
            f"image-{name}": Job([name], ["random", *SCRIPTS], 200, best),
            f"fitted-{name}-single": Job([name], ["single"], 800, best | _FITTED),
            f"fitted-{name}": Job([name], ["random", *SCRIPTS], 200, best | _FITTED),
        }
        for script in SCRIPTS:
            sweep = {script: tunings[name][script]}
            jobs[f"curve-{name}-{script}"] = Job([name], [script], 1000, _FITTED, sweep)
    for script in SCRIPTS:  # No script is tuned for `spread`, so it gets every situation's tunings.
        every_tuning = []
        for name in SCENARIOS:
            every_tuning += [one for one in tunings[name][script] if one not in every_tuning]
        sweep = {script: every_tuning}
        jobs[f"curve-spread-{script}"] = Job(["spread"], [script], 500, _FITTED, sweep)
    return jobs


def _measured(
    study: Study, flown: Mapping[str, Summary], prefix: str
) -> dict[tuple[str, str], list[Measured]]:
    """Return the rows of the campaigns whose names have a prefix, by scenario and policy."""
    measured: dict[tuple[str, str], list[Measured]] = {}
    for name, summary in flown.items():
        if not name.startswith(prefix):
            continue
        for row, runs in zip(summary.rows, study.runs_of(name, summary), strict=True):
            outcomes = [run["outcome"] for run in runs]
            flares = [float(run["flares_used"]) for run in runs]
            measured.setdefault((row.scenario, row.policy), [])
            measured[row.scenario, row.policy].append(Measured(row, outcomes, flares))
    return measured


def _results(study: Study, flown: Mapping[str, Summary], cards: Cards) -> Results:
    timings = {name: time_policy("head-on", study.policy(name), {}) for name in TRAINED}
    return Results(
        image={key: only for key, (only,) in _measured(study, flown, "image").items()},
        fitted={key: only for key, (only,) in _measured(study, flown, "fitted").items()},
        curves=_measured(study, flown, "curve"),
        cards=cards,
        decision_ms={name: timing["p50"] for name, timing in timings.items()},
    )


def _learning(page: Page, cards: Cards) -> None:
    page.heading("Learning curves (Fig. 5)")
    episodes = cards["bait-ddpg"][0]["episodes"]
    page.text(
        f"{CONVERGENCE} Each had {episodes:,} episodes, pre-training included, and one that never "
        "converged counts as having needed them all. Margins are Student's, across seeds."
    )
    page.table(*bait_claims.convergence_table(cards))
    page.text(
        "Beyond what the paper states: a fourth action gates the release; decisions are "
        f"{PAPER_PERIOD} s apart; situation I is learned from half its distance; each transition "
        "is also paid its episode's Eq. 10, 11 and 13; and the target networks of Eq. 15 follow "
        "slowly, at 0.0002, so that the critic looks only a step or two ahead."
    )
    caption = "Without exploration, on validation seeds, with the fitted seeker."
    learning_curves(page, caption, {recipe: cards[recipe] for recipe in PAPER_RECIPES}, "escape")


def _escapes(page: Page, results: Results, others: Sequence[Row]) -> None:
    page.heading("Results through the image loop (Table 5)")
    page.text(
        "The controls are untrained, which is the network of paper before its first update, and a "
        f"downward release at every decision, {PAPER_PERIOD} s apart. Both trained policies "
        "learned on these situations, though on other seeds."
    )
    order = [*SCENARIOS, "spread"]
    rows = [*(one.row for one in results.image.values()), *others]
    results_table(page, sorted(rows, key=lambda row: order.index(row.scenario)))
    page.heading("Escape against flares used")
    points = [one.row for tunings in results.curves.values() for one in tunings]
    points += [one.row for one in results.fitted.values() if one.row.policy in TRAINED]
    figures.escape_curves(
        page,
        "escape-against-flares",
        "With the fitted seeker. The timer's first point is the script single.",
        [row for row in points if row.scenario in SCENARIOS],
        ("mean flares used", lambda row: row.mean_flares),
    )


def _spread(page: Page, results: Results) -> None:
    page.heading("Random geometries that hit without flares")
    page.text(
        "The scenario spread gives the scripts their tunings for head-on. Each script's best is "
        "the one of all four situations' tunings that escapes most in these very runs."
    )
    bare = results.image["spread", "none"]
    shown = {}
    for seeker, measured in (("image loop", results.image), ("fitted", results.fitted)):
        for (scenario, policy), one in measured.items():
            if scenario == "spread" and policy != "none":
                shown[policy, seeker] = one.where_threatened(bare)
    for script in SCRIPTS:
        tunings = [one.where_threatened(bare) for one in results.curves["spread", script]]
        shown[f"{script}, best", "fitted"] = max(tunings, key=lambda tuning: tuning[0])
    rows = []
    for (policy, seeker), (escapes, runs, flares) in shown.items():
        if runs:
            escape = percent(escapes / runs, wilson(escapes, runs))
            rows.append((policy, seeker, runs, escape, flares))
    page.table(("Policy", "Seeker", "Runs", "Escape", "Mean flares"), rows)


def _seekers(page: Page, results: Results) -> None:
    page.heading("The opponent's calibration, and the fitted seeker")
    page.text(
        "The opponent is calibrated if none escapes at most 1%, random 15 to 70%, and single "
        "75 to 92%. The fitted seeker stands if it is within 3 points of the image loop."
    )
    rows = []
    for (scenario, policy), fitted in results.fitted.items():
        image = results.image[scenario, policy]
        rates = (rate_in_words(image.row), rate_in_words(fitted.row))
        rows.append((scenario, policy, *rates, percent(*fitted.gap_from(image))))
    page.table(("Scenario", "Policy", "Image loop", "Fitted", "Fitted less image"), rows)


def _single_runs(page: Page, study: Study) -> None:
    in_the_paper = {"none": "Figs. 6 and 7", "paper": "Figs. 8 and 9", "learned": "ours"}
    for policy, numbers in in_the_paper.items():
        runs = [study.trace(name, policy, {"dispersion": 0}) for name in SITUATIONS]
        page.heading(f"One run of each situation, with the policy {policy} ({numbers})")
        bait_figures.tracks_and_ranges(page, policy, runs)
        if policy != "none":
            bait_figures.drop_table(page, policy, runs)


def report(study: Study, cards: Cards, users: Sequence[str]) -> tuple[list[Claim], Page]:
    """Fly everything, judge the claims, and lay out the report.

    Args:
        study: Where and how to fly.
        cards: The card of each seed's training, by recipe.
        users: The user's own policies, which get rows beside ours.
    """
    flown = study.fly(_jobs(_tunings(study), users))
    results = _results(study, flown, cards)
    claims = bait_claims.judge(results)
    targets = bait_targets.judge(results)

    page = study.page("The bait paper, reproduced", claims, targets)
    page.text(
        f"The paper's situations I, II and III are {', '.join(SITUATIONS)}; tail-chase is I, "
        "shortened. The paper does not publish its seeker, so its rates and ours are against "
        f"different opponents. Ours is {results.image[FAR, 'none'].row.opponent}, as calibrated."
    )
    _learning(page, cards)
    controls = [replace(row, policy="every decision") for row in rows_of(flown, "control")]
    _escapes(page, results, [*controls, *rows_of(flown, "user")])
    _spread(page, results)
    _seekers(page, results)
    _single_runs(page, study)
    return [*claims, *targets], page
