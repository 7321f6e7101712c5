"""Every sample kind takes the same forms of data, and refuses bad data in the same words."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

from pytest_familywise import check
from pytest_familywise.contract.result import Result
from pytest_familywise.contract.samples import SampleKind
from pytest_familywise.data.sample import Form
from pytest_familywise.errors import Problem, TooFew
from pytest_familywise.kinds.table import KINDS
from tests.data.test_sample import Tensor
from tests.markov_chains import ar1
from tests.simulation import Simulation


@dataclass(frozen=True)
class Fair(SampleKind):
    """A new kind with no code for reading: the first column is a fair coin."""

    name = "fair"
    form = Form()

    def size(self, effect, level, power):
        return np.ceil(-2 * np.log(level * (1 - power)) / effect**2)

    def power(self, effect, n, level):
        return 1 - np.minimum(np.exp(-n * effect**2 / 2) / level, 1)

    def test(self, samples, look):
        (sample,) = samples
        return Result(stats.binomtest(int(sample.rows[:, 0].sum()), sample.size).pvalue)


@pytest.fixture(autouse=True)
def new_kind():
    KINDS.insert(0, Fair)
    yield
    KINDS.remove(Fair)


CLAIMS = {
    "dist": {"dist": stats.bernoulli(0.5)},
    "multivariate": {"dist": stats.multinomial(1, [0.5, 0.5])},
    "mean": {"test": "mean", "mean": [0.5, 0.5], "bounds": (0, 1)},
    "independent": {"test": "independent"},
    "same": {"test": "same"},
    "invariant": {"test": "invariant"},
    "private": {"test": "private", "epsilon": 0.1},
    "new": {"test": "fair"},
}
TWO_SAMPLES = ("same", "invariant", "private")
N = 600
every_kind = pytest.mark.parametrize("kind", CLAIMS)


def coins(kind, rng, n=N, broken=False):
    """Two fair coins in a row. Broken, the first is mostly heads, and the second follows it."""
    first = rng.random(n) < (0.95 if broken and kind != "independent" else 0.5)
    second = first if broken else rng.random(n) < 0.5
    return np.column_stack([first, ~first if kind == "multivariate" else second]).astype(int)


def judge(kind, form, broken=False, reference=None):
    """Return the evidence on the coins in this form. Of two samples, it is the second's."""

    def test(n, rng):
        drawn = form(coins(kind, rng, broken=broken))
        return ((reference or np.array)(coins(kind, rng)), drawn) if kind in TWO_SAMPLES else drawn

    return Simulation({**CLAIMS[kind], "n": N}).evidence(0, test)


def frame(rows):
    return pd.DataFrame(rows, columns=["left", "right"])


def counts(rows):
    return Counter(map(tuple, rows.tolist()))


def chunked(column):
    return pa.chunked_array([pa.array(part).dictionary_encode() for part in np.split(column, 2)])


GOOD = {
    "array": np.array,
    "lists": lambda rows: rows.tolist(),
    "tuples": lambda rows: list(map(tuple, rows.tolist())),
    "bools": lambda rows: rows.astype(bool),
    "float16": lambda rows: rows.astype("f2"),
    "objects": lambda rows: rows.astype(object),
    "tensor": lambda rows: Tensor(rows, "torch.bfloat16"),
    "pandas": frame,
    "nullable": lambda rows: frame(rows).astype({"left": "Int8", "right": "Float32"}),
    "category": lambda rows: frame(rows).astype("category"),
    "polars": lambda rows: pl.DataFrame({"left": rows[:, 0], "right": rows[:, 1] > 0}),
    "arrow": lambda rows: pa.table({"left": chunked(rows[:, 0]), "right": rows[:, 1]}),
    "counts": counts,
    "float counts": lambda rows: {row: float(count) for row, count in counts(rows).items()},
}


