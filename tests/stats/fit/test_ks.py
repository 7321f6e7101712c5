"""The KS statistic against brute force, and its tail against the exact one."""

import numpy as np
import pytest
from scipy import special, stats

from pytest_familywise.stats.fit.intervals import Intervals, Ordered
from pytest_familywise.stats.fit.ks import ks_pvalue, ks_test
from pytest_familywise.stats.fit.laws import Continuous, Lattice

LEVELS = [0.05, 1e-3, 1e-6, 1e-9]


@pytest.mark.parametrize("n", [1, 20, 900, 9000, 300_000])
@pytest.mark.parametrize("seed", range(3))
def test_the_gap_equals_scipys_though_few_samples_are_looked_up(n, seed):
    samples, asked = np.random.default_rng(seed).normal(size=n), []
    law = Continuous(lambda x: asked.append(x.size) or special.ndtr(x))
    gap = ks_test(Intervals(law, Ordered(np.sort(samples))))
    expected = stats.kstest(samples, special.ndtr, method="asymp")
    assert gap.size == pytest.approx(expected.statistic, abs=1e-12)
    assert gap.at == expected.statistic_location
    assert sum(asked) < 100 * np.sqrt(n)


@pytest.mark.parametrize("mean", [3, 3000, 3e6])
def test_the_gap_on_atoms_equals_that_found_by_brute_force(mean):
    samples, law = np.sort(np.random.default_rng(0).poisson(mean, 9000)), stats.poisson(mean)
    values = np.arange(samples[0] - 1, samples[-1] + 1)
    expected = np.abs(samples.searchsorted(values, "right") / 9000 - law.cdf(values)).max()
    intervals = Intervals(Lattice(law.cdf, law.pmf, 0, np.inf), Ordered(samples))
    assert ks_test(intervals).size == pytest.approx(expected)


def test_a_tolerance_is_taken_off_the_gap():
    samples = Ordered(np.sort(np.random.default_rng(0).normal(0.2, size=900)))
    size = stats.kstest(samples.values, special.ndtr).statistic
    gap = ks_test(Intervals(Continuous(special.ndtr), samples, tolerance=0.03))
    assert gap.size == pytest.approx(size)
    assert gap.pvalue == pytest.approx(stats.kstwo.sf(size - 0.03, 900))


def one_sided_ks_tail(gap, n):
    """The exact sum of Birnbaum and Tingey (1951)."""
    j = np.arange(np.ceil(n * (1 - gap)))
    log_choose = special.gammaln(n + 1) - special.gammaln(j + 1) - special.gammaln(n - j + 1)
    terms = log_choose + (n - j) * np.log(1 - gap - j / n) + (j - 1) * np.log(gap + j / n)
    return gap * np.exp(special.logsumexp(terms))


@pytest.mark.parametrize("n", [50, 1000, 1001, 40_000])
@pytest.mark.parametrize("level", LEVELS)
def test_ks_tail_matches_the_exact_one(n, level):
    """At these levels, a gap that large on both sides at once is negligible."""
    gap = np.sqrt(np.log(2 / level) / (2 * n))
    assert 0.995 <= ks_pvalue(gap, n) / (2 * one_sided_ks_tail(gap, n)) <= 1.06
