"""`chains=`, through the real loop. tests/benchmark/chains.py has the long simulations."""

import re

import numpy as np
import pytest
from scipy import stats

from pytest_familywise import check
from pytest_familywise.errors import Problem
from tests.markov_chains import ar1, normal_walk
from tests.simulation import Simulation

NORMAL = {"dist": stats.norm(), "effect": 0.1, "chains": 4}
CHOLESKY = np.linalg.cholesky([[1, 0.6], [0.6, 1]])


def simulation(marker=NORMAL, **settings):
    return Simulation(marker, **{"alpha": 1e-6, "sizing": "sequential", **settings})


def counting(test, sizes):
    def counted(n, rng):
        sizes.append(n)
        return test(n, rng)

    return counted


def then(test, change):
    return lambda n, rng: change(test(n, rng))


@pytest.mark.parametrize("test", [ar1(0.6), ar1(-0.6)])
def test_the_pvalues_of_correct_chains_are_those_of_independent_draws(test):
    """With no thinning, or too little, small p-values are too common."""
    run = simulation({"dist": stats.norm(), "n": 1000, "chains": 4})
    pvalues = np.array([run.evidence(0, test).looks[0][1] for _ in range(150)])
    assert stats.kstest(pvalues, "uniform", alternative="greater").pvalue > 0.05
    # The guards' share of the level makes each p-value a little larger.
    assert stats.kstest(pvalues, "uniform", alternative="less").statistic < 0.25


def test_a_pvalue_that_rests_on_an_estimate_must_repeat_where_an_exact_one_need_not():
    marker = {"test": "mean", "mean": 0, "variance": 1, "n": 3000}

    def standing(marker, shift):
        found = Simulation(marker).evidence(0, lambda n, rng: shift + rng.normal(size=n))
        assert 1e-12 < found.pvalue < 1e-7
        return found.standing.value

    assert standing(marker, 0.12) == "overwhelming"
    assert standing(marker | {"chains": 1}, 0.21) == "repeated"


def test_the_power_holds():
    shifted = then(ar1(0.9), lambda x: x + 2 * stats.norm.ppf(0.55))
    assert Simulation(NORMAL).rejections(shifted, 20) >= 16


@pytest.mark.parametrize(
    ("marker", "correct", "broken"),
    [
        ({"dist": stats.norm()}, lambda x: x[..., 0], lambda x: 0.5 * x[..., 0]),
        (
            {"dist": stats.norm(), "test": "chisquare"},
            lambda x: x[..., 0],
            lambda x: x[..., 0] + 0.3,
        ),
        ({"dist": stats.norm()}, lambda x: x, lambda x: x + np.array([0, 0.4])),
        (
            {"dist": stats.norm([0, 5])},
            lambda x: x + np.array([0, 5]),
            lambda x: x + np.array([0, 5.4]),
        ),
        (
            {"cdf": lambda x: x},
            lambda x: stats.norm.cdf(x[..., 0]),
            lambda x: stats.norm.cdf(x[..., 0]) ** 2,
        ),
        (
            {"dist": stats.multivariate_normal(cov=CHOLESKY @ CHOLESKY.T)},
            lambda x: x @ CHOLESKY.T,
            lambda x: x,
        ),
        (
            {"dist": {"up": 0.5, "down": 0.5}},
            lambda x: np.where(x[..., 0] > 0, "up", "down").tolist(),
            lambda x: np.where(x[..., 0] > 0.3, "up", "down").tolist(),
        ),
        (
            {"test": "mean", "mean": [0, 0], "variance": 1},
            lambda x: x,
            lambda x: x - np.array([0, 0.2]),
        ),
        (
            {"test": "mean", "at_least": 0.5, "bounds": (0, 1)},
            lambda x: x[..., 0] > -1,
            lambda x: x[..., 0] > 0.5,
        ),
    ],
    ids=["ks", "chisquare", "columns", "parameters", "cdf", "rows", "labels", "means", "bounded"],
)
def test_every_claim_that_it_wraps(marker, correct, broken):
    run, draw = simulation({**marker, "effect": 0.1, "chains": 4}), ar1(0.9, width=(2,))
    assert [run.rejects({0: then(draw, change)}) for change in (correct, broken)] == [False, True]


@pytest.mark.parametrize("chains", [1, 200])
@pytest.mark.parametrize("coefficient", [0, 0.95])
def test_it_draws_what_the_plan_needs_and_reports_the_effective_size(chains, coefficient):
    marker, sizes = {"dist": stats.norm(), "effect": 0.05}, []
    (needed,) = simulation(marker, sizing="bonferroni").plans[0].sizes
    run = simulation({**marker, "chains": chains}, sizing="bonferroni")
    evidence = run.evidence(0, counting(ar1(coefficient, chains), sizes))
    effective, judged = map(int, re.findall(r"\d+", evidence.remark.replace(",", "")))
    time = (1 + coefficient) / (1 - coefficient)
    assert effective == pytest.approx(chains * sizes[-1] / time, rel=0.15)
    assert needed <= judged < 3 * needed
    assert len(sizes) <= (4 if coefficient else 1)


