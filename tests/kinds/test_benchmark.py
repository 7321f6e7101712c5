import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from pytest_familywise.baselines.file import read_entry, write_baselines
from pytest_familywise.contract.arguments import Context
from pytest_familywise.contract.look import Look
from pytest_familywise.engine.claim import read_claim
from pytest_familywise.errors import Problem
from pytest_familywise.settings import Settings
from pytest_familywise.stats.benchmarks import Drops
from tests.benchmark import fixed_sets

UPDATE = "--familywise-update-baselines"
DOCS = Path(__file__).parents[2] / "docs"
LOOK = Look(None, 1e-6, None, None)
RIGHT = {f"q{i}": i % 10 > 0 for i in range(1000)}
ROW = list(RIGHT.values())
LOSSES = np.random.default_rng(0).uniform(3, 8, 200)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "baselines.json"


def kind_of(settings=None, **marker):
    context = Context(settings or Settings(0), "test_it")
    return read_claim((), {"test": "benchmark", **marker}, context).kind


def recorded(file, returned, **marker):
    """Record a pass, and return the kind that holds later ones against it."""
    marker = marker or {"at_least": "baseline"}
    settings = Settings(0, baselines=file)
    result = kind_of(settings._replace(update_baselines=True), **marker).judge(returned, LOOK)
    write_baselines(file, {"test_it": read_entry(*result.baseline)})
    return kind_of(settings, **marker)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)


def test_a_failure_reads_like_a_review(file):
    new = RIGHT | {f"q{i}": False for i in range(1, 50)} | {"q500": True, "q600": True}
    result = recorded(file, RIGHT).judge(dict(reversed(new.items())), LOOK)
    finding, (details,) = result.explain(), result.details["benchmark"]
    assert result.pvalue < 1e-6 and not result.notes
    assert finding["headline"] == (
        "score fell from 0.9000 to 0.8570: 45 of 1,000 items got worse, and 2 better"
    )
    assert re.search(r"drop of 0.0430 .* \[0.02\d+, 0.0[67]\d+\]", finding["facts"][0])
    assert finding["facts"][2] == "  q49: True -> False" and "35 more" in finding["facts"][-1]
    assert details["worst"][0] == {"id": "q49", "old": 1, "new": 0}
    assert details["interval"][0] < details["change"] == pytest.approx(-0.043)


def test_a_passing_row_shows_the_change_and_a_clear_gain_suggests_recording(file):
    kind = recorded(file, RIGHT)
    slight = kind.judge(RIGHT | {"q0": True}, LOOK)
    assert slight.remark == "0.9000 -> 0.9010 (+0.0010, 0 worse, 1 better), could catch 0.028"
    assert not slight.notes
    clear = kind.judge(RIGHT | {f"q{i}": True for i in range(300)}, LOOK)
    assert clear.pvalue == 1 and UPDATE in clear.notes[0]


