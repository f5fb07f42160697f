"""Each claim is judged on the right figures: spoil one, and only its own verdicts change."""

from dataclasses import replace
from functools import reduce
from operator import getitem

import pytest

from evadebench.campaigns.rows import Row
from evadebench.campaigns.statistics import wilson
from evadebench.studies import (
    bait_claims,
    bait_results,
    bait_targets,
    orbit_claims,
    orbit_results,
    orbit_targets,
)
from evadebench.studies.bait_results import FAR, SCENARIOS, SITUATIONS, Measured
from evadebench.studies.orbit_results import QUICKER_LAG, SWEEPS, VARIANTS

RUNS = 4000
NO = "not reproduced"


def row(rate, flares=None, policy="", point=None):
    escaped = round(rate * RUNS)
    return Row(
        scenario="",
        engagement="",
        policy=policy,
        point=point or {},
        runs=RUNS,
        escaped=escaped,
        timeouts=0,
        errors=0,
        escape_rate=rate,
        escape_ci95=wilson(escaped, RUNS),
        figures={},
        mean_flares=flares,
        mean_miss_m=100.0,
        kills=None,
        opponent="",
        digest="",
    )


def measured(rate, flares=1):
    escaped = round(rate * RUNS)
    outcomes = ["escaped"] * escaped + ["hit"] * (RUNS - escaped)
    return Measured(row(rate, flares), outcomes, [flares] * RUNS)


def card(converges=None, rate=1.0, minutes=1, is_shortened=False):
    """A training that escapes never before so many episodes, and always from then on."""
    curve = []
    for flown in range(0, 1001, 100):
        has_converged = converges is not None and flown >= converges
        curve.append({"episodes": flown, "escape_rate": 1.0 if has_converged else 0.0})
    return {
        "curve": curve,
        "pretraining": 100,
        "episodes": 1000,
        "training_s": 60 * minutes,
        "is_shortened": is_shortened,
        "held_out": {"escaped": round(rate * RUNS), "runs": RUNS},
    }


def flare_results():
    """Results by which every claim and target holds."""
    baselines = {"none": 0, "random": 0.4, "single": 0.8, "timer": 0.9, "feedback": 0.9}
    image = {}
    curves = {}
    for scenario in (*SCENARIOS, "spread"):
        image |= {(scenario, policy): measured(rate) for policy, rate in baselines.items()}
        image[scenario, "paper"] = measured(0.99, flares=4)
        image[scenario, "learned"] = measured(1, flares=2)
        curves[scenario, "timer"] = [measured(1, 3)]
        curves[scenario, "feedback"] = [measured(1, 2.2)]
    fitted = {key: one for key, one in image.items() if key[1] in ("single", "timer", "learned")}
    cards = {recipe: [card(300)] * 10 for recipe in bait_results.PAPER_RECIPES}
    cards |= {"bait-ddpg": [card(600)] * 10, "flares-learned": [card()]}
    return bait_results.Results(image, fitted, curves, cards, {"paper": 1.0, "learned": 0.05})


def swept(name, policy, value, rate):
    return row(rate, policy=policy, point={SWEEPS[name].key: value})


def spacecraft_results():
    """Results by which every claim and target holds."""
    rates = {
        "sogl": {"10km": 0.99, "0-15km": 0.83, "0.15mrad": 0, "10g": 0.1},
        "paper": {"10km": 0.95, "0-15km": 0.99, "0.15mrad": 0.8, "10g": 0.7},
        "untrained": {"10km": 1, "0-15km": 0.9, "0.15mrad": 0.8, "10g": 0.5},
        "learned": {"10km": 1, "0-15km": 0.97, "0.15mrad": 0.92, "10g": 0.9},
    }
    headlines = {}
    for policy, by_case in rates.items():
        for case, rate in by_case.items():
            headlines |= {(case, variant, policy): row(rate) for variant in VARIANTS}
    sweeps = {}
    for name, sweep in SWEEPS.items():
        sweeps[name] = [swept(name, "paper", value, 0.95) for value in sweep.values]
        sweeps[name] += [swept(name, "sogl", value, 0.5) for value in sweep.values]
    sweeps["distance"][6] = swept("distance", "paper", 15_000, 0)
    cards = {recipe: [card(rate=0.7)] * 3 for recipe in orbit_results.PAPER_RECIPES}
    cards |= {"orbit-paper": [card(rate=0.9)] * 3, "orbit-learned": [card(minutes=29)]}
    speeds = {"sogl": 70_000, "paper": 2000, "learned": 20_000}
    return orbit_results.Results(headlines, sweeps, [], cards, speeds)


