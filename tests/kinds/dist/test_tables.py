"""A categorical law as `dist=`: a mapping, a list or an array of probabilities."""

import numpy as np
import pytest
from scipy import special, stats

from pytest_familywise import check
from pytest_familywise.errors import Problem
from tests.judging import Bfloat16, judge, passes

LOGITS = np.random.default_rng(0).permutation(-1.2 * np.log(np.arange(1, 3001)))
FORMS = [lambda p: dict(enumerate(p)), np.asarray, np.float32, list]


def top(k):
    return special.softmax(np.where(np.sort(LOGITS)[-k] <= LOGITS, LOGITS, -np.inf))


def sampler(law):
    return lambda n, rng: rng.choice(law.size, n, p=law / law.sum())


@pytest.mark.parametrize("form", FORMS)
def test_every_form_catches_the_same_faults(form):
    dist = form(top(50))
    assert passes(sampler(top(50)), dist=dist)
    assert not passes(sampler(top(49)), dist=dist)
    with pytest.raises(ValueError, match=r"1 of 100 samples .*, which has probability 0"):
        check([LOGITS.argmax()] * 99 + [LOGITS.argmin()], dist=dist)


@pytest.mark.parametrize("form", FORMS[:2])
def test_an_index_that_stops_short_is_caught(form):
    draws = sampler(top(3000)[:2950])(20_000, np.random.default_rng(0))
    found = judge(draws, dist=form(top(3000)))
    assert found.pvalue < 1e-9 and "last outcomes are too rare" in found.finding["headline"]
    assert found.finding["series"][1][0] == f"rank 1: {LOGITS.argmax()}"
    assert len(found.finding["series"]) <= 11


def test_a_law_in_bfloat16_allows_for_its_rounding():
    law = special.softmax(np.random.default_rng(0).normal(size=50))
    counts = dict(enumerate(np.random.default_rng(0).multinomial(10**9, law)))
    assert check(counts, dist=Bfloat16(law)).pvalue > 0.05
    assert check(counts, dist=Bfloat16(law).values).pvalue < 1e-9


@pytest.mark.parametrize("form", FORMS[:2])
@pytest.mark.parametrize("length", [0, 3000])
def test_a_vector_of_counts_gets_a_hint(form, length):
    def counts(n, rng):
        return np.bincount(sampler(top(50))(n, rng), minlength=length)

    with pytest.raises(Problem, match=r"as from bincount, return dict\(enumerate\(counts\)\)"):
        passes(counts, dist=form(top(50)))


def test_as_many_samples_as_outcomes_are_not_taken_for_counts():
    draws = sampler(top(5))(3000, np.random.default_rng(0))
    assert check(draws, dist=top(50)).pvalue < 1e-9
    with pytest.raises(ValueError, match="as from bincount"):
        check(np.bincount(draws, minlength=3000), dist=top(5))


@pytest.mark.parametrize("form", FORMS[:2])
def test_a_tolerance_allows_a_boundary_token_and_no_more(form):
    marker = {"dist": form(top(50)), "test": "ks", "tolerance": 0.003, "effect": 0.01}
    assert 0.002 < np.sort(top(51))[-51] < 0.003
    assert passes(sampler(top(51)), **marker) and passes(sampler(top(49)), **marker)
    assert not passes(sampler(top(70)), **marker)


def test_a_tolerance_allows_a_coin_with_256_steps():
    rng, marker = np.random.default_rng(0), {"test": "ks", "tolerance": 1 / 256}

    def pvalue(steps):
        flips = np.where(rng.integers(256, size=10**6) < steps, "on", "off")
        return check(flips, dist={"on": 0.00004, "off": 0.99996}, **marker).pvalue

    assert pvalue(1) > 0.05 and pvalue(2) < 1e-9


@pytest.mark.parametrize("form", FORMS[:2])
def test_a_tolerance_bounds_all_the_mass_that_moves_though_the_cdf_hardly_does(form):
    evens = 2 * np.random.default_rng(0).integers(50, size=5000)
    found = judge(evens, dist=form([0.01] * 100), test="ks", tolerance=0.02)
    assert found.pvalue < 1e-9 and "lack 50.0% of the samples" in found.finding["headline"]
    impossible = judge(evens, dist=form([0, 0.02] * 50), test="ks", tolerance=0.03)
    assert impossible.pvalue < 1e-9


@pytest.mark.parametrize(
    ("dist", "message"),
    [
        ([0.5, 0.6], "sum to 1.1"),
        ([1.5, -0.5], "include -0.5"),
        (np.full((2, 2), 0.5), 'test="conditional"'),
    ],
)
def test_a_list_that_is_no_law_is_refused(dist, message):
    with pytest.raises(ValueError, match=message):
        check([0, 1], dist=dist)


@pytest.mark.parametrize(
    ("dist", "headline"),
    [
        ({True: 0.5, False: 0.5}, "Samples of True are never drawn"),
        (stats.bernoulli(0.05), "The outcome 1 is never drawn"),
    ],
)
def test_a_coin_that_never_lands_heads_is_named_as_it_was_written(dist, headline):
    assert judge(np.zeros(1000, bool), dist=dist).finding["headline"].startswith(headline)
