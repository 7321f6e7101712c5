import numpy as np
import pytest
from scipy import special, stats

from pytest_familywise.errors import Problem
from tests.kinds.univariate.judging import judge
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
    @both
    @familywise(test="mean", mean=0.5, bounds=(0, 1), effect=0.01, variance=1 / 12, **sure)
    def test_mean(bug, n, rng):
        return rng.random(n) ** (1.05 if bug else 1)
"""


@pytest.mark.parametrize(
    ("sizing", "flags"), [("holm", []), ("bonferroni", []), ("sequential", ["-n2"])]
)
def test_broken_samplers_are_caught_and_explained(suite, sizing, flags):
    flags = [*flags, f"--familywise-sizing={sizing}", "--holm-alpha=1e-6", "-Werror"]
    result = suite.write(SAMPLERS).run(*flags, "--familywise-plots=plots")
    assert result.outcomes == ["passed", "failed"] * 4
    for line in (
        "Cells furthest from their expected counts:",
        "Largest CDF gap 0.03* at x=*",
        "The sample mean is 0.48*, expected 0.5; its interval*",
        "  0  *#|",
    ):
        result.stdout.fnmatch_lines([line])
    pictures = [path.read_bytes()[:4] for path in (suite.path / "plots").iterdir()]
    assert pictures == [b"\x89PNG"] * 4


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
    result.stdout.fnmatch_lines(["  '1': * observed, * expected"])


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
        ({"dist": stats.norm(), "dim": 0}, "dim=0 must be a whole number"),
    ],
)
def test_a_marker_that_makes_no_sense_is_refused(marker, message):
    with pytest.raises(Problem, match=message):
        Simulation({**marker, "effect": 0.1})


def test_columns_share_the_level_and_a_failure_names_the_worst():
    samples = np.random.default_rng(0).normal([0, 0, 0.2, 0], size=(2000, 4))
    evidence = judge(samples, dist=stats.norm())
    assert evidence.pvalue == pytest.approx(
        4 * stats.kstest(samples[:, 2], "norm").pvalue / 0.98, abs=0, rel=1e-6
    )
    assert evidence.finding["headline"].startswith("In column 2: largest CDF gap")


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist])
def test_columns_of_labels_are_judged_one_by_one(form):
    samples = np.array([["a", "a"], ["b", "a"]] * 50)
    finding = judge(form(samples), dist={"a": 0.5, "b": 0.5}).finding
    assert finding["headline"].startswith("In column 1: ")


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
    assert "dim=20 saves that call" in Simulation(marker).evidence(0, sampler).notes[0]
    assert Simulation({**marker, "dim": 20}).evidence(0, sampler).notes == ()
    assert calls[0] < calls[1] == calls[2] and len(calls) == 3


def test_the_hardest_fault_in_one_of_many_columns_is_caught_with_the_stated_power():
    def sampler(n, rng):
        return rng.random((n, 4)) < [0.5, 0.5, 0.6, 0.5]

    marker = {"dist": {False: 0.5, True: 0.5}, "test": "ks", "effect": 0.1, "dim": 4}
    caught = Simulation(marker, sizing="bonferroni").rejections(sampler, 400)
    assert stats.binom.ppf(0.02, 400, 0.8) <= caught < 0.9 * 400
