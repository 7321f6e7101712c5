from pytest_familywise.engine.evidence import Evidence, Standing
from pytest_familywise.engine.plan import Plan
from pytest_familywise.engine.results import MarkedResult, Run, Verdict
from pytest_familywise.reports.terminal import plan_lines, rejection_text, summary_tables
from pytest_familywise.settings import Settings

SETTINGS = Settings(seed=1)
PLAN = Plan("test_a", {}, 0.05, 0.025, 0.8, sizes=(88, 339), confirms=True, expected=107)
REJECTED = Verdict(True, 2, 2)


def test_the_plan_tells_the_confirming_size_and_the_points():
    total, row = plan_lines([PLAN._replace(points=10)], SETTINGS, listing=True)
    assert total == "familywise: 1 test, 1,070 samples expected, 4,270 at most"
    assert "points=10  n=88 (339 to confirm)  expected=107" in row


def test_each_row_says_how_many_calls_were_made():
    looks = (88, 0.01), (339, 1e-5)
    convicted = Evidence(1e-5, looks, None, Standing.REPEATED, calls=4, spent=1105)
    cleared = Evidence(1, looks, None, Standing.CLEARED, calls=3, repeats=(0.9,), spent=766)
    healthy = Evidence(0.5, ((88, 0.5),), None, Standing.UNREPEATED, spent=88)
    once = Evidence(0.6, ((88, 0.6),), spent=88)
    family = [MarkedResult("test_a", PLAN, "failed", convicted, REJECTED)]
    for evidence in (cleared, healthy, once):
        family.append(MarkedResult("test_a", PLAN, "passed", evidence, Verdict(False, 1, 2)))
    (table,) = summary_tables(Run(SETTINGS, "", family), verbosity=0)
    assert [" ".join(line.split()) for line, _ in table.rows] == [
        "FAILED p=1e-05 threshold=0.025 n=339 4 calls drawn=1,105 test_a",
        "PASSED p=0.5 threshold=0.05 n=88 1 call test_a",
        "PASSED p=0.6 threshold=0.05 n=88 cannot repeat test_a",
        "PASSED p=1e-05 cleared by repeats n=339 3 calls drawn=766 test_a",
        "",
        "3 passed, 1 failed after Holm-Bonferroni correction",
        "Correct code fails in at most 1 in 1,000,000 runs, if each call of a test draws afresh.",
        "But 1 test cannot be repeated, and may fail in 5% of runs.",
    ]


def test_a_title_opens_the_failure_and_is_not_repeated():
    finding = {"title": "fails at a=2: it raised", "headline": "it raised", "facts": []}
    finding |= {"series": [], "where": [["fails", "from a=1.5"]], "traceback": "KeyError"}
    text = rejection_text(PLAN, Evidence(0, ((88, 0),), finding=finding), REJECTED, SETTINGS)
    assert text.startswith(
        "fails at a=2: it raised\n\n  fails      from a=1.5\n  p-value    0 <= 0.025\n  threshold "
    )
    assert text.count("it raised") == 1 and "\nTraceback:\nKeyError\n" in text