def test_repeated_metropolis_draws_are_not_taken_for_copied_streams():
    assert simulation().rejections(normal_walk(30.0), 1) == 0


def test_one_chain_may_be_flat_and_numbers_may_be_objects():
    test = then(ar1(0.5, 1), lambda x: x[0].astype(object))
    assert not simulation({**NORMAL, "chains": 1}).rejects({0: test})


def test_a_mapping_of_one_variable_stands_for_its_draws():
    assert not simulation().rejects({0: then(ar1(0.5), lambda x: {"mu": x})})


def test_a_rare_state_is_not_a_stuck_chain():
    run = simulation({**NORMAL, "dist": stats.bernoulli(1e-4)})
    assert run.rejections(lambda n, rng: rng.random((4, n)) < 1e-4, 3) == 0


def but(where, value, test=None):
    def change(draws):
        draws[where] = value
        return draws

    return then(test or ar1(0.5), change)


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (but(..., 0), "the chains are stuck: none moved"),
        (but(..., [[1], [-1], [2], [-2]]), "the chains are stuck: none moved"),
        (but(2, 0), "1 of 4 chains are stuck: chain 2"),
        (but(np.s_[:, 100:], 0), "4 of 4 chains are stuck"),
        (
            then(ar1(0.5), lambda x: x + np.c_[[0, 0, 0.3, -0.3]]),
            "disagree.*chain [23].*chain [23]",
        ),
        (then(ar1(0.5), lambda x: x * np.c_[[1, 0.5, 1, 1]]), "disagree.*chain 1"),
        (then(ar1(0.5), lambda x: np.abs(x) * np.c_[[1, -1, 1, -1]]), "the chains disagree"),
        (normal_walk(1e-3), "the chains (disagree|are stuck)"),
        (then(ar1(0), lambda x: x.cumsum(axis=1)), "the chains (disagree|are stuck)"),
        (then(ar1(0.5), lambda x: x[[0, 1, 2, 1]]), "chains 1 and 3 make the very same draws"),
        (lambda n, rng: np.tile(ar1(0.5)(n // 2 + 1, rng), 2), "chain 0 repeats its own draws"),
    ],
)
def test_chains_that_do_not_mix_fail_soon(test, message):
    sizes = []
    with pytest.raises(Problem, match=message):
        simulation().evidence(0, counting(test, sizes))
    assert sum(sizes) < 100_000


def test_a_stuck_coordinate_is_named():
    with pytest.raises(Problem, match="none moved in coordinate 1"):
        simulation().evidence(0, but(np.s_[..., 1], 0, ar1(0.5, width=(3,))))


def test_a_slight_drift_does_not_grow_for_ever():
    sizes, test = [], then(ar1(0.5, 1), lambda x: x + np.linspace(-0.4, 0.4, x.size))
    with pytest.raises(Problem, match=r"the chains (disagree|are stuck)"):
        simulation({**NORMAL, "chains": 1}).evidence(0, counting(test, sizes))
    assert max(sizes) <= 400_000


def test_the_limit_on_n_counts_every_number():
    with pytest.raises(Problem, match=r"above familywise_max_n.*independent only"):
        simulation(max_n=200_000).evidence(0, ar1(0.95, width=(5,)))


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (then(ar1(0.5), np.ravel), "group_by_chain=True"),
        (then(ar1(0.5), np.transpose), "swap the first two axes"),
        (ar1(0.5, 3), r"chains=4 needs shape \(4, \d+\) or \(4, \d+, d\)"),
        (
            then(ar1(0.5), lambda x: {"mu": x, "tau": x}),
            r"'tau'\]; return the draws of one variable",
        ),
        (lambda n, rng: None, r"return its draws, with shape \(4, \d+\)"),
        (then(ar1(0.5), lambda x: np.ma.masked_less(x, -3)), "masked"),
        # Thinning would skip the first draw.
        (but((0, 0), np.nan), "NaN"),
        (but((0, 0), np.inf), "outside the support"),
    ],
)
def test_unusable_draws(test, message):
    with pytest.raises(Problem, match=message):
        simulation().evidence(0, test)


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ({**NORMAL, "chains": 0}, "a whole number"),
        ({**NORMAL, "chains": 10**9}, "use fewer chains"),
        ({**NORMAL, "chains": True}, "a whole number"),
        ({"test": "z", "effect": 0.1, "chains": 4}, 'chains= needs .*dist=.*test="mean"'),
        ({"dist": stats.norm(), "n": 20, "chains": 4}, "too small"),
    ],
)
def test_bad_markers(marker, message):
    with pytest.raises(Problem, match=message):
        simulation(marker).evidence(0, ar1(0))


