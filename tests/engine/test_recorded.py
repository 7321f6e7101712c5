import os

import pytest


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_record_refuses_a_forked_process(suite):
    suite.write("""
    import multiprocessing
    @familywise
    def test_it():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.map(record, [0.0])
        return 1
    """)
    result = suite.run(fresh_process=True)
    result.assert_outcomes(failed=1)
    assert "called in a child process" in result.text


def test_threads_cannot_overwrite_a_smaller_pvalue(suite):
    """One thread is paused between comparing its p-value and storing it."""
    suite.write("""
    import threading
    from pytest_familywise.engine import recorded
    @familywise
    def test_it(monkeypatch):
        other = threading.Thread(target=record, args=[0.0, "guilty"])
        combined = recorded.combined
        def pause(first, second):
            if second.label == "healthy":
                other.start()
                other.join(0.2)
            return combined(first, second)
        monkeypatch.setattr(recorded, "combined", pause)
        record(0.4, "healthy")
        other.join()
    """)
    assert suite.run().tests["test_it"]["p"] == 0


@pytest.mark.parametrize(
    ("body", "sizing", "refused"),
    [("return 1", "sequential", True), ("return 1", "holm", False), ("pass", "sequential", False)],
)
def test_a_pvalue_from_teardown_never_rests_on_an_early_look(suite, body, sizing, refused):
    suite.write(f"""
    @familywise(test="z", effect=0.3, checks=2)
    class Test(unittest.TestCase):
        def tearDown(self): record(1e-9 if self.n > 300 else 0.01)
        def test_it(self, n):
            self.n = n
            {body}
    """)
    result = suite.run(f"--familywise-sizing={sizing}", "--holm-alpha=1e-6")
    result.assert_outcomes(failed=1)
    assert ("too late to ask for a larger look" in result.text) == refused


@pytest.mark.parametrize("sizing", ["holm", "sequential"])
def test_no_recorded_pvalue_is_dropped(suite, sizing):
    suite.write("""
    import contextlib, threading
    @pytest.fixture
    def early(): record(1e-9)
    @pytest.fixture
    def late():
        yield
        record(0.5)
    sized = familywise(test="z", effect=0.3, checks=2)
    @sized
    def test_in_a_fixture(n, early): return 1
    @sized
    def test_in_a_thread(n):
        thread = threading.Thread(target=record, args=[1e-9])
        thread.start(), thread.join()
    @sized
    def test_swallowed(n):
        with contextlib.suppress(ValueError): record(np.nan)
        return 1
    @sized
    class TestTearDown(unittest.TestCase):
        def tearDown(self): record(1e-9)
        def test_it(self, n): return 1
    @sized
    def test_too_late(n, late): return 1
    def test_unmarked(): record(0.5)
    """)
    result = suite.run(f"--familywise-sizing={sizing}")
    assert result.outcomes == ["failed"] * 4 + ["error"]
    result.stdout.fnmatch_lines(
        ["FAILED *test_unmarked - RuntimeError: record() was called outside*"]
    )


def test_recorded_samples_bring_their_own_claim_and_size(suite):
    suite.write("""
    def check(samples, label, **claim): record(samples, label, **claim)
    @pytest.mark.parametrize("a", [2, 2.5])
    @familywise
    def test_it(a, rng):
        check(rng.random(700), "mean", test="mean", mean=0.5, bounds=(0, 1))
        check(rng.gamma(2, size=3000), "shape", dist=lambda a: stats.gamma(a))
        check(rng.choice(["h", "t"], 5000), "coin", dist={"h": 0.5, "t": 0.5})
    """)
    result = suite.run("--holm-alpha=1e-6", "-Werror")
    assert result.outcomes == ["passed", "failed"]
    result.stdout.fnmatch_lines(["shape: Largest CDF gap*"])


@pytest.mark.parametrize(
    ("call", "says"),
    [
        ("record([0.5] * 3, 'few', dist=stats.uniform())", "few: n=3 is too small to catch any"),
        ("record([0.5] * 99, stats.uniform())", "pass it by name, as dist="),
        ("record(0.5, dist=stats.uniform())", "return a list or array"),
        ("record([0.5] * 99, dst=stats.uniform())", "did you mean 'dist'?"),
        ("record([0.5] * 99, test='z')", "only claims about samples"),
        ("record([0.5] * 99, dist=stats.uniform(), n=99)", "n= belongs on the marker"),
        ("record([2] * 99, dist=stats.uniform())", "outside the support"),
    ],
)
def test_a_bad_recorded_claim_fails_even_if_it_is_swallowed(suite, call, says):
    suite.write(f"@familywise\ndef test_it():\n with pytest.raises(ValueError): {call}\n return 1")
    result = suite.run("--holm-alpha=1e-6")
    assert result.outcomes == ["failed"] and says in result.text


def test_recording_the_markers_own_claim_stands_in_for_returning(suite):
    suite.write("""
    flat = lambda x: x
    pytestmark = familywise(cdf=flat, effect=0.1)
    def test_same_claim(n, rng): record(rng.random(n), cdf=flat)
    def test_other_claim(n, rng): record(rng.random(n) ** 0.5, cdf=lambda x: x**2)
    @familywise(test="same", effect=0.1)
    def test_two_samples(n, rng): record((rng.random(n), rng.random(n)), test="same")
    """)
    result = suite.run("--holm-alpha=1e-6", "--familywise-sizing=sequential")
    assert result.outcomes == ["passed", "failed", "passed"] and "returned None" in result.text
