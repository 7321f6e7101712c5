OWN_POWER = "def pytest_addoption(parser): parser.addoption('--power', default='mains')"


def test_a_projects_own_option_wins_over_our_alias_on_controller_and_worker(suite):
    suite.pytester.makeconftest(OWN_POWER)
    suite.write("""
    @familywise
    def test_it(pytestconfig): return float(pytestconfig.getoption("--power") == "battery")
    """)
    result = suite.run("--power", "battery", "--holm-alpha", "0.01", "-n1")
    assert result.outcomes == ["passed"]
    assert (result.report["settings"]["power"], result.report["settings"]["alpha"]) == (0.8, 0.01)


def test_a_conftest_that_is_found_late_may_have_that_option_too(suite):
    suite.write("@familywise\ndef test_it(): return 1", "deep/test_it.py")
    (suite.path / "deep/conftest.py").write_text(OWN_POWER)
    assert suite.run().outcomes == ["passed"]


def test_aliases_work_in_addopts_and_when_a_conftest_loads_us(suite, monkeypatch):
    suite.pytester.makeini("[pytest]\naddopts = --power=0.9")
    assert suite.pvalues(1).run().report["settings"]["power"] == 0.9
    monkeypatch.delenv("PYTEST_ADDOPTS")
    suite.pytester.makeconftest("pytest_plugins = ['pytest_familywise.plugin']")
    assert suite.run().report["settings"]["power"] == 0.9


def test_the_value_of_an_alias_is_not_taken_for_a_path(suite):
    suite.pytester.makeini("[pytest]\ntestpaths = deep")
    suite.write("@familywise\ndef test_it(): return 1", "deep/test_it.py")
    (suite.path / "deep/conftest.py").write_text(OWN_POWER.replace("power", "slow"))
    assert suite.run("--power", "0.9", "--slow=1").report["settings"]["power"] == 0.9
