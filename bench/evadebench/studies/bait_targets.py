"""Our own targets for the flare engagement, in words, each judged by one of `bait_rules`."""

import math
from collections.abc import Sequence

from evadebench.campaigns.statistics import wilson
from evadebench.drawing.page import percent
from evadebench.studies import bait_rules as rules
from evadebench.studies.bait_claims import count_converged
from evadebench.studies.bait_results import SCENARIOS, Measured, Results
from evadebench.studies.study import rate, rate_in_words
from evadebench.studies.trainings import time_target
from evadebench.studies.verdicts import Claim, Finding, all_of, met


def _convergence_target(results: Results) -> Claim:
    cards = results.cards["bait-improved"]
    converged = count_converged(cards)
    return Claim(
        "Improved DDPG converges",
        "4 seeds in 5",
        f"{converged} of {len(cards)}",
        f"of {rules.LEAST_SEEDS} seeds or more",
        met(rules.four_in_five_converge(converged, len(cards))),
    )


def _escape_target(results: Results, scenario: str, policy: str) -> Claim:
    measured = results.image[scenario, policy]
    least_rate, most_flares = rules.TARGETS[policy]
    return Claim(
        f"{scenario}: {policy}",
        f"{least_rate:.0%} with at most {most_flares} flares",
        f"{rate_in_words(measured.row)} with {measured.row.mean_flares:.2f} flares",
        f"{measured.row.runs} runs, image loop",
        met(rules.escapes_with_few_flares(policy, measured.tuning)),
    )


def _needed_in_words(tunings: Sequence[Measured]) -> str:
    needed = rules.flares_needed([(one.row.mean_flares or 0, rate(one.row)) for one in tunings])
    if needed == math.inf:
        return f"{percent(max(rate(one.row) for one in tunings))} at best"
    return f"{needed:.2f} flares"


def _script_target(results: Results, scenario: str, script: str, target: str) -> Claim:
    learned = results.fitted[scenario, "learned"]
    tunings = results.curves[scenario, script]
    return Claim(
        f"{scenario}: learned against {script}",
        target,
        f"{_needed_in_words([learned])}, against {_needed_in_words(tunings)}",
        f"both interpolated to {rules.COMPARED_AT:.0%}; fitted seeker",
        met(rules.saves_flares(script, learned.tuning, [one.tuning for one in tunings])),
    )


def _spread_target(results: Results) -> Claim:
    learned = results.image["spread", "learned"]
    escapes, threatened, _ = learned.where_threatened(results.image["spread", "none"])
    measured = "none"
    if threatened:
        measured = percent(escapes / threatened, wilson(escapes, threatened))
    return Claim(
        "Random geometries: learned",
        "95%",
        measured,
        f"of the {threatened} that hit without flares",
        met(rules.escapes_most_threats(escapes, threatened)),
    )


def _exceptions(findings: dict[str, Finding]) -> str:
    """Say which of some findings, by name, fail or are open."""
    sentences = []
    for finding, verb in ((False, "fails for"), (None, "too few runs for")):
        names = [name for name, found in findings.items() if found is finding]
        if names:
            sentences.append(f"{verb} {len(names)}, such as {names[0]}")
    return "; ".join(sentences) or f"all {len(findings)} hold"


def _calibration_target(results: Results) -> Claim:
    findings = {}
    for scenario in SCENARIOS:
        for policy in rules.CALIBRATION:
            interval = results.image[scenario, policy].row.escape_ci95
            findings[f"{scenario} {policy}"] = rules.is_calibrated(policy, interval)
    return Claim(
        "The opponent is calibrated",
        "three conditions",
        _exceptions(findings),
        "in each situation",
        met(all_of(findings.values())),
    )


def _fit_target(results: Results) -> Claim:
    widest = 0.0
    findings = {}
    for (scenario, policy), fitted in results.fitted.items():
        gap, interval = fitted.gap_from(results.image[scenario, policy])
        widest = max(widest, abs(gap))
        findings[f"{scenario} {policy}"] = rules.fit_follows(interval)
    return Claim(
        "The fitted seeker follows the image loop",
        "within 3 points",
        f"{100 * widest:.1f} points at most; {_exceptions(findings)}",
        "each policy in each situation, seed by seed",
        met(all_of(findings.values())),
    )


def judge(results: Results) -> list[Claim]:
    """Judge both policies, the opponent's calibration and the fitted seeker, by the `results`."""
    claims = [_convergence_target(results)]
    claims += [_escape_target(results, scenario, "paper") for scenario in SCENARIOS]
    for scenario in SCENARIOS:
        claims.append(_escape_target(results, scenario, "learned"))
        claims.append(_script_target(results, scenario, "timer", "25% fewer flares"))
        claims.append(_script_target(results, scenario, "feedback", "no more flares"))
    median_ms = results.decision_ms["learned"]
    timing = Claim(
        "Learned: time for a decision",
        "0.1 ms",
        f"{median_ms:.3f} ms",
        "the median, on this machine",
        met(median_ms < 0.1),
    )
    return [
        *claims,
        _spread_target(results),
        timing,
        time_target("learned", results.cards["flares-learned"], 30),
        _calibration_target(results),
        _fit_target(results),
    ]
