import pytest


@pytest.mark.parametrize(("dist", "where"), [("load", "setup"), ("loadgroup", "call")])
def test_a_crash_in_a_workers_first_test_is_recognised(suite, dist, where):
    suite.write(f"""
    pytestmark = [familywise, pytest.mark.xdist_group("g")]
    @pytest.fixture
    def fatal(): {where == "setup"} and os._exit(1)
    def test_crash(fatal): os._exit(1)
    """)
    result = suite.run("-n1", f"--dist={dist}", "--max-worker-restart=0")
    assert (result.ret, result.outcomes) == (1, ["failed"])
