"""Returned samples, through the real planner and loop."""

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.errors import Problem
from tests.simulation import Simulation


def judge(samples, n=None, **marker):
    return Simulation({"n": n or len(samples), **marker}).evidence(0, lambda n, rng: samples)


@pytest.mark.parametrize("n", [20, 1500, 9000])
@pytest.mark.parametrize("seed", range(4))
def test_ks_equals_scipy_on_continuous_samples(n, seed):
    samples = np.random.default_rng(seed).gamma(2.05, size=n)
    expected = stats.kstest(samples, stats.gamma(2).cdf).pvalue
    assert judge(samples, dist=stats.gamma(2)).pvalue == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_ks_on_atoms_equals_the_gap_found_by_brute_force(seed):
    samples = np.random.default_rng(seed).poisson(3.05, 9000)
    values = np.arange(40)
    gap = np.abs((samples[:, None] <= values).mean(axis=0) - stats.poisson.cdf(values, 3)).max()
    assert judge(samples, dist=stats.poisson(3)).pvalue == pytest.approx(stats.kstwo.sf(gap, 9000))


def test_a_mapping_gets_scipys_chisquare():
    samples = ["a"] * 45 + [("b", 1)] * 35 + [3] * 20
    expected = stats.chisquare([45, 35, 20], [50, 25, 25]).pvalue
    dist = {"a": 0.5, ("b", 1): 0.25, 3: 0.25, "never": 0}
    assert judge(samples, dist=dist).pvalue == pytest.approx(expected)


def drawn(dist):
    return dist, lambda n, rng: dist.rvs(size=n, random_state=rng)


CORRECT = {
    "poisson": drawn(stats.poisson(3)),
    "shifted lattice": (stats.poisson(3, loc=0.5), lambda n, rng: rng.poisson(3, n) + 0.5),
    "wide lattice": drawn(stats.randint(0, 2**31)),
    "two-sided lattice": drawn(stats.dlaplace(1)),
    "hypergeometric": drawn(stats.hypergeom(30, 12, 9)),
    "no CDF formula": (stats.zipf(1.5), lambda n, rng: rng.zipf(1.5, n)),
    "listed values": drawn(stats.rv_discrete(values=([-1.5, 0, 7], [0.2, 0.3, 0.5]))),
    "unfrozen": drawn(stats.norm),
    "underflow to 0": (stats.gamma(0.003), lambda n, rng: rng.gamma(0.003, size=n)),
    "underflow in the CDF": (stats.chi2(0.003), lambda n, rng: rng.chisquare(0.003, n)),
    "overflow": (stats.lomax(0.008), lambda n, rng: rng.pareto(0.008, n)),
    "rounding to 1": (stats.beta(0.05, 0.05), lambda n, rng: rng.beta(0.05, 0.05, n)),
    "coarse float32": (stats.norm(3e4), lambda n, rng: rng.normal(3e4, size=n).astype("f")),
    "float16 at the edge": (
        stats.uniform(0.1, 0.2),
        lambda n, rng: rng.uniform(0.1, 0.3, n).astype("e"),
    ),
    "float32 outcomes": (
        {0.1: 0.5, 0.7: 0.5},
        lambda n, rng: rng.choice([0.1, 0.7], n).astype("f"),
    ),
    "bools": ({True: 0.3, False: 0.7}, lambda n, rng: (rng.random(n) < 0.3).tolist()),
    "one outcome": ({1: 1.0, 0: 0.0}, lambda n, rng: np.ones(n)),
}
if hasattr(stats, "Normal"):
    CORRECT["newer"] = (2 * stats.Normal() + 1, lambda n, rng: rng.normal(1, 2, n))
if hasattr(stats, "Binomial"):
    CORRECT["newer, discrete"] = (
        stats.Binomial(n=9, p=0.3),
        lambda n, rng: rng.binomial(9, 0.3, n),
    )


@pytest.mark.parametrize("name", CORRECT)
@pytest.mark.parametrize("test", ["ks", "chisquare"])
def test_correct_samplers_are_rejected_no_more_than_alpha(name, test):
    dist, sampler = CORRECT[name]
    simulation = Simulation({"dist": dist, "effect": 0.05, "test": test})
    assert simulation.power(sampler, 60)[0] <= stats.binom.isf(1e-3, 60, 0.05) / 60


@pytest.mark.parametrize("name", sorted(CORRECT.keys() - {"one outcome"}))
@pytest.mark.parametrize("test", ["ks", "chisquare"])
def test_the_larger_of_two_draws_is_caught_and_explained(name, test):
    dist, sampler = CORRECT[name]
    simulation = Simulation({"dist": dist, "effect": 0.05, "test": test})
    evidence = simulation.evidence(0, lambda n, rng: np.maximum(sampler(n, rng), sampler(n, rng)))
    assert evidence.pvalue < 1e-9
    assert sum(row[1] for row in evidence.finding["series"]) == evidence.looks[-1][0]


def test_common_outcomes_are_never_pooled_so_n_rises():
    die = dict.fromkeys(range(6), 1 / 6)
    plan = Simulation({"dist": die, "effect": 0.5}, alpha=1e-9).planned[0].plan
    assert (plan.label, plan.sizes) == ("chisquare (6 cells)", (5340,))


def test_sparse_cells_are_pooled():
    marker = {"dist": stats.poisson(3), "effect": 0.2, "test": "chisquare"}
    plan = Simulation(marker).planned[0].plan
    assert plan.label.startswith("chisquare (9 cells, ") and plan.sizes[0] < 500


def test_a_pooled_outcome_cannot_run_wild():
    evidence = judge(
        ["a"] * 500 + ["b"] * 480 + ["c"] * 20, dist={"a": 0.5, "b": 0.499, "c": 0.001}
    )
    assert evidence.pvalue < 1e-12
    assert "'c' is too common: 20 observed, 1 expected" in evidence.finding["headline"]


