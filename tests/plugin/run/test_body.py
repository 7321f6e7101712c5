import sys

import pytest

ASYNC = ["-p", "asyncio", "-p", "anyio", "-oasyncio_default_fixture_loop_scope=function"]


@pytest.mark.parametrize("library", ["anyio", "asyncio"])
def test_an_assertion_in_a_task_group_is_one_failed_trial(suite, library):
    if library == "asyncio" and sys.version_info < (3, 11):
        pytest.skip("asyncio.TaskGroup is new in Python 3.11")
    group, start = {
        "anyio": ("anyio.create_task_group()", "start_soon(task, fault)"),
        "asyncio": ("asyncio.TaskGroup()", "create_task(task(fault))"),
    }[library]
    suite.write(f"""
    import anyio, asyncio
    @pytest.fixture
    def anyio_backend(): return "asyncio"
    async def task(fault):
        if fault: raise fault("wrong answer")
    @pytest.mark.{library}
    @pytest.mark.parametrize("error", [AssertionError, KeyError])
    @repeated(times=10, threshold=7)
    async def test_it(error, calls=[]):
        calls.append(0)
        async with {group} as group:
            for fault in (AssertionError, error) if len(calls) % 10 < 3 else ():
                group.{start}
    """)
    result = suite.run(*ASYNC, fresh_process=True)
    assert [test["passes"] for test in result.report["repeated"]] == [7, None]
    assert result.outcomes == ["passed", "failed"]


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
    assert len(set(first)) == 53 and 0 <= min(first) <= max(first) < 2**32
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


def test_trials_that_get_their_seed_from_a_fixture_are_told(suite):
    suite.write("""
    @pytest.fixture
    def key(seed): return seed
    pytestmark = repeated(times=3)
    def test_shared(key): pass
    def test_fresh(key, seed): pass
    """)
    (note,) = (line for line in suite.run().outlines if "only through a fixture" in line)
    assert note.startswith("familywise: test_it.py::test_shared gets seed")
