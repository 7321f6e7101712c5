"""`over=` in real runs."""

import re
import shlex

import pytest

WALD = """
@pytest.mark.parametrize("scale", [1])
@familywise(dist=lambda mean, scale: stats.expon(scale=mean * scale),
            over={"mean": (0.01, 1e6)}, effect=0.1, points=20)
def test_it(mean, scale, n, rng):
    return rng.exponential(mean * scale * (1.5 if mean > 620 else 1), n)
"""


def test_a_failure_names_its_point_and_replays_it(suite):
    files = ["--familywise-markdown=summary.md", "--familywise-plots=plots"]
    result = suite.write(WALD).run("--familywise-alpha=1e-6", "-rf", *files, "-n1")
    test = result.tests["test_it[1]"]
    mean = test["search"]["point"]["mean"]
    assert test["search"]["regions"]["mean"]["fails"] == [pytest.approx(620, rel=0.02), 1e6]
    assert test["search"]["parametrize"] == f'@pytest.mark.parametrize("mean", [{mean}])'
    rows = [
        f"fails at mean={mean:g}: *",
        "  searched  *mean from 0.01 to 1e+06, at 20 points; it fails at *",
        "  fails  *from about mean=6* upwards",
        "  passes  *at mean=6*",
    ]
    result.stdout.fnmatch_lines([*rows, "FAILED test_it.py::test_it*fails at mean=*"])
    pytest.LineMatcher((suite.path / "summary.md").read_text().split("\n")).fnmatch_lines(rows)
    assert len(list((suite.path / "plots").iterdir())) == 1
    replay = shlex.split(re.sub(r"^.*?pytest ", "", test["replay"]))
    again = suite.run(*replay, seed=None).tests["test_it[1]"]
    assert (again["p"], again["search"]["points"]) == (test["p"], 1)


def test_the_plan_states_the_promise_and_the_cost(suite):
    suite.write("""
    @familywise(test="z", effect=0.3, over={"a": (1e-3, 1e6)})
    def test_it(a, n): return 1
    """)
    result = suite.run("--collect-only")
    result.stdout.fnmatch_lines(
        ["*test_it searches 122 points, to catch Cohen's d of 0.3 over 5% of the space with*0.8"]
    )
    first, second, third = result.tests["test_it"]["planned_n"]
    expected = 122 * (first + 0.13 * second + 0.13 * 0.045 * third)
    stated = re.search(r"([\d,]+) samples expected", result.text)[1]
    assert int(stated.replace(",", "")) == pytest.approx(expected, rel=1e-3)


def test_a_narrow_fault_stays_red_until_it_is_fixed(suite, monkeypatch):
    suite.write("""
    @familywise(over={"a": (2.0, 3)}, points=5)
    def test_it(a):
        broken = os.environ["BROKEN"]
        return float(not (2 < a < 3 if broken == "all" else repr(a) == broken))
    """)
    monkeypatch.setenv("BROKEN", "all")
    point = suite.run(seed=1).tests["test_it"]["search"]["point"]
    monkeypatch.setenv("BROKEN", repr(point["a"]))
    assert suite.run(seed=2).tests["test_it"]["search"]["point"] == point
    assert suite.run("-pno:cacheprovider", seed=2).outcomes == ["passed"]
    monkeypatch.setenv("BROKEN", "none")
    assert suite.run(seed=2).outcomes == ["passed"]


def test_a_second_fault_does_not_push_a_narrow_one_out_of_the_cache(suite, monkeypatch):
    suite.write("""
    @familywise(over={"a": (2.0, 3)}, points=5)
    def test_it(a): return float(not eval(os.environ["BROKEN"]))
    """)
    monkeypatch.setenv("BROKEN", "2 < a < 3")
    narrow = suite.run(seed=1).tests["test_it"]["search"]["point"]["a"]
    for seed, broken in enumerate([f"a in (2, 3, {narrow})"] * 2 + [f"a == {narrow}"], start=2):
        monkeypatch.setenv("BROKEN", broken)
        assert suite.run(seed=seed).outcomes == ["failed"]


BOTH_WAYS = pytest.mark.parametrize("flags", [[], ["-n2"]])


@BOTH_WAYS
def test_xfail_keeps_its_meaning_in_a_search(suite, flags):
    suite.write("""
    pytestmark = familywise(over={"k": (0, 3)})
    @pytest.mark.xfail(raises=AssertionError)
    def test_typo(k): return np.nrom if k == 2 else 1
    @pytest.mark.xfail(raises=AssertionError)
    def test_typo_beside_a_known_fault(k): return np.nrom if k == 2 else 0
    @pytest.mark.xfail(raises=AssertionError)
    def test_known_fault(k): return float(k != 2)
    @pytest.mark.xfail(raises=OverflowError)
    def test_known_error(k): return 2.0 ** (k * 1000) and 1
    def test_says_so(k): return pytest.xfail("known") if k == 2 else 1
    def test_says_so_everywhere(k): pytest.xfail("known")
    def test_fails_elsewhere(k): return pytest.xfail("known") if k == 2 else 0
    """)
    assert suite.run(*flags).outcomes == ["failed"] * 2 + ["xfailed"] * 4 + ["failed"]


