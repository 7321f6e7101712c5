"""`dist=` through the real planner and loop."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from pytest_familywise import check
from pytest_familywise.errors import Problem
from tests.judging import CELLS, KS, NIGHTLY, Bfloat16, judge, larger_of_two, passes
from tests.simulation import Simulation

SAMPLERS = """
    sure = dict(power=0.9999)
    both = pytest.mark.parametrize("bug", [False, True])
    @both
    @familywise(dist=stats.randint(0, 31), effect=0.05, test="chisquare", **sure)
    def test_integers(bug, n, rng):
        return (rng.integers(256, size=n) * 31) >> 8 if bug else rng.integers(31, size=n)
    @both
    @familywise(dist=stats.dlaplace(1), effect=0.03, **sure)
    def test_noise(bug, n, rng):
        correct = stats.dlaplace.rvs(1, size=n, random_state=rng)
        return np.round(rng.laplace(size=n)) if bug else correct
    @both
    @familywise(dist=stats.norm(), detect=stats.norm(scale=0.95), **sure)
    def test_width(bug, n, rng):
        return (0.95 if bug else 1) * rng.normal(size=n)
"""


def test_broken_samplers_are_caught_and_explained(suite):
    result = suite.write(SAMPLERS).run("--holm-alpha=1e-6", "-Werror", "--familywise-plots=plots")
    assert result.outcomes == ["passed", "failed"] * 3
    for line in (
        "Samples in the range * are too rare: * observed, * expected.",
        "Largest CDF gap 0.03* at x=*",
        "  0  *#|",
    ):
        result.stdout.fnmatch_lines([line])
    pictures = [path.read_bytes()[:4] for path in (suite.path / "plots").iterdir()]
    assert pictures == [b"\x89PNG"] * 3


def test_counts_catch_a_simulator_with_too_much_noise(suite):
    result = suite.write("""
        from collections import Counter
        @pytest.mark.parametrize("noise", [0.05, 0.115])
        @familywise(dist={"0": 0.95, "1": 0.05}, effect=0.2, power=0.999)
        def test_marker(noise, n, rng):
            k = rng.binomial(n, noise)
            return {"0": n - k, "1": k}
        @pytest.mark.parametrize("noise", [0.05, 0.115])
        @familywise
        def test_record(noise, rng):
            shots = np.where(rng.random(4000) < noise, "1", "0")
            record(Counter(shots), "shots", dist={"0": 0.95, "1": 0.05})
    """).run("--familywise-alpha=1e-6", "--familywise-sizing=sequential", "-Werror")
    assert result.outcomes == ["passed", "failed"] * 2
    result.stdout.fnmatch_lines(["*Samples of '1' are too common: * observed, * expected."])


def test_a_cdf_takes_the_tests_parameters(suite):
    result = suite.write("""
        @pytest.mark.parametrize(("k", "drawn"), [(2, 2), (3, 3), (3, 4)])
        @familywise(cdf=lambda x, k: x**k, effect=0.05)
        def test_marker(k, drawn, n, rng):
            return rng.random((n, drawn)).max(axis=1)
        @pytest.mark.parametrize("drawn", [2, 3])
        @familywise
        def test_record(drawn, rng):
            record(rng.random((2000, drawn)).max(axis=1), "largest", cdf=lambda x: x**2)
    """).run("--familywise-alpha=1e-6", "--familywise-sizing=sequential", "-Werror")
    assert result.outcomes == ["passed", "passed", "failed", "passed", "failed"]


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ({"dist": stats.norm().cdf}, "write cdf= in its place"),
        ({"dist": lambda x: x**2}, "write cdf= in its place"),
        ({"dist": stats.poisson.cdf}, "write cdf= in its place"),
        ({"dist": stats.norm(), "cdf": special.ndtr}, "keep one"),
        ({"cdf": special.ndtr, "test": "chisquare"}, "KS alone"),
        ({"dist": stats.norm([0, 1]), "dim": 3}, "dim=3 differs from the 2 columns"),
        ({"dist": stats.norm(), "tolerance": 0.1}, "must be above tolerance=0.1"),
        ({"dist": stats.norm(), "tolerance": -0.01}, "0 or more"),
        ({"dist": stats.norm(), "test": "t"}, 'dist= goes with test="ks", test="chisquare" or no'),
        ({"dist": stats.norm(), "dim": 0}, "dim=0 must be a whole number"),
    ],
)
def test_a_marker_that_makes_no_sense_is_refused(marker, message):
    with pytest.raises(Problem, match=message):
        Simulation({**marker, "effect": 0.1})


def test_columns_share_the_level_and_a_failure_names_the_worst():
    samples = np.random.default_rng(0).normal([0, 0, 0.2, 0], size=(1000, 4))
    evidence = judge(samples, dist=stats.norm())
    assert evidence.pvalue == pytest.approx(
        4 * stats.kstest(samples[:, 2], "norm").pvalue / KS, abs=0, rel=1e-6
    )
    assert evidence.finding["part"] == "column 2"


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist])
def test_columns_of_labels_are_judged_one_by_one(form):
    samples = np.array([["a", "a"], ["b", "a"]] * 50)
    finding = judge(form(samples), dist={"a": 0.5, "b": 0.5}).finding
    assert finding["part"] == "column 1"


@pytest.mark.parametrize(
    ("marker", "shape", "message"),
    [
        ({"dist": stats.norm(), "dim": 3}, (100,), r"for dim=3, return \(100, 3\)"),
        ({"dist": stats.norm(), "dim": 3}, (100, 4), r"for dim=3, return \(100, 3\)"),
        ({"dist": stats.norm([0, 5])}, (100,), r"return \(100, 2\)"),
        ({"dist": stats.norm([0, 5])}, (2, 100), r"shape \(100, 2\)"),
        ({"dist": stats.norm(np.zeros((2, 3)))}, (100, 3, 2), r"return \(100, 2, 3\)"),
        ({"dist": stats.uniform([0, 5])}, (100, 2), "in column 1, 100 of 100 samples are outside"),
    ],
)
def test_a_wrong_shape_fails_with_the_one_that_was_wanted(marker, shape, message):
    with pytest.raises(Problem, match=message):
        judge(np.random.default_rng(0).random(shape), 100, **marker)


def test_without_dim_the_test_is_called_again_at_the_size_that_dim_plans():
    calls = []

    def sampler(n, rng):
        calls.append(n)
        return rng.normal(size=(n, 20))

    marker = {"dist": stats.norm(), "effect": 0.1}
    assert (
        "dim=20 saves that call"
        in Simulation(marker, sizing="bonferroni").evidence(0, sampler).notes[0]
    )
    assert Simulation({**marker, "dim": 20}, sizing="bonferroni").evidence(0, sampler).notes == ()
    assert calls[0] < calls[1] == calls[2] and len(calls) == 3


def test_the_hardest_fault_in_one_of_many_columns_is_caught_with_the_stated_power():
    def sampler(n, rng):
        return rng.random((n, 4)) < [0.5, 0.5, 0.6, 0.5]

    marker = {"dist": {False: 0.5, True: 0.5}, "test": "ks", "effect": 0.1, "dim": 4}
    simulation = Simulation(marker, sizing="bonferroni", alpha=1e-6)
    caught = simulation.rejections(sampler, 200)
    assert 0.78 * 200 <= caught < 0.9 * 200


def test_a_mapping_gets_scipys_chisquare():
    samples = ["a"] * 45 + [("b", 1)] * 35 + [3] * 20
    expected = stats.chisquare([45, 35, 20], [50, 25, 25]).pvalue
    dist = {"a": 0.5, ("b", 1): 0.25, 3: 0.25, "never": 0}
    assert judge(samples, dist=dist).pvalue == pytest.approx(expected / CELLS)


def drawn(dist):
    return dist, lambda n, rng: dist.rvs(size=n, random_state=rng)


class SpikeAndSlab(stats.rv_continuous):
    def _cdf(self, x):
        return 0.3 * stats.norm.cdf(x) + 0.7 * (x >= 0)


class TwoSided(stats.rv_discrete):
    def _pmf(self, k):
        return np.tanh(0.5) * np.exp(-np.abs(k))


class Negative(stats.rv_discrete):
    def _pmf(self, k):
        return 0.5 ** (1 - k)


HUGE = 2**60
RANKS = np.arange(1, 10**4 + 1) ** -0.8
CORRECT = {
    "inexact shift": (stats.poisson(3, loc=0.1), lambda n, rng: rng.poisson(3, n) + 0.1),
    "inexact shift in float32": (
        stats.poisson(3, loc=-2.9),
        lambda n, rng: rng.poisson(3, n).astype("f") - np.float32(2.9),
    ),
    "endless both ways": (TwoSided(a=-np.inf), drawn(stats.dlaplace(1))[1]),
    "endless downwards": (Negative(a=-np.inf, b=0), lambda n, rng: 1 - rng.geometric(0.5, n)),
    "slow in SciPy": (
        stats.zipfian(0.8, 10**4),
        lambda n, rng: 1 + rng.choice(10**4, n, p=RANKS / RANKS.sum()),
    ),
    "no quantile formula": (
        stats.skellam(3, 9),
        lambda n, rng: rng.poisson(3, n) - rng.poisson(9, n),
    ),
    "huge integers": (
        stats.randint(HUGE, HUGE + 6),
        lambda n, rng: rng.integers(HUGE, HUGE + 6, n),
    ),
    "huge shift": (stats.poisson(3, loc=-HUGE), lambda n, rng: rng.poisson(3, n) - HUGE),
    "all of uint64": (
        stats.randint(0, 2.0**64),
        lambda n, rng: rng.integers(2**64, size=n, dtype="u8"),
    ),
    "counts past float32": (stats.poisson(1e8), lambda n, rng: rng.poisson(1e8, n).astype("f")),
    "70% at 0": (SpikeAndSlab(), lambda n, rng: rng.normal(size=n) * (rng.random(n) < 0.3)),
    "70% underflows": drawn(stats.dgamma(5e-4)),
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
    "mostly underflow in float32": (
        stats.gamma(0.003),
        lambda n, rng: rng.gamma(0.003, size=n).astype("f"),
    ),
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
def test_a_correct_sampler_passes_and_the_larger_of_two_draws_is_explained(name, test):
    dist, sampler = CORRECT[name]
    simulation = Simulation({"dist": dist, "effect": 0.06, "test": test}, alpha=1e-4)
    assert min(simulation.evidence(0, sampler).pvalue for _ in range(3)) > 1e-3
    evidence = simulation.evidence(0, larger_of_two(sampler))
    assert evidence.pvalue < 1e-9
    assert sum(row[1] for row in evidence.finding["series"]) >= evidence.looks[-1][0]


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


def test_a_law_of_one_outcome_passes():
    assert passes(lambda n, rng: np.ones(n), dist={1: 1.0, 0: 0.0})


@pytest.mark.parametrize(
    ("dist", "dtype"),
    [
        (stats.gamma(0.001), "f"),
        (stats.gamma(1e-5), "f"),
        (stats.gamma(0.001), "d"),
        (stats.beta(0.05, 0.05), "d"),
        (stats.beta(2, 0.1), "f"),
        (stats.beta(2, 0.2), "e"),
        (stats.norm(1e6), "f"),
    ],
)
def test_what_the_type_cannot_represent_is_no_fault(dist, dtype):
    simulation = Simulation({"dist": dist}, **NIGHTLY)
    evidence = simulation.evidence(0, lambda n, rng: dist.rvs(n, random_state=rng).astype(dtype))
    assert evidence.pvalue > 1e-3 and evidence.notes == ()


@pytest.mark.parametrize("test", ["ks", "chisquare"])
@pytest.mark.parametrize("dist", [stats.norm(), stats.uniform(), stats.poisson(200)])
def test_bfloat16_passes_and_a_fault_in_it_is_caught(dist, test):
    def sampler(power):
        return lambda n, rng: Bfloat16(dist.ppf(rng.random(n) ** power))

    simulation = Simulation({"dist": dist, "effect": 0.05, "test": test}, alpha=1e-4)
    assert simulation.rejections(sampler(1), 3) == 0
    assert simulation.rejections(sampler(1.3), 1) == 1


def test_integers_that_their_floats_round_are_not_blamed():
    assert passes(lambda n, rng: Bfloat16(rng.poisson(300, n)), dist=stats.poisson(300))


def test_a_sampler_may_keep_off_the_ends_of_the_support():
    """PyTorch's Beta does this."""

    def sampler(n, rng):
        return np.clip(rng.beta(0.05, 0.05, n).astype("f"), 2**-126, 1 - 2**-24)

    assert passes(sampler, dist=stats.beta(0.05, 0.05))
    assert passes(sampler, cdf=lambda x: special.betainc(0.05, 0.05, x))


