"""A project that freezes the clock, even before we load our hooks, does not freeze ours."""

import pytest


@pytest.fixture
def frozen(suite):
    suite.pytester.makeconftest("""
    import freezegun
    freezegun.freeze_time("2100-01-01").start()
    from pytest_familywise.plugin.output import progress
    progress.LINE_PAUSE = 0.2
    """)
    return suite


def test_progress_is_printed(frozen):
    frozen.write("""
    import time
    @repeated(times=1)
    def test_it():
        while "test_it is still running" not in open("stdout").read(): time.sleep(0.05)
    """)
    result = frozen.run("-ptimeout", "--timeout=20", fresh_process=True)
    assert result.outcomes == ["passed"]


def test_retries_end(frozen):
    frozen.write("""
    @familywise(test="rate", rate=1, n=20, retry_on=OSError)
    def test_it(): raise OSError
    """)
    flags = "-ofamilywise_retry_seconds=0.2", "-ptimeout", "--timeout=20"
    assert "the service gave no answer" in frozen.run(*flags, fresh_process=True).text
