"""Our own targets for the spacecraft game, in words, each judged by one of `orbit_rules`."""

from evadebench.studies import orbit_rules as rules
from evadebench.studies.orbit_claims import near_distances
from evadebench.studies.orbit_results import HEADLINES, OTHER_STEPS, Results
from evadebench.studies.study import rate, rate_in_words
from evadebench.studies.trainings import time_target
from evadebench.studies.verdicts import Claim, Finding, at_least, met

TARGET_LOSS = 0.15  # of our policy's rate, against 10 g
TARGET_SPEED = 10_000  # [decisions/s] of our policy


def _paper_targets(results: Results) -> list[Claim]:
    anywhere = results.headlines["0-15km", "standard", "paper"]
    near = near_distances(results)
    return [
        Claim(
            "Paper, 0-15km",
            "85%",
            rate_in_words(anywhere),
            "at the standard step",
            met(at_least(anywhere.escape_ci95, 0.85)),
        ),
        Claim(
            "Paper, up to 10 km",
            "90%",
            f"{rate_in_words(min(near, key=rate))} at the worst",
            "at each distance",
            met(rules.holds_at_every_distance(row.escape_ci95 for row in near)),
        ),
        time_target("paper", results.cards["orbit-paper"], 30),
    ]


def _learned_holds(results: Results, case: str, variant: str) -> Finding:
    interval = results.headlines[case, variant, "learned"].escape_ci95
    if case in rules.TARGET_RATES:
        return at_least(interval, rules.TARGET_RATES[case])
    standard = results.headlines["10km", variant, "learned"]
    return rules.withstands(standard.escape_ci95, interval, TARGET_LOSS)


def _headline_target(results: Results, case: str) -> Claim:
    target = f"a loss under {100 * TARGET_LOSS:.0f} points, from 90% or more"
    if case in rules.TARGET_RATES:
        target = f"{rules.TARGET_RATES[case]:.0%}"
    measured = []
    for variant in ("standard", *OTHER_STEPS):
        measured.append(f"{variant} {rate(results.headlines[case, variant, 'learned']):.1%}")
    at_other_steps = [_learned_holds(results, case, variant) for variant in OTHER_STEPS]
    return Claim(
        f"Learned, {case}",
        target,
        "; ".join(measured),
        "at every step; an artefact if another step undoes it",
        rules.verdict_at_every_step(_learned_holds(results, case, "standard"), at_other_steps),
    )


def _gain_target(results: Results, against: str, case: str, variant: str) -> Claim:
    learned = results.headlines[case, variant, "learned"]
    untrained = results.headlines[case, variant, "untrained"]
    return Claim(
        f"Learning adds to the untrained policy, against {against}",
        "it does",
        f"{rate_in_words(learned)} against {rate_in_words(untrained)}",
        "higher",
        met(rules.beats(learned.escape_ci95, untrained.escape_ci95)),
    )


def judge(results: Results) -> list[Claim]:
    """Judge both trained policies by the `results`."""
    speed = results.decisions_per_second["learned"]
    timing = Claim(
        "Learned: decisions a second",
        f"{TARGET_SPEED:,}",
        f"{speed:,.0f}",
        "the mean, on this machine",
        met(speed >= TARGET_SPEED),
    )
    return [
        *_paper_targets(results),
        _gain_target(results, "LQOGL", "0-15km", "lqogl"),
        _gain_target(results, "10 g", "10g", "standard"),
        *(_headline_target(results, case) for case in HEADLINES),
        timing,
        time_target("learned", results.cards["orbit-learned"], 30),
    ]
