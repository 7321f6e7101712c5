import numpy as np
import pytest
from statsmodels.stats import multitest

from pytest_familywise.engine.holm import Holm

ALPHA = 0.05


@pytest.fixture(autouse=True)
def _no_collections(monkeypatch):
    # statsmodels collects garbage on every call, which would take minutes here.
    monkeypatch.setattr("gc.collect", lambda: 0)


def batch_holm(pvalues):
    return multitest.multipletests(pvalues, ALPHA, method="holm")[0].tolist() if pvalues else []


@pytest.mark.parametrize("seed", range(5))
def test_each_verdict_equals_batch_holm_and_comes_as_soon_as_it_is_certain(seed):
    rng = np.random.default_rng(seed)
    for _ in range(200):
        planned = int(rng.integers(1, 13))
        edges = ALPHA / np.arange(1, planned + 1)
        pool = [*edges, *np.nextafter(edges, 1), *rng.uniform(0, ALPHA, 4), 0, 0, 1, None, None]
        holm, given, early, left = Holm(planned, ALPHA), {}, {}, 0
        for key in range(rng.integers(planned + 1)):
            if (p := pool[rng.integers(len(pool))]) is None:
                fresh, left = holm.leave(key), left + 1
            else:
                fresh, given[key] = holm.add(key, p), p
            assert not fresh.keys() & early.keys()
            early |= {key: verdict.rejected for key, verdict in fresh.items()}
            to_come = planned - left - len(given)
            mildest, harshest = (batch_holm([*given.values(), *[p] * to_come]) for p in (1, 0))
            certain = zip(given, mildest, harshest, strict=False)
            assert early == {key: one for key, one, other in certain if one == other}
        final = batch_holm([*given.values(), *[1] * (planned - left - len(given))])
        closed = {key: verdict.rejected for key, verdict in holm.final().items()}
        assert closed == dict(zip(given, final, strict=False))
        assert early.items() <= closed.items()


def test_the_boundary_rejects():
    holm = Holm(11, ALPHA)
    assert holm.add("edge", ALPHA / 11)["edge"].rejected
    assert holm.final()["edge"].rejected


def rejected(holm):
    return {key for key, verdict in holm.final().items() if verdict.rejected}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("is_excused", "keys"), [(True, {"bug"}), (False, {"bug", "near miss"})])
def test_an_unrepeated_test_is_rejected_only_in_a_run_that_is_red_anyway(order, is_excused, keys):
    holm = Holm(3, ALPHA)
    steps = [
        lambda: holm.add("near miss", 0.04, can_fail_alone=False),
        lambda: holm.leave("skipped"),
        lambda: holm.add("bug", 0, is_excused=is_excused),
    ]
    for step in steps[::order]:
        step()
    assert rejected(holm) == keys
