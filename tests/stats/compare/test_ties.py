import numpy as np
import pytest

from pytest_familywise.stats.compare.ties import join_near_ties


def joined(first, second, dtype):
    samples = [np.repeat(np.array(values, dtype), 50) for values in (first, second)]
    join_near_ties(*samples)
    return [np.unique(sample).tolist() for sample in samples]


def test_values_that_only_rounding_parts_become_one():
    assert joined([0.3, 0.7], [0.1 * 3, 0.1 * 7], float) == [[0.3, 0.7], [0.3, 0.7]]


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        ([0.3], [0.3 + 1e-13], np.float64),
        ([2.0**24], [2.0**24 + 2], np.float32),
        ([2**60], [2**60 + 1], np.int64),
        ([1.0], [1 + 2.0**-10], np.float16),
        ([0.0, np.inf], [1e-300, np.inf], np.float64),
        # Every float in a stretch occurs, as when a continuous sample is rounded.
        ([1 + k * 2.0**-23 for k in range(40)], [1.0], np.float32),
    ],
)
def test_other_values_stay_apart(first, second, dtype):
    assert joined(first, second, dtype) == [first, second]
