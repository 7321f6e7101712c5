"""Faults that are live in the pinned releases of JAX and PyTorch, found from a range alone."""

import pytest

from tests.benchmark.search import library_faults
from tests.searching import search

pytest.importorskip("jax")
pytest.importorskip("torch")
FAULTS = library_faults()


@pytest.mark.parametrize("name", FAULTS)
def test_a_search_finds_the_fault(name):
    test, marker = FAULTS[name]
    assert search(test, effect=0.02, **marker).pvalue <= 1e-6
