import pytest

from tests.simulation import Simulation


def test_only_a_worse_candidate_fails(suite):
    suite.write("""
    @pytest.mark.parametrize("change", [-2, 0, 2])
    @pytest.mark.parametrize("lower", [False, True])
    @familywise(test="paired", effect=1, bounds=(0, 20), lower_is_better=lambda lower: lower)
    def test_it(lower, change, rng):
        old = rng.uniform(5, 15)
        return np.array([old, old + change])
    """)
    result = suite.run("--familywise-alpha=1e-6")
    failed = [name for name, test in result.tests.items() if test["outcome"] == "failed"]
    assert failed == ["test_it[False--2]", "test_it[True-2]"]
    result.stdout.fnmatch_lines(
        ["*mean change -2 in * no lower than*", "*mean change +2 in * no higher than*"]
    )


@pytest.mark.parametrize("returned", ["0.5", "(1, 1, 1)", "'ab'", "None"])
def test_anything_but_a_pair_fails(suite, returned):
    suite.write(f"@familywise(test='paired', effect=0.1)\ndef test_it(): return {returned}")
    result = suite.run()
    assert result.ret == 1 and "return two scores, the reference's first" in result.text


def test_the_power_holds_for_pairs_that_always_disagree():
    simulation = Simulation({"test": "paired", "effect": 0.6})
    power, _ = simulation.power(lambda rng: (1, 0) if rng.random() < 0.8 else (0, 1), 300)
    assert 0.8 <= power < 0.93
