"""`test="private"`, through the real planner and loop, and through pytest."""

import math
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from pytest_familywise.errors import Problem
from tests.simulation import Simulation

CLAIM = {"test": "private", "epsilon": 1.0}
STRICT = {"alpha": 1e-6, "sizing": "sequential"}


def on_0_and_1(release):
    return lambda n, rng: (release(0, n, rng), release(1, n, rng))


def evidence(release, n=3000, **claim):
    return Simulation({**CLAIM, "n": n, **claim}).evidence(0, on_0_and_1(release))


def text_of(finding):
    return "\n".join([finding["headline"], *finding["facts"]])


def test_laplace_noise_passes_at_the_first_look():
    simulation = Simulation({**CLAIM, "effect": 0.05}, **STRICT)
    for _ in range(3):
        found = simulation.evidence(0, on_0_and_1(lambda x, n, rng: rng.laplace(x, 1, n)))
        assert (found.pvalue, len(found.looks)) == (1, 1)


@pytest.mark.parametrize(
    ("noise", "excess", "epsilon"),
    [
        (stats.laplace(scale=0.5), 0.39, 2),
        (stats.laplace(scale=1 / 1.2), 0.095, 1.2),
        (stats.expon(), 0.63, math.inf),
    ],
)
def test_the_field_cases_are_caught_and_measured(noise, excess, epsilon):
    simulation = Simulation({**CLAIM, "effect": 0.05}, **STRICT)
    found = simulation.evidence(0, on_0_and_1(lambda x, n, rng: x + noise.rvs(n, rng)))
    assert found.pvalue < 1e-30
    ((_, observed, allowed, _),) = found.finding["series"]
    assert observed - allowed == pytest.approx(excess, abs=0.02)
    least = float(re.search(r"epsilon is at least ([\d.]+),", text_of(found.finding))[1])
    assert min(0.88 * epsilon, 5) < least < epsilon


def test_the_stated_power_holds_for_the_hardest_event():
    """Randomized response with too little noise. Any likelier event has an easier complement."""
    simulation = Simulation({**CLAIM, "effect": 0.2, "power": 0.9}, **STRICT)
    test = on_0_and_1(lambda x, n, rng: (rng.random(n) < 0.8 / (1 + math.e)) ^ bool(x))
    assert simulation.rejections(test, 60) >= 54


def choice(labels, chances):
    return lambda x, n, rng: [labels[at] for at in rng.choice(len(labels), n, p=chances[x])]


LEAKY = [0.8, 0.1, 0.1], [0.1, 0.45, 0.45]


@pytest.mark.parametrize(
    ("release", "words"),
    [
        (choice(["a\x1b", "b", "c"], LEAKY), r"first input: the output is 'a\\x1b'\."),
        (lambda x, n, r: r.random(n) < (0.3 if x else 0.9), r"the output is False\."),
        (choice([None, 1.5, "c"], LEAKY), r"the output is None\."),
        (choice([(True,), (False, True), ()], LEAKY), r"the output is \(True,\)\."),
        (choice([(1, 1), (0, 1), (1, 0)], LEAKY), r"the output is \(1, 1\)\."),
        (choice([2**60 + 1, 2**60, 2**60 + 2], LEAKY), rf"the output is {2**60 + 1}\."),
        (
            lambda x, n, r: np.where(r.random(n) < 0.5, r.laplace(x, 0.2, n), None),
            "is (below|above) 0",
        ),
        (
            lambda x, n, r: r.normal(0, np.where(r.random(n) < 0.4 * x, 0.01, 1)),
            r"the output is in \[",
        ),
        (lambda x, n, r: np.where(r.random(n) < x / 2, r.random(n), None), "is a number"),
        (lambda x, n, r: [2**70 + x] * n, rf"the output is {2**70}\."),
        (lambda x, n, r: [10**17 + 1 if x else 1e17] * n, r"the output is 1e\+17\."),
        (lambda x, n, r: np.full(n, 1000.1, "f2" if x else "f8"), r"the output is 1000\.[01]\."),
        (lambda x, n, r: Counter({"ab"[x]: n}), r"the output is 'a'\."),
        (
            lambda x, n, r: [None if u < 0.7 else (x + u, -u) for u in r.random(n).tolist()],
            r"the output is (below|above) \(",
        ),
        (lambda x, n, r: x + 2 * r.integers(200, size=n), r"or \d+ or one of \d+ more"),
        (lambda x, n, r: r.laplace([0, x], 0.3, (n, 2)), "coordinate"),
        (
            lambda x, n, r: r.laplace([x, -x], 1, (n, 2)),
            "for the coordinates that differ, together",
        ),
    ],
)
def test_a_failure_names_its_event(release, words):
    found = evidence(release)
    assert found.pvalue < 1e-9 and re.search(words, text_of(found.finding))