@every_kind
@pytest.mark.parametrize("form", GOOD)
def test_good_data_in_any_form_get_the_right_verdict(kind, form):
    assert judge(kind, GOOD[form]).pvalue > 0.001
    assert judge(kind, GOOD[form], broken=True).pvalue < 1e-6


def spoiled(value, dtype=float):
    def form(rows):
        rows = rows.astype(dtype)
        rows[5, 1] = value
        return rows

    return form


BAD = {
    "NaN": (spoiled(np.nan), r"^1 of 1,200 [\w ]+ are NaN, the first at index 5, 1$"),
    "null in a frame": (
        lambda rows: frame(spoiled(np.nan)(rows)).astype("Int64"),
        r"^1 of 1,200 [\w ]+ are NaN, the first at index 5 of column 'right'$",
    ),
    "null in Arrow": (
        lambda rows: pa.table({"a": rows[:, 0], "b": chunked(spoiled(None, object)(rows)[:, 1])}),
        "are NaN, the first at index 5 of column 'b'$",
    ),
    "NaN in counts": (lambda rows: {(0, 1): N - 3, (np.nan, 1): 3}, r"^3 of 600 [\w ]+ are NaN$"),
    "masked": (lambda rows: np.ma.masked_invalid(spoiled(np.nan)(rows)), "1,200 .* are masked"),
    "too few": (lambda rows: rows[1:], r"returned 599 [\w ]+; return at least n=600$"),
    "too few counts": (lambda rows: counts(rows[1:]), "sum to 599; return at least n=600$"),
    "transposed": (np.transpose, r"shape \(2, 600\); return one row for each, shape \(600, 2\)"),
    "empty": (lambda rows: [], "are empty"),
    "a number": (lambda rows: 0.5, "returned 0.5; return a list or array"),
    "a generator": (iter, "return a list or array"),
    "shares for counts": (lambda rows: {(0, 1): 0.5}, r"count of \(0, 1\) is 0.5;"),
    "negative counts": (lambda rows: {(0, 1): N + 1, (1, 0): -1}, r"count of \(1, 0\) is -1;"),
    "sets": (lambda rows: list(map(set, rows)), "each must be one outcome"),
}


@every_kind
@pytest.mark.parametrize("form", BAD)
def test_bad_data_are_refused_in_the_same_words(kind, form):
    with pytest.raises(Problem, match=BAD[form][1]) as refusal:
        judge(kind, BAD[form][0])
    assert isinstance(refusal.value, TooFew) == form.startswith(("too few", "transposed"))


@pytest.mark.parametrize("kind", ["dist", "multivariate", "mean", "new"])
@pytest.mark.parametrize(
    ("form", "message"),
    [
        (spoiled("a", object), "include 'a'; return real numbers"),
        (spoiled(None, object), "1 of 1,200 samples are missing, the first at index 5, 1"),
        (lambda rows: [*rows.tolist(), [1]], "rows of unequal lengths"),
        (lambda rows: rows + 0j, "are complex; return real numbers"),
    ],
)
def test_claims_about_numbers_refuse_labels(kind, form, message):
    with pytest.raises(Problem, match=message):
        judge(kind, form)


@every_kind
def test_more_than_n_are_all_used_even_if_sorted(kind):
    """The first n of the sorted rows are all tails. Of two samples, only the second is longer."""
    rng = np.random.default_rng(0)

    def longer(broken):
        rows = coins(kind, rng, 3 * N + 1, broken)
        return lambda _: rows[np.lexsort(rows.T[::-1])]

    assert judge(kind, longer(False)).pvalue > 0.001
    assert judge(kind, longer(True)).pvalue < 1e-6


