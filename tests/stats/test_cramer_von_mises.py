"""The corrected Cramer-von Mises tail, against exact distributions."""

import math

import numpy as np
import pytest
from scipy import integrate, special, stats

from pytest_familywise.stats.pvalues.cramer_von_mises import corrected_pvalue, limit_tail


def corrected(result):
    return corrected_pvalue(float(result.statistic), float(result.pvalue))


@pytest.mark.parametrize("statistic", [1, 2, 4, 20, 100])
def test_the_tail_is_just_above_smirnovs_integral(statistic):
    def integrand(angle):
        t = np.pi * (1.5 - np.cos(angle) / 2)
        return np.sin(angle) * np.exp(-statistic * t * t / 2) / np.sqrt(-t * np.sin(t))

    exact, _ = integrate.quad(integrand, 0, np.pi, epsabs=0, epsrel=1e-6)
    assert exact < limit_tail(statistic) < 1.06 * exact


def one_sample_tail(n, step=0.002, points=600):
    """Statistics and their tails, by a recursion over sorted uniforms on a grid."""
    u, top = (np.arange(points) + 0.5) / points, round(5 / step)
    # below[j, s]: the chance that the samples so far are below u[j], and add up to s steps.
    below = np.tile(np.eye(1, top + 1), (points, 1))
    for i in range(1, n + 1):
        at = np.zeros_like(below)
        for j, term in enumerate(np.rint((u - (i - 0.5) / n) ** 2 / step).astype(int)):
            at[j, term:] = below[j, : top + 1 - term]
            at[j, top] += below[j, top + 1 - term :].sum()
        below = (np.cumsum(at, axis=0) - at / 2) * i / points
    chances = at.sum(axis=0)
    return 1 / (12 * n) + step * np.arange(top + 1), np.cumsum(chances[::-1])[::-1] / chances.sum()


@pytest.mark.parametrize("n", [2, 3, 5, 10, 30])
def test_one_sample_holds_at_any_size(n):
    statistics, tails = one_sample_tail(n)
    far = tails < 0.004
    assert all(tail <= limit_tail(x) for x, tail in zip(statistics[far], tails[far], strict=True))
    for shift in np.linspace(0.2, 4, 40):
        result = stats.cramervonmises(special.ndtri((np.arange(n) + 0.5) / n) + shift, "norm")
        assert np.interp(result.statistic, statistics, tails, right=0) <= 1.2 * corrected(result)


@pytest.mark.parametrize(("n", "m"), [(5, 5), (20, 20), (3, 60), (12, 36), (40, 40)])
def test_two_samples_hold_at_any_size(n, m):
    """Counts the orderings as lattice paths, by their sum of squared CDF gaps."""
    unit, total = math.gcd(n, m), n + m
    scale = n * m * total**2 / unit**2
    top = round(6 * scale)
    row = [np.zeros(top + 1) for _ in range(m + 1)]
    row[0][0] = 1
    for i in range(n + 1):
        for j in range(m + 1):
            paths, term = row[j] + (row[j - 1] if j else 0), ((i * m - j * n) // unit) ** 2
            row[j] = np.concatenate([np.zeros(term), paths[: top + 1 - term]])
            row[j][top] += paths[top + 1 - term :].sum()
    tails = np.cumsum(row[m][::-1])[::-1] / math.comb(total, n)
    assert tails[0] == pytest.approx(1)
    assert all(tails[s] <= limit_tail(s / scale) for s in range(round(scale), top, 1 + top // 2000))


@pytest.mark.parametrize("n", [100, 10_000])
def test_the_pvalue_falls_as_the_fault_grows(n):
    x = special.ndtri((np.arange(n) + 0.5) / n)
    for test in (
        lambda y: stats.cramervonmises(y, "norm"),
        lambda y: stats.cramervonmises_2samp(x, y),
    ):
        pvalues = [corrected(test(x + shift)) for shift in np.geomspace(0.02, 10, 40)]
        assert (np.diff(pvalues) <= 0).all() and pvalues[-1] < 1e-30


def test_ordinary_and_missing_pvalues_are_kept():
    for shift in (0, 0.05, 0.1, 0.2):
        result = stats.cramervonmises(special.ndtri(np.arange(0.5, 200) / 200) + shift, "norm")
        assert corrected(result) == result.pvalue
    assert math.isnan(corrected_pvalue(math.nan, math.nan))
    assert corrected_pvalue(1e6, math.nan) == 0
