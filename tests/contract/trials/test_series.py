from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pytest_familywise.contract.trials.outcomes import Passes
from pytest_familywise.contract.trials.series import Series, Service
from pytest_familywise.errors import Problem
from pytest_familywise.stats.streams import Streams
from tests.simulation import Simulation


def test_cases_are_drawn_evenly_and_independently():
    drawn = []
    marker = {"test": "rate", "rate": 0.5, "n": 4000, "cases": ("a", "b", "c")}
    Simulation(marker).evidence(0, lambda rng, case: drawn.append(case))
    pairs = Counter(zip(drawn[::2], drawn[1::2], strict=True))
    assert len(pairs) == 9 and stats.chisquare(list(pairs.values())).pvalue > 0.001


def test_cases_may_be_arrays_functions_or_depend_on_parameters(suite):
    suite.write("""
    RATE = {"test": "rate", "rate": 1, "n": 30}
    @familywise(**RATE, cases=np.eye(3))
    def test_rows(case): assert case.shape == (3,)
    @familywise(**RATE, cases=[len, abs])
    def test_functions(case): assert case in (len, abs)
    @pytest.mark.parametrize("language", ["en", "fr"])
    @familywise(**RATE, cases=lambda language: [language])
    def test_parameters(language, case): assert case == language
    """)
    suite.run().assert_outcomes(passed=4)


def test_a_fixture_cannot_follow_the_case(suite):
    suite.write("""
    @pytest.fixture
    def answer(case): return case
    @familywise(test="rate", rate=1, n=30, cases=[1, 2])
    def test_it(case, answer): pass
    """)
    assert "the fixture 'answer' takes 'case'" in suite.run().text


def test_cases_may_come_from_a_fixture(suite):
    suite.write("""
    @pytest.fixture(scope="module")
    def questions(): return np.arange(5, 8)
    @pytest.fixture
    def cases(): return ["a", "b"]
    @pytest.fixture
    def nothing(): return []
    RATE = {"test": "rate", "rate": 1, "n": 30}
    @familywise(**RATE, cases=lambda questions: questions)
    def test_one(case): assert 5 <= case < 8
    @familywise(**RATE, cases=lambda cases: cases, batch=7)
    def test_batch(cases): return [case in "ab" for case in cases]
    @familywise(**RATE, cases=lambda nothing: nothing)
    def test_empty(case): pass
    """)
    result = suite.run()
    assert result.outcomes == ["passed", "passed", "failed"]
    assert "with at least one case" in result.text


BATCHED = {
    "rate": ({"test": "rate", "rate": 0.9}, lambda rng, n, mean: rng.random(n) < mean),
    "score": ({"test": "score", "at_least": 0.9}, lambda rng, n, mean: rng.random(n) < mean),
    "paired": (
        {"test": "paired"},
        lambda rng, n, mean: np.column_stack([rng.random(n) < 0.9, rng.random(n) < mean]),
    ),
}


def in_order(draw, mean, direction):
    """A batch with its best outcomes first, or last."""

    def batch(rng, n):
        outcomes = draw(rng, n, mean).astype(int)
        gains = outcomes if outcomes.ndim == 1 else outcomes[:, 1] - outcomes[:, 0]
        return outcomes[np.argsort(gains)[::direction]]

    return batch


@pytest.mark.parametrize("kind", BATCHED)
@pytest.mark.parametrize(("mean", "fails"), [(0.95, False), (0.7, True)])
def test_the_order_within_a_batch_has_no_say(kind, mean, fails):
    marker, draw = BATCHED[kind]

    def evidence(direction):
        simulation = Simulation({**marker, "effect": 0.1, "batch": 128})
        runs = (simulation.evidence(0, in_order(draw, mean, direction)) for _ in range(10))
        return [(found.pvalue, found.trials["count"]) for found in runs]

    best_first = evidence(-1)
    assert best_first == evidence(1)
    assert all((pvalue <= 1e-6) == fails and count % 128 == 0 for pvalue, count in best_first)


