import tracemalloc

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import distance

from pytest_familywise.stats.compare.views import pair_reach, view_count, views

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


@pytest.mark.parametrize("shape", [(1,), (2,), (3,), (3, 3), (32,), (33,), (99,), (125,), (15, 15)])
@pytest.mark.parametrize("joint_only", [False, True])
def test_the_count_covers_every_view_and_little_more(shape, joint_only):
    rows = np.random.default_rng(4).random((20, *shape))
    made = sum(1 for _ in views(rows, joint_only))
    assert made <= view_count(rows[0].size, joint_only) <= 1.35 * made + 1


def test_the_count_rises_with_the_width():
    assert (np.diff([view_count(width) for width in range(1, 1100)]) > 0).all()


def test_wide_rows_view_the_pairs_within_reach():
    seen = by_name(np.random.default_rng(5).random((10, 200)))
    assert pair_reach(200) == 4
    assert "coordinates 195 and 199 together" in seen
    assert "coordinates 194 and 199 together" not in seen


def test_memory_is_linear_in_the_width():
    rows = np.random.default_rng(6).random((1000, 1000))
    list(views(rows[:, :2]))
    tracemalloc.start()
    for _ in views(rows):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.8 * rows.nbytes


def test_the_rows_are_left_as_they_were():
    rows = np.asfortranarray(np.tile([[0.3, 1.0], [0.1 * 3, 2.0]], (50, 1)))
    kept = rows.copy()
    assert np.unique(by_name(rows)["coordinate 0"]).size == 1
    np.testing.assert_array_equal(rows, kept)
