import unittest

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.errors import NoVerdict, Problem
from tests.benchmark.search import CORRECT, STAND_INS
from tests.searching import search

Z = {"test": "z", "effect": 0.3}


def regions(evidence):
    return evidence.details["search"]["regions"]


def test_the_false_alarm_bound_holds_for_a_test_that_seeds_itself():
    """The worst case: each point has a p-value of its own, and the same at every look."""
    runs, alarms = 300, 0
    for seed in range(runs):
        pvalues = np.random.default_rng(seed).random(5)
        evidence = search(lambda k, n, rng, p=pvalues: p[k], alpha=0.2, over={"k": (0, 4)}, **Z)
        assert evidence.pvalue in (1, min(1, 5 * pvalues.min()))
        alarms += evidence.pvalue <= 0.2
    assert stats.binomtest(alarms, runs, 1 - (1 - 0.2 / 5) ** 5).pvalue > 0.01


@pytest.mark.parametrize("power", [0.8, 0.99])
def test_the_points_together_have_the_stated_power(power):
    """Exact, for a fault on 5% of one scale, which is 45% of the points, scattered at random."""
    sizes = {}

    def test(a, n, rng):
        sizes.setdefault(a, []).append(n)
        return 0.011

    points = search(test, over={"a": (2.0, 3)}, power=power, **Z).details["search"]["points"]

    def power_at(sizes):
        bars = np.array([0.13, 0.045, 1e-6 / points])
        return np.prod(stats.norm.sf(stats.norm.isf(bars / 2) - 0.3 * np.sqrt(sizes)))

    ends = [sizes.pop(2.0), sizes.pop(3.0)]
    assert min(map(power_at, ends)) >= power
    missed = np.prod([1 - 0.05 * 0.45 * power_at(each) for each in sizes.values()])
    assert 0.7 * (1 - power) < missed <= 1 - power


@pytest.mark.parametrize("name", CORRECT)
def test_correct_samplers_pass_at_extreme_parameters(name):
    test, marker = CORRECT[name]
    evidence = search(test, **{**marker, "effect": 0.02, "points": 30})
    assert (evidence.pvalue, evidence.notes) == (1, ())


def test_a_fault_at_exactly_zero_is_found():
    test, marker = STAND_INS["an Euler step at k = 0"]
    evidence = search(test, effect=0.05, points=20, **marker)
    assert evidence.finding["title"].startswith("fails at k=0: ")
    assert ("fails", "only at k=0") in evidence.finding["where"]


def test_a_fault_of_one_choice_is_found():
    test, marker = STAND_INS["top-p after top-k"]
    assert regions(search(test, points=8, **marker))["k"] == {"fails": [40], "passes": [0]}


@pytest.mark.parametrize(
    ("domain", "low", "high", "words"),
    [
        ((0.01, 1e6), 620, 1e6, "upwards"),
        ((-10, 10.0), -10, -4.5, "downwards"),
        ((1e-3, 1e6), 20, 300, " to "),
    ],
)
def test_the_edges_of_the_failing_region_are_found(domain, low, high, words):
    evidence = search(lambda a, n, rng: float(not low <= a <= high), over={"a": domain}, **Z)
    region = regions(evidence)["a"]
    assert region["fails"] == pytest.approx([low, high], rel=0.02)
    for passes, edge in zip(region["passes"], (low, high), strict=True):
        assert passes is None if edge in domain else passes == pytest.approx(edge, rel=0.02)
    assert words in dict(evidence.finding["where"])["fails"]


def test_each_parameter_is_traced_and_integers_exactly():
    def test(m, a, mode, noise, n, rng):
        return float(not (m > 1000 and a < 0.3 and mode != "safe"))

    over = {"m": (1, 10**5), "a": (0, 1.0), "mode": ["safe", "fast"], "noise": lambda r: r.random()}
    evidence = search(test, over=over, points=40, **Z)
    found = regions(evidence)
    assert found["m"] == {"fails": [1001, 10**5], "passes": [1000, None]}
    assert found["a"]["fails"] == pytest.approx([0, 0.3], rel=0.02)
    assert found["mode"] == {"fails": ["fast"], "passes": ["safe"]}
    assert ("fails", "for 5 of 5 draws of noise") in evidence.finding["where"]