def test_a_skip_in_a_markers_function_discards_only_its_point(suite):
    suite.write("""
    def law(a): return pytest.skip("too small") if a < 2 else stats.gamma(a)
    @pytest.mark.parametrize("scale", [1, 5])
    @familywise(dist=law, over={"a": (0, 5)}, effect=0.2)
    def test_it(a, scale, n, rng): return rng.gamma(a, scale, n)
    """)
    result = suite.run()
    assert result.outcomes == ["passed", "failed"] and "skipped 2 of 6 points" in result.text


@pytest.mark.parametrize("claim", ["cdf=slow", "dist=Slow(a=0, b=1)()"])
def test_a_timeout_inside_a_law_ends_the_search_and_blames_no_point(suite, claim):
    suite.write(f"""
    import time
    running = []
    def slow(x): return (running and time.sleep(60)) or np.clip(x, 0, 1)
    class Slow(stats.rv_continuous):
        def _cdf(self, x): return slow(x)
    @pytest.mark.timeout(1)
    @familywise({claim}, over={{"k": (0, 9)}}, effect=0.2)
    def test_it(k, n, rng): return running.append(k) or rng.random(n)
    """)
    test = suite.run("-ptimeout").tests["test_it"]
    assert test["outcome"] == "failed" and "Timeout" in test["message"]
    assert not list(suite.path.glob(".pytest_cache/v/familywise/*"))


def test_pytest_exit_inside_a_law_ends_the_run(suite):
    suite.write("""
    running = []
    def cdf(x): return pytest.exit("enough", 7) if running else np.clip(x, 0, 1)
    @familywise(cdf=cdf, over={"k": (0, 9)}, effect=0.2)
    def test_it(k, n, rng): return running.append(k) or rng.random(n)
    """)
    assert suite.run().ret == 7


@BOTH_WAYS
def test_a_point_at_which_the_laws_formulas_raise_is_not_blamed_on_the_sampler(suite, flags):
    suite.write("""
    @familywise(dist=lambda m: stats.randint(0, m), over={"m": [6, 100, 2**64]}, effect=0.2)
    def test_it(m, n, rng): return rng.integers(m, size=n, dtype=np.uint64)
    """)
    test = suite.run(*flags).tests["test_it"]
    assert (test["outcome"], test["search"]["unjudged"]) == ("passed", 1)


def test_every_shape_of_test_can_search(suite):
    suite.write("""
    search = familywise(dist=lambda k: stats.norm(k), over={"k": (0, 2)}, effect=0.3)
    def draw(k, n, rng): return rng.normal(k + (k == 1), size=n)
    @pytest.fixture
    def offset(rng): return 0

    @pytest.mark.asyncio
    @search
    async def test_async(k, n, rng): return draw(k, n, rng)
    class TestCase(unittest.TestCase):
        @search
        def test_method(self, k, n, rng):
            if k == 2: self.skipTest("no")
            return draw(k, n, rng)
    @familywise(over={"k": (0, 2)})
    def test_recorded(k, rng): record(draw(k, 300, rng), dist=lambda k: stats.norm(k))
    @familywise(dist=lambda k, offset: stats.norm(k % 2 + offset), over={"k": (0, 2)}, effect=0.3)
    def test_fixture(n, rng): return rng.normal(size=n)
    @search
    def test_assert(k, n, rng):
        assert k != 1
        return draw(k, n, rng)
    @search
    def test_skipped(k, n): pytest.skip("no key")
    """)
    result = suite.run(
        "-pasyncio", "-oasyncio_default_fixture_loop_scope=function", "--familywise-alpha=1e-6"
    )
    assert result.outcomes == ["failed"] * 5 + ["skipped"]
    assert [test["search"]["point"] for test in result.report["tests"][:5]] == [{"k": 1}] * 5
    assert "assert 1 != 1" in result.text


def test_calibration_takes_each_repeat_at_another_point(suite):
    suite.write("""
    @pytest.mark.parametrize("power", [1, 20])
    @familywise(over={"a": (0, 1.0)})
    def test_it(a, power, rng):
        if a == 1: pytest.skip()
        return rng.random() ** (power if a < 0.5 else 1)
    """)
    result = suite.run("--familywise-calibrate=50")
    assert result.outcomes == ["passed", "failed"]
    assert result.tests["test_it[1]"]["calibration"]["runs"] == 49


def test_bad_searches_stop_the_run(suite):
    suite.write("""
    @pytest.fixture
    def taken(): pass
    @familywise(over={"a": (2, 1)})
    def test_reversed(a): pass
    @familywise(over={"b": (1, 2)})
    def test_unused(): pass
    @pytest.mark.parametrize("a", [1])
    @familywise(over={"a": (1, 2)})
    def test_parameter(a): pass
    @familywise(over={"taken": (1, 2)})
    def test_fixture(taken): pass
    @familywise(test="rate", rate=0.9, effect=0.1, over={"a": (1, 2)})
    def test_trials(a): pass
    @pytest.fixture
    def data(n): pass
    @familywise(test="z", effect=1, over={"a": (1, 2)})
    def test_size(a, data): pass
    @familywise(points=5)
    def test_points(): pass
    @familywise(dist=lambda b: stats.norm(b), over={"a": (1, 2)})
    def test_typo(a, n): pass
    """)
    result = suite.run()
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(
        [
            "*test_reversed: *reversed; write (low, high)",
            "*test_unused: over= names 'b', which neither the test nor*",
            "*test_parameter*already a parameter*",
            "*test_fixture: *already a fixture*",
            "*test_trials: *use cases=*",
            "*test_size: a fixture takes n*",
            "*test_points: *add over=*",
            "*test_typo: the dist= function asks for 'b'*",
        ]
    )
