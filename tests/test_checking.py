import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from pytest_familywise import check

SAMPLES = np.random.default_rng(0).normal(size=2000)


def test_a_script_needs_no_pytest():
    script = """
import sys
sys.modules["pytest"] = sys.modules["_pytest"] = None
from pytest_familywise import check
print(check(["a"] * 90 + ["b"] * 10, dist={"a": 0.5, "b": 0.5}))
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert output.stdout.startswith("p=") and "too few|too many" in output.stdout, output.stderr


def test_it_takes_what_record_takes():
    assert check(stats.ttest_1samp(SAMPLES, 0)).pvalue == stats.ttest_1samp(SAMPLES, 0).pvalue
    assert check((SAMPLES[:900], SAMPLES[900:] + 1), test="same").pvalue < 1e-9
    assert check(SAMPLES, "noise", test="mean", mean=1, variance=1).pvalue < 1e-9
    assert check(SAMPLES.reshape(4, -1), dist=stats.norm(1), chains=4).pvalue < 1e-9


@pytest.mark.parametrize(
    ("data", "claim", "message"),
    [
        (SAMPLES, {"dist": stats.expon()}, "outside the support"),
        (SAMPLES, {"dist": stats.norm(), "effect": 0.001}, "has 2,000 samples, too few"),
        (SAMPLES, {"dist": stats.norm(), "over": {"a": [1]}}, "belongs on the marker"),
        (SAMPLES, {"test": "rate", "rate": 0.5}, "only claims about samples"),
        (np.ones((4, 500)), {"dist": stats.norm(), "chains": 4}, "stuck"),
        (SAMPLES, {"dist": stats.norm(), "effect": 0.1, "tolerance": 0.2}, "above tolerance"),
        (None, {}, "hand in a p-value"),
        (np.linspace(0, 1, 20), {}, "20 numbers and no claim"),
        (np.linspace(0, 1, 5), {"label": stats.beta(2, 5)}, "pass it by name, as dist="),
    ],
)
def test_what_cannot_be_judged_raises(data, claim, message):
    with pytest.raises(ValueError, match=message):
        check(data, **claim)


def test_a_marked_test_may_hand_in_the_result(suite):
    suite.write("""
    from pytest_familywise import check
    pytestmark = familywise
    def test_right(rng): return check(rng.random(500), dist=stats.uniform())
    def test_wrong(rng): return check(rng.random(500) ** 2, dist=stats.uniform())
    def test_several(rng): return {"x": check(rng.random(500) ** 2, dist=stats.uniform()), "y": 1}
    def test_asserted(rng): assert check(rng.random(500) ** 2, dist=stats.uniform())
    @familywise(dist=stats.uniform())
    def test_ignores_n(n, rng): return check(rng.random(50), dist=stats.uniform())
    def test_cannot_fail(): return check(np.linspace(0.1, 0.9, 7), dist=stats.uniform())
    """)
    result = suite.run("--familywise-alpha=1e-6")
    assert result.outcomes == ["passed"] + ["failed"] * 5
    assert all(test["finding"]["series"] for test in result.report["tests"][1:3])
    for words in ("neither true nor false", "check() had 50 samples", "has 7 samples, too few"):
        assert words in result.text


def test_in_a_marked_test_each_call_is_compared_with_fresh_draws_of_the_law(suite):
    suite.write("""
    from pytest_familywise import check
    ROWS, seen = np.random.default_rng(0).normal(0.15, size=(500, 2)), []
    @pytest.mark.parametrize("copy", range(5))
    @familywise
    def test_it(copy):
        seen.append(check(ROWS, dist=stats.multivariate_normal([0, 0])).pvalue)
        return 1
    def test_they_differ(): assert len(set(seen)) > 1
    """)
    suite.run().assert_outcomes(passed=6)