def test_a_stopping_rule_sees_sorted_batches_as_independent_trials():
    rng, seen, batches = np.random.default_rng(0), [], 4000
    streams, service = Streams(0, ""), Service(batch=3)
    series = Series(streams, 0, 3 * batches, Passes(), lambda s: bool(seen.append(s)), service)
    while size := series.next_size():
        series.start(size)
        series.add(np.sort(rng.random(size) < 0.7))
    counts = Counter(map(tuple, np.reshape(seen, (batches, 3))))
    expected = [batches * 0.7 ** sum(row) * 0.3 ** (3 - sum(row)) for row in counts]
    assert stats.chisquare(list(counts.values()), expected).pvalue > 0.01


def test_the_last_batch_is_short():
    sizes = []

    def batch(rng, cases):
        sizes.append(len(cases))
        return [case == "good" for case in cases]

    marker = {"test": "rate", "rate": 0.99, "n": 70, "batch": 32, "cases": ["good", "bad"]}
    found = Simulation(marker).evidence(0, batch)
    assert sizes == [32, 32, 6]
    assert found.pvalue == pytest.approx(stats.binom.cdf(found.trials["passes"], 70, 0.99))
    assert found.finding["facts"][2].endswith("cases[1] = 'bad'")


@pytest.mark.parametrize(
    ("kind", "returned", "says"),
    [
        ("rate", None, "True or False for each of its 4 trials"),
        ("rate", True, "True or False for each of its 4 trials"),
        ("rate", [True] * 3, r"shape \(3,\)"),
        ("rate", [True] * 5, r"shape \(5,\)"),
        ("rate", [1, 0.5, 1, 1], "the outcome 0.5"),
        ("rate", ["yes"] * 4, "include 'yes'"),
        ("score", {1: 4}, "a score for each"),
        ("score", [1, np.nan, 1, 1], "1 of 4 outcomes of a batch are NaN"),
        ("score", [1, None, 1, 1], "missing"),
        ("score", [1, 1.01, 1, 1], "1.01, which is outside bounds"),
        ("score", [1, np.inf, 1, 1], "inf, which is outside bounds"),
        ("score", np.ones((4, 2)), r"shape \(4, 2\)"),
        ("paired", np.ones((2, 4)), "a pair of scores"),
        ("paired", ([1] * 4, [1] * 4), r"list\(zip"),
    ],
)
def test_an_unusable_batch_is_refused(kind, returned, says):
    simulation = Simulation({**BATCHED[kind][0], "effect": 0.3, "batch": 4})
    with pytest.raises(Problem, match=says):
        simulation.evidence(0, lambda rng, n: returned)


@pytest.mark.parametrize(
    "convert", [list, pd.Series, pd.DataFrame, lambda scores: np.array(scores, np.float32) + 1e-7]
)
def test_a_batch_may_come_in_any_form(convert):
    simulation = Simulation({"test": "score", "at_least": 0.9, "n": 200, "batch": 64})
    assert simulation.evidence(0, lambda rng, n: convert([1.0] * n)).trials["count"] == 200


@pytest.mark.parametrize("kind", BATCHED)
@pytest.mark.parametrize("returned", [np.ones(5), [True] * 5, pd.Series([1.0] * 5)])
def test_an_array_from_a_plain_trial_points_to_the_forms_that_take_one(kind, returned):
    simulation = Simulation({**BATCHED[kind][0], "effect": 0.3})
    with pytest.raises(Problem, match=r'give batch=.*test="benchmark"'):
        simulation.evidence(0, lambda rng: returned)


def test_a_batch_needs_its_parameter(suite):
    suite.write("""
    @familywise(test="rate", rate=1, n=30, batch=4)
    def test_size(): pass
    @familywise(test="rate", rate=1, n=30, batch=4, cases=[1])
    def test_cases(case): pass
    """)
    result = suite.run()
    assert "test_size: the marker passes 'n'" in result.text
    assert "test_cases: the marker passes 'cases'" in result.text
