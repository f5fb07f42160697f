"""Each rule behind a verdict, on both sides of its threshold."""

import math

import pytest

from evadebench.studies import bait_rules as bait
from evadebench.studies import orbit_rules as orbit
from evadebench.studies.curves import converged_at, episodes_to_converge
from evadebench.studies.verdicts import agrees

# A rule, arguments for which it only just holds, and arguments for which it only just fails.
THRESHOLDS = [
    (agrees, ((0.25, 0.5), 0.625, 0.125), ((0.25, 0.5), 0.626, 0.125)),
    (agrees, ((0.25, 0.5), 0.125, 0.125), ((0.25, 0.5), 0.124, 0.125)),
    (bait.most_converge, (3, 5), (2, 5)),
    (bait.most_converge, (3, 4), (2, 4)),
    (bait.escapes_as_rarely, ((0.012, 0.05), 0.003), ((0.014, 0.05), 0.003)),
    (bait.escapes_as_rarely, ((0, 0.01), 0.019), ((0, 0.01), 0.021)),
    (bait.escapes_as_often, ((0.9, 0.968), 0.968), ((0.9, 0.967), 0.968)),
    (bait.escapes_as_often, ((0.99, 1), 0.968), ((0, 0.1), 0.968)),
    (bait.uses_as_many_flares, (6, 5), (6.01, 5)),
    (bait.uses_as_many_flares, (4, 5), (3.99, 5)),
    (bait.paper_decides_in_time, (2.5,), (2.51,)),
    (bait.escapes_with_few_flares, (0.98, 3), (0.979, 3)),
    (bait.escapes_with_few_flares, (0.98, 3), (0.98, 3.01)),
    (bait.saves_flares, ("timer", 3, 4), ("timer", 3.01, 4)),
    (bait.saves_flares, ("feedback", 4, 4), ("feedback", 4.01, 4)),
    (bait.saves_flares, ("timer", 10, math.inf), ("timer", 10, 13)),
    (bait.escapes_most_threats, (190, 200), (189, 200)),
    (bait.escapes_most_threats, (1, 1), (0, 0)),
    (bait.learned_decides_in_time, (0.099,), (0.1,)),
    (bait.trains_in_time, (19.9,), (20,)),
    (bait.is_calibrated, ("none", 0.01), ("none", 0.011)),
    (bait.is_calibrated, ("random", 0.15), ("random", 0.149)),
    (bait.is_calibrated, ("random", 0.7), ("random", 0.701)),
    (bait.is_calibrated, ("single", 0.75), ("single", 0.749)),
    (bait.is_calibrated, ("single", 0.92), ("single", 0.921)),
    (bait.fit_follows, (0.529, 0.5, (0.49, 0.51)), (0.531, 0.5, (0.49, 0.51))),
    (bait.fit_follows, (0.471, 0.5, (0.49, 0.51)), (0.469, 0.5, (0.49, 0.51))),
    (bait.fit_follows, (0.6, 0.5, (0.4, 0.6)), (0.601, 0.5, (0.4, 0.6))),
    (orbit.sogl_agrees, ((0.7, 0.785), 0.834), ((0.7, 0.783), 0.834)),
    (orbit.sogl_agrees, ((0.049, 0.1), 0), ((0.051, 0.1), 0)),
    (orbit.sogl_loses_as_much, (0.751,), (0.75,)),
    (orbit.decides_as_fast, ("sogl", 69_000), ("sogl", 68_999)),
    (orbit.decides_as_fast, ("paper", 1100), ("paper", 1099)),
    (orbit.is_as_good_at_best, (0.97,), (0.969,)),
    (orbit.shaped_beats_sparse, (0.871, 0.77), (0.869, 0.77)),
    (orbit.holds_at_every_distance, ([1, 0.9, 1],), ([1, 0.899, 1],)),
    (orbit.withstands_10g, (0.9, 0.339), (0.9, 0.34)),
    (orbit.withstands_10g, (0.9, 0), (0.899, 0)),
    (orbit.withstands_noise, (0.75,), (0.749,)),
    (orbit.reaches_target, ("10km", 0.99), ("10km", 0.989)),
    (orbit.reaches_target, ("0-15km", 0.95), ("0-15km", 0.949)),
    (orbit.reaches_target, ("0.15mrad", 0.9), ("0.15mrad", 0.899)),
    (orbit.loses_little, (0.149,), (0.15,)),
    (orbit.learned_decides_in_time, (10_000,), (9999,)),
    (orbit.trains_in_time, (44.9,), (45,)),
]


