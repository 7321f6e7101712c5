import re


def test_users_text_stays_text_in_plots_and_their_names(suite):
    suite.write(r"""
    @pytest.mark.parametrize("x", ["../../$\\frac{$", "../..-$\\frac{$", "x" * 400])
    @familywise(dist={"$\\bad{$": 0.5, "\x1b[2J\ud800": 0.5}, effect=0.3)
    def test_it(x, n): return ["$\\bad{$"] * n
    """)
    result = suite.run("--familywise-plots=plots")
    result.assert_outcomes(failed=3)
    names = [path.name for path in (suite.path / "plots").iterdir()]
    assert len(names) == 3 and all(re.fullmatch(r"[\w-]{1,120}\.png", name) for name in names)
    assert "\x1b" not in result.text
