"""Each rule behind a verdict, on both sides of its bar."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evadebench.campaigns.statistics import wilson
from evadebench.studies import bait_rules as bait
from evadebench.studies import orbit_rules as orbit
from evadebench.studies.bait_rules import Tuning
from evadebench.studies.trainings import episodes_to_converge
from evadebench.studies.verdicts import UNKNOWN, all_of

SURE = (0.999, 1.0)
# A rule of one interval, its bar, and whether it holds above that.
BARS = {
    "46.3% saved": (bait.saves_as_much, 0.363, True),
    "any saved": (bait.saves_any, 0.01, True),
    "4 flares": (lambda flares: bait.uses_as_few_flares(flares, 4), 4.5, False),
    "paper's rate": (
        lambda x: bait.escapes_with_few_flares("paper", Tuning((1, 2), x)),
        0.95,
        True,
    ),
    "paper's flares": (lambda x: bait.escapes_with_few_flares("paper", Tuning(x, SURE)), 6, False),
    "our rate": (lambda x: bait.escapes_with_few_flares("learned", Tuning((1, 2), x)), 0.98, True),
    "our flares": (lambda x: bait.escapes_with_few_flares("learned", Tuning(x, SURE)), 3, False),
    "none": (lambda rate: bait.is_calibrated("none", rate), 0.01, False),
    "random, least": (lambda rate: bait.is_calibrated("random", rate), 0.15, True),
    "random, most": (lambda rate: bait.is_calibrated("random", rate), 0.7, False),
    "single, least": (lambda rate: bait.is_calibrated("single", rate), 0.75, True),
    "single, most": (lambda rate: bait.is_calibrated("single", rate), 0.92, False),
    "fit, under": (bait.fit_follows, -0.03, True),
    "fit, over": (bait.fit_follows, 0.03, False),
    "beats": (lambda rate: orbit.beats(rate, (0.5, 0.5)), 0.51, True),
    "at best": (orbit.is_as_good_at_best, 0.97, True),
    "each distance": (lambda rate: orbit.holds_at_every_distance([SURE, rate, SURE]), 0.9, True),
    "15 km": (orbit.has_fallen, 0.1, False),
    "standard": (lambda rate: orbit.withstands(rate, (0.8, 0.8), 0.34), 0.9, True),
    "harder": (lambda rate: orbit.withstands((1, 1), rate, 0.34), 0.66, True),
    "noise": (orbit.withstands_noise, 0.75, True),
}


@pytest.mark.parametrize(("rule", "bar", "holds_above"), BARS.values(), ids=BARS)
def test_a_rule_is_settled_only_by_an_interval_on_one_side_of_its_bar(rule, bar, holds_above):
    assert rule((bar + 0.001, bar + 0.002)) is holds_above
    assert rule((bar - 0.002, bar - 0.001)) is not holds_above
    assert rule((bar - 0.002, bar - 0.001)) is not None
    assert rule((bar - 0.001, bar + 0.001)) is None
    assert rule(UNKNOWN) is None


@given(st.integers(1, 300), st.floats(0, 1), st.integers(2, 50))
def test_fewer_runs_at_one_rate_never_settle_what_more_do_not(runs, rate, times):
    escaped = round(rate * runs)
    for rule, _, _ in BARS.values():
        from_few = rule(wilson(escaped, runs))
        assert from_few in (None, rule(wilson(times * escaped, times * runs)))


@given(st.lists(st.integers(0, 10), min_size=1, max_size=40), st.integers(2, 20), st.integers(1, 9))
def test_fewer_runs_of_the_same_flares_never_settle_what_more_do_not(used, times, claimed):
    from_few = bait.uses_as_few_flares(bait.flares_interval(used), claimed)
    assert from_few in (None, bait.uses_as_few_flares(bait.flares_interval(times * used), claimed))


def test_too_few_seeds_settle_nothing():
    assert bait.saving([10] * 9, [1000] * 10) == (0.99, UNKNOWN)
    assert bait.most_converge(9, 9) is None
    assert bait.four_in_five_converge(9, 9) is None
    assert bait.escapes_most_threats(0, 0) is None
    assert orbit.across_seeds([500, 500], 500) == UNKNOWN


def test_counts_of_seeds_turn_where_they_should():
    # Wilson's interval for 9 of 10 starts at 0.596, for 8 at 0.490, and for 1 it ends at 0.404.
    assert [bait.most_converge(count, 10) for count in (9, 8, 2, 1)] == [True, None, None, False]
    assert [bait.four_in_five_converge(count, 10) for count in (8, 7)] == [True, False]


def test_the_saving_has_the_interval_of_a_ratio_of_means():
    # Each mean's margin is 2.262 * 10.54 / sqrt(10) = 7.54, which is 7.54% and 3.77% of it.
    saved, interval = bait.saving([90, 110] * 5, [190, 210] * 5)
    margin = math.hypot(0.0754, 0.0377)
    assert saved == 0.5
    assert interval == pytest.approx(
        (1 - math.exp(margin) / 2, 1 - math.exp(-margin) / 2), abs=1e-4
    )


def test_seeds_that_agree_leave_the_doubt_of_their_runs():
    assert orbit.across_seeds([450] * 3, 500) == pytest.approx(wilson(450, 500))
    # Three seeds 10 points apart have a margin of 4.303 * 0.1 / sqrt(3).
    assert orbit.across_seeds([200, 250, 300], 500) == pytest.approx((0.2516, 0.7484), abs=1e-4)


def test_flares_needed_follows_the_best_mixture_of_tunings():
    assert bait.flares_needed([(1, 0.8), (2, 0.85), (3, 1.0)]) == pytest.approx(2.9)
    assert bait.flares_needed([(2, 1.0)]) == pytest.approx(1.98)
    assert bait.flares_needed([(1, 0.98)]) == math.inf


@pytest.mark.parametrize(
    ("script", "flares", "rate", "finding"),
    [
        ("timer", (2.9, 2.99), (1, 1), True),
        ("timer", (2.9, 3.01), (1, 1), None),
        ("timer", (3.01, 3.1), (1, 1), False),
        ("feedback", (3.9, 3.99), (1, 1), True),
        ("feedback", (4.01, 4.1), (1, 1), False),
        ("feedback", (1, 1), (0.98, 1), None),
        ("feedback", (1, 1), (0.97, 0.98), False),
    ],
)
def test_a_policy_saves_flares_against_a_script_that_needs_four(script, flares, rate, finding):
    assert bait.saves_flares(script, Tuning(flares, rate), [Tuning((4, 4), (1, 1))]) is finding


def test_one_failure_settles_many_findings():
    assert [all_of(some) for some in ([True], [True, None], [None, False])] == [True, None, False]


@pytest.mark.parametrize(
    ("at_step", "at_others", "verdict"),
    [
        (True, [True, True], "met"),
        (True, [True, None], "inconclusive"),
        (True, [None, False], "artefact"),
        (False, [True, True], "missed"),
        (None, [True, True], "inconclusive"),
    ],
)
def test_a_target_must_survive_the_steps_on_both_sides(at_step, at_others, verdict):
    assert orbit.verdict_at_every_step(at_step, at_others) == verdict


def test_convergence_needs_90_percent_three_times_in_a_row():
    def card(*rates):
        return {
            "curve": [{"episodes": 10 * k, "escape_rate": rate} for k, rate in enumerate(rates, 1)]
        }

    assert episodes_to_converge(card(0, 1, 0, 0.9, 0.9, 0.9, 0)) == 40
    assert episodes_to_converge(card(1, 1, 0.899, 1, 1)) is None
