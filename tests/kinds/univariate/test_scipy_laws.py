import numpy as np
import pytest
from scipy import stats

from pytest_familywise.errors import Problem
from tests.kinds.univariate.judging import judge, outcome
from tests.simulation import Simulation


def test_a_large_support_with_no_cdf_formula_is_summed_once():
    asked = []

    class Counting(type(stats.betabinom)):
        def _pmf(self, k, n, a, b):
            asked.append(k.size)
            return super()._pmf(k, n, a, b)

    def sampler(b):
        return lambda n, rng: rng.binomial(10**6, rng.beta(2, b, n))

    simulation = Simulation({"dist": Counting(name="betabinom")(10**6, 2, 3), "effect": 0.05})
    assert simulation.evidence(0, sampler(3)).pvalue > 0.01
    assert simulation.evidence(0, sampler(4)).pvalue < 1e-9
    assert sum(asked) < 1.1e6


class Even(stats.rv_discrete):
    def _pmf(self, k):
        return np.where(k % 2 == 0, 0.25, 0)


class Flat(stats.rv_discrete):
    def _pmf(self, k):
        return 0.5 / (1 + np.abs(k)) / (2 + np.abs(k)) ** 0.5 / 2


@pytest.mark.parametrize(
    ("dist", "message"),
    [
        (stats.betabinom(10**9, 2, 3), "no CDF formula, and over 5%"),
        (Flat(a=-np.inf), "no CDF formula, and over 0.001%"),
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

    assert outcome(sampler, dist=dist, effect=0.1, test=test) == (True, "")
    assert not outcome(last_is_broken, dist=dist, effect=0.1, test=test)[0]


def test_a_named_bug_may_change_one_column():
    simulation = Simulation({"dist": stats.norm([0, 5]), "detect": stats.norm([0, 5.2])})
    assert simulation.rejections(lambda n, rng: rng.normal([0, 5.2], size=(n, 2)), 50) >= 40
    assert simulation.plans[0].sizes[0] < 600
