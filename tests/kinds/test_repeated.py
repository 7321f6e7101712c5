import pytest


def gated(marker, passes):
    return f"""
    calls = []
    @repeated({marker})
    def test_it():
        calls.append(0)
        assert len(calls) <= {passes}
    """


BAYES = "n=20, success_rate_threshold=0.7, posterior_threshold_probability=0.9"


@pytest.mark.parametrize(
    ("marker", "times", "needed"),
    [
        ("times=100, H0=0.90, ci=0.95", 100, 96),
        ("n=200, null=0.85, ci=0.99", 200, 184),
        ("times=500, H0=0.75", 500, 394),
        ("times=7, H0=0", 7, 1),
        ("times=20, threshold=19", 20, 19),
        ("times=5", 5, 1),
        # P(rate > 0.7) is 0.914 under Beta(18, 4) and 0.802 under Beta(17, 5).
        (BAYES, 20, 17),
        (f"{BAYES}, prior_passes=10, prior_beta=1", 20, 15),
        (f"{BAYES}, prior_alpha=1, prior_failures=3", 20, 19),
    ],
)
def test_the_passes_needed(suite, marker, times, needed):
    for passes, outcome in ((needed, "passed"), (needed - 1, "failed")):
        result = suite.write(gated(marker, passes)).run("--strict-markers")
        result.assert_outcomes(**{outcome: 1})
        assert (result.tests["test_it"]["passes"], result.tests["test_it"]["trials"]) == (
            passes,
            times,
        )


def test_the_result_is_in_words_and_outside_the_family(suite):
    suite.write(gated("times=100, H0=0.9", 96) + "\n    @familywise\n    def test_p(): return 0.04")
    result = suite.run()
    assert result.outcomes == ["failed", "passed"]
    assert (
        "96 of 100 trials passed, 95% Wilson interval [0.9016, 0.9843]; "
        "proved: the pass rate is above 90%, with 95% confidence"
    ) in result.text


def test_stopping_at_the_threshold(suite):
    result = suite.write(gated("times=50, threshold=3, stop_if_threshold_met=True", 50)).run()
    assert (result.ret, result.tests["test_it"]["trials"]) == (0, 3)


@pytest.mark.parametrize(
    ("marker", "smallest"),
    [("times=10, H0=0.9", 35), ("times=19, threshold=20", 20), (BAYES.replace("20", "3"), 6)],
)
def test_a_gate_that_cannot_pass_fails_at_once(suite, marker, smallest):
    result = suite.write(f"@repeated({marker})\ndef test_it(): open('ran', 'w')").run()
    result.assert_outcomes(failed=1)
    assert f"use times={smallest} or more" in result.text
    assert not (suite.path / "ran").exists()


def test_a_failure_counts_the_assertions_and_shows_one_traceback(suite):
    suite.write("""
    numbers = iter(range(30))
    @repeated(times=30, threshold=30)
    def test_it():
        i = next(numbers)
        if i < 5: pytest.fail("too long" if i < 3 else "rude")
        assert i >= 25
    """)
    result = suite.run()
    result.stdout.fnmatch_lines(
        [
            "pass rate not proved: 5 of 30 trials passed, 30 needed",
            "*20 x test_it.py:*: such as assert 5 >= 25",
            "*3 x test_it.py:*: too long",
            "*2 x test_it.py:*: rude",
            "> *assert i >= 25",
        ]
    )
    assert result.text.count("def test_it") == 1


@pytest.mark.parametrize("marker", ["repeated(times=9)", 'familywise(test="rate", rate=0.5, n=30)'])
@pytest.mark.parametrize(
    ("action", "outcome", "says"),
    [
        ("1 / 0", "failed", "ZeroDivisionError"),
        ("return False", "failed", "a trial returned False"),
        ("__import__('signal').raise_signal(14)", "failed", "Timeout"),
    ],
)
def test_an_error_or_a_returned_value_ends_the_test(suite, marker, action, outcome, says):
    suite.write(f"""
    @{marker}
    def test_it(calls=[]):
        calls.append(0), print("trial")
        if len(calls) == 3: {action}
    """)
    limit = 200 if says == "Timeout" else 0
    result = suite.run("-s", "-rA", "-p", "timeout", f"--timeout={limit}")
    result.assert_outcomes(**{outcome: 1})
    assert says in result.text and result.text.count("trial\n") == 3


def test_a_rate_test_runs_its_trials_with_one_set_of_fixtures(suite):
    suite.write("""
    draws = []
    @pytest.fixture
    def once():
        yield draws.append(None)
        assert len(set(draws)) == len(draws) == 21
    @familywise(test="rate", rate=0.95, effect=0.05)
    def test_it(once, rng):
        draws.append(rng.random())
        assert len(draws) > 30, "wrong answer"
    """)
    result = suite.run()
    result.assert_outcomes(failed=1)
    assert result.tests["test_it"]["p"] == pytest.approx((0.05 / 0.1) ** 20)
    result.stdout.fnmatch_lines(["*: 0 of 20 trials passed*", "*20 x test_it.py:*: wrong answer"])


def test_at_rate_one_a_single_failure_rejects(suite):
    suite.write("""
    @pytest.mark.parametrize("bad", [5, None])
    @familywise(test="rate", rate=1, effect=0.05)
    def test_it(bad, calls=[]):
        calls.append(0)
        assert len(calls) != bad
    """)
    assert [test["p"] for test in suite.run().report["tests"]] == [0, 1]


def test_memory_does_not_grow_with_the_trials(suite):
    suite.write("""
    import gc, itertools
    counter, objects = itertools.count(), []
    @repeated(times=6_001)
    def test_it():
        if (i := next(counter)) in (1_000, 6_000):
            gc.collect()
            objects.append(__import__("sys").getallocatedblocks())
        assert i % 2, f"trial {i}"
    def test_growth(): assert objects[1] - objects[0] < 1_000
    """)
    suite.run().assert_outcomes(passed=2)


def test_pytest_repeated_keeps_its_marker(suite):
    suite.pytester.makepyfile(**{"pytest_repeated/__init__": "", "pytest_repeated/plugin": ""})
    suite.pytester.syspathinsert()
    suite.write("@repeated(times=3, theirs=1)\ndef test_it(): print('trial')")
    result = suite.run("-s", "-p", "pytest_repeated.plugin")
    assert (result.ret, result.text.count("trial\n")) == (0, 1)


@pytest.mark.parametrize(
    ("marker", "passes", "outcome", "trials"),
    [
        ("times=100, H0=0.9", 100, "passed", 96),
        ("times=100, H0=0.9", 95, "failed", 100),
        ("times=100, H0=0.9", 0, "failed", 5),
        ("times=20, threshold=19", 3, "failed", 5),
        (BAYES, 20, "passed", 17),
    ],
)
def test_stop_early_stops_once_the_verdict_is_certain(suite, marker, passes, outcome, trials):
    test = suite.write(gated(f"{marker}, stop_early=True", passes)).run().tests["test_it"]
    assert (test["outcome"], test["trials"]) == (outcome, trials)
