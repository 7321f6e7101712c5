import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from pytest_familywise.data.laws import read_distribution
from pytest_familywise.errors import Problem
from tests.judging import Bfloat16, judge, passes
from tests.simulation import Simulation


def test_a_large_support_with_no_cdf_formula_is_summed_once():
    asked = []

    class Counting(type(stats.betabinom)):
        def _pmf(self, k, n, a, b):
            asked.append(k.size)
            return super()._pmf(k, n, a, b)

    def sampler(b):
        return lambda n, rng: rng.binomial(10**5, rng.beta(2, b, n))

    simulation = Simulation({"dist": Counting(name="betabinom")(10**5, 2, 3), "effect": 0.05})
    assert simulation.evidence(0, sampler(3)).pvalue > 0.01
    assert simulation.evidence(0, sampler(4)).pvalue < 1e-9
    assert sum(asked) < 1.5e5


class Even(stats.rv_discrete):
    def _pmf(self, k):
        return np.where(k % 2 == 0, 0.25, 0)


@pytest.mark.parametrize(
    ("dist", "message"),
    [
        ({0: 0.5, 1: 0.25}, "sum to 0.75"),
        ({0: 0.5, 1: 0.4999}, "sum to 0.9999"),
        (dict(enumerate(np.array([0.5, 0.49], "e"))), "sum to 0.9899"),
        ({0: 1.5, 1: -0.5}, "from 0 to 1"),
        ({0: True}, "from 0 to 1"),
        ([0.5, 0.4], "sum to 0.9"),
        ([1.5, -0.5], "include -0.5"),
        (["a", "b"], "must be a distribution"),
        (pd.Series({1: 0.3, 0: 0.7}), "must be a distribution"),
        (np.full((3, 2), 0.5), 'test="conditional"'),
        (stats.gamma, "needs its parameters"),
        (Even(a=0, b=4), "sum to 0.75"),
        (stats.norm([0, 1], [1, -1]), "invalid parameters"),
        (stats.norm([]), "invalid parameters"),
    ],
)
def test_a_law_that_cannot_be_worked_out_is_refused(dist, message):
    with pytest.raises(Problem, match=message):
        Simulation({"dist": dist, "effect": 0.05})


def test_a_hole_in_a_users_law_is_outside_its_support():
    with pytest.raises(Problem, match=r"1 of 101 samples are outside the support.* 3"):
        judge([0, 2, 4, 6] * 25 + [3], dist=Even(a=0, b=6))


ARRAYS = {
    "normal": (stats.norm([0, 5], [1, 2]), lambda n, rng: rng.normal([0, 5], [1, 2], (n, 2))),
    "shape": (stats.gamma([1, 9], scale=2), lambda n, rng: rng.gamma([1, 9], 2, (n, 2))),
    "discrete": (
        stats.poisson([1, 9], loc=[0, 3]),
        lambda n, rng: rng.poisson([1, 9], (n, 2)) + np.array([0, 3]),
    ),
    "matrix": (
        stats.norm([[0], [5]], [1, 2, 3]),
        lambda n, rng: rng.normal([[0], [5]], [1, 2, 3], (n, 2, 3)),
    ),
}
if hasattr(stats, "poisson_binom"):
    COINS = np.array([[0.1, 0.2, 0.3], [0.5, 0.6, 0.7]])
    ARRAYS["vectors"] = (
        stats.poisson_binom(COINS),
        lambda n, rng: (rng.random((n, 2, 3)) < COINS).sum(axis=-1),
    )
if hasattr(stats, "Normal"):
    ARRAYS["newer"] = (stats.Normal(mu=[0, 5], sigma=[1, 2]), ARRAYS["normal"][1])


@pytest.mark.parametrize("name", ARRAYS)
@pytest.mark.parametrize("test", ["ks", "chisquare"])
def test_array_parameters_give_each_column_its_law(name, test):
    dist, sampler = ARRAYS[name]

    def last_is_broken(n, rng):
        samples = sampler(n, rng)
        samples[..., -1] = np.maximum(samples, sampler(n, rng))[..., -1]
        return samples

    assert passes(sampler, dist=dist, effect=0.1, test=test)
    assert not passes(last_is_broken, dist=dist, effect=0.1, test=test)


def test_a_named_bug_may_change_one_column():
    simulation = Simulation({"dist": stats.norm([0, 5]), "detect": stats.norm([0, 5.2])})
    assert simulation.rejections(lambda n, rng: rng.normal([0, 5.2], size=(n, 2)), 50) >= 40
    assert simulation.plans[0].sizes[0] < 600


class BothTails(stats.rv_discrete):
    def _pmf(self, k):
        return np.maximum(np.abs(k), 1) ** -1.5 * (k != 0) / (2 * special.zeta(1.5))


