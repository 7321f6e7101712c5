"""A fixture is set up once, so what it draws must not be counted once for each trial."""

import pytest

PRELUDE = """
import dataclasses, itertools, random
class Model:
    def __init__(self, source): self.source = source
    def __call__(self): return self.source.random()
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
    "and_kept": ("rng", "rng.random(), Model(rng)", "x[0] < x[1]()"),
    "asked_for": ("request", "request.getfixturevalue('rng').random()", "x < 0.7"),
}
SAME_OUTCOME = {
    "closure": ("seed", "lambda: random.Random(seed).random()", "x() < 0.7"),
    "global": ("", "random.choice(['easy', 'hard'])", "x == 'easy'"),
    "numpy": ("", "np.random.rand()", "x < 0.7"),
    "entropy": ("", "np.random.default_rng().random() < 0.7", "x"),
    "projects_rng": ("unseeded", "unseeded.random()", "x < 0.7"),
}
FRESH = {
    "rng": ("rng", "rng", "x.random() < 2"),
    "kept": ("rng", "Model(rng)", "x() < 2"),
    "closure": ("rng", "lambda: rng.random()", "x() < 2"),
    "generator": ("rng", "(rng.random() for _ in itertools.count())", "next(x) < 2"),
    "pool": ("rng", "iter(rng.random(999))", "next(x) < 2 + random.random()"),
    "made": ("made", "Model(made)", "x() < 2"),
    "python": ("seed", "Model(random.Random(seed))", "x() < 2"),
    "legacy": ("seed", "np.random.RandomState(seed).rand", "x() < 2"),
    "child": ("rng", "Model(np.random.default_rng(rng.integers(9**9)))", "x() < 2"),
    "law": ("rng", "lambda law=stats.norm(): law.rvs(random_state=rng)", "x() < 99"),
    "globals": ("seeded", "seeded", "np.random.rand() < 2"),
    "fixed_seed": ("", "np.random.default_rng(0).random(9)", "x.size"),
    "fixed_global": ("fixed", "np.random.rand(9)", "x.size"),
    "password": ("", "__import__('secrets').token_hex()", "x"),
    "unseeded": ("unseeded", "Model(unseeded)", "x() < 2"),
}


def run(suite, marker, table):
    classes = (
        f"class Test_{name}:\n"
        f"    @pytest.fixture\n    def x(self, {takes}): return {value}\n"
        f"    @{marker}\n    def test_it(self, x): assert {check}\n"
        for name, (takes, value, check) in table.items()
    )
    result = suite.write(PRELUDE + "".join(classes)).run()
    assert len(result.outcomes) == len(table)
    return result


MARKERS = ['familywise(test="rate", rate=0.95, effect=0.1)', "repeated(times=20, threshold=20)"]


@pytest.mark.parametrize("marker", MARKERS)
@pytest.mark.parametrize(
    ("table", "says"), [(DRAWN, "the fixture 'x' draws from"), (SAME_OUTCOME, "every trial had")]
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


def test_set_up_may_keep_a_generator_but_not_draw(suite):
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
    """)
    assert suite.run().outcomes == ["passed", "failed"]
