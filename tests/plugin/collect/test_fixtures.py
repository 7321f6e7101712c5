import sys

import pytest

SEQUENTIAL = ["--familywise-sizing=sequential", "--holm-alpha=1e-6"]


@pytest.mark.parametrize("flags", [[], ["-k", "unmarked"]])
@pytest.mark.parametrize("name", ["rng", "seed"])
def test_an_autouse_fixture_may_take_our_streams(suite, name, flags):
    suite.write(f"""
    @pytest.fixture(autouse=True)
    def noise({name}): assert {name} is not None
    def test_unmarked(): pass
    @familywise
    def test_marked(): return 1
    """)
    suite.run(*flags).assert_outcomes(passed=1 if "-k" in flags else 2)


def test_a_fixture_can_ask_for_n_as_it_runs(suite):
    suite.write("""
    @pytest.fixture
    def data(request): return request.getfixturevalue("rng").random(request.getfixturevalue("n"))
    @pytest.fixture
    def idle(request): pass
    pytestmark = familywise(dist=stats.uniform(), effect=0.1)
    def test_through_the_fixture(data): return data
    def test_as_well(n, data):
        assert len(data) == n
        return data
    def test_never(idle, rng): return 1
    """)
    result = suite.run(*SEQUENTIAL)
    assert result.outcomes == ["passed", "passed", "failed"]
    for test in result.report["tests"][:2]:
        assert [look["n"] for look in test["looks"]] == test["planned_n"][-1:]


def test_a_size_that_nothing_asked_for_fails(suite):
    suite.write("@familywise(n=5)\ndef test_it(request): return 1")
    suite.run().stdout.fnmatch_lines(["the test has a size but never takes 'n'*"])


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are lazy from Python 3.14")
def test_lazy_annotations(suite):
    suite.write("""
    def law(a: Absent) -> Absent: return stats.gamma(a)
    @pytest.mark.parametrize("a", [2])
    @familywise(dist=law, effect=0.1)
    def test_it(a: Absent, n: Absent, rng: Absent) -> Absent: return rng.gamma(a, size=n)
    class Test(unittest.TestCase):
        @familywise(n=5)
        def test_it(self, n: Absent) -> Absent: return 1
    """)
    assert suite.run().outcomes == ["passed", "passed"]


@pytest.mark.parametrize(("shift", "outcome"), [(0, "passed"), (1, "failed")])
def test_the_body_can_fetch_a_fixture_that_takes_n(suite, shift, outcome):
    suite.write(f"""
    @pytest.fixture
    def reference(n, rng): return rng.normal(size=n)
    @familywise(test="same", effect=0.1)
    def test_it(n, rng, request):
        return request.getfixturevalue("reference"), rng.normal({shift}, size=n)
    """)
    test = suite.run(*SEQUENTIAL).tests["test_it"]
    assert (test["outcome"], test["looks"][-1]["n"]) == (outcome, test["planned_n"][-1])


SEEDS = """
    def note(seed): open("seeds", "a").write(f"{seed} ")
    @familywise(test="z", effect=0.3)
    def test_looks(n, seed): return note(seed) or 0.01
    class Test(unittest.TestCase):
        @repeated(times=50)
        def test_trials(self, seed): note(seed)
"""


def test_seed_is_fresh_for_each_look_and_trial_and_repeats_with_the_runs(suite):
    def seeds(seed):
        suite.run("--familywise-sizing=sequential", "--holm-alpha=1e-6", seed=seed)
        path = suite.path / "seeds"
        found = [int(word) for word in path.read_text().split()]
        path.unlink()
        return found

    suite.write(SEEDS)
    first = seeds(1)
    assert len(set(first)) == len(first) > 53 and 0 <= min(first) <= max(first) < 2**32
    assert seeds(1) == first and not set(seeds(2)) & set(first)


def test_a_users_own_seed_wins(suite):
    suite.write("""
    @pytest.mark.parametrize("seed", [3])
    @familywise
    def test_parameter(seed): return seed / 10
    @familywise
    def test_default(seed=4): return seed / 10
    class Test:
        @pytest.fixture
        def seed(self): return 5
        @familywise
        def test_fixture(self, seed): return seed / 10
    """)
    assert [test["p"] for test in suite.run().report["tests"]] == [0.3, 0.4, 0.5]


def test_global_generators_are_seeded_on_request_and_each_differently(suite):
    suite.write("""
    import random, sys, types
    torch = types.SimpleNamespace(manual_seed=lambda seed: setattr(torch, "seed", seed), seed=0)
    @pytest.fixture
    def early(monkeypatch):
        monkeypatch.setitem(sys.modules, "torch", torch)
        return random.random()
    @familywise(test="z", effect=0.3)
    def test_it(n, early):
        open("draws", "a").write(f"{early} {random.random()} {np.random.rand()} {torch.seed} ")
        return 0.01
    """)

    def draws(*flags):
        suite.run("--familywise-sizing=sequential", "--holm-alpha=1e-6", *flags)
        found = (suite.path / "draws").read_text().split()
        (suite.path / "draws").unlink()
        return found

    seeded = draws("-ofamilywise_seed_globals=true")
    assert len(set(seeded)) == 1 + 3 * 3
    assert draws("-ofamilywise_seed_globals=true") == seeded
    assert not set(draws()) & set(seeded)
