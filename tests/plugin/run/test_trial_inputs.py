"""A fixture is set up once, so what it draws must not be counted once for each trial."""

import re

import numpy as np
import pytest

PRELUDE = """
import itertools, random
class Model:
    def __init__(self, source): self.source = source
    def __call__(self): return self.source.random()
@pytest.fixture
def made(seed): return np.random.default_rng(seed)
"""
# For each name: the fixture's parameters, what it returns, and what the trial asserts.
SCALARS = {
    "bool": ("rng", "rng.random() < 0.7", "x"),
    "numpy": ("rng", "rng.integers(9)", "rng.random() < x"),
    "text": ("rng", "rng.choice(['easy', 'hard'])", "x == 'easy'"),
    "seed": ("seed", "random.Random(seed).random()", "x < 0.7 or seed"),
}
SAME_OUTCOME = {
    "list": ("rng", "[rng.uniform()]", "x[0] < 0.7"),
    "rng_unused": ("rng", "rng.normal(size=30)", "rng and x.mean() < 0.1"),
    "and_kept": ("rng", "rng.random(), Model(rng)", "x[0] < 0.7"),
    "asked_for": ("request", "request.getfixturevalue('rng').random()", "x < 0.7"),
}
FRESH = {
    "the_seed": ("seed", "seed", "x >= 0"),
    "weights": ("rng", "rng.normal(size=3)", "x @ rng.normal(size=3) < 99"),
    "data_set": ("rng", "[(k, rng.random()) for k in range(9)]", "x[seed % 9][1] < 2"),
    "drawn_and_kept": ("rng", "rng.normal(size=3), Model(rng)", "x[1]() < 2"),
    "outcomes_differ": ("rng", "rng.random(), itertools.count()", "next(x[1]) != 1"),
    "kept": ("rng", "Model(rng)", "x() < 2"),
    "never_needed": ("rng", "Model(rng)", "x"),
    "made": ("made", "Model(made)", "x() < 2"),
    "fixed_seed": ("", "np.random.default_rng(0).random()", "x"),
}
if hasattr(np.random.Generator, "spawn"):
    FRESH["child"] = ("rng", "Model(rng.spawn(1)[0])", "x() < 2")
    FRESH["trials_spawn"] = ("rng", "rng.normal(size=3)", "rng.spawn(1)[0].choice(x)")


def run(suite, marker, table):
    def parameters(check):
        return ", ".join(["self", "x", *re.findall(r"\b(rng|seed)\b", check)])

    classes = (
        f"class Test_{name}:\n"
        f"    @pytest.fixture\n    def x(self, {takes}): return {value}\n"
        f"    @{marker}\n    def test_it({parameters(check)}): assert {check}\n"
        for name, (takes, value, check) in table.items()
    )
    result = suite.write(PRELUDE + "".join(classes)).run()
    assert len(result.outcomes) == len(table)
    return result


MARKERS = ['familywise(test="rate", rate=0.95, effect=0.1)', "repeated(times=20, threshold=19)"]


@pytest.mark.parametrize("marker", MARKERS)
@pytest.mark.parametrize(
    ("table", "says"),
    [(SCALARS, "the fixture 'x' draws from"), (SAME_OUTCOME, "the trials drew nothing")],
)
def test_one_draw_for_all_trials_is_refused(suite, marker, table, says):
    result = run(suite, marker, table)
    refusals = [line for line in result.outlines if line.startswith(says)]
    assert len(refusals) == len(table) and "Take rng or seed in the test itself" in refusals[0]


@pytest.mark.parametrize("marker", MARKERS)
def test_fresh_draws_and_fixed_data_are_fine(suite, marker):
    result = run(suite, marker, FRESH)
    assert [name for name, test in result.tests.items() if test["outcome"] != "passed"] == []


def test_a_single_trial_may_take_a_draw(suite):
    assert run(suite, "repeated(times=1)", {"once": ("rng", "rng.random()", "x < 2")}).ret == 0


def test_set_up_may_not_make_the_only_draw(suite):
    suite.write("""
    class Base(unittest.TestCase):
        __test__ = False
        @pytest.fixture(autouse=True)
        def keep(self, rng): self.rng = rng
        @repeated(times=9)
        def test_it(self): assert self.rng.random() < 2
    class TestKept(Base):
        __test__ = True
    class TestDrawn(TestKept):
        def setUp(self): self.answer = self.rng.random()
        @repeated(times=9)
        def test_once(self): assert self.answer < 2
    """)
    assert suite.run().outcomes == ["passed", "passed", "failed"]


@pytest.mark.parametrize("service", ["batch=8", "batch=8, concurrency=2"])
def test_calls_with_streams_of_their_own(suite, service):
    suite.write(f"""
    pytestmark = familywise(test="score", at_least=0.5, effect=0.1, {service})
    @pytest.fixture
    def weights(rng): return rng.random(3)
    def test_no_draw(weights, n, rng): return [weights.sum() > 0] * n
    def test_draws(weights, n, rng): return rng.random(n) < 2
    @familywise(test="rate", rate=0.5, effect=0.1, cases=[1, 2])
    def test_case(weights, case): pass
    """)
    result = suite.run()
    assert result.outcomes == ["failed", "passed", "passed"]
    assert "the trials drew nothing" in result.tests["test_no_draw"]["message"]
