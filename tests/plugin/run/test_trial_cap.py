import re

import pytest

SUITE = """
def call():
    with open("calls", "a") as file: file.write("x")
@pytest.mark.parametrize("i", range(4))
@familywise(test="rate", rate=0.9, n=30, concurrency=lambda i: 1 + i)
def test_rate(i): call()
@repeated(times=30, threshold=30)
def test_repeated(): call()
@familywise(effect=0.1, test="ks")
def test_samples(n): return 0.5
"""


@pytest.mark.parametrize("cap", [150, 149, 70])
def test_the_cap_holds_for_the_whole_run(suite, cap):
    result = suite.write(SUITE).run(f"--familywise-max-trials={cap}")
    assert (suite.path / "calls").stat().st_size == cap
    assert result.tests["test_samples"]["outcome"] == "passed"
    assert result.outcomes.count("passed") <= 1 + cap // 30
    assert result.ret == ("undecided after" in result.text) == (cap < 150)


def test_workers_share_the_cap(suite):
    suite.write("""
    @pytest.mark.parametrize("i", range(4))
    @repeated(times=30, threshold=30)
    def test_it(i):
        with open("calls", "a") as file: file.write("x")
    """)
    result = suite.run("--familywise-max-trials=70", "-n2")
    assert (suite.path / "calls").stat().st_size == 70
    assert result.outcomes.count("passed") <= 2 and "undecided after" in result.text


def test_a_batch_counts_each_of_its_trials_and_shrinks_to_fit(suite):
    suite.write("""
    @familywise(test="rate", rate=0.9, n=30, batch=8)
    def test_it(n): return print(f"batch of {n}.") or [True] * n
    """)
    result = suite.run("--familywise-max-trials=11", "-s")
    assert re.findall(r"batch of (\d)", result.text) == ["8", "3"]
    assert "undecided after 11 trials" in result.text


def test_a_test_that_only_skips_is_skipped_at_the_cap(suite):
    suite.write("@repeated(times=30)\ndef test_it(): pytest.skip()")
    suite.run("--familywise-max-trials=5").assert_outcomes(skipped=1)


def test_retries_count(suite):
    suite.write("""
    @familywise(test="rate", rate=0.9, n=30, retry_on=OSError)
    def test_it(): raise OSError(print("trial"))
    """)
    result = suite.run("--familywise-max-trials=3", "-s")
    assert result.text.count("trial\n") == 3 and "undecided after 0 trials" in result.text


def test_a_claim_that_is_already_proved_stands(suite):
    suite.write("@repeated(times=100, threshold=5)\ndef test_it(): pass")
    suite.run("--familywise-max-trials=5").assert_outcomes(passed=1)
