"""A project that freezes the clock, even before we load our hooks, does not freeze ours."""

import pytest


@pytest.fixture
def frozen(suite):
    suite.pytester.makeconftest("""
    import freezegun
    freezegun.freeze_time("2100-01-01").start()
    from pytest_familywise.plugin.output import progress
    progress.LIVE_PAUSE = progress.LINE_PAUSE = 0.001
    """)
    return suite


def test_progress_is_printed_and_retries_end(frozen):
    frozen.write("""
    import time
    @repeated(times=1)
    def test_it(): time.sleep(0.002)
    @familywise(test="rate", rate=1, n=20, retry_on=OSError)
    def test_down(): raise OSError
    """)
    flags = "-ofamilywise_retry_seconds=0.2", "-ptimeout", "--timeout=60"
    result = frozen.run(*flags, fresh_process=True)
    assert result.outcomes == ["failed", "passed"] and "the service gave no answer" in result.text
    assert "test_it is still running" in result.text
