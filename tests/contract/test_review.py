"""Records under `test="same"`, which `dist="baseline"` judges with the same code."""

import re

import numpy as np
import pandas as pd
import pytest

from pytest_familywise.errors import Problem
from tests.simulation import Simulation

# Each gives n runs, and has a fault if `bad` is 1.
CHANGES = {
    "shift": (
        lambda n, rng, bad: {"x": rng.normal(50 + 10 * bad, 10, n), "y": rng.random(n)},
        r"^1 of 2 outputs moved: x rose from (49|50)\.?\d? to (5[89]|6[01])\.?\d?$",
    ),
    "scale": (lambda n, rng, bad: {"x": rng.normal(0, 1 + 2 * bad, n)}, "x went from sd "),
    "heavy tails": (
        lambda n, rng, bad: {"x": rng.standard_cauchy(n) ** 3 + 4 * bad},
        "x went from median ",
    ),
    "a few wild runs": (
        lambda n, rng, bad: {"x": np.where(rng.random(n) < 0.12 * bad, np.inf, rng.random(n))},
        r"x went from 0% above 0\.99\d+ to 9.33% above",
    ),
    "missing": (
        lambda n, rng, bad: [{"x": None if u < 0.1 + 0.4 * bad else 1} for u in rng.random(n)],
        r"x went from [\d.]+% missing to [45][\d.]+% missing",
    ),
    "never missing before": (
        lambda n, rng, bad: pd.DataFrame({"x": rng.random(n) * (np.nan if bad else 1)}),
        "x went from 0% missing to 100% missing",
    ),
    "bools": (
        lambda n, rng, bad: {"won": rng.random(n) < 0.3 + 0.4 * bad},
        r"won went from [23][\d.]+% True to [67][\d.]+% True",
    ),
    "labels": (
        lambda n, rng, bad: {"end": rng.choice(list("abc" if bad else "ac"), n)},
        r"end went from 0% 'b' to",
    ),
    "a constant": (lambda n, rng, bad: {"k": np.full(n, 1 + 1e-6 * bad)}, "from 1 to 1.000001"),
    "64-bit integers": (
        lambda n, rng, bad: {"x": rng.integers(2**63 * bad, 2**64, n, np.uint64).tolist()},
        r"x rose from 9[\d.]+e\+18 to 1[\d.]+e\+19",
    ),
    "second halves": (
        lambda n, rng, bad: pd.DataFrame(
            {"x": (rng.integers(9, size=(n, 10)) + 1000 * bad * (np.arange(10) > 4)).tolist()}
        ),
        r"x, step [5-9] rose from [\d.]+ to 1004",
    ),
    "lengths": (
        lambda n, rng, bad: [{"x": [1] * k} for k in rng.poisson(5 + 3 * bad, n)],
        "x, length rose from",
    ),
    "a correlation": (
        lambda n, rng, bad: {"a": (a := rng.random(n)), "b": a if bad else rng.random(n)},
        "in columns 'a' and 'b' together",
    ),
}


def judged(runs, bad, **marker):
    run = Simulation({"test": "same", "n": 150, **marker})
    return run.evidence(0, lambda n, rng: (runs(1200, rng, 0), runs(n, rng, bad)))


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_named_in_the_users_units(name):
    runs, headline = CHANGES[name]
    assert judged(runs, 0).pvalue > 0.05
    found = judged(runs, 1)
    assert found.pvalue < 1e-6
    assert re.search(headline, found.finding["headline"])


def test_the_table_has_every_output_that_moved_and_no_other():
    def runs(n, rng, bad):
        shifts = {"a": 1, "still": 0, "b": -3, "c": 1.5, "d": 2}
        found = {name: rng.normal(bad * shift, size=n) for name, shift in shifts.items()}
        return {**found, "path": rng.normal(bad * (np.arange(20) >= 12), size=(n, 20))}

    finding = judged(runs, 1).finding
    assert finding["headline"].startswith("5 of 6 outputs moved; most of all, b fell from")
    rows = {row[0].partition(",")[0]: row for row in finding["table"][1:]}
    changes = {name: float(row[3].removesuffix(" sd")) for name, row in rows.items()}
    assert changes == pytest.approx({"a": 1, "b": -3, "c": 1.5, "d": 2, "path": 1}, abs=0.25)
    assert rows["path"][4] == "8 steps moved, from 12 to 19"
    assert finding["facts"] == ["1,200 runs in the first sample, and 150 in the second"]


@pytest.mark.parametrize(
    "runs",
    [
        lambda n, rng, new: {"x": rng.choice([0.1, 0.7], n).astype("f4" if new else "f8")},
        lambda n, rng, new: {"x": rng.random(n).clip(max=0.1 * 3 if new else 0.3)},
        lambda n, rng, new: {"shares": rng.dirichlet([1] * 7, n)[:, :: -1 if new else 1]},
        lambda n, rng, new: [
            {"x": (np.nan if new else None, 2)[k]} for k in rng.integers(2, size=n)
        ],
    ],
    ids=["float32", "a cap", "the mean of shares", "None and NaN"],
)
def test_rounding_and_spelling_are_no_change(runs):
    assert judged(runs, 1).pvalue > 0.05


def test_text_that_never_repeats_is_refused_by_its_field():
    with pytest.raises(Problem, match="whose label in 'id' occurs just once"):
        judged(lambda n, rng, bad: [{"id": f"run {u}", "x": 1} for u in rng.random(n)], 0)


def test_all_the_rows_of_the_longer_sample_are_used():
    # With 60 on each side, no p-value of a 10% outcome could reach 1e-6.
    found = Simulation({"test": "same", "n": 60}).evidence(
        0, lambda n, rng: (np.zeros(2400), rng.permutation(np.arange(n) < 6))
    )
    assert found.pvalue < 1e-6


@pytest.mark.parametrize("sample", [pd.DataFrame({"a": [np.nan] * 99}), [None] * 99])
def test_two_samples_with_no_value_are_refused(sample):
    with pytest.raises(Problem, match="every value is None or NaN"):
        Simulation({"test": "same", "n": 99}).evidence(0, lambda n, rng: (sample, sample.copy()))


@pytest.mark.parametrize("more", [{}, {"y": np.zeros(500)}])
def test_a_tolerance_shows_no_rank_as_a_value(more):
    def test(n, rng):
        return [{"x": np.append(np.nan, rng.normal(at, size=n - 1)), **more} for at in (-50, -48)]

    found = Simulation({"test": "same", "n": 500, "tolerance": 0.02}).evidence(0, test)
    assert re.search(
        r"'x'.*the share (at or below -4|below the largest gap)", found.finding["headline"]
    )