@pytest.mark.parametrize(
    ("rule", "holding", "failing"), THRESHOLDS, ids=[rule.__name__ for rule, _, _ in THRESHOLDS]
)
def test_a_rule_turns_at_its_threshold(rule, holding, failing):
    assert rule(*holding) is True
    assert rule(*failing) is False


def test_sooner_means_by_more_than_both_margins():
    # Three seeds 10 apart have a margin of 4.303 * 10 / sqrt(3) = 24.8, and two such make 35.1.
    improved = [90, 100, 110]
    assert bait.converges_sooner(improved, [126, 136, 146], 1000)
    assert not bait.converges_sooner(improved, [125, 135, 145], 1000)


def test_sooner_needs_most_improved_seeds_to_converge():
    assert bait.converges_sooner([10, 10, None], [500] * 3, 1000)
    assert not bait.converges_sooner([10, 10, None, None], [500] * 3, 1000)
    assert not bait.converges_sooner([None] * 3, [500] * 3, 1000)


def test_a_plain_seed_that_never_converges_counts_as_its_whole_training():
    assert bait.converges_sooner([100] * 3, [None] * 3, 101)
    assert not bait.converges_sooner([100] * 3, [None] * 3, 100)


@pytest.mark.parametrize(
    ("escape", "flares"), [(0.4, 0.5), (0.8, 1), (0.9, 2), (0.99, 2.9), (1.0, 3)]
)
def test_flares_needed_follows_the_best_mixture_of_tunings(escape, flares):
    assert bait.flares_needed([(1, 0.8), (2, 0.85), (3, 1.0)], escape) == pytest.approx(flares)
    assert bait.flares_needed([(1, 0.3)], escape) == math.inf


def test_flares_are_compared_at_99_percent_at_most():
    assert [bait.rate_to_compare_at(rate) for rate in (0.5, 0.989, 0.991)] == [0.5, 0.989, 0.99]


@pytest.mark.parametrize(
    ("holds", "episodes", "verdict"),
    [
        (True, 19_999, "reproduced"),
        (True, 20_000, "reproduced"),
        (False, 19_999, "not comparable"),
        (False, 20_000, "not reproduced"),
    ],
)
def test_a_miss_counts_against_the_paper_only_after_its_whole_training(holds, episodes, verdict):
    assert orbit.verdict_on_training(holds, episodes) == verdict


@pytest.mark.parametrize(
    ("at_step", "at_half_step", "verdict"),
    [
        (True, True, "met"),
        (True, False, "artefact"),
        (False, True, "missed"),
        (False, False, "missed"),
    ],
)
def test_a_target_must_survive_half_the_step(at_step, at_half_step, verdict):
    assert orbit.verdict_at_both_steps(at_step, at_half_step) == verdict


def test_convergence_takes_a_mean_of_80_percent():
    assert converged_at([0, 0.5, 1, 0.901]) == 1
    assert converged_at([0, 0.5, 1, 0.899]) is None
    assert converged_at([1, 1]) is None


def test_convergence_needs_three_good_evaluations_in_a_row():
    def card(*rates):
        return {
            "curve": [{"episodes": 10 * k, "escape_rate": rate} for k, rate in enumerate(rates, 1)]
        }

    assert episodes_to_converge(card(0, 1, 0, 0.7, 0.9, 0.9, 0)) == 40
    assert episodes_to_converge(card(0, 1, 0, 1, 1)) is None
