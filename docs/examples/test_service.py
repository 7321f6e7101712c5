"""Checks of a model behind a slow HTTP API that answers some requests with 429."""

import time
from contextlib import closing
from http.client import HTTPConnection

import pytest
from capitals_service import CAPITALS, serving


class Busy(Exception):
    """The service gave no answer."""


SERVICE = {"cases": list(CAPITALS), "concurrency": 16, "retry_on": (Busy, ConnectionError)}


@pytest.fixture(scope="module")
def ask():
    """Replace this with a call to your model."""

    def ask(model, country, seed):
        with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request("GET", f"/?model={model}&country={country}&seed={seed}")
            response = connection.getresponse()
            answer = response.read().decode()
        if response.status == 429:
            raise Busy
        return answer

    with serving() as port:
        yield ask


BROKEN = pytest.mark.xfail(strict=True, raises=AssertionError, reason="it fails on Australia")


@pytest.mark.parametrize("model", ["old", pytest.param("small", marks=BROKEN)])
@pytest.mark.familywise(test="rate", rate=0.95, effect=0.1, power=0.999, **SERVICE)
def test_knows_capitals(model, case, ask, seed):
    assert CAPITALS[case] in ask(model, case, seed)


@pytest.mark.familywise(test="paired", effect=0.1, **SERVICE)
def test_new_model_is_no_worse(case, ask, seed):
    return CAPITALS[case] in ask("old", case, seed), CAPITALS[case] in ask("new", case, seed)


@pytest.mark.familywise(test="score", at_most=2, bounds=(0, 10), effect=1, **SERVICE)
def test_seconds_to_answer(case, ask, seed):
    start = time.perf_counter()
    ask("new", case, seed)
    return min(time.perf_counter() - start, 10)