@every_kind
def test_draws_that_repeat_fail_and_name_the_lag(kind):
    found = judge(kind, lambda rows: np.repeat(rows[: N // 2], 2, axis=0))
    assert found.pvalue < 1e-6
    assert "each comes twice in a row (lag 1)" in found.finding["headline"]
    assert found.finding["headline"].startswith("The draws are") == (kind not in TWO_SAMPLES)


@pytest.mark.parametrize("claim", [{"test": "same"}, {"dist": {"a": 0.5, "b": 0.5}}])
def test_the_order_guard_covers_labels(claim):
    first, second = np.random.default_rng(0).choice(["a", "b"], (2, 2000))
    epochs = np.tile(second[:1000], 2)
    found = check((first, epochs) if "test" in claim else epochs, **claim)
    assert found.pvalue < 1e-9 and "lag 1,000" in str(found)


def test_a_wrong_law_is_told_of_dependent_draws_too():
    walk = ar1(0.5, chains=1)(3000, np.random.default_rng(0))[0]
    text = str(check(walk + 3, test="mean", mean=0, variance=1))
    assert "The sample mean is 2.9" in text or "The sample mean is 3.0" in text
    assert "not independent" in text and "chains=" in text


@every_kind
def test_chains_serve_every_kind(kind):
    def sticky(n, rng, broken):
        draws = np.repeat(coins(kind, rng, n, broken), 4, axis=0)
        return draws.reshape(4, n, 2)

    def test(broken):
        if kind in TWO_SAMPLES:
            return lambda n, rng: (sticky(n, rng, False), sticky(n, rng, broken))
        return lambda n, rng: sticky(n, rng, broken)

    run = Simulation({**CLAIMS[kind], "effect": 0.25, "chains": 4}, alpha=1e-4)
    assert [run.rejects({0: test(broken)}) for broken in (False, True)] == [False, True]


@pytest.mark.parametrize("kind", sorted(set(CLAIMS) - {"new"}))
def test_a_failure_uses_the_names_of_a_frames_columns(kind):
    def spoil_right(rows):
        rows[:, 0] = rows[:, 0] if kind in ("independent", "multivariate") else np.arange(N) % 2
        return frame(rows)

    finding = judge(kind, spoil_right, broken=True).finding
    assert "'right'" in str(finding) or "'left'" in str(finding)


@pytest.mark.parametrize("library", [pd, pl])
def test_huge_integers_beside_floats_keep_their_dependence(library):
    k = np.random.default_rng(0).integers(20, size=2000)
    assert (
        check(library.DataFrame({"id": 2**60 + k, "x": k + 0.5}), test="independent").pvalue < 1e-9
    )


@pytest.mark.parametrize("dtype", ["Float32", "category", "float32[pyarrow]"])
def test_a_frame_of_float32_stands_for_the_nearest_outcomes(dtype):
    tenths = np.random.default_rng(0).choice([0.1, 0.7], (2, 2000))
    table = pd.DataFrame({"x": tenths[0].astype("f4")}).astype(dtype)
    assert check(table, dist={0.1: 0.5, 0.7: 0.5}).pvalue > 0.001
    assert check((table.assign(k=1), np.c_[tenths[1], np.ones(2000)]), test="same").pvalue > 0.001


def test_nulls_in_a_chunked_dictionary_are_not_values():
    rng = np.random.default_rng(0)
    words, holed = rng.choice(["a", "b"], 2000), rng.choice(["a", "b", None], 2000)
    assert check((words, chunked(holed)), test="same").pvalue < 1e-9
    with pytest.raises(ValueError, match="outside the support"):
        check(chunked(holed), dist={"a": 0.5, "b": 0.5})


@pytest.mark.parametrize("missing", [np.nan, pd.NA, pd.NaT])
def test_every_missing_value_is_one_label(missing):
    heads = np.random.default_rng(0).random((2, 2000)) < 0.5
    first, second = (
        [x if head else "a" for head in row] for x, row in zip((None, missing), heads, strict=True)
    )
    assert check((first, second), test="same").pvalue > 0.001
    assert check(second, dist={"a": 0.5, None: 0.5}).pvalue > 0.001
