import pytest


@pytest.mark.parametrize(("dist", "where"), [("load", "setup"), ("loadgroup", "call")])
def test_a_crash_in_a_workers_first_test_is_recognised(suite, dist, where):
    suite.write(f"""
    pytestmark = [familywise, pytest.mark.xdist_group("g")]
    @pytest.fixture
    def fatal(): {where == "setup"} and os._exit(1)
    def test_crash(fatal): os._exit(1)
    """)
    result = suite.run("-n1", f"--dist={dist}", "--max-worker-restart=0")
    assert (result.ret, result.outcomes) == (1, ["failed"])


def test_nothing_in_scipy_or_the_standard_library_is_replaced_while_a_test_runs(suite):
    suite.pytester.makeconftest("""
    import asyncio, concurrent.futures.thread, sys, unittest._log, unittest.mock
    import numpy.random, pytest, scipy.stats
    def functions():
        # pytest sets hooks in these three.
        watched = {"scipy", "numpy", *sys.stdlib_module_names} - {"sys", "threading", "pdb"}
        modules = [m for name, m in sys.modules.items() if name.split(".")[0] in watched]
        values = [value for module in modules for value in vars(module).values()]
        owners = modules + [value for value in values if issubclass(type(value), type)]
        return [(o, name, f) for o in owners for name, f in vars(o).items() if callable(f)]
    def pytest_configure(config):
        config.functions = functions()
    @pytest.fixture
    def look(pytestconfig):
        def look():
            replaced = [(o, n) for o, n, f in pytestconfig.functions if vars(o)[n] is not f]
            # pytest's own way to catch warnings.
            replaced = [entry for entry in replaced if entry[1] != "_showwarnmsg_impl"]
            if replaced: pytest.exit(f"replaced: {replaced}")
        look()
        return look
    """)
    suite.write("""
    import asyncio, sys
    TRIALS = {"test": "rate", "rate": 1, "n": 2, "retry_on": OSError}
    @familywise(dist=stats.norm(), n=100)
    def test_samples(look, n, rng): return look() or rng.normal(size=n)
    @familywise
    def test_pvalue(look): return look() or 1
    @familywise(**TRIALS)
    def test_alone(look):
        look()
        assert len(sys._current_frames()) == 1, "a thread of ours is running"
    @familywise(**TRIALS, concurrency=2)
    def test_threads(look): look()
    class Test(unittest.IsolatedAsyncioTestCase):
        @pytest.fixture(autouse=True)
        def keep(self, look): self.look = look
        @familywise(**TRIALS, concurrency=2)
        async def test_tasks(self):
            self.look()
            assert asyncio.get_running_loop().get_task_factory() is None
    """)
    suite.run(fresh_process=True).assert_outcomes(passed=5)
