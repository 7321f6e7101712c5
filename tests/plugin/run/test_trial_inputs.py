"""A fixture is set up once, so what it draws must not be counted once for each trial."""

import re

import pytest

PRELUDE = """
import dataclasses, itertools, random
class Model:
    def __init__(self, source): self.source = source
    def __call__(self): return self.source.random()
class Key(Model):
    def __call__(self):
        self.source += 1
        return random.Random(self.source).random()
UNSEEDED = np.random.default_rng()
@pytest.fixture(scope="session")
def lasting(): return np.random.default_rng()
@dataclasses.dataclass
class Task:
    difficulty: float
@pytest.fixture
def made(seed): return np.random.default_rng(seed)
@pytest.fixture
def seeded(seed):
    np.random.seed(seed)
    return seed
@pytest.fixture
def unseeded(): return np.random.default_rng()
@pytest.fixture
def fixed(): np.random.seed(0)
"""
# For each name: the fixture's parameters, what it returns, and what the trial asserts.
DRAWN = {
    "rng": ("rng", "rng.random() < 0.7", "x"),
    "seed": ("seed", "np.random.default_rng(seed).random() < 0.7", "x"),
    "python": ("seed", "random.Random(seed).random()", "x < 0.7"),
    "the_seed": ("seed", "seed", "np.random.default_rng(x).random() < 0.7"),
    "made": ("made", "made.random()", "x < 0.7"),
    "spawned": ("rng", "float(np.random.default_rng(rng.integers(9**9)).random())", "x < 0.7"),
    "global": ("seeded", "np.random.rand()", "np.random.rand() < x"),
    "dataclass": ("seed", "Task(random.Random(seed).random())", "random.random() < x.difficulty"),
    "array_of_one": ("rng", "rng.random(1)", "rng.random() < x[0]"),
    "pair": ("rng", "rng.random(), rng.choice(['a', 'b'])", "rng.random() < x[0]"),
    "asked_for": ("request", "request.getfixturevalue('rng').random()", "x < 0.7"),
}
SAME_OUTCOME = {
    "array": ("rng", "rng.normal(size=30)", "x.mean() < 0.1"),
    "rng_unused": ("rng", "rng.normal(size=30)", "rng and x.mean() < 0.1"),
    "and_kept": ("rng", "rng.random(), Model(rng)", "x[0] < 0.7"),
    "modules_rng": ("", "UNSEEDED.random()", "x < 0.7"),
    "sessions_rng": ("lasting", "lasting.random()", "x < 0.7"),
    "closure": ("seed", "lambda: random.Random(seed).random()", "x() < 0.7"),
    "global": ("", "random.choice(['easy', 'hard'])", "x == 'easy'"),
    "numpy": ("", "np.random.rand()", "x < 0.7"),
    "entropy": ("", "np.random.default_rng().random() < 0.7", "x"),
    "projects_rng": ("unseeded", "unseeded.random()", "x < 0.7"),
}
FRESH = {
    "weights": ("rng", "rng.normal(size=3)", "x @ rng.normal(size=3) < 99"),
    "data_set": ("rng", "[(k, rng.random()) for k in range(9)]", "x[seed % 9][1] < 2"),
    "drawn_and_kept": ("rng", "rng.normal(size=3), Model(rng)", "x[1]() < 2"),
    "weights_unseeded_trials": ("rng", "rng.normal(size=3)", "np.random.default_rng().choice(x)"),
    "weights_modules_rng": ("rng", "rng.normal(size=3)", "UNSEEDED.choice(x)"),
    "popped": ("rng", "rng.random(999).tolist()", "x.pop() < 2"),
    "key": ("seed", "Key(seed)", "x() < 2"),
    "never_needed": ("seed", "Model(np.random.default_rng(seed))", "x"),
    "seeds_globals": ("rng", "random.seed(rng.bytes(4) + os.urandom(4))", "True"),
    "rng": ("rng", "rng", "x.random() < 2"),
    "kept": ("rng", "Model(rng)", "x() < 2"),
    "closure": ("rng", "lambda: rng.random()", "x() < 2"),
    "generator": ("rng", "(rng.random() for _ in itertools.count())", "next(x) < 2"),
    "pool": ("rng", "iter(rng.random(999))", "next(x) < 2"),
    "made": ("made", "Model(made)", "x() < 2"),
    "python": ("seed", "Model(random.Random(seed))", "x() < 2"),
    "legacy": ("seed", "np.random.RandomState(seed).rand", "x() < 2"),
    "child": ("rng", "Model(np.random.default_rng(rng.integers(9**9)))", "x() < 2"),
    "law": ("rng", "lambda law=stats.norm(): law.rvs(random_state=rng)", "x() < 99"),
    "globals": ("seeded", "seeded", "np.random.rand() < 2"),
    "fixed_seed": ("", "np.random.default_rng(0).random(9)", "x.size"),
    "fixed_legacy": ("", "np.random.RandomState(0).rand(9)", "x.size"),
    "fixed_global": ("fixed", "np.random.rand(9)", "x.size"),
    "password": ("", "__import__('secrets').token_hex()", "x"),
    "unseeded": ("unseeded", "Model(unseeded)", "x() < 2"),
}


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


MARKERS = ['familywise(test="rate", rate=0.95, effect=0.1)', "repeated(times=20, threshold=20)"]


@pytest.mark.parametrize("marker", MARKERS)
@pytest.mark.parametrize(
    ("table", "says"),
    [(DRAWN, "the fixture 'x' draws from"), (SAME_OUTCOME, "the trials drew nothing")],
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


def test_a_batch_that_a_fixture_drew_is_refused(suite):
    suite.write("""
    @pytest.fixture
    def outcomes(rng): return rng.random(64) < 0.9
    @familywise(test="rate", rate=0.5, effect=0.1, batch=64)
    def test_it(outcomes, n): return outcomes[:n]
    """)
    assert "the trials drew nothing" in suite.run().tests["test_it"]["message"]
