"""The active-defence paper's claims, in words, each judged by one of `orbit_rules`."""

from evadebench.campaigns.rows import Row
from evadebench.drawing.page import percent
from evadebench.studies import orbit_rules as rules
from evadebench.studies.orbit_results import QUICKER_LAG, SWEEPS, Results
from evadebench.studies.study import rate, rate_in_words
from evadebench.studies.verdicts import (
    CALIBRATED,
    UNKNOWN,
    Claim,
    all_of,
    reproduced,
    speed_claim,
)

NEAR = range(0, 10_001, 2500)  # [m] of the defender's lead


def _sogl_claims(results: Results) -> list[Claim]:
    def sogl(case: str) -> Row:
        return results.headlines[case, "standard", "sogl"]

    mild_noise = results.swept("los", "sogl", 0.00005)
    figures = (
        ("SOGL, defender uniform on 0 to 15 km", "83.4%", rate_in_words(sogl("0-15km"))),
        ("SOGL under 0.05 mrad", "about 50%", rate_in_words(mild_noise)),
        ("SOGL under 0.15 mrad", "about 0%", rate_in_words(sogl("0.15mrad"))),
        ("SOGL's loss against 10 g", "over 75%", percent(rate(sogl("10km")) - rate(sogl("10g")))),
    )
    rule = "the switching distance was chosen to give it"
    return [Claim(*figure, rule, CALIBRATED) for figure in figures]


def _speed_claims(results: Results) -> list[Claim]:
    speeds = results.decisions_per_second
    return [
        speed_claim("SOGL's decisions a second", "69,000", f"{speeds['sogl']:,.0f}"),
        speed_claim("Its policy's decisions a second", "1,100", f"{speeds['paper']:,.0f}"),
        speed_claim("LQOGL's decisions a second", "360", "not timed: here it is an opponent only"),
    ]


def recipe_in_words(results: Results, recipe: str) -> str:
    """Return the held-out rate of a `recipe` in the `results`, for people."""
    mean, interval = results.held_out(recipe)
    if interval == UNKNOWN:
        return f"{percent(mean)}, from too few seeds"
    return percent(mean, interval)


def _learning_claims(results: Results) -> list[Claim]:
    _, full = results.held_out("orbit-paper")
    ours = recipe_in_words(results, "orbit-paper")
    sogl = results.headlines["0-15km", "standard", "sogl"]
    best = results.headlines["0-15km", "standard", "paper"]
    rule = "higher, across seeds"
    claims = [
        Claim(
            "Its policy at best",
            "99%",
            rate_in_words(best),
            "97% or more, over 0 to 15 km",
            reproduced(rules.is_as_good_at_best(best.escape_ci95)),
        ),
        Claim(
            "Its method learns to beat SOGL",
            "99% against 83.4%",
            f"{ours} against {rate_in_words(sogl)}",
            rule,
            reproduced(rules.beats(full, sogl.escape_ci95)),
        ),
    ]
    for recipe, what, claimed in (
        ("orbit-sparse", "Shaping and curriculum beat the sparse reward", "99% against 77%"),
        ("orbit-no-curriculum", "The curriculum helps", "it does"),
        ("orbit-ddpg", "TD3 beats DDPG", "it does"),
    ):
        _, without = results.held_out(recipe)
        measured = f"{ours} against {recipe_in_words(results, recipe)}"
        claims.append(Claim(what, claimed, measured, rule, reproduced(rules.beats(full, without))))
    return claims


def near_distances(results: Results) -> list[Row]:
    """Return the rows of `paper` in the `results` with the defender up to 10 km ahead."""
    return [results.swept("distance", "paper", distance) for distance in NEAR]


def _distance_claims(results: Results) -> list[Claim]:
    near = near_distances(results)
    farthest = results.swept("distance", "paper", 15_000)
    return [
        Claim(
            "Its policy up to 10 km",
            "at least 90%",
            f"{rate_in_words(min(near, key=rate))} at the worst",
            "at each distance",
            reproduced(rules.holds_at_every_distance(row.escape_ci95 for row in near)),
        ),
        Claim(
            "Its policy at 15 km",
            "0%",
            rate_in_words(farthest),
            "10% at most",
            reproduced(rules.has_fallen(farthest.escape_ci95)),
        ),
    ]


def _loss_claims(results: Results) -> list[Claim]:
    standard = results.headlines["10km", "standard", "paper"]
    claims = []
    for against, harder in (
        ("10 g", results.headlines["10g", "standard", "paper"]),
        (f"a lag of {QUICKER_LAG} s", results.swept("lag", "paper", QUICKER_LAG)),
    ):
        claim = Claim(
            f"Its policy's loss against {against}",
            "under 34%",
            f"from {rate_in_words(standard)} to {rate_in_words(harder)}",
            "from 90% or more",
            reproduced(rules.withstands(standard.escape_ci95, harder.escape_ci95, 0.34)),
        )
        claims.append(claim)
    return claims


def _noise_against_sogl(results: Results, case: int, sweep: str) -> Claim:
    findings = []
    measured = []
    for value in SWEEPS[sweep].values:
        paper = results.swept(sweep, "paper", value)
        sogl = results.swept(sweep, "sogl", value)
        findings.append(rules.beats(paper.escape_ci95, sogl.escape_ci95))
        measured.append(f"{rate(paper):.0%} against {rate(sogl):.0%}")
    return Claim(
        f"Noise case {case}, on the {sweep}: its policy beats SOGL",
        "it does",
        "; ".join(measured),
        "higher at each level",
        reproduced(all_of(findings)),
    )


def _noise_claims(results: Results) -> list[Claim]:
    noisy = results.headlines["0.15mrad", "standard", "paper"]
    on_the_sight = Claim(
        "Noise case 2: its policy under 0.15 mrad",
        "about 80%",
        rate_in_words(noisy),
        "75% or more",
        reproduced(rules.withstands_noise(noisy.escape_ci95)),
    )
    return [
        _noise_against_sogl(results, 1, "acceleration"),
        on_the_sight,
        _noise_against_sogl(results, 3, "velocity"),
    ]


def judge(results: Results) -> list[Claim]:
    """Judge the paper's claims by the `results`."""
    return [
        *_sogl_claims(results),
        *_speed_claims(results),
        *_learning_claims(results),
        *_distance_claims(results),
        *_loss_claims(results),
        *_noise_claims(results),
    ]
