import numpy as np
import pytest

from pytest_familywise.stats.precision import Precision


def floats(dtype):
    """Random bit patterns, and the places where the step changes."""
    limits = np.finfo(dtype)
    patterns = np.frombuffer(np.random.default_rng(0).bytes(80_000), dtype)
    special = np.array([0, 1, 2, limits.tiny, limits.smallest_subnormal, limits.max, np.inf], dtype)
    return np.concatenate([patterns[~np.isnan(patterns)], special, -special])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("direction", [-1, 1])
def test_next_agrees_with_numpy(dtype, direction):
    x = floats(dtype)
    with np.errstate(over="ignore"):
        expected = np.nextafter(x, dtype(direction * np.inf))
    np.testing.assert_array_equal(Precision.of(dtype).next(x, direction), expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_round_agrees_with_numpy(dtype):
    exact = floats(dtype).astype(float)
    halfway = (exact + Precision.of(dtype).next(exact, 1)) / 2
    x = np.concatenate([exact, halfway, exact * 1.0003, exact / 3, exact * 5])
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(Precision.of(dtype).round(x), x.astype(dtype))
