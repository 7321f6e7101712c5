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
    from pytest_familywise.checks import recorded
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
