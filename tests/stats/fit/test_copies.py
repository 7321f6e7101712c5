"""The guard on repeated streams."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest
from scipy import special

from pytest_familywise.stats.fit.copies import repeated_streams, tally_counts, tally_samples


def copies_in(samples):
    return repeated_streams(tally_samples(np.sort(samples)))


@pytest.mark.parametrize("values", [1, 3, 1000, 200_000, 2**62])
def test_the_tally_is_right_across_blocks(values):
    samples = np.sort(np.random.default_rng(0).integers(values, size=200_001))
    expected = Counter(Counter(samples.tolist()).values())
    assert dict(tally_samples(samples)) == dict(expected)
    assert tally_counts(np.append(np.unique(samples, return_counts=True)[1], 0)) == expected


def test_the_tally_needs_little_memory():
    samples = np.sort(np.random.default_rng(0).integers(10**6, size=4 * 10**6))
    tracemalloc.start()
    tally_samples(samples)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2e6


@pytest.mark.parametrize("k", [2, 3, 4, 9])
@pytest.mark.parametrize("mix", [(2, 6, 1), (4, 5, 0), (0, 1, 0), (0, 5, 2)])
def test_every_bet_is_at_best_fair_for_a_poisson_count(k, mix):
    """This is the step that the p-value rests on, so the bets are read back from p-values."""
    base = Counter(
        {times: 100 * share for times, share in zip((k - 1, k, k + 1), mix, strict=True)}
    )

    def evidence(tally):
        n = sum(times * values for times, values in tally.items())
        found = repeated_streams(+tally)
        assert found.copies == k and 0 < found.pvalue < 1
        return np.log(np.sqrt(n) / found.pvalue)

    times = np.arange(1, 61)
    gains = [evidence(base + Counter({int(t): 1})) - evidence(base) for t in times]
    means = np.geomspace(1e-4, 25, 400)[:, np.newaxis]
    chances = np.exp(times * np.log(means) - means - special.gammaln(times + 1))
    assert max(gains) > 0.1 and (chances @ np.expm1(gains)).max() <= 1e-12


def partitions(n, largest):
    if n == 0:
        yield {}
    elif largest:
        for values in range(n // largest + 1):
            for rest in partitions(n - values * largest, largest - 1):
                yield {largest: values, **rest} if values else rest


@pytest.mark.parametrize("faces", [40, 60, 200])
def test_exact_size_on_a_fair_die(faces):
    """Every tally of 80 rolls with no face above 4 times; the others hardly ever reject."""
    n, pvalues, chances = 80, [], []
    for tally in partitions(n, 4):
        if (unseen := faces - sum(tally.values())) >= 0 and tally.get(1, 0) < 12:
            ways = special.gammaln([faces + 1, n + 1]).sum() - special.gammaln(unseen + 1)
            ways -= sum(
                special.gammaln(v + 1) + v * special.gammaln(t + 1) for t, v in tally.items()
            )
            pvalues.append(repeated_streams(tally).pvalue)
            chances.append(np.exp(ways - n * np.log(faces)))
    order = np.argsort(pvalues)
    assert min(pvalues) < 1e-5
    assert (np.cumsum(np.array(chances)[order]) <= np.array(pvalues)[order]).all()


@pytest.mark.parametrize(
    "sampler",
    [
        lambda n, r: r.random(n),
        lambda n, r: r.random(n, dtype="f"),
        lambda n, r: r.normal(size=n).astype("e"),
        lambda n, r: r.exponential(size=n).round(2),
        lambda n, r: r.zipf(1.2, n),
        lambda n, r: r.random(n) < 0.5,
        *(lambda n, r, k=k: r.integers(1 + n // k, size=n) for k in (1, 2, 3, 5, 40)),
    ],
)
@pytest.mark.parametrize("n", [1, 300, 70_000])
def test_independent_draws_pass(sampler, n):
    assert copies_in(sampler(n, np.random.default_rng(n))).pvalue > 0.05


def workers(seeds, draw, n):
    return np.concatenate([draw(np.random.default_rng(seed), n // len(seeds)) for seed in seeds])


@pytest.mark.parametrize("n", [290, 1100, 26_700])
def test_four_workers_on_one_stream_are_never_cleared_early(n):
    stream = np.random.default_rng(0).random((n // 40 + 1, 10))
    found = copies_in(np.repeat(stream, 4, axis=0).ravel()[:n])
    assert found.pvalue < 1e-9 and found.copies == 4
    assert found.distinct - 10 <= found.repeated <= found.distinct


@pytest.mark.parametrize(
    ("seeds", "draw"),
    [
        ([0, 0], lambda r, n: r.normal(size=n).astype("e")),
        ([0, 0, 0], lambda r, n: r.integers(100, size=n)),
        ([0] * 4, lambda r, n: r.zipf(1.5, n)),
        ([0] * 100, lambda r, n: r.random(n)),
        ([0, *range(11)], lambda r, n: r.random(n, dtype="f")),
        ([0], lambda r, n: np.resize(r.random(1000), n)),
    ],
)
def test_other_repeated_streams_are_caught(seeds, draw):
    assert copies_in(workers(seeds, draw, 26_700)).pvalue < 1e-9