@pytest.mark.parametrize(
    ("dist", "draw", "impossible"),
    [
        ({0: 0.5, 2: 0.5}, lambda n, rng: rng.choice([0, 2], (4, n)), 1),
        ({"a": 0.5, "c": 0.5}, lambda n, rng: rng.choice(["a", "c"], (4, n)), "b"),
        (stats.dirichlet([1, 1, 1]), lambda n, rng: rng.dirichlet([1, 1, 1], (4, n)), 0.3),
    ],
)
def test_thinning_hides_no_impossible_draw(dist, draw, impossible):
    with pytest.raises(Problem, match="outside the support"):
        simulation({**NORMAL, "dist": dist}).evidence(0, but((0, 0), impossible, draw))


def test_a_fixed_n_says_what_it_can_catch_or_fails():
    run = simulation({"dist": stats.norm(), "n": 2000, "chains": 4})
    effect = run.evidence(0, ar1(0.8)).plan.effect
    assert effect / run.plans[0].effect == pytest.approx(3, rel=0.2)
    for test, message in [(ar1(0.97), "too short|too slowly"), (but(..., 0), "stuck")]:
        with pytest.raises(Problem, match=message):
            run.evidence(0, test)


@pytest.mark.parametrize(
    "marker",
    [
        {"dist": stats.norm()},
        {"dist": stats.multivariate_normal(np.zeros(2))},
        {"test": "mean", "mean": 0, "variance": 1},
    ],
)
def test_only_correlated_draws_are_pointed_to_chains(marker):
    run, width = simulation({**marker, "effect": 0.1}), (2,) * hasattr(marker.get("dist"), "cov")
    for coefficient in (0, 0.95, 0.999):
        test = then(ar1(coefficient, 1, width), lambda x: x[0] + 1)
        assert ("chains=" in str(run.evidence(0, test).finding["facts"])) == bool(coefficient)


SUITE = """
    from scipy import signal

    def sample(n, rng):
        noise = rng.normal(size=(4, n + 200)) * np.sqrt(1 - 0.9**2)
        return signal.lfilter([1], [1, -0.9], noise)[:, 200:]

    chains = familywise(dist=stats.norm(), effect=0.1, chains=4)
"""


@pytest.mark.parametrize("stream", ["rng", "OWN"])
def test_reports_and_replay(suite, stream):
    suite.write(f"""{SUITE}
    OWN = np.random.default_rng(0)

    @chains
    def test_correct(n, rng): return sample(n, rng)

    @chains
    def test_narrow(n{", rng" * (stream == "rng")}): return 0.6 * sample(n, {stream})
    """)
    result = suite.run()
    assert result.outcomes == ["passed", "failed"]
    result.stdout.fnmatch_lines(["*PASSED*effective sample size *test_correct"])
    assert "effective sample size" in result.tests["test_correct"]["notes"][0]
    replay = suite.run(*re.search(r"pytest (test_it.py::test_narrow .*)", result.text)[1].split())
    assert replay.tests["test_narrow"]["p"] == result.tests["test_narrow"]["p"]


def test_draws_that_cannot_be_made_again(suite):
    result = suite.write(f"""{SUITE}
    @pytest.fixture
    def draws(n, rng): return sample(n, rng)

    @chains
    def test_fixture(draws): return draws

    @chains
    def test_stuck_fixture(draws): return 0 * draws

    @familywise
    def test_recorded(rng):
        record(sample(5000, rng), dist=stats.norm(), chains=4, effect=0.05)

    @familywise
    def test_stuck_recorded():
        record(np.zeros((4, 5000)), test="mean", mean=0, variance=1, chains=4)
    """).run()
    assert result.outcomes == ["failed"] * 4
    result.stdout.fnmatch_lines_random(
        ["*a fixture keeps it from being called again*", "*has 5,000 samples, too few*"]
    )


def test_data_of_one_flat_chain_or_of_two_samples_may_be_checked():
    first, second = ar1(0.5, chains=8, width=(2,))(2000, np.random.default_rng(0)).reshape(
        2, 4, -1, 2
    )
    assert check(first[0], dist=stats.norm(), chains=1).pvalue > 0.001
    assert check((first, second), test="same", chains=4).pvalue > 0.001
    assert check((first, second + 1), test="same", chains=4).pvalue < 1e-9


def test_chains_may_be_longer_than_n():
    assert not simulation().rejects({0: lambda n, rng: ar1(0.5)(n + 37, rng)})