@pytest.mark.parametrize("bounds", [(0, 1), (0, 100), (-np.e, np.pi), (0, 1e-4), (1e6, 1e6 + 1)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_identical_pass_shows_no_change(file, bounds, dtype):
    scores = np.append(np.random.default_rng(0).uniform(*bounds, 500), bounds).astype(dtype)
    result = recorded(file, scores, at_least="baseline", bounds=bounds).judge(scores, LOOK)
    (details,) = result.details["benchmark"]
    assert (details["worse"], details["better"], details["change"]) == (0, 0, 0)


def test_a_large_baseline_is_small_and_a_changed_item_is_one_line(file):
    right = np.random.default_rng(0).random(15_000) < 0.86
    recorded(file, right)
    before = file.read_text()
    right[7000 + right[7000:].argmax()] = False
    recorded(file, right)
    added = set(file.read_text().splitlines()) - set(before.splitlines())
    assert len(before) < 30_000 and len(added) == 2 and any('"mean"' in line for line in added)


def test_ids_stay_readable_text_in_the_file(file):
    scores = dict.fromkeys(["caf\xe9", "two\nlines", "\udc80", "=======", '"'], 0) | RIGHT
    assert recorded(file, scores).judge(scores, LOOK).details["benchmark"][0]["worse"] == 0
    assert '"caf\xe9": 0' in file.read_text(encoding="utf-8")


def test_each_metric_has_its_own_claim_and_a_failure_names_it(file):
    marker = {"at_least": {"em": "baseline", "f1": 0.5}, "at_most": "baseline"}
    scores = {"em": RIGHT, "f1": [0.5] * 300, "tokens": [200] * 400}
    kind = recorded(file, scores, **marker, bounds={"tokens": (0, 1000)})
    assert kind.judge(scores | {"tokens": [100] * 400}, LOOK).pvalue == 1
    result = kind.judge(scores | {"tokens": [300] * 399 + [900], "f1": [0.45] * 300}, LOOK)
    finding = result.explain()
    assert (
        result.pvalue == pytest.approx(3 * result.details["benchmark"][2]["p"], abs=0)
        and result.pvalue < 1e-9
    )
    assert finding["headline"].startswith("tokens rose from 200.0 to 301.5: 400 of 400")
    assert re.search(r"rise of 101.5 .* \[[\d.]+, 1[\d.]+\]", finding["facts"][0])
    assert finding["facts"][2] == "  399: 200 -> 900"
    assert "f1 is 0.4500, below at_least=0.5" in finding["facts"]


@pytest.mark.parametrize("bounds", [(0, 20), None])
@pytest.mark.parametrize(
    ("new", "tolerance", "is_red"),
    [
        (LOSSES + 1, None, True),
        (LOSSES * 1.02, None, True),
        (np.where(np.arange(200) < 50, 1.5 * LOSSES, LOSSES), None, True),
        (LOSSES * 1.009, None, False),
        (LOSSES - 1, None, False),
        (LOSSES * 1.009, 0, True),
        (LOSSES * 1.45, 0.5, False),
        (LOSSES * 1.6, 0.5, True),
    ],
    ids=["+1", "2%", "a quarter", "0.9%", "better", "none allowed", "allowed", "past allowed"],
)
def test_continuous_scores_fail_past_their_tolerance(file, bounds, new, tolerance, is_red):
    kind = recorded(file, LOSSES, at_most="baseline", bounds=bounds, tolerance=tolerance)
    for level in (1e-6, 0.01):
        result = kind.judge(new, LOOK._replace(level=level))
        assert (result.pvalue <= level) == is_red and not result.shortfalls


@pytest.mark.parametrize("unit", [1e-12, 0.1, 1e12, -1])
def test_scores_of_any_size_need_no_bounds(file, unit):
    old = unit * LOSSES
    kind = recorded(file, old, at_least="baseline")
    same, worse = (kind.judge(old - share * abs(old), LOOK) for share in (0, 0.05))
    assert same.pvalue == 1 and "0 worse, 0 better" in same.remark and not same.shortfalls
    assert worse.pvalue < 1e-9 and "interval" not in worse.explain()["facts"][0]
    assert UPDATE in kind.judge(old + abs(old), LOOK).notes[0]


@pytest.mark.parametrize("new", [0.01, 7])
def test_errors_that_were_all_zero_may_not_grow(file, new):
    assert recorded(file, [0] * 100, at_most="baseline").judge([new] * 100, LOOK).pvalue < 1e-9


def test_ratings_that_tie_are_judged_as_a_sign_test_would(file):
    new = np.repeat([3, 5, 4], [200, 100, 700])
    assert recorded(file, [4] * 1000).judge(new, LOOK).pvalue < 1e-6


@pytest.mark.parametrize("level", [0.05, 1e-3, 1e-6])
def test_the_guard_is_sized_for_one_in_a_million_whatever_the_level(file, level):
    """The guard's own p-values are 7e-5 and 1e-8."""
    kind, look = recorded(file, LOSSES, at_most="baseline"), LOOK._replace(level=level)
    found = [kind.judge(LOSSES + (np.arange(200) < k), look).pvalue <= level for k in (20, 40)]
    assert found == [False, True]


def test_accuracy_keeps_the_whole_level(file):
    new = np.array(ROW) & (np.arange(1000) > 30)
    bet = Drops.between(np.array(ROW, float), new.astype(float))
    assert recorded(file, ROW).judge(new, LOOK).pvalue == bet.pvalue()


def test_a_tolerance_serves_accuracy_too_and_the_stated_power_holds(file):
    kind, rng = (
        recorded(file, [1] * 1000, at_least="baseline", tolerance=0.05),
        np.random.default_rng(0),
    )
    effect = kind.judge([1] * 1000, LOOK).effect
    assert kind.judge(np.arange(1000) >= 50, LOOK).pvalue == 1 and 0.05 < effect < 0.14
    assert all(kind.judge(rng.random(1000) > effect, LOOK).pvalue <= 1e-6 for _ in range(5))


def test_a_tolerance_is_a_share_of_each_metric_and_an_effect_is_in_its_units(file):
    scores = {"x": np.linspace(0, 0.01, 5000), "y": np.linspace(0, 0.01, 5000)}
    marker = {"at_most": "baseline", "bounds": (0, 0.02), "effect": 0.002}
    for tolerance, fails in [(0.1, False), ({"x": 0.1}, True), ({"y": 0.1, "x": 0.2}, False)]:
        kind = recorded(file, scores, **marker, tolerance=tolerance)
        result = kind.judge({name: 1.05 * old for name, old in scores.items()}, LOOK)
        assert (result.pvalue < 1e-6) == fails and not result.shortfalls


def test_noisy_log_normal_losses_are_caught():
    assert fixed_sets.lognormal_power(np.random.default_rng(0), 30) == 1


def test_without_bounds_a_set_says_what_it_cannot_do(file):
    def reason(scores, **marker):
        kind = recorded(file, scores, at_most="baseline", **marker)
        return kind.judge(scores, LOOK).shortfalls[0].reason

    assert "20 items, too few to catch any rise" in reason(LOSSES[:20])
    assert "needs bounds= to promise a rise of 0.5" in reason(LOSSES, effect=0.5)
    with pytest.raises(Problem, match="infinite or huge, such as inf for item '1'"):
        reason([2, np.inf])


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_losses_that_rise_fail_a_run_after_one_pass(suite, flags):
    source = """
        @pytest.mark.parametrize("rise", [0, {0}], ids=["same", "worse"])
        @familywise(test="benchmark", at_most="baseline")
        def test_it(rise, calls=[]):
            calls.append(rise)
            assert calls.count(1) <= 1
            return np.linspace(3, 8, 200) + rise

        @familywise(test="benchmark", at_least="baseline")
        def test_slight(): return np.arange(1000) >= 12 * {0}

        @familywise(test="benchmark", at_least={{"lang_id": "baseline", "em": "baseline"}})
        def test_names():
            lang_id = dict(enumerate(np.linspace(0.5, 1, 100) - 0.4 * {0}))
            return {{"em": dict.fromkeys(range(100), 1), "lang_id": lang_id}}
    """
    suite.write(source.format(0)).run(UPDATE)
    result = suite.write(source.format(1)).run(*flags)
    tests = result.tests
    assert tests["test_names"]["message"].startswith("lang_id fell")
    # One pass keeps Holm's verdict, far above the strict level, and the failure says so.
    assert tests["test_slight"]["rejected"] and tests["test_slight"]["p"] > 1e-3
    assert "cannot repeat" in result.text and "5% of runs" in result.text
    assert tests["test_it[same]"]["outcome"] == "passed"
    assert tests["test_it[worse]"]["message"] == (
        "score rose from 5.5000 to 6.5000: 200 of 200 items got worse, and 0 better"
    )


def test_a_perfect_claim_fails_on_one_item():
    kind = kind_of(at_least=1)
    assert kind.judge([1] * 50, LOOK).pvalue == 1 and not kind.judge([1] * 50, LOOK).shortfalls
    assert kind.judge([1] * 49 + [0], LOOK).pvalue < 1e-9


def test_a_set_that_is_too_small_says_how_many_items_it_needs(file):
    marker = {"at_least": "baseline", "effect": 0.01}
    (short,) = recorded(file, [1] * 1000, **marker).judge([1] * 1000, LOOK).shortfalls
    needed = int(re.search(r"needs ([\d,]+)", short.reason)[1].replace(",", ""))
    assert "could catch 0.028" in short.reason
    for count in (needed - 1, needed):
        result = recorded(file, [1] * count, **marker).judge([1] * count, LOOK)
        assert bool(result.shortfalls) == (count < needed)


def test_each_metric_may_have_its_own_effect():
    kind = kind_of(at_least=0.9, effect={"x": 0.2, "y": 0.01})
    (short,) = kind.judge(dict.fromkeys("xyz", ROW), LOOK).shortfalls
    assert "a drop of 0.01 in y" in short.reason


@pytest.mark.parametrize(
    ("worse", "better", "is_red"),
    [(20, 20, False), (55, 20, False), (64, 20, True), (80, 80, True)],
    ids=["noisy by chance", "effect ruled out", "effect not ruled out", "surely too noisy"],
)
def test_a_pass_that_looks_too_noisy_for_its_effect(file, worse, better, is_red):
    old = np.repeat([1, 0], [1134, 185])
    new = np.repeat([0, 1, 0], [worse, 1134 - worse + better, 185 - better])
    result = recorded(file, old, at_least="baseline", effect=0.038).judge(new, LOOK)
    assert result.pvalue > 1e-6 and bool(result.shortfalls) == is_red
    assert result.effect > 0.045 if is_red else result.effect == 0.038


@pytest.mark.parametrize(
    ("returned", "says"),
    [({"accuracy": 0.5, "f1": 0.4}, "not their mean"), ([0] * 500, "every item has the worst")],
)
def test_a_test_that_could_never_fail_does_not_pass(file, returned, says):
    assert says in recorded(file, returned).judge(returned, LOOK).shortfalls[0].reason


@pytest.mark.parametrize(
    ("returned", "marker", "says"),
    [
        (RIGHT | {"new": 1}, {}, "has 1,000 scores, but the test returned 1,001"),
        (dict(list(RIGHT.items())[1:]) | {"new": 1}, {}, "other ids, and the item 'q0' is gone"),
        (dict(list(RIGHT.items())[:-1]) | {"new": 1}, {}, "other ids;"),
        (list(RIGHT.values()), {}, "other ids"),
        ({"score": RIGHT, "em": RIGHT}, {"effect": {"em": 0.1}}, "lacks the metric 'em'"),
        (RIGHT, {"bounds": (0, 2)}, "other bounds than (0.0, 2.0)"),
        (RIGHT, {"at_least": None, "at_most": "baseline"}, "at_least=, not at_most="),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_baseline_that_does_not_fit_gives_the_command(file, returned, marker, says):
    recorded(file, RIGHT)
    kind = kind_of(Settings(0, baselines=file), **{"at_least": "baseline", **marker})
    with pytest.raises(Problem, match=re.escape(says) + ".*" + UPDATE):
        kind.judge(returned, LOOK)


def test_no_metric_goes_unchecked(file):
    with pytest.raises(Problem, match="has the metric 'y', but the test does not"):
        recorded(file, dict.fromkeys("xy", ROW)).judge({"x": ROW}, LOOK)
    with pytest.raises(Problem, match="'y' has no claim"):
        kind_of(at_least={"x": 0.9}).judge(dict.fromkeys("xy", ROW), LOOK)
    with pytest.raises(Problem, match="names the metric 'z'"):
        kind_of(at_least=0.9, effect={"z": 0.1}).judge(dict.fromkeys("xy", ROW), LOOK)


@pytest.mark.parametrize(
    ("marker", "says"),
    [
        ({}, "needs one of at_least= and at_most="),
        ({"at_least": 0.5, "at_most": 0.9}, "needs one of"),
        ({"at_least": {"x": 0.5}, "at_most": {"x": 0.9}}, "needs one of"),
        ({"at_least": 0.5, "n": 100}, "n= does not belong"),
        ({"at_least": 86}, "at_least=86 must be"),
        ({"at_least": 0}, "other than 0"),
        ({"at_least": {"x": "Baseline"}}, "'Baseline' for 'x' must be"),
        ({"at_least": 0.5, "bounds": (1, 0)}, "low < high"),
        ({"at_least": 0.5, "bounds": {"x": (0, np.inf)}}, "for 'x' must be two numbers"),
        ({"at_least": 0.5, "effect": 2}, "effect=2 must be"),
        ({"at_least": 0.5, "tolerance": 0.1}, 'needs at_least="baseline"'),
        ({"at_least": "baseline", "tolerance": 5}, "tolerance=5 must be a share"),
        ({"at_least": "baseline", "tolerance": "1%"}, "must be a share"),
        ({"at_least": 0.5, "cases": [1]}, "cases= does not belong"),
    ],
)
def test_a_bad_marker_is_refused(marker, says):
    with pytest.raises(Problem, match=says):
        kind_of(**marker)


@pytest.mark.parametrize("sizing", ["holm", "sequential"])
def test_the_body_runs_once_and_its_claim_may_come_from_a_fixture(suite, sizing):
    result = suite.write("""
        calls = []
        @pytest.fixture(params=["small", "large"])
        def model(request): return {"accuracy": {"small": 0.5, "large": 0.9}[request.param]}
        @familywise(test="benchmark", at_least=lambda model: model["accuracy"])
        def test_it(model):
            calls.append(model)
            return np.arange(500) % 2
        def test_calls(): assert len(calls) == 2
    """).run(f"--familywise-sizing={sizing}")
    result.assert_outcomes(passed=2, failed=1)
    assert result.tests["test_it[large]"]["message"] == "score is 0.5000, below at_least=0.9"
    assert "0.5000 for at_least=0.5 (+0.0000), could catch" in result.text


def test_the_command_in_a_failure_records_again(suite):
    source = """
        @familywise(test="benchmark", at_least="baseline")
        def test_it(): return [1] * {}
    """
    suite.write(source.format(100)).run(UPDATE)
    result = suite.write(source.format(101)).run()
    words = shlex.split(result.tests["test_it"]["message"].rpartition(": ")[2])
    suite.run(*words[words.index("pytest") + 1 :]).assert_outcomes(passed=1)
    assert result.ret == 1 and suite.run().ret == 0


def test_the_digits_example(suite, monkeypatch):
    pytest.importorskip("sklearn.linear_model")
    for name in ("test_digits.py", "familywise-baselines.json", "pytest.ini"):
        shutil.copy(DOCS / "examples" / name, suite.path)
    monkeypatch.setenv("WEIGHT_BITS", "6")
    result = suite.run("--familywise-markdown=passed.md")
    assert result.ret == 0 and result.tests["test_digits"]["benchmark"][0]["worse"] > 0
    assert "0.9249 -> 0.9274" in (suite.path / "passed.md").read_text()
    monkeypatch.setenv("WEIGHT_BITS", "3")
    result = suite.run("--familywise-markdown=failed.md")
    for line in blocks("benchmarks.md", "text")[0].splitlines():
        assert line in result.text and line in (suite.path / "failed.md").read_text()


def test_the_examples_that_need_a_model(suite, monkeypatch):
    """Stand-ins give the fixtures, and samples in the form that lm-evaluation-harness logs."""
    stand_ins = """
import sys, types
def right(item): return item % 7 > 0 and (item % 3 > 0 or "BROKEN" not in os.environ)
def simple_evaluate(model, model_args, tasks, log_samples):
    # A group logs its samples under the names of its tasks, each of which counts from 0.
    return {"samples": {f"{tasks[0]}_{part}": [
        {"doc_id": i, "filter": name, "metrics": [metric], metric: np.float64(right(i))}
        for name in ("strict-match", "flexible-extract") for i in range(150)
    ] for part, metric in [("law", "acc"), ("maths", "acc"), ("code", "exact_match")]}}
sys.modules["lm_eval"] = types.SimpleNamespace(simple_evaluate=simple_evaluate)
def grade(question, answer): return right(question.id)
@pytest.fixture
def model(): return types.SimpleNamespace(generate=lambda questions: questions)
@pytest.fixture
def questions(): return [types.SimpleNamespace(id=i) for i in range(300)]
@pytest.fixture
def summaries():
    return [types.SimpleNamespace(id=i, rouge=0.4 * right(i), tokens=90) for i in range(2000)]
"""
    pages = [*blocks("benchmarks.md", "py"), *blocks("benchmark-recipes.md", "py")]
    suite.write("\n".join([stand_ins, *pages]))
    suite.run(UPDATE).assert_outcomes(passed=3)
    stored = json.loads((suite.path / "familywise-baselines.json").read_text())["baselines"]
    assert stored["test_it.py::test_harness"]["metrics"]["acc, strict-match"]["items"] == 300
    monkeypatch.setenv("BROKEN", "1")
    assert all("fell from" in test["message"] for test in suite.run().report["tests"])


def test_the_other_recipes_catch_their_faults(suite):
    source = "\n".join(blocks("benchmark-recipes.md", "python"))
    broken = source.replace("0.1 * rng", "0.14 * rng").replace("< 0.1", "< 0.18")
    result = suite.write(broken).run("--familywise-alpha=1e-6")
    assert [test["rejected"] for test in result.report["tests"]] == [True, True]


@pytest.mark.parametrize("old", [LOSSES, LOSSES / 10, np.zeros(200), np.ones(200)])
@pytest.mark.parametrize("wild", [np.full(30, 5000.0), np.geomspace(20, 1e9, 30)])
def test_a_few_items_that_get_far_worse_fail_with_no_bounds(file, old, wild):
    kind = recorded(file, old, at_most="baseline")
    assert not kind.judge(old, LOOK).shortfalls
    for count, level in (10, 0.003), (30, 1e-6):
        result = kind.judge(np.append(wild[:count], old[count:]), LOOK._replace(level=level))
        assert result.pvalue <= level and "could catch" not in result.remark


def test_errors_that_are_all_true_cannot_get_worse(file):
    result = recorded(file, [True] * 200, at_most="baseline").judge([True] * 200, LOOK)
    assert "every item has the worst score" in result.shortfalls[0].reason