@pytest.mark.parametrize("test", ["ks", "chisquare"])
def test_coarse_floats_cost_power_with_a_warning_but_raise_no_false_alarm(test):
    simulation = Simulation({"dist": stats.norm(100, 0.3), "effect": 0.1, "test": test})
    rate, _ = simulation.power(lambda n, rng: rng.normal(100, 0.3, n).astype("e"), 300)
    assert "less power than planned" in simulation.warnings[0]
    assert rate <= stats.binom.isf(1e-3, 300, 0.05) / 300


def test_rounding_never_leaves_a_cell_too_rare_to_trust():
    samples = np.full(2000, 1000, "e")
    with pytest.raises(Problem, match="too coarse"):
        judge(samples, dist=stats.norm(1000, 0.052), test="chi2")


def test_float16_underflow_hides_nothing():
    assert judge(np.zeros(100, "e"), dist=stats.expon(scale=5e-6)).pvalue < 1e-9


def test_a_pile_below_which_samples_are_missing_is_located():
    samples = np.maximum(stats.norm(1e9).ppf(np.arange(0.5, 9000) / 9000), 1e9 - 1.5)
    finding = judge(samples, dist=stats.norm(1e9)).finding
    assert "at x=999999998.5: 0.00% of the samples are below it" in finding["headline"]
    assert finding["curve"]["largest"] == pytest.approx((0.0668, -0.0668), abs=1e-4)
    assert finding["curve"]["largest"] in finding["curve"]["points"]


def test_detect_asks_for_few_quantiles():
    """SciPy finds some by a search over a numerical integral, and fails in the far tail."""
    asked, dist = [], stats.norm()
    dist.ppf = lambda q: asked.extend(q) or stats.norm.ppf(q)
    plan = (
        Simulation({"dist": dist, "detect": stats.norm(scale=0.95), "test": "ks"}).planned[0].plan
    )
    crossing = np.sqrt(2 * np.log(0.95) / (1 - 0.95**-2))
    gap = stats.norm.cdf(crossing / 0.95) - stats.norm.cdf(crossing)
    assert 0.999 * gap < plan.effect <= gap
    asked.clear()
    Simulation({"dist": dist, "detect": stats.norm(scale=0.95)})
    assert len(asked) < 120 and min(asked) > 5e-5


def test_a_size_that_a_rare_cell_forces_is_blamed_on_it():
    (refusal,) = Simulation({"dist": {0: 1 - 1e-9, 1: 1e-9}, "effect": 0.05}).planned
    assert "for a cell of probability 1e-09" in str(refusal)


GOOD = np.linspace(0.01, 0.99, 100)
UNIFORM = {"dist": stats.uniform()}
MEAN = {"test": "mean", "mean": 0.5, "bounds": (0, 1)}
LETTERS = {"dist": {"a": 0.5, "b": 0.5}}


@pytest.mark.parametrize(
    ("samples", "marker", "message"),
    [
        (None, UNIFORM, "returned None; return its 100 samples"),
        (0.5, UNIFORM, "returned 0.5; return a list or array"),
        (iter(GOOD), UNIFORM, "return a list or array"),
        (GOOD[1:], UNIFORM, "returned 99 samples; return exactly n=100"),
        (GOOD[:, None], UNIFORM, r"shape \(100, 1\)"),
        ([[1], [1, 2]], UNIFORM, "not an array of numbers"),
        (GOOD.astype(str), UNIFORM, "return real numbers"),
        (GOOD * 1j, UNIFORM, "return real numbers"),
        (np.append(GOOD[1:], np.nan), UNIFORM, "1 of 100 samples are NaN, the first at index 99"),
        (np.ma.masked_less(GOOD, 0.015), UNIFORM, "1 of 100 samples are NaN"),
        (np.append(GOOD[1:], 1.001), UNIFORM, r"outside the support of uniform\(\).*1.001"),
        (np.append(GOOD[1:], np.inf), {"dist": stats.norm()}, "outside the support.*inf"),
        (
            np.append(GOOD[50:], [np.inf] * 50),
            {"dist": stats.lomax(0.01)},
            r"\[0, inf\), such as inf",
        ),
        (np.append(GOOD[1:], -np.inf), {"dist": stats.lomax(0.001)}, "such as -inf"),
        ((GOOD + 1e8).astype("f"), {"dist": stats.norm(1e8)}, "too coarse"),
        (np.zeros(100, "f"), {"dist": stats.norm(1.7e9, 10), "test": "chi2"}, "too coarse"),
        (np.zeros(100, "e"), {"dist": stats.expon(scale=1e-9)}, "too coarse"),
        (np.ones(100, "e"), {"dist": stats.expon(scale=1e-9), "test": "chi2"}, "too coarse"),
        ([1] * 99 + [2.5], {"dist": stats.poisson(3)}, "outside the support.*2.5"),
        ([1] * 99 + [-1], {"dist": stats.poisson(3)}, "outside the support.*-1"),
        ([1] * 99 + [2], {"dist": {1: 0.5, 2: 0, 3: 0.5}}, "outside the support.*2"),
        (["a"] * 99 + ["z"], LETTERS, "outside the support.*'z'"),
        ([["a"]] * 100, LETTERS, "must be one outcome"),
        ("a" * 100, LETTERS, "return a list or array"),
        (np.append(GOOD[1:], -0.1), MEAN, r"outside the bounds \[0, 1\].*-0.1"),
    ],
)
def test_unusable_samples_fail_and_say_why(samples, marker, message):
    with pytest.raises(Problem, match=message):
        judge(samples, n=100, **marker)