def changed(results, place, value):
    """Return the results with a value put at a place: a field, and then any keys within it."""
    field, *keys = place
    if not keys:
        return replace(results, **{field: value})
    reduce(getitem, keys[:-1], getattr(results, field))[keys[-1]] = value
    return results


def unfavourable(modules, results):
    claims = [claim for module in modules for claim in module.judge(results)]
    return {one.what: one.verdict for one in claims if one.verdict not in ("reproduced", "met")}


BOTH = "Both improvements: episodes saved against plain DDPG"
PRETRAINING = "Pre-training alone: episodes saved against plain DDPG"
POOLS = "Two pools alone: episodes saved against plain DDPG"
CONVERGES = "Improved DDPG converges"
FOLLOWS = "The fitted seeker follows the image loop"
CALIBRATED = "The opponent is calibrated"
AGAINST_TIMER = "head-on: learned against timer"
AGAINST_FEEDBACK = "head-on: learned against feedback"
RATE = "head-on: escape with its policy"
FLARES = "head-on: flares used for that"


@pytest.mark.parametrize(
    ("place", "value", "not_reproduced", "missed"),
    [
        (("cards", "bait-ddpg"), [card(300)] * 10, [BOTH, PRETRAINING, POOLS], []),
        (("cards", "bait-ddpg"), [card()] * 10, [], []),
        (("cards", "bait-improved"), [card(400)] * 10, [BOTH], []),  # Pre-training is counted.
        (("cards", "bait-improved"), [card()] * 10, [BOTH], [CONVERGES]),
        (("cards", "bait-pretrained"), [card(600)] * 10, [PRETRAINING], []),
        (("cards", "bait-pools"), [card(600)] * 10, [POOLS], []),
        (("cards", "bait-noisy"), [card()] * 10, ["It converges under Gaussian noise"], []),
        (("image", (FAR, "none")), measured(0.025), [], [CALIBRATED]),
        (("image", ("head-on", "paper")), measured(0.96, 4), [RATE, FLARES], []),
        (("image", ("head-on", "paper")), measured(0.99, 5), [FLARES], []),
        (("image", (FAR, "paper")), measured(0.99, 5), [], []),
        (("image", ("tail-chase", "paper")), measured(0.94, 4), [], ["tail-chase: paper"]),
        (("image", ("tail-chase", "paper")), measured(1, 6.1), [], ["tail-chase: paper"]),
        (("decision_ms", "paper"), 3, [], []),
        (("image", (FAR, "learned")), measured(1, 3.5), [], [f"{FAR}: learned"]),
        (("curves", ("head-on", "timer")), [measured(1, 2.5)], [], [AGAINST_TIMER]),
        (("curves", ("head-on", "timer")), [measured(0.98, 1)], [], []),
        (("curves", ("head-on", "feedback")), [measured(1, 1.9)], [], [AGAINST_FEEDBACK]),
        (("fitted", ("head-on", "learned")), measured(1, 3), [], [AGAINST_TIMER, AGAINST_FEEDBACK]),
        (
            ("image", ("spread", "learned")),
            measured(0.9),
            [],
            ["Random geometries: learned", FOLLOWS],
        ),
        (("decision_ms", "learned"), 0.2, [], ["Learned: time for a decision"]),
        (("cards", "flares-learned", 0), card(minutes=31), [], ["Learned: time to train"]),
        (("image", ("head-on", "single")), measured(0.95), [], [CALIBRATED, FOLLOWS]),
        (("fitted", ("head-on", "timer")), measured(0.85), [], [FOLLOWS]),
    ],
)
def test_a_bait_verdict_follows_its_own_figures(place, value, not_reproduced, missed):
    expected = {"Time for a decision": "not comparable"}
    for name in SITUATIONS:
        expected[f"{name}: mean miss"] = "not comparable"
        expected[f"{name}: escape without flares"] = "calibrated"
    expected |= dict.fromkeys(not_reproduced, NO)
    expected |= dict.fromkeys(missed, "missed")
    results = changed(flare_results(), place, value)
    assert unfavourable((bait_claims, bait_targets), results) == expected


def headline(case, policy, variant="standard"):
    return "headlines", (case, variant, policy)


LEARNS = "Its method learns to beat SOGL"
COMPARISONS = (
    "Shaping and curriculum beat the sparse reward",
    "The curriculum helps",
    "TD3 beats DDPG",
)
AT_10_G = "Its policy's loss against 10 g"
QUICKER = "Its policy's loss against a lag of 0.015 s"
ADDS = "Learning adds to the untrained policy, against "


