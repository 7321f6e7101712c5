import pytest

NOT_PVALUES = {
    "None": "returned None and recorded no p-value",
    "np.nan": "is NaN",
    "True": "a bool",
    "np.True_": "a bool",
    "'0.5'": "is text",
    "1.5": "outside [0, 1]",
    "-1e-9": "outside [0, 1]",
    "np.inf": "outside [0, 1]",
    "0.5j": "hand in a p-value",
    "[]": "is empty",
    "{}": "is empty",
    "np.empty(0)": "is empty",
    "[0.5, None]": "value[1] is None",
    "np.array([True])": "a bool",
    "{'a': np.array([[0.5, np.nan]])}": "value['a'][0, 1] is NaN",
    "np.ma.masked_less([0.1, 0.9], 0.5)": "value[0] is NaN",
    "(p for p in [0.5])": "hand in a p-value",
    "stats.describe([1, 2])": "with no .pvalue",
    "stats.anderson(np.arange(9.0))": "AndersonResult, which has no p-value",
    "__import__('asyncio').sleep(0)": "never awaited",
}


def test_anything_but_a_pvalue_fails_and_says_so(suite):
    result = suite.pvalues(*NOT_PVALUES).run("-vv")
    result.assert_outcomes(failed=len(NOT_PVALUES))
    for index, says in enumerate(NOT_PVALUES.values()):
        (line,) = (s for s in result.outlines if s.startswith(f"FAILED test_it.py::test_{index} "))
        assert says in line


def test_several_pvalues_are_combined_and_the_guilty_one_named(suite):
    result = suite.pvalues(
        "[0.5, 1e-4, 0.9]",
        "{'x': 0.5, 'y\\x1b': np.float32(0.25) / 1024}",
        "stats.ttest_1samp([[1, 9], [-1, 9.001], [0, 9.002]], 0)",
        "record(0.5) or record([0.3, 1e-4], label='late') or 0.9",
        "np.full((2, 2), 0.5)",
    ).run()
    assert result.outcomes == ["failed"] * 4 + ["passed"]
    assert [result.tests[f"test_{i}"]["p"] for i in (0, 1, 3, 4)] == [3 * 1e-4, 2**-11, 4e-4, 1]
    for culprit in ("value[1]", r"value['y\x1b']", "from late[1]"):
        assert culprit in result.text


def test_a_test_is_sized_for_its_checks_whether_declared_or_not(suite):
    suite.write("""
    @pytest.mark.parametrize("declared", [1, 3])
    @familywise(test="z", effect=0.3, checks=lambda declared: declared)
    def test_it(declared, n): return [0.5] * 3
    """)
    result = suite.run("--holm-alpha=0.1", "--familywise-sizing=bonferroni")
    assert [test["planned_n"] for test in result.report["tests"]] == [[88], [117]]
    assert [test["looks"][-1]["n"] for test in result.report["tests"]] == [117, 117]
    assert result.ret == 0 and "declare checks=3" in result.text


@pytest.mark.parametrize(
    ("marker", "outcome"),
    [("n=50", "failed"), ("test='ks', effect=0.1", "failed"), ("n=50, checks=50", "passed")],
)
def test_samples_are_not_taken_for_pvalues(suite, marker, outcome):
    result = suite.write(f"@familywise({marker})\ndef test_it(n): return np.full(n, 0.5)").run()
    assert result.outcomes == [outcome]
    assert ("add dist= to the marker" in result.text) == (outcome == "failed")


def test_many_undeclared_pvalues_under_a_bare_marker_get_a_note(suite):
    suite.pvalues("np.full(500, 0.5)").run().stdout.fnmatch_lines(["*gave 500 p-values*dist=*"])
