"""The smooth guard holds its level far out, also on atoms and coarse floats."""

import numpy as np
import pytest
from scipy import special, stats

from pytest_familywise.stats.fit.intervals import Intervals, Ordered
from pytest_familywise.stats.fit.laws import Continuous, FiniteLaw
from pytest_familywise.stats.fit.smooth import smooth_test
from pytest_familywise.stats.precision import FLOAT64, Precision

NORMAL = Continuous(special.ndtr)


def hermite(degree, z):
    return special.eval_hermitenorm(degree, np.clip(z, -3.5, 3.5))


def tilted_size(law, draw, degree, sign, n, level, precision=FLOAT64):
    """The chance that one polynomial gives p <= level, by importance sampling.

    The scores come from a normal that is tilted to just about where the guard rejects.
    """
    rng, edges = np.random.default_rng(degree), np.linspace(-6, 6, 2401)
    cumulative = special.ndtr(edges)
    masses, values = np.diff(cumulative), sign * hermite(degree, (edges[1:] + edges[:-1]) / 2)
    for tilt in np.geomspace(1e-4, 5, 600):
        tilted = masses * np.exp(tilt * values)
        tilted /= tilted.sum()
        if n * special.rel_entr(tilted, masses).sum() >= np.log(8 / level):
            break
    size, runs = 0.0, 60
    for _ in range(runs):
        bins = np.repeat(np.arange(masses.size), rng.multinomial(n, tilted))
        samples = np.sort(draw(cumulative[bins] + masses[bins] * rng.random(n)))
        shape = smooth_test(Intervals(law, Ordered(samples, precision)).loose)
        if shape.pvalue <= level:
            size += np.exp(np.log(masses[bins] / tilted[bins]).sum()) / runs
    return size


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_each_polynomial_uses_no_more_than_its_share_of_1e_9(degree, sign):
    size = tilted_size(NORMAL, special.ndtri, degree, sign, 5000, 1e-9)
    assert 1e-13 < size <= 1e-9 / 8


@pytest.mark.parametrize("degree", [2, 4])
def test_coarse_floats_keep_the_level(degree):
    law, half = Continuous(lambda x: special.ndtr(x - 2)), Precision.of(np.float16)
    size = tilted_size(
        law, lambda u: (2 + special.ndtri(u)).astype("e"), degree, 1, 2000, 1e-9, half
    )
    assert 0 < size <= 1e-9 / 8


@pytest.mark.parametrize(("n", "masses"), [(40, [0.3, 0.4, 0.3]), (45, [0.001, 0.949, 0.05])])
def test_exact_size_on_three_atoms(n, masses):
    law = FiniteLaw(np.arange(3.0), np.array(masses))
    counts = np.array([(a, n - a - b, b) for a in range(n + 1) for b in range(n + 1 - a)])
    samples = (Ordered(np.repeat(law.values, each)) for each in counts)
    pvalues = np.array([smooth_test(Intervals(law, each).loose).pvalue for each in samples])
    chances = stats.multinomial.pmf(counts, n, masses)
    for level in 0.05, 1e-4, 1e-9:
        assert 0 < chances[pvalues <= level].sum() <= level


@pytest.mark.parametrize("scale", [0.97, 1.03])
def test_the_pvalue_is_chernoffs_bound_on_the_mean_over_all_the_samples(scale):
    samples = np.sort(np.random.default_rng(0).normal(0, scale, 50_000))
    z = special.ndtri(np.arange(0.5, 10**5) / 10**5)
    mean, values = hermite(2, samples).mean(), hermite(2, z)
    tilts = np.linspace(-0.05, 0.05, 101)
    rate = np.max(tilts * mean - np.log(np.exp(np.outer(tilts, values)).mean(axis=1)))
    shape = smooth_test(Intervals(NORMAL, Ordered(samples)).loose)
    assert (shape.degree, shape.too_high) == (2, scale > 1)
    assert np.log(shape.pvalue / 8) == pytest.approx(-samples.size * rate, rel=0.03)


@pytest.mark.parametrize("n", [500, 20_000])
def test_antithetic_draws_are_no_more_evidence_than_their_first_half(n):
    half = np.random.default_rng(0).normal(0, 1 + 6 / np.sqrt(n), n)
    alone, mirrored = (
        smooth_test(Intervals(NORMAL, Ordered(np.sort(each))).loose).pvalue
        for each in (half, np.append(half, -half))
    )
    assert alone < 1e-6 and np.log(mirrored) == pytest.approx(np.log(alone), rel=0.1)