def test_coarse_floats_fail_correct_code_no_more_often_than_the_level():
    simulation = Simulation({"dist": stats.norm(100, 0.3), "effect": 0.05}, **NIGHTLY)
    assert simulation.rejections(lambda n, rng: rng.normal(100, 0.3, n).astype("e"), 100) == 0


def test_check_gives_coarse_floats_a_pvalue_that_holds_at_any_level():
    rng, dist = np.random.default_rng(0), stats.norm(1e6)
    results = [check(rng.normal(1e6, 1, 20_000).astype("f"), dist=dist) for _ in range(100)]
    assert not any(each.result.unmet(1e-6, 0.8) for each in results)
    assert sum(each.pvalue <= 0.05 for each in results) <= 5
    shifted = check(rng.normal(1e6 + 0.03, 1, 200_000).astype("f"), dist=dist)
    assert shifted.pvalue < 1e-9 and "draw a wider float type" in repr(shifted)


def moved_to_1(values):
    one = values.dtype.type(1)
    return np.where(values == np.nextafter(one, one - one), one, values)


@pytest.mark.parametrize(
    ("dist", "effect", "sampler"),
    [
        (stats.beta(2, 0.2), 0.05, lambda n, rng: moved_to_1(rng.beta(2, 0.2, n).astype("e"))),
        (stats.beta(2, 0.1), 0.02, lambda n, rng: moved_to_1(rng.beta(2, 0.1, n).astype("f"))),
        (stats.norm(1e6), 0.01, lambda n, rng: rng.normal(1e6 + 0.03, size=n).astype("f")),
        (stats.norm(1e15), 0.01, lambda n, rng: rng.normal(1e15 + 0.03, size=n)),
    ],
)
def test_a_fault_that_the_allowance_for_rounding_hides_does_not_pass(dist, effect, sampler):
    with pytest.raises(Problem, match=r"too coarse for .*; draw a wider float type"):
        passes(sampler, dist=dist, effect=effect, power=0.99)


