import numpy as np
import pytest
from scipy import stats

from pytest_familywise.stats.density.quadrature import integrate, landmarks
from pytest_familywise.stats.density.questions import answer
from pytest_familywise.stats.quiet import quiet

LAWS = {
    "normal far out": stats.norm(1e6, 1e-3),
    "tiny normal": stats.norm(0, 1e-200),
    "two poles": stats.beta(0.05, 0.05),
    "half below the smallest float": stats.gamma(0.001),
    "a pole inside": stats.dgamma(0.3, loc=0.37),
    "beyond overflow": stats.t(0.01),
    "many orders": stats.lognorm(20),
    "jumps and a hole": stats.rv_histogram(([1, 0, 5, 2], [0, 1, 2, 2.1, 7]), density=False)(),
    "poisson": stats.poisson(4),
    "wide poisson": stats.poisson(1e9),
    "wide geometric": stats.geom(1e-7),
    "wide integers": stats.randint(0, 10**12),
}


@pytest.mark.parametrize("name", LAWS)
@quiet()
def test_the_integral_is_scipys_cdf(name):
    law = LAWS[name]
    whole = hasattr(law, "pmf")
    x = np.sort(law.rvs(5000, random_state=1).astype(float))
    x = x[np.abs(x) < 1e150]
    (integral,) = answer([integrate(landmarks(x), whole)], law.logpmf if whole else law.logpdf)
    shares = np.append(0, np.cumsum(integral.masses)) * np.exp(integral.log_unit)
    x = x[(np.abs(x) > 1e-300) | whole]
    assert abs(integral.log_total) < 1e-5
    assert np.abs(np.interp(x, integral.knots, shares) - law.cdf(x)).max() < 1e-5


@quiet()
def test_a_heavy_tail_of_whole_numbers_is_summed_to_its_end():
    (integral,) = answer([integrate(np.array([1.0, 9.0]), True)], stats.zipf(1.05).logpmf)
    assert abs(integral.log_total) < 1e-5


@quiet()
def test_a_batch_is_integrated_side_by_side():
    marks = [np.array([-1.0, 1.0]), np.array([1e3, 2e3])]
    found = answer(list(map(integrate, marks)), lambda x: -np.abs(x - [0, 1500]) / [1, 400])
    assert np.exp([each.log_total for each in found]) == pytest.approx([2, 800], rel=1e-5)
