from collections import Counter

from scipy import stats

from tests.simulation import Simulation


def test_cases_are_drawn_evenly_and_independently():
    drawn = []
    marker = {"test": "rate", "rate": 0.5, "n": 4000, "cases": ("a", "b", "c")}
    Simulation(marker).evidence(0, lambda rng, case: drawn.append(case))
    pairs = Counter(zip(drawn[::2], drawn[1::2], strict=True))
    assert len(pairs) == 9 and stats.chisquare(list(pairs.values())).pvalue > 0.001


def test_cases_may_be_arrays_functions_or_depend_on_parameters(suite):
    suite.write("""
    RATE = {"test": "rate", "rate": 1, "n": 30}
    @familywise(**RATE, cases=np.eye(3))
    def test_rows(case): assert case.shape == (3,)
    @familywise(**RATE, cases=[len, abs])
    def test_functions(case): assert case in (len, abs)
    @pytest.mark.parametrize("language", ["en", "fr"])
    @familywise(**RATE, cases=lambda language: [language])
    def test_parameters(language, case): assert case == language
    """)
    suite.run().assert_outcomes(passed=4)


def test_a_fixture_cannot_follow_the_case(suite):
    suite.write("""
    @pytest.fixture
    def answer(case): return case
    @familywise(test="rate", rate=1, n=30, cases=[1, 2])
    def test_it(case, answer): pass
    """)
    assert "the fixture 'answer' takes 'case'" in suite.run().text