def uniform(n, rng):
    return rng.random(n)


def normal(n, rng):
    return rng.normal(size=n)


def four_workers(n, rng):
    return rng.permutation(np.repeat(rng.random(n // 4 + 1), 4))


def leaky_ziggurat(n, rng):
    far = stats.norm.isf(rng.random(n) * stats.norm.sf(3.4426)) * rng.choice([-1, 1], n)
    return np.where(rng.random(n) < 1 / 128, far, rng.normal(size=n))


TOKENS = np.random.default_rng(0).permutation(8000)
CHANCES = np.arange(1, 8001) ** -1.5 / np.sum(np.arange(1, 8001) ** -1.5)
VOCABULARY = dict(zip(TOKENS.tolist(), CHANCES.tolist(), strict=True))


def tokens(kept):
    chances = np.where(np.cumsum(CHANCES) <= kept, CHANCES, 0)
    return lambda n, rng: rng.choice(TOKENS, n, p=chances / chances.sum())


@pytest.mark.parametrize(
    ("marker", "broken", "correct", "headline"),
    [
        (
            {"dist": stats.uniform(), "effect": 0.01},
            four_workers,
            uniform,
            "seen 4 times",
        ),
        (
            {"cdf": lambda x: x, "effect": 0.01},
            four_workers,
            uniform,
            "seen 4 times",
        ),
        (
            {"dist": stats.norm(), "effect": 0.01},
            leaky_ziggurat,
            normal,
            "too heavy",
        ),
        (
            {"cdf": special.ndtr, "effect": 0.01},
            leaky_ziggurat,
            normal,
            "too heavy",
        ),
        (
            {"dist": VOCABULARY, "effect": 0.05},
            tokens(0.99),
            tokens(2),
            "least likely outcomes are never drawn",
        ),
    ],
)
def test_faults_that_a_cdf_gap_misses(marker, broken, correct, headline):
    simulation = Simulation(marker, **NIGHTLY)
    evidence = simulation.evidence(0, broken)
    assert evidence.pvalue < 1e-6 and headline in evidence.finding["headline"]
    assert not simulation.rejects({0: correct})


@pytest.mark.parametrize(
    ("dist", "sampler"),
    [
        (stats.norm(), lambda n, rng: np.sort(rng.normal(size=n))),
        (stats.norm(), lambda n, rng: rng.normal(size=n).astype("e")),
        (stats.norm(), lambda n, rng: stats.norm.ppf((rng.integers(2**24, size=n) + 0.5) / 2**24)),
        (stats.uniform(), lambda n, rng: rng.integers(2**24, size=n) / 2**24),
        (stats.expon(), lambda n, rng: rng.exponential(size=n).round(3)),
        (stats.uniform(), lambda n, rng: rng.integers(1024, size=n) / 1024),
    ],
)
def test_the_guards_leave_sorted_and_rounded_samples_alone(dist, sampler):
    assert Simulation({"dist": dist, "effect": 0.01}, **NIGHTLY).rejections(sampler, 5) == 0


@pytest.mark.parametrize("test", ["ks", "chisquare"])
def test_a_pooled_outcome_cannot_run_wild(test):
    dist = {0: 0.5, 1: 0.49} | dict.fromkeys(range(2, 102), 1e-4)
    evidence = judge([0] * 1000 + [1] * 980 + [7] * 20, dist=dist, test=test)
    assert evidence.pvalue < 1e-12
    assert "outcome 7 is too common: 20 observed, 0.2 expected" in evidence.finding["headline"]


@pytest.mark.parametrize(
    ("dist", "sampler"),
    [
        (stats.randint(0, 100_000), lambda n, rng: rng.integers(100_000, size=n)),
        (stats.poisson(1e6), lambda n, rng: rng.poisson(1e6, n)),
    ],
)
def test_a_fault_that_is_spread_among_pooled_outcomes_is_caught(dist, sampler):
    simulation = Simulation({"dist": dist, "test": "chisquare"}, **NIGHTLY)
    assert simulation.rejects({0: lambda n, rng: sampler(n, rng) // 2 * 2})
    assert not simulation.rejects({0: sampler})


def test_outcomes_that_come_unevenly_are_shown():
    evens = 2 * np.random.default_rng(0).integers(2000, size=20_000)
    finding = judge(evens, dist=stats.randint(0, 4000)).finding
    # Half of the counts are 0 and half are about 10, where all should be about 5.
    scatter = np.mean((np.bincount(evens, minlength=4000) - 5) ** 2) / 5
    assert f"come unevenly: their counts scatter {scatter:.3g} times" in finding["headline"]
    assert [int(row[0]) % 2 for row in finding["series"]] == [1, 1, 1, 0, 0, 0]


def stratified(n, rng):
    return (np.arange(n) + rng.random(n)) / n


WEIGHTS = np.random.default_rng(0).dirichlet([9] * 500)
EVEN = {
    "a Latin hypercube": (stats.randint(0, 256), lambda u: np.floor(256 * u)),
    "few of each": (stats.randint(0, 30_000), lambda u: np.floor(30_000 * u)),
    "resampling": (dict(enumerate(WEIGHTS)), lambda u: np.searchsorted(WEIGHTS.cumsum(), u)),
    "float16": (stats.uniform(), lambda u: u.astype("e")),
    "rounded": (stats.norm(), lambda u: stats.norm.ppf(u).round(3)),
}


@pytest.mark.parametrize("name", EVEN)
def test_stratified_samples_are_not_copies(name):
    (dist, transform), rng = EVEN[name], np.random.default_rng(1)
    assert judge(transform(stratified(80_000, rng)), dist=dist).pvalue > 0.5
    samples = rng.permutation(np.repeat(transform(rng.random(40_000)), 2))
    assert judge(samples, dist=dist).pvalue < 1e-9


@pytest.mark.parametrize("scale", [1, 2, 100])
@pytest.mark.parametrize("law", [stats.gamma, stats.dgamma])
@pytest.mark.parametrize("test", ["ks", "chisquare"])
def test_underflow_to_the_smallest_normal_float_is_allowed_for(test, law, scale):
    """PyTorch's Gamma does this, and then divides by its rate."""
    draws = law(0.01).rvs(5000, random_state=0)

    def pvalue(floor):
        samples = np.copysign(np.maximum(abs(draws), floor), draws).astype("f") * scale
        return judge(samples, dist=law(0.01, scale=scale), test=test).pvalue

    assert pvalue(np.finfo("f").tiny) > 0.01
    assert pvalue(1e-25) < 1e-9


@pytest.mark.parametrize("test", ["ks", "chisquare"])
@pytest.mark.parametrize("floor", [1e-35, 1e-33])
@pytest.mark.parametrize("law", [stats.norm, stats.cauchy])
def test_a_pile_is_no_underflow_where_the_whole_law_is_tiny(law, floor, test):
    draws = law(scale=1e-35).rvs(5000, random_state=0)
    samples = np.copysign(np.maximum(abs(draws), floor), draws).astype("f")
    assert judge(samples, dist=law(scale=1e-35), test=test).pvalue < 1e-9


@pytest.mark.parametrize(
    ("dist", "sampler", "words"),
    [
        (stats.norm(), lambda n, rng: 0.98 * rng.normal(size=n), "spread too narrowly"),
        (stats.t(5), lambda n, rng: rng.standard_t(6, n), "spread too narrowly"),
        (stats.poisson(100), lambda n, rng: np.rint(rng.normal(100, 10, n)), "lean too far"),
    ],
)
def test_a_fault_of_width_or_shape_is_caught_in_three_runs_of_four(dist, sampler, words):
    simulation = Simulation({"dist": dist, "effect": 0.01}, **NIGHTLY)
    runs = [simulation.evidence(0, sampler) for _ in range(20)]
    caught = [run for run in runs if run.pvalue <= 1e-6]
    assert len(caught) >= 15
    assert all(words in str(run.finding) for run in caught)


def test_a_failure_uses_the_names_of_a_frames_columns():
    samples = np.random.default_rng(0).random((500, 2)) ** [1, 2]
    frame = pd.DataFrame(samples, columns=["age", "income"])
    assert judge(frame, dist=stats.uniform()).finding["part"] == "column 'income'"
    with pytest.raises(Problem, match=r"^in column 'age', .* outside the support"):
        judge(frame.assign(age=frame.age + 0.5), dist=stats.uniform())


def test_data_too_few_to_give_each_outcome_a_cell_cannot_promise_an_effect():
    dist, rng = dict.fromkeys(range(400), 1 / 400), np.random.default_rng(0)
    with pytest.raises(ValueError, match=r"has 1,200 samples, .* needs at least 2,000"):
        check(rng.integers(400, size=1200), dist=dist, effect=0.9)
    assert check(2 * rng.integers(200, size=2000), dist=dist, effect=0.9).pvalue < 1e-9


def test_more_than_n_samples_all_count():
    samples = np.random.default_rng(0).normal(0.1, size=900)
    assert judge(samples, 500, dist=stats.norm()).pvalue == judge(samples, dist=stats.norm()).pvalue


@pytest.mark.parametrize(
    ("marker", "effect"),
    [
        ({"dist": stats.norm()}, 0.01),
        ({"cdf": special.ndtr}, 0.01),
        ({"dist": {0: 0.5, 1: 0.5}}, 0.05),
        ({"dist": {0: 0.5, 1: 0.5}, "test": "ks"}, 0.01),
        ({"dist": stats.poisson(3), "test": "chi2"}, 0.05),
    ],
)
def test_the_default_effect_follows_the_test(marker, effect):
    assert Simulation(marker).plans[0].effect == effect


def euler(steps):
    """An Euler scheme for dx = -x dt + dW, from 0 until time 1."""

    def sampler(n, rng):
        x = np.zeros(n)
        for _ in range(steps):
            x += rng.normal(-x / steps, steps**-0.5)
        return x

    return sampler


def test_an_euler_scheme_passes_within_its_tolerance():
    """Its true CDF gaps are 0.008 for 10 steps, and 0.044 for 2."""
    marker = {"dist": stats.norm(0, np.sqrt(-np.expm1(-2) / 2)), "effect": 0.02}
    assert not passes(euler(10), **marker, power=0.99)
    assert passes(euler(10), **marker, tolerance=0.009)
    simulation = Simulation({**marker, "tolerance": 0.009}, **NIGHTLY)
    assert simulation.rejects({0: euler(2)})
    assert simulation.plans[0].subject.endswith("with a tolerance of 0.009")


def replaced(sampler, value):
    return lambda n, rng: np.where(rng.random(n) < 0.02, value, sampler(n, rng))


@pytest.mark.parametrize(
    ("marker", "sampler"),
    [
        ({"dist": stats.norm()}, replaced(normal, 50)),
        ({"dist": stats.norm()}, lambda n, rng: np.clip(normal(n, rng), -2.054, 2.054)),
        ({"cdf": special.ndtr}, lambda n, rng: rng.normal(0, 1.086, n)),
        ({"dist": stats.uniform()}, lambda n, rng: rng.random(n) - 0.02),
        ({"dist": stats.poisson(3)}, replaced(lambda n, rng: rng.poisson(3, n), 14)),
        ({"dist": stats.poisson(1e4)}, lambda n, rng: rng.normal(1e4, 100, n)),
        ({"dist": {0: 0.5, 1: 0.5}, "test": "ks"}, replaced(lambda n, rng: rng.random(n) < 0.5, 7)),
        (
            {"dist": {0: 0.5, 1: 0.4999} | dict.fromkeys(range(2, 12), 1e-5)},
            lambda n, rng: rng.choice(3, n, p=[0.5, 0.4997, 0.0003]),
        ),
    ],
)
def test_every_guard_respects_the_tolerance(marker, sampler):
    samples = sampler(200_000, np.random.default_rng(0))
    assert judge(samples, **marker, tolerance=0.021).pvalue > 0.05
    assert Simulation({**marker, "n": samples.size}, alpha=1e-9).rejects(
        {0: lambda n, rng: samples}
    )


def test_a_named_bug_within_the_tolerance_is_refused():
    with pytest.raises(Problem, match=r"a CDF gap of 0\.004.*, which tolerance=0\.01 lets pass"):
        Simulation({"dist": stats.norm(), "detect": stats.norm(0.0101), "tolerance": 0.01})


@pytest.mark.parametrize("test", ["ks", "chisquare"])
def test_a_named_bug_beyond_the_tolerance_is_caught(test):
    marker = {"dist": stats.norm(), "detect": stats.norm(0.2), "tolerance": 0.04, "test": test}
    simulation = Simulation(marker, sizing="bonferroni", alpha=1e-4)
    assert simulation.rejections(lambda n, rng: rng.normal(0.2, size=n), 40) >= 32
    assert simulation.rejections(lambda n, rng: rng.normal(0.039, size=n), 10) == 0


@pytest.mark.parametrize("n", [100, 20_000])
@pytest.mark.parametrize("test", ["ks", "chisquare"])
def test_our_pvalue_falls_as_the_fault_grows(test, n):
    x = special.ndtri(np.arange(0.5, n) / n)
    pvalues = [
        judge(x + shift, dist=stats.norm(), test=test).pvalue for shift in (0.03, 0.4, 2, 40)
    ]
    assert (np.diff(pvalues) <= 0).all() and pvalues[-1] < 1e-25


@pytest.mark.filterwarnings("ignore:overflow", "ignore:divide")
@pytest.mark.parametrize("test", ["ks", "chisquare"])
def test_overflow_passes_at_the_laws_own_rate_and_no_other(test):
    for dist in stats.genextreme(1000), stats.lomax(0.001):
        samples = dist.rvs(5000, random_state=0)
        assert np.isinf(samples).mean() > 0.1
        assert check(samples, dist=dist, test=test).pvalue > 0.01
        samples[:1000] = samples[np.isinf(samples)][0]
        with pytest.raises(ValueError, match="inf, where overflow explains"):
            check(samples, dist=dist, test=test)
    with pytest.raises(ValueError, match=r"outside the support of t.*inf"):
        check(stats.t.rvs(0.01, size=5000, random_state=0), dist=stats.t(0.01), test=test)


@pytest.mark.parametrize("short", [Bfloat16, lambda x: Bfloat16(x).values, np.float16])
def test_short_floats_excuse_no_outliers(short):
    samples = np.random.default_rng(0).normal(0, 0.02, 30_000)
    samples[::500] = -2
    assert check(short(samples), dist=stats.norm(0, 0.02)).pvalue < 1e-50


@pytest.mark.parametrize("n", [30_000, 300_000])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_grid_of_few_uniforms_excuses_no_outliers(sign, n):
    uniforms = np.minimum(np.rint(256 * np.random.default_rng(0).random(n)), 255.5) / 256
    samples = sign * stats.norm.ppf(uniforms).clip(-100)
    assert check(samples, dist=stats.norm()).pvalue < 1e-50
    assert check(samples[:30_000].clip(-3, 3), dist=stats.norm()).pvalue > 1e-3


def test_a_pmf_that_underflows_in_the_bulk_of_its_law_rules_nothing_out():
    samples = 10**18 + np.random.default_rng(0).normal(0, 1e9, 2000).astype(int)
    assert check(samples, dist=stats.poisson(1e18)).pvalue > 0.01
    with pytest.raises(ValueError, match="such as 1000, where its pmf is 0"):
        check([3] * 99 + [1000], dist=stats.poisson(3))


def test_a_search_does_not_blame_the_sampler_where_scipys_formulas_raise(suite):
    result = suite.write("""
        @familywise(dist=lambda k: stats.randint(0, k), over={"k": [2**b for b in range(53, 65)]},
                    effect=0.1)
        def test_integers(k, n, rng):
            return rng.integers(k, size=n, dtype="u8")
    """).run()
    assert result.outcomes == ["passed"]