FAR = np.array([0, 1, 7, 2**15, 2**15 + 9, 10**6, 2**21, 1e12, 1e18])


@pytest.mark.parametrize(
    ("dist", "points", "exact"),
    [
        (stats.zipf(1.25), FAR, lambda k: 1 - special.zeta(1.25, k + 1) / special.zeta(1.25)),
        (stats.zipf(1.15), FAR, lambda k: 1 - special.zeta(1.15, k + 1) / special.zeta(1.15)),
        (BothTails(a=-np.inf), FAR, lambda k: 1 - special.zeta(1.5, k + 1) / special.zeta(1.5) / 2),
        (BothTails(a=-np.inf), -FAR[1:], lambda k: special.zeta(1.5, -k) / special.zeta(1.5) / 2),
        (stats.betabinom(10**7, 1, 0.5), FAR[:7] * 4, lambda k: 1 - np.sqrt(1 - (k + 1) / 1e7)),
        (stats.betabinom(10**8, 2, 3), FAR[:7] * 40, lambda k: special.betainc(2, 3, k / 1e8)),
    ],
)
def test_a_heavy_tail_with_no_cdf_formula_is_worked_out(dist, points, exact):
    with np.errstate(all="ignore"):
        (law,) = read_distribution("dist", dist).laws
    assert (
        law.cdf(points) == pytest.approx(exact(points), abs=5e-7 + 1.1 * law.error)
        and law.error < 2e-6
    )
    shares = np.array([0.01, 0.3, 0.9])
    values = law.quantile(shares)
    assert (law.below(values) <= shares + 1e-12).all() and (law.cdf(values) >= shares - 1e-12).all()


def test_a_zipf_sampler_that_cuts_its_tail_short_is_caught():
    marker = {"dist": stats.zipf(1.25), "effect": 0.005}
    assert passes(lambda n, rng: rng.zipf(1.25, n), **marker)
    assert not passes(lambda n, rng: np.minimum(rng.zipf(1.25, n), 2**21), **marker)


def test_a_pmf_whose_mass_cannot_be_found_fails_the_test():
    class Half(stats.rv_discrete):
        def _pmf(self, k):
            return 0.5 ** (k + 2)

    with pytest.raises(Problem, match=r"may be off by 0\.5; give a more exact one as cdf="):
        passes(lambda n, rng: rng.geometric(0.5, n) - 1, dist=Half())


@pytest.mark.parametrize("size", [3, 10, 50_000])
@pytest.mark.parametrize(
    "softmax",
    [
        lambda x: special.softmax(x.astype("f")),
        lambda x: np.exp(x.astype("f")) / np.cumsum(np.exp(x.astype("f")))[-1],
        lambda x: special.softmax(x).astype("e"),
        lambda x: special.softmax(x.astype("e")).tolist(),
        lambda x: Bfloat16(special.softmax(x)).values,
    ],
)
def test_a_table_may_miss_1_by_the_rounding_of_its_type(softmax, size):
    masses = softmax(np.random.default_rng(size).normal(0, 2, size))
    (law,) = read_distribution("dist", dict(enumerate(masses))).laws
    assert law.masses.sum() == pytest.approx(1, abs=1e-12)
    assert law.masses.max() == pytest.approx(float(max(masses)), rel=0.01)


def test_an_empty_bin_of_a_histogram_is_outside_its_support():
    law = stats.rv_histogram(([1, 0, 1], [0, 0.1, 0.7, 0.8]), density=False)
    samples = np.append(law.rvs(size=998, random_state=0), [0.1, 0.7])
    assert judge(samples.astype("f"), dist=law).pvalue > 0.01
    with pytest.raises(Problem, match=r"1 of 1,001 samples are outside the support.* 0\.4"):
        judge(np.append(samples, 0.4), dist=law)


class GivesUp(stats.rv_continuous):
    def _cdf(self, x, beyond, value):
        return np.where(x > beyond, np.where(value > 1, np.nan, value), special.ndtr(x))


@pytest.mark.parametrize(("value", "message"), [(2, "gives NaN"), (0.1, "falls among them")])
def test_a_cdf_that_gives_up_is_a_blind_spot_and_no_rejection(value, message):
    with pytest.raises(Problem, match=f"^the test cannot judge its samples.*{message}"):
        passes(lambda n, rng: rng.normal(size=n), dist=GivesUp()(1, value))


def test_a_cdf_that_gives_nan_far_out_still_judges_the_rest():
    assert passes(lambda n, rng: rng.normal(size=n), dist=GivesUp()(4, 2))
    assert not passes(lambda n, rng: rng.normal(0.1, size=n), dist=GivesUp()(1, 2))