def test_with_no_settings_a_failure_must_repeat():
    def leaking(chances):
        return lambda n, rng: (np.arange(n) < n * next(chances, 0.5), np.arange(n) < 0.2 * n)

    run = Simulation({**CLAIM, "n": 3000})
    once = run.evidence(0, leaking(iter([0.675])))
    always = run.evidence(0, leaking(iter([0.675] * 20)))
    assert once.looks[0][1] < 0.05 and once.pvalue == 1
    assert always.standing.value == "repeated" and always.calls > 1


def test_delta_is_allowed_for():
    release = choice(["same", "leak"], ([1, 0], [0.8, 0.2]))
    assert evidence(release, delta=0.2).pvalue > 0.2
    assert "for delta=0.1," in text_of(evidence(release, delta=0.1).finding)


def test_a_mechanism_that_ignores_its_input_is_private():
    assert evidence(lambda x, n, rng: np.zeros(n), epsilon=0).pvalue == 1


def test_labels_that_never_repeat_fail():
    with pytest.raises(Problem, match="can see little"):
        evidence(lambda x, n, rng: [("a", f"{u}{x}") for u in rng.random(n)], n=1000)


def test_rows_are_drawn_again_at_the_size_that_dim_plans():
    test = on_0_and_1(lambda x, n, rng: rng.laplace([x, -x, 0], 2, (n, 3)))
    told, untold = (Simulation({**CLAIM, "effect": 0.2, "dim": dim}) for dim in (3, None))
    found = untold.evidence(0, test)
    assert found.looks[0][0] == pytest.approx(told.plans[0].sizes[0], rel=0.01)
    assert found.looks[0][0] > 1.1 * untold.plans[0].sizes[0]
    assert "dim=3 saves" in found.notes[0]


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ({"epsilon": None}, "needs epsilon="),
        ({"epsilon": -1}, "epsilon=-1 must be a number from 0 to 100"),
        ({"epsilon": math.inf}, "must be a number from 0 to 100"),
        ({"delta": 1}, "delta=1 must be"),
        ({"delta": 0.95}, "must be 0.05 at most for an excess probability"),
        ({"epsilon": 100}, "familywise_max_n"),
        ({"effect": None, "n": 5}, "n=5"),
    ],
)
def test_bad_markers_are_refused(marker, message):
    with pytest.raises(Problem, match=message):
        Simulation({**CLAIM, "effect": 0.1, **marker}).evidence(0, lambda n, rng: None)


ZEROS = np.zeros(500)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "return two samples of 500"),
        (ZEROS, "give two samples"),
        ((ZEROS, ZEROS), "one object"),
        ((ZEROS, ZEROS[:]), "equal, value for value"),
        ((np.arange(500), np.arange(500)), "equal, value for value"),
        ((np.zeros((500, 2)), np.zeros((500, 3))), r"give shape \(500, 2\)"),
    ],
)
def test_unusable_outputs_fail_and_say_why(returned, message):
    with pytest.raises(Problem, match=message):
        Simulation({**CLAIM, "n": 500}).evidence(0, lambda n, rng: returned)


SUITE = """
@pytest.mark.parametrize("scale", [1, 0.5])
@familywise(test="private", epsilon=1, effect=0.2)
def test_count(scale, n, rng):
    return rng.laplace(0, scale, n), rng.laplace(1, scale, n)

@familywise
def test_recorded(rng):
    record((rng.laplace(0, 0.5, 2000), rng.laplace(1, 0.5, 2000)), test="private", epsilon=1)
"""


def test_a_real_run_reports_what_the_manual_shows(suite):
    result = suite.write(SUITE).run()
    result.assert_outcomes(passed=1, failed=2)
    assert result.tests["test_count[1]"]["spec"].items() >= {"epsilon": 1, "delta": 0}.items()
    page = (Path(__file__).parents[2] / "docs/privacy.md").read_text(encoding="utf-8")

    def wording(text):
        return re.sub(r"([\d\s#,.-]|first|second|below|above)+", " ", text)

    for line in re.search(r"```text\n(.*?)```", page, re.S)[1].splitlines():
        assert wording(line).strip() in wording(result.text)
