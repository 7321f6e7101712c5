import tracemalloc

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import distance

from pytest_familywise.stats.compare.views import view_count, views

RADIUS = "the distance of whole rows from their centre"


def by_name(rows, **options):
    return {view.name: view.values for view in views(rows, **options)}


def awkward_rows(n):
    rng = np.random.default_rng(0)
    columns = [rng.normal(size=n), rng.poisson(2, n), rng.standard_cauchy(n) * 1e300, np.ones(n)]
    return np.column_stack([*columns, np.where(rng.random(n) < 0.1, -np.inf, 0), -columns[0]])


def test_views_ignore_the_order_of_the_rows():
    """This is what keeps the two-sample test exact."""
    rows = awkward_rows(2000)
    order = np.random.default_rng(1).permutation(2000)
    shuffled = by_name(rows[order])
    for name, values in by_name(rows).items():
        assert not np.isnan(values).any()
        np.testing.assert_allclose(values[order], shuffled[name], rtol=1e-6, err_msg=name)


def test_views_are_what_their_formulas_say():
    rng = np.random.default_rng(2)
    rows = np.column_stack([rng.normal(size=500), rng.poisson(2, 500), rng.random(500)])
    ranks = (2 * stats.rankdata(rows, axis=0) - 501) / 500
    spreads = np.abs(ranks) - 0.5
    inverse = np.linalg.inv(np.cov(rows.T, bias=True))
    expected = {
        "coordinate 1": rows[:, 1],
        "the spread of coordinate 1": np.abs(ranks[:, 1]),
        "coordinates 0 and 2 together": ranks[:, 0] * ranks[:, 2],
        "the spreads of coordinates 1 and 2 together": spreads[:, 1] * spreads[:, 2],
        "coordinates 0, 1 and 2 together": ranks.prod(axis=1),
        "all coordinates together": ranks.mean(axis=1).round(3),
        "the spread of all coordinates": np.linalg.norm(stats.zscore(rows), axis=1),
        RADIUS: [distance.mahalanobis(row, rows.mean(axis=0), inverse) for row in rows],
    }
    seen = by_name(rows)
    for name, values in expected.items():
        np.testing.assert_allclose(seen[name], values, atol=1e-6, rtol=1e-4, err_msg=name)


def test_rows_outside_the_basis_do_not_shape_the_views():
    rng = np.random.default_rng(3)
    rows = rng.normal(size=(300, 3))
    changed = np.concatenate([rows[:200], 5 + 9 * rows[200:]])
    after = by_name(changed, basis=100)
    for name, values in by_name(rows, basis=100).items():
        np.testing.assert_allclose(values[:200], after[name][:200], rtol=1e-6, err_msg=name)


@pytest.mark.parametrize("shape", [(1,), (2,), (3,), (4,), (3, 3), (32,), (33,), (15, 15)])
@pytest.mark.parametrize("joint_only", [False, True])
def test_the_count_covers_every_view_and_every_pair_left_out(shape, joint_only):
    rows = np.random.default_rng(4).random((20, *shape))
    made, width = len(by_name(rows, joint_only=joint_only)), rows[0].size
    left_out = 2 * max(0, width * (width - 1) // 2 - 496)
    # A row of 4 could have been a square matrix, which has a determinant.
    assert view_count(width, joint_only) - made - left_out == (shape == (4,))


def test_the_count_rises_with_the_width():
    assert (np.diff([view_count(width) for width in range(1, 1100)]) > 0).all()


@pytest.mark.parametrize(("width", "i", "j"), [(64, 0, 40), (600, 255, 256), (600, 3, 599)])
def test_wide_rows_view_the_pairs_that_differ_however_far_apart(width, i, j):
    rows = np.random.default_rng(5).normal(size=(1200, width))
    rows[::2, j] += 0.5 * rows[::2, i]
    rows[::2, j - 5] *= rows[::2, i + 1]
    seen = by_name(rows, joint_only=True)
    assert f"coordinates {i} and {j} together" in seen
    low, high = sorted([i + 1, j - 5])
    assert f"the spreads of coordinates {low} and {high} together" in seen


def test_pairs_that_are_alike_in_both_samples_do_not_crowd_out_one_that_differs():
    rng = np.random.default_rng(5)
    rows = rng.normal(size=(1000, 200)) + 2 * rng.normal(size=(1000, 1))
    rows[:, 150] = rng.random(1000) < 0.03
    rows[:, 7] = rng.random(1000) < 0.03
    in_first = np.arange(1000) < 500
    rows[in_first, 7] = rows[in_first, 150]
    assert "coordinates 7 and 150 together" in by_name(rows, in_first=in_first)


def test_views_use_the_names_of_the_columns():
    seen = by_name(np.random.default_rng(5).random((10, 3)), names=["a", "b", "c"])
    assert {"column 'b'", "the spread of column 'c'", "columns 'a', 'b' and 'c' together"} < set(
        seen
    )


def test_memory_is_linear_in_the_width():
    rows = np.random.default_rng(6).random((2000, 700))
    list(views(rows[:, :2]))
    tracemalloc.start()
    for _ in views(rows):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes


def test_the_rows_are_left_as_they_were():
    rows = np.asfortranarray(np.tile([[0.3, 1.0], [0.1 * 3, 2.0]], (50, 1)))
    kept = rows.copy()
    assert np.unique(by_name(rows)["coordinate 0"]).size == 1
    np.testing.assert_array_equal(rows, kept)
