import pytest

FLAGS = ["--familywise-sizing=sequential", "--holm-alpha=1e-8"]


@pytest.mark.parametrize(
    ("script", "p", "outcome"),
    [
        ([0.131], 1, "passed"),
        ([0, 0.046], 1, "passed"),
        ([0.13, 0.045, 2e-8], 2e-8, "passed"),
        ([0.13, 0.045, 1e-8], 1e-8, "failed"),
    ],
)
def test_early_looks_only_clear_and_the_last_convicts(suite, script, p, outcome):
    suite.write(f"""
    script, draws = iter({script}), []
    @familywise(test="z", effect=0.3)
    def test_it(n, rng):
        assert (draw := rng.random()) not in draws
        draws.append(draw)
        return next(script)
    """)
    result = suite.run(*FLAGS)
    test, sizes = result.tests["test_it"], [67, 180, 824][: len(script)]
    assert test["looks"] == [{"n": n, "p": p} for n, p in zip(sizes, script, strict=True)]
    assert (test["p"], test["outcome"]) == (p, outcome)
    bar = f"cleared above {[0.13, 0.045][len(script) - 1]}" if p == 1 else "threshold=1e-08"
    result.stdout.fnmatch_lines(
        [
            "familywise: 1 test, 95 samples expected, 1,071 at most",
            f"  {outcome.upper()}  p={script[-1]}  {bar} *"
            f"look {len(script)}/3  drawn={sum(sizes):,} *",
        ]
    )


def test_tests_that_cannot_be_called_again_run_once_and_the_plan_says_so(suite):
    suite.write("""
    @pytest.fixture
    def data(n): return n
    @pytest.fixture
    def sampler(rng): pass
    @familywise(test="z", effect=0.3)
    def test_data(data): return 0.01
    @familywise(test="z", effect=0.3)
    def test_sampler(n, sampler): return 0.01
    @familywise(n=9)
    def test_fixed(n): return 0.01
    @familywise
    def test_bare(): return 0.01
    """)
    result = suite.run(*FLAGS)
    sizes = [[look["n"] for look in test["looks"]] for test in result.report["tests"]]
    assert sizes == [[515], [515], [9], [None]]
    assert suite.sizes(*FLAGS, "--familywise-sizing=bonferroni")[:2] == [[515], [515]]
    for reason in ("'data' depends on n", "'sampler' depends on n", "n is fixed", "has no size"):
        assert reason in result.text


def test_a_users_function_sizes_each_look(suite):
    suite.write("""
    @familywise(effect=0.1, test=lambda effect, level, power: -np.log(level * (1 - power)) / effect)
    def test_it(n): return 0
    """)
    assert [look["n"] for look in suite.run(*FLAGS).tests["test_it"]["looks"]] == [38, 70, 247]


def test_the_plan_says_when_max_n_takes_a_look_away(suite):
    suite.write('@familywise(test="z", effect=0.3)\ndef test_it(n): return 1')
    assert "familywise_max_n" not in suite.run(*FLAGS).text
    result = suite.run(*FLAGS, "-ofamilywise_max_n=600")
    assert result.tests["test_it"]["planned_n"] == [480]
    result.stdout.fnmatch_lines(["*test_it will draw 5 times as many samples*max_n*n=824"])
