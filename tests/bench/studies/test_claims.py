"""Each claim is judged on the right figures: spoil one, and only its own verdicts change."""

from dataclasses import replace
from functools import reduce
from operator import getitem

import pytest

from evadebench.campaigns.rows import Row
from evadebench.campaigns.statistics import wilson
from evadebench.studies import bait_claims, orbit_claims
from evadebench.studies.bait_claims import FAR, NEAR, escapes_where_threatened

RUNS = 2000


def row(rate, flares=None, scenario="", policy="", point=None):
    escaped = round(rate * RUNS)
    return Row(
        scenario=scenario,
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


def card(converges=None, pretraining=0, rate=1.0, episodes=1000, minutes=1):
    """A training that escapes never before so many episodes, and always from then on."""
    curve = []
    for flown in range(100, episodes + 1, 100):
        has_converged = converges is not None and flown >= converges
        curve.append({"episodes": flown, "escape_rate": 1.0 if has_converged else 0.0})
    return {
        "curve": curve,
        "pretraining": pretraining,
        "episodes": episodes,
        "training_s": 60 * minutes,
        "validation": {"escape_rate": rate},
    }


def bait_results():
    """Results by which every claim and target holds."""
    baselines = {"none": 0, "random": 0.4, "single": 0.8, "timer": 0.9, "feedback": 0.9}
    image = {}
    curves = []
    for scenario in (*NEAR, FAR):
        image |= {(scenario, policy): row(rate) for policy, rate in baselines.items()}
        image[scenario, "paper"] = row(0.97, flares=4.5)
        image[scenario, "learned"] = row(0.99, flares=2)
        curves += [row(0.99, 3, scenario, "timer"), row(0.99, 2.2, scenario, "feedback")]
    cards = {
        "bait-ddpg": [card(300)] * 3,
        "bait-improved": [card(400, pretraining=200)] * 3,
        "bait-noisy": [card(500), card(500), card()],
        "flares-learned": [card()],
    }
    times = {"paper": 1.0, "learned": 0.05}
    return bait_claims.Results(image, dict(image), curves, (96, 100), cards, times)


def orbit_results():
    """Results by which every claim and target holds."""
    rates = {
        "sogl": {"10km": 0.99, "0-15km": 0.83, "0.15mrad": 0, "10g": 0.1},
        "paper": {"10km": 0.95, "0-15km": 0.9, "0.15mrad": 0.8, "10g": 0.7},
        "learned": {"10km": 1, "0-15km": 0.96, "0.15mrad": 0.92, "10g": 0.9},
    }
    headlines = {}
    for policy, by_case in rates.items():
        for case, rate in by_case.items():
            headlines |= {(case, variant, policy): row(rate) for variant in orbit_claims.VARIANTS}
    sweeps = {
        "distance": [at_distance(0.95, distance) for distance in range(0, 15_001, 2500)],
        "los": [at_noise(0.99, 0), at_noise(0.5, 0.00005)],
    }
    cards = {
        "orbit-paper": [card(rate=0.98, episodes=20_000)],
        "orbit-sparse": [card(rate=0.77)],
        "orbit-learned": [card(minutes=30)],
    }
    speeds = {"sogl": 70_000, "paper": 2000, "learned": 20_000}
    return orbit_claims.Results(headlines, sweeps, [], cards, speeds)


def at_distance(rate, distance):
    return row(rate, policy="paper", point={"defender.distance": distance})


def at_noise(rate, los):
    return row(rate, policy="sogl", point={"noise.los": los})


def changed(results, place, value):
    """Return the results with a value put at a place: a field, and then any keys within it."""
    field, *keys = place
    if not keys:
        return replace(results, **{field: value})
    reduce(getitem, keys[:-1], getattr(results, field))[keys[-1]] = value
    return results


def unfavourable(module, results):
    claims = (*module.papers(results), *module.targets(results))
    return {one.what: one.verdict for one in claims if one.verdict not in ("reproduced", "met")}


SOONER = "Improved DDPG converges sooner than plain"
FOLLOWS = "The fitted seeker follows the image loop"
CALIBRATED = "The opponent is calibrated"
AGAINST_TIMER = "head-on: learned against timer"
AGAINST_FEEDBACK = "head-on: learned against feedback"


@pytest.mark.parametrize(
    ("place", "value", "not_reproduced", "missed"),
    [
        (("cards", "bait-ddpg"), [card(200)] * 3, [SOONER], []),
        (("cards", "bait-ddpg"), [card()] * 3, [], []),
        (("cards", "bait-improved"), [card(400)] * 3, [SOONER], []),
        (("cards", "bait-noisy", 0), card(), ["It converges under Gaussian noise"], []),
        (("image", (FAR, "none")), row(0.025), [f"{FAR}: escape without flares"], [CALIBRATED]),
        (("image", ("head-on", "paper")), row(0.95, 4), ["head-on: escape with its policy"], []),
        (("image", ("high-approach", "paper")), row(0.955, 4), [], []),
        (("image", (FAR, "paper")), row(0.97, 3.5), [f"{FAR}: flares used"], []),
        (("image", ("head-on", "paper")), row(0.97, 3.5), [], []),
        (("decision_ms", "paper"), 3, ["Time for a decision"], []),
        (("image", ("tail-chase", "learned")), row(0.97, 2), [], ["tail-chase: learned"]),
        (("image", (FAR, "learned")), row(1, 3.5), [], [f"{FAR}: learned"]),
        (("curves", 2), row(0.99, 2.5, "head-on", "timer"), [], [AGAINST_TIMER]),
        (("curves", 2), row(0.98, 1, "head-on", "timer"), [], []),
        (("curves", 3), row(0.99, 1.9, "head-on", "feedback"), [], [AGAINST_FEEDBACK]),
        (("fitted", ("head-on", "learned")), row(1, 3), [], [AGAINST_TIMER, AGAINST_FEEDBACK]),
        (("spread",), (94, 100), [], ["Random geometries: learned"]),
        (("spread",), (0, 0), [], ["Random geometries: learned"]),
        (("decision_ms", "learned"), 0.2, [], ["Learned: time for a decision"]),
        (("cards", "flares-learned", 0), card(minutes=21), [], ["Learned: time to train"]),
        (("image", ("head-on", "single")), row(0.95), [], [CALIBRATED, FOLLOWS]),
        (("fitted", ("head-on", "timer")), row(0.85), [], [FOLLOWS]),
    ],
)
def test_a_bait_verdict_follows_its_own_figures(place, value, not_reproduced, missed):
    expected = {f"{name}: mean miss": "not comparable" for name in bait_claims.SITUATIONS}
    assert unfavourable(bait_claims, bait_results()) == expected
    expected |= dict.fromkeys(not_reproduced, "not reproduced")
    expected |= dict.fromkeys(missed, "missed")
    assert unfavourable(bait_claims, changed(bait_results(), place, value)) == expected


def headline(case, policy, variant="standard"):
    return "headlines", (case, variant, policy)


NO = "not reproduced"


@pytest.mark.parametrize(
    ("place", "value", "verdicts"),
    [
        (headline("0-15km", "sogl"), row(0.7), {"SOGL, defender uniform on 0 to 15 km": NO}),
        (("sweeps", "los", 1), at_noise(0.6, 0.00005), {"SOGL under 0.05 mrad": NO}),
        (headline("0.15mrad", "sogl"), row(0.1), {"SOGL under 0.15 mrad": NO}),
        (headline("10g", "sogl"), row(0.3), {"SOGL's loss against 10 g": NO}),
        (("decisions_per_second", "sogl"), 60_000, {"SOGL's decisions a second": NO}),
        (("decisions_per_second", "paper"), 1000, {"Its policy's decisions a second": NO}),
        (("cards", "orbit-paper", 0), card(rate=0.96, episodes=20_000), {"Its policy at best": NO}),
        (("cards", "orbit-paper", 0), card(rate=0.96), {"Its policy at best": "not comparable"}),
        (("cards", "orbit-sparse", 0), card(rate=0.9), {"The shaped reward beats the sparse": NO}),
        (("sweeps", "distance", 4), at_distance(0.8, 10_000), {"Its policy up to 10 km": NO}),
        (("sweeps", "distance", 5), at_distance(0, 12_500), {}),
        (headline("10g", "paper"), row(0.6), {"Its policy's loss against 10 g": NO}),
        (headline("10km", "paper"), row(0.8), {"Its policy's loss against 10 g": NO}),
        (headline("0.15mrad", "paper"), row(0.7), {"Its policy under 0.15 mrad": NO}),
        (headline("10km", "learned"), row(0.98), {"Learned, 10km": "missed"}),
        (headline("0-15km", "learned"), row(0.94), {"Learned, 0-15km": "missed"}),
        (headline("0.15mrad", "learned", "half-step"), row(0), {"Learned, 0.15mrad": "artefact"}),
        (headline("10g", "learned"), row(0.8), {"Learned, 10g": "missed"}),
        (headline("10g", "learned", "half-step"), row(0.8), {"Learned, 10g": "artefact"}),
        (("decisions_per_second", "learned"), 9000, {"Learned: decisions a second": "missed"}),
        (("cards", "orbit-learned", 0), card(minutes=50), {"Learned: time to train": "missed"}),
    ],
)
def test_an_orbit_verdict_follows_its_own_figures(place, value, verdicts):
    untimed = {"LQOGL's decisions a second": "not comparable"}
    assert unfavourable(orbit_claims, orbit_results()) == untimed
    assert unfavourable(orbit_claims, changed(orbit_results(), place, value)) == untimed | verdicts


def test_only_geometries_that_hit_without_flares_count(tmp_path):
    (tmp_path / "runs.csv").write_text(
        "outcome\nhit\nescaped\nescaped\nescaped\nhit\nhit\ntimeout\nescaped\nhit\nhit\n"
    )
    assert escapes_where_threatened(tmp_path, 4) == (1, 2)