def test_failures_apart_from_the_traced_region_are_named():
    evidence = search(lambda a, n, rng: float(abs(a) < 9), over={"a": (-10, 10)}, **Z)
    assert evidence.finding["where"][1:4] == [
        ("fails", "from about a=-9 downwards"),
        ("passes", "at a=-8"),
        ("also", "fails at a=9, 10"),
    ]


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        (lambda x: x * np.nan, "NaN"),
        (lambda x: -x, "outside the support"),
        (lambda x: 1 // 0, "the test raised ZeroDivisionError"),
    ],
)
def test_bad_samples_and_errors_fail_at_their_point_and_shrink_alike(broken, words):
    def test(k, n, rng):
        return broken(rng.random(n)) if k >= 700 else rng.random(n)

    evidence = search(test, dist=stats.uniform(), over={"k": (1, 1000)}, effect=0.2, points=6)
    assert evidence.pvalue == 0 and words in evidence.finding["title"]
    assert regions(evidence)["k"]["fails"] == [700, 1000]


def skipping_below(limit):
    def test(k, n, rng):
        if k < limit:
            raise unittest.SkipTest("too small")
        return rng.gamma(abs(k), size=n)

    return search(test, dist=lambda k: stats.gamma(k), over={"k": (-1, 8)}, effect=0.2)


def test_skips_discard_points_even_where_the_law_makes_no_sense():
    assert skipping_below(4).notes == ("skipped 5 of 10 points (too small)",)
    assert "fails at k=-1: dist=gamma(-1) has invalid" in skipping_below(-1).finding["title"]
    with pytest.raises(Problem, match=r"discarded most of its points: it skipped 7 of 10"):
        skipping_below(6)
    with pytest.raises(NoVerdict, match="every point was skipped: too small"):
        skipping_below(9)


def test_skips_do_not_excuse_a_failure():
    def test(k, n, rng):
        if k or n > 200:
            raise unittest.SkipTest
        return 1e-30

    assert search(test, over={"k": (0, 9)}, **Z).pvalue < 2e-29


def test_skipping_half_of_a_square_passes():
    def test(a, b, n, rng):
        if a >= b:
            raise unittest.SkipTest
        return 1

    assert all(
        search(test, seed, over={"a": (0, 1.0), "b": (0, 1.0)}, **Z).pvalue for seed in range(5)
    )


def test_classes_and_functions_are_named_as_they_are_written():
    evidence = search(lambda dtype, f, n, rng: 0, over={"dtype": [np.float32], "f": [abs]}, **Z)
    assert evidence.details["search"]["parametrize"].endswith('"dtype, f", [(np.float32, abs)])')


@pytest.mark.parametrize(
    ("recalled", "pvalue"),
    [([{"a": 2.34567}], 0), ([{"a": 7.0}], 1), ([{"b": 2.34567}], 1), ([{"a": "x"}], 1), ([1], 1)],
)
def test_the_recalled_point_is_tried_if_it_is_still_in_the_space(recalled, pvalue):
    def test(a, n, rng):
        return float(a not in (2.34567, 7))

    assert search(test, recalled=recalled, over={"a": (2, 3.0)}, points=5, **Z).pvalue == pvalue


@pytest.mark.parametrize(
    ("marker", "returned"),
    [
        ({"test": "same"}, lambda x, y: (x, y)),
        ({"test": "independent"}, lambda x, y: np.column_stack([x, x + (y - x) * (y < 1).all()])),
        ({"test": "mean", "mean": lambda k: 0.5, "bounds": (0, 2)}, lambda x, y: y),
        ({"cdf": lambda x, k: np.minimum(x, 1)}, lambda x, y: y),
        ({"test": "private", "epsilon": lambda k: 0.1}, lambda x, y: (x, y)),
        ({"dist": stats.uniform(0, 1), "chains": 1}, lambda x, y: y),
    ],
)
def test_any_claim_about_samples_can_be_searched(marker, returned):
    def test(k, n, rng):
        return returned(rng.random(n), rng.random(n) + 0.5 * (k == 2))

    evidence = search(test, over={"k": (1, 3)}, effect=0.2, **marker)
    assert regions(evidence)["k"] == {"fails": [2, 2], "passes": [1, 3]}
