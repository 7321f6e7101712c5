import math

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.stats.density import charts
from pytest_familywise.stats.density.matching import Chances, Constant, match
from pytest_familywise.stats.density.proposal import Normal
from pytest_familywise.stats.density.questions import answer
from pytest_familywise.stats.density.target import TargetDensity
from pytest_familywise.stats.precision import FLOAT64
from pytest_familywise.stats.quiet import quiet


@quiet()
def matched(rows, logpdf, rng):
    calculation = match(TargetDensity(charts.Chart(), FLOAT64, rng), rows, logpdf(rows), True)
    return answer([calculation], lambda x: logpdf(x[:, 0])[:, np.newaxis])[0]


def gammas(x):
    return stats.gamma.logpdf(x, 2).sum(-1)


def test_the_reference_follows_the_density_and_not_the_samples():
    rng = np.random.default_rng(0)
    found = matched(rng.gamma(2.15, size=(40_000, 2)), gammas, rng)
    reference, samples = found.reference.rows[:, 0], found.samples.rows[:, 0]
    assert found.overlap > 0.97
    assert stats.kstest(reference, stats.gamma(2).cdf).statistic < 0.01
    assert stats.kstest(samples, stats.gamma(2.15).cdf).statistic < 0.01


def test_both_samples_are_alike_however_poor_the_proposal(monkeypatch):
    poor = Normal(np.array([0.3, -0.2]), 0.6 * np.eye(2))
    monkeypatch.setattr("pytest_familywise.stats.density.proposal._best_fit", lambda *_: poor)
    rng = np.random.default_rng(1)
    found = matched(rng.gamma(2, size=(100_000, 2)), gammas, rng)
    reference, samples = found.reference.rows[:, 0], found.samples.rows[:, 0]
    assert stats.kstest(samples, stats.gamma(2).cdf).statistic > 0.05
    assert stats.ks_2samp(reference, samples).pvalue > 0.01
    assert found.constant.pvalue(0) > 0.01
    assert found.constant.log_integral == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("chance", [0.5, 0.98])
def test_the_bound_on_the_constant_holds_far_out(chance):
    # Chances of 0 or 1 vary most. Then both means are binomial, and their tails are exact.
    n, counts = 400, np.arange(401)

    def pvalue(kept, drawn):
        own, other = (Chances(k / n, k * (n - k) / n / (n - 1), n) for k in (kept, drawn))
        return Constant(own, other, 0.0).pvalue(0)

    masses = stats.binom.pmf(counts, n, chance)
    likely = counts[masses > 1e-20]
    pvalues = np.array([[pvalue(a, b) for b in likely] for a in likely])
    joint = np.outer(masses[likely], masses[likely])
    for level in (1e-2, 1e-5, 1e-9):
        assert joint[pvalues <= level].sum() <= level
    assert pvalue(180, 390) < 1e-9


CHARTS = {
    "simplex": (charts.Simplex(), 2, [0, 1]),
    "poles": (
        charts.Poles(np.array([True, False, False]), np.array([False, True, False])),
        3,
        [0, 1, 2],
    ),
    "matrices": (charts.PositiveDefinite(3, np.array([1, 2, 5])), 6, [0, 3, 4, 6, 7, 8]),
    "sphere": (charts.Sphere(-1), 2, [0, 1, 2]),
}


@pytest.mark.parametrize("name", CHARTS)
@quiet()
def test_a_charts_jacobian_is_its_change_of_volume(name):
    chart, width, entries = CHARTS[name]
    free = np.random.default_rng(2).normal(size=(1, width))
    rows, (log_jacobian,) = chart.point(free)
    slopes = (chart.point(free + 1e-7 * np.eye(width))[0] - rows)[:, entries] / 1e-7
    assert log_jacobian == pytest.approx(math.log(np.linalg.det(slopes @ slopes.T)) / 2, abs=1e-4)
    assert chart.free(rows) == pytest.approx(free)