@pytest.mark.parametrize(
    ("place", "value", "verdicts"),
    [
        (headline("0.15mrad", "sogl"), row(0.5), {}),
        (("decisions_per_second", "paper"), 1, {}),
        (headline("0-15km", "sogl"), row(0.95), {LEARNS: NO}),
        (headline("0-15km", "paper"), row(0.9), {"Its policy at best": NO}),
        (
            headline("0-15km", "paper"),
            row(0.8),
            {"Its policy at best": NO, "Paper, 0-15km": "missed"},
        ),
        (("cards", "orbit-sparse"), [card(rate=0.95)] * 3, {COMPARISONS[0]: NO}),
        (("cards", "orbit-no-curriculum"), [card(rate=0.95)] * 3, {COMPARISONS[1]: NO}),
        (("cards", "orbit-ddpg"), [card(rate=0.9)] * 3, {COMPARISONS[2]: "inconclusive"}),
        (
            ("cards", "orbit-paper"),
            [card(is_shortened=True)],
            dict.fromkeys((LEARNS, *COMPARISONS, "Paper: time to train"), "inconclusive"),
        ),
        (
            ("cards", "orbit-paper", 1),
            card(rate=0.9, minutes=31),
            {"Paper: time to train": "missed"},
        ),
        (
            ("sweeps", "distance", 4),
            swept("distance", "paper", 10_000, 0.8),
            {"Its policy up to 10 km": NO, "Paper, up to 10 km": "missed"},
        ),
        (("sweeps", "distance", 5), swept("distance", "paper", 12_500, 0), {}),
        (
            ("sweeps", "distance", 6),
            swept("distance", "paper", 15_000, 0.2),
            {"Its policy at 15 km": NO},
        ),
        (headline("10g", "paper"), row(0.55), {AT_10_G: NO}),
        (("sweeps", "lag", 2), swept("lag", "paper", QUICKER_LAG, 0.55), {QUICKER: NO}),
        (headline("10km", "paper"), row(0.8), {AT_10_G: NO, QUICKER: NO}),
        (
            ("sweeps", "acceleration", 2),
            swept("acceleration", "paper", 3, 0.4),
            {"Noise case 1, on the acceleration: its policy beats SOGL": NO},
        ),
        (headline("0.15mrad", "paper"), row(0.7), {"Noise case 2: its policy under 0.15 mrad": NO}),
        (
            ("sweeps", "velocity", 0),
            swept("velocity", "paper", 0, 0.4),
            {"Noise case 3, on the velocity: its policy beats SOGL": NO},
        ),
        (headline("10km", "learned"), row(0.98), {"Learned, 10km": "missed"}),
        (headline("0-15km", "learned"), row(0.93), {"Learned, 0-15km": "missed"}),
        (headline("0.15mrad", "learned", "step-0.02"), row(0), {"Learned, 0.15mrad": "artefact"}),
        (headline("10g", "learned"), row(0.8), {"Learned, 10g": "missed"}),
        (headline("10g", "learned", "step-0.005"), row(0.8), {"Learned, 10g": "artefact"}),
        (headline("10g", "untrained"), row(0.95), {ADDS + "10 g": "missed"}),
        (headline("0-15km", "untrained", "lqogl"), row(1), {ADDS + "LQOGL": "missed"}),
        (("decisions_per_second", "learned"), 9000, {"Learned: decisions a second": "missed"}),
        (("cards", "orbit-learned", 0), card(minutes=50), {"Learned: time to train": "missed"}),
    ],
)
def test_an_orbit_verdict_follows_its_own_figures(place, value, verdicts):
    expected = {
        "SOGL, defender uniform on 0 to 15 km": "calibrated",
        "SOGL under 0.05 mrad": "calibrated",
        "SOGL under 0.15 mrad": "calibrated",
        "SOGL's loss against 10 g": "calibrated",
        "SOGL's decisions a second": "not comparable",
        "Its policy's decisions a second": "not comparable",
        "LQOGL's decisions a second": "not comparable",
    }
    results = changed(spacecraft_results(), place, value)
    assert unfavourable((orbit_claims, orbit_targets), results) == expected | verdicts


def test_only_geometries_that_hit_without_flares_count():
    bare = Measured(row(0), ["hit", "escaped", "hit", "timeout", "hit"], [0] * 5)
    flown = Measured(row(0), ["escaped", "escaped", "hit", "escaped"], [1, 9, 2, 9])
    assert flown.where_threatened(bare) == (1, 2, 1.5)
