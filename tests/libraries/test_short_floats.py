import numpy as np
import pytest
from scipy import stats

from pytest_familywise import check

torch, ml_dtypes = pytest.importorskip("torch"), pytest.importorskip("ml_dtypes")
TYPES = [
    getattr(library, name)
    for library in (torch, ml_dtypes)
    for name in dir(library)
    if name.startswith(("float8", "bfloat16"))
]


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_rounding_to_a_short_float_is_no_fault_but_a_wrong_scale_is(dtype):
    def short(x):
        return torch.tensor(x).to(dtype) if isinstance(dtype, torch.dtype) else x.astype(dtype)

    first, second = np.random.default_rng(0).uniform(0.5, 3, size=(2, 20_000))
    law = stats.uniform(0.5, 2.5)
    assert check(short(first), dist=law).pvalue > 1e-3
    assert check((first, short(second)), test="same").pvalue > 1e-3
    assert check(({"x": first}, {"x": short(second)}), test="same").pvalue > 1e-3
    assert check((first, short(1.2 * second)), test="same").pvalue < 1e-9
