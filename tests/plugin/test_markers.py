import pytest


@pytest.fixture
def listed(suite):
    suite.pytester.makeini("[pytest]\nmarkers = repeated(count): the project's own")
    return suite


@pytest.mark.parametrize(
    ("arguments", "calls"), [("3", 1), ("count=3", 1), ("", 1), ("times=3, threshold=3", 3)]
)
def test_a_project_that_registers_repeated_keeps_its_own_uses(listed, arguments, calls):
    result = listed.write(f"@repeated({arguments})\ndef test_it(): print('trial')").run("-s")
    assert (result.ret, result.text.count("trial\n")) == (0, calls)
    assert len(result.report["repeated"]) == (calls > 1)


@pytest.mark.parametrize("arguments", ["time=3", "times=30, HO=0.5"])
def test_a_typo_does_not_turn_our_marker_off(listed, arguments):
    result = listed.write(f"@repeated({arguments})\ndef test_it(): pass").run()
    assert result.ret == pytest.ExitCode.USAGE_ERROR
