import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pytest_familywise.contract.order import judge_order
from pytest_familywise.data.sample import Form, read_sample
from tests.orders import DEPENDENT, LAWS, mixture, repeated
from tests.simulation import Simulation


def judged(data):
    return judge_order(read_sample(data, Form(labels="allowed")))


@pytest.mark.parametrize(
    ("fault", "n", "headline"),
    [
        ("each draw twice", 2000, "each comes twice in a row (lag 1)"),
        ("each draw 5 times", 2000, "each comes 5 times in a row (lag 1)"),
        ("an epoch twice", 2000, "they repeat after 1,001 draws (lag 1,001)"),
        ("an epoch twice", 90_000, "after 45,001 draws (lag 45,001)"),
        ("4 workers, batches of 8", 2000, "equal the draw 8 before (lag 8)"),
        ("8 draws share noise", 50_001, "neighbours are alike (lag 1)"),
        ("AR(1) 0.3", 12_000, "neighbours are alike (lag 1)"),
    ],
)
@pytest.mark.parametrize("law", ["normal", "poisson"])
def test_the_finding_says_what_the_draws_show_and_guesses_no_cause(fault, n, headline, law):
    finding = judged(LAWS[law](DEPENDENT[fault](np.random.default_rng(0), n))).explain()
    assert headline in finding["headline"]
    measured, *advice = finding["facts"]
    assert "rank correlation" in measured and all(line.startswith("If ") for line in advice)
    assert ("give chains=" in " ".join(advice)) == ("alike" in headline)
    assert json.loads(json.dumps(finding, allow_nan=False))["series"][0][0] == "lag 1"


def test_short_groups_are_told_to_shuffle():
    finding = judged(mixture(200, 1)(np.random.default_rng(1), 4000)).explain()
    assert "shuffle them" in " ".join(finding["facts"])


def test_the_chart_shows_the_rank_correlation():
    draws = pd.Series(DEPENDENT["AR(1) 0.9"](np.random.default_rng(2), 5000))
    chart = {label: value for label, value, *_ in judged(draws).explain()["series"]}
    for lag in 1, 4, 16:
        assert chart[f"lag {lag}"] == pytest.approx(draws.rank().autocorr(lag), abs=0.005)


def test_labels_are_guarded_and_the_column_is_named():
    rng = np.random.default_rng(3)
    words = np.array(["low", "mid", "high"])[(3 * repeated(2)(rng, 1000)).astype(int)]
    result = judged(pd.DataFrame({"age": rng.integers(90, size=1000), "pay": words}))
    assert result.pvalue < 1e-20
    assert result.explain()["part"] == "column 'pay'"


def test_labels_that_never_repeat_pass():
    assert judged([f"id-{k}" for k in np.random.default_rng(4).permutation(2000)]).pvalue == 1


@pytest.mark.parametrize(("shape", "name"), [((20,), "19"), ((500,), "499"), ((3, 3), "2, 2")])
def test_the_last_column_of_wide_rows_is_guarded(shape, name):
    rng = np.random.default_rng(5)
    rows = rng.random((600, *shape))
    rows.reshape(600, -1)[:, -1] = repeated(2)(rng, 600)
    result = judged(rows)
    assert result.pvalue < 1e-11
    assert result.explain()["part"] == f"column {name}"


def test_counts_have_no_order():
    counts = read_sample(dict.fromkeys(range(500), 2), Form(labels="allowed"))
    as_runs = counts.take(np.repeat(np.random.default_rng(6).permutation(500), 2))
    assert judge_order(as_runs).pvalue == 1


@pytest.mark.parametrize(
    ("fault", "law", "dist"),
    [
        ("an epoch twice", "33 values", stats.randint(0, 33)),
        ("each draw twice", "poisson", stats.poisson(4)),
        ("8 draws share noise", "normal", stats.norm()),
    ],
)
def test_dependent_draws_with_the_right_law_fail_a_run(fault, law, dist):
    run = Simulation({"dist": dist, "effect": 0.02}, alpha=1e-6, sizing="sequential")
    assert run.rejections(lambda n, rng: LAWS[law](DEPENDENT[fault](rng, n)), 5) == 5
    assert run.rejections(lambda n, rng: LAWS[law](rng.random(n)), 5) == 0
