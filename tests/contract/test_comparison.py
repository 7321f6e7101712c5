"""What the kinds that compare two samples share, through real pytest runs."""

import re
import shlex

import pytest

ROWS = """
    calls = []

    @familywise(test="same", effect=0.2)
    def test_unplanned(n, rng):
        calls.append(n)
        return rng.random((2, n, 10))

    @familywise(test="same", effect=0.2, dim=10)
    def test_planned(n, rng):
        calls.append(n)
        return rng.random((2, n, 10))

    def test_calls():
        small, again, planned = calls
        assert small < again == planned
"""

# Each body is correct for k = 1.
KINDS = """
    @pytest.mark.parametrize("k", [1, 3])
    class TestIt:
        @familywise(test="same", effect=0.2)
        def test_same(self, k, n, rng):
            return rng.random((n, 2)), rng.random((n, 2)) ** k

        @familywise(dist=lambda k: stats.dirichlet([k, 1, 1]), effect=0.2)
        def test_dist(self, k, n, rng):
            return rng.dirichlet([1, 1, 1], n)

        @familywise(test="independent", effect=0.2)
        def test_independent(self, k, n, rng):
            return rng.random((n, 3)) + (k - 1) * rng.random((n, 1))

        @familywise(test="invariant", effect=0.2)
        def test_invariant(self, k, n, rng):
            before = rng.random((n, 2))
            return before, (1 - before) ** k
"""


def test_wider_rows_are_drawn_again_unless_dim_is_given(suite):
    result = suite.write(ROWS).run("--familywise-sizing=bonferroni", "--familywise-alpha=1e-6")
    result.assert_outcomes(passed=3)
    assert re.findall(r"(\w+) was called again.*dim=10 saves", result.text) == ["test_unplanned"]


def test_a_test_that_cannot_be_called_again_fails_and_says_what_to_change(suite):
    suite.write("""
        @pytest.fixture
        def rows(n, rng): return rng.random((2, n, 10))

        @familywise(test="same", effect=0.2)
        def test_it(rows): return rows
    """)
    result = suite.run()
    result.assert_outcomes(failed=1)
    assert "dim=10" in result.text


def test_every_kind_tells_correct_from_broken(suite):
    result = suite.write(KINDS).run("--familywise-alpha=1e-6")
    assert {name for name, test in result.tests.items() if test["outcome"] == "failed"} == {
        f"TestIt::test_{kind}[3]" for kind in ("same", "dist", "independent", "invariant")
    }
    assert result.text.count("too few|too many") == 4


def test_a_replay_gives_the_same_pvalue(suite):
    first = suite.write(KINDS).run("--familywise-alpha=1e-6", "--familywise-sizing=sequential")
    commands = re.findall(r"^  (?:python -m )?pytest (.*--familywise-n=.*)", first.text, re.M)
    assert len(commands) == 4
    for command in commands:
        [(name, test)] = suite.run(*shlex.split(command), seed=None).tests.items()
        assert test["p"] == first.tests[name]["p"]


def test_recorded_data_is_judged_at_the_size_that_was_drawn(suite):
    suite.write("""
        @pytest.mark.parametrize("k", [1, 3])
        @pytest.mark.parametrize("kind", ["same", "invariant", "independent", "dist"])
        @familywise
        def test_it(kind, k, rng):
            a, b = rng.random((2, 2001, 2))
            if kind == "dist":
                record(rng.dirichlet([k, 1], 2001), "rows", dist=stats.dirichlet([1, 1]))
            elif kind == "independent":
                record(a + (k - 1) * b[:, :1], "rows", test=kind)
            else:
                record((a, b**k), "rows", test=kind)
    """)
    assert suite.run("--familywise-alpha=1e-6").outcomes == ["passed", "failed"] * 4


def test_limits_that_the_width_brings_are_reported(suite):
    suite.write("""
        @familywise(test="same", n=1000)
        def test_fixed(n, rng): return rng.random((2, n, 3))

        @familywise(test="same", n=20)
        def test_hopeless(n, rng): return rng.random((2, n, 200))

        @familywise(test="same", effect=0.5, dim=3)
        def test_other_width(n, rng): return rng.random((2, n, 4))
    """)
    result = suite.run()
    result.assert_outcomes(passed=1, failed=2)
    assert result.tests["test_fixed"]["effect"] == pytest.approx(0.11, abs=0.01)
    assert "n=20 is too small to catch any fault, since it returned rows of 200" in result.text
    assert "width 4, but dim=3; give rows of width 3" in result.text


REFUSED = {
    'test="same", effect=1.5': "must be 1 at most",
    'test="same", effect=0.1, dim=0': "dim=0 must be a whole number, 1 or more",
    'test="independent", effect=0.1, dim=1': "dim=1 must be a whole number, 2 or more",
    'test="invariant", tolerance=0.001': "tolerance= does not belong",
    'test="same", n=100, tolerance=1': "tolerance=1 must be below 1",
    "dist=stats.dirichlet, effect=0.1": "needs its parameters",
    "dist=stats.dirichlet([1, 1]), effect=0.1, dim=3": "dim=3 must be 2",
    'dist=stats.dirichlet([1, 1]), effect=0.1, test="ks"': "remove test=",
    "dist=stats.dirichlet([1, 1]), detect=stats.dirichlet([1, 2])": "does not belong to a multi",
    "dist=stats.multinomial([5, 6], [0.5, 0.5]), effect=0.1": "one valid set of parameters",
}


def test_bad_markers_are_refused_before_the_run(suite):
    tests = (f"@familywise({marker})\ndef test_{i}(n): pass" for i, marker in enumerate(REFUSED))
    result = suite.write("\n".join(tests)).run()
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    for index, words in enumerate(REFUSED.values()):
        assert re.search(f"test_{index}: .*{words}", result.text)
